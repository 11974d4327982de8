// Builds the page from the checks' data: the verdicts, the counts, and a viewer for each trace.

const verdicts = {
  "proved": ["good", "for any depth and any number of requests"],
  "holds": ["good", "in the whole of a finite space"],
  "holds-to-depth": ["partial", "in every state within the depth that was reached"],
  "holds-within-bound": ["partial", "in every state that the protocol's own bound allows"],
  "holds-on-samples": ["partial", "on the runs that were tried"],
  "inferred": ["doubt", "not checked itself; it follows from the other verdicts"],
  "violated": ["bad", "a run breaks it"],
  "not-exercised": ["doubt", "nothing happened that could test it"],
  "unknown": ["doubt", "no answer was reached"],
};

const endings = {
  depth: "stopped at the depth limit",
  violation: "stopped at a violation",
  memory: "memory ran out",
  timeout: "time ran out",
  interrupt: "interrupted",
};

function describeSystem(system) {
  const some = (value, ...names) => value > 0 && count(value, ...names);
  return [
    count(system.nodes, "node"),
    some(system.spares, "spare"),
    system.requests === null ? "unlimited requests" : `${count(system.requests, "request")} each`,
    some(system.crashes, "crash", "crashes"),
    some(system.restarts, "restart"),
    some(system.falseSuspicions, "false suspicion"),
    some(system.drops, "drop"),
    some(system.duplicates, "duplicate"),
    system.reorder && "links reorder",
  ].filter(Boolean).join(" · ");
}

function describeWork({ exploration: search, sampling, statesExact, properties }) {
  if (!search && !sampling) {
    if (statesExact) return `${BigInt(statesExact).toLocaleString("en")} states, at any depth`;
    return properties.some(({ engine }) => engine === "symbolic") ? "a symbolic search, not finished" : "one run, replayed";
  }
  const stopped = ({ ending }) => endings[ending];
  const parts = [];
  if (search) {
    parts.push(count(search.states, "state"), count(search.transitions, "transition"), `depth ${search.depth}`,
      search.complete ? "complete" : stopped(search),
      search.cutSteps > 0 && `${count(search.cutSteps, "step")} cut by the protocol's bound`,
      search.exemptStates > 0 && `${count(search.exemptStates, "state")} with no live member`);
  }
  if (sampling) {
    parts.push(count(sampling.runs, "random run"), count(sampling.steps, "step"),
      count(sampling.entries, "entry", "entries"), `seed ${sampling.seed}`, !sampling.complete && stopped(sampling));
  }
  return parts.filter(Boolean).join(" · ");
}

/** Green needs a verdict in the protocol's favour, or a replayed run that breaks nothing. */
function outcome(check) {
  const chip = (tone, text) => html("span", classes("chip", tone), text);
  const tones = check.properties.map(({ verdict }) => verdicts[verdict][0]);
  if (tones.includes("bad")) return chip("bad", "violated");
  if (check.inconclusive) return chip("doubt", "inconclusive");
  const shown = tones.some((tone) => tone !== "doubt") || !(check.exploration || check.sampling);
  return [shown ? chip("good", "no violation found") : chip("doubt", "nothing was shown"),
    check.notExercised > 0 && chip("doubt", `${check.notExercised} not exercised`),
    check.notChecked.length > 0 && chip("", `${check.notChecked.length} not checked`)];
}

function verdictTable(check, viewers) {
  const row = (result, index) => {
    const shown = result.inferred ? "inferred" : result.verdict;
    const [tone, meaning] = verdicts[shown];
    const repeated = check.properties[index - 1]?.name === result.name;
    const notes = [
      result.note,
      result.worst !== null && `worst ${result.worst}${result.bound === null ? "" : `, bound ${result.bound}`}`,
      result.traces !== null && count(result.traces, "trace"),
    ].filter(Boolean);
    const violationIn = ({ timeline }) => timeline.trace.violations.find(({ property }) => property === (result.derivedFrom ?? result.name));
    const viewer = result.verdict === "violated" && viewers.find(violationIn);
    const open = () => {
      viewer.goTo(violationIn(viewer).steps);
      viewer.element.focus({ preventScroll: true });
      viewer.element.scrollIntoView();
    };
    return html("tr", classes(repeated && "repeated"),
      html("th", { scope: "row", title: result.meaning }, !repeated && result.name),
      html("td", {}, html("span", classes("chip", tone), shown)),
      html("td", { class: "quiet" }, result.engine),
      html("td", {}, notes.length ? notes.join("; ") : html("span", { class: "quiet" }, meaning), " ",
        viewer && html("button", { class: "link", click: open }, "Show the run")));
  };
  const omitted = (label) => ([name, reason]) => html("tr", { class: "quiet" },
    html("th", { scope: "row" }, name), html("td", { colspan: 2 }, label), html("td", {}, reason));
  const stands = ([name]) => !check.properties.some((result) => result.name === name && ["violated", "proved"].includes(result.verdict));
  return html("section", { class: "card scrolls" }, html("table", { class: "verdicts" },
    html("thead", {}, html("tr", {}, ["Property", "Verdict", "Engine", ""].map((name) => html("th", {}, name)))),
    html("tbody", {}, check.properties.map(row), check.unproved.filter(stands).map(omitted("not proved")),
      check.notChecked.map(omitted("not checked")))));
}

function depthChart(levels) {
  const most = levels.reduce((a, b) => Math.max(a, b), 1);
  const bar = (states, depth) => html("span", { title: `depth ${depth}: ${count(states, "state")}` },
    html("i", { style: `height:${(100 * states) / most}%` }));
  return html("section", { class: "card" },
    html("h3", {}, "States by depth", html("small", {}, `at most ${number(most)}, at depth ${levels.indexOf(most)}`)),
    html("div", classes("depths", levels.length > 80 && "dense"), levels.map(bar)),
    html("div", { class: "axis" }, html("span", {}, 0), html("span", {}, "steps from the start"), html("span", {}, levels.length - 1)));
}

function handlerChart(handlers) {
  const most = Math.max(1, ...handlers.map((handler) => handler.rows));
  const row = ({ name, rows, expected }) => html("tr", {},
    html("th", { scope: "row" }, name), html("td", { class: "figure" }, number(rows)),
    html("td", { class: "bar" },
      rows > 0 && html("i", { style: `width:${(100 * rows) / most}%` }),
      rows === 0 && html("span", classes(expected ? "chip doubt" : "quiet"), expected ? "never ran" : "runs only with faults")));
  return html("section", { class: "card" },
    html("h3", {}, "Handler coverage", html("small", {}, "distinct pairs of state and input")),
    html("table", { class: "handlers" }, html("tbody", {}, handlers.map(row))));
}

function checkSection(check, viewers, index) {
  const search = check.exploration;
  return html("article", { id: `check-${index}` },
    html("h2", {}, check.protocol, " ", outcome(check)),
    html("p", { class: "facts" }, describeSystem(check.system), html("br"), describeWork(check)),
    check.warnings.map((warning) => html("p", { class: "warning" }, warning)),
    check.properties.length + check.notChecked.length > 0 && verdictTable(check, viewers),
    viewers.map((viewer) => viewer.element),
    search?.statesByDepth.length > 0 &&
      html("div", { class: "charts" }, depthChart(search.statesByDepth), handlerChart(search.handlers)));
}

function viewersOf({ traces }) {
  return traces.map((trace, index) => {
    const kind = trace.violations.length ? "Counterexample" : "Run";
    return new Viewer(trace, traces.length > 1 ? `${kind} ${index + 1}` : kind);
  });
}

function drawReport(checks) {
  const viewers = checks.map(viewersOf);
  const link = (check, index) => html("a", { href: `#check-${index}` }, check.protocol, " ", outcome(check));
  document.title = `${checks.map((check) => check.protocol).join(", ")} · ringcheck`;
  document.body.append(
    html("header", {}, html("h1", {}, "ringcheck"), checks.length > 1 && html("nav", {}, checks.map(link))),
    html("main", {}, checks.map((check, index) => checkSection(check, viewers[index], index))));
  for (const viewer of viewers.flat()) viewer.press("End");
  listenForKeys(viewers.flat());
}

drawReport(JSON.parse(document.getElementById("checks").textContent));
