"""What the compiler says of types that are not quite protocols."""

import os
import re
import subprocess
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent


class Mistakes(unittest.TestCase):
    def test_each_gives_its_own_error_and_no_other(self):
        source = HERE / "mistakes.cpp"
        limit = "-ferror-limit=0" if "clang" in os.environ["CXX"] else "-fmax-errors=0"
        said = subprocess.run(
            [os.environ["CXX"], limit, "-std=c++20", "-fsyntax-only", "-w", f"-I{HERE}/../../model/include", source],
            capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"}).stderr
        errors = re.findall(r": error: (.*)", said)
        expected = re.findall(r"^// error: (.*)", source.read_text(), re.MULTILINE)

        self.assertEqual(len(errors), len(expected), said)
        for advice in expected:
            self.assertEqual(sum(advice in error for error in errors), expected.count(advice), f"{advice}\n{said}")
        for message in re.findall(r"^// names: (.*)", source.read_text(), re.MULTILINE):
            self.assertRegex(said, rf"diagnose_message.*(Body = |<){message}[;,]")


if __name__ == "__main__":
    unittest.main()
