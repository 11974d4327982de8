/** An annotated trace, looked up by position: 0 is the start, and n is the moment after step n. */
class Timeline {
  constructor(trace) {
    this.trace = trace;
    this.length = trace.steps.length;
    this.loopStart = trace.loopStart;
    this.nodes = span(0, trace.start.length);
    /** The position at which the nodes have started. A step that picks the initial state comes before that. */
    this.opening = trace.beginsWithChoice ? 1 : 0;
    this.messages = trace.messages.map((message, index) => ({
      ...message,
      index,
      sent: message.sentAt === null ? this.opening : message.sentAt + 1,
      taken: message.takenAt === null ? Infinity : message.takenAt + 1,
    }));
    this.states = [trace.start];
    for (const step of trace.steps) this.states.push(this.states.at(-1).with(step.node, step.after));
    /** Each state that a node has at some time. */
    this.nodeStates = [...trace.start, ...trace.steps.map((step) => step.after)];
    this.flights = this.listFlights();
  }

  /**
   * A flight is a message on its way to the position `ends`. There is one for each delivery, and
   * one for each message that is never delivered.
   */
  listFlights() {
    const deliveries = this.trace.steps.flatMap(({ delivers }, index) =>
      (delivers === null ? [] : { ...this.messages[delivers], ends: index + 1, arrives: true }));
    const delivered = new Set(deliveries.map(({ index }) => index));
    const others = this.messages.filter(({ index, repeated }) => !repeated && !delivered.has(index))
      .map((message) => ({ ...message, ends: message.taken, arrives: false, fails: message.unreached || message.taken !== Infinity }));
    return [...deliveries, ...others];
  }

  /** The step that led to `position`; undefined at the start. */
  step(position) {
    return this.trace.steps[position - 1];
  }

  /** The node that took the step to `position`; undefined at the start. */
  actor(position) {
    return position > this.opening && !this.step(position).waits ? this.step(position).node : undefined;
  }

  /** "client 3", or "node 3" with no roles. */
  nameOf(node) {
    return `${this.trace.roles[node] || "node"} ${node}`;
  }

  inLoop(position) {
    return this.loopStart !== null && position > this.loopStart;
  }

  /** From the end of a loop, the next step is the loop's first. */
  after(position) {
    return position < this.length ? position + 1 : (this.loopStart ?? position - 1) + 1;
  }

  inFlight(position) {
    return this.messages.filter(({ unreached, repeated, sent, taken }) => !unreached && !repeated && sent <= position && position < taken);
  }

  isValidToken(message, position) {
    return (this.step(position) ?? this.trace).tokensInFlight.includes(message.index);
  }

  /** "single-token is violated", for each property that first breaks at `position`. */
  breaks(position) {
    return this.trace.violations.filter(({ steps }) => steps === position).map(({ property, outcome }) => `${property} ${outcome}`);
  }

  /** A node's status, or "clash" if it is inside together with too many others. */
  look(position, node) {
    const nodes = this.states[position];
    const { status } = nodes[node];
    const crowded = status === "inside" && nodes.filter((other) => other.status === "inside").length > this.trace.mostInside;
    return crowded ? "clash" : status;
  }

  /**
   * A step in words: "node 1 gets GRANT from 0", and then "enters; sends ACK(round=1) to 0, 2". A
   * message whose text has more than `letters` goes by its name.
   */
  words(position, letters) {
    const step = this.step(position);
    if (position <= this.opening) return { what: step?.label ?? "start", effects: "" };
    const receivers = new Map();
    for (const { name, text, to } of step.copies ? [] : step.sent.map((index) => this.messages[index])) {
      const shown = text.length > letters ? name : text;
      receivers.set(shown, [...(receivers.get(shown) ?? []), to]);
    }
    const sends = [...receivers].map(([shown, nodes]) => `sends ${shown} to ${ranges(nodes)}`);
    const entry = step.enters && (step.fence ? `enters with fence ${step.fence}` : "enters");
    return {
      what: `${step.time && `${step.time}: `}${step.waits ? "" : `${this.nameOf(step.node)} `}${step.label}`,
      effects: [entry, ...sends].filter(Boolean).join("; "),
    };
  }

  /** "clock: 0 → 1", for each field that the step to `position` changed. */
  changesInWords(position) {
    return this.changes(position).map(([name, before, after]) => `${name && `${name}: `}${before} → ${after}`);
  }

  /** The fields that the step to `position` changed, as [name, before, after]. */
  changes(position) {
    const step = this.step(position);
    if (!step) return [];
    const before = new Map(this.states[position - 1][step.node].fields);
    return step.after.fields.filter(([name, text]) => before.has(name) && before.get(name) !== text)
      .map(([name, text]) => [name, before.get(name), text]);
  }

  /** All the nodes of a small system, or those that take part. */
  mainNodes() {
    if (this.nodes.length <= 10) return this.nodes;
    const acting = new Set(this.trace.steps.map((step) => step.node));
    for (const message of this.messages) acting.add(message.from);
    const main = this.nodes.filter((node) => acting.has(node) || this.trace.start[node].token);
    return main.length > 0 ? main : this.nodes;
  }
}
