"""Holds this tree to the promises of docs/public-surface.md, with what release 0.1 left behind.

programs/  was written against that release.
files/     was written by it, except for the scenario fields.trace.
reports/   has its JSON for each line of commands.txt, less the white space.

If a test here fails, mend the product. These folders never change, and SHA256SUMS notices if they do.
"""

import json
import re
import shutil
import sys
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "package"))
from outside import BUILD, Outside, free_port

RINGCHECK = BUILD / "bin/ringcheck"

# These keys have to stay, with values of the same type. Wording, timing and sampling may change.
FREE = {"note", "notes", "warnings", "reason", "seconds", "traces", "queries"}
# So may the run that a seed gives.
FREE_IN_A_SIMULATION = FREE | {"runs", "steps", "entries", "worst", "rows", "faults_fired", "exempt_states"}


def losses(old, new, free, place="report"):
    """Yields what `old` says and `new` does not. `new` may have more keys and more named items."""
    if type(old) is not type(new):
        yield f"{place}: {old!r} became {new!r}"
    elif place.rpartition(".")[2] in free:
        return
    elif isinstance(old, dict):
        for key in old:
            if key in new:
                yield from losses(old[key], new[key], free, f"{place}.{key}")
            else:
                yield f"{place}.{key} is gone"
    elif isinstance(old, list) and all(isinstance(it, dict) and "name" in it for it in old + new):
        def by_name(items):
            return {f"{it['name']}/{it.get('engine', '')}": it for it in items}
        yield from losses(by_name(old), by_name(new), free, place)
    elif isinstance(old, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new)):
            yield from losses(*pair, free, f"{place}[{index}]")
    elif old != new:
        yield f"{place}: {old!r} became {new!r}"


class WithFiles(Outside):
    def setUp(self):
        super().setUp()
        shutil.copytree(HERE / "files", self.folder, dirs_exist_ok=True)


class Files(WithFiles):
    def test_nothing_here_has_changed(self):
        self.output_of("sha256sum", "--check", "--quiet", "SHA256SUMS", cwd=HERE)

    def test_each_report_says_all_that_it_did(self):
        shutil.copy(HERE.parent / "cli/version-1.trace", self.folder)
        shutil.copytree(HERE.parent / "audit/version-1", self.folder / "version-1")
        for line in (HERE / "reports/commands.txt").read_text().splitlines():
            name, command = line.split(": ")
            with self.subTest(command):
                old = json.loads((HERE / f"reports/{name}.json").read_text())
                result = self.attempt(RINGCHECK, *command.split(), "--json")
                self.assertEqual(result.returncode, old["status"], result.stdout)
                free = FREE_IN_A_SIMULATION if name == "simulate" else FREE
                self.assertEqual(list(losses(old, json.loads(result.stdout), free)), [])

    def test_a_node_goes_on_from_its_state_and_its_count(self):
        before = (self.folder / "count.txt").read_text()
        self.output_of(RINGCHECK, "node", "--id", "0", "--peers", f"127.0.0.1:{free_port()}", "--lease", "500ms",
                       "--state-dir", "state", "--file", "count.txt", "--max-count", "6", "--check-fences")
        self.assert_counted_on(before)
        life = re.search(r"incarnation (\d+)", (self.folder / "state/node-0.state").read_text())
        self.assertGreater(int(life[1]), 4)

    def test_a_cluster_goes_on_from_the_count(self):
        before = (self.folder / "count.txt").read_text()
        self.output_of(RINGCHECK, "run", "--lease", "500ms", "--file", "count.txt", "--max-count", "6")
        self.assert_counted_on(before)

    def assert_counted_on(self, before):
        after = (self.folder / "count.txt").read_text()
        self.assertTrue(after.startswith(before), after)
        counts, _, fences = zip(*(map(int, line.split()) for line in after.splitlines()))
        self.assertEqual(counts, (1, 2, 3, 4, 5, 6))
        self.assertEqual(list(fences), sorted(set(fences)))


class Programs(WithFiles):
    def test_they_build_against_the_installed_package_and_pass(self):
        self.install()
        self.output_of("cmake", "-S", HERE / "programs", "-B", "build", "-G", "Ninja")
        self.output_of("cmake", "--build", "build", "--parallel", "2")
        self.assertIn("[  PASSED  ] 9 tests", self.output_of("build/surface"))
        self.assertEqual(re.findall(r"node (\d) enters with fence (\d)", self.output_of("build/event-loop")),
                         [("0", "1"), ("1", "2"), ("2", "3")])
        report = json.loads(self.output_of("build/suzuki-kasami", "--nodes", "3", "--requests", "1", "--json"))
        self.assertIn({"name": "token-goes-to-a-waiter", "verdict": "holds"},
                      [{key: it[key] for key in ("name", "verdict")} for it in report["results"][0]["properties"]])
        self.assertEqual(self.output_of("build/count"), "counted to 300\n")


if __name__ == "__main__":
    unittest.main()
