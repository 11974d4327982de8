"""`lock` and `status` as clients that do not vote, with flock's forms, --hold-for and who holds a name."""

import json
import os
import socket
import ssl
import subprocess
import threading
import time
import unittest
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTERM

from confinement import require
from serving import (AMPLE, FAILED, LOCK_ONLY, LOST, UNAVAILABLE, WITNESS, Case, Cluster, OneMember, Relay,
                     drop_at_grant, eventually, supervisor_of)

# It ignores SIGTERM, and so does a child that has left its group.
STUBBORN = WITNESS + "trap '' TERM; setsid sleep 100 &\n"
RUNS_ON = "\necho running; sleep 100"


class Served(Cluster):
    """Member I takes clients at `servers[I]`."""

    def __init__(self, *flags, lease=2, size=3, relayed=False):
        super().__init__(lease, relayed)
        self.flags, self.size = flags, size
        self.client_ports = [self.reserve_port() for _ in range(size)]
        self.servers = [f"127.0.0.1:{port}" for port in self.client_ports]

    def start(self, member):
        super().start(member, "--client-listen", self.servers[member], *self.flags, size=self.size, program=LOCK_ONLY)

    def form(self):
        for member in range(self.size):
            self.start(member)
        self.await_service(*range(self.size))

    def client(self, servers, script, *flags, name="job"):
        return self.spawn("lock", "--server", ",".join(servers), *flags, name, "sh", "-c", script, program=LOCK_ONLY)

    def holder(self, servers, script, *flags, name="job"):
        wrapper = self.client(servers, script + RUNS_ON, *flags, name=name)
        line = wrapper.stdout.readline()
        assert line == "running\n", line
        return wrapper

    def ask(self, *words):
        return self.run(*words, executable=LOCK_ONLY)

    def who(self, member, name="job"):
        return json.loads(self.ask("status", name, "--server", self.servers[member], "--json")[1])


class Flock(OneMember):
    def lock(self, *words, **environment):
        return self.cluster.run("lock", *words, executable=LOCK_ONLY,
                                env=os.environ | {"RINGCHECK_STATE_DIR": "0", "SHELL": ""} | environment)

    def test_its_forms_work(self):
        for words in ["x echo ran", "-x x echo ran", "-e -n x echo ran", "-xn /var/lock/x echo ran", "--nb x echo ran",
                      "--exclusive --nonblocking x echo ran", "-w5 x echo ran", "-nE 3 x echo ran", "-- x echo ran",
                      "--wait=1.5 x echo ran", "-n -w 1 -n x echo ran", "x -w 1d -- echo ran", "-- -x echo ran",
                      "--timeout 5min -o x echo ran", "9 echo ran"]:
            self.assertEqual(self.lock(*words.split()), (0, "ran\n"), words)
        for words in ["x", "-c"], ["-n", "x", "--command"], ["--", "x", "-c"]:
            self.assertEqual(self.lock(*words, "echo $0 | tr a-z A-Z"), (0, "/BIN/SH\n"), words)
        self.assertEqual(self.lock("x", "-c", "echo $0", SHELL="bash"), (0, "bash\n"))
        self.assertEqual(self.lock("x", "printf", "%s|", "-n", "-c", "--", "--help"), (0, "-n|-c|--|--help|"))
        self.assertEqual(self.lock("--state-dir", 0, "x", "true", RINGCHECK_STATE_DIR="elsewhere"), (0, ""))
        self.assertIn("/var/lib/ringcheck", self.lock("--help")[1])

    def test_those_that_cannot_work_are_refused_by_name(self):
        for words, text in [("-s x true", "--shared"), ("-ns x true", "--shared"), ("-u 9", "--unlock"),
                            ("-F x true", "--no-fork"), ("--fcntl x true", "--fcntl"), ("-n 9", "descriptor"),
                            ("x -c echo ran", "in quotes"), ("--hold-for soon x true", "such as"),
                            (f"--value {'v' * 1025} x true", "1024 bytes"), ("--server nowhere x true", "HOST:PORT")]:
            status, output = self.lock(*words.split())
            self.assertEqual(status, FAILED, words)
            self.assertIn(text, output)

    def test_a_command_that_cannot_start_keeps_nothing(self):
        for command, status in ("/no/such", 127), ("/", 126), ("false", 1):
            self.assertEqual(self.lock("-n", "-E", 9, "--hold-for", "1d", "typo", command)[0], status)
        self.assertEqual(self.lock("-n", "-E", 9, "typo", "true"), (9, ""))

    def test_the_reason_for_an_error_is_passed_on(self):
        status, output = self.lock("x", "bash", "-c", "echo nonsense >&50; sleep 100")
        self.assertEqual(status, LOST)
        self.assertIn("'nonsense' is no request", output)

    def test_verbose_tells_the_wait_and_the_holder(self):
        self.assertRegex(self.lock("--verbose", "x", "true")[1], r"getting 'x' took [\d.]+ seconds; its fence is \d+")
        holder = self.cluster.hold(0, name="busy")
        status, output = self.lock("--verbose", "-n", "busy", "true")
        self.assertEqual(status, 1)
        self.assertRegex(output, rf"(?s)by process {holder.pid} on .*failed to get 'busy'")
        holder.terminate()

    def test_a_job_that_asks_for_its_own_lock_is_told_so(self):
        inner = [LOCK_ONLY, "lock"]
        for words, wanted in [(["own", *inner, "own"], FAILED), (["own", *inner, "other", *inner, "own"], FAILED),
                              (["own", *inner, "-w", "1d", "-E", 9, "own"], 9),
                              (["-o", "own", *inner, "-w", 0.1, "-E", 9, "own"], 9)]:
            status, output = self.lock(*words, "echo", "ran")
            self.assertEqual(status, wanted, words)
            self.assertIn("'own' is held by the job that runs this command", output)
        # What a job has left running is no part of it.
        left = self.lock("own", "printenv", "RINGCHECK_ENCLOSING")[1].rstrip("\n")
        self.assertEqual(self.lock("own", "echo", "ran", RINGCHECK_ENCLOSING=left), (0, "ran\n"))


class Remote(Case):
    def test_each(self):
        self.side_by_side(lambda case: case(), [(getattr(self, it),) for it in dir(self) if it.startswith("case_")])

    def survive(self, fault):
        with Served(relayed=True) as cluster:
            cluster.form()
            cluster.client_cut = threading.Event()
            first = f"127.0.0.1:{Relay(cluster.client_ports[0], cluster.client_cut).port}"
            cluster.wrapper = cluster.holder([first], STUBBORN)
            # It waits at the same member, so it has to find another if that is the one which fails.
            successor = cluster.client(cluster.servers, WITNESS)
            cluster.await_waiting(0, 1)
            fault(cluster)
            self.assertEqual(successor.wait(AMPLE), 0)
            self.assert_one_holder(cluster, 2)
            self.assertIn(cluster.wrapper.wait(AMPLE), (LOST, -SIGKILL))

    def test_the_job_is_gone_before_the_next_starts(self):
        def client_cut_off(cluster):
            cluster.client_cut.set()

        def client_killed(cluster):
            cluster.wrapper.kill()

        def supervisor_paused(cluster):
            os.kill(supervisor_of(cluster.wrapper), SIGSTOP)

        def member_cut_off(cluster):
            cluster.cut.set()

        def member_paused(cluster):
            cluster.members[0].send_signal(SIGSTOP)

        def member_stopped(cluster):
            self.assertEqual(cluster.stop(0), 0)

        def member_restarted_unseen(cluster):
            cluster.client_cut.set()
            cluster.stop(0, SIGKILL)
            cluster.start(0)

        self.side_by_side(self.survive, [(it,) for it in (
            client_cut_off, client_killed, supervisor_paused, member_cut_off, member_paused, member_stopped,
            member_restarted_unseen)])

    def case_a_job_that_outlives_its_client_keeps_the_lock(self):
        with Served(size=1) as cluster:
            cluster.form()
            wrapper = cluster.holder(cluster.servers, WITNESS + "setsid sh -c 'touch left; for i in $(seq 999); do "
                                     "[ -e done ] && break; sleep 0.1; done' & until [ -e left ]; do sleep 0.1; done")
            for process in wrapper.pid, supervisor_of(wrapper):
                os.kill(process, SIGSTOP)
            successor = cluster.client(cluster.servers, WITNESS)
            with self.assertRaises(subprocess.TimeoutExpired):
                successor.wait(4 * cluster.lease)
            (cluster.folder / "done").touch()
            self.assertEqual(successor.wait(AMPLE), 0)
            self.assert_one_holder(cluster, 2)
            wrapper.send_signal(SIGCONT)
            self.assertEqual(wrapper.wait(AMPLE), LOST)

    def case_a_client_whose_packets_are_lost_keeps_nobody_out(self):
        require("unshare", "--net", "sh", "-c", "ip link set lo up")
        with Cluster(lease=None) as cluster:
            script = """ip link set lo up; export RINGCHECK_STATE_DIR=0
                $0 serve --id 0 --peers 127.0.0.1:7000 --client-listen 127.0.0.1:7100 --lease 2s >0.out &
                trap "kill $!" EXIT
                $0 lock --server 127.0.0.1:7100 -w 50 job sh -c "$1; touch running; sleep 100" 2>&- &
                until [ -e running ]; do sleep 0.1; done; ip link set lo down
                $0 lock -w 30 job sh -c "$1" && wait $!"""
            scene = cluster.spawn("--net", "sh", "-c", script, LOCK_ONLY, WITNESS.strip(), program="unshare")
            self.assertEqual(scene.wait(AMPLE), LOST)
            self.assert_one_holder(cluster, 2)

    def case_a_client_passes_over_members_that_are_down(self):
        with Served() as cluster:
            cluster.form()
            cluster.members[0].send_signal(SIGSTOP)
            closed = f"127.0.0.1:{cluster.reserve_port()}"
            servers = ",".join([closed, *cluster.servers])
            self.assertEqual(cluster.ask("lock", "--server", servers, "-w", AMPLE, "x", "echo", "ran"), (0, "ran\n"))
            self.assertIn("is serving", cluster.ask("status", "--server", servers)[1])
            status, output = cluster.ask("lock", "--server", closed, "x", "true")
            self.assertEqual(status, UNAVAILABLE)
            self.assertIn(f"{closed}: Connection refused", output)

    def case_hold_for_lets_a_short_job_run_once(self):
        with Served() as cluster:
            cluster.form()

            def cron(member, time_to_hold="1d", name="job"):
                return cluster.ask("lock", "--state-dir", member, "-n", "-E", 9, "--hold-for", time_to_hold, name,
                                   "echo", "ran")

            # Its output has ended, so no process is left.
            self.assertEqual(cron(0), (0, "ran\n"))
            time.sleep(1.5 * cluster.lease)
            self.assertEqual([cron(member) for member in range(3)], [(9, "")] * 3)
            self.assertRegex(cluster.ask("status", "job", "--state-dir", 1)[1], "is kept for another 23h 59min")

            start = time.monotonic()
            self.assertEqual(cron(1, "1.5", "brief"), (0, "ran\n"))
            self.assertEqual(cluster.ask("lock", "--state-dir", 2, "brief", "true"), (0, ""))
            self.assertGreater(time.monotonic() - start, 1.5)

    def case_a_name_stays_kept_through_failures_and_restarts(self):
        with Served() as cluster:
            cluster.form()

            def cron(member):
                return cluster.ask("lock", "--state-dir", member, "-n", "-E", 9, "--hold-for", "1d", "job", "true")[0]

            def assert_kept():
                keeper = eventually(lambda: cluster.who(2)["holder"] is not None and cluster.who(2), "it has a keeper")
                self.assertGreater(keeper["kept_for"], 86000)
                self.assertEqual([cron(member) for member in range(3)], [9] * 3)
                self.assertEqual(cluster.status(2)["waiting"], 0)
                return keeper["holder"]

            self.assertEqual(cron(0), 0)
            keeper = 0
            for how in SIGTERM, SIGKILL:
                cluster.stop(keeper, how)
                cluster.start(keeper)
                cluster.await_service(0, 1, 2)
                time.sleep(cluster.lease)
                keeper = assert_kept()

    def case_a_name_stays_kept_if_its_member_dies_during_the_job(self):
        with Served() as cluster:
            cluster.form()
            wrapper = cluster.holder(cluster.servers[:1], "", "--hold-for", "1d")
            time.sleep(cluster.lease)
            self.assertEqual(eventually(lambda: (it := cluster.who(1))["held"] and it, "it is seen")["kept_for"], 0)
            cluster.stop(0, SIGKILL)
            self.assertEqual(wrapper.wait(AMPLE), LOST)
            keeper = eventually(lambda: (it := cluster.who(1))["held"] and it, "it has a keeper")
            self.assertGreater(keeper["kept_for"], 86000)

    def case_the_longest_kept_names_stop_no_member(self):
        with Served(lease=4) as cluster, socket.socket() as client:
            cluster.form()
            names = [f"{it:0200}" for it in range(256)]
            client.connect(("127.0.0.1", cluster.client_ports[0]))
            client.sendall(f"hello\t1\t{'h' * 255}\t7\n".encode())
            with client.makefile() as answers:
                answers.readline()
                for it, name in enumerate(names):
                    client.sendall(f"acquire\t{it}\t{name}\t{'v' * 1024}\n".encode())
                    self.assertEqual(answers.readline().split()[0], "granted")
                    client.sendall(f"keep\t{it}\t{10**9}\nrelease\t{it}\n".encode())
            self.assertEqual(cluster.stop(0), 0)
            eventually(lambda: all(cluster.who(1, it)["holder"] for it in names[::255]), "others keep the names")
            eventually(lambda: cluster.status(1)["held"] == 256, "all are kept")

    def case_a_grant_that_was_lost_on_its_way_is_not_taken_for_a_holder(self):
        with Served(size=2, lease=4) as cluster:
            cluster.form()
            servers = f"{drop_at_grant(cluster.client_ports[0])},{cluster.servers[1]}"
            self.assertEqual(cluster.ask("lock", "--server", servers, "-nE", 0, "job", "echo", "ran"), (0, "ran\n"))

    def case_questions_end_with_their_connection(self):
        with Served(lease=6) as cluster:
            cluster.form()
            cluster.members[2].send_signal(SIGSTOP)  # Each round of questions waits for it, so they queue.
            before = cluster.status(0)["counters"]["frames_sent"]
            for number in range(300):
                with socket.create_connection(("127.0.0.1", cluster.client_ports[0])) as client:
                    client.sendall(b"hello\t1\there\t7\n" + "".join(
                        f"who\t{it}\t{number}-{it}\n" for it in range(16)).encode())
            after = eventually(lambda: cluster.status(0), "it answers")["counters"]["frames_sent"]
            self.assertLess(after - before, 300 * 16)

    def case_a_name_stays_kept_through_a_lapse(self):
        with Served(size=1) as cluster:
            cluster.form()
            self.assertEqual(cluster.ask("lock", "--state-dir", 0, "--hold-for", "1d", "job", "true"), (0, ""))
            fence = cluster.who(0)["fence_text"]
            cluster.members[0].send_signal(SIGSTOP)
            time.sleep(1.5 * cluster.lease)
            cluster.members[0].send_signal(SIGCONT)
            eventually(lambda: cluster.who(0)["fence_text"] not in (None, fence), "it is kept again")
            self.assertEqual(cluster.ask("lock", "--state-dir", 0, "-n", "job", "true"), (1, ""))
            self.assertEqual(cluster.stop(0), 0)

    def case_status_tells_who_holds_a_name(self):
        with Served(lease=6) as cluster:
            cluster.form()
            self.assertEqual(cluster.ask("status", "job", "--state-dir", 0), (1, "'job' is free\n"))
            watcher = cluster.spawn("status", "job", "--watch", "--json", "--server", ",".join(cluster.servers),
                                    program=LOCK_ONLY)

            def watch_for(**wanted):
                while not json.loads(watcher.stdout.readline()).items() >= wanted.items():
                    pass

            watch_for(held=False)
            start = time.monotonic()
            holder = cluster.holder(cluster.servers[1:], WITNESS, "--value", "10.0.0.7:80 é")
            watch_for(held=True, value="10.0.0.7:80 é")
            answer = eventually(lambda: (it := cluster.who(2))["held"] and it["age"] > 0.5 and it, "it ages")
            self.assertLess(answer.pop("age"), time.monotonic() - start)
            self.assertEqual(answer, {
                "version": 1, "name": "job", "held": True, "problem": None, "host": socket.gethostname(),
                "process": holder.pid, "kept_for": 0, "value": "10.0.0.7:80 é", "holder": 1,
                "fence_text": cluster.lines("fences")[0]})
            eventually(lambda: cluster.status(0)["partial"] is None, "the list is whole")

            cluster.members[1].send_signal(SIGSTOP)
            self.assertEqual(cluster.ask("status", "job", "--state-dir", 0),
                             (2, "'job' may be held: node 1 does not answer\n"))
            self.assertIn("This list may be partial", cluster.ask("status", "--state-dir", 0)[1])
            watch_for(held=False)

    def case_a_name_is_found_beyond_a_partial_list(self):
        with Served(size=2) as cluster, socket.socket() as client:
            cluster.form()
            client.connect(("127.0.0.1", cluster.client_ports[0]))
            client.sendall(b"hello\t1\tthere\t7\r\n\n" + b"".join(
                f"acquire\t{it}\tname{it:03}\tvalue{it}\n".encode() for it in range(300)))
            with client.makefile() as answers:
                self.assertEqual([answers.readline().split()[0] for _ in range(301)], ["hello"] + ["granted"] * 300)
            client.sendall(b"".join(f"keep\t{it}\t{10**9}\nrelease\t{it}\n".encode() for it in range(300)))
            eventually(lambda: cluster.status(1)["partial"] == "node 0 lists only 256 locks", "it says so")
            eventually(lambda: cluster.who(1, "name299")["value"] == "value299", "the last name is found")

    def case_only_a_clients_certificate_gets_in_and_only_as_a_client(self):
        def tls(name, authority="ca"):
            return "--tls-ca", f"{authority}.pem", "--tls-cert", f"{name}.pem", "--tls-key", f"{name}.key"

        def greet_as_member(name):
            context = ssl.create_default_context(cafile=cluster.folder / "ca.pem")
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            context.load_cert_chain(cluster.folder / f"{name}.pem", cluster.folder / f"{name}.key")
            with context.wrap_socket(socket.create_connection(("127.0.0.1", cluster.ports[0]), AMPLE),
                                     server_hostname="127.0.0.1") as peer:
                hello = b"ringcheck/1 from=1 to=0 nodes=2"
                peer.sendall(len(hello).to_bytes(4, "big") + hello)
                return peer.recv(1000)[4:].decode()

        with Served(*tls("member"), size=2) as cluster:
            subprocess.run("""make() { name=$1; shift
                  openssl req -x509 -newkey ed25519 -noenc -subj /CN=$name -keyout $name.key -out $name.pem "$@"; }
                make ca; make other
                leaf="-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
                make member -CA ca.pem -CAkey ca.key $leaf
                make client -CA ca.pem -CAkey ca.key $leaf -addext extendedKeyUsage=clientAuth
                make stranger -CA other.pem -CAkey other.key $leaf -addext extendedKeyUsage=clientAuth""",
                           shell=True, check=True, cwd=cluster.folder, capture_output=True)
            cluster.form()
            server = cluster.servers[0]
            self.assertEqual(cluster.ask("lock", "--server", server, *tls("client"), "x", "sleep", 2), (0, ""))
            self.assertEqual(cluster.ask("status", "x", "--server", server, *tls("client"))[0], 1)
            for address, flags, text in [(server, (), "the member uses TLS"),
                                         (server, tls("stranger"), "refuses this machine's certificate"),
                                         (server, tls("member"), "could act as the member 127.0.0.1"),
                                         (server, tls("client", "other"), "its certificate is refused"),
                                         (server.replace("127.0.0.1", "localhost"), tls("client"), "name that host")]:
                status, output = cluster.ask("lock", "--server", address, *flags, "x", "true")
                self.assertEqual(status, FAILED, output)
                self.assertIn(text, output)
            self.assertEqual(greet_as_member("member"), "welcome")
            self.assertIn("is a client's", greet_as_member("client"))

            wrapper = cluster.holder([server], STUBBORN, *tls("client"))
            os.kill(supervisor_of(wrapper), SIGKILL)
            self.assertEqual(cluster.client([server], WITNESS, *tls("client")).wait(AMPLE), 0)
            self.assert_one_holder(cluster, 2)

            for member in 0, 1:
                cluster.stop(member)
            cluster.flags = ()
            cluster.start(0)
            self.assertIn("does the member use TLS?", cluster.ask("status", "--server", server, *tls("client"))[1])

    def case_beyond_loopback_needs_tls(self):
        with Served(size=1) as cluster:
            anywhere = f"0.0.0.0:{cluster.client_ports[0]}"
            for words in (["serve", "--id", 0, "--peers", f"127.0.0.1:{cluster.ports[0]}", "--state-dir", 0,
                           "--client-listen", anywhere], ["status", "--server", anywhere]):
                status, output = cluster.ask(*words)
                self.assertEqual(status, 2)
                self.assertIn("is beyond loopback", output)


if __name__ == "__main__":
    unittest.main()
