/** The sequence diagram: a row for each step, a lane for each node, and time running down. */
class Sequence {
  static rowHeight = 44;

  constructor(timeline, goTo) {
    this.timeline = timeline;
    this.lanes = timeline.drawnNodes();
    /** Pairs of an element and the position from which it is in the past. */
    this.timed = [];
    this.rows = timeline.states.map((_, position) => this.row(position, goTo));
    this.element = html("div", { class: "sequence" });
  }

  /** The lanes share the width that there is, so the element has to be on the page by now. */
  draw() {
    const stepsWidth = parseFloat(getComputedStyle(this.element).getPropertyValue("--steps-width"));
    const scrollBars = 32;
    const room = this.element.clientWidth - stepsWidth - scrollBars;
    this.laneWidth = Math.max(60, Math.floor(room / Math.max(this.lanes.length, 2)));
    const width = this.lanes.length * this.laneWidth;
    const height = this.rows.length * Sequence.rowHeight;
    const drawing = svg("svg", { width, height, "aria-hidden": true },
      this.lanes.map((node) => this.lifeline(node)), this.arrows(), this.marks());
    const heads = this.lanes.map((node) => html("span", { style: `width:${this.laneWidth}px` }, `node ${node}`));
    this.element.append(
      html("div", { class: "sheet", style: `min-width:calc(var(--steps-width) + ${width}px)` },
        html("div", { class: "lanes" }, heads),
        html("div", { class: "rows" }, this.rows, this.loop(), drawing)));
  }

  show(position) {
    if (!this.laneWidth) this.draw();
    for (const [element, from] of this.timed) element.classList.toggle("future", position < from);
    this.rows.forEach((row, index) => row.classList.toggle("current", index === position));
    // Only the diagram scrolls; scrollIntoView would move the whole page too.
    const { scrollTop, clientHeight } = this.element;
    const top = position * Sequence.rowHeight;
    const [least, most] = [top + 3 * Sequence.rowHeight - clientHeight, top - clientHeight / 2];
    this.element.scrollTop = Math.min(Math.max(scrollTop, least), most);
  }

  at(node, position) {
    return { x: (this.lanes.indexOf(node) + 0.5) * this.laneWidth, y: (position + 0.5) * Sequence.rowHeight };
  }

  from(position, element) {
    this.timed.push([element, position]);
    return element;
  }

  row(position, goTo) {
    const step = this.timeline.step(position);
    const what = step ? `node ${step.node} ${step.label}` : "start";
    const effects = step ? [step.time, ...this.timeline.effects(position)].filter(Boolean).join("; ") : "";
    const breaks = this.timeline.trace.violations.some((violation) => violation.steps === position);
    const kind = classes("row", step?.fault && "fault", breaks && "breaks", this.timeline.inLoop(position) && "looping");
    return html("div", { ...kind, title: `${what}\n${effects}`, click: () => goTo(position) },
      html("span", { class: "number" }, step && position),
      this.from(position, html("span", { class: "words" }, html("b", {}, what), html("small", {}, effects))));
  }

  /** Each stretch shows the node's status from one step to the next. */
  lifeline(node) {
    return this.timeline.states.map((nodes, position) => {
      const { x, y } = this.at(node, position);
      const end = y + Sequence.rowHeight * (position === this.timeline.length ? 0.5 : 1);
      const line = (name, offset) => svg("line", { class: name, x1: x + offset, x2: x + offset, y1: y, y2: end });
      return this.from(position, svg("g", {},
        line(`life ${this.timeline.look(position, node)}`, 0), nodes[node].token && line("held", -10)));
    });
  }

  marks() {
    return this.timeline.trace.steps.map((step, index) => {
      const { x, y } = this.at(step.node, index + 1);
      const crashes = step.after.status === "down";
      return this.from(index + 1, crashes ? cross(x, y, 8) : svg("circle", { class: "event", cx: x, cy: y, r: 4 }));
    });
  }

  /** Each message that arrives has its name. If no copy of a broadcast does, the longest has it. */
  arrows() {
    const span = (message) => Math.abs(message.to - message.from);
    const drawn = this.timeline.messages.filter((message) => this.lanes.includes(message.to))
      .sort((a, b) => a.taken - b.taken || span(b) - span(a));
    const wires = drawn.map((message) => this.wire(message));
    const labels = new Labels(wires, this.lanes.map((node) => this.at(node, 0).x));
    const named = new Set();
    const arrows = drawn.map((message, index) => {
      const broadcast = `${message.sent} ${message.from} ${message.name}`;
      const label = (message.delivered || !named.has(broadcast)) && labels.place(clipped(message.name, 18), wires[index]);
      named.add(broadcast);
      return this.arrow(message, wires[index], label);
    });
    return arrows.reverse();
  }

  /** A message to oneself bows out to the right. One that does not arrive stops short of the lane. */
  wire(message) {
    const start = this.at(message.from, message.sent);
    const goal = this.at(message.to, message.taken === Infinity ? message.sent + 0.4 : message.taken);
    const bend = between(start, goal, 0.5);
    if (message.from === message.to) bend.x += 52;
    else if (this.grazesAStep(message)) bend.y += Sequence.rowHeight;
    const gap = message.delivered ? 6 : 18;
    return { start, bend, end: between(goal, bend, gap / distance(goal, bend)), own: message.from === message.to };
  }

  /** A straight line through a third node's step would seem to be received there. */
  grazesAStep({ from, to, sent, taken }) {
    const [first, last] = [this.lanes.indexOf(from), this.lanes.indexOf(to)];
    return this.lanes.some((node, lane) => {
      const share = (lane - first) / (last - first);
      const position = sent + share * (taken - sent);
      const nearest = Math.round(position);
      return share > 0 && share < 1 && Math.abs(position - nearest) < 0.2 && this.timeline.step(nearest)?.node === node;
    });
  }

  arrow(message, { start, bend, end }, label) {
    const fails = message.unreached || (message.taken !== Infinity && !message.delivered);
    return this.from(message.sent, svg("g", classes("message", message.token && "token", !message.delivered && "pending"),
      svg("title", {}, `${message.from} → ${message.to} ${message.text}`),
      svg("path", { class: "wire", d: `M${start.x},${start.y} Q${bend.x},${bend.y} ${end.x},${end.y}` }),
      fails ? cross(end.x, end.y, 5) : arrowhead(bend, end), label));
  }

  loop() {
    const { loopStart, length } = this.timeline;
    if (loopStart === null) return null;
    const style = `top:${(loopStart + 1) * Sequence.rowHeight}px;height:${(length - loopStart) * Sequence.rowHeight}px`;
    return html("div", { class: "loop", style }, html("span", {}, "↻ repeats for ever"));
  }
}
