/** The events that the handlers emitted, each with a link to its step. Of many, it lists those nearest to `position`. */
function listHistory(timeline, position, link) {
  const most = 10;
  const events = timeline.trace.history;
  if (events.length === 0) return null;
  const past = events.findLastIndex(({ steps }) => steps <= position) + 1;
  const first = clamp(past - most / 2, 0, Math.max(events.length - most, 0));
  const shown = events.slice(first, first + most);
  const item = ({ steps, node, text }) => html("li", classes(steps === position && "current", steps > position && "future"),
    link(steps), " ", html("span", {}, `${timeline.nameOf(node)}: ${text}`));
  const part = events.length > most && `, events ${number(first + 1)} to ${number(first + shown.length)} of ${number(events.length)}`;
  return html("div", { class: "history" }, html("h4", {}, "History", part), html("ul", {}, shown.map(item)));
}
