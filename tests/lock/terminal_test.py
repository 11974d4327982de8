"""A job on a terminal. Each case is also typed with flock, which shows that it expects the right thing."""

import fcntl
import os
import pty
import re
import select
import shlex
import signal
import sys
import termios
import unittest
from pathlib import Path

from serving import AMPLE, COUNTS_SIGNALS, LOCK_ONLY, Case, Cluster, OneMember, descendants_of, eventually

ECHO = "sh -c 'echo $((6 * 7)); while read x && [ $x != end ]; do echo \"<$x>\"; done'"
COUNTER = f"{sys.executable} counter.py"


class Session:
    """A program on a new terminal, by default an interactive shell."""

    def __init__(self, cluster, *words):
        self.ours, theirs = pty.openpty()
        cluster.cleanup.callback(os.close, self.ours)
        cluster.cleanup.callback(os.close, theirs)
        self.unread = ""

        def log_in():
            fcntl.ioctl(0, termios.TIOCSCTTY)
            for number in signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP:
                signal.signal(number, signal.SIG_DFL)

        self.process = cluster.spawn("--norc", *(words or ["-i", "+o", "history"]), program="bash", stdin=theirs,
                                     stdout=theirs, preexec_fn=log_in,
                                     env=os.environ | {"PS1": "prompt>", "TERM": "dumb", "LC_ALL": "C"})
        if not words:
            self.enter("", "prompt>")

    def enter(self, keys, awaited):
        """Returns what is shown until `awaited` is."""
        os.write(self.ours, keys.encode())
        while not (match := re.search(awaited, self.unread)):
            assert select.select([self.ours], [], [], AMPLE)[0], f"{awaited!r} is not in {self.unread!r}"
            self.unread += os.read(self.ours, 4096).decode()
        shown, self.unread = self.unread[:match.end()], self.unread[match.end():]
        return shown

    def start_echo(self, line):
        self.enter(line + "\n", "42\r")
        self.enter("one\n", "<one>")


class Terminal(OneMember):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        (cls.cluster.folder / "counter.py").write_text(COUNTS_SIGNALS)

    def guard(self, name=""):
        return f"{LOCK_ONLY} lock --state-dir 0 {self._testMethodName}{name} --"

    def script(self, text):
        return "bash -c " + shlex.quote(text)

    def test_a_prompt_gets_its_input_behind_any_program(self):
        shell = Session(self.cluster)
        runuser = ["runuser -u root --"] if os.geteuid() == 0 else []
        for between in "", "timeout --foreground 60", self.guard("2"), *runuser:
            shell.start_echo(f"{self.guard()} {between} {ECHO}; echo status $?")
            shell.enter("end\n", "status 0\r\n.*prompt>")

    def test_the_rest_of_a_pipeline_keeps_the_terminal(self):
        shell = Session(self.cluster)
        shell.start_echo(f"{self.guard()} sh -c 'while echo; do sleep 0.1; done' | (read _; {ECHO} </dev/tty)")
        self.assertNotIn("Stopped", shell.enter("end\n", "prompt>"))

    def test_ctrl_c_stops_the_calling_script(self):
        shell = Session(self.cluster)
        for job in ECHO, ECHO.replace("'echo", "'trap \"exit 1\" INT; echo"):
            shell.start_echo(self.script(f"{self.guard()} {job}; echo next $((1 + 1))"))
            self.assertNotIn("next 2", shell.enter("\x03", "prompt>"))
            eventually(lambda: not descendants_of(shell.process.pid), "the job has ended")
            shell.enter("echo status $?\n", "status 130\r\n.*prompt>")

    def test_ctrl_z_suspends_the_job_with_its_caller(self):
        shell = Session(self.cluster)
        for line in f"{self.guard()} {ECHO}", self.script(f"{self.guard()} {ECHO}; true"):
            shell.start_echo(line)
            shell.enter("\x1a", "(?s)Stopped.*prompt>")
            # Until the job itself has stopped, its `read` could take a byte of the next line.
            eventually(lambda: any("(sh) T" in Path(f"/proc/{it}/stat").read_text()
                                   for it in descendants_of(shell.process.pid)), "the job has stopped")
            shell.enter("echo $((7 * 7))\n", "49\r")
            shell.enter("fg\n", "done")
            shell.enter("two\n", "<two>")
            shell.enter("end\n", "prompt>")

    def test_ctrl_z_does_nothing_where_no_shell_could_continue_the_job(self):
        login = Session(self.cluster, "-c", f"{self.guard()} {ECHO}; true")
        login.enter("", "42\r")
        login.enter("one\n", "<one>")
        login.enter("\x1a", r"\^Z")
        login.enter("two\n", "<two>")
        login.enter("end\n", "")
        self.assertEqual(login.process.wait(AMPLE), 0)

    def test_a_signal_to_the_callers_group_comes_once(self):
        shell = Session(self.cluster)
        shell.enter(f"{self.guard()} {COUNTER}\n", "counting")
        self.assertIn("counted SIGINT\r", shell.enter("\x03", "counted .*\r"))
        shell.enter(f"{self.guard()} {COUNTER} &\n", "counting")
        self.assertIn("counted SIGTERM\r", shell.enter("kill %%\n", "counted .*\r"))


class Flock(Terminal):
    def guard(self, name=""):
        return f"flock {self._testMethodName}{name}"


class BeyondFlock(Case):
    def test_signals_reach_the_job_and_spare_its_caller(self):
        with Cluster(lease=3) as cluster:
            cluster.start(0, size=1)
            (cluster.folder / "counter.py").write_text(COUNTS_SIGNALS)
            guard = f"{LOCK_ONLY} lock --state-dir 0 job --"
            shell = Session(cluster)
            shell.enter(f"{guard} {COUNTER} &\n", "counting")
            self.assertIn("counted SIGTERM\r", shell.enter("kill $!\n", "counted .*\r"))

            shell.enter(f"{guard} sh -c 'sleep 100 &'\n", "stays held")
            shell.enter("\x03", r"(?s)sent SIGTERM to sleep.*prompt>")

            shell.start_echo("bash -c " + shlex.quote(f"{guard} {ECHO}; echo status $?"))
            cluster.stop(0, signal.SIGKILL)
            shell.enter("", "(?s)the lock is lost.*status 75")

    def test_a_ctrl_c_that_the_job_survived_does_not_hide_a_loss(self):
        with Cluster(lease=3) as cluster:
            cluster.start(0, size=1)
            job = "sh -c 'trap \"echo handled\" INT; echo $((6 * 7)); while :; do sleep 0.1; done'"
            shell = Session(cluster)
            shell.enter(f"{LOCK_ONLY} lock --state-dir 0 job -- {job}\n", "42\r")
            shell.enter("\x03", "handled\r")
            cluster.stop(0, signal.SIGKILL)
            shell.enter("", "(?s)the lock is lost.*prompt>")
            self.assertIn("status 75", shell.enter("echo status $?\n", r"status \d+\r"))


if __name__ == "__main__":
    unittest.main()
