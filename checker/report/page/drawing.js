/**
 * The lanes, arrows and steps in the rows from `first` up to `end`, as they stand at the position
 * `now`. What stands for a step has that step's position as `data-step`.
 */
function drawLanes(layout, first, end, now) {
  const { timeline, rowHeight } = layout;

  // A stretch of lifeline shows the node from one step to the next. Like stretches are one line.
  const stretches = (node, offset, styleAt) => {
    const rows = span(Math.max(first - 1, 0), end);
    const starts = rows.filter((row, index) => index === 0 || styleAt(row) !== styleAt(row - 1));
    return starts.map((row, index) => {
      const { x, y } = layout.at(node, row);
      const y2 = layout.at(node, starts[index + 1] ?? end).y;
      return styleAt(row) && svg("line", { class: styleAt(row), x1: x + offset, x2: x + offset, y1: y, y2 });
    });
  };
  const lifeline = (node) => [
    stretches(node, 0, (row) => `life ${timeline.look(row, node)}`),
    stretches(node, -10, (row) => timeline.states[row][node].token && "held")];

  const arrow = (wire) => {
    const { flight, start, bend, end: tip, name } = wire;
    const flying = !flight.unreached && flight.sent <= now && now < flight.ends;
    const failed = flight.fails && !flying;
    const kind = classes("message", flight.token && "token", flying && "flying", failed && "fails");
    const d = `M${start.x},${start.y} Q${bend.x},${bend.y} ${tip.x},${tip.y}`;
    return svg("g", { ...kind, "data-step": flight.ends === Infinity ? flight.sent : flight.ends },
      svg("title", {}, `${flight.from} → ${flight.to} ${flight.text}`),
      svg("path", { class: "target", d }), svg("path", { class: "wire", d }),
      failed ? cross(tip.x, tip.y, 5) : arrowhead(bend, tip),
      name && svg("text", layout.placeOfName(wire), name));
  };

  const mark = (position) => {
    const step = timeline.step(position);
    if (step.waits) return svg("g", {});
    const { x, y } = layout.at(step.node, position);
    return svg("g", { ...classes("mark", position === now && "current"), "data-step": position },
      svg("circle", { class: "target", cx: x, cy: y, r: 4 }),
      step.after.status === "down" ? cross(x, y, 8) : svg("circle", { class: "event", cx: x, cy: y, r: 4 }));
  };

  const [width, height] = [layout.width, (end - first) * rowHeight];
  return svg("svg", { class: "drawing", width, height, viewBox: `0 ${first * rowHeight} ${width} ${height}` },
    layout.lanes.map(lifeline), layout.wiresIn(first, end).reverse().map(arrow), span(Math.max(first, timeline.opening + 1), end).map(mark));
}

/** How the row of a position is tinted. */
function rowClasses(timeline, position) {
  return [timeline.step(position)?.fault && "fault", timeline.breaks(position).length > 0 && "breaks", timeline.inLoop(position) && "looping"];
}
