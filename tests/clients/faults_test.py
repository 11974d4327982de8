"""Thirty clients share a lock while its holder, or the holder's member, is killed, paused or cut off."""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
import unittest

from members import AMPLE, LOCK_ONLY, SOURCE, Members, children_of, eventually

# Bash's part of what worker.py does. Reading a pipe that stays empty is a sleep that starts no process.
JOB = """entry=$0-$EPOCHREALTIME; steps=5; exec 9<>empty; trap '' TERM
if [ -e shell-stays ] && mv shell-stays stays-$0; then steps=1000000; fi
for ((; steps > 0; --steps)); do echo $EPOCHREALTIME $entry $RINGCHECK_FENCE >>work; read -t 0.02 -u 9; done; true"""


class Crowd:
    """Clients that start again whenever they end. Each notes the time, its entry and its fence in the file "work"."""

    def __init__(self, members, pythons, shells, overtime=0):
        self.members = members
        self.folder = members.folder
        self.processes = {}
        self.is_over = False
        self.starting = threading.Lock()
        os.mkfifo(self.folder / "empty")
        members.cleanup.callback(self.end)
        for number in range(pythons + shells):
            name = f"python{number}" if number < pythons else f"shell{number}"
            servers = members.servers_for(name, first=number)
            command = ([sys.executable, "-BS", SOURCE / "tests/clients/worker.py", name, servers, str(overtime)]
                       if number < pythons else
                       [LOCK_ONLY, "lock", "--server", servers, "job", "--", "bash", "-c", JOB, name])
            threading.Thread(target=self.repeat, args=(name, command), daemon=True).start()

    def repeat(self, name, command):
        environment = os.environ | {"PYTHONPATH": str(SOURCE / "clients/python"), "LC_ALL": "C"}
        while True:
            with self.starting:
                if self.is_over:
                    return
                with open(self.folder / f"{name}.err", "a") as errors:
                    self.processes[name] = subprocess.Popen(
                        command, cwd=self.folder, env=environment, stdin=subprocess.DEVNULL, stderr=errors,
                        start_new_session=True)
            if self.processes[name].wait() != 0:
                time.sleep(0.5)

    def end(self):
        with self.starting:
            self.is_over = True
        for process in self.processes.values():
            process.kill()
        for process in self.processes.values():
            process.wait()

    def entries(self):
        """Each stretch of work by one entry, with its fence, in the order of time."""
        notes = sorted((float(it[0]), it[1], int(it[2])) for it in map(str.split, self.members.lines("work"))
                       if len(it) == 3)
        return [key for key, _ in itertools.groupby(note[1:] for note in notes)]

    def overlaps(self):
        return [pair for pair in itertools.pairwise(self.entries()) if pair[0][1] >= pair[1][1]]

    def lasting_holder(self, kind):
        """Has the next holder of this kind work on for as long as it may, and returns its name."""
        (self.folder / f"{kind}-stays").touch()
        [mark] = eventually(lambda: list(self.folder.glob("stays-*")), f"a {kind} client gets the lock")
        mark.unlink()
        time.sleep(self.members.lease / 2)  # By then it lives on renewals.
        return mark.name.removeprefix("stays-")

    def await_entries(self, more):
        enough = len(self.entries()) + more
        eventually(lambda: time.sleep(0.1) or len(self.entries()) >= enough, "the lock is handed on")

    @contextlib.contextmanager
    def killed(self, victim):
        if victim in self.processes:
            self.processes[victim].kill()
            yield
        else:
            self.members.stop(victim, signal.SIGKILL)
            yield
            self.members.boot(victim)

    @contextlib.contextmanager
    def paused(self, victim):
        """With `ringcheck lock`, its supervisor is paused too, and the job runs on."""
        pid = (self.processes | self.members.members)[victim].pid
        handles = []

        def send(how):
            for handle in handles:
                with contextlib.suppress(ProcessLookupError):
                    signal.pidfd_send_signal(handle, how)

        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            handles += map(os.pidfd_open, [pid, *children_of(pid)])
        send(signal.SIGSTOP)
        try:
            yield
        finally:
            send(signal.SIGCONT)
            for handle in handles:
                os.close(handle)

    @contextlib.contextmanager
    def cut(self, victim):
        self.members.cut_off.add(victim)
        yield
        self.members.cut_off.remove(victim)


class Faults(unittest.TestCase):
    def test_no_two_work_at_once_and_fences_rise(self):
        with Members(3, 1) as members:
            crowd = Crowd(members, pythons=15, shells=15)
            for fault, target, kind in itertools.product([crowd.killed, crowd.paused, crowd.cut],
                                                         ["client", "member"], ["python", "shell"]):
                holder = crowd.lasting_holder(kind)
                with fault(holder if target == "client" else members.last_dialled[holder]):
                    crowd.await_entries(3)
                members.await_service(0, 1, 2)
                self.assertEqual(crowd.overlaps(), [], f"a {kind} holder, with its {target} {fault.__name__}")
            eventually(lambda: len({entry.split("-")[0] for entry, _ in crowd.entries()}) == 30, "all have a turn")
            self.assertEqual(crowd.overlaps(), [])
            for errors in members.folder.glob("python*.err"):
                self.assertNotIn("Traceback", errors.read_text())
            print(len(crowd.entries()), "entries")

    def test_a_client_that_breaks_the_timing_rule_is_caught(self):
        with Members(3, 1) as members:
            crowd = Crowd(members, pythons=2, shells=0, overtime=AMPLE)
            with crowd.cut(crowd.lasting_holder("python")):
                eventually(crowd.overlaps, "the overlap is noticed")


if __name__ == "__main__":
    unittest.main()
