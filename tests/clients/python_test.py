"""The Python client, against real members and against one whose answers the test writes."""

import gc
import itertools
import logging
import os
import signal
import socket
import subprocess
import tempfile
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from members import AMPLE, Members, drop_at_grant, eventually, ringcheck

logging.getLogger("ringcheck").addHandler(logging.NullHandler())


class ScriptedMember(unittest.TestCase):
    """The lease is 1,000 s, so the client renews only when it has to."""

    def setUp(self):
        self.pool = self.enterContext(ThreadPoolExecutor())
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.client = self.enterContext(ringcheck.Client(f"127.0.0.1:{listener.getsockname()[1]}"))
        self.asked = self.pool.submit(self.client.acquire, "job", timeout=AMPLE)
        self.socket = self.enterContext(listener.accept()[0])
        self.socket.settimeout(AMPLE)
        self.lines = self.enterContext(self.socket.makefile())
        self.assertEqual(self.next("hello"), ["1", socket.gethostname(), str(os.getpid())])
        self.id, _ = self.next("acquire")
        self.say("hello 1 1000000000 extra", "unknown line", "renewed 1")

    def next(self, kind):
        return next(line.split()[1:] for line in itertools.islice(self.lines, 20) if line.split()[0] == kind)

    def say(self, *lines):
        self.socket.sendall("".join(line.replace(" ", "\t") + "\n" for line in lines).encode())

    def granted(self):
        self.say(f"granted {self.id} {2**63 - 1} 900000000")
        return self.asked.result(AMPLE)

    def test_time_counts_from_the_sending_and_allows_for_a_slow_clock(self):
        time.sleep(0.5)
        guard = self.granted()
        self.assertEqual(guard.fence, 2**63 - 1)
        self.assertTrue(700 < guard.time_left() <= 900 * 0.89 - 0.5)
        self.next("renew")
        time.sleep(0.5)
        self.say("renewed 1000000000")
        eventually(lambda: guard.time_left() > 810, "it is renewed")
        self.assertLessEqual(guard.time_left(), 1000 * 0.89 - 0.5)

    def test_a_grant_with_little_time_is_renewed_first_and_asked_for_again_if_it_is_lost(self):
        self.say(f"granted {self.id} 7 600000000")
        self.next("renew")
        self.assertRaises(TimeoutError, self.asked.result, 0.5)
        self.say(f"lost {self.id} late", "renewed 900000000")
        self.assertEqual(self.next("release"), [self.id])
        self.id, _ = self.next("acquire")
        self.assertNotEqual(self.granted().fence, 7)

    def test_a_grant_that_renewals_do_not_make_usable_is_given_back(self):
        self.say("hello 1 400000", f"granted {self.id} 7 1000")
        while (line := self.lines.readline()) == "renew\n":
            self.say("renewed 1000")
        self.assertEqual(line, f"release\t{self.id}\n")

    def test_a_lost_lock_is_not_renewed_and_is_released_only_when_its_work_ends(self):
        with self.assertRaisesRegex(ringcheck.LockLost, "'job'"), self.granted() as guard:
            self.next("renew")
            self.say(f"lost {self.id} why", "renewed 1000000000")
            self.assertTrue(guard.lost.wait(AMPLE))
            self.assertEqual(self.lines.readline(), "renew\n")
            self.assertFalse(guard.valid())
            self.assertTrue(700 < guard.time_left() <= 900 * 0.89)
        self.assertEqual(self.next("release"), [self.id])

    def test_after_a_suspend_the_lock_is_lost_for_good(self):
        guard = self.granted()
        self.next("renew")
        with mock.patch("time.clock_gettime", lambda clock, real=time.clock_gettime: real(clock) + 850):
            self.say("renewed 9000000000")
            self.assertTrue(guard.lost.wait(AMPLE))
            self.assertEqual((guard.valid(), guard.time_left()), (False, 0))

    def test_a_guard_goes_by_the_clock_while_its_thread_is_held_up(self):
        guard = self.granted()
        with ringcheck._mutex, mock.patch("time.clock_gettime", return_value=ringcheck._now() + 850):
            seen = self.pool.submit(lambda: (guard.lost.wait(5), guard.valid(), guard.time_left()))
            self.assertEqual(seen.result(10), (True, False, 0))

    def test_a_holder_may_be_unknown(self):
        guard = self.granted()
        holder = self.pool.submit(self.client.holder, "kept")
        self.say(f"holder {self.next('who')[0]} 7   0 5  1")
        self.assertEqual(holder.result(AMPLE), ringcheck.Holder(7, "", None, 0, ""))
        self.assertTrue(guard.valid())

    def test_a_malformed_answer_is_named(self):
        self.say(f"granted {self.id} 1e9")
        self.assertRaisesRegex(ringcheck.LockError, "malformed line b'granted", self.asked.result, AMPLE)


class OneMember(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.members = cls.enterClassContext(Members(1, 4))

    def setUp(self):
        self.client = self.enterContext(ringcheck.Client(f" {self.members.addresses[0]} ,"))
        self.other = self.enterContext(ringcheck.Client(str(self.members.folder / "0/member.sock")))

    def test_a_name_has_one_holder_whom_others_can_see(self):
        with self.client.acquire("büro 1", value="a b:80") as guard:
            holder = self.other.holder("büro 1")
            self.assertEqual((holder.fence, holder.pid, holder.value), (guard.fence, os.getpid(), "a b:80"))
            for client in self.client, self.other:
                for timeout in 0, 0.3:
                    self.assertRaises(TimeoutError, client.acquire, "büro 1", timeout=timeout)
        self.assertFalse(guard.valid() or guard.lost.is_set())
        with self.other.acquire("büro 1", timeout=AMPLE) as later:
            self.assertGreater(later.fence, guard.fence)
            self.assertEqual(self.other.holder("büro 1").value, "")
        eventually(lambda: self.client.holder("büro 1") is None, "it is free")

    def test_many_locks_share_a_connection_and_outlast_a_lease(self):
        before = len(os.listdir("/proc/self/fd"))
        guards = [self.client.acquire(f"name-{it}") for it in range(300)]
        self.assertEqual(len(os.listdir("/proc/self/fd")), before + 1)
        self.assertFalse(guards[0].lost.wait(self.members.lease * 1.2))
        for guard in guards:
            with guard:
                self.assertTrue(guard.valid())

    def test_threads_take_turns(self):
        seen = []

        def enter(client):
            with client.acquire("turns") as guard:
                seen.append(guard.fence)
                time.sleep(0.001)
                seen.append(guard.fence)

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(enter, [self.client, self.other] * 50))
        self.assertEqual(seen, sorted([*set(seen)] * 2))

    def test_more_threads_can_ask_than_the_member_answers_at_once(self):
        with self.other.acquire("asked") as guard, ThreadPoolExecutor(40) as pool:
            self.members.members[0].send_signal(signal.SIGSTOP)
            holders = pool.map(self.client.holder, ["asked"] * 40)
            self.members.members[0].send_signal(signal.SIGCONT)
            self.assertEqual({it.fence for it in holders}, {guard.fence})

    def test_bad_arguments_cost_no_lock(self):
        with self.client.acquire("kept"):
            for name, more in [("", {}), ("a\nrelease\t1", {}), ("é" * 101, {}), ("\udc80", {}), ("a\x85", {}),
                               ("a", {"value": "v" * 3000}), ("a", {"timeout": -1})]:
                self.assertRaises(ValueError, self.client.acquire, name, **more)
            self.assertIsNotNone(self.client.holder("kept"))
        for servers in ["", "host", "host:0", "host:http", ":7100"]:
            self.assertRaisesRegex(ValueError, "HOST:PORT", ringcheck.Client, servers)

    def test_a_finalizer_may_release_and_close_while_the_client_is_at_work(self):
        def rows():
            with ringcheck.Client(self.members.addresses) as own, own.acquire("own"), self.client.acquire("abandoned"):
                try:
                    yield
                finally:
                    with self.assertRaisesRegex(ringcheck.LockError, "finalizer"):
                        own.holder("own")

        def collect_and_ask(connection, request, ask=ringcheck._Connection.ask):
            gc.collect()
            ask(connection, request)

        gc.disable()
        self.addCleanup(gc.enable)
        cycle = [rows()]
        cycle += cycle, next(cycle[0])
        del cycle
        with mock.patch.object(ringcheck._Connection, "ask", collect_and_ask):
            self.client.acquire("abandoned", timeout=AMPLE).release()
        self.other.acquire("own", timeout=AMPLE).release()

    def test_a_grant_that_was_lost_on_its_way_is_not_taken_for_a_holder(self):
        def client():
            return ringcheck.Client([drop_at_grant(self.members.client_ports[0]), *self.members.addresses])

        with client() as once, client() as brief:
            once.acquire("unseen", timeout=0).release()
            try:
                brief.acquire("unseen", timeout=0.5).release()  # On a slow machine, the lost grant is over by then.
            except ringcheck.LockError:
                pass

    def test_an_interrupted_wait_is_withdrawn(self):
        self.addCleanup(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, signal.default_int_handler))
        with self.other.acquire("interrupted"), self.assertRaises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.5)
            self.client.acquire("interrupted")
        self.other.acquire("interrupted", timeout=AMPLE).release()

    def test_closing_loses_what_is_held_and_ends_the_waits(self):
        guard = self.client.acquire("closed")
        with ThreadPoolExecutor() as pool:
            waiter = pool.submit(self.client.acquire, "closed")
            self.members.await_waiting(0, 1)
            self.client.close()
            self.assertRaisesRegex(ringcheck.LockError, "closed", waiter.result, AMPLE)
        self.assertTrue(guard.lost.is_set())
        with self.other.acquire("closed", timeout=AMPLE):
            self.assertEqual(guard.time_left(), 0)

    def test_a_forked_child_neither_holds_nor_releases_the_lock(self):
        with self.client.acquire("parent") as guard:
            if (child := os.fork()) == 0:
                is_right = False
                try:
                    held = guard.valid() or guard.time_left() > 0
                    guard.release()
                    self.client.acquire("child", timeout=AMPLE).release()
                    self.client.close()
                    is_right = not held
                finally:
                    os._exit(0 if is_right else 1)
            self.assertEqual(os.waitpid(child, 0)[1], 0)
            self.assertEqual(self.other.holder("parent").fence, guard.fence)

    def test_an_outage_is_not_taken_for_a_held_lock(self):
        nobody = f"127.0.0.1:{self.members.reserve_port()}"
        with ringcheck.Client([nobody]) as client, self.assertLogs("ringcheck"):
            for timeout in 0, 1:
                with self.assertRaisesRegex(ringcheck.LockError, f"{nobody}: .*refused"):
                    client.acquire("x", timeout=timeout)
        with ringcheck.Client([nobody, *self.members.addresses]) as client:
            client.acquire("x", timeout=0).release()

    def test_plain_tcp_stays_on_loopback(self):
        """No socket is opened."""
        with mock.patch("socket.getaddrinfo", return_value=[(socket.AF_INET, 0, 0, "", ("192.0.2.1", 1))]), \
                mock.patch("socket.socket", side_effect=OSError("dialled")):
            for insecure, words in [(False, "beyond loopback; give tls="), (True, "dialled")]:
                with ringcheck.Client("member.invalid:1", insecure=insecure) as client:
                    self.assertRaisesRegex(ringcheck.LockError, words, client.acquire, "x", timeout=0)


class Failover(unittest.TestCase):
    def test_a_holder_is_told_in_time_and_a_waiter_moves_on(self):
        with Members(3, 2) as members, ThreadPoolExecutor() as pool, ringcheck.Client(members.addresses) as client:
            guard = client.acquire("job")
            waiter = pool.submit(client.acquire, "job")
            members.await_waiting(0, 1)
            members.members[0].send_signal(signal.SIGSTOP)
            self.assertTrue(guard.lost.wait(AMPLE))
            successor = waiter.result(AMPLE)
            self.assertEqual(guard.time_left(), 0)
            self.assertGreater(successor.fence, guard.fence)

    def test_a_paused_member_is_left_and_is_not_taken_for_a_holder(self):
        """The lease is so long that no renewal is due. Only the third connection is answered in the pause."""
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        is_paused = threading.Event()

        def answer(opened, pauses):
            with opened, opened.makefile() as lines:
                for word, *fields in map(str.split, lines):
                    reply = {"hello": "hello 1 1000000000", "renew": "renewed 900000000"}.get(word, "")
                    if word == "acquire":
                        reply = f"granted {fields[0]} 7 900000000"
                    if not (pauses and is_paused.is_set()):
                        opened.sendall(reply.replace(" ", "\t").encode() + b"\n")

        def accept():
            for pauses in True, True, False:
                threading.Thread(target=answer, args=(listener.accept()[0], pauses), daemon=True).start()

        threading.Thread(target=accept, daemon=True).start()
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        with ringcheck.Client(address) as hasty, ringcheck.Client([address, address]) as patient:
            for client in hasty, patient:
                client.acquire("job").release()
            time.sleep(0.5)  # For the answers to their renewals.
            is_paused.set()
            with self.subTest("it moves on"):
                patient.acquire("job", timeout=20).release()
            self.assertRaises(ringcheck.LockError, hasty.acquire, "job", timeout=0.1)


class Tls(unittest.TestCase):
    def certify(self, name, authority=None, *extensions):
        signer = ["-CA", f"{authority}.pem", "-CAkey", f"{authority}.key", "-addext", "basicConstraints=CA:FALSE"]
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-noenc", "-subj", f"/CN={name}",
                        "-keyout", f"{name}.key", "-out", f"{name}.pem", *(signer if authority else []),
                        *(word for it in extensions for word in ("-addext", it))],
                       cwd=self.folder, check=True, capture_output=True)

    def files(self, authority, name):
        return ringcheck.Tls(*(self.folder / it for it in (f"{authority}.pem", f"{name}.pem", f"{name}.key")))

    def test_both_ends_are_verified(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for authority, client in ("ca", "worker"), ("other", "stranger"):
            self.certify(authority)
            self.certify(client, authority, "extendedKeyUsage=clientAuth")
        self.certify("member", "ca", "subjectAltName=IP:127.0.0.1")
        own, worker = self.files("ca", "member"), self.files("ca", "worker")
        with Members(1, 4, "--tls-ca", own.ca, "--tls-cert", own.certificate, "--tls-key", own.key) as members:
            [address] = members.addresses
            with ringcheck.Client(address, tls=worker) as client, ThreadPoolExecutor(8) as pool:
                list(pool.map(lambda it: client.acquire(f"{it % 9}", value="v" * 1000).release(), range(200)))
            for server, tls, words in [(address, self.files("other", "worker"), "certificate verify failed"),
                                       (f"localhost:{members.client_ports[0]}", worker, "mismatch"),
                                       (address, self.files("ca", "stranger"), "unknown ca"),
                                       (address, own, "could act as the member"), (address, None, "closed|reset|TLS")]:
                with self.subTest(words), ringcheck.Client(server, tls=tls) as client:
                    self.assertRaisesRegex(ringcheck.LockError, words, client.acquire, "x", timeout=5 if tls else 0)
        with self.assertRaisesRegex(ringcheck.LockError, "absent.pem"):
            ringcheck.Client(address, tls=self.files("absent", "worker"))


if __name__ == "__main__":
    unittest.main()
