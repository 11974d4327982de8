"""What the tests of the page share: making a report, and opening it."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from browser import Browser

BUILD = Path(os.environ["RINGCHECK_BUILD_DIR"])
RINGCHECK = BUILD / "bin/ringcheck"
PAXOS = BUILD / "bin/paxos"
REGISTER = BUILD / "bin/abd-register"
HOSTILE = BUILD / "tests/bin/hostile-protocol"
HERE = Path(__file__).resolve().parent

TAKEOVER = "--protocol coordinator-as-published --crashes 1 --property mutual-exclusion --no-smt"
FORGOTTEN_PROMISE = "--nodes 3 --crashes 1 --restarts 1 --bug 1"
CHASE = "--protocol ring-as-published --nodes 3 --property message-cost --no-smt"
SEVERAL = "--protocol coordinator-as-published --nodes 3 --crashes 1 --no-smt"
SECOND = ".viewer + .viewer"
PHONE = (390, 664)

# An element is in sight if nothing clips it, and the diagram's heads and words do not lie over it.
WHY_HIDDEN = """(selector) => {
    const element = document.querySelector(selector);
    const box = element.getBoundingClientRect();
    const within = (outer) => box.left >= outer.left - 1 && box.right <= outer.right + 1
        && box.top >= outer.top - 1 && box.bottom <= outer.bottom + 1;
    if (box.width === 0 || !within({left: 0, top: 0, right: innerWidth, bottom: innerHeight})) return "outside the window";
    for (let outer = element.parentElement; outer; outer = outer.parentElement) {
        if (getComputedStyle(outer).overflow !== "visible" && !within(outer.getBoundingClientRect())) return `clipped by ${outer.className}`;
    }
    const edge = (part) => element.closest(".sequence").querySelector(part).getBoundingClientRect();
    if (element.closest(".drawn") && box.top < edge(".lanes").bottom) return "under the heads";
    if (element.closest(".drawing") && box.left < edge(".side-note").right) return "under the words";
    return element.scrollWidth > element.clientWidth + 1 ? "cut" : null;
}"""


class Reports(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()

    def output_of(self, program, *arguments, status=1):
        result = subprocess.run([program, *arguments], cwd=self.folder, capture_output=True,
                                text=True, errors="replace")
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result.stdout


class InBrowser(Reports):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)
        cls.texts = cls.browser.texts

    def show(self, flags, program=RINGCHECK, status=1):
        """Opens the page of a check, and gives the results of its JSON report."""
        report = self.output_of(program, *flags.split(), "--html", "page.html", "--json", status=status)
        self.browser.open(self.folder / "page.html")
        return json.loads(report)["results"]

    def resize(self, width, height):
        self.addCleanup(self.browser.resize, 1280, 1000)
        self.browser.resize(width, height)

    def replay_laps(self, nodes, steps):
        """Opens a run in which the token goes round and round a ring."""
        hops = [f"timer {step // 2 % nodes}" if step % 2 == 0 else f"deliver {step // 2 % nodes}->{(step // 2 + 1) % nodes}"
                for step in range(steps)]
        (self.folder / "laps.trace").write_text(
            "\n".join(["ringcheck-trace 1", "protocol ring", f"nodes {nodes}", *hops, "end\n"]))
        self.replay(self.folder / "laps.trace", status=0)

    def replay(self, trace, status=1):
        page = self.output_of(RINGCHECK, "replay", HERE / trace, "--format", "html", status=status)
        (self.folder / "page.html").write_text(page)
        self.browser.open(self.folder / "page.html")

    def tearDown(self):
        self.assertEqual(self.browser.complaints, [])
        self.assertEqual(self.browser.requests, [(self.folder / "page.html").as_uri()])

    def assert_at(self, step, viewer=".viewer"):
        self.assertRegex(self.texts(f"{viewer} output")[0], f"^step {step} of ")
        self.assertEqual(self.texts(f"{viewer} .row.current .number")[0], str(step or ""))
        self.assertEqual(self.browser.evaluate(f"document.querySelector('{viewer} [type=range]').valueAsNumber"), step)

    def assert_in_sight(self, selector):
        self.assertIsNone(self.browser.evaluate(f"({WHY_HIDDEN})({json.dumps(selector)})"), selector)
