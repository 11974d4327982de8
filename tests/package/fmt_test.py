"""fmt has moved names between its headers, so a file that compiles with one version may not with the next."""

import os
import re
import unittest
from pathlib import Path

SOURCE = Path(os.environ["RINGCHECK_SOURCE_DIR"])
FOLDERS = ("model", "impl", "properties", "checker", "examples", "tests")

# The header that declares each name in all of fmt 9 to 12. Try a new name with those before you add it.
HEADERS = {"gmtime": "chrono.h", "join": "ranges.h"} | dict.fromkeys(
    "arg format format_string format_to format_to_n group_digits print runtime to_string underlying".split(), "format.h")


class Includes(unittest.TestCase):
    def test_each_file_includes_the_header_of_each_name(self):
        used = [(file.relative_to(SOURCE), name, f"#include <fmt/{HEADERS.get(name)}>" in text)
                for folder in FOLDERS for file in (SOURCE / folder).rglob("*.[ch]pp")
                for text in [file.read_text()] for name in set(re.findall(r"\bfmt::(\w+)", text))]
        self.assertTrue(used)
        self.assertEqual([f"{file}: fmt::{name} needs {HEADERS.get(name, 'an entry in HEADERS')}"
                          for file, name, included in used if not included], [])


if __name__ == "__main__":
    unittest.main()
