// Elements are made only here, and strings become text nodes, so users' text is never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

/** A function among the attributes listens for that event. Null and false children are left out. */
function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function classes(...names) {
  return { class: names.filter(Boolean).join(" ") };
}

function number(value) {
  return value.toLocaleString("en");
}

function count(value, one, many = `${one}s`) {
  return `${number(value)} ${value === 1 ? one : many}`;
}

function clipped(text, most) {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

/** "0, 2–31", of rising numbers. */
function ranges(numbers) {
  const within = (value, index) => numbers[index - 1] === value - 1 && numbers[index + 1] === value + 1;
  return numbers.map((value, index) => (within(value, index) ? "-" : value)).join(", ").replace(/(, -)+, /g, "–");
}

/** The whole numbers from `first` up to, and without, `end`. */
function span(first, end) {
  return Array.from({ length: end - first }, (_, index) => first + index);
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

function distance(a, b) {
  return Math.hypot(b.x - a.x, b.y - a.y);
}

/** The point that lies `share` of the way from `a` to `b`. */
function between(a, b, share) {
  return { x: a.x + (b.x - a.x) * share, y: a.y + (b.y - a.y) * share };
}

/** A cross centred on (x, y). */
function cross(x, y, size) {
  const [left, right, top, bottom] = [x - size, x + size, y - size, y + size];
  return svg("path", { class: "cross", d: `M${left},${top} L${right},${bottom} M${right},${top} L${left},${bottom}` });
}

/** An arrowhead whose tip is at `to`, for a line that comes from `from`. */
function arrowhead(from, to) {
  const degrees = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
  const transform = `translate(${to.x} ${to.y}) rotate(${degrees})`;
  return svg("path", { class: "head", d: "M0,0 L-9,-4 L-9,4 Z", transform });
}
