"""What a newcomer reads first: the help, and where a page was written."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

BIN = Path(os.environ["RINGCHECK_BUILD_DIR"]) / "bin"


def output_of(program, *arguments, cwd=None):
    return subprocess.run([BIN / program, *arguments], cwd=cwd, capture_output=True, text=True, check=True).stdout


class Help(unittest.TestCase):
    def test_it_starts_with_what_ringcheck_is_and_its_commands(self):
        about, commands, next_step, flags = output_of("ringcheck", "--help").split("\n\n", 3)
        self.assertRegex(about, "^ringcheck is a model checker .* and a distributed lock")
        self.assertEqual(re.findall(r"(?m)^  (\w+) +Demonstration", commands), ["run", "node"])
        [guide] = re.findall(r"(?s)your own.*(docs/\S+\.md)", next_step)
        self.assertTrue((Path(os.environ["RINGCHECK_SOURCE_DIR"]) / guide).is_file())
        self.assertIn("--nodes", flags)

    def test_help_is_a_command_too(self):
        for program, command in [("ringcheck", "simulate"), ("ringcheck", "lock"), ("ringcheck-lock", "lock"),
                                 ("paxos", "check")]:
            self.assertEqual(output_of(program, "help"), output_of(program, "--help"))
            self.assertEqual(output_of(program, "help", command), output_of(program, command, "--help"))
            self.assertNotIn("Commands", output_of(program, "help", command))
        with self.assertRaises(subprocess.CalledProcessError) as refused:
            output_of("ringcheck", "help", "verify")
        self.assertIn("'verify' is not a command", refused.exception.stderr)

    def test_a_written_page_is_mentioned(self):
        flags = "--protocol ring --nodes 2 --no-smt --html".split()
        with tempfile.TemporaryDirectory() as folder:
            self.assertEqual(output_of("ringcheck", *flags, "my page.html", cwd=folder).splitlines()[-1],
                             "Wrote the page 'my page.html'; open it in a browser.")
            self.assertNotIn("Wrote the page", output_of("ringcheck", *flags, "/dev/stdout"))


if __name__ == "__main__":
    unittest.main()
