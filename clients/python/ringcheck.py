"""A client for ringcheck's named locks, for Python 3.9 or later on Linux.

    with ringcheck.Client("127.0.0.1:7100") as client:
        with client.acquire("backup") as guard:
            while guard.valid() and work_left():
                write_next_part(fence=guard.fence)

It needs only the standard library, and may be copied. docs/client-protocol.md has the protocol.
"""

from __future__ import annotations

import _thread
import collections
import contextlib
import ipaddress
import itertools
import logging
import math
import os
import re
import select
import socket
import ssl
import threading
import time
import weakref
from dataclasses import dataclass
from typing import Callable, Iterable

__all__ = ["Client", "Guard", "Holder", "LockError", "LockLost", "Tls"]

_VERSION = "1"
_SLOWEST_CLOCK = 0.89  # NTP can slow CLOCK_BOOTTIME to this share of its rate.
_PATIENCE = 3.0  # Seconds that a member has to answer.
_RENEWALS = 8  # In one lease.
_FRESH = 2 / 3  # The share of a lease that a grant must leave before it is used.
_LONGEST_ANSWER = 65536
_LONGEST_PAUSE = 1.0

_log = logging.getLogger("ringcheck")
# For the state of all clients. Nothing blocks under it. It is an RLock only so that `_is_reentered` can ask it.
_mutex = threading.RLock()
_deferred: collections.deque[Callable[[], None]] = collections.deque()
_all_connections: weakref.WeakSet[_Connection] = weakref.WeakSet()


class LockError(Exception):
    """No member can serve this client, or the client is closed."""


class LockLost(LockError):
    """The lock was lost before its `with` block ended."""


@dataclass(frozen=True)
class Tls:
    """PEM files: the cluster's authority, and this client's certificate and key."""

    ca: str | os.PathLike[str]
    certificate: str | os.PathLike[str]
    key: str | os.PathLike[str]


@dataclass(frozen=True)
class Holder:
    """Who has a name, and for how many seconds they have had it. If `pid` is None, the host and value are unknown."""

    fence: int
    host: str
    pid: int | None
    age: float
    value: str


class _Loss(threading.Event):
    """A lock's loss. It reads the clock and waits for no mutex, so it is right whatever holds up the other threads."""

    def __init__(self, connection: _Connection) -> None:
        super().__init__()
        self.deadline = math.inf  # Until it is lost. Later renewals are not for this lock.
        self.is_released = False
        self._connection = connection
        self._gate = threading.Lock()  # Unlocked to wake a waiter, which wakes the next.
        self._gate.acquire()

    def set(self) -> None:
        if not self.is_released:
            # Read in this order, a deadline from after another thread's call never replaces that call's.
            self.deadline = min(self._connection.deadline, self.deadline)
        if self.deadline < math.inf:
            with contextlib.suppress(RuntimeError):
                self._gate.release()

    def is_set(self) -> bool:
        if _now() >= self._connection.loss_time():
            self.set()
        return self.deadline < math.inf

    def wait(self, timeout: float | None = None) -> bool:
        end = math.inf if timeout is None else _now() + timeout
        while not self.is_set() and (now := _now()) < end:
            due = math.inf if self.is_released else self._connection.loss_time()
            # The wait does not count a suspend, so it is short.
            if self._gate.acquire(timeout=max(min(end - now, due - now, _LONGEST_PAUSE), 0)):
                self.set()
        return self.is_set()


class Guard:
    """A lock that is held. The end of its `with` block releases it, and raises `LockLost` if it was lost.

    `fence` is larger than that of every earlier holder: send it with each write.
    `lost` is set if the lock cannot be kept. Stop the work within `time_left()`, and then release it.
    Any thread, signal handler or finalizer may use it.
    """

    def __init__(self, connection: _Connection, request: _Request, fence: int) -> None:
        self.name = request.name
        self.fence = fence
        self.lost = _Loss(connection)
        self._connection = connection
        self._id = request.id

    def valid(self) -> bool:
        """Whether it is neither lost nor released at this instant, by the clock. Once false, it stays false."""
        return not (self.lost.is_set() or self.lost.is_released)

    def time_left(self) -> float:
        """Seconds for which nobody else can get the lock. Renewals extend that until it is lost."""
        left = min(self._connection.deadline, self.lost.deadline) - _now()
        return 0.0 if self.lost.is_released else max(left, 0.0)

    def release(self) -> None:
        """Hands the lock on. Later calls do nothing."""
        self.lost.is_set()  # A loss by the clock is recorded first.
        self.lost.is_released = True
        _under_mutex(lambda: self._connection.release(self._id))

    def __enter__(self) -> Guard:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.release()
        if self.lost.is_set() and error is None:
            raise LockLost(f"the lock {self.name!r} with fence {self.fence} was lost while it was in use")


class Client:
    """Takes any number of locks over one connection. Any thread may call it; a signal handler, only `close`.

    `servers` has the HOST:PORT of each member's --client-listen, in a list or with commas. The path of a member.sock
    will do too. Beyond loopback it needs `tls`, or else `insecure`. If the member fails, its locks are lost, and
    waiting requests move to the next one; the logger "ringcheck" says why. A forked child holds none of the locks.
    """

    def __init__(self, servers: str | Iterable[str], *, tls: Tls | None = None, insecure: bool = False) -> None:
        listed = servers.split(",") if isinstance(servers, str) else servers
        self._servers = [_Server(it.strip()) for it in listed if it.strip()]
        if not self._servers:
            raise ValueError("there is no server; give the HOST:PORT of a member's --client-listen")
        self._context = _context_for(tls) if tls else None
        self._insecure = insecure
        self._is_closed = False
        self._turn = 0  # Counts the moves from one server to the next.
        self._connections: list[_Connection] = []  # The last takes new requests. The others end with their locks.
        weakref.finalize(self, _let_end, self._connections)

    def acquire(self, name: str, *, value: str = "", timeout: float | None = None) -> Guard:
        """Waits for the lock, also through an outage. Others can read `value`, such as a leader's address.

        Raises `TimeoutError` if it is still held after `timeout` seconds; 0 asks once.
        Raises `LockError` if no member says so within 3 more seconds, or if all refuse this client.
        """
        if timeout is not None and not timeout >= 0:
            raise ValueError(f"the timeout is {timeout}; give seconds from 0 up, or None")
        _check_text("value", value, 0, 1024)
        request = self._ask("try" if timeout == 0 else "acquire", name, value, timeout or math.inf)
        if not request.guard and request.doubt and not self._is_held_by_another(name):
            if timeout:
                raise LockError(f"a grant of {name!r} that was lost with its connection may still hold it")
            request = self._ask("acquire", name, value, request.doubt)
        if not request.guard:
            raise TimeoutError(f"the lock {name!r} was not free within {timeout} s")
        return request.guard

    def holder(self, name: str) -> Holder | None:
        """Who has the name, or None if it is free. Raises `LockError` if no member serves."""
        return self._ask("who", name, "", math.inf).holder

    def close(self) -> None:
        """A lock that is still held is lost, and the next holder waits until its time is over."""
        self._is_closed = True
        _under_mutex(self._close_connections)
        for connection in [] if _is_reentered() else self._connections[:]:
            if connection.running.acquire(timeout=_PATIENCE):
                connection.running.release()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _close_connections(self) -> None:
        for connection in self._connections:
            connection.close()

    def _is_held_by_another(self, name: str) -> bool:
        holder = self.holder(name)
        return holder is not None and (holder.host, holder.pid) != (socket.gethostname(), os.getpid())

    def _ask(self, verb: str, name: str, value: str, timeout: float) -> _Request:
        """Repeats a request until a member answers it or the time is over."""
        _check_text("name", name, 1, 200)
        if _is_reentered():
            raise LockError("a signal handler or finalizer cannot wait for a member; ask from ordinary code")
        start = _now()
        end = start + timeout
        failures = 0
        may_be_granted = False
        while True:
            request = _Request(verb, name, value)
            connection = self._attempt(request, end)
            server = connection.server
            if request.invalid:
                raise ValueError(request.invalid)
            if request.is_settled:
                request.doubt = 2 * connection.lease / _SLOWEST_CLOCK if may_be_granted else 0.0
                return request
            if verb == "acquire" and _now() >= end and not connection.is_retired:
                # Silence may be an outage, so only a member's word shows that the name is held.
                verb, start, end = "try", _now(), _now() + _PATIENCE
                continue
            may_be_granted |= connection.was_opened
            if server.problem != server.logged:
                server.logged = server.problem
                _log.warning("ringcheck member %s: %s", server.text, server.problem or "no answer yet")
            failures += 1
            rounds, rest = divmod(failures, len(self._servers))
            is_hopeless = (verb != "acquire" and _now() >= start + _PATIENCE) or all(it.refuses for it in self._servers)
            if _now() >= end or (rest == 0 and is_hopeless):
                causes = "; ".join(f"{it.text}: {it.problem or 'no answer yet'}" for it in self._servers)
                raise LockError(f"no member can serve {name!r}: {causes}")
            if rest == 0:
                time.sleep(max(min(0.05 * rounds, _LONGEST_PAUSE, end - _now()), 0))

    def _attempt(self, request: _Request, end: float) -> _Connection:
        """Asks one member. Unless that leaves `request` with a valid guard, it is withdrawn."""
        connection = None
        try:
            with _mutex:
                connection = self._connection()
                connection.ask(request)
            _run_deferred()
            request.done.acquire(timeout=min(max(end - _now(), 0), threading.TIMEOUT_MAX))
            with _mutex:
                if request.guard and not request.guard.valid():
                    request.guard, request.is_settled = None, False
                    connection.server.problem = "the lock was lost before it could be used"
                if not request.guard:
                    connection.release(request.id)
            _run_deferred()
            return connection
        except BaseException:  # Such as KeyboardInterrupt, after which nobody would release the lock.
            _under_mutex(lambda: connection.release(request.id) if connection else None)
            raise

    def _connection(self) -> _Connection:
        if self._is_closed:
            raise LockError("the client is closed")
        if self._connections and not self._connections[-1].is_retired:
            return self._connections[-1]
        self._turn += bool(self._connections)
        server = self._servers[self._turn % len(self._servers)]
        connection = _Connection(server, self._context, self._insecure)
        self._connections[:] = [it for it in self._connections if not it.has_ended] + [connection]
        return connection


class _Server:
    """An address, and what went wrong there last."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.problem = ""
        self.logged = ""
        self.refuses = False  # The problem is one of configuration, so waiting does not help.
        host, _, port = text.rpartition(":")
        self.host = host.removeprefix("[").removesuffix("]")
        self.port = int(port) if re.fullmatch("[0-9]{1,5}", port) else 0
        if "/" not in text and not (self.host and 0 < self.port < 65536):
            raise ValueError(f"{text!r} is no server; give HOST:PORT, or the path of a member.sock")

    def dial(self, context: ssl.SSLContext | None, insecure: bool) -> socket.socket:
        if "/" in self.text:
            return _connected(socket.AF_UNIX, self.text)
        failure: OSError = ConnectionError("it has no address")
        for family, _, _, _, address in socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM):
            if not (context or insecure or ipaddress.ip_address(address[0]).is_loopback):
                raise LockError(f"{address[0]} is beyond loopback; give tls=, or else insecure=True")
            try:
                plain = _connected(family, address)
            except OSError as error:
                failure = error
                continue
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return context.wrap_socket(plain, server_hostname=self.host) if context else plain
        raise failure


class _Request:
    """One request on one connection."""

    _ids = itertools.count(1)

    def __init__(self, verb: str, name: str, value: str) -> None:
        self.id = next(self._ids)
        self.verb = verb
        self.name = name
        self.value = value
        self.sent = _now()
        self.done = threading.Lock()  # Unlocked when the wait is over. That is cheaper than an Event.
        self.done.acquire()
        self.is_settled = False  # The answer is final, so it is not asked again.
        self.doubt = 0.0  # If an earlier attempt may have been granted unseen: seconds in which that grant ends.
        self.invalid = ""
        self.guard: Guard | None = None
        self.holder: Holder | None = None


class _Connection:
    """One socket to a member, and the thread that opens it, reads it and renews its locks.

    Callers write to it themselves, which saves waking that thread. Methods need `_mutex`,
    except for `loss_time`, and for `_run` and `_serve`, which take it.
    """

    def __init__(self, server: _Server, context: ssl.SSLContext | None, insecure: bool) -> None:
        self.server = server
        self.deadline = 0.0
        self.was_opened = False
        self.is_retired = False  # It takes no more requests, and ends with the last that it has.
        self.has_ended = False
        self.lease = 0.0
        self._socket: socket.socket | None = None
        self._unsent = bytearray()
        self._waiting: dict[int, _Request] = {}
        self._unconfirmed: dict[int, int] = {}  # The fences of waiting requests, granted with too little time to use.
        self._unconfirmed_since = 0.0
        self._guards: dict[int, Guard] = {}
        self._renewals: collections.deque[float] = collections.deque()  # When each unanswered one was sent.
        self._last_renewal = 0.0
        self._send(f"hello\t{_VERSION}\t{socket.gethostname()}\t{os.getpid()}")
        self._renew()
        self.running = threading.Lock()  # Unlocked when it has ended.
        self.running.acquire()
        # Thread.start would wait for the new thread, in which a finalizer may be waiting for `_mutex`.
        _thread.start_new_thread(self._run, (context, insecure))
        _all_connections.add(self)

    def ask(self, request: _Request) -> None:
        self._waiting[request.id] = request
        self._send(f"{request.verb}\t{request.id}\t{request.name}" + (f"\t{request.value}" if request.value else ""))

    def release(self, request_id: int) -> None:
        self._unconfirmed.pop(request_id, None)
        if self._guards.pop(request_id, None) or self._waiting.pop(request_id, None):
            self._send(f"release\t{request_id}")

    def close(self) -> None:
        self._retire()
        self._lose_all()
        self._guards.clear()  # They are not released, since their work may still run.
        self._renew()  # Its answer wakes the thread, and shows that the member has read each release.

    def disown(self) -> None:
        """Ends a forked child's copy, and sends nothing: the locks are still the parent's."""
        self.deadline = 0.0
        self._end()

    def loss_time(self) -> float:
        """Locks count as lost this much before the deadline, so that their work has time to stop."""
        return self.deadline - self.lease / _RENEWALS

    def _lose_all(self) -> None:
        for guard in self._guards.values():
            guard.lost.set()

    def _send(self, line: str) -> None:
        if not self.has_ended:
            self._unsent += f"{line}\n".encode()
            self._flush()

    def _flush(self) -> None:
        """What does not fit waits for the thread, which also notices a broken socket."""
        try:
            if self._socket and self._unsent:
                del self._unsent[:self._socket.send(self._unsent)]
        except OSError:
            pass
        except BaseException:  # Such as KeyboardInterrupt. What was sent is unknown, and must not be sent twice.
            self._end()
            raise

    def _renew(self) -> None:
        self._last_renewal = _now()
        self._renewals.append(self._last_renewal)
        self._send("renew")

    def _retire(self) -> None:
        self.is_retired = True
        for request in list(self._waiting.values()):
            self.release(request.id)
            request.done.release()

    def _fail(self, problem: str, refuses: bool = False) -> None:
        if not self.is_retired:
            self.server.problem, self.server.refuses = problem, refuses
        self._retire()

    def _end(self) -> None:
        if not self.has_ended:
            self.has_ended = True
            self.running.release()
        self._retire()
        self._lose_all()
        if self._socket:
            self._socket.close()
        self._socket = None

    def _run(self, context: ssl.SSLContext | None, insecure: bool) -> None:
        try:
            self._serve(self.server.dial(context, insecure))
        except (OSError, LockError, ValueError) as error:
            merely_ended = isinstance(error, (ssl.SSLEOFError, ssl.SSLZeroReturnError, ssl.SSLSyscallError))
            bad_tls = isinstance(error, ssl.SSLError) and not merely_ended
            with _mutex:
                self._fail(str(error), refuses=bad_tls or not isinstance(error, OSError))
        finally:
            _under_mutex(self._end)

    def _serve(self, opened: socket.socket) -> None:
        opened.setblocking(False)
        poller = select.poll()
        poller.register(opened, select.POLLIN)
        unread = b""
        with _mutex:
            self._socket, self.was_opened = opened, True
            # Nothing is sent yet, and the member's time to answer starts here.
            self._renewals = collections.deque(_now() for _ in self._renewals)
        next_tick = 0.0
        while True:
            with _mutex:
                if self.has_ended:
                    return
                *lines, unread = (unread + _receive(opened)).split(b"\n")
                for line in lines:
                    self._take(line)
                if len(unread) > _LONGEST_ANSWER or (lines and not self.lease):
                    raise LockError(f"it does not speak version {_VERSION} of ringcheck's client protocol")
                now = _now()
                if now >= next_tick and self.lease:
                    next_tick = now + min(self.lease / _RENEWALS, 1.0)
                    self._tick(now)
                is_silent = bool(self._renewals) and now - self._renewals[0] > _PATIENCE
                if is_silent:
                    self._fail(f"no answer within {_PATIENCE:g} s")
                is_needed = not self.is_retired or self._guards or self._waiting
                if not is_needed and (is_silent or not (self._renewals or self._unsent)):
                    return
                self._flush()
                poller.modify(opened, select.POLLIN | (select.POLLOUT if self._unsent else 0))
            _run_deferred()
            poller.poll((next_tick - now if self.lease else 0.1) * 1000 * _SLOWEST_CLOCK)

    def _tick(self, now: float) -> None:
        """Renews what is held, and finds out whether a member that owes an answer is still there."""
        if self._unconfirmed and now - self._unconfirmed_since > self.lease:
            self._fail("its answers leave too little time to use a lock")
        is_due = now - self._last_renewal >= self.lease
        if self._guards or self._unconfirmed or any(
                is_due or it.verb != "acquire" or it.sent > self._last_renewal for it in self._waiting.values()):
            self._renew()

    def _take(self, line: bytes) -> None:
        kind, *fields = line.decode(errors="replace").split("\t")
        try:
            if kind == "error":
                raise LockError(fields[0])
            if kind == "hello" and fields[0] == _VERSION:
                self.lease = _seconds(fields[1])
            elif kind == "renewed":
                self._renewed(self._renewals.popleft(), _seconds(fields[0]))
            elif kind in ("granted", "held", "free", "holder", "later", "invalid", "lost"):
                self._answered(kind, int(fields[0]), fields[1:])
        except (IndexError, ValueError):
            raise LockError(f"it sent the malformed line {line[:80]!r}") from None

    def _renewed(self, sent: float, seconds: float) -> None:
        if seconds == 0:
            self._fail("it cannot serve; 'ringcheck status' says why")
            return
        if not self.is_retired:
            self.server.problem, self.server.refuses = "", False
        self._extend(sent, seconds)

    def _extend(self, sent: float, seconds: float) -> None:
        """The timing rule: the time counts from when the request was sent, however late its answer is."""
        now = _now()
        if now >= self.loss_time():
            self._lose_all()
        self.deadline = max(self.deadline, sent + seconds)
        if self.deadline - now < self.lease * _FRESH:
            return
        while self._unconfirmed:
            request_id, fence = self._unconfirmed.popitem()
            request = self._waiting.pop(request_id)
            request.guard = self._guards[request_id] = Guard(self, request, fence)
            request.is_settled = True
            request.done.release()

    def _answered(self, kind: str, request_id: int, fields: list[str]) -> None:
        if kind == "lost" and request_id in self._guards:
            self._guards[request_id].lost.set()
        request = self._waiting.get(request_id)
        if request is None:
            return
        if kind == "granted":
            if not self._unconfirmed:
                self._unconfirmed_since = _now()
            self._unconfirmed[request_id] = int(fields[0])
            self._extend(request.sent, _seconds(fields[1]))
            if self._unconfirmed and not self._renewals:
                self._renew()
            return
        if kind == "later":
            self.server.problem, self.server.refuses = fields[0], False
            self.is_retired = True  # The other requests keep their places here.
        elif kind == "holder":
            pid = int(fields[2]) if fields[2] else None
            request.holder = Holder(int(fields[0]), fields[1], pid, int(fields[3]) / 1e6, fields[5])
        elif kind == "invalid":
            request.invalid = fields[0]
        elif kind == "lost":
            self.release(request_id)
        self._waiting.pop(request_id, None)
        request.is_settled = kind not in ("later", "lost")
        request.done.release()


def _is_reentered() -> bool:
    """Whether a signal handler or the garbage collector has interrupted this thread under `_mutex`."""
    return bool(_mutex._is_owned())  # type: ignore[attr-defined]


def _under_mutex(action: Callable[[], None]) -> None:
    """Runs it now, or if that would re-enter `_mutex`, when the interrupted code is done."""
    _deferred.append(action)
    _run_deferred()


def _run_deferred() -> None:
    while _deferred and not _is_reentered():
        with _mutex:
            while _deferred:
                _deferred.popleft()()


def _now() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def _seconds(microseconds: str) -> float:
    """As much of a member's time as this clock may count."""
    return int(microseconds) / 1e6 * _SLOWEST_CLOCK


def _check_text(what: str, text: str, least: int, most: int) -> None:
    """A line that the member cannot read would cost all the connection's locks."""
    if not least <= len(text.encode()) <= most or re.search("[\0-\x1f\x7f]", text):
        raise ValueError(f"a lock's {what} is {least} to {most} bytes with no control character, not {text[:60]!r}")


def _context_for(tls: Tls) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    try:
        context.load_verify_locations(tls.ca)
        context.load_cert_chain(tls.certificate, tls.key)
    except OSError as error:
        raise LockError(f"cannot load {tls}: {error}") from error
    return context


def _connected(family: int, address: str | tuple[object, ...]) -> socket.socket:
    opened = socket.socket(family, socket.SOCK_STREAM)
    try:
        opened.settimeout(_PATIENCE)
        opened.connect(address)
    except OSError:
        opened.close()
        raise
    return opened


def _receive(opened: socket.socket) -> bytes:
    """It asks for more than a TLS record holds, so OpenSSL keeps back nothing that poll would miss."""
    with contextlib.suppress(BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
        if data := opened.recv(65536):
            return data
        raise ConnectionError("it closed the connection")
    return b""


def _let_end(connections: list[_Connection]) -> None:
    """For a client that nobody closed. The garbage collector can call it under `_mutex`, so it does without."""
    for connection in connections:
        connection.is_retired = True


def _in_forked_child() -> None:
    for connection in _all_connections:
        connection.disown()
    _mutex.release()


os.register_at_fork(before=_mutex.acquire, after_in_parent=_mutex.release, after_in_child=_in_forked_child)
