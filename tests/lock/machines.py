"""Members whose ids, folders and addresses a test assigns freely, as a careless operator would."""

import re
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Sequence

from serving import AMPLE, LOCK_ONLY, WITNESS, Cluster, Relay, eventually


class Machines(Cluster):
    """A machine is a letter. It has a port on loopback, and a folder and a log of that name.

    Setting `cut` divides the machines in `far` from the rest.
    """

    def __init__(self, far: str = "", lease: float = 1) -> None:
        super().__init__(lease)
        self.far = far
        self.port_of: dict[str, int] = {}
        self.relay_to: dict[str, int] = {}

    def address(self, machine: str, seen_from: str) -> str:
        if machine not in self.port_of:
            self.port_of[machine] = self.reserve_port()
        if (machine in self.far) == (seen_from in self.far):
            return f"127.0.0.1:{self.port_of[machine]}"
        if machine not in self.relay_to:
            self.relay_to[machine] = Relay(self.port_of[machine], self.cut).port
        return f"127.0.0.1:{self.relay_to[machine]}"

    def boot(self, machines: str, peers: str, *flags: str, place: str = "", program: Path = LOCK_ONLY) -> None:
        """Starts or restarts each machine. Its id is where `place`, or else the machine itself, is in `peers`."""
        for machine in machines:
            self.halt(machine)
            with open(self.folder / f"{machine}.out", "w") as output:
                self.members[machine] = self.spawn(
                    "serve", "--id", peers.index(place or machine), "--state-dir", machine,
                    "--peers", ",".join(self.address(it, machine) for it in peers),
                    "--listen", self.address(machine, machine), "--lease", f"{self.lease}s", *flags,
                    stdout=output, program=program)
            self.await_text(machine, "starts|ringcheck serve:")

    def halt(self, machines: str) -> None:
        for machine in machines:
            if machine in self.members:
                self.stop(machine, signal.SIGKILL)

    def wipe(self, machines: str) -> None:
        self.halt(machines)
        for machine in machines:
            shutil.rmtree(self.folder / machine)

    def copy(self, source: str, target: str) -> None:
        """Copies a folder, or writes over the files of one that exists."""
        shutil.copytree(self.folder / source, self.folder / target, dirs_exist_ok=True,
                        ignore=lambda _, names: [it for it in names if not it.startswith("node-")])

    def await_text(self, machine: str, pattern: str) -> None:
        log = self.folder / f"{machine}.out"
        eventually(lambda: re.search(pattern, log.read_text()), f"{machine} says '{pattern}'")

    def await_ring(self, machines: str) -> None:
        for machine in machines:
            self.await_text(machine, "(joins|founds) the ring")

    def form(self, peers: str) -> None:
        self.boot(peers, peers)
        self.await_ring(peers)

    def ask(self, machine: str) -> "subprocess.Popen[str]":
        """A short job, which notes its fence and any overlap."""
        return self.lock(machine, WITNESS, program=LOCK_ONLY)

    def work(self, machines: Sequence[str]) -> None:
        for machine in machines:
            # A loaded machine can cost a member its lease, and so the job.
            eventually(lambda: self.ask(machine).wait(AMPLE) == 0, f"a job runs on {machine}")

    def occupy(self, machine: str) -> "subprocess.Popen[str]":
        return self.hold(machine, WITNESS, program=LOCK_ONLY)

    def outlast_a_cold_start(self) -> None:
        """Gives members that would wrongly form a ring the time to do so, and to run a job."""
        time.sleep(5 * self.lease)

    def command(self, *words: object) -> tuple[int, str]:
        return self.run(*words, executable=LOCK_ONLY)
