"""The examples that are not locks give the known answers, and their planted bugs are found."""

import json
import math
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BIN = Path(os.environ["RINGCHECK_BUILD_DIR"]) / "bin"
MODELS = Path(os.environ["RINGCHECK_SOURCE_DIR"]) / "tests/models"
RESTARTING_PAXOS = "paxos --nodes 3 --crashes 1 --restarts 1 --depth unlimited"
RAFT = ("election-safety", "log-matching", "leader-completeness", "state-machine-safety")


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = self.enterContext(tempfile.TemporaryDirectory())

    def output(self, line, status=0):
        program, *flags = line.split()
        done = subprocess.run([BIN / program, *flags], capture_output=True, text=True, cwd=self.folder)
        self.assertEqual(done.returncode, status, f"{line}\n{done.stdout}{done.stderr}")
        return done.stdout if "--json" in flags else done.stdout + done.stderr

    def holding(self, line, *properties):
        """The result of a check in which these properties, and no others, hold in the whole space."""
        result = json.loads(self.output(line + " --json"))["results"][0]
        holds = {it["name"] for it in result["properties"] if it["verdict"] in ("holds", "proved")}
        self.assertEqual(holds, set(properties), line)
        return result


class Examples(InFolder):
    def assert_bug_is_found(self, line, violated, *phrases, bug=1):
        """The report and the replay of its trace both have the phrases, and nothing about locks."""
        program = line.split()[0]
        for command in (f"{line} --bug {bug} --trace bug.trace", f"{program} replay bug.trace"):
            said = " ".join(self.output(command, 1).replace("|", " ").split())
            for phrase in (f"Violated: {violated}", *phrases):
                self.assertIn(phrase, said)
            self.assertNotRegex(said, "mutual-exclusion|ENTERS|requests")
        self.assertIn("no longer violates", self.output(f"{program} replay bug.trace --bug 0"))

    def test_two_phase_commit_has_the_published_counts(self):
        for nodes, states in [(3, 56), (4, 288), (5, 1568), (6, 8832), (7, 50816)]:
            line = f"two-phase-commit --nodes {nodes} --links persistent --depth unlimited"
            self.assertEqual(self.holding(line, "consistent", "decides")["states"], states)

    def test_two_phase_commit_is_counted_alike_on_diagrams(self):
        # With R resource managers there are 4^R states before a decision, 2^R after a commit and
        # 6^R after an abort.
        for nodes in (4, 13):
            line = f"two-phase-commit --nodes {nodes} --links persistent --engine symbolic"
            self.assertEqual(int(self.holding(line + " --property consistent", "consistent")["states_exact"]),
                             sum(base ** (nodes - 1) for base in (2, 4, 6)))

    def test_two_phase_commit(self):
        self.holding("two-phase-commit", "consistent", "decides")
        self.holding("two-phase-commit --nodes 10 --engine symbolic", "consistent", "decides")
        self.assertIn("Violated: decides", self.output("two-phase-commit --nodes 10 --engine symbolic --crashes 1", 1))
        self.assertIn("Actions found: prepare, commit, abort (fair)", self.output("two-phase-commit"))
        self.holding("two-phase-commit --crashes 2 --restarts 2 --property consistent", "consistent")
        self.assert_bug_is_found("two-phase-commit", "consistent", "does abort", "prepared -> aborted",
                                 "one has committed, but the other has aborted")

    def test_paxos(self):
        self.holding("paxos --nodes 3", "agreement")
        self.assert_bug_is_found(RESTARTING_PAXOS, "agreement", "does propose", "restarts",
                                 "ballot 1 chose red, but ballot 2 chose blue")

    def test_paxos_lease(self):
        self.assertEqual(self.holding("paxos-lease", "one-holder", "lease-changes-hands")["drift"], 0.01)
        self.assert_bug_is_found("paxos-lease --ballots 2", "one-holder", "10.3s pass", "does forget")
        self.assertIn("in which the clocks count", self.output("paxos-lease --ballots 2 --drift 2%", 1))

    def test_raft_must_not_forget_its_vote(self):
        line = "raft --nodes 3 --terms 1 --entries 0 --paced 1 --crashes 1 --restarts 1 --property election-safety"
        self.holding(line, "election-safety")
        self.assert_bug_is_found(line, "election-safety", "does time-out", "restarts", bug=2)

    def test_simulate_finds_figure_8_and_passes_the_fix(self):
        line = "raft simulate --nodes 3 --terms 5 --paced 1"
        for seed in range(1, 6):
            self.assertIn("Violated: leader-completeness", self.output(f"{line} --bug 1 --seed {seed}", 1))
            self.output(f"raft replay raft-seed-{seed}.trace", 1)
        result = json.loads(self.output(line + " --json"))["results"][0]
        self.assertEqual(result["ending"], "exhausted")
        self.assertGreater(result["steps"], 1_000_000)

    def test_raft_is_reduced_without_being_asked(self):
        result = self.holding("raft --nodes 3 --terms 3", *RAFT)
        self.assertEqual(result["ending"], "work")
        self.assertEqual(result["reduced"]["interchangeable"], [[0, 1, 2]])
        self.assertTrue(result["reduced"]["covers_links"])

    def test_raft_is_reduced_only_where_the_plain_search_is_not_enough(self):
        line = "raft --nodes 3 --links persistent"
        for flags in ("--terms 1", "--terms 1 --engine explicit", "--terms 2 --depth 8"):
            self.assertNotIn("reduced", json.loads(self.output(f"{line} {flags} --json"))["results"][0])
        self.assertRegex(self.output(f"{line} --terms 2 --engine reduced"),
                         r"(?s)states, reduced +640\n.*nodes 0-2 are interchangeable")

    def test_raft_must_not_commit_an_entry_of_an_earlier_term(self):
        for links in ("persistent", "fifo", "unordered"):
            line = f"raft --nodes 3 --terms 4 --links {links} --engine reduced"
            self.holding(line, *RAFT)
            self.assert_bug_is_found(line, "leader-completeness", "does submit")

    def test_paxos_has_two_proposers_that_differ(self):
        result = self.holding("paxos --nodes 5 --engine reduced", "agreement")
        self.assertEqual(result["reduced"]["interchangeable"], [[2, 3, 4]])

    def test_ring_election(self):
        for line in ("ring-election", "ring-election --nodes 3 --links persistent"):
            self.holding(line, "one-leader", "keeps-leader", "elects")
        self.assert_bug_is_found("ring-election", "elects", "does stand", "Candidate(id=4)",
                                 "does not know that id 4 is the leader")

    def test_ring_election_begins_with_every_arrangement_or_refuses(self):
        result = json.loads(self.output("ring-election --nodes 5 --depth 1 --property one-leader --json"))
        self.assertEqual(result["results"][0]["states_by_depth"][0], math.factorial(5))
        self.assertIn("too many arrangements; lower --nodes", self.output("ring-election --nodes 20", 2))

    def test_ring_termination(self):
        for line in ("ring-termination", "ring-termination --nodes 3 --links unordered --depth unlimited"):
            self.holding(line, "detection-is-right", "detects")
        self.assert_bug_is_found("ring-termination", "detection-is-right", "does send-work(",
                                 "colour=white", "node 0 has announced termination, but")


class Twins(InFolder):
    def assert_rumur_counts(self, model, counts):
        for command in (["rumur", "--threads", "1", "--pack-state", "off", "--deadlock-detection", "off",
                         "--symmetry-reduction", "off", "--counterexample-trace", "off", "--colour", "off",
                         "--output", "twin.c", MODELS / model],
                        ["cc", "-w", "-O1", "twin.c", "-o", "twin", "-lpthread", "-latomic"], ["./twin"]):
            done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder)
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn(f"\t{counts}", done.stdout)

    def test_rumur_counts_paxos_alike(self):
        result = self.holding(RESTARTING_PAXOS, "agreement")
        self.assert_rumur_counts("paxos.m", f"{result['states']} states, {result['transitions']} rules fired")

    def test_rumur_counts_raft_alike(self):
        result = self.holding("raft --nodes 3 --terms 1 --links persistent", *RAFT)
        self.assert_rumur_counts("raft.m", f"{result['states']} states, ")


if __name__ == "__main__":
    unittest.main()
