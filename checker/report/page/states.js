// The state of the nodes at one position, and what the step to it changed.

function change(before, after) {
  return [html("del", {}, before), " ", html("ins", {}, after)];
}

/** The step in words, and each value that it replaced. */
function describeStep(timeline, position) {
  const step = timeline.step(position);
  if (!step) return [html("p", { class: "caption" }, "The start.")];
  const { what, effects } = timeline.words(position, Infinity);
  const { status } = timeline.states[position - 1][step.node];
  const changes = [...(status === step.after.status ? [] : [["", status, step.after.status]]), ...timeline.changes(position)];
  const item = ([name, before, after]) => html("li", {}, name && `${name}: `, change(before, after));
  const message = timeline.messages[step.delivers];
  return [
    html("p", { class: "caption" }, what.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1)), effects && `; ${effects}`, "."),
    html("ul", { class: "changes" },
      message && message.text !== message.name && html("li", { class: "got" }, message.text),
      changes.length ? changes.map(item) : html("li", { class: "quiet" }, "No field changes."))];
}

/** The fields of `nodes`, with the values that the last step replaced beside them. */
function stateTable(timeline, position, nodes, names) {
  const acting = timeline.actor(position);
  const replaced = new Map(timeline.changes(position).map(([name, before]) => [name, before]));
  // A node may clear its own flag on entering, and still count as the token's holder.
  const usesToken = ({ status, token }) => token && status === "inside";
  const flagIsClear = (state, name, text) => usesToken(state) && name === "token" && text === "no";

  const row = (node) => {
    const state = timeline.states[position][node];
    const fields = new Map(state.fields);
    const cell = (name) => {
      const [text, changed] = [fields.get(name), node === acting && replaced.has(name)];
      return html("td", { ...classes("field", changed && "changed"), "data-name": name },
        changed ? change(replaced.get(name), text) : text,
        flagIsClear(state, name, text) && html("span", { class: "quiet" }, " (in use)"));
    };
    return html("tr", classes(node === acting && "acts", state.status === "down" && "quiet"),
      html("th", { scope: "row" }, timeline.trace.roles[node] ? timeline.nameOf(node) : node),
      html("td", classes("status", node === acting && state.status !== timeline.states[position - 1][node].status && "changed"),
        html("span", classes("chip", timeline.look(position, node)), state.status),
        state.token && html("span", { class: "chip token" }, usesToken(state) ? "token in use" : "token")),
      names.map(cell));
  };
  const states = timeline.states[position];
  const remarks = [
    states.some((state) => state.fields.some((field) => flagIsClear(state, ...field)))
      && "In use: a node holds the token while it is inside, although its own field “token” is clear then.",
    states.some(({ status, fields }) => status === "down" && fields.length > 0)
      && "The fields of a node that is down are those that it would restart with."].filter(Boolean);
  return html("table", { class: "states" },
    remarks.length > 0 && html("caption", {}, remarks.join(" ")),
    html("thead", {}, html("tr", {}, ["node", "", ...names.map((name) => name || "state")].map((name) => html("th", {}, name)))),
    html("tbody", {}, nodes.map(row)));
}
