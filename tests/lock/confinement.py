"""Ways to start a process with less than root has. Each is the words that go before a command."""

import contextlib
import functools
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from serving import eventually

# The kernel refuses it a signal to another user's process, as it refuses a user one to sudo's.
WITHOUT_KILL = ["setpriv", "--bounding-set=-kill", "--inh-caps=-kill"]
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@functools.cache
def allows(*words):
    return os.geteuid() == 0 and subprocess.run([*words, "true"], capture_output=True).returncode == 0


def require(*words):
    if not allows(*words):
        raise unittest.SkipTest(f"this needs root, and a machine that allows: {' '.join(words)}")


class Cgroup:
    """A new cgroup of version 2 below that of the test, in which `lock` may or may not make its own.
    Where the machine refuses one, `lock` gets none either, and a test that needs one is skipped."""

    def __init__(self, cleanup, usable):
        self.folder, self.enter = None, []
        own = Path("/proc/self/cgroup").read_text().partition("0::/")[2].strip()
        for parent in Path("/sys/fs/cgroup", own), Path("/sys/fs/cgroup/unified", own):
            if (parent / "cgroup.procs").exists():
                with contextlib.suppress(OSError):
                    self.folder = Path(tempfile.mkdtemp(prefix="ringcheck-test-", dir=parent))
        if self.folder:
            cleanup.callback(self.remove)
            self.enter = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', self.folder]
            (self.folder / "cgroup.max.descendants").write_text("max" if usable else "0")
        elif usable:
            raise unittest.SkipTest("this machine gives the test no cgroup")

    def inner(self):
        return [Path(path) for path, _, _ in os.walk(self.folder, topdown=False)][:-1] if self.folder else []

    def remove(self):
        (self.folder / "cgroup.kill").write_text("1")
        eventually(lambda: "populated 0" in (self.folder / "cgroup.events").read_text(), "the cgroup is empty")
        for folder in [*self.inner(), self.folder]:
            folder.rmdir()
