"""Changes of a cluster's size and release, with real processes."""

import os
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from machines import Machines
from serving import AMPLE, RINGCHECK, UNAVAILABLE, WITNESS, Case, Cluster, eventually


class Changes(Case):
    def test_a_minority_says_so_and_a_waiter_outlasts_a_restart(self):
        with Cluster(lease=1) as cluster:
            cluster.start(0)
            waiter = cluster.lock(0, WITNESS)
            cluster.await_waiting(0, 1)
            for words in ["-n", "other"], ["-n", "job"], ["-w", "0.1", "other"]:
                status, output = cluster.run("lock", "--state-dir", 0, "-E", 0, *words, "--", "true")
                self.assertEqual(status, UNAVAILABLE)
                self.assertIn("cannot serve", output)
            status, output = cluster.run("status", "--state-dir", 0)
            self.assertEqual(status, 1)
            self.assertIn("No majority", output)
            self.assertEqual(cluster.stop(0), 0)
            self.assertEqual(cluster.run("status", "--state-dir", 0)[0], 2)
            for member in range(3):
                cluster.start(member)
            self.assertEqual(waiter.wait(AMPLE), 0)

    def test_three_members_become_five_and_three_again_under_load(self):
        with Cluster(lease=1) as cluster, ThreadPoolExecutor(5) as pool:
            over = threading.Event()

            def load(member):
                while not over.wait(0.1):
                    cluster.run("lock", "--state-dir", member, "-w", 2, "job", "--", "sh", "-c", WITNESS + "sleep 0.1")

            def start(member, size):
                cluster.start(member, "--log-dir", "logs", size=size)

            def await_jobs(*members):
                cluster.await_service(*members)
                enough = len(cluster.lines("fences")) + 5
                eventually(lambda: len(cluster.lines("fences")) >= enough, "jobs run")

            def roll(size):
                for member in 2, 1, 0:
                    self.assertEqual(cluster.stop(member), 0)
                    start(member, size)
                    time.sleep(3.5 * cluster.lease)  # Long enough for a second ring to be founded.

            loads = [pool.submit(load, member) for member in range(5)]
            try:
                for member in 0, 1, 2:
                    start(member, 3)
                await_jobs(0, 1, 2)
                for member in 3, 4:
                    start(member, 5)
                roll(5)
                await_jobs(*range(5))
                self.assertEqual(len(cluster.status(0)["members"]), 5)
                roll(3)
                for member in 3, 4:
                    cluster.stop(member)
                await_jobs(0, 1, 2)
            finally:
                over.set()
            for result in loads:
                result.result()
            self.assert_one_holder(cluster, 15)
            for member in 0, 1, 2:
                cluster.stop(member)
            status, output = cluster.run("audit", "logs")
            self.assertEqual(status, 0, output)
            self.assertNotIn("overlap:", output)


@unittest.skipUnless(os.environ.get("RINGCHECK_OLD"), "set RINGCHECK_OLD to the ringcheck of an earlier release")
class Upgrade(Case):
    """CI cannot afford to build a second release. There, tests/cluster starts members from older state files."""

    def test_members_are_upgraded_one_at_a_time_under_load(self):
        def upgrade(protocol, order, new_lease):
            with Machines() as site, ThreadPoolExecutor(3) as pool:
                over = threading.Event()
                programs = dict.fromkeys("abc", os.environ["RINGCHECK_OLD"])

                def load(machine):
                    while not over.is_set():
                        site.run("lock", "--state-dir", machine, "-w", 2, "job", "--", "sh", "-c",
                                 WITNESS + "sleep 0.05", executable=programs[machine])

                def boot(machine):
                    site.boot(machine, "abc", "--protocol", protocol, "--log-dir", "logs", program=programs[machine])

                def await_jobs():
                    enough = len(site.lines("fences")) + 20
                    eventually(lambda: len(site.lines("fences")) >= enough, "jobs run")

                for machine in "abc":
                    boot(machine)
                loads = [pool.submit(load, machine) for machine in "abc"]
                try:
                    await_jobs()
                    # Frames and state files came to version 3 together.
                    has_old_frames = "ringcheck-state 3" not in site.lines("a/node-0.state")
                    site.lease = new_lease
                    for machine in order:
                        self.assertEqual(site.stop(machine), 0)
                        programs[machine] = RINGCHECK
                        boot(machine)
                        if machine == order[0] and has_old_frames:
                            site.await_text(machine, "frame version [12], and this release has version 3")
                        site.outlast_a_cold_start()
                        await_jobs()
                    site.await_ring("abc")
                finally:
                    over.set()
                for result in loads:
                    result.result()
                self.assert_one_holder(site, 80)
                identities = {line for node, machine in enumerate("abc")
                              for line in site.lines(f"{machine}/node-{node}.state") if line.startswith("cluster")}
                self.assertEqual(len(identities), 1)
                self.assertNotIn("cluster " + "0" * 16, identities)
                for machine in "abc":
                    site.stop(machine)
                status, output = site.run("audit", "logs")
                self.assertEqual(status, 0, output)
                self.assertNotIn("overlap:", output)

        self.side_by_side(upgrade, [("ring", "abc", 1), ("ring-on-demand", "cba", 1), ("coordinator", "bca", 2)])


if __name__ == "__main__":
    unittest.main()
