"""Whatever other clients send, a held lock stays held, and other names can be taken."""

import contextlib
import random
import socket
import time
import unittest

from members import AMPLE, Members, eventually, ringcheck

HELLO = b"hello\t1\there\t1\n"


class BadInput(unittest.TestCase):
    """Each test runs beside a holder, whose request has the ID that the bad lines name."""

    @classmethod
    def setUpClass(cls):
        cls.members = cls.enterClassContext(Members(1, 4))
        cls.client = cls.enterClassContext(ringcheck.Client(cls.members.addresses))
        cls.guard = cls.client.acquire("held", value="mine")

    def tearDown(self):
        self.assertTrue(self.guard.valid())
        with ringcheck.Client(self.members.addresses) as other:
            holder = other.holder("held")
            self.assertEqual((holder.fence, holder.value), (self.guard.fence, "mine"))
            self.assertRaises(TimeoutError, other.acquire, "held", timeout=0)
            other.acquire("free", timeout=AMPLE).release()

    def connect(self, first=b""):
        opened = self.enterContext(socket.create_connection(("127.0.0.1", self.members.client_ports[0]), AMPLE))
        with contextlib.suppress(ConnectionError):
            opened.sendall(first)
        return opened

    def answers_until_closed(self, opened):
        answers = b""
        with contextlib.suppress(ConnectionError):
            while more := opened.recv(1 << 20):
                answers += more
        return answers.decode().splitlines()

    def test_a_malformed_line_ends_only_its_own_connection(self):
        first_lines = [b"renew", b"GET / HTTP/1.1\r", b"hello\t99\there\t1", b"hello\t1\t" + b"h" * 256 + b"\t1"]
        later_lines = [b"acquire", b"steal\t1", b"acquire\t-1\tx", b"acquire\tone\tx", b"release\t", b"keep\t1\t-5",
                       b"acquire\t9007199254740992\tx", b"keep\t1\t" + b"9" * 30, b"acquire\t1\t" + b"x" * 2048,
                       b"acquire\t1\theld\nacquire\t1\theld"]
        for line in first_lines + [HELLO + it for it in later_lines]:
            with self.subTest(line[:60]):
                self.assertRegex(self.answers_until_closed(self.connect(line + b"\n"))[-1], r"^error\t\S")

    def test_a_bad_name_or_value_ends_only_its_request(self):
        for fields in [b"", b"n" * 201, b"a\x00b", b"a\x1b[2J", b"\xff\xfe", b"x\t" + b"v" * 1025, b"x\t\x07"]:
            with self.subTest(fields[:20]), self.connect(HELLO + b"acquire\t1\t" + fields + b"\n") as opened:
                with opened.makefile("rb") as answers:
                    self.assertRegex(answers.readline() + answers.readline(), rb"\ninvalid\t1\t\w")
                    opened.sendall(b"try\t2\theld\n")
                    self.assertEqual(answers.readline(), b"held\t2\n")

    def test_ids_reach_no_other_connection(self):
        lines = "".join(f"keep\t{it}\t1\nrelease\t{it}\n" for it in range(20))
        with self.connect(HELLO + lines.encode() + b"try\t99\theld\n").makefile("rb") as answers:
            self.assertRegex(answers.readline() + answers.readline(), rb"\nheld\t99\n")

    def test_random_bytes_and_endless_lines(self):
        for seed in range(40):
            noise = random.Random(seed).randbytes(3000) if seed > 1 else b"x" * (8 << 20)
            with self.subTest(seed=seed), self.connect(HELLO * (seed % 2) + noise) as opened:
                with contextlib.suppress(OSError):
                    opened.shutdown(socket.SHUT_WR)
                self.assertNotIn("granted", "".join(self.answers_until_closed(opened)))

    def test_slow_clients_hold_nobody_up_and_are_closed(self):
        silent = [self.connect(it) for it in [b"", b"hel"] * 100]
        slow = self.connect(HELLO)
        for byte in b"try\t1\theld\n":
            self.client.acquire("free", timeout=AMPLE).release()
            slow.sendall(bytes([byte]))
            time.sleep(0.1)
        with slow.makefile("rb") as answers:
            self.assertRegex(answers.readline() + answers.readline(), rb"\nheld\t1\n")
        for opened in silent:
            self.answers_until_closed(opened)

    def test_a_flood_that_reads_no_answer_is_closed(self):
        flood = self.connect(HELLO)
        flood.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        with self.assertRaises(ConnectionError):
            for _ in range(5000):
                flood.sendall(b"renew\n" * 1000)

    def test_requests_beyond_the_limit_are_put_off_and_end_with_their_connection(self):
        with self.connect(HELLO + "".join(f"acquire\t{it}\theld\n" for it in range(1, 20_002)).encode()) as greedy:
            with greedy.makefile("rb") as answers:
                self.assertRegex(answers.readline() + answers.readline(), rb"\nlater\t\d+\t\w")
        eventually(lambda: self.members.status(0).get("waiting") == 0, "its requests end")


if __name__ == "__main__":
    unittest.main()
