/** The sequence diagram on the screen. It draws only the rows in and near its view. */
class Sequence {
  /** The rows that are drawn begin and end at multiples of this, so that scrolling seldom redraws. */
  static batch = 16;
  /** Twelve lanes fit on a laptop, and five on a phone. */
  static leastLaneWidth = 38;

  constructor(timeline, lanes, choose) {
    this.timeline = timeline;
    this.lanes = lanes;
    this.position = timeline.length;
    this.heads = html("div", { class: "lanes" });
    this.drawn = html("div", { class: "drawn" });
    this.rows = html("div", { class: "rows" }, this.drawn);
    const click = ({ target }) => {
      const step = target.closest("[data-step]")?.dataset.step;
      if (step !== undefined) choose(Number(step));
    };
    this.element = html("div", { class: "sequence", click, scroll: () => this.draw() }, this.heads, this.rows);
    new ResizeObserver(() => this.show(this.position)).observe(this.element);
  }

  setLanes(lanes) {
    this.lanes = lanes;
    this.layout = null;
  }

  /** Scrolls to the step's row and lane, and to the sender of its message if both lanes fit. */
  show(position) {
    const { element, timeline } = this;
    this.position = position;
    if (element.offsetWidth === 0) return; // The page is being printed.
    if (!this.layout || element.offsetWidth !== this.laidOutFor) this.layOut();
    const { rowHeight, laneWidth } = this.layout;
    const [height, width] = [element.clientHeight - this.heads.offsetHeight, element.clientWidth - this.wordsWidth];
    const top = position * rowHeight;
    const margin = clamp((height - rowHeight) / 2, 0, 2 * rowHeight);
    element.scrollTop = clamp(element.scrollTop, top + rowHeight + margin - height, top - margin);
    for (const node of [timeline.messages[timeline.step(position)?.delivers]?.from, timeline.actor(position)]) {
      if (node === undefined) continue;
      const left = this.lanes.indexOf(node) * laneWidth;
      element.scrollLeft = clamp(element.scrollLeft, left + laneWidth - width, left);
    }
    this.draw();
  }

  /** A step that neither sends nor enters is told by its changes, or by the new values, if those are short. */
  words(position) {
    const { what, effects } = this.timeline.words(position, this.letters);
    const values = this.timeline.changes(position).map(([name, , after]) => (name ? `${name} = ${after}` : after));
    const changes = [this.timeline.changesInWords(position), values].map((parts) => parts.join(", "));
    return [what, effects || changes.find((text) => text.length <= this.letters + 20)];
  }

  /** The positions with the longest words, which set the height of all rows. */
  wordiest() {
    const texts = new Map(this.timeline.states.map((_, position) => [this.words(position).join(), position]));
    return [...texts].sort(([a], [b]) => b.length - a.length).slice(0, 100).map(([, position]) => position);
  }

  /** The lanes share the width that there is. */
  layOut() {
    const { element, lanes, timeline } = this;
    const setting = (name) => parseFloat(getComputedStyle(element).getPropertyValue(name));
    this.letters = setting("--message-letters");
    this.drawn.replaceChildren(...this.wordiest().map((position) => this.row(position)));
    const heights = [...this.drawn.querySelectorAll(".words")].map((words) => words.offsetHeight + 16);
    const rowHeight = clamp(Math.max(...heights), 44, 140);
    element.style.setProperty("--row-height", `${rowHeight}px`);
    this.rows.style.height = `${(timeline.length + 1) * rowHeight}px`;

    this.laidOutFor = element.offsetWidth;
    this.wordsWidth = setting("--words-width");
    const share = Math.floor((element.clientWidth - this.wordsWidth) / Math.max(lanes.length, 2));
    const laneWidth = Math.max(share, Sequence.leastLaneWidth);
    this.layout = new Layout(timeline, lanes, laneWidth, rowHeight);
    element.style.setProperty("--lanes-width", `${this.layout.width}px`);
    // Many browsers hide their scroll bars, so the heading tells of lanes that are out of view.
    const heading = laneWidth > share ? `↔ ${count(lanes.length, "node")}` : "node";
    const { roles } = timeline.trace;
    const head = (node) => html("span", { style: `width:${laneWidth}px`, title: timeline.nameOf(node) },
      roles[node] && html("small", {}, `${roles[node]} `), node);
    this.heads.replaceChildren(html("i", {}, heading), ...lanes.map(head));
    this.shown = null;
  }

  draw() {
    const { element, position, timeline, layout } = this;
    if (!layout) return;
    const batchAt = (y) => Math.floor(y / layout.rowHeight / Sequence.batch);
    const within = (batch) => clamp(batch * Sequence.batch, 0, timeline.length + 1);
    const [first, end] = [within(batchAt(element.scrollTop) - 1), within(batchAt(element.scrollTop + element.clientHeight) + 2)];
    const shown = `${first} ${end} ${position}`;
    if (shown === this.shown) return;
    this.shown = shown;
    const lanes = drawLanes(layout, first, end, position);
    lanes.setAttribute("aria-hidden", true);
    this.drawn.style.top = `${first * layout.rowHeight}px`;
    this.drawn.style.setProperty("--past", `${(position + 1 - first) * layout.rowHeight}px`);
    this.drawn.replaceChildren(...span(first, end).map((row) => this.row(row)), lanes);
  }

  row(position) {
    const { timeline } = this;
    const [what, effects] = this.words(position);
    const [broken, ...alsoBroken] = timeline.breaks(position);
    const kind = classes("row", ...rowClasses(timeline, position), position === this.position && "current", position > this.position && "future");
    return html("div", { ...kind, "data-step": position },
      html("div", { class: "side-note" },
        html("span", { class: "number" }, position > 0 && position),
        html("span", { class: "words" }, html("b", {}, what), html("small", {}, effects))),
      position - 1 === timeline.loopStart && html("div", { class: "flag loop" }, html("span", {}, "↻ repeats for ever")),
      broken && html("div", { class: "flag" }, html("span", {}, broken, alsoBroken.length > 0 && `, and ${alsoBroken.length} more`)));
  }
}
