"""Every include stays within its layer or points to one that the layer's CMakeLists.txt uses."""

import os
import re
import unittest
from pathlib import Path

ROOT = Path(os.environ["RINGCHECK_SOURCE_DIR"])
DECLARED = Path(os.environ["RINGCHECK_BUILD_DIR"]) / "layers.txt"
SOURCES = [path.relative_to(ROOT) for top in ("model", "impl", "properties", "checker")
           for path in sorted((ROOT / top).rglob("*.[ch]pp"))]


def allowed_folders():
    """By layer: itself and all that it uses, directly or not. Each comes after those that it uses."""
    allowed = {}
    for line in DECLARED.read_text().splitlines():
        layer, uses = line.split(":")
        allowed[layer] = {layer}.union(*(allowed[used] for used in uses.split()))
    return allowed


def forbidden_includes(path, text):
    # A public header is in no layer. It may include only other public headers, which take <>.
    allowed = allowed_folders().get(str(path.parent), set())
    return [it for it in re.findall(r'^#include "(.*)"', text, re.MULTILINE) if str(Path(it).parent) not in allowed]


class Layers(unittest.TestCase):
    def test_no_include_points_upward(self):
        for path in SOURCES:
            # The command's main() stands above all layers.
            if path != Path("checker/main.cpp"):
                self.assertEqual(forbidden_includes(path, (ROOT / path).read_text()), [], path)

    def test_one_that_does_is_found(self):
        self.assertTrue(forbidden_includes(Path("checker/graph/paths.hpp"), '#include "checker/explicit/search.hpp"'))
        self.assertTrue(forbidden_includes(Path("model/include/ringcheck/ids.hpp"), '#include "model/support/text.hpp"'))


if __name__ == "__main__":
    unittest.main()
