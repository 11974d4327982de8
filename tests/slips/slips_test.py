"""An ordinary slip in a protocol never gives a pass, and the message says what it was."""

import json
import os
import resource
import subprocess
import tempfile
import unittest
from pathlib import Path

SLIPS = Path(os.environ["RINGCHECK_BUILD_DIR"]) / "tests/bin/slips"
PASSES = {"proved", "holds", "holds-to-depth", "holds-within-bound", "holds-on-samples"}


class Slips(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_slips(self, line):
        def no_core_file():
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        return subprocess.run([SLIPS, *line.split()], capture_output=True, text=True, cwd=self.folder,
                              timeout=60, preexec_fn=no_core_file)

    def expect(self, line, statuses, *phrases):
        with self.subTest(line):
            done = self.run_slips(line)
            said = " ".join((done.stdout + done.stderr).split())
            self.assertIn(done.returncode, statuses, said)
            for phrase in phrases:
                self.assertIn(phrase, said)

    def verdicts(self, line):
        result = json.loads(self.run_slips(line + " --json").stdout)["results"][0]
        return {it["verdict"] for it in result["properties"]}


class WrongPasses(Slips):
    def test_a_member_that_the_comparison_skips_withdraws_every_pass(self):
        for flags in ("hidden-member --nodes 5", "hidden-member --nodes 7", "hidden-member --nodes 7 --no-smt",
                      "hidden-member --nodes 20 --depth 4 --requests 1", "hidden-late --nodes 4 --no-smt",
                      "hidden-beside-a-clock --nodes 3 --depth 10",
                      "hidden-from-invariant --nodes 3 --property mine"):
            self.expect(f"--protocol {flags}", {1, 3}, "No pass can be trusted", "operator<=> skips a member",
                        "tally (Tally)")
            with self.subTest(flags):
                self.assertFalse(self.verdicts(f"--protocol {flags}") & PASSES)

    def test_a_skipped_member_that_changes_nothing_is_only_named(self):
        self.expect("--protocol sound --nodes 3", {0}, "proved", "cannot read the field tally (Tally)")

    def test_a_private_step_hook_is_no_pass(self):
        self.expect("--protocol private-timer --nodes 3 --depth unlimited", {3}, "timer and timer_armed")
        self.expect("simulate --steps 20000 --protocol private-timer --nodes 3", {3}, "timer and timer_armed")
        self.expect("--protocol final-with-timer --nodes 1", {3}, "timer and timer_armed")
        self.expect("--protocol private-start --nodes 1", {3}, "has start, but not as public")

    def test_other_private_names_leave_the_pass(self):
        self.expect("--protocol private-helpers --nodes 1", {0}, "holds_token is not public")

    def test_the_report_lists_the_step_hooks(self):
        self.expect("--protocol sound --nodes 2", {0}, "Step hooks found: timer, within_bound")
        self.expect("--protocol private-helpers --nodes 1", {0}, "Step hooks found: none")

    def test_a_check_that_shows_nothing_is_inconclusive(self):
        for command in ("check", "simulate --steps 20000"):
            self.expect(f"{command} --protocol cuts-all --nodes 3", {2}, "false in the initial state")
            self.expect(f"{command} --protocol cuts-entries --nodes 3", {3}, "nobody entered")
        self.expect("--protocol private-helpers --nodes 1 --requests 0 --no-smt", {3}, "nobody entered")

    def test_a_node_that_does_not_exist_is_an_error(self):
        for protocol in ("invariant-past-the-end", "link-past-the-end"):
            self.expect(f"--protocol {protocol} --nodes 3 --property mine", {3},
                        "mine throws: it asks about node 5, but the ids end at 2")

    def test_an_invariant_sees_real_fences_in_a_prefix(self):
        (self.folder / "start.trace").write_text(
            "ringcheck-trace 1\nprotocol invariant-reads-a-fence\nnodes 2\nrequest 0\nrelease 0\nend\n")
        self.expect("--from start.trace --depth 0 --property mine", {1}, "mine is violated")


class FailuresInUsersCode(Slips):
    RECEIVE = "at node 1, receive(Token from node 0)"

    def test_a_handler_that_throws_anything_breaks_its_contract(self):
        for command in ("check", "simulate --steps 20000"):
            self.expect(f"{command} --protocol throws-int --nodes 2", {1}, "handler-contract is violated",
                        "receive(Token from node", "not a std::exception", "waiting=yes")

    def test_a_hook_or_property_that_throws_is_shown_with_its_run(self):
        self.expect("--protocol hook-throws --nodes 2", {3}, "0 requests", "timer_armed() throws: no timer inside")
        for protocol in ("invariant-throws", "reachable-throws"):
            self.expect(f"--protocol {protocol} --nodes 3 --property mine --trace t.trace", {3},
                        "mine throws: map::at", "1 gets Token from 0; ENTERS")
            self.expect("replay t.trace", {3}, "mine throws: map::at")

    def test_code_that_crashes_is_named(self):
        for command in ("check --no-smt", "simulate --steps 20000"):
            self.expect(f"{command} --protocol aborts --nodes 2", {1}, "receive(Token from node", "waiting=yes")
        self.expect("--protocol recurses --nodes 2 --no-smt", {1}, self.RECEIVE, "SIGSEGV")
        self.expect("--protocol invariant-reads-a-dead-node --nodes 2 --crashes 1 --no-smt --property mine", {3},
                    "mine crashes with SIGSEGV", "which is down")

    def test_code_that_exits_with_status_0_is_no_pass(self):
        for command in ("check", "check --no-smt --threads 1", "simulate --steps 20000"):
            self.expect(f"{command} --protocol exits --nodes 2", {3}, "receive(Token from node", "calls exit()")

    def test_an_abort_on_an_input_that_the_prover_made_up_is_no_violation(self):
        self.expect("--protocol aborts-at-spare-token --nodes 2", {0})
        self.expect("--protocol aborts-at-spare-token --nodes 2 --no-smt", {0})

    def test_code_that_never_returns_is_named_at_the_timeout(self):
        self.expect("--protocol spins --nodes 2 --timeout 2s", {3}, "receive(Token from node", "does not return")
        self.expect("--protocol invariant-spins --nodes 2 --timeout 2s", {3}, "mine does not return")

    def test_the_solver_keeps_to_the_limit_on_memory(self):
        line = "--protocol grows --nodes 2 --max-memory 200M --timeout 5s"
        with subprocess.Popen([SLIPS, *line.split()], stdout=subprocess.PIPE, text=True) as child:
            said = child.stdout.read()
            usage = os.wait4(child.pid, 0)[2]
        self.assertIn("Not proved", said)
        self.assertLess(usage.ru_maxrss, 240 * 1024)


if __name__ == "__main__":
    unittest.main()
