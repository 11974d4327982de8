"""What becomes of a job's processes while the lease is healthy."""

import contextlib
import gzip
import os
import signal
import sys
import time
import unittest
from pathlib import Path

from confinement import Cgroup, require
from serving import AMPLE, COUNTS_SIGNALS, WITNESS, Cluster, OneMember, children_of, descendants_of, eventually


class Jobs(OneMember):
    def setUp(self):
        for name in "overlaps", "fences", "signals":
            (self.cluster.folder / name).unlink(missing_ok=True)

    def finish(self, wrapper):
        return wrapper.wait(AMPLE), wrapper.stdout.read()

    def is_free(self, name="job"):
        return self.cluster.run("lock", "--state-dir", 0, "-n", name, "--", "true")[0] == 0

    def test_work_that_outlasts_the_command_is_finished_under_the_lock(self):
        data = os.urandom(1 << 20)
        (self.cluster.folder / "data").write_bytes(data)
        script = WITNESS + """bash -c 'exec > >(sleep 0.3; tee log >/dev/null); echo logged
            cat data > >(gzip | (sleep 0.3; cat) >out.gz)'
            setsid sh -c 'sleep 1.2; echo $RINGCHECK_FENCE >>late' & exit 5"""
        for job in [self.cluster.lock(0, script) for _ in range(2)]:
            self.assertEqual(self.finish(job), (5, ""))
        self.assertEqual(gzip.decompress((self.cluster.folder / "out.gz").read_bytes()), data)
        self.assertEqual(self.cluster.lines("log"), ["logged"])
        self.assertEqual(self.cluster.lines("late"), self.cluster.lines("fences"))
        self.assert_one_holder(self.cluster, 2)

    def test_it_says_what_it_waits_for_and_what_it_ends(self):
        wrapper = self.cluster.lock(0, "setsid sleep 100 & echo $!")
        left = wrapper.stdout.readline().strip()
        self.assertRegex(wrapper.stdout.readline(), rf"stays held .*: sleep \({left}\).* -o ")
        self.assertFalse(self.is_free())
        wrapper.terminate()
        self.assertEqual(self.finish(wrapper), (0, f"ringcheck lock: sent SIGTERM to sleep ({left})\n"))

    def test_without_clone3_the_job_is_still_in_its_cgroup(self):
        with contextlib.ExitStack() as cleanup:
            cgroup = Cgroup(cleanup, usable=True)
            refusing = ["strace", "-f", "-o", "/dev/null", "-e", "inject=clone3:error=ENOSYS"]
            status, output = self.finish(self.cluster.lock(0, "cat /proc/self/cgroup", via=[*cgroup.enter, *refusing]))
            self.assertEqual(status, 0)
            self.assertRegex(output, rf"(?m)^0::.*/{cgroup.folder.name}/ringcheck-\d+-\d+$")

    def test_a_job_that_cannot_enter_its_cgroup_does_not_run(self):
        with contextlib.ExitStack() as cleanup:
            cgroup = Cgroup(cleanup, usable=True)
            # The kernel lets no process into a new cgroup beside a threaded one.
            (cgroup.folder / "threads").mkdir()
            (cgroup.folder / "threads/cgroup.type").write_text("threaded")
            status, output = self.finish(self.cluster.lock(0, "touch escaped", via=cgroup.enter))
            self.assertEqual(status, 126)
            self.assertIn("cannot enter the job's cgroup", output)
            self.assertFalse((self.cluster.folder / "escaped").exists())
            self.assertTrue(self.is_free())

    def leave_a_daemon(self, usable):
        with contextlib.ExitStack() as cleanup:
            cgroup = Cgroup(cleanup, usable)
            name = f"daemon {usable}"
            wrapper = self.cluster.lock(0, "sleep 100 >&- 2>&- & echo $!; exit 3", "-o", name=name, via=cgroup.enter)
            status, output = self.finish(wrapper)
            self.assertEqual(status, 3)
            self.assertTrue(self.is_free(name))
            time.sleep(self.cluster.lease)  # By then the member would have killed the cgroup of a silent job.
            self.assertIn("S (sleeping)", Path(f"/proc/{int(output)}/status").read_text())
            self.assertEqual(cgroup.inner(), [])
            os.kill(int(output), signal.SIGKILL)

    def test_with_o_the_lock_goes_with_the_command_and_the_rest_runs_on(self):
        self.side_by_side(self.leave_a_daemon, [(False,), (True,)])

    def test_after_sigterm_each_process_has_all_the_time_that_it_needs(self):
        slow = "sh -c 'trap \"sleep 1.5; echo >>cleaned; exit\" TERM; echo; while :; do sleep 0.1; done' 2>&- &\n"
        wrapper = self.cluster.lock(0, f"{slow} setsid {slow} wait")
        for _ in range(2):
            wrapper.stdout.readline()
        wrapper.terminate()
        self.assertEqual(wrapper.wait(AMPLE), 128 + signal.SIGTERM)
        self.assertEqual(len(self.cluster.lines("cleaned")), 2)

    def count_signals(self, member=0):
        wrapper = self.cluster.spawn("lock", "--state-dir", member, "job", "--", sys.executable, "-c", COUNTS_SIGNALS)
        self.assertEqual(wrapper.stdout.readline(), "counting\n")
        return wrapper

    def test_one_sigterm_reaches_the_job_once_whoever_is_sent_it(self):
        def by_name(family):
            return [it for it in family if b"ringcheck" in Path(f"/proc/{it}/cmdline").read_bytes()
                    or "ringcheck" in Path(f"/proc/{it}/comm").read_text()]

        for chosen in list, reversed, by_name:
            with self.subTest(chosen.__name__):
                wrapper = self.count_signals()
                for process in chosen([wrapper.pid, *descendants_of(wrapper.pid)]):
                    os.kill(process, signal.SIGTERM)
                self.assertEqual(self.finish(wrapper), (0, "counted SIGTERM\n"))

    def test_a_shutdown_that_takes_the_member_too_is_one_sigterm(self):
        with Cluster(lease=10) as self.cluster:
            self.cluster.start(0, size=1)
            wrapper = self.count_signals()
            for process in wrapper.pid, *descendants_of(wrapper.pid), self.cluster.members[0].pid:
                os.kill(process, signal.SIGTERM)
            self.assertIn("counted SIGTERM\n", self.finish(wrapper)[1])

    def test_as_process_1_it_obeys_sigterm_while_it_waits_and_while_it_holds(self):
        as_init = ["unshare", "--pid", "--fork", "--kill-child"]
        require(*as_init)
        holder = self.cluster.hold(0, "setsid sleep 100 &", via=as_init)
        waiter = self.cluster.lock(0, "echo started", via=as_init)
        self.cluster.await_waiting(0, 1)
        os.kill(children_of(waiter.pid)[0], signal.SIGTERM)
        self.assertEqual(self.finish(waiter), (128 + signal.SIGTERM, ""))
        os.kill(children_of(holder.pid)[0], signal.SIGTERM)
        self.assertEqual(holder.wait(AMPLE), 128 + signal.SIGTERM)
        eventually(self.is_free, "the lock is free")


if __name__ == "__main__":
    unittest.main()
