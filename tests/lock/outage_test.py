"""What `lock`, `status` and `serve` say when the member or its cluster is in trouble."""

import json
import os
import re
import socket
import subprocess
import time
import unittest
from datetime import datetime, timedelta, timezone
from signal import SIGKILL

from confinement import require
from serving import AMPLE, LOCK_ONLY, UNAVAILABLE, Case, Cluster, eventually

# An authority that signs for any span of time, which `openssl req` and `openssl x509` cannot.
AUTHORITY = """[ca]
default_ca = own
[own]
database = index
new_certs_dir = .
rand_serial = yes
default_md = default
copy_extensions = copy
policy = policy
[policy]
commonName = supplied
"""


def attempt(cluster, member, *flags, name="job"):
    return cluster.run("lock", "--state-dir", member, "-E", 9, *flags, name, "--", "echo", "ran")


def metrics(cluster, member):
    status, text = cluster.run("status", "--state-dir", member, "--prometheus")
    assert status == 0, text
    return {name: float(value) for name, value in re.findall(r"(?m)^ringcheck_(\S+) (\S+)$", text)}


class Outages(Case):
    def test_each(self):
        self.side_by_side(lambda case: case(), [(getattr(self, it),) for it in dir(self) if it.startswith("case_")])

    def form(self, cluster):
        """Returns the leader, and then the other two members."""
        for member in range(3):
            cluster.start(member)
        cluster.await_service(0, 1, 2)
        eventually(lambda: all(it["in_ring"] for it in cluster.status(0)["members"]), "all are in the ring")
        leader = cluster.status(0)["leader"]
        return leader, *({0, 1, 2} - {leader})

    def case_a_dead_leader_is_no_holder(self):
        with Cluster(lease=6) as cluster:
            leader, first, second = self.form(cluster)
            self.assertEqual(attempt(cluster, first, "-w", "1ms"), (0, "ran\n"))
            cluster.stop(leader, SIGKILL)
            # The second of each member finds the first waiting there.
            waiters = [cluster.lock(member, "echo ran", "-w", limit, "-E", 9, name=str(member))
                       for member in (first, second) for limit in (1, 0.5)]
            for waiter in waiters:
                outcome = waiter.wait(AMPLE), waiter.stdout.read()
                if outcome != (0, "ran\n"):  # On a slow machine, another leader may have taken over.
                    self.assertEqual(outcome[0], UNAVAILABLE, outcome)

    def case_dead_members_are_shown_before_their_leases_end(self):
        with Cluster(lease=6) as cluster:
            leader, first, second = self.form(cluster)
            cluster.stop(first, SIGKILL)
            status = cluster.status(second)
            self.assertEqual((status["spare"], status["members"][first]["reachable"]), (0, False))
            cluster.stop(leader, SIGKILL)
            self.assertEqual([metrics(cluster, second)[it] for it in ("serving", "majority")], [0, 0])
            status, output = attempt(cluster, second, "-w", 0.5)
            self.assertEqual(status, UNAVAILABLE)
            self.assertIn("cannot serve", output)
            self.assertEqual(metrics(cluster, leader), {"serving": 0})

    def case_a_lock_is_held_also_for_one_who_waits_behind_another(self):
        with Cluster(lease=3) as cluster:
            self.form(cluster)
            cluster.hold(0)
            cluster.lock(1, "true")
            cluster.await_waiting(0, 1)
            for flags in ["-n"], ["-w", "1ms"], ["-w", 0.3]:
                self.assertEqual(attempt(cluster, 1, *flags), (9, ""))

    def case_w_waits_for_a_member_that_starts_or_restarts(self):
        with Cluster(lease=1) as cluster:
            for _ in range(2):
                self.assertEqual(attempt(cluster, 0, "-w", 0.2)[0], UNAVAILABLE)
                waiter = cluster.lock(0, "echo ran", "-w", AMPLE)
                time.sleep(0.5)
                cluster.start(0, size=1)
                self.assertEqual((waiter.wait(AMPLE), waiter.stdout.read()), (0, "ran\n"))
                cluster.stop(0)

    def case_a_new_member_syncs_its_folder_and_says_when_it_is_ready(self):
        with Cluster(lease=None) as cluster, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.bind(str(cluster.folder / "notify"))
            manager.settimeout(AMPLE)
            cluster.start(0, size=1, env=os.environ | {"NOTIFY_SOCKET": manager.getsockname()},
                          via=["strace", "-D", "-y", "-e", "trace=fsync", "-o", "calls"])
            self.assertEqual(manager.recv(100), b"READY=1")
            self.assertRegex("\n".join(cluster.lines("calls")), rf"fsync\(\d+<{cluster.folder.resolve()}>\) += 0")
            eventually(lambda: 8 < cluster.status(0)["lease_left"] <= 10, "it has the default lease")

    def case_a_slow_disk_ends_no_job(self):
        with Cluster(lease=2) as cluster:
            # A write syncs the file and then its folder, so it takes longer than a lease.
            cluster.start(0, size=1, via=["strace", "-D", "-f", "-o", "/dev/null", "-e", "trace=fsync",
                                          "-e", "inject=fsync:delay_enter=1500000"])
            holder = cluster.lock(0, "echo running; read _", "-w", AMPLE, stdin=subprocess.PIPE)
            self.assertEqual(holder.stdout.readline(), "running\n")
            before = cluster.lines("0/node-0.state")
            eventually(lambda: cluster.lines("0/node-0.state") != before, "the member raises its ceiling")
            time.sleep(cluster.lease)
            self.assertEqual((holder.communicate("\n", AMPLE)[0], holder.returncode), ("", 0))

    def case_a_full_member_still_answers(self):
        with Cluster(lease=3) as cluster:
            cluster.start(0, size=1, via=["prlimit", "--nofile=128"])
            holder = cluster.hold(0)
            crowd = [cluster.cleanup.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(100)]
            for client in crowd:
                client.connect(str(cluster.folder / "0/member.sock"))
                client.sendall(b"hello\t1\there\t1\nacquire\t1\tjob\n")
            self.assertTrue(cluster.status(0)["serving"])
            status, output = attempt(cluster, 0, "-w", 0.2, name="other")
            self.assertEqual(status, UNAVAILABLE)
            self.assertIn("clients, its most", output)
            waiter = cluster.lock(0, "true", "-w", AMPLE, name="other")
            for client in crowd:
                client.close()
            self.assertEqual((waiter.wait(AMPLE), holder.poll()), (0, None))

    def case_a_full_disk_is_named(self):
        require("unshare", "--mount")
        with Cluster(lease=1) as cluster:
            serve = f"{LOCK_ONLY} serve --id 0 --peers 127.0.0.1:{cluster.ports[0]} --lease 1s --state-dir disk/state"
            script = f"""mkdir disk; mount -t tmpfs -o size=64k ringcheck-test disk
                {serve} >/dev/null &
                until {LOCK_ONLY} status --state-dir disk/state >/dev/null 2>&1; do sleep 0.1; done; kill $!; wait
                cat /dev/zero >disk/filler 2>/dev/null; exec timeout 30 {serve}"""
            restart = cluster.spawn("--mount", "sh", "-c", script, program="unshare")
            self.assertRegex(restart.communicate(timeout=AMPLE)[0], "No space left on device; make room")

    def case_a_certificate_that_expires(self):
        with Cluster(lease=3) as cluster:
            end = datetime.now(timezone.utc).replace(microsecond=0) + timedelta(seconds=15)
            (cluster.folder / "ca.cnf").write_text(AUTHORITY)
            subprocess.run(f"""touch index
                openssl req -x509 -newkey ed25519 -noenc -subj /CN=ca -keyout ca.key -out ca.pem
                openssl req -newkey ed25519 -noenc -subj /CN=m -addext subjectAltName=IP:127.0.0.1 -keyout key -out csr
                openssl ca -batch -config ca.cnf -cert ca.pem -keyfile ca.key -in csr -out pem \\
                    -enddate {end:%y%m%d%H%M%SZ}""", shell=True, check=True, cwd=cluster.folder, capture_output=True)
            cluster.start(0, "--tls-ca", "ca.pem", "--tls-cert", "pem", "--tls-key", "key", size=1)
            before = metrics(cluster, 0)
            self.assertEqual(before["certificate_expiry_timestamp_seconds"], end.timestamp())
            self.assertTrue(before["certificate_ok"] or time.time() >= end.timestamp())
            cluster.await_service(0)
            eventually(lambda: time.time() > end.timestamp() + 1 and not metrics(cluster, 0)["certificate_ok"],
                       "it has expired")
            status, output = cluster.run("status", "--state-dir", 0)
            self.assertEqual(status, 1)
            self.assertIn(f"expired on {end:%F %R} UTC", output)
            certificate = json.loads(cluster.run("status", "--state-dir", 0, "--json")[1])["certificate"]
            self.assertEqual(certificate["expires"], end.timestamp())
            self.assertIn("expired", certificate["problem"])


if __name__ == "__main__":
    unittest.main()
