// What the page's terms mean. It explains those that it uses.

/** By verdict: its tone, and what it says. */
const verdicts = {
  "proved": ["good", "True in every run, of any length."],
  "holds": ["good", "True in every state that the system above can reach."],
  "holds-to-depth": ["partial", "True in every run up to the depth above, and no further."],
  "holds-within-bound": ["partial", "True in every state that the protocol's own bound allows, and no further."],
  "holds-on-samples": ["partial", "True in the runs that were tried. It says nothing of the others."],
  "violated": ["bad", "The property is false."],
  "not-exercised": ["doubt", "Nothing happened that could test the property."],
  "unknown": ["doubt", "No answer was reached."],
};

const engines = {
  explorer: "Visits every state, nearest first.",
  z3: "Looks for a proof with the Z3 solver, or checks all schedules and timings of sampled runs.",
  abstraction: "Visits every state, with clocks and other counters replaced by their order.",
  symbolic: "Finds all reachable states as one decision diagram.",
  reduced: "Visits every combination of node states, leaving out renamed nodes and messages that add nothing.",
  zones: "Visits every state of a timed model, for all times and all drift at once.",
  simulation: "Checks random runs.",
  replay: "Checks the one run in a trace file.",
};

const delays = "d is the longest that a message is in flight, c the longest critical section, and h the longest that an armed timer takes to fire.";

function verdictChip(verdict) {
  return html("span", classes("chip", verdicts[verdict][0]), verdict);
}

function glossary({ properties }) {
  const used = (terms, key) => Object.keys(terms).filter((term) => properties.some((result) => result[key] === term));
  const entry = (term, text) => [html("dt", {}, term), html("dd", {}, text)];
  return html("div", { class: "glossary" },
    html("dl", {}, used(verdicts, "verdict").map((verdict) => entry(verdictChip(verdict), verdicts[verdict][1]))),
    html("dl", {}, used(engines, "engine").map((engine) => entry(engine, engines[engine])),
      properties.some(({ name }) => name === "bounded-wait") && entry("d, c, h", delays)),
    html("p", {}, "A verdict covers this many nodes and these faults. Nothing is shown for more."));
}
