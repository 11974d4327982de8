"""Does what the README says, and follows the links of the manual."""

import re
import textwrap
import unittest

from outside import BUILD, SOURCE, code_blocks, free_port
from package_test import FENCED, Consumer
from tutorial_test import Reader


def blocks_in(wanted):
    return [text for language, _, text in code_blocks("README.md") if language == wanted]


class Commands(Reader):
    def test_they_print_what_it_shows(self):
        building, guarding = blocks_in("sh")
        self.assertIn('export PATH="$PWD/build/release/bin:$PATH"', building)
        self.environment["PATH"] = f"{BUILD / 'bin'}:{self.environment['PATH']}"
        for session in blocks_in("console"):
            self.type_in(session)
        self.assertTrue((self.work / "bug.html").is_file())
        said = self.output_of("timeout", "120", "sh", "-ec", guarding.replace(":7000", f":{free_port()}"))
        self.assertRegex(said, r"\nmy fence is [1-9]\d*\n")


class Snippets(Consumer):
    def test_the_model_is_that_of_an_example(self):
        example = (SOURCE / "examples/two-phase-commit/main.cpp").read_text()
        for line in blocks_in("cpp")[0].splitlines():
            self.assertIn(line, example)

    def test_the_lock_is_that_of_an_example_and_is_granted(self):
        example = (FENCED / "main.cpp").read_text()
        marked = re.search(r"// README begin\n(.*\n) *// README end", example, re.DOTALL)
        self.assertEqual(blocks_in("cpp")[1], textwrap.dedent(marked[1]))

        self.install()
        self.add(FENCED / "main.cpp", FENCED / "ledger.hpp")
        said = self.output_of(self.build("lock"), "0", f"127.0.0.1:{free_port()}")
        self.assertRegex(said, r"^written with fence \d+\n")
        self.assertEqual((self.folder / "ledger.txt").read_text(), f"{said.split()[3]} from node 0\n")


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def anchors_of(page):
    """As GitHub makes them from the headings."""
    return [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"(?m)^#+ (.*)", prose_of(page))]


class Links(unittest.TestCase):
    def test_each_leads_somewhere(self):
        for page in [SOURCE / "README.md", *SOURCE.glob("docs/**/*.md")]:
            for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)(?:#([^)]*))?\)", prose_of(page)):
                with self.subTest(page=page.name, path=path, anchor=anchor):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))

    def test_the_readme_lists_every_page(self):
        for page in SOURCE.glob("docs/**/*.md"):
            self.assertIn(f"({page.relative_to(SOURCE)})", prose_of(SOURCE / "README.md"))


if __name__ == "__main__":
    unittest.main()
