/** An annotated trace, looked up by position: 0 is the start, and n is the moment after step n. */
class Timeline {
  constructor(trace) {
    this.trace = trace;
    this.length = trace.steps.length;
    this.loopStart = trace.loopStart;
    this.messages = trace.messages.map((message, index) => ({
      ...message,
      index,
      sent: message.sentAt === null ? 0 : message.sentAt + 1,
      taken: message.takenAt === null ? Infinity : message.takenAt + 1,
    }));
    this.states = [trace.start];
    for (const step of trace.steps) {
      const nodes = [...this.states.at(-1)];
      nodes[step.node] = step.after;
      this.states.push(nodes);
    }
  }

  /** The step that led to `position`; undefined at the start. */
  step(position) {
    return this.trace.steps[position - 1];
  }

  inLoop(position) {
    return this.loopStart !== null && position > this.loopStart;
  }

  /** From the end of a loop, the next step is the loop's first. */
  after(position) {
    return position < this.length ? position + 1 : (this.loopStart ?? position - 1) + 1;
  }

  inFlight(position) {
    return this.messages.filter((message) => !message.unreached && message.sent <= position && position < message.taken);
  }

  isValidToken(message, position) {
    return (this.step(position) ?? this.trace).tokensInFlight.includes(message.index);
  }

  /** A node's status, or "clash" if it is inside together with another. */
  look(position, node) {
    const nodes = this.states[position];
    const { status } = nodes[node];
    const shared = status === "inside" && nodes.some((other, id) => id !== node && other.status === "inside");
    return shared ? "clash" : status;
  }

  /** What a step does, as clauses: "enters", "sends GRANT to 1, 2". */
  effects(position) {
    const step = this.step(position);
    const receivers = new Map();
    for (const { name, to } of step.sent.map((index) => this.messages[index])) {
      receivers.set(name, [...(receivers.get(name) ?? []), to]);
    }
    const sends = [...receivers].map(([name, nodes]) => `sends ${name} to ${nodes.join(", ")}`);
    const entry = step.fence ? `enters with fence ${step.fence}` : "enters";
    return [...(step.enters ? [entry] : []), ...(step.copies ? [] : sends)];
  }

  /** The nodes that get a lane and a row: all of a small system, or those that take part. */
  drawnNodes() {
    const all = this.trace.start.map((_, node) => node);
    if (all.length <= 10) return all;
    const acting = new Set(this.trace.steps.map((step) => step.node));
    for (const message of this.messages) acting.add(message.from);
    return all.filter((node) => acting.has(node) || this.trace.start[node].token);
  }
}
