"""Follows the tutorial and the guide to the letter, in an empty folder, against the installed package."""

import re
import unittest

from outside import SOURCE, Outside, code_blocks


def pattern_of(shown):
    """Output as a page shows it. A line of three dots stands for any lines, and times may differ."""
    lines = [r"(.*\n)*?" if line.strip() == "..." else re.escape(line) + r"\n" for line in shown.splitlines()]
    return "".join(lines)


def timeless(output):
    return re.sub(r"\d+(\.\d+)? m?s\b", "TIME", output)


class Reader(Outside):
    def setUp(self):
        super().setUp()
        self.install()
        self.work = self.folder / "work"
        self.work.mkdir()

    def write(self, name, text):
        """A second block with the same name goes on where the first ended."""
        with open(self.work / name, "a") as file:
            file.write(text)

    def edit(self, name, diff):
        lines = diff.splitlines(keepends=True)
        before = "".join(line[1:] for line in lines if line[0] != "+")
        after = "".join(line[1:] for line in lines if line[0] != "-")
        text = (self.work / name).read_text()
        self.assertEqual(text.count(before), 1, diff)
        (self.work / name).write_text(text.replace(before, after))

    def type_in(self, session):
        """A command must succeed unless the page goes on to show its status."""
        status = 0
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$\n].*\n|\n)*)", session, re.MULTILINE):
            if command == "echo $?":
                self.assertEqual(f"{status}\n", shown, result.stdout)
                status = 0
                continue
            if status != 0:
                break
            result = self.attempt("sh", "-c", command, cwd=self.work)
            status = result.returncode
            if shown:
                self.assertTrue(re.fullmatch(pattern_of(timeless(shown)), timeless(result.stdout)),
                                f"$ {command}\n{result.stdout}\nThe page has:\n{shown}")
        self.assertEqual(status, 0, result.stdout)

    def follow(self, blocks):
        for language, name, text in blocks:
            if language == "console":
                self.type_in(text)
            elif language == "diff":
                self.edit(name, text)
            elif name:
                self.write(name, text)

    def assert_has_written(self, example):
        sources = list((SOURCE / "examples" / example).glob("*.[ch]pp"))
        self.assertTrue(sources)
        for source in sources:
            self.assertEqual((self.work / source.name).read_text(), source.read_text())


class Tutorial(Reader):
    def test_it_works_as_printed_and_ends_with_the_example(self):
        self.follow(code_blocks("docs/tutorial.md"))
        self.assert_has_written("suzuki-kasami")


class Guide(Reader):
    def test_it_writes_the_example_and_works_as_printed(self):
        self.follow(code_blocks("docs/any-protocol.md"))
        self.assert_has_written("two-phase-commit")


class Time(Reader):
    def test_it_works_as_printed(self):
        self.follow(code_blocks("docs/time.md"))


if __name__ == "__main__":
    unittest.main()
