"""Files that earlier releases stored still open, and the JSON reports keep their documented keys.

If a test of a stored file fails, mend the product. Those files never change, and SHA256SUMS notices if they do.
"""

import json
import re
import shlex
import shutil
import sys
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "package"))
from outside import BUILD, Outside, free_port  # noqa: E402

RINGCHECK = BUILD / "bin/ringcheck"


class WithFiles(Outside):
    def setUp(self):
        super().setUp()
        shutil.copytree(HERE / "release-0.1", self.folder, dirs_exist_ok=True)

    def report(self, command):
        result = self.attempt(RINGCHECK, *shlex.split(command), "--json")
        report = json.loads(result.stdout)
        self.assertEqual((report["version"], report["status"]), (1, result.returncode))
        return report


class StoredFiles(WithFiles):
    def test_nothing_here_has_changed(self):
        self.output_of("sha256sum", "--check", "--quiet", "SHA256SUMS", cwd=HERE)

    def test_each_counterexample_replays_whole(self):
        for name in ("crash", "drop", "duplicate", "loop", "suspicion"):
            with self.subTest(name):
                text = (self.folder / f"{name}.trace").read_text()
                result = self.report(f"replay {name}.trace")["results"][0]
                self.assertEqual(result["warnings"], [])
                broken = {it["name"]: it for it in result["properties"] if it["verdict"] == "violated"}
                saved = [line.partition("#")[0].strip() for line in text.split("\n\n")[1].splitlines()]
                steps = broken[re.search(r"^violates (\S+)", text, re.MULTILINE)[1]]["trace"]["steps"]
                self.assertEqual([it["text"] for it in steps], [it for it in saved if it not in ("loop", "end")])

    def test_actions_and_initial_states_replay_until_the_bug_is_fixed(self):
        for name, release in (("paxos", "0.2"), ("ring-election", "0.2"), ("alternating-bit", "0.3")):
            replay = (BUILD / "bin" / name, "replay", HERE / f"release-{release}/{name}.trace")
            broken = self.attempt(*replay)
            self.assertEqual(broken.returncode, 1, broken.stdout)
            self.assertNotIn("not possible", broken.stdout)
            self.assertIn("Fixed", self.output_of(*replay, "--bug", "0"))

    def test_a_timed_run_replays_with_each_clock(self):
        broken = self.attempt(BUILD / "bin/paxos-lease", "replay", HERE / "release-0.3/paxos-lease.trace")
        self.assertEqual(broken.returncode, 1, broken.stdout)
        self.assertIn("drift 2%, delay up to 60s", broken.stdout)
        self.assertIn("t=10.2s (its clock: 10.3s): acceptor 3 does forget", broken.stdout)

    def test_a_scenario_may_name_each_field(self):
        self.output_of(RINGCHECK, "replay", "fields.trace")

    def test_every_line_of_each_log_is_audited(self):
        for folder in (HERE / "release-0.1/logs", HERE / "logs-v1", HERE / "logs-v2"):
            with self.subTest(folder.name):
                lines = [line for log in folder.iterdir() for line in log.read_text().splitlines()]
                events = [json.loads(line)["event"] for line in lines]
                report = self.report(f"audit {shlex.quote(str(folder))}")
                self.assertEqual(report["status"], 0)
                self.assertEqual((report["results"][0]["events"], report["results"][0]["entries"]),
                                 (len(events) - events.count("open"), events.count("enter")))

    def test_a_node_goes_on_from_its_state_and_its_count(self):
        before = (self.folder / "count.txt").read_text()
        self.output_of(RINGCHECK, "node", "--id", "0", "--peers", f"127.0.0.1:{free_port()}", "--lease", "500ms",
                       "--state-dir", "state", "--file", "count.txt", "--max-count", "6", "--check-fences")
        self.assert_counted_on(before)
        life = re.search(r"incarnation (\d+)", (self.folder / "state/node-0.state").read_text())
        self.assertGreater(int(life[1]), 4)

    def test_a_cluster_goes_on_from_the_count(self):
        before = (self.folder / "count.txt").read_text()
        self.output_of(RINGCHECK, "run", "--lease", "500ms", "--file", "count.txt", "--max-count", "6")
        self.assert_counted_on(before)

    def assert_counted_on(self, before):
        after = (self.folder / "count.txt").read_text()
        self.assertTrue(after.startswith(before), after)
        counts, _, fences = zip(*(map(int, line.split()) for line in after.splitlines()))
        self.assertEqual(counts, (1, 2, 3, 4, 5, 6))
        self.assertEqual(list(fences), sorted(set(fences)))


class Reports(WithFiles):
    """The keys of docs/command-line.md and docs/audit.md. Their values are tested with each engine."""

    def assert_has(self, item, **types):
        self.assertEqual({key: type(item[key]) for key in types if key in item}, types)

    def result_of(self, command):
        report = self.report(command)
        self.assert_has(report, options=dict, notes=list, trace_files=list, results=list)
        result = report["results"][0]
        self.assert_has(result, protocol=str, nodes=int, properties=list, not_checked=list, unproved=list,
                        warnings=list, seconds=float)
        for it in result["properties"]:
            self.assert_has(it, name=str, engine=str, verdict=str)
        for it in result["not_checked"] + result["unproved"]:
            self.assert_has(it, name=str, reason=str)
        return result

    def test_a_check(self):
        result = self.result_of("--protocol ring-on-demand --nodes 3 --depth 20")
        self.assert_has(result, requests=type(None), faults=dict, links=str, states=int, transitions=int,
                        depth_reached=int, states_by_depth=list, complete=bool, ending=str, faults_fired=dict,
                        cut_steps=int, exempt_states=int, handlers=list)
        self.assert_has(result["handlers"][0], name=str, rows=int, expected=bool)
        faults = dict.fromkeys(("crashes", "restarts", "spares", "false_suspicions", "drops", "duplicates"), int)
        self.assert_has(result["faults"], reorder=bool, **faults)
        self.assert_has(result["faults_fired"], losses=int, **faults)
        self.assert_has({key: value for it in result["properties"] for key, value in it.items()},
                        traces=int, worst=int, bound=int)

    def test_the_symbolic_engine(self):
        self.assert_has(self.result_of("--protocol ring --nodes 3 --engine symbolic"), states_exact=str)

    def test_a_simulation(self):
        self.assert_has(self.result_of("simulate --protocol coordinator --nodes 3 --steps 3000"),
                        seed=int, runs=int, steps=int, entries=int)

    def test_a_counterexample(self):
        broken = self.result_of("replay crash.trace")["properties"][0]
        self.assert_has(broken, note=str, trace=dict)
        self.assert_has(broken["trace"]["steps"][-1], kind=str, node=int, text=str, message=str, enters=bool,
                        **{"from": int})
        self.assert_has(self.result_of("replay loop.trace")["properties"][0]["trace"], loop_start=int)

    def test_an_audit(self):
        result = self.result_of(f"audit {shlex.quote(str(HERE / 'logs-v2'))}")
        self.assert_has(result, events=int, entries=int, queries=int, lost_holdings=list)
        self.assert_has(result["lost_holdings"][0], node=int, noticed=bool, entered=str, last_line=str, next_entry=str)


if __name__ == "__main__":
    unittest.main()
