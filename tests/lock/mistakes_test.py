"""An operator's mistakes with clusters, folders and fences, as real processes.

Each ends in one holder and rising fences, or in a refusal that names the cause.
"""

import time
import unittest

from machines import Machines
from serving import AMPLE, Case

MISTAKES = []


def mistake(**options):
    """Registers a function that takes the test and its `Machines(**options)`."""
    def register(run):
        MISTAKES.append((run, options))
        return run
    return register


def stays_out(test, site, machine, reason):
    """The machine runs no job, and says why. Returns the job that waits there."""
    before = len(site.lines("fences"))
    job = site.ask(machine)
    site.outlast_a_cold_start()
    test.assert_one_holder(site, before)
    test.assertEqual(len(site.lines("fences")), before, f"{machine} has run a job")
    site.await_text(machine, reason)
    return job


def leave_c_behind(site):
    """A and B go on to a ring that C never hears of. Then all are down."""
    site.form("abc")
    site.halt("abc")
    site.boot("ab", "abc")
    site.work("a")
    site.halt("ab")


def grow_with_the_new_members_first(test, site, old, peers):
    site.form(old)
    holder = site.occupy("a")
    site.boot(peers[len(old):], peers)
    job = stays_out(test, site, peers[-1], f"waits until all {len(peers)} members answer")
    holder.terminate()
    holder.wait(AMPLE)
    site.boot(old, peers)
    job.wait(AMPLE)
    site.work([peers[-1], "a"])


@mistake()
def three_grow_to_seven(test, site):
    grow_with_the_new_members_first(test, site, "abc", "abcdefg")


@mistake()
def one_grows_to_three(test, site):
    grow_with_the_new_members_first(test, site, "a", "abc")


@mistake(far="cde")
def three_grow_to_five_with_a_lost_disk_out_of_reach(test, site):
    site.form("abc")
    site.occupy("a")
    site.wipe("c")
    site.cut.set()
    site.boot("cde", "abcde")
    stays_out(test, site, "c", "waits until all 5 members answer")


@mistake()
def two_start_empty_while_the_third_is_down(test, site):
    leave_c_behind(site)
    site.wipe("ab")
    site.boot("ab", "abc")
    stays_out(test, site, "a", "waits until all 3 members answer.*'ringcheck found'")
    # The way out that the message names.
    status, output = site.command("found", "--state-dir", "b")
    test.assertEqual(status, 2, output)
    test.assertIn("is running already; stop it", output)
    site.halt("b")
    test.assertEqual(site.command("found", "--state-dir", "b")[0], 0)
    site.boot("b", "abc")
    site.work("ab")
    site.await_text("b", "starts a new cluster")
    site.boot("c", "abc")
    site.await_text("c", "another cluster.*empty the folder")
    site.wipe("c")
    site.boot("c", "abc")
    site.work("c")


@mistake()
def two_hosts_swap_their_ids(test, site):
    leave_c_behind(site)
    site.boot("abc", "bac")
    for machine, owner in ("a", 0), ("b", 1):
        site.await_text(machine, f"this is the folder of node {owner}, not of node {1 - owner}|the ring")
        test.assertEqual(site.members[machine].wait(5), 2)
    site.boot("abc", "abc")
    site.work("a")


@mistake(lease=3)
def a_copy_starts_at_another_address(test, site):
    site.form("abc")
    holder = site.occupy("b")
    site.copy("b", "x")
    site.boot("x", "abc", place="b")
    site.ask("a")
    stays_out(test, site, "x", "its folder is a copy")
    test.assertIsNone(holder.poll(), "the original is evicted")


@mistake(far="cx")
def a_member_moves_and_the_old_machine_lives_on(test, site):
    site.form("abc")
    holder = site.occupy("b")
    site.copy("b", "x")
    site.halt("c")
    site.cut.set()
    site.boot("cx", "axc")
    stays_out(test, site, "x", "its folder is a copy")
    # Once the move is finished, the old machine cannot come back.
    holder.terminate()
    holder.wait(AMPLE)
    site.halt("ab")
    site.cut.clear()
    site.boot("acx", "axc")
    site.work("x")
    site.halt("a")
    site.cut.set()
    site.boot("ab", "abc")
    site.await_text("b", "has taken its (id|place)")


@mistake()
def a_member_of_another_cluster_takes_over_an_address(test, site):
    site.form("xyz")
    site.halt("xyz")
    site.form("abc")
    site.work("a")
    site.halt("c")
    site.port_of["z"] = site.port_of["c"]
    site.boot("z", "abz")
    stays_out(test, site, "z", "the cluster's identity is [0-9a-f]{16} there")
    site.work("b")


def restore_every_folder(site, into_new_folders):
    site.form("abc")
    for machine in "abc":
        site.copy(machine, f"backup-{machine}")
    for _ in range(2):
        site.halt("abc")
        site.form("abc")
    site.work("a")
    site.wipe("abc") if into_new_folders else site.halt("abc")
    for machine in "abc":
        site.copy(f"backup-{machine}", machine)
    site.form("abc")
    site.work("b")


@mistake()
def every_folder_is_restored_in_place(test, site):
    restore_every_folder(site, False)


@mistake()
def every_folder_is_restored_on_new_disks(test, site):
    restore_every_folder(site, True)


@mistake()
def every_folder_is_lost(test, site):
    leave_c_behind(site)
    site.wipe("abc")
    site.form("abc")
    site.work("c")


@mistake()
def a_disk_is_lost_that_the_member_in_reach_never_heard_of(test, site):
    site.command("found", "--state-dir", "a", "--id", 0)
    site.boot("ac", "abc")
    site.await_ring("ac")
    site.halt("c")
    site.boot("b", "abc")
    site.await_text("b", "waits until all 3 members answer|the ring")
    site.halt("ab")
    site.command("found", "--state-dir", "b")
    site.boot("ab", "abc")
    site.work("b")
    site.halt("a")
    site.wipe("b")
    site.boot("bc", "abc")
    stays_out(test, site, "b", "waits until all 3 members answer")


@mistake(lease=10)
def a_cluster_of_one_runs_again_from_another_folder(test, site):
    start = time.monotonic()
    for machine in "abcd":
        site.boot(machine, machine)
        site.work(machine)
        test.assertEqual(site.stop(machine), 0)
        site.boot(machine, machine)
        site.work(machine)
        site.halt(machine)
    test.assert_one_holder(site, 8)
    test.assertLess(time.monotonic() - start, 4 * site.lease, "a start waits for a lease")
    site.boot("e", "e")
    site.await_text("e", "starts a new cluster")


@mistake()
def a_floor_is_given_and_a_disk_is_lost_later(test, site):
    floor = 2**62
    site.boot("a", "abc", "--fence-floor", "1")
    site.await_text("a", "not expected.*--fence-floor")
    site.form("abc")
    site.work("a")
    site.halt("b")
    test.assertIn("too few fences", site.command("floor", "--state-dir", "b", 2**63)[1])
    test.assertIn("no member has run there", site.command("floor", "--state-dir", "typo", floor)[1])
    test.assertEqual(site.command("floor", "--state-dir", "b", floor)[0], 0)
    site.boot("b", "abc")
    site.work("ba")
    test.assertTrue(floor < int(site.lines("fences")[-2]) < 2**63)
    site.halt("a")
    site.wipe("b")
    site.boot("b", "abc")
    stays_out(test, site, "b", "it has lost its state")


def give_orders_while_the_old_cluster_serves(test, site, changed, peers):
    site.form("abc")
    site.occupy("a")
    site.halt(changed[0])
    member = ["--state-dir", changed[0], "--id", peers.index(changed[0])]
    for words in ["floor", 2**62], ["found"]:
        test.assertEqual(site.command(*words, *member)[0], 0)
    site.boot(changed, peers)
    stays_out(test, site, changed[0], "does not go on without the missing members")


@mistake()
def an_old_member_gets_orders_while_the_old_cluster_serves(test, site):
    give_orders_while_the_old_cluster_serves(test, site, "cde", "abcde")


@mistake()
def a_new_member_gets_orders_while_the_old_cluster_serves(test, site):
    give_orders_while_the_old_cluster_serves(test, site, "defg", "abcdefg")


@mistake()
def the_middle_one_of_five_is_removed_by_renumbering(test, site):
    site.form("abcde")
    site.work("a")
    site.halt("c")
    site.boot("d", "abde")
    site.await_text("d", "this is the folder of node 3, not of node 2.*empty folder and the same number of peers")
    # The way that the message gives: E takes the id of C, and then the last id goes.
    site.wipe("e")
    site.boot("abde", "abedc")
    site.work("e")
    site.boot("abde", "abed")
    site.work("de")


class Mistakes(Case):
    def test_there_is_one_holder_and_fences_rise(self):
        def check(run, options):
            with Machines(**options) as site:
                run(self, site)
                self.assert_one_holder(site, 1)

        self.side_by_side(check, MISTAKES)


if __name__ == "__main__":
    unittest.main()
