/** Each node's fields, with the values that the last step replaced beside them. */
function stateTable(timeline, position, names) {
  const row = (node) => {
    const state = timeline.states[position][node];
    const before = timeline.states[Math.max(position - 1, 0)][node];
    const [now, then] = [new Map(state.fields), new Map(before.fields)];
    const cell = (name) => {
      const changed = now.has(name) && then.has(name) && now.get(name) !== then.get(name);
      return changed
        ? html("td", { class: "changed" }, html("del", {}, then.get(name)), " ", html("ins", {}, now.get(name)))
        : html("td", {}, now.get(name));
    };
    return html("tr", classes(timeline.step(position)?.node === node && "acts"),
      html("th", { scope: "row" }, node),
      html("td", classes(state.status !== before.status && "changed"),
        html("span", classes("chip", timeline.look(position, node)), state.status),
        state.token && html("span", { class: "chip token" }, "token")),
      names.map(cell));
  };
  const drawnNodes = timeline.drawnNodes();
  const others = timeline.trace.start.length - drawnNodes.length;
  return html("table", { class: "states" },
    others > 0 && html("caption", {}, `Not shown: ${count(others, "node")} that took no step.`),
    html("thead", {}, html("tr", {}, ["node", "", ...names.map((name) => name || "state")].map((name) => html("th", {}, name)))),
    html("tbody", {}, drawnNodes.map(row)));
}

function legend() {
  const keys = { idle: "idle", waiting: "waiting", inside: "inside", clash: "inside together", token: "token", down: "down" };
  return html("p", { class: "legend" },
    Object.entries(keys).map(([look, text]) => html("span", classes("chip", look), text)),
    html("span", { class: "hint" }, "A dashed message has not arrived. Step with ← and →."));
}

/** One trace, with the controls that step through it. It opens at its last step. */
class Viewer {
  constructor(trace, title) {
    const timeline = (this.timeline = new Timeline(trace));
    const states = [...trace.start, ...trace.steps.map((step) => step.after)];
    this.fieldNames = [...new Set(states.flatMap((state) => state.fields.map(([name]) => name)))];
    this.sequence = new Sequence(timeline, (position) => this.goTo(position));
    this.slider = html("input", { type: "range", min: 0, max: timeline.length, "aria-label": "Step",
      input: () => this.goTo(this.slider.valueAsNumber) });
    this.counter = html("output");
    this.caption = html("p", { class: "caption", "aria-live": "polite" });
    this.side = html("div", { class: "side" });
    this.table = html("div", { class: "scrolls" });

    const button = (key, name, sign) =>
      html("button", { title: name, "aria-label": name, click: () => this.press(key) }, sign);
    const shape = timeline.loopStart === null
      ? count(timeline.length, "step")
      : `${count(timeline.loopStart, "step")}, then a loop of ${timeline.length - timeline.loopStart}`;
    this.violations = trace.violations.map((violation) => html("li", {},
      html("button", { class: "link", click: () => this.goTo(violation.steps) }, violation.property),
      ` is violated ${timeline.inLoop(violation.steps) && violation.steps === timeline.length ? "by the loop" : `at step ${violation.steps}`}: `,
      violation.detail));
    this.element = html("section", { class: "card viewer", tabindex: 0 },
      html("h3", {}, title, html("small", {}, shape)),
      html("ul", { class: "violations" }, this.violations),
      html("div", { class: "controls" },
        button("Home", "To the start", "«"), button("ArrowLeft", "Back", "‹"),
        button("ArrowRight", "Forward", "›"), button("End", "To the end", "»"), this.slider, this.counter),
      this.caption,
      html("div", { class: "stage" }, this.sequence.element, this.side), this.table, legend());
  }

  /** Returns whether the key means anything here. */
  press(key) {
    const { position, timeline } = this;
    const target = { Home: 0, End: timeline.length, ArrowLeft: Math.max(position - 1, 0), ArrowRight: timeline.after(position) }[key];
    if (target === undefined) return false;
    this.goTo(target);
    return true;
  }

  goTo(position) {
    const { timeline } = this;
    const step = timeline.step(position);
    this.position = position;
    this.slider.value = position;
    this.counter.value = `step ${position} of ${timeline.length}`;
    this.caption.textContent = step
      ? `${step.time && `${step.time}: `}Node ${step.node} ${[step.label, ...timeline.effects(position)].join("; ")}.`
      : "The start.";
    timeline.trace.violations.forEach(({ steps }, index) => this.violations[index].classList.toggle("future", position < steps));
    this.side.replaceChildren(drawRing(timeline, position), listInFlight(timeline, position));
    this.table.replaceChildren(stateTable(timeline, position, this.fieldNames));
    this.sequence.show(position);
  }
}

/** Keys go to the viewer that has the focus. Failing that, arrows go to the one most in view. */
function listenForKeys(viewers) {
  const heightInView = ({ element }) => {
    const { top, bottom } = element.getBoundingClientRect();
    return Math.min(bottom, innerHeight) - Math.max(top, 0);
  };
  document.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const byView = [...viewers].sort((a, b) => heightInView(b) - heightInView(a));
    const focused = viewers.find((viewer) => viewer.element.contains(event.target) && heightInView(viewer) > 0);
    const viewer = focused ?? (event.key.startsWith("Arrow") ? byView[0] : undefined);
    if (viewer?.press(event.key)) event.preventDefault();
  });
}
