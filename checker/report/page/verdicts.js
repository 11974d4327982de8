// What a check found: its outcome in a few words, how far it went, and the table of verdicts.

const endings = {
  depth: "stopped at the depth limit",
  work: "stopped at the limit on work",
  violation: "stopped at a violation",
  memory: "memory ran out",
  timeout: "time ran out",
  interrupt: "interrupted",
};

function describeWork(check) {
  const { exploration: search, sampling, statesExact, reduction } = check;
  if (check.isReplay) return "one run, replayed";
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
      sampling.entries > 0 && count(sampling.entries, "entry", "entries"), !sampling.complete && stopped(sampling));
  }
  if (statesExact) parts.push(`${BigInt(statesExact).toLocaleString("en")} states at any depth`);
  if (check.zones) parts.push(count(check.zones, "zone"));
  if (reduction) parts.push(count(reduction.states, "reduced state"), reduction.text);
  return parts.filter(Boolean).join(" · ") || "a search that was not finished";
}

function describeFaults({ faultsFired }) {
  const describe = ([fault, steps], index) => [index > 0 && " · ",
    steps > 0 ? `${fault} fired in ${count(steps, "step")}` : html("span", { class: "chip doubt" }, `${fault} never fired`)];
  return faultsFired.length > 0 && faultsFired.map(describe);
}

/** Green is for a check whose search left nothing beyond a depth or a bound. */
function outcome(check) {
  const chip = (tone, text) => html("span", classes("chip", tone), text);
  const having = (...some) => check.summary.filter(({ verdict }) => some.includes(verdict)).length;
  if (having("violated")) return chip("bad", "violated");
  if (check.inconclusive) return chip("doubt", "inconclusive");
  if (check.isReplay) return chip("partial", "no violation in this run");
  const sampled = having("holds-on-samples");
  const extent = () => {
    if (having("holds-to-depth")) return chip("partial", `no violation to depth ${check.exploration.depth}`);
    if (having("holds-within-bound")) return chip("partial", "no violation within the bound");
    if (having("proved", "holds")) return [chip("good", "no violation"), sampled > 0 && chip("partial", `${sampled} only sampled`)];
    return chip("partial", "no violation in sampled runs");
  };
  return [extent(),
    check.notChecked.length > 0 && chip("", `${check.notChecked.length} not checked`)];
}

function linkToRun(result, viewers) {
  const shows = ({ property, incidental }) => !incidental && property === (result.derivedFrom ?? result.name);
  const viewer = viewers.find(({ timeline }) => timeline.trace.violations.some(shows));
  return viewer?.link(viewer.timeline.trace.violations.find(shows).steps, "Show the run");
}

/** A group of rows for each property, with a row for each engine that looked at it. */
function verdictTable(check, viewers) {
  const meanings = new Map(check.meanings);
  const found = (result) => {
    const notes = [
      result.note,
      result.worst !== null && `worst found ${result.worst}${result.bound === null ? "" : `, where B is ${result.bound}`}`,
      result.traces !== null && `${count(result.traces, "sampled run")} checked`,
    ];
    return [html("td", {}, verdictChip(result.verdict)), html("td", { class: "quiet" }, result.engine),
      html("td", { class: "notes" }, notes.filter(Boolean).join("; "), " ",
        ["violated", "unknown"].includes(result.verdict) && linkToRun(result, viewers))];
  };
  const omitted = (label) => ([, reason]) =>
    [html("td", { class: "quiet", colspan: 2 }, label), html("td", { class: "notes quiet" }, reason)];
  const group = (name) => {
    const results = check.properties.filter((result) => result.name === name);
    const about = ([other]) => other === name;
    const settled = results.some(({ verdict }) => ["violated", "proved"].includes(verdict));
    const rows = [...results.map(found), ...(settled ? [] : check.unproved.filter(about).map(omitted("not proved"))),
      ...check.notChecked.filter(about).map(omitted("not checked"))];
    const head = html("th", { scope: "rowgroup", rowspan: rows.length }, html("code", {}, name), html("small", {}, meanings.get(name)));
    return html("tbody", {}, rows.map((cells, index) => html("tr", {}, index === 0 && head, cells)));
  };
  const names = new Set([...check.properties.map(({ name }) => name), ...check.notChecked.map(([name]) => name)]);
  return names.size > 0 && html("section", { class: "card" },
    html("table", { class: "verdicts" },
      html("thead", {}, html("tr", {}, ["Property", "Verdict", "Engine", ""].map((name) => html("th", {}, name)))), [...names].map(group)),
    glossary(check));
}
