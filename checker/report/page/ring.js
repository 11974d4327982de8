/** The nodes on a circle at one position, with the tokens and the messages in flight. */
function drawRing(timeline, position) {
  const nodes = timeline.states[position];
  const orbit = nodes.length === 1 ? 0 : 104;
  const radius = Math.min(22, 300 / (nodes.length + 7)); // Neighbours leave room for an arrow.
  const place = (node, distance = orbit) => {
    const angle = (2 * Math.PI * node) / nodes.length;
    return { x: distance * Math.sin(angle), y: -distance * Math.cos(angle) };
  };
  const coin = ({ x, y }) => svg("g", { class: "coin" },
    svg("circle", { cx: x, cy: y, r: 9 }), svg("text", { x, y }, "T"));

  const drawNode = (state, node) => {
    const { x, y } = place(node);
    const acts = timeline.actor(position) === node;
    return svg("g", classes("node", timeline.look(position, node)),
      svg("title", {}, `${timeline.nameOf(node)}: ${state.status}`),
      acts && svg("circle", { class: "halo", cx: x, cy: y, r: radius + 5 }),
      svg("circle", { class: "disc", cx: x, cy: y, r: radius }),
      state.status === "down" && cross(x + radius * 0.75, y - radius * 0.75, Math.max(radius * 0.3, 4)),
      svg("text", { x, y, "font-size": Math.min(16, radius * 1.3) }, node),
      state.token && coin(place(node, orbit + radius + 11)));
  };

  // Each link bows to its own side, so the two directions between two nodes stay apart.
  const drawLink = (messages) => {
    const { from, to } = messages[0];
    const token = messages.some((message) => timeline.isValidToken(message, position));
    const [a, b] = [place(from), place(to)];
    if (from === to) {
      const inner = place(from, orbit - radius - 12);
      return svg("g", classes("message", token && "token"),
        svg("circle", { class: "wire", cx: inner.x, cy: inner.y, r: 15 }),
        token && coin(place(from, orbit - radius - 27)));
    }
    const bend = { x: (a.x + b.x) * 0.4 + (b.y - a.y) * 0.12, y: (a.y + b.y) * 0.4 - (b.x - a.x) * 0.12 };
    const end = between(b, bend, (radius + 4) / distance(b, bend));
    const middle = between(between(a, end, 0.5), bend, 0.5);
    return svg("g", classes("message", token && "token"),
      svg("title", {}, messages.map((message) => message.text).join("\n")),
      svg("path", { class: "wire", d: `M${a.x},${a.y} Q${bend.x},${bend.y} ${end.x},${end.y}` }),
      arrowhead(bend, end), token && coin(middle));
  };

  const links = new Map();
  for (const message of timeline.inFlight(position)) {
    const link = `${message.from} ${message.to}`;
    links.set(link, [...(links.get(link) ?? []), message]);
  }
  return svg("svg", { class: "ring", viewBox: "-155 -150 310 300", role: "img", "aria-label": "The nodes and their links" },
    svg("circle", { class: "orbit", r: orbit }), [...links.values()].map(drawLink), nodes.map(drawNode));
}

/** The messages in flight, oldest first. The copies of a broadcast share a line. */
function listInFlight(timeline, position) {
  const lines = new Map();
  for (const message of timeline.inFlight(position)) {
    const token = timeline.isValidToken(message, position);
    const key = `${message.sent} ${message.from} ${token} ${message.text}`;
    if (!lines.has(key)) lines.set(key, { ...message, token, receivers: [] });
    lines.get(key).receivers.push(message.to);
  }
  const items = [...lines.values()].map(({ from, receivers, text, token }) =>
    html("li", classes(token && "token"), html("span", {}, `${from} → ${ranges(receivers)}`), " ", text));
  const heading = timeline.trace.persistent ? "Sent, and can arrive at any time" : "In flight";
  return html("div", { class: "flight" },
    html("h4", {}, items.length ? heading : "Nothing is in flight"), html("ul", {}, items));
}
