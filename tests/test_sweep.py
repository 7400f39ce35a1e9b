import csv
import json
import re
import shlex
from pathlib import Path

import filelock
import numpy as np
import pytest
from helpers import ROOT, TINY, answer, as_options, invoke, write_skill

import skillkit as sk
from skillkit import sweeping
from skillkit.cli.reports import parse_vary
from skillkit.learn.checkpoint import Progress
from skillkit.learn.metrics import MOTION_MEASURES
from skillkit.plugins import LoadedSkill
from skillkit.runs import Run


def table(folder="out"):
    with Path(folder, "results.csv").open(newline="") as file:
        return list(csv.DictReader(file))


class Bench:
    """Stands in for training and evaluation, and notes how they were called."""

    def __init__(self):
        self.trainings, self.evaluations, self.progress, self.faults = [], [], {}, {}

    def train(self, skill, out, **options):
        self.trainings.append(options)
        Run(out).write_record({"source": LoadedSkill(skill).source_digest})
        self.progress[out] = Progress(samples=500, seconds=90, success_rate=0.5)
        if fault := self.faults.get(len(self.trainings)):
            raise fault

    def evaluate(self, run, episodes, **options):
        self.evaluations.append(run.name)
        result = {"success_rate": 0.75, "interval": [0.3, 0.95], "episodes": episodes}
        return result | {"failures": {"fell": 1}} | dict.fromkeys([*MOTION_MEASURES, "frechet"])


@pytest.fixture
def bench(monkeypatch, tmp_path):
    bench = Bench()
    monkeypatch.setattr(sweeping, "train", bench.train)
    monkeypatch.setattr(sweeping, "evaluate", bench.evaluate)
    monkeypatch.setattr(
        sweeping, "_progress", lambda run: bench.progress.get(run.folder, Progress())
    )
    monkeypatch.chdir(tmp_path)
    return bench


def test_a_sweep_trains_evaluates_and_is_not_repeated(tmp_path):
    settings = as_options(TINY | {"train.references": 1, "train.workers": 1})
    options = "--seeds", 3, "--samples", 300, "--episodes", 1, "--sim", "mujoco", *settings
    varied = "--vary", "from_scratch=true", "--vary", "train.epochs=1"
    command = "sweep", "kick", *varied, "--out", tmp_path, *options
    first, (row,) = answer(*command), table(tmp_path)
    run = Run(tmp_path / row["run"])
    assert (run.record["init"], run.record["config"]["train"]["epochs"]) == (None, 1)
    assert (run.record["seed"], row["train.epochs"], row["samples"]) == (3, "1", "384")
    assert float(row["jerk"]) == first["rows"][0]["jerk"] > 0
    written = run.checkpoint_file.stat().st_mtime_ns
    assert answer(*command) == first
    assert run.checkpoint_file.stat().st_mtime_ns == written


def test_a_stopped_run_resumes_with_the_rest_of_its_budget(bench):
    command = "sweep", "kick", "--vary", "from_scratch=false,true", "--minutes", 5, "--out", "out"
    bench.faults[2] = KeyboardInterrupt()
    assert invoke(*command).exit_code == 130
    assert [row["from_scratch"] for row in table()] == ["False"]
    answer(*command)
    calls = [
        (call["resume"], call.get("from_scratch"), call["minutes"]) for call in bench.trainings
    ]
    assert calls == [(False, False, 5), (False, True, 5), (True, None, 3.5)]
    assert not any("method" in call for call in bench.trainings)
    assert len(bench.evaluations) == len(table()) == 2


def test_a_run_that_stopped_once_learned_trains_no_further(bench):
    bench.faults[1] = KeyboardInterrupt()
    invoke("sweep", "kick", "--out", "out")
    bench.progress[Path("out/kick-seed0")].learned = True
    assert sk.sweep("kick", "out")["rows"][0]["learned"]
    assert len(bench.trainings) == 1


def test_a_sweep_grows_and_evaluates_again_without_training_again(bench):
    sk.sweep("kick", "out", vary={"speed": [2]}, samples=500)
    sk.sweep("kick", "out", vary={"speed": [2.0, "2"]}, seeds=[0, 1], samples=500)
    sk.sweep("kick", "out", vary={"method": ["task-only"]}, samples=500)
    assert [call["minutes"] for call in bench.trainings] == [None] * 3
    assert [call.get("method") for call in bench.trainings] == [None, None, "task-only"]
    sk.sweep("kick", "out", vary={"speed": [2]}, samples=500, episodes=9)
    assert (len(bench.trainings), len(bench.evaluations)) == (3, 4)
    shown = [(r["method"], r["speed"], r["seed"], r["episodes"], r["failed_fell"]) for r in table()]
    assert shown == [
        ("task-only", "", "0", "200", "1"),
        ("", "2.0", "0", "9", "1"),
        ("", "2.0", "1", "200", "1"),
    ]
    with pytest.raises(sk.SkillkitError, match="had samples 500, not 600"):
        sk.sweep("kick", "out", samples=600)


def test_a_failed_run_is_named_and_the_others_go_on(bench):
    bench.faults[1] = sk.SkillkitError("All were rejected.")
    result = invoke("sweep", "kick", "--seeds", "0, 1", "--out", "out")
    assert result.exit_code == 2 and "kick-seed0: All were rejected." in result.stderr
    assert [row["seed"] for row in table()] == ["1"]
    assert len(sk.sweep("kick", "out", seeds=[0, 1])["rows"]) == 2


def test_a_changed_skill_is_not_taken_for_the_old_one(bench, tmp_path):
    sk.sweep(folder := write_skill(tmp_path), "out")
    with (folder / "skillkit_reacher" / "__init__.py").open("a") as file:
        file.write("# changed\n")
    with pytest.raises(sk.SkillkitError, match="source has changed"):
        sk.sweep(folder, "out")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--vary", "sped=1,2"], "Did you mean 'speed'"),
        (["--vary", "train.epochs=1,0"], "train.epochs cannot be 0"),
        (["--vary", "method=dreamcontrol,taskonly"], "'task-only'"),
        (["--vary", "from_scratch=maybe"], "from_scratch cannot be 'maybe'"),
        (["--vary", "speed"], "KEY=A,B"),
        (["--vary", "speed=,"], "one or more values"),
        (["--vary", "speed=1", "--vary", "speed=2"], "twice"),
        (["--seeds", "0-2"], "whole numbers"),
        (["--seeds", "0,-1"], "seed must be from 0"),
        (["--seeds", ",".join(map(str, range(1001)))], "from 1 to 1,000"),
        (["--samples", 0], "samples must be from 1"),
        (["pikc"], "Did you mean 'pick'"),
    ],
)
def test_mistakes_are_found_before_any_run(bench, arguments, message):
    result = invoke("sweep", "kick", "--out", "out", *arguments)
    assert result.exit_code == 2 and message in result.stderr
    assert not Path("out").exists()


def test_a_folder_in_other_use_is_left_alone(bench):
    with filelock.FileLock("busy/.lock"), pytest.raises(sk.SkillkitError, match="Another sweep"):
        sk.sweep("kick", "busy")
    Path("results.csv").write_text("mine")
    with pytest.raises(sk.SkillkitError, match="not an empty folder"):
        sk.sweep("kick", ".")


@pytest.mark.parametrize("seed", range(5))
def test_values_parse_as_typed_and_each_gets_a_plain_folder_of_its_own(seed):
    rng, skill = np.random.default_rng(seed), LoadedSkill("kick")
    words = ["".join(rng.choice(list("aA/.,_ [é"), 3)) for _ in range(60)]
    values = [*dict.fromkeys(words), 1e-4, True, [1, 2.5], [12, 0.5]]
    assert parse_vary((f" key = {', '.join(map(json.dumps, values))}",)) == {"key": values}
    names = {sweeping._Trial(skill, {"key": value}, 0).name.lower() for value in values}
    assert len(names) == len(values)
    assert all(re.fullmatch(r"kick-[\w.=-]+", name, re.ASCII) for name in names)


def test_the_manuals_sweeps_run(bench):
    lines = re.findall("^skillkit (sweep .*)", (ROOT / "docs" / "comparing.md").read_text(), re.M)
    assert [len(answer(*shlex.split(line))["rows"]) for line in lines] == [12, 4]
    assert bench.trainings[-1]["settings"] == {"mass": [1, 2]}
