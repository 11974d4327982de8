"""Clusters of `ringcheck serve` on loopback, and jobs that notice a second holder."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import tempfile
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(os.environ["RINGCHECK_BUILD_DIR"])
RINGCHECK = BUILD / "bin/ringcheck"
LOCK_ONLY = BUILD / "bin/ringcheck-lock"
AMPLE = 60  # Seconds. Far longer than anything takes, even on a loaded machine.

UNAVAILABLE = 69
LOST = 75
FAILED = 125

# Every process of a job inherits the kernel's lock on "witness", so the next job gets that only if
# all of them are gone.
WITNESS = "exec 9>witness; flock -n 9 || echo $RINGCHECK_FENCE >>overlaps; echo $RINGCHECK_FENCE >>fences\n"

# A Python job that lists the signals which come until none has for a while.
COUNTS_SIGNALS = """
import signal
wanted = {signal.SIGINT, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("counting", flush=True)
names = []
while info := signal.sigtimedwait(wanted, 0.8 if names else 100):
    names.append(signal.Signals(info.si_signo).name)
print("counted", *names)
"""


def eventually(holds, what):
    end = time.monotonic() + AMPLE
    while not (result := holds()):
        if time.monotonic() > end:
            raise AssertionError(f"this never happens: {what}")
        time.sleep(0.05)
    return result


def children_of(pid):
    return [int(it) for it in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def descendants_of(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return [it for child in children_of(pid) for it in (child, *descendants_of(child))]
    return []


def supervisor_of(wrapper):
    return children_of(wrapper.pid)[-1]


class Case(unittest.TestCase):
    def assert_one_holder(self, cluster, entries):
        self.assertEqual(cluster.lines("overlaps"), [])
        fences = [int(it) for it in cluster.lines("fences")]
        self.assertEqual(fences, sorted(set(fences)))
        self.assertGreaterEqual(len(fences), entries)

    def side_by_side(self, check, cases):
        """Calls `check` with the arguments of each case, all at once, since each mostly waits for leases."""
        with ThreadPoolExecutor(len(cases)) as pool:
            for case, result in [(case, pool.submit(check, *case)) for case in cases]:
                with self.subTest([getattr(it, "__name__", it) for it in case]):
                    result.result()


class Relay:
    """Passes connections on to a port, and swallows their bytes once `cut` is set."""

    def __init__(self, port, cut):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, args=(port, cut), daemon=True).start()

    def accept(self, port, cut):
        while True:
            near = self.listener.accept()[0]
            far = socket.socket()
            far.connect_ex(("127.0.0.1", port))
            for ends in (near, far), (far, near):
                threading.Thread(target=self.copy, args=(*ends, cut), daemon=True).start()

    @staticmethod
    def copy(source, target, cut):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if not cut.is_set():
                    target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
        source.close()


def drop_at_grant(port):
    """An address that passes one connection on to a member's port, and ends it in place of the first grant."""
    listener = socket.create_server(("127.0.0.1", 0))

    def carry():
        with listener, listener.accept()[0] as near, socket.create_connection(("127.0.0.1", port)) as far:
            while True:
                source = select.select([near, far], [], [])[0][0]
                if not (data := source.recv(65536)) or b"granted" in data:
                    return
                (far if source is near else near).sendall(data)

    address = f"127.0.0.1:{listener.getsockname()[1]}"
    threading.Thread(target=carry, daemon=True).start()
    return address


class Cluster:
    """Member I serves from the folder "I". With `relayed`, setting `cut` cuts member 0 off."""

    def __init__(self, lease, relayed=False):
        self.cleanup = contextlib.ExitStack()
        self.folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ringcheck-")))
        self.lease = lease
        self.ports = [self.reserve_port() for _ in range(5)]
        self.cut = threading.Event()
        self.relays = [Relay(port, self.cut).port for port in self.ports[:3]] if relayed else self.ports
        self.members = {}

    def __enter__(self):
        return self

    def __exit__(self, kind, error, _):
        if error:
            for output in sorted(self.folder.glob("*.out")):
                print(f"--- {output.name}\n" + "\n".join(output.read_text().splitlines()[-30:]))
        self.cleanup.close()

    def reserve_port(self):
        reserved = self.cleanup.enter_context(socket.socket())
        reserved.bind(("127.0.0.1", 0))
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        return reserved.getsockname()[1]

    def spawn(self, *words, program=RINGCHECK, via=(), **options):
        """`via` is a command that runs the program."""
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT,
                   "start_new_session": True, "text": True, "cwd": self.folder} | options
        process = self.cleanup.enter_context(subprocess.Popen([*map(str, [*via, program, *words])], **options))
        self.cleanup.callback(process.kill)
        return process

    def start(self, member, *flags, size=3, command="serve", **options):
        ports = [self.relays[other] if (member == 0) != (other == 0) else self.ports[other] for other in range(size)]
        lease = ["--lease", f"{self.lease}s"] if self.lease else []
        with open(self.folder / f"{member}.out", "a") as output:
            self.members[member] = self.spawn(
                command, "--id", member, "--peers", ",".join(f"127.0.0.1:{port}" for port in ports),
                "--state-dir", member, *lease, *flags, stdout=output, **options)
        if command == "serve":
            eventually(lambda: self.status(member), f"member {member} answers")

    def stop(self, member, how=signal.SIGTERM):
        self.members[member].send_signal(how)
        return self.members[member].wait(AMPLE)

    def await_service(self, *members):
        for member in members:
            eventually(lambda: self.status(member).get("serving"), f"member {member} serves")

    def run(self, *words, **options):
        """The exit status, and both outputs."""
        options = {"stdin": subprocess.DEVNULL, "executable": RINGCHECK} | options
        done = subprocess.run(["ringcheck", *map(str, words)], cwd=self.folder, text=True, timeout=AMPLE,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
        return done.returncode, done.stdout

    def status(self, member):
        # It is asked often, and the command without Z3 and MPI starts much sooner.
        code, output = self.run("status", "--state-dir", member, "--json", executable=LOCK_ONLY)
        return json.loads(output) if code in (0, 1) else {}

    def lock(self, member, script, *flags, name="job", **options):
        return self.spawn("lock", "--state-dir", member, *flags, name, "--", "sh", "-c", script, **options)

    def hold(self, member, script="", name="job", **options):
        """Returns once the job runs. It ends by itself only long after the test should have."""
        wrapper = self.lock(member, f"{script}\necho running; for i in $(seq 100); do sleep 1 & wait $!; done",
                            name=name, **options)
        line = wrapper.stdout.readline()
        assert line == "running\n", line
        return wrapper

    def await_waiting(self, member, count):
        eventually(lambda: self.status(member).get("waiting") == count, f"{count} requests wait")

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []


class OneMember(Case):
    """Its tests share a cluster of one."""

    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.enterClassContext(Cluster(lease=3))
        cls.cluster.start(0, size=1)
        cls.cluster.await_service(0)
