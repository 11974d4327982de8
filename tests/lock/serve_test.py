"""`ringcheck serve`, `lock` and `status`, as real processes."""

import json
import os
import re
import shutil
import signal
import socket
import stat
import time
import unittest
from signal import SIGCONT, SIGINT, SIGSTOP

from serving import AMPLE, FAILED, LOCK_ONLY, UNAVAILABLE, WITNESS, Case, Cluster, eventually


class Commands(Case):
    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.enterClassContext(Cluster(lease=2))
        cls.cluster.start(0, "--log-dir", "logs")
        cls.cluster.start(1, "--log-dir", "logs", "--allow-group", os.getegid())
        cls.cluster.start(2, "--log-dir", "logs", program=LOCK_ONLY)
        cls.cluster.await_service(0, 1, 2)

    def setUp(self):
        for name in "overlaps", "fences":
            (self.cluster.folder / name).unlink(missing_ok=True)

    def lock(self, *words, member=0, **options):
        return self.cluster.run("lock", "--state-dir", member, *words, **options)

    def hold(self, member, script="", name="job"):
        wrapper = self.cluster.hold(member, script, name)
        self.addCleanup(wrapper.wait, AMPLE)
        self.addCleanup(wrapper.terminate)
        return wrapper

    def test_the_command_runs_as_it_would_without_the_lock(self):
        self.assertEqual(self.lock("a b", "--", "printf", "%s|", "$HOME *", "--help", "--"), (0, "$HOME *|--help|--|"))
        self.assertEqual(self.lock("x", "--", "cat", input="text", stdin=None), (0, "text"))
        self.assertEqual(self.lock("x", "--", "sh", "-c", "exit 42")[0], 42)
        self.assertEqual(self.lock("x", "--", "sh", "-c", "kill -PIPE $$")[0], 128 + signal.SIGPIPE)
        self.assertEqual(self.lock("x", "--", "ls", "/proc/self/fd")[1].split(), ["0", "1", "2", "3", "50"])
        self.assertEqual(self.lock("-o", "x", "--", "ls", "/proc/self/fd")[1].split(), ["0", "1", "2", "3"])
        self.assertRegex(self.lock("x", "--", "grep", "SigBlk", "/proc/self/status")[1], r"\s0+$")
        self.assertEqual(self.lock("x", "--", "./absent")[0], 127)
        for time in ("5min", "1d"):
            self.assertEqual(self.lock("-w", time, "x", "--", "true")[0], 0)
        self.assertEqual(self.lock("x", "--", "/")[0], 126)

    def test_bad_usage_says_what_to_do(self):
        for words, status, text in [(["x"], FAILED, "write NAME COMMAND"),
                                    (["-n"], FAILED, "NAME is required"),
                                    (["-w", "soon", "x", "--", "true"], FAILED, "such as 1.5"),
                                    (["-E", "256", "x", "--", "true"], FAILED, "from 0 to 255"),
                                    (["x\nrelease", "--", "true"], FAILED, "line break"),
                                    (["x" * 201, "--", "true"], FAILED, "200"),
                                    (["x" * 9000, "--", "true"], FAILED, "1 to 200 bytes")]:
            result = self.lock(*words)
            self.assertEqual(result[0], status, result)
            self.assertIn(text, result[1])
        status, output = self.lock("x", "--", "true", member="nowhere")
        self.assertEqual(status, UNAVAILABLE)
        self.assertIn("start 'ringcheck serve'", output)
        status, output = self.cluster.run("serve", "--id", 0, "--peers", "127.0.0.1:1", "--state-dir", 0)
        self.assertEqual(status, 2)
        self.assertIn("a member serves from there already", output)

    def test_it_gives_up_as_flock_does(self):
        self.hold(0)
        for member in 0, 1:
            self.assertEqual(self.lock("-n", "job", "--", "echo", member=member), (1, ""))
        self.assertEqual(self.lock("-nE", "0", "job", "--", "echo", member=1), (0, ""))
        start = time.monotonic()
        self.assertEqual(self.lock("-w", "0.5", "-E", "9", "job", "--", "echo", member=2), (9, ""))
        self.assertGreaterEqual(time.monotonic() - start, 0.5)
        self.assertEqual(self.lock("-n", "other", "--", "echo", member=1), (0, "\n"))

    def test_the_witness_sees_two_jobs_that_run_at_once(self):
        self.hold(0, WITNESS)
        self.assertEqual(self.lock("other", "--", "sh", "-c", WITNESS)[0], 0)
        self.assertEqual(len(self.cluster.lines("overlaps")), 1)

    def test_a_job_outlasts_leases_and_gets_the_wrappers_signals(self):
        wrapper = self.hold(0, "trap 'echo usr1' USR1; trap 'exit 7' TERM")
        time.sleep(1.5 * self.cluster.lease)
        wrapper.send_signal(signal.SIGUSR1)
        eventually(lambda: wrapper.stdout.readline() == "usr1\n", "the job gets the signal")
        wrapper.terminate()
        self.assertEqual(wrapper.wait(AMPLE), 7)

    def test_a_waiter_that_is_interrupted_or_stopped_keeps_nobody_out(self):
        holder = self.hold(0)
        interrupted = self.cluster.spawn("lock", "--state-dir", 1, "job", "--", "sh", "-c", WITNESS,
                                         preexec_fn=lambda: signal.signal(SIGINT, signal.SIG_DFL))
        self.cluster.await_waiting(0, 1)
        interrupted.send_signal(SIGINT)
        self.assertEqual(interrupted.wait(AMPLE), -SIGINT)
        self.cluster.await_waiting(0, 0)

        stopped = self.cluster.lock(1, WITNESS)
        self.cluster.await_waiting(0, 1)
        stopped.send_signal(SIGSTOP)
        holder.terminate()
        self.cluster.await_waiting(0, 0)
        later = self.hold(2, WITNESS)
        stopped.send_signal(SIGCONT)
        self.cluster.await_waiting(0, 1)
        later.terminate()
        self.assertEqual(stopped.wait(AMPLE), 0)
        self.assert_one_holder(self.cluster, 2)

    def test_the_member_keeps_its_promise_when_the_connection_breaks(self):
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(self.cluster.folder / "0/member.sock"))
            with client.makefile() as answers:
                client.sendall(b"hello\t1\there\t1\nacquire\t1\tpromised\n")
                self.assertEqual([answers.readline().split()[0] for _ in range(2)], ["hello", "granted"])
                asked = time.monotonic()
                client.sendall(b"renew\n")
                left = int(answers.readline().removeprefix("renewed")) / 1e6
                self.assertGreater(left, 0)
        self.assertEqual(self.lock("promised", "--", "true", member=1)[0], 0)
        self.assertGreater(time.monotonic(), asked + left)

    def test_only_the_members_user_or_its_group_may_ask(self):
        modes = [stat.S_IMODE((self.cluster.folder / f"{member}/member.sock").stat().st_mode) for member in (0, 1)]
        self.assertEqual(modes, [0o600, 0o660])
        if os.geteuid() != 0:
            return
        self.cluster.folder.chmod(0o755)
        nobody = {"user": 65534, "executable": shutil.copy(LOCK_ONLY, self.cluster.folder)}
        status, output = self.lock("x", "--", "true", **nobody)
        self.assertEqual(status, FAILED)
        self.assertIn("--allow-group", output)
        self.assertEqual(self.lock("x", "--", "true", member=1, **nobody), (0, ""))

    def test_status_names_holders_and_waiters_in_each_format(self):
        name = 'say "hi" \\ é'
        holder = self.hold(1, WITNESS, name)
        waiter = self.cluster.lock(2, "true", name=name)

        def report(member, whole, *flags):
            """A status leaves out members that are slow to answer, so it may take several tries."""
            def attempt():
                code, text = self.cluster.run("status", "--state-dir", member, *flags)
                return code == 0 and re.search(whole, text, re.DOTALL) and text
            return eventually(attempt, f"the status matches {whole}")

        status = json.loads(report(0, '"spare": 1,.*"held": 1,.*"waiting": 1,', "--json"))
        fence = self.cluster.lines("fences")[0]
        self.assertEqual(status["locks"], [
            {"name": name, "holder": 1, "fence": int(fence), "fence_text": fence, "waiters": [2]}])
        self.assertEqual((status["majority"], status["spare"], len(status["members"])), (True, 1, 3))
        self.assertTrue(0 < status["lease_left"] <= self.cluster.lease)

        report(0, rf"can spare 1 member.*{status['leader']}  leader.* 1  \d+ +2 +{re.escape(name)}\n")
        metrics = report(1, "ringcheck_serving 1", "--prometheus").splitlines()
        self.assertIn(r'ringcheck_lock_holder{name="say \"hi\" \\ é"} 1', metrics)
        self.assertIn("# TYPE ringcheck_entries_total counter", metrics)
        for line in metrics:
            self.assertRegex(line, r'^(# (HELP|TYPE) \w+ .+|\w+(\{\w+="([^"\\]|\\.)*"\})? [\d.e+-]+)$')
        holder.terminate()
        self.assertEqual(waiter.wait(AMPLE), 0)

    def test_the_logs_of_named_locks_pass_the_audit(self):
        for member in 0, 1, 2:
            self.assertEqual(self.lock("audited", "--", "true", member=member)[0], 0)
        self.cluster.await_waiting(0, 0)
        status, output = eventually(lambda: (result := self.cluster.run("audit", "logs"))[0] != 3 and result,
                                    "the logs are read between two messages")
        self.assertEqual(status, 0, output)
        for verdict in "mutual-exclusion", "fence-order", "conformance":
            self.assertRegex(output, verdict + " +holds-on-samples")


if __name__ == "__main__":
    unittest.main()
