// What the explorer visited, and which handlers it ran.

function depthChart(levels) {
  const most = levels.reduce((a, b) => Math.max(a, b), 1);
  const bar = (states, depth) => html("span", { title: `depth ${depth}: ${count(states, "state")}` },
    html("i", { style: `height:${(100 * states) / most}%` }));
  return html("section", { class: "card" },
    html("h3", {}, "States by depth", html("small", {}, `at most ${number(most)}, at depth ${levels.indexOf(most)}`)),
    html("div", classes("depths", levels.length > 80 && "dense"), levels.map(bar)),
    html("div", { class: "axis" }, html("span", {}, 0), html("span", {}, "steps from the start"), html("span", {}, levels.length - 1)));
}

function handlerChart(handlers, faultsFired) {
  // A handler is not expected to run if it is for recovery, and the check lacks one of these.
  const lacking = faultsFired.some(([fault]) => fault === "crashes") ? "restarts" : "crashes";
  const most = Math.max(1, ...handlers.map((handler) => handler.rows));
  const row = ({ name, rows, expected }) => html("tr", {},
    html("th", { scope: "row" }, name), html("td", { class: "amount" }, number(rows)),
    html("td", { class: "bar" },
      rows > 0 && html("i", { style: `width:${(100 * rows) / most}%` }),
      rows === 0 && html("span", classes(expected ? "chip doubt" : "quiet"), expected ? "never ran" : `for recovery; no ${lacking} in this check`)));
  return html("section", { class: "card" },
    html("h3", {}, "Handler coverage", html("small", {}, "distinct pairs of state and input")),
    html("table", { class: "handlers" }, html("tbody", {}, handlers.map(row))));
}
