"""What a client costs: free names from Python beside redis-py's lock, and another name beside 4,000 waiters.

Run it with Debian's Python, which has python3-redis. Its arguments are the path of ringcheck, and the rounds.
"""

import contextlib
import functools
import importlib
import itertools
import logging
import multiprocessing
import resource
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Callable, ContextManager, Iterator

sys.path.append(str(Path(__file__).resolve().parents[3] / "clients/python"))
# By name, since mypy would look for neither where it is.
redis = importlib.import_module("redis")
ringcheck = importlib.import_module("ringcheck")

CLIENTS = 3
SECONDS = 1.0
WAITERS = 4000

Locker = Callable[[str], ContextManager[object]]


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
    return ports


@contextlib.contextmanager
def running(*command: object) -> Iterator[int]:
    with subprocess.Popen([str(it) for it in command], stdout=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.kill()


def cpu_seconds(pids: list[int]) -> float:
    """Of all their threads, by the scheduler's count of nanoseconds."""
    counts = [it for pid in pids for it in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(it.read_text().split()[0]) for it in counts) / 1e9


def redis_locker(port: int) -> Locker:
    return functools.partial(redis.Redis("127.0.0.1", port).lock, timeout=10)


def our_locker(port: int) -> Locker:
    return functools.partial(ringcheck.Client(f"127.0.0.1:{port}").acquire, timeout=60)


def take_free_names(connect: Callable[[int], Locker], port: int) -> tuple[int, float]:
    """How many it took and released in `SECONDS`, and the CPU time that this process needed."""
    lock = connect(port)
    prefix = f"{multiprocessing.current_process().pid}-{time.time()}"
    with lock(prefix):
        pass
    end, cpu = time.monotonic() + SECONDS, time.process_time()
    for count in itertools.count(1):
        with lock(f"{prefix}-{count}"):
            if time.monotonic() > end:
                break
    return count, time.process_time() - cpu


def race(connect: Callable[[int], Locker], ports: list[int], servers: list[int]) -> tuple[float, float, float]:
    """With a process for each port: names a second, and the CPU microseconds for each in clients and in servers."""
    before = cpu_seconds(servers)
    with multiprocessing.Pool(len(ports)) as pool:
        counts, times = zip(*pool.starmap(take_free_names, [(connect, port) for port in ports], chunksize=1))
    names = sum(counts)
    return names / SECONDS, sum(times) / names * 1e6, (cpu_seconds(servers) - before) / names * 1e6


@contextlib.contextmanager
def waiters(port: int) -> Iterator[None]:
    """Each has a connection of its own, and waits for the same name."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(our_locker(port)("wanted"))
        for _ in range(WAITERS):
            waiter = stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=60))
            waiter.sendall(b"hello\t1\tbench\t1\nacquire\t1\twanted\nrenew\n")
            with waiter.makefile() as answers:
                if [answers.readline().split("\t")[0] for _ in range(2)] != ["hello", "renewed"]:
                    sys.exit("the member does not let a client wait")
        yield


def table(title: str, runs: dict[str, list[tuple[float, float, float]]]) -> None:
    print(f"\n| {title} | Names/s | Of the first | Client CPU/name | Server CPU/name | Of the first |")
    print("|---|--:|--:|--:|--:|--:|")
    rows = {name: [median(column) for column in zip(*each)] for name, each in runs.items()}
    first = next(iter(rows.values()))
    for name, (rate, client, server) in rows.items():
        print(f"| {name} | {rate:.0f} | {rate / first[0]:.2f} | {client:.0f} us | {server:.0f} us "
              f"| {server / first[2]:.2f} |", flush=True)


def main(program: str, rounds: int) -> None:
    logging.disable(logging.WARNING)  # Or the client would say that the members are still starting.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    redis_port, *ports = free_ports(7)
    peers, ports = ",".join(f"127.0.0.1:{port}" for port in ports[:3]), ports[3:]
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ringcheck-bench-"))
        server = stack.enter_context(
            running("redis-server", "--bind", "127.0.0.1", "--port", redis_port, "--save", "", "--dir", folder))
        members = [stack.enter_context(running(program, "serve", "--id", member, "--peers", peers, "--state-dir",
                                               f"{folder}/{member}", "--client-listen", f"127.0.0.1:{port}"))
                   for member, port in enumerate(ports)]
        for port in ports:
            our_locker(port)("ready").__exit__(None, None, None)

        # Member 0 leads, and needs no message for its own clients' names. So all clients ask member 1.
        for clients in 1, CLIENTS:
            theirs, ours = zip(*((race(redis_locker, [redis_port] * clients, [server]),
                                  race(our_locker, [ports[1]] * clients, members)) for _ in range(rounds)))
            table(f"Free names, {clients} Python process{'es' * (clients > 1)}",
                  {"redis-py's lock": list(theirs), "ringcheck.py, 3 members": list(ours)})

        alone = [race(our_locker, [ports[1]], members) for _ in range(rounds)]
        with waiters(ports[1]):
            beside = [race(our_locker, [ports[1]], members) for _ in range(rounds)]
        table("Another name", {"No waiter": alone, f"{WAITERS:,} waiters": beside})


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
