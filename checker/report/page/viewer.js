/** A key to the marks that occur in this run. */
function legend(timeline) {
  const { nodeStates, flights } = timeline;
  const looks = new Set(nodeStates.map((state) => state.status));
  if (timeline.trace.steps.some((step, index) => timeline.look(index + 1, step.node) === "clash")) looks.add("clash");
  if (nodeStates.some((state) => state.token)) looks.add("token");
  const key = (text, ...marks) => html("span", {}, svg("svg", { width: 26, height: 12, "aria-hidden": true }, marks), text);
  const line = (style) => svg("line", { class: style, x2: 26, y1: 6, y2: 6 });
  const lifelines = { idle: "idle", waiting: "waiting", inside: "inside", clash: "inside together", down: "down", spare: "not started" };
  return html("p", { class: "legend" },
    Object.entries(lifelines).map(([look, text]) => looks.has(look) && key(text, line(`life ${look}`))),
    looks.has("token") && key("has the token", line("held")),
    flights.length > 0 && key("in flight", svg("g", { class: "message flying" }, line("wire"))),
    flights.some((flight) => flight.fails) && key("never arrives", cross(13, 6, 4)),
    html("span", { class: "hint" }, "Step with ← and →, or click a row or an arrow."));
}

/** One trace of a check, with the controls that step through it. It opens at its last step. */
class Viewer {
  /** In pixels. */
  static leastStateInView = 100;

  constructor(check, trace, ordinal, several) {
    const timeline = (this.timeline = new Timeline(trace));
    const kind = trace.violations.length ? "Counterexample" : "Run";
    this.name = `${kind.toLowerCase()}-${ordinal}`;
    this.position = timeline.length;
    this.nodes = timeline.mainNodes();
    this.fieldNames = [...new Set(timeline.nodeStates.flatMap((state) => state.fields.map(([name]) => name)))];
    this.sequence = new Sequence(timeline, this.nodes, (position) => this.choose(position));
    this.slider = html("input", { type: "range", min: 0, max: timeline.length, "aria-label": "Step",
      input: () => this.goTo(this.slider.valueAsNumber), change: () => this.choose(this.position) });
    this.counter = html("output");
    this.now = html("div", { class: "now", "aria-live": "polite" });
    this.side = html("div", { class: "side" });
    this.table = html("div", { class: "scrolls" });
    this.paper = html("div", { class: "paper" });
    this.banners = trace.violations.map((violation) => this.banner(violation, check));
    this.controls = this.makeControls();
    this.stepper = html("div", { class: "stepper" }, this.sequence.element, this.now);
    this.run = html("div", { class: "run" }, this.controls, html("div", { class: "stage" }, this.stepper, this.side), this.table);

    const shape = timeline.loopStart === null
      ? count(timeline.length, "step")
      : `${count(timeline.loopStart, "step")}, then a loop of ${timeline.length - timeline.loopStart}`;
    this.element = html("section", { class: "card viewer", tabindex: 0 },
      html("div", { class: "title" }, html("h3", {}, several ? `${kind} ${ordinal}` : kind, html("small", {}, shape)), this.tools(check)),
      html("ul", { class: "violations" }, this.banners),
      trace.steps.some((step) => step.time) && html("p", { class: "hint" }, check.timed ? "t is true time. The instants that a node holds are readings of its own clock." : `t is the time of a step. ${delays}`),
      this.paper, this.run, legend(timeline));
    addEventListener("beforeprint", () => this.paper.replaceChildren(...new Figure(timeline, this.nodes).parts()));
    addEventListener("afterprint", () => this.paper.replaceChildren());
  }

  banner({ property, outcome, steps, detail, incidental }, check) {
    const { timeline } = this;
    const when = timeline.inLoop(steps) && steps === timeline.length ? "by the loop" : steps > 0 ? `at step ${steps}` : "at the start";
    const implied = check.summary.filter((result) => result.derivedFrom === property && result.verdict === "violated");
    return html("li", classes(incidental && "incidental"), this.link(steps, property), ` ${outcome} ${when}: ${detail}`,
      implied.map(({ name }) => html("div", {}, html("b", {}, name), " is violated with it, since that wait never ends")));
  }

  makeControls() {
    const button = (key, name, sign) =>
      html("button", { title: name, "aria-label": name, click: () => this.choose(this.target(key)) }, sign);
    return html("div", { class: "controls" },
      button("Home", "To the start", "«"), button("ArrowLeft", "Back", "‹"),
      button("ArrowRight", "Forward", "›"), button("End", "To the end", "»"), this.slider, this.counter,
      html("span", { class: "keys" }, "keys ", html("kbd", {}, "←"), html("kbd", {}, "→")));
  }

  tools(check) {
    const { timeline } = this;
    const stem = `${check.protocol.replace(/[^a-z0-9]+/gi, "-").replace(/^-/, "")}-${this.name}`;
    const saver = (label, extension, type, text) =>
      html("button", { "data-saves": extension, click: () => save(`${stem}.${extension}`, type, text()) }, label);
    const showAll = ({ target }) => {
      this.nodes = target.checked ? timeline.nodes : timeline.mainNodes();
      this.sequence.setLanes(this.nodes);
      this.goTo(this.position);
    };
    const title = [check.protocol, ...timeline.trace.violations.filter(({ incidental }) => !incidental)
      .map(({ property, outcome }) => `${property} ${outcome}`)].join(" · ");
    const others = timeline.nodes.length - this.nodes.length;
    return html("div", { class: "tools" },
      others > 0 && html("label", {}, html("input", { type: "checkbox", change: showAll }), ` Show the ${count(others, "node")} that took no step`),
      html("span", {}, "Save",
        saver("Trace", "trace", "application/octet-stream", () => timeline.trace.file),
        saver("SVG", "svg", "image/svg+xml", () => new Figure(timeline, this.nodes).file(title, check.system)),
        saver("Mermaid", "mmd", "application/octet-stream", () => timeline.trace.mermaid),
        html("button", { click: () => print() }, "Print")));
  }

  address(position) {
    return `#${this.name}/step-${position}`;
  }

  link(position, text) {
    const click = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return; // It opens in another tab.
      event.preventDefault();
      pushAddress(this.address(position));
      this.goTo(position);
      this.reveal();
    };
    return html("a", { class: "link", href: this.address(position), click }, text);
  }

  /** The position to which a key leads; undefined if the key means nothing here. */
  target(key) {
    const { position, timeline } = this;
    return { Home: 0, End: timeline.length, ArrowLeft: Math.max(position - 1, 0), ArrowRight: timeline.after(position) }[key];
  }

  /** Goes to a position that the reader asked for, which Back can then return to. */
  choose(position) {
    if (location.hash !== this.address(position)) pushAddress(this.address(position));
    // A reader who has scrolled on to the nodes' state, below the diagram, stays there.
    const atState = this.stepper.getBoundingClientRect().bottom < innerHeight - Viewer.leastStateInView;
    this.goTo(position);
    if (!atState) this.stepper.scrollIntoView({ block: "nearest" });
  }

  /** Shows as much of the viewer as fits, and in any case the step. */
  reveal() {
    this.element.focus({ preventScroll: true });
    this.element.scrollIntoView();
    this.stepper.scrollIntoView({ block: "nearest" });
  }

  goTo(position) {
    const { timeline } = this;
    this.position = position;
    this.slider.value = position;
    this.counter.value = `step ${position} of ${timeline.length}`;
    timeline.trace.violations.forEach(({ steps }, index) => this.banners[index].classList.toggle("future", position < steps));
    this.now.replaceChildren(...describeStep(timeline, position));
    this.side.dataset.when = position > 0 ? `After step ${position}` : "At the start";
    const events = listHistory(timeline, position, (step) => this.link(step, `step ${step}`));
    this.side.replaceChildren(...[events, drawRing(timeline, position), listInFlight(timeline, position)].filter(Boolean));
    this.table.replaceChildren(stateTable(timeline, position, this.nodes, this.fieldNames));
    this.sequence.show(position);
  }
}
