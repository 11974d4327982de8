"""The page's address, what it saves and prints, and how it fits a window."""

import shlex
import unittest
from xml.etree import ElementTree

import pdf
from reports import CHASE, HOSTILE, PHONE, RINGCHECK, SECOND, SEVERAL, TAKEOVER, InBrowser


class Sharing(InBrowser):
    def address(self):
        return self.browser.evaluate("location.hash")

    def save(self, extension):
        return self.browser.download(f"[data-saves={extension}]", self.folder)

    def test_an_address_opens_at_its_counterexample_and_step(self):
        self.show(SEVERAL)
        ends = self.texts("output")
        self.browser.open(self.folder / "page.html", "#counterexample-2/step-1")
        self.assert_at(1, SECOND)
        self.assert_in_sight(f"{SECOND} .row.current")
        self.assertEqual(self.texts("output")[0], ends[0])

        self.browser.press("ArrowRight")
        self.assertEqual(self.address(), "#counterexample-2/step-2")
        self.browser.reload()
        self.assert_at(2, SECOND)
        self.assert_in_sight(f"{SECOND} .row.current")

        for nonsense in ["#counterexample-2/step-999", "#counterexample-99/step-1", "#%zz"]:
            self.browser.change_address(f"location.hash = '{nonsense}'")
            self.assertEqual(self.texts("output"), ends)

    def test_back_returns_to_the_step_before(self):
        self.replay("takeover.trace")
        self.browser.click(".row[data-step='2']", across=0.1)
        self.browser.press("ArrowRight", repeats=3)
        self.assertEqual(self.address(), "#counterexample-1/step-6")
        for move, step in [("back", 3), ("back", 2), ("back", 8), ("forward", 2)]:
            self.browser.change_address(f"history.{move}()")
            self.assert_at(step)

    def test_it_holds_the_command_that_made_it(self):
        arguments = [*TAKEOVER.split(), "--nodes", "3", "--trace", "it's  <b>.trace", "--html", "page.html"]
        self.output_of(RINGCHECK, *arguments)
        self.browser.open(self.folder / "page.html")
        shown = self.browser.evaluate("document.querySelector('.command').innerText")
        self.assertEqual(shlex.split(shown), ["ringcheck", *arguments])

    def test_it_saves_the_trace_and_the_mermaid_of_the_command_line(self):
        self.show(f"{TAKEOVER} --nodes 3 --clock every-message --trace written.trace")
        trace = self.save("trace")
        self.assertEqual(trace.name, "coordinator-as-published-counterexample-1.trace")
        self.assertEqual(trace.read_text(), (self.folder / "written.trace").read_text())
        self.assertEqual(self.save("mmd").read_text(), self.output_of(RINGCHECK, "replay", trace, "--format", "mermaid"))

    def test_it_saves_the_whole_diagram_as_svg(self):
        self.replay_laps(nodes=5, steps=200)
        drawing = self.save("svg")
        tree = ElementTree.parse(drawing)
        self.assertEqual([text.text for text in tree.iterfind(".//{*}text[@class='count']")][1:], [str(step) for step in range(1, 201)])
        self.assertEqual(len(tree.findall(".//{*}path[@class='wire']")), 100)
        self.assertNotIn("var(", drawing.read_text())
        self.browser.open(drawing)
        self.assertEqual(self.browser.evaluate("getComputedStyle(document.querySelector('.held')).stroke"), "rgb(230, 161, 0)")
        self.browser.open(self.folder / "page.html")

    def test_the_svg_shows_a_title_and_marks_the_whole_loop(self):
        self.show(CHASE)
        system, looping = self.texts(".facts")[0], len(self.texts(".row.looping"))
        self.browser.open(self.save("svg"))
        self.assertEqual(" ".join(self.texts(":root > text:not(.lane)")), f"ring-as-published · message-cost is violated {system}")
        self.assert_in_sight(":root > text")
        self.assertLess(self.browser.box(":root > .effects")["bottom"], self.browser.box(".lane")["top"])
        self.assertEqual(len(self.texts(".loop-bar")), looping)
        self.browser.open(self.folder / "page.html")

    def test_users_text_stays_text_in_the_svg(self):
        self.show("--nodes 2 --requests 1 --no-smt", program=HOSTILE)
        tree = ElementTree.parse(self.save("svg"))
        self.assertEqual(tree.findall(".//{*}script") + tree.findall(".//{*}img"), [])
        self.assertIn("<script>NOTE;#%%", [text.text for text in tree.iterfind(".//{*}text")])

    def test_printing_gives_every_step(self):
        self.replay_laps(nodes=5, steps=39)
        self.browser.click("[aria-label='To the start']")
        paper = self.browser.pdf()
        self.assertLessEqual(paper.count(b"/Type /Page\n"), 4)
        printed = pdf.text_of(paper)
        for step in range(1, 40):
            node = step // 2 % 5
            words = "runsitstimersendsTOKEN" if step % 2 else f"getsTOKENfrom{(node - 1) % 5}"
            self.assertIn(f"{step}node{node}{words}", printed)
        self.browser.settle()
        self.assert_at(0)


class Sizes(InBrowser):
    def assert_each_step_is_in_sight(self):
        last = self.browser.evaluate("Number(document.querySelector('[type=range]').max)")
        self.browser.click("[aria-label='To the start']")
        for key, steps in [("ArrowRight", range(1, last + 1)), ("ArrowLeft", range(last - 1, 0, -1))]:
            for step in steps:
                self.browser.press(key)
                self.assertEqual(self.texts(".row.current .number")[0], str(step))
                for part in [".row.current .words", ".mark.current", ".changes", ".controls"]:
                    self.assert_in_sight(part)
        self.assertLessEqual(*self.browser.evaluate("[document.documentElement.scrollWidth, innerWidth]"))

    def assert_all_lanes_fit(self):
        self.assertLessEqual(*self.browser.evaluate(
            "(({scrollWidth, clientWidth}) => [scrollWidth, clientWidth])(document.querySelector('.sequence'))"))

    def test_five_nodes_on_a_phone(self):
        self.resize(*PHONE)
        self.show(f"{TAKEOVER} --nodes 5")
        self.browser.evaluate("scrollBy(0, document.querySelector('.verdicts').getBoundingClientRect().top)")
        self.assert_in_sight(".verdicts .link")
        self.assert_all_lanes_fit()
        self.assert_each_step_is_in_sight()

    def test_twelve_nodes_on_a_phone(self):
        self.resize(*PHONE)
        self.replay_laps(nodes=12, steps=24)
        self.assertEqual(len(self.texts(".lanes span")), 12)
        self.assertEqual(self.texts(".lanes i"), ["↔ 12 nodes"])
        self.assert_each_step_is_in_sight()

    def test_twelve_nodes_on_a_laptop(self):
        self.replay_laps(nodes=12, steps=24)
        self.assert_all_lanes_fit()
        self.assertEqual(self.texts(".lanes i"), ["node"])

    def test_properties_that_break_together_are_marked_within_a_phone(self):
        self.resize(*PHONE)
        self.show("--protocol ring-on-demand --nodes 3 --drops 1 --no-smt")
        self.browser.box(".sequence")
        self.assert_in_sight(".flag span")

    def test_the_nodes_that_take_no_step_can_be_shown(self):
        self.resize(*PHONE)
        self.show(f"simulate {TAKEOVER.removesuffix(' --no-smt')} --nodes 12 --seed 1")
        self.assertEqual(len(self.texts(".ring .node")), 12)
        self.assertLess(len(self.texts(".lanes span")), 10)
        self.browser.click(".tools [type=checkbox]")
        self.assertEqual(self.texts(".lanes span"), [str(node) for node in range(12)])
        self.assertEqual(self.texts(".states tbody th"), self.texts(".lanes span"))
        self.assert_each_step_is_in_sight()

    def test_a_resize_redraws(self):
        self.replay("takeover.trace")
        for width in [1000, 390, 1400]:
            self.resize(width, 1000)
            self.assertAlmostEqual(self.browser.box(".drawing")["right"], self.browser.box(".sequence")["right"], delta=5)

    def test_a_long_run_is_drawn_only_where_it_is_in_view(self):
        self.replay_laps(nodes=5, steps=10_000)
        self.assert_at(10_000)
        self.assertLess(self.browser.evaluate("document.querySelectorAll('*').length"), 2000)
        self.browser.evaluate("{ const view = document.querySelector('.sequence'); view.scrollTop = view.scrollHeight / 2 - 100 }")
        self.browser.box(".sequence")
        self.browser.settle()
        self.assert_in_sight(".mark[data-step='5000']")
        self.browser.click(".mark[data-step='5000']")
        self.assert_at(5000)


if __name__ == "__main__":
    unittest.main()
