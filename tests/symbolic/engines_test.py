"""The engines that work without a depth, and the choice among engines, from the command line."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["RINGCHECK_BUILD_DIR"])
RINGCHECK = BUILD / "bin/ringcheck"
SLIPS = BUILD / "tests/bin/slips"
SAFETY = ["mutual-exclusion", "single-token", "token-conserved", "deadlock-freedom"]
FOUR = " ".join(f"--property {name}" for name in SAFETY)
CLOSED = {"proved", "holds"}


class Commands(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_line(self, line, status=0, program=RINGCHECK):
        done = subprocess.run([program, *line.split()], capture_output=True, text=True, cwd=self.folder)
        self.assertEqual(done.returncode, status, f"{line}\n{done.stdout[-3000:]}{done.stderr}")
        return done.stdout

    def results(self, line, status=0, program=RINGCHECK):
        return json.loads(self.run_line(line + " --json", status, program))["results"]

    def closed(self, result):
        return {it["name"] for it in result["properties"] if it["verdict"] in CLOSED}


class Symbolic(Commands):
    def test_counts_of_large_systems(self):
        for flags, states in [("ring --nodes 64", 64 * 2**65),
                              ("ring-on-demand --nodes 14", 307_085_170),
                              ("ring --nodes 8 --crashes 1", None),
                              ("ring --nodes 5 --crashes 2", 1_342_828),
                              ("coordinator --nodes 12", 119_539_712)]:
            with self.subTest(flags):
                [result] = self.results(f"--engine symbolic --depth unlimited {FOUR} --protocol {flags}")
                self.assertEqual(self.closed(result), set(SAFETY))
                self.assertIsNone(result["requests"])
                if states:
                    self.assertEqual(result["states_exact"], str(states))

    def test_starvation_on_both_rings(self):
        for result in self.results("--engine symbolic --protocol ring --protocol ring-on-demand --nodes 16", 3):
            self.assertIn("starvation-freedom", self.closed(result))
            self.assertNotIn("bounded-overtaking", self.closed(result))

    def test_limits_end_it_with_no_pass(self):
        for flag, ending in [("--timeout 200ms", "Time ran out"), ("--max-memory 60M", "Memory ran out")]:
            said = self.run_line(f"--engine symbolic --protocol ring-on-demand --nodes 16 --crashes 2 {flag}", 3)
            self.assertIn(ending, said)
            self.assertNotIn("holds", said)

    def test_a_named_property_that_it_cannot_check_is_no_pass(self):
        self.run_line("--engine symbolic --protocol ring --property bounded-overtaking", 3)
        self.run_line("--engine symbolic --protocol coordinator --property starvation-freedom", 3)

    def test_slips_are_no_pass(self):
        for protocol, status in [("hidden-member", 1), ("hidden-late", 1), ("private-timer", 3), ("cuts-all", 2),
                                 ("hook-throws", 3)]:
            self.run_line(f"--engine symbolic --protocol {protocol} --nodes 3", status, SLIPS)

    def test_a_counterexample_replays(self):
        self.run_line("--engine symbolic --protocol coordinator-as-published --nodes 3 --requests 1 --crashes 1 "
                      "--property mutual-exclusion --trace bug.trace", 1)
        self.assertIn("are inside at once", self.run_line("replay bug.trace", 1))


class Choice(Commands):
    def test_the_headline_leaves_nothing_at_a_depth(self):
        for result in self.results("--nodes 4 --depth 30"):
            names = {it["name"] for it in result["properties"]}
            self.assertEqual(self.closed(result), names, result["protocol"])

    def test_large_systems_end_at_the_limit_on_work_and_are_closed(self):
        for line in ("--protocol coordinator --nodes 8", "--protocol ring-on-demand --nodes 32"):
            [result] = self.results(f"{line} --no-smt {FOUR}")
            self.assertEqual(result["ending"], "work")
            self.assertEqual(set(SAFETY), self.closed(result))

    def test_faults_go_on_to_unlimited_requests(self):
        [result] = self.results("--protocol coordinator --nodes 3 --crashes 1")
        self.assertEqual(result["requests"], 1)
        proved = {it["name"] for it in result["properties"] if it["verdict"] == "proved"}
        self.assertLessEqual({*SAFETY, "starvation-freedom"}, proved)

    def test_clocks_do_not_keep_an_unlimited_search_going(self):
        [result] = self.results("--protocol coordinator --nodes 3 --crashes 1 --requests unlimited --depth unlimited")
        self.assertIn("starvation-freedom", self.closed(result))

    def test_a_bounded_space_that_was_listed_is_not_searched_again(self):
        lamport = BUILD / "bin/lamport-mutex"
        line = "--nodes 2 --max-clock 4 --no-smt --depth"
        [listed] = self.results(f"{line} unlimited", 0, lamport)
        self.assertNotIn("states_exact", listed)
        [begun] = self.results(f"{line} 5 --engine symbolic --property mutual-exclusion", 0, lamport)
        self.assertEqual(int(begun["states_exact"]), listed["states"])

    def test_a_deep_violation_fails_whatever_the_depth(self):
        line = "--protocol duplicates-late --nodes 3 --property single-token --depth 30"
        for engine in ("", "--engine symbolic"):
            self.assertIn("need not be a shortest", " ".join(self.run_line(f"{line} {engine}", 1, SLIPS).split()))

    def test_a_search_for_deep_violations_that_is_cut_short_is_no_pass(self):
        line = "--protocol duplicates-late --nodes 32 --no-smt --max-memory 20M"
        self.assertIn("Memory ran out", self.run_line(line, 3, SLIPS))

    def test_an_exception_beyond_the_depth_is_no_pass(self):
        self.run_line("--protocol invariant-throws --nodes 3 --depth 1 --requests 2 --no-smt", 3, SLIPS)

    def test_a_field_that_grows_gets_only_the_quick_reduced_search(self):
        line = "--protocol endless --nodes 1 --threads 1 --max-memory 400M"
        [result] = self.results(line, 3, BUILD / "tests/bin/passes")
        reasons = [it["reason"] for it in result["unproved"] if it["name"] == "true"]
        self.assertEqual(sum("--engine reduced" in it or "memory" in it for it in reasons), 1, reasons)

    def test_the_explicit_engine_alone_proves_the_order_of_fences(self):
        [result] = self.results("--protocol coordinator --nodes 3 --engine explicit")
        self.assertIn("fence-order", self.closed(result))


if __name__ == "__main__":
    unittest.main()
