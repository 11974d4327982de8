"""Real programs under mpirun, on loopback."""

import json
import os
import re
import signal
import subprocess
import time
import unittest
from pathlib import Path

BIN = Path(os.environ["RINGCHECK_BUILD_DIR"]) / "bin"
LOOPBACK = ("mpirun --allow-run-as-root --mca btl self,tcp --mca btl_tcp_if_include lo "
            "--mca oob_tcp_if_include lo").split()
MPIRUN = LOOPBACK + "--oversubscribe --bind-to none --mca mpi_yield_when_idle 1".split()
PATH_PROPERTIES = {"starvation-freedom", "bounded-overtaking", "bounded-wait", "message-cost", "fence-order", "elects"}


def start(ranks, command):
    program, *flags = command.split()
    return subprocess.Popen([*MPIRUN, "-np", str(ranks), BIN / program, *flags, "--json"],
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def run(ranks, command):
    job = start(ranks, command)
    output, errors = job.communicate()
    assert output, errors
    return job.returncode, json.loads(output)["results"]


def essence(result):
    """Without the engines that run only in a single process."""
    verdicts = [(it["name"], it["engine"], it["verdict"], it.get("trace"))
                for it in result["properties"] if it["name"] not in PATH_PROPERTIES
                and it["engine"] == "explorer" and it["verdict"] != "unknown"]
    return [result[key] for key in ("states", "transitions", "depth_reached", "complete")], verdicts


def verdict_on(result, name):
    return [it for it in result["properties"] if it["name"] == name][-1]


class Ranks(unittest.TestCase):
    def agree(self, command, status, alone=None):
        found = {ranks: run(ranks, command) for ranks in (1, 2, 3)}
        for ranks, (returned, results) in found.items():
            self.assertEqual(returned, status if ranks > 1 or alone is None else alone, f"{ranks} ranks")
            self.assertEqual([essence(it) for it in results], [essence(it) for it in found[1][1]])
        return found[2][1][0]

    def test_two_ranks_hold_half_each_and_leave_paths_open(self):
        result = self.agree("ringcheck --protocol ring-on-demand --nodes 7 --depth unlimited", 3, alone=0)
        for share in result["states_by_rank"]:
            self.assertAlmostEqual(share / result["states"], 0.5, delta=0.02)
        self.assertIn("whole graph", verdict_on(result, "starvation-freedom")["note"])

    def test_with_faults_and_threads(self):
        self.agree("ringcheck --nodes 3 --requests 1 --crashes 1 --restarts 1 --depth 14 "
                   "--threads 2 --no-smt --property mutual-exclusion --property deadlock-freedom", 0)

    def test_counterexamples(self):
        result = self.agree("ringcheck --protocol coordinator-as-published --nodes 3 --requests 1 "
                            "--crashes 1 --no-smt", 1)
        self.assertEqual(result["properties"][0]["verdict"], "violated")

    def test_actions_durable_members_initial_states_and_persistent_links(self):
        self.agree("two-phase-commit --nodes 4 --links persistent --crashes 1 --restarts 1 --bug 1"
                   " --property consistent", 1)
        result = self.agree("ring-election --nodes 4", 3, alone=0)
        self.assertEqual(verdict_on(result, "elects")["verdict"], "unknown")

    def test_roles_monitors_and_lossy_links(self):
        self.agree("alternating-bit --capacity 3 --property in-order", 0)

    def test_the_documented_line_leaves_each_rank_all_cores(self):
        page = (Path(os.environ["RINGCHECK_SOURCE_DIR"]) / "docs/command-line.md").read_text()
        flags = re.search(r"^mpirun (.*) \S+/ringcheck ", page, re.MULTILINE)[1].split()
        said = subprocess.check_output([*LOOPBACK, "--host", "localhost:2", *flags, "nproc"], text=True)
        self.assertEqual(said, 2 * subprocess.check_output(["nproc"], text=True))

    def test_another_launcher_is_refused(self):
        job = subprocess.run([BIN / "ringcheck", "--nodes", "2"], env={**os.environ, "PMI_SIZE": "2"},
                             capture_output=True, text=True)
        self.assertEqual((job.returncode, job.stdout), (2, ""))
        self.assertIn("only Open MPI's launcher", job.stderr)

    def test_a_users_protocol(self):
        self.agree("lamport-mutex --nodes 3 --max-clock 4 --depth unlimited --no-smt --property mutual-exclusion", 0)

    def test_a_rank_out_of_memory_gives_no_verdict(self):
        status, [result] = run(2, "ringcheck --protocol ring --nodes 30 --depth unlimited "
                                  "--no-smt --property mutual-exclusion --max-memory 64M")
        self.assertEqual(status, 3)
        self.assertEqual(verdict_on(result, "mutual-exclusion")["verdict"], "unknown")

    def test_a_lost_rank_gives_no_verdict(self):
        job = start(2, "ringcheck --protocol ring --nodes 30 --depth unlimited --no-smt "
                       "--max-memory 2G")
        children = Path(f"/proc/{job.pid}/task/{job.pid}/children")
        while len(ranks := children.read_text().split()) < 2:
            self.assertIsNone(job.poll())
            time.sleep(0.05)
        time.sleep(1.5)
        os.kill(int(ranks[1]), signal.SIGKILL)
        output, _ = job.communicate()
        self.assertNotIn(job.returncode, (0, 1))
        self.assertNotIn("verdict", output)


if __name__ == "__main__":
    unittest.main()
