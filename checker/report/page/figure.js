/** Breaks `words` into lines of the class `kind`, since SVG does not wrap text. */
function wrapped(kind, words, letters) {
  const line = new RegExp(`\\S.{0,${letters - 1}}(?= |$)|\\S{1,${letters}}`, "gsu");
  return (words.match(line) ?? []).map((text) => ({ kind, text }));
}

/** The sequence diagram as SVG that stands alone, with its words, for saving and printing. */
class Figure {
  static headHeight = 30;
  static lineHeight = 15;
  static letters = 56;
  static letterWidth = 7.3;
  static titleLineHeight = 20;
  static titleLetterWidth = 10;
  /** Two parts fit on a sheet of A4 or Letter. */
  static partHeight = 420;

  constructor(timeline, lanes) {
    this.timeline = timeline;
    this.lines = timeline.states.map((_, position) => this.linesOf(position));
    const most = (numbers) => numbers.reduce((a, b) => Math.max(a, b));
    const letters = most(this.lines.flat().map(({ text }) => text.length));
    this.numberWidth = 16 + 8 * String(timeline.length).length;
    this.wordsWidth = Math.ceil(this.numberWidth + 20 + letters * Figure.letterWidth);
    const rowHeight = Math.max(most(this.lines.map((lines) => lines.length)) * Figure.lineHeight + 14, 44);
    this.layout = new Layout(timeline, lanes, clamp(Math.floor(480 / lanes.length), 64, 140), rowHeight);
    this.width = this.wordsWidth + this.layout.width;
  }

  linesOf(position) {
    const { what, effects } = this.timeline.words(position, Figure.letters);
    const changes = clipped(this.timeline.changesInWords(position).join(", "), 2 * Figure.letters - 12);
    return [["what", what], ["effects", effects], ["effects", changes]].flatMap(([kind, words]) => wrapped(kind, words, Figure.letters));
  }

  /** The text of an SVG file. Many programs that read SVG lack CSS variables, so their values are filled in. */
  file(title, subtitle) {
    const page = getComputedStyle(document.body);
    const style = document.getElementById("diagram-style").textContent
      .replace(/var\((--[\w-]+)\)/g, (_, name) => page.getPropertyValue(name));
    const letters = (letterWidth) => Math.floor((this.width - 16) / letterWidth);
    const heading = [...wrapped("heading", title, letters(Figure.titleLetterWidth)), ...wrapped("effects", subtitle, letters(Figure.letterWidth))];
    const whole = this.part(0, this.lines.length, heading);
    whole.prepend(svg("title", {}, `${title}: ${subtitle}`), svg("style", {}, style));
    // Users' text can hold characters that XML forbids.
    return new XMLSerializer().serializeToString(whole).replace(/[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]/g, " ");
  }

  /** The whole run, in parts between which a sheet of paper may end. */
  parts() {
    const [all, each] = [this.lines.length, Math.max(Math.floor(Figure.partHeight / this.layout.rowHeight), 1)];
    return span(0, Math.ceil(all / each)).map((part) => this.part(part * each, Math.min((part + 1) * each, all)));
  }

  part(first, end, heading = []) {
    const { layout, timeline, width, wordsWidth } = this;
    const { lineHeight, titleLineHeight } = Figure;
    const headHeight = heading.length * titleLineHeight + Figure.headHeight;
    const { rowHeight } = layout;
    const height = headHeight + (end - first) * rowHeight + 10;
    const top = (position) => headHeight + (position - first) * rowHeight;
    const row = (position) => {
      const lines = this.lines[position];
      const y = (line) => top(position) + (rowHeight - lines.length * lineHeight) / 2 + line * lineHeight + 12;
      return svg("g", classes("step", ...rowClasses(timeline, position)),
        svg("rect", { y: top(position), width, height: rowHeight }),
        timeline.inLoop(position) && svg("path", { class: "loop-bar", d: `M${wordsWidth - 2},${top(position)} v${rowHeight}` }),
        svg("text", { class: "count", x: this.numberWidth, y: y(0) }, position > 0 && position),
        lines.map(({ kind, text }, line) => svg("text", { class: kind, x: this.numberWidth + 10, y: y(line) }, text)));
    };
    const flag = (kind, y, text) => svg("g", classes("rule", kind),
      svg("line", { x2: width, y1: y, y2: y }), svg("text", { x: 8, y: y + 4 }, text));
    const flags = (position) => [
      position - 1 === timeline.loopStart && flag("loop", top(position), "↻ repeats for ever"),
      timeline.breaks(position).length > 0 && flag("", top(position + 1), timeline.breaks(position).join("; "))];
    const laneName = (node) => `${clipped(timeline.trace.roles[node] || "node", Math.floor(layout.laneWidth / Figure.letterWidth) - 2)} ${node}`;
    const lanes = drawLanes(layout, first, end, timeline.length);
    return svg("svg", { class: "figure", width, height, viewBox: `0 0 ${width} ${height}` },
      svg("rect", { class: "ground", width, height }),
      heading.map(({ kind, text }, line) => svg("text", { class: kind, x: 8, y: (line + 1) * titleLineHeight }, text)),
      layout.lanes.map((node) => svg("text", { class: "lane", x: wordsWidth + layout.at(node, 0).x, y: headHeight - 10 }, laneName(node))),
      span(first, end).map(row), svg("g", { transform: `translate(${wordsWidth} ${headHeight})` }, lanes), span(first, end).map(flags));
  }
}

/** Hands `text` to the browser as a download. */
function save(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
