"""The examples with roles and with a C library, and the compile errors of the linearizability monitor."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
BIN = Path(os.environ["RINGCHECK_BUILD_DIR"]) / "bin"
sys.path.append(str(HERE.parent / "package"))

from outside import SOURCE, code_blocks  # noqa: E402
from tutorial_test import Reader  # noqa: E402


class Example(unittest.TestCase):
    program = ""

    def setUp(self):
        self.folder = self.enterContext(tempfile.TemporaryDirectory())

    def output(self, status, *flags):
        done = subprocess.run([BIN / self.program, *flags], capture_output=True, text=True, cwd=self.folder)
        self.assertEqual(done.returncode, status, f"{flags}\n{done.stdout}{done.stderr}")
        return done.stdout

    def passing(self, *flags):
        """The verdicts and the reduced search's figures."""
        result = json.loads(self.output(0, *flags, "--json"))["results"][0]
        return {it["name"]: it["verdict"] for it in result["properties"]}, result.get("reduced")

    def assert_violates(self, flags, *phrases):
        said = " ".join(self.output(1, *flags).replace("|", " ").split())
        for phrase in phrases:
            self.assertIn(phrase, said)

    def assert_finds(self, flags, *phrases):
        self.assert_violates([*flags.split(), "--trace", "bug.trace"], *phrases)
        self.assert_violates(["replay", "bug.trace"], *phrases)


class Abd(Example):
    program = "abd-register"

    def test_it_is_linearizable(self):
        verdicts, reduced = self.passing()
        self.assertEqual(verdicts, {"linearizable": "proved"})
        self.assertEqual(reduced["interchangeable"], [[0, 1, 2]])

    def test_the_plain_search_agrees(self):
        self.assertEqual(self.passing("--calls", "1", "--engine", "explicit"), ({"linearizable": "holds"}, None))

    def test_a_client_may_crash_and_call_again(self):
        verdicts, _ = self.passing("--clients", "1", "--calls", "3", "--crashes", "1", "--restarts", "1")
        self.assertEqual(verdicts, {"linearizable": "proved"})

    def test_a_read_must_write_back(self):
        self.assert_finds("--bug 1", "Violated: linearizable", "returned 0, but its Read could only return",
                          "The history:", "call Write(value=")


class Libraft(Example):
    program = "libraft"

    def test_it_passes_at_its_defaults(self):
        verdicts, reduced = self.passing()
        self.assertEqual(verdicts, dict.fromkeys(
            ["election-safety", "log-matching", "leader-completeness", "state-machine-safety", "replicates"], "holds"))
        self.assertEqual(reduced["interchangeable"], [[0, 1, 2]])

    def test_the_disk_must_keep_the_vote(self):
        self.assert_finds("--bug 1", "Violated: election-safety", "restarts")

    def test_a_search_finds_the_second_vote(self):
        self.assert_finds("--transfer 1 --entries 0 --crashes 0", "Violated: election-safety", "does transfer")

    def test_the_bugs_of_the_library_replay(self):
        for name, phrase in [("second-vote", "Violated: election-safety"),
                             ("stale-entry-counted", "Violated: leader-completeness"),
                             ("answer-to-nobody", "sent a message to server 0")]:
            self.assert_violates(["replay", SOURCE / f"examples/libraft/bugs/{name}.trace"], phrase)


class Guide(Reader):
    def test_it_works_as_printed(self):
        self.follow(code_blocks("docs/libraries.md"))


class Mistakes(unittest.TestCase):
    def test_each_gives_its_own_error_and_no_other(self):
        source = HERE / "mistakes.cpp"
        command = [os.environ["CXX"], "-std=c++20", "-fsyntax-only", "-w", f"-I{HERE}/../../model/include", source]
        said = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"}).stderr
        errors = re.findall(r": error: (.*)", said)
        expected = re.findall(r"^// error: (.*)", source.read_text(), re.MULTILINE)
        self.assertEqual(len(errors), len(expected), said)
        for advice in expected:
            self.assertEqual(sum(advice in error for error in errors), expected.count(advice), f"{advice}\n{said}")


if __name__ == "__main__":
    unittest.main()
