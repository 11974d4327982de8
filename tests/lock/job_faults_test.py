"""A job runs through member 0 and another waits at member 1, when something goes wrong."""

import os
import shutil
import subprocess
import time
import unittest
from pathlib import Path
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTERM

from confinement import AS_NOBODY, WITHOUT_KILL, Cgroup, require
from serving import AMPLE, LOCK_ONLY, LOST, UNAVAILABLE, WITNESS, Case, Cluster, eventually, supervisor_of

# A job that notes SIGTERM and goes on, with a child that ignores it.
STUBBORN = WITNESS + "trap 'echo >>terms' TERM; (trap '' TERM; exec sleep 100) &\n"
# Processes that leave the job's group. The first also closes the descriptor that `lock` hands down.
ESCAPING = f"""setsid bash -c "trap '' TERM; exec 50<&-; exec sleep 100" &
timeout 100 sleep 100 &
bash -c 'set -m; sleep 100 &'
{LOCK_ONLY} lock --state-dir 2 inner -- sh -c 'touch nested; exec sleep 100' 2>/dev/null &
until [ -e nested ]; do sleep 0.1; done
""" + ("su -c 'sleep 100' 2>/dev/null &\n" if os.geteuid() == 0 else "")


def of_another_user(*via):
    """A job that ends when the test says so. A wrapper without CAP_KILL cannot signal it."""
    return WITNESS + f"""chmod 755 .; {' '.join([*via, *AS_NOBODY])} sh -c \\
        'for i in $(seq 1000); do [ -e done ] && break; sleep 0.1; done' &
        until [ "$(stat -c %u /proc/$!)" = 65534 ]; do sleep 0.1; done
        """


class Scene(Cluster):
    def __init__(self, cgroup, lease=3):
        super().__init__(lease, relayed=True)
        self.cgroup = Cgroup(self.cleanup, usable=cgroup)

    def start_members(self):
        for member in range(3):
            self.start(member)

    def begin(self, script, via=()):
        self.start_members()
        self.wrapper = self.hold(0, script, via=[*self.cgroup.enter, *via])
        self.queue_successor()

    def queue_successor(self):
        self.supervisor = supervisor_of(self.wrapper)
        self.successor = self.lock(1, WITNESS)
        self.await_waiting(2, 1)

    def kill_wrapper_and_supervisor(self):
        for how in SIGSTOP, SIGKILL:
            for process in self.supervisor, self.wrapper.pid:
                os.kill(process, how)


def member_cut_off(scene):
    scene.cut.set()


def member_paused(scene):
    scene.members[0].send_signal(SIGSTOP)


def member_stopped(scene):
    assert scene.stop(0) == 0


def member_killed_and_restarted(scene):
    scene.stop(0, SIGKILL)
    scene.start(0)


def wrapper_killed(scene):
    os.killpg(scene.wrapper.pid, SIGKILL)


def wrapper_paused_and_member_cut_off(scene):
    scene.wrapper.send_signal(SIGSTOP)
    scene.cut.set()


def supervisor_killed(scene):
    os.kill(scene.supervisor, SIGKILL)


def supervisor_paused(scene):
    os.kill(scene.supervisor, SIGSTOP)


def supervisor_paused_and_member_cut_off(scene):
    supervisor_paused(scene)
    scene.cut.set()


def all_paused(scene):
    for process in scene.supervisor, scene.wrapper.pid, scene.members[0].pid:
        os.kill(process, SIGSTOP)


def all_killed(scene):
    scene.kill_wrapper_and_supervisor()
    member_killed_and_restarted(scene)


class Faults(Case):
    def assert_handed_on(self, scene):
        self.assertEqual(scene.successor.wait(AMPLE), 0)
        self.assert_one_holder(scene, 2)

    def assert_kept(self, scene):
        """For longer than a promise lasts."""
        with self.assertRaises(subprocess.TimeoutExpired):
            scene.successor.wait(1.5 * scene.lease)

    def survive(self, fault, status, warned, cgroup):
        with Scene(cgroup) as scene:
            # With no process of ringcheck's left to run, the kernel reaches only the job's group.
            scene.begin(STUBBORN + ("" if fault in (all_paused, all_killed) else ESCAPING))
            fault(scene)
            self.assert_handed_on(scene)
            self.assertEqual(len(scene.lines("terms")), int(warned))
            scene.wrapper.send_signal(SIGCONT)
            self.assertEqual(scene.wrapper.wait(AMPLE), status)
            if fault is not all_killed:
                self.assertRegex(scene.wrapper.stdout.read(), r"(?s)the lock is lost.*SIGKILL to .*sleep \(\d+\)")
                eventually(lambda: not scene.cgroup.inner(), "the job's cgroup is removed")

    def test_the_job_is_gone_before_the_next_starts(self):
        cases = [(member_cut_off, LOST, True), (member_paused, LOST, True), (member_stopped, LOST, True),
                 (member_killed_and_restarted, LOST, True), (wrapper_killed, -SIGKILL, True),
                 (wrapper_paused_and_member_cut_off, LOST, True), (supervisor_killed, LOST, False),
                 (supervisor_paused, LOST, False), (supervisor_paused_and_member_cut_off, LOST, False),
                 (all_paused, LOST, False), (all_killed, -SIGKILL, False)]
        for cgroup in False, True:
            self.side_by_side(self.survive, [(*case, cgroup) for case in cases])

    def member_kills_the_cgroup(self):
        with Scene(cgroup=True) as scene:
            scene.begin(STUBBORN + ESCAPING)
            scene.kill_wrapper_and_supervisor()
            self.assert_handed_on(scene)

    def member_keeps_the_name_with_no_cgroup(self):
        with Scene(cgroup=False) as scene:
            scene.begin(WITNESS + "setsid sh -c 'touch left; for i in $(seq 999); do [ -e done ] && break; sleep 0.1; "
                        "done' & until [ -e left ]; do sleep 0.1; done")
            scene.kill_wrapper_and_supervisor()
            self.assert_kept(scene)
            (scene.folder / "done").touch()
            self.assert_handed_on(scene)

    def job_drops_privileges_in_a_user_namespace(self):
        require("unshare", "--user")
        with Scene(cgroup=False) as scene:
            scene.start_members()
            # The namespace's root is an ordinary user outside it, who needs the program and the folder.
            program = shutil.copy(LOCK_ONLY, scene.folder)
            for path in scene.folder, scene.folder / "0/member.sock":
                os.chown(path, 100000, 100000)
            mapped = ["unshare", "--user", "--keep-caps", "sh", "-c",
                      'echo; read _; exec setpriv --reuid=0 --regid=0 --clear-groups "$@"', "sh"]
            scene.wrapper = scene.lock(0, of_another_user() + "echo; wait", via=[*scene.cgroup.enter, *mapped],
                                       stdin=subprocess.PIPE, program=program)
            scene.wrapper.stdout.readline()
            for name in "uid_map", "gid_map":
                Path(f"/proc/{scene.wrapper.pid}/{name}").write_text("0 100000 65536")
            print(file=scene.wrapper.stdin, flush=True)
            self.assertEqual(scene.wrapper.stdout.readline(), "\n")
            scene.queue_successor()
            supervisor_killed(scene)
            self.assert_handed_on(scene)

    def stopping_member_waits_for_what_cannot_be_ended(self):
        require(*WITHOUT_KILL)
        with Scene(cgroup=False) as scene:
            scene.begin(of_another_user("setsid"), via=WITHOUT_KILL)
            scene.members[0].send_signal(SIGTERM)
            self.assert_kept(scene)
            self.assertIn("is stopping, and waits for 1 job", scene.status(0)["problem"])
            self.assertEqual(scene.run("lock", "--state-dir", 0, "-n", "other", "--", "true")[0], UNAVAILABLE)
            (scene.folder / "done").touch()
            self.assert_handed_on(scene)
            self.assertEqual((scene.members[0].wait(AMPLE), scene.wrapper.wait(AMPLE)), (0, LOST))
            self.assertRegex(scene.wrapper.stdout.read(), r"could not end sh \(\d+\)")

    def cgroup_ends_what_may_not_be_signalled(self):
        require(*WITHOUT_KILL)
        with Scene(cgroup=True) as scene:
            scene.begin(of_another_user("setsid"), via=WITHOUT_KILL)
            scene.stop(0, SIGKILL)
            self.assert_handed_on(scene)

    def wrapper_spares_the_children_from_before_its_exec(self):
        with Scene(cgroup=False) as scene:
            scene.begin(STUBBORN, via=["sh", "-c", 'sleep 100 >&- 2>&- & echo $! >stranger; exec "$@"', "sh"])
            supervisor_killed(scene)
            self.assert_handed_on(scene)
            self.assertEqual(scene.wrapper.wait(AMPLE), LOST)
            stranger = int(scene.lines("stranger")[0])
            self.assertIn("S (sleeping)", Path(f"/proc/{stranger}/status").read_text())
            os.kill(stranger, SIGKILL)

    def test_a_job_that_the_supervisor_cannot_end(self):
        self.side_by_side(lambda case: case(), [(it,) for it in (
            self.member_kills_the_cgroup, self.member_keeps_the_name_with_no_cgroup,
            self.job_drops_privileges_in_a_user_namespace, self.stopping_member_waits_for_what_cannot_be_ended,
            self.cgroup_ends_what_may_not_be_signalled, self.wrapper_spares_the_children_from_before_its_exec)])

    def test_a_starved_supervisor_lets_nobody_in(self):
        with Scene(cgroup=False, lease=1) as scene:
            scene.start_members()
            # The busy processes are of the wrapper's session, since the scheduler shares a core among sessions first.
            busy = "timeout 30 sh -c 'until [ -e go ]; do sleep 0.1; done; timeout 4 sh -c \"while :; do :; done\"'"
            starved = ["taskset", "-c", max(os.sched_getaffinity(0)), "sh", "-c",
                       f'for i in $(seq 7); do {busy} >&- 2>&- & done; exec nice -n 19 "$@"', "sh"]
            scene.wrapper = scene.lock(0, WITNESS + "timeout 100 sh -c 'echo; exec sleep 100'; true",
                                       via=[*scene.cgroup.enter, *starved])
            scene.wrapper.stdout.readline()
            scene.successor = scene.lock(1, WITNESS)
            (scene.folder / "go").touch()
            time.sleep(4)
            scene.wrapper.terminate()  # If the supervisor got by, the job is still running.
            self.assert_handed_on(scene)


if __name__ == "__main__":
    unittest.main()
