"""A user's folder, outside the checkout."""

import os
import re
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ["RINGCHECK_SOURCE_DIR"])
BUILD = Path(os.environ["RINGCHECK_BUILD_DIR"])


def code_blocks(page):
    """The fenced blocks of a Markdown page, as (language, file name or "", text)."""
    fence = r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$'
    return re.findall(fence, (SOURCE / page).read_text(), re.MULTILINE | re.DOTALL)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Outside(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="ringcheck-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.environment = dict(os.environ)

    def attempt(self, *command, cwd=None):
        return subprocess.run(command, cwd=cwd or self.folder, env=self.environment, text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def output_of(self, *command, cwd=None):
        result = self.attempt(*command, cwd=cwd)
        self.assertEqual(result.returncode, 0, f"{command}\n{result.stdout}")
        return result.stdout

    def install(self):
        """Installs the build and then moves it, so that no path in it may be absolute."""
        self.output_of("cmake", "--install", BUILD, "--prefix", self.folder / "staged")
        prefix = (self.folder / "staged").rename(self.folder / "installed prefix")
        self.environment["CMAKE_PREFIX_PATH"] = str(prefix)
        return prefix
