"""Status 0 means that every property was shown for the system that was described."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["RINGCHECK_BUILD_DIR"])
PASSES = BUILD / "tests/bin/passes"
RINGCHECK = BUILD / "bin/ringcheck"


class Defaults(unittest.TestCase):
    def setUp(self):
        self.folder = self.enterContext(tempfile.TemporaryDirectory())

    def expect(self, line, status, *phrases, program=PASSES):
        """Returns the output. A counterexample has to replay."""
        done = subprocess.run([program, *line.split(), "--trace", "t.trace"], capture_output=True, text=True,
                              cwd=self.folder)
        said = " ".join((done.stdout + done.stderr).replace("|", " ").split())
        with self.subTest(line):
            self.assertEqual(done.returncode, status, said[-3000:])
            for phrase in phrases:
                self.assertIn(phrase, said)
            if status == 1:
                again = subprocess.run([program, "replay", "t.trace"], capture_output=True, text=True,
                                       cwd=self.folder)
                self.assertEqual(again.returncode, 1, again.stdout[-3000:] + again.stderr)
                self.assertNotIn("not possible", again.stdout)
        return said

    def test_a_violation_that_replays_fails_at_any_depth(self):
        for flags in ("--depth 30", "--depth 3 --no-smt", "--depth 30 --engine explicit"):
            self.expect(f"--protocol late-grant --nodes 2 {flags}", 1, "are inside at once")

    def test_the_default_search_is_limited_by_work(self):
        self.expect("--protocol late-durable --nodes 2", 1, "Violated: one-inside")
        said = self.expect("--protocol endless --nodes 1 --threads 1", 3, "limited by work",
                           "Unknown: true: it holds to depth")
        self.assertNotIn("memory", said)
        self.expect("--protocol endless --nodes 1 --depth 50", 0, "holds-to-depth")

    def test_what_no_search_finishes_is_simulated(self):
        self.expect("--nodes 5 --crashes 1 --restarts 1 --bug 1", 1, "Violated: agreement", program=BUILD / "bin/paxos")
        self.expect("--protocol coordinator-as-published --nodes 24 --crashes 1 --property mutual-exclusion", 1,
                    "are inside at once", program=RINGCHECK)

    def test_one_request_is_only_a_first_try(self):
        for engine in ("", "--engine explicit"):
            self.expect(f"--protocol overtaken --nodes 2 --reorder {engine}", 1, "Violated: deadlock-freedom")
            self.expect(f"--protocol reached-later --nodes 2 --crashes 1 {engine}", 0, "enters-twice holds")
            self.expect(f"--protocol broken-later --nodes 2 --crashes 1 {engine}", 1, "Violated: once")
        self.expect("--protocol broken-later --nodes 2 --crashes 1 --requests 1", 0)

    def test_a_lock_that_never_serves_does_not_pass(self):
        for flags in ("check --nodes 2", "check --nodes 20 --depth 2", "simulate --steps 20000 --nodes 5"):
            self.expect(f"{flags} --protocol never-serves", 1, "waits for ever in a fair loop", "timestamps rise")
        for flags in ("check --depth 9", "simulate --steps 20000"):
            self.expect(f"{flags} --protocol favours --nodes 2", 3, "node 1 still waits")
        self.expect("--protocol favours-within-bound --nodes 2", 3, "node 1 waits, and enters in no run")

    def test_a_bound_does_not_hide_a_wait_that_never_ends(self):
        for command in ("check", "check --depth 8", "simulate --steps 20000"):
            for protocol in ("once-hook --nodes 2", "once-state --nodes 2", "once-counts --nodes 1",
                             "once-gives-up --nodes 1"):
                self.expect(f"{command} --protocol {protocol}", 3, "Unknown: starvation-freedom: beyond within_bound()")
            self.expect(f"{command} --protocol relents-beyond-bound --nodes 1", 0)
        for command in ("check", "check --depth 2", "simulate --steps 20000"):
            self.expect(f"{command} --protocol bound-hides-a-goal --nodes 1", 3, "cuts a fair step")

    def test_a_loop_that_cannot_be_confirmed_is_not_fixed(self):
        self.expect("simulate --protocol once --nodes 1", 1, "timestamps rise")
        for protocol, status, phrase in (("once-hook", 3, "unknown: the loop goes on until within_bound()"),
                                         ("once-state", 3, "unknown: the loop goes on until within_bound()"),
                                         ("once-tight", 3, "unknown: within_bound() cuts a step"),
                                         ("once-reads-clock", 3, "unknown: the loop still goes on after"),
                                         ("relents", 0, "Fixed")):
            done = subprocess.run([PASSES, "replay", "t.trace", "--protocol", protocol], capture_output=True,
                                  text=True, cwd=self.folder)
            with self.subTest(protocol):
                self.assertEqual(done.returncode, status, done.stdout + done.stderr)
                self.assertIn(phrase, done.stdout)

    def test_a_loop_that_only_looks_endless_is_no_violation(self):
        for command in ("check", "simulate --steps 20000"):
            self.expect(f"{command} --protocol patient --nodes 1", 0)

    def test_nothing_shown_is_inconclusive(self):
        for command in ("check", "simulate --steps 20000"):
            self.expect(f"{command} --protocol no-premise --nodes 1", 3, "Not exercised: answered")
            self.expect(f"{command} --protocol ring --nodes 2 --reorder", 3, "no link had two messages",
                        program=RINGCHECK)
        self.expect("--protocol broken-later --nodes 2 --engine symbolic", 3, "Unknown: once")

    def test_the_state_beyond_a_bound_is_checked(self):
        for command in ("check", "simulate --steps 20000"):
            self.expect(f"{command} --protocol bound-hides --nodes 1", 1, "violates small in 4 steps")
            self.expect(f"{command} --protocol starts-beyond --nodes 1", 2, "false in the initial state")
        for command in ("check", "check --engine symbolic", "simulate --steps 20000"):
            self.expect(f"{command} --protocol hook-hides --nodes 2", 1, "violates small in 4 steps")
            self.expect(f"{command} --protocol hook-hides-a-breach --nodes 2", 1, "sends to node 9")

    def test_slips_are_named(self):
        for command in ("check", "check --engine symbolic", "simulate --steps 20000"):
            self.expect(f"{command} --protocol equivocates --nodes 3 --links persistent", 2,
                        "Accept(ballot=1, value=1) and Accept(ballot=1, value=2) compare equal")
            self.expect(f"{command} --protocol forgetful --nodes 1", 2, "flipped=yes", "compare equal")
            for protocol in ("shares", "shares-a-static", "shares-late", "shares-a-static-late"):
                self.expect(f"{command} --protocol {protocol} --nodes 3", 2, "share state through a pointer")
        self.expect("--protocol two-lists", 2, "more than one initial_states()")

    def test_a_goal_is_owed_again_after_each_fault(self):
        for command in ("check", "simulate --steps 20000"):
            self.expect(f"{command} --protocol stuck-after-restart --nodes 1 --crashes 1", 0)
            self.expect(f"{command} --protocol stuck-after-restart --nodes 1 --crashes 1 --restarts 1", 1,
                        "never comes true again after the fault")

    def test_limits_bind_from_the_first_step(self):
        for flags in ("floods --nodes 2 --engine explicit", "floods --nodes 2 --engine symbolic"):
            line = f"--protocol {flags} --max-memory 100M --timeout 3s"
            with subprocess.Popen([PASSES, *line.split()], stdout=subprocess.PIPE, text=True) as child:
                said = child.stdout.read()
                usage = os.wait4(child.pid, 0)[2]
            self.assertIn("INCONCLUSIVE", said)
            self.assertLess(usage.ru_maxrss, 160 * 1024, line)
        self.assertNotIn("holds", self.expect("--protocol many-starts --nodes 40 --timeout 100ms", 3, "Time ran out"))

    def test_random_runs_in_large_states_are_limited_by_work(self):
        line = "--protocol floods --nodes 1 --depth 1 --engine explicit --max-memory 100M --json"
        [result] = json.loads(subprocess.run([PASSES, *line.split()], capture_output=True).stdout)["results"]
        [sampled] = [it for it in result["properties"] if it["engine"] == "simulation"]
        self.assertLess(sampled["traces"], 200)

    def test_a_fault_that_only_another_engine_fired_is_counted(self):
        said = self.expect("--protocol overtaken --nodes 2 --reorder --property mutual-exclusion", 0, "1 request each")
        self.assertRegex(said, "reorder fired [1-9]")

    def test_advice_names_only_flags_that_would_help(self):
        said = self.expect("--protocol broken-later --nodes 2 --engine symbolic", 3, "leave out --engine")
        self.assertNotIn("--depth", said)
        said = self.expect("--protocol endless --nodes 1 --depth unlimited --timeout 200ms", 3, "give --engine.")
        self.assertNotIn("give --depth unlimited", said)

    def test_a_loop_over_many_arguments_is_shown(self):
        self.expect("--protocol many-arguments --nodes 1", 1, "a fair loop goes on for ever")

    def test_a_large_state_is_cut_short_in_a_message(self):
        said = self.expect("--protocol hoards --nodes 1 --json", 1, "the action crash")
        self.assertLess(len(re.search('"[^"]*the action crash[^"]*"', said)[0]), 2000)

    def test_the_worst_case_is_that_of_the_proof(self):
        self.expect("--protocol coordinator --nodes 4 --depth 10 --property bounded-overtaking", 0,
                    "proved (worst 4 of 4)", program=RINGCHECK)

    def test_the_shipped_protocols_are_shown(self):
        for flags in ([], ["--nodes", "3", "--crashes", "1"]):
            report = json.loads(subprocess.run([RINGCHECK, *flags, "--json"], capture_output=True).stdout)
            self.assertEqual(report["status"], 0, flags)


if __name__ == "__main__":
    unittest.main()
