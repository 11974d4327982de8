"""The HTML page in a real browser, and the Mermaid text."""

import re
import unittest

from reports import CHASE, FORGOTTEN_PROMISE, HERE, HOSTILE, PAXOS, REGISTER, RINGCHECK, TAKEOVER, InBrowser, Reports

# Wires end a little short of the step that takes them, so only a sender's step may lie on one.
LAYOUT_FAULTS = """{
    const all = (selector) => [...document.querySelectorAll(`.sequence ${selector}`)];
    const near = (a, b, limit) => Math.hypot(a.x - b.x, a.y - b.y) < limit;
    const letters = all("text").map((name) => [...name.textContent].map((_, index) =>
        name.getStartPositionOfChar(index).matrixTransform(name.getCTM())));
    const steps = all(".event").map((step) => ({x: step.cx.baseVal.value, y: step.cy.baseVal.value}));
    const course = (wire) => Array.from({length: wire.getTotalLength() - 10}, (_, at) => wire.getPointAtLength(at + 10));
    const touch = (some, others, limit) => some.some((a) => others.some((b) => near(a, b, limit)));
    [letters.filter((name, index) => touch(name, letters.slice(0, index).flat(), 8)).length,
     all(".wire").filter((wire) => touch(course(wire), steps, 4)).length];
}"""


class Page(InBrowser):
    def test_a_counterexample_opens_at_its_violation(self):
        [result] = self.show(f"{TAKEOVER} --nodes 3")
        steps = len(result["properties"][0]["trace"]["steps"])
        self.assertEqual(self.texts("h2"), ["coordinator-as-published violated"])
        self.assert_at(steps)
        self.assertEqual(len(self.texts(".ring .node.clash")), 2)
        self.assertEqual(len(self.texts(".ring .node.down")), 1)

        self.browser.press("ArrowLeft")
        self.assert_at(steps - 1)
        self.assertEqual(len(self.texts(".ring .node.clash")), 0)
        self.assertEqual(len(self.texts(".ring .node.inside")), 1)
        self.browser.click(".verdicts .link")
        self.assert_at(steps)

    def test_keys_slider_buttons_and_rows_all_step(self):
        self.replay("takeover.trace")
        last = len(self.texts(".row")) - 1
        self.browser.click(".controls input", across=0.001)
        self.assert_at(0)
        for key, step in [("ArrowLeft", 0), ("ArrowRight", 1), ("ArrowRight", 2), ("ArrowLeft", 1),
                          ("End", last), ("ArrowRight", last), ("Home", 0)]:
            self.browser.press(key)
            self.assert_at(step)
        self.browser.click(".controls input", across=3 / last)
        self.assert_at(3)
        self.browser.click("[aria-label=Forward]")
        self.assert_at(4)
        self.browser.click(".row:nth-child(3)", across=0.1)
        self.assert_at(2)

    def test_a_step_shows_what_changed_and_where_the_token_is(self):
        self.replay("takeover.trace")
        self.browser.click("[aria-label='To the start']")
        self.assertEqual(self.texts(".states .changed"), [])
        self.assertEqual(self.texts(".node:has(.coin) > text"), ["0"])

        self.browser.press("ArrowRight")
        self.assertEqual(self.texts(".states .acts .changed .chip"), ["waiting"])
        self.assertRegex(self.texts(".flight li")[0], "^1 → 0 REQUEST")

        self.browser.press("ArrowRight")
        self.assertEqual(self.texts(".states .acts th"), ["0"])
        self.assertIn(("yes", "no"), zip(self.texts(".states del"), self.texts(".states ins")))
        self.assertEqual(self.texts(".node .coin"), [])
        self.assertEqual(len(self.texts(".ring .message .coin")), 1)
        self.assertRegex(self.texts(".flight .token")[0], "^0 → 1 GRANT")

    def test_a_loop_is_marked_and_steps_round(self):
        [result] = self.show(CHASE)
        trace = result["properties"][0]["trace"]
        self.assertEqual(self.texts(".row.looping .number"),
                         [str(step + 1) for step in range(trace["loop_start"], len(trace["steps"]))])
        self.browser.press("ArrowRight")
        self.assert_at(trace["loop_start"] + 1)

    def test_the_last_row_of_a_loop_is_marked_as_the_others_are(self):
        [result] = self.show(CHASE)
        trace = result["properties"][0]["trace"]
        barred = self.browser.evaluate("""[...document.querySelectorAll(".side-note")]
            .filter((note) => getComputedStyle(note).borderRight === "4px solid rgb(116, 67, 209)")
            .map((note) => Number(note.firstChild.textContent))""")
        self.assertEqual(barred, list(range(trace["loop_start"] + 1, len(trace["steps"]) + 1)))

    def test_a_handler_that_did_not_run_names_the_fault_that_the_check_lacks(self):
        for faults, lacking in [("", "crashes"), ("--crashes 1", "restarts")]:
            self.show(f"--protocol ring --nodes 2 --no-smt {faults}", status=0)
            self.assertEqual(set(self.texts(".handlers .quiet")), {f"for recovery; no {lacking} in this check"})

    def test_verdicts_and_counts_are_those_of_the_json_report(self):
        results = self.show("--nodes 3 --depth 12 --no-smt", status=0)
        self.assertEqual(len(results), 3)
        for index, result in enumerate(results):
            part = f"#check-{index}"
            self.assertEqual(self.texts(f"{part} .verdicts .chip"),
                             ["inferred" if each.get("inferred") else each["verdict"]
                              for each in result["properties"]])
            bars = self.browser.evaluate(
                f"[...document.querySelectorAll('{part} .depths span')].map((bar) => bar.title)")
            self.assertEqual(sum(int(bar.split()[2].replace(",", "")) for bar in bars), result["states"])
            self.assertIn("release", self.texts(f"{part} .handlers th"))
        self.assertEqual(self.texts(".viewer"), [])

    def test_a_search_that_shows_too_little_does_not_look_like_a_pass(self):
        self.show("--protocol coordinator --depth unlimited --timeout 100ms --no-smt", status=3)
        self.assertEqual(self.texts("h2 .chip"), ["inconclusive"])
        self.assertIn("Time ran out; ", self.browser.evaluate("document.body.innerText"))
        self.show("--protocol ring-on-demand --requests 0 --property mutual-exclusion --no-smt", status=3)
        self.assertEqual(self.texts("h2 .chip"), ["inconclusive"])
        self.show("--protocol ring --property mutual-exclusion --property request-order --no-smt", status=3)
        self.assertEqual(self.texts("h2 .chip"), ["inconclusive"])
        self.show("--protocol ring --nodes 1 --drops 1 --no-smt", status=3)
        self.assertEqual(self.texts("h2 .chip"), ["inconclusive"])

    def test_only_a_complete_search_is_green(self):
        self.show("--protocol coordinator --nodes 6 --depth 4 --no-smt", status=0)
        self.assertEqual(self.texts("h2 .chip.partial"), ["no violation to depth 4"])
        self.assertEqual(self.texts("h2 .good"), [])
        self.show("simulate --protocol ring --steps 500", status=0)
        self.assertEqual(self.texts("h2 .chip.partial"), ["no violation in sampled runs"])
        self.assertEqual(self.texts("h2 .good"), [])
        self.show("--protocol ring --nodes 2 --no-smt", status=0)
        self.assertEqual(self.texts("h2 .good"), ["no violation"])

    def test_it_says_all_that_the_terminal_says(self):
        flags = "--protocol coordinator --nodes 2 --requests 1 --clock every-message --html page.html"
        printed = self.output_of(RINGCHECK, *flags.split(), status=0)
        self.browser.open(self.folder / "page.html")
        heading = "2 nodes, 1 request each, no faults, --clock every-message"
        self.assertEqual(printed.splitlines()[0], heading)
        self.assertEqual(self.texts(".facts")[0], heading)
        self.assertEqual(self.texts(".terminal pre"), [printed[:printed.index("Wrote the page")]])
        visible = self.browser.evaluate("document.body.innerText")
        for words in ["at most one node is inside", "True in every run", "d is the longest", "sampled runs checked"]:
            self.assertIn(words, visible)

        self.show("--protocol ring --nodes 2 --crashes 1 --restarts 1 --depth 1 --no-smt", status=0)
        # No restart is within the depth, so that count is another engine's.
        self.assertRegex(self.texts(".facts")[2], r"^crashes fired in 2 steps · restarts fired in [1-9]\d* steps?$")
        self.show("simulate --protocol ring --steps 500", status=0)
        self.assertRegex(self.texts(".note")[0], "^Chose --crashes 2")

    def test_the_link_for_starvation_leads_to_a_banner_that_names_it(self):
        self.show("--protocol ring-on-demand --nodes 3 --drops 1 --no-smt")
        self.browser.evaluate("""[...document.querySelectorAll(".verdicts tbody")]
            .find((rows) => rows.textContent.startsWith("starvation")).querySelector(".link").click()""")
        self.assertRegex(self.texts(".viewer:focus .violations")[0], "deadlock-freedom is violated.*starvation-freedom is violated")

    def test_each_property_is_marked_where_it_first_breaks(self):
        [result] = self.show(f"{TAKEOVER} --nodes 3")
        steps = [step["kind"] for step in result["properties"][0]["trace"]["steps"]]
        self.assertEqual(list(zip(self.texts(".row.breaks .number"), self.texts(".row .flag"))),
                         [(str(steps.index("notice") + 1), "single-token is violated"),
                          (str(len(steps)), "mutual-exclusion is violated")])

    def test_a_message_is_dashed_just_while_it_is_in_flight(self):
        self.replay("takeover.trace")
        self.browser.click("[aria-label='To the start']")
        seen = []
        for _ in range(6):
            seen.append([title.split("(")[0] for title in self.texts(".drawing .flying title")])
            self.browser.press("ArrowRight")
        grant = ["0 → 1 GRANT"]
        self.assertEqual(seen, [[], ["1 → 0 REQUEST"], grant, grant, [], ["2 → 1 COORDINATOR"]])

    def test_the_chip_and_the_field_agree_on_the_token(self):
        self.replay("takeover.trace")
        self.assertEqual(self.texts(".states .acts .chip"), ["inside", "token in use"])
        self.assertEqual(self.texts(".states .acts [data-name=token]"), ["no (in use)"])
        self.browser.click(".row[data-step='5']", across=0.1)
        self.assertEqual(self.texts(".states .acts .chip"), ["idle", "token"])
        self.assertEqual(self.texts(".states .acts [data-name=token] ins"), ["yes"])

    def test_arrows_names_and_dots_lead_to_their_step(self):
        self.replay("takeover.trace")
        grant = ".drawing .message.token:has(text)[data-step='4']"
        self.browser.box(".sequence")
        # This part of the wire lies in an earlier row than the step that takes the message.
        point = self.browser.evaluate(f"""{{
            const wire = document.querySelector("{grant} .wire");
            const {{x, y}} = wire.getPointAtLength(25).matrixTransform(wire.getScreenCTM());
            ({{x, y}});
        }}""")
        self.browser.click_at(**point)
        self.assert_at(4)
        for target, step in [(".mark[data-step='1'] .event", 1), (f"{grant} text", 4), (".mark[data-step='3'] .cross", 3),
                             (".mark[data-step='7'] .event", 7), (".message[data-step='5'] text", 5)]:
            self.browser.click(target)
            self.assert_at(step)

    def test_crossing_messages_stay_apart(self):
        self.show(CHASE)
        names_that_overlap, wires_through_steps = self.browser.evaluate(LAYOUT_FAULTS)
        self.assertEqual(names_that_overlap, 0)
        self.assertEqual(wires_through_steps, 0)

    def test_paxos_is_told_in_its_own_terms(self):
        [result] = self.show(FORGOTTEN_PROMISE, program=PAXOS)
        self.assertNotRegex(self.browser.evaluate("document.body.innerText"), "token|waiting|inside|request")
        self.assertRegex(self.texts(".verdicts small")[0], "^must be true of every two nodes")
        self.assertEqual(self.texts(".states [data-name=chosen]"), ["red", "- blue", "-"])
        crash = [step["kind"] for step in result["properties"][0]["trace"]["steps"]].index("crash") + 1
        self.browser.click(f".row[data-step='{crash}']", across=0.1)
        self.assertEqual(self.texts(".changes li"), ["up down", "promised: 2 0"])
        self.resize(390, 664)
        names_that_overlap, _ = self.browser.evaluate(LAYOUT_FAULTS)
        self.assertEqual(names_that_overlap, 0)

    def test_roles_name_the_nodes_and_the_history_leads_to_its_steps(self):
        printed = self.output_of(REGISTER, "--bug", "1", "--no-smt", "--html", "page.html")
        self.browser.open(self.folder / "page.html")
        self.assertEqual(self.texts(".lanes span"), ["server 0", "server 1", "server 2", "client 3", "client 4"])
        self.assertEqual(self.texts(".states tbody th"), self.texts(".lanes span"))
        events = re.findall(r"(?m)^  step (\d+) +(.*)", printed.split("The history:")[1])
        self.assertEqual(self.texts(".history li"), [f"step {step} {text}" for step, text in events])
        self.browser.click(".history li:nth-child(2) a")
        self.assert_at(int(events[1][0]))
        self.assertRegex(self.texts(".caption")[0], "^Client [34] ")
        self.assertEqual(len(self.texts(".history .future")), len(events) - 2)
        self.assertIn(">client 3<", self.browser.download("[data-saves=svg]", self.folder).read_text())
        self.assertIn("n3 as client 3\n", self.browser.download("[data-saves=mmd]", self.folder).read_text())

    def test_users_text_stays_text(self):
        self.show("--nodes 2 --requests 1 --no-smt", program=HOSTILE)
        self.assertIsNone(self.browser.evaluate("window.attacked"))
        self.assertEqual(len(self.texts("script")), 2)
        self.assertEqual(self.texts("img, .verdicts b"), [])
        self.assertIn("<script>window.attacked=1</script>", self.texts("h2")[0])
        self.assertIn("<b>always</b>", self.texts(".verdicts code"))
        self.assertIn("<script>NOTE;#%%", self.texts(".sequence text"))
        self.assertIn("</script><script>window.attacked=1</script><img", self.texts(".states")[0])

    def test_the_browser_reports_errors_and_requests(self):
        self.replay("takeover.trace")
        broken = self.folder / "broken.html"
        broken.write_text('<img src="missing.png"><script>missing()</script>')
        self.browser.open(broken)
        self.assertIn("missing is not defined", str(self.browser.complaints))
        self.assertIn((self.folder / "missing.png").as_uri(), self.browser.requests)
        self.browser.open(self.folder / "page.html")


class Mermaid(Reports):
    def diagram(self, flags, program=RINGCHECK):
        self.output_of(program, *flags.split(), "--trace", "run.trace")
        return self.output_of(program, "replay", "run.trace", "--format", "mermaid")

    def test_a_counterexample(self):
        drawn = self.output_of(RINGCHECK, "replay", HERE / "takeover.trace", "--format", "mermaid")
        self.assertEqual(drawn, (HERE / "takeover.mmd").read_text())

    def test_a_loop_is_a_block(self):
        drawn = self.diagram(CHASE)
        self.assertRegex(drawn, r"\n  loop for ever\n(    .*\n)+  end\n")

    def test_users_text_stays_text(self):
        drawn = self.diagram("--nodes 2 --requests 1 --property mutual-exclusion --no-smt", HOSTILE)
        self.assertIn("title #60;script#62;window.attacked=1#60;/script#62;\n", drawn)
        self.assertIn("#60;img src=x", drawn)
        statement = r"title |participant n\d as |(de)?activate n\d$|Note over n\d(,n\d)?: |n\d(->>|--\))n\d: "
        for line in drawn.splitlines()[1:]:
            start = re.match(f" +({statement})", line)
            self.assertTrue(start, line)
            self.assertNotRegex(re.sub(r"#\d+;|<br/>", "", line[start.end():]), r"[<>;#%\"]")


if __name__ == "__main__":
    unittest.main()
