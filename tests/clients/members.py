"""Members that listen for clients on loopback, links that can be cut, and the Python client."""

import contextlib
import socket
import sys
import threading
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
sys.path += [str(SOURCE / "tests/lock"), str(SOURCE / "clients/python")]

import ringcheck  # noqa: E402
from serving import AMPLE, LOCK_ONLY, Cluster, children_of, drop_at_grant, eventually  # noqa: E402

__all__ = ["AMPLE", "LOCK_ONLY", "SOURCE", "Members", "children_of", "drop_at_grant", "eventually", "ringcheck"]


class Members(Cluster):
    """Whoever is in `cut_off` sends and receives nothing over its links. As with TCP, the bytes come afterwards."""

    def __init__(self, size, lease, *flags):
        super().__init__(lease)
        self.size = size
        self.flags = flags
        self.client_ports = [self.reserve_port() for _ in range(size)]
        self.addresses = [f"127.0.0.1:{port}" for port in self.client_ports]
        self.cut_off = set()
        self.last_dialled = {}
        self.cleanup.callback(self.cut_off.clear)
        self.peers = [[f"127.0.0.1:{self.ports[other]}" if other == member else
                       self.link(member, other, self.ports[other], ends={member, other})
                       for other in range(size)] for member in range(size)]

    def __enter__(self):
        try:
            for member in range(self.size):
                self.boot(member)
            self.await_service(*range(self.size))
        except BaseException:
            self.__exit__(*sys.exc_info())
            raise
        return self

    def boot(self, member):
        with open(self.folder / f"{member}.out", "a") as output:
            self.members[member] = self.spawn(
                "serve", "--id", member, "--peers", ",".join(self.peers[member]), "--state-dir", member,
                "--lease", f"{self.lease}s", "--client-listen", self.addresses[member], *self.flags,
                stdout=output, program=LOCK_ONLY)

    def servers_for(self, client, first=0):
        """Addresses whose links are cut with `client`. A member that is cut off keeps its clients."""
        order = [(first + it) % self.size for it in range(self.size)]
        return ",".join(self.link(client, member, self.client_ports[member], ends={client}) for member in order)

    def link(self, source, target, port, ends):
        listener = self.cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.cleanup.callback(listener.shutdown, socket.SHUT_RDWR)

        def copy(near, far):
            data = True
            with contextlib.suppress(OSError):
                while data:
                    data = b""
                    with contextlib.suppress(OSError):
                        data = near.recv(65536)
                    while ends & self.cut_off:
                        time.sleep(0.05)
                    far.sendall(data)
            with contextlib.suppress(OSError):
                far.shutdown(socket.SHUT_WR)

        def carry(near):
            with near, contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
                self.last_dialled[source] = target
                for end in near, far:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                back = threading.Thread(target=copy, args=(far, near), daemon=True)
                back.start()
                copy(near, far)
                back.join()

        def accept():
            with contextlib.suppress(OSError):
                while True:
                    threading.Thread(target=carry, args=(listener.accept()[0],), daemon=True).start()

        threading.Thread(target=accept, daemon=True).start()
        return f"127.0.0.1:{listener.getsockname()[1]}"
