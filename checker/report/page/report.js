// Builds the page from the report's data: the command, and for each check its verdicts, runs and charts.

function checkSection(check, viewers, index) {
  const search = check.exploration;
  return html("article", { id: `check-${index}` },
    html("h2", {}, check.protocol, " ", outcome(check)),
    [check.system, describeWork(check), describeFaults(check)].map((facts) => facts && html("p", { class: "facts" }, facts)),
    check.warnings.map((warning) => html("p", { class: "warning" }, warning)),
    verdictTable(check, viewers),
    viewers.map((viewer) => viewer.element),
    search?.statesByDepth.length > 0 &&
      html("div", { class: "charts" }, depthChart(search.statesByDepth), handlerChart(search.handlers, check.faultsFired)));
}

function drawReport({ command, notes, terminalText, checks }) {
  // The runs are numbered across the page, so that an address names one of them.
  const traces = checks.flatMap((check) => check.traces);
  const viewers = checks.map((check) =>
    check.traces.map((trace) => new Viewer(check, trace, traces.indexOf(trace) + 1, traces.length > 1)));
  const link = (check, index) => html("a", { href: `#check-${index}` }, check.protocol, " ", outcome(check));
  const text = html("details", { class: "card terminal" }, html("summary", {}, "The report as text"), html("pre", {}, terminalText));
  // Only the text says what would let an unfinished check finish.
  text.open = checks.some((check) => check.inconclusive);
  document.title = `${checks.map((check) => check.protocol).join(", ")} · ringcheck`;
  document.body.append(
    html("header", {}, html("h1", {}, "ringcheck"), html("code", { class: "command" }, command),
      notes.map((note) => html("p", { class: "note" }, note)), checks.length > 1 && html("nav", {}, checks.map(link))),
    html("main", {}, checks.map((check, index) => checkSection(check, viewers[index], index)), text));
  followAddress(viewers.flat());
  listenForKeys(viewers.flat());
}

drawReport(JSON.parse(document.getElementById("report").textContent));
