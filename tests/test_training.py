import csv
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from helpers import COMMAND, TINY, alive, answer, as_options, invoke, wait_until, write_skill

import skillkit as sk
from skillkit.learn.checkpoint import Checkpoint
from skillkit.learn.policy import Policy
from skillkit.learn.tracker import TRACKER
from skillkit.runs import Run
from skillkit.workers import run_workers

EXTENSION = """
import skillkit as sk

@sk.hookimpl
def extra_rewards(state):
    return {"tall": state["head"].pos[:, 2]}

@sk.hookimpl
def extra_observations(state):
    return {"clock": state.time[:, None]}

@sk.hookimpl
def extra_terminations(state):
    return {"late": state.time > 2}
"""
BATCH = 2 * 8 * 24
OPTIONS = [*as_options(TINY | {"train.workers": 2, "train.target": 2}), "--sim", "mujoco"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The template's folder, an extension, and a short run of both on two workers."""
    parent = tmp_path_factory.mktemp("trained")
    folder, extension, run = write_skill(parent), parent / "extra.py", parent / "run"
    extension.write_text(EXTENSION)
    result = answer("train", folder, "--with", extension, "--out", run, "--samples", 1000, *OPTIONS)
    assert result["samples"] == 3 * BATCH
    assert {"seconds", "samples_per_second", "success_rate"} <= set(result)
    return folder, extension, run


def test_the_run_folder_holds_what_made_it(trained):
    folder, _, run = trained
    record = Run(run).record
    assert (record["seed"], record["config"]["train"]["envs"]) == (0, 8)
    assert record["versions"]["skrl"] == "2.1.1"
    assert len(list((run / "references").iterdir())) == 3
    assert list((run / "tensorboard").glob("events.*"))
    source = folder / "skillkit_reacher" / "__init__.py"
    assert (run / "source" / "reacher" / "__init__.py").read_text() == source.read_text()


def test_an_extension_adds_its_terms(trained):
    run = trained[2]
    logged = json.loads((run / "log.jsonl").read_text().splitlines()[0])
    assert 1.0 < logged["rewards/tall"] < 1.3
    assert logged["endings/late"] > 0
    policy = Policy.load(run / "policy.safetensors")
    assert policy.actor.inputs[-1] == ("clock", 1)
    assert policy.actor.linears[0].weight[:, -1].any()


def test_the_policy_that_is_kept_is_the_mean_of_the_last_updates(trained):
    start, last, kept = (
        policy.actor.linears[1].weight.detach()
        for policy in (
            Policy.load(TRACKER),
            Checkpoint(trained[2] / "checkpoint.safetensors").policy,
            Policy.load(trained[2] / "policy.safetensors"),
        )
    )
    assert 0 < (kept - last).norm() < 0.5 * (start - last).norm()


def test_with_a_gpu_every_core_dreams_before_one_worker_trains(trained, tmp_path, monkeypatch):
    counts = []

    def up_to_training(function, arguments, count, report):
        counts.append(count)
        if "began" in arguments:
            return [{"references": len([*Path(arguments["folder"], "references").iterdir()])}]
        return run_workers(function, arguments, count, report)

    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("skillkit.training.launching.available_cores", lambda: 2)
    monkeypatch.setattr("skillkit.training.launching.run_workers", up_to_training)
    found = sk.train(trained[0], tmp_path / "run", settings=TINY | {"train.workers": 0})
    assert (counts, found["references"]) == ([2, 1], 3)


def test_resuming_continues_the_optimiser_normalisers_and_count(trained, tmp_path):
    folder, extension, run = trained
    run = shutil.copytree(run, tmp_path / "run")
    before = Checkpoint(run / "checkpoint.safetensors")
    result = sk.train(folder, run, extensions=[extension], resume=True, samples=4 * BATCH)
    after = Checkpoint(run / "checkpoint.safetensors")
    assert result["samples"] == 4 * BATCH
    assert [each._arrays["adam.0.step"] for each in (before, after)] == [2 * 12, 3 * 12]
    counts = [int(each.policy.actor.normalise.count[-1]) for each in (before, after)]
    assert counts == [BATCH + 2 * BATCH // 4, BATCH + 3 * BATCH // 4]  # of both workers


def test_a_run_is_never_overwritten_or_resumed_as_something_else(trained, tmp_path):
    folder, extension, run = trained
    run = shutil.copytree(run, tmp_path / "run")
    attempts = {
        "holds a run": [folder, "--out", run],
        "not an empty folder": [folder, "--out", tmp_path],
        "no run to resume": [folder, "--out", tmp_path / "new", "--resume"],
        "was started with skill": ["pick", "--out", run, "--resume"],
        "with seed 0": [folder, "--out", run, "--resume", "--seed", 1],
        "cannot change": [folder, "--out", run, "--resume", "--set", "point.x=0.3"],
        "cut short": [folder, "--out", run, "--resume"],
    }
    checkpoint = run / "checkpoint.safetensors"
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    for message, arguments in attempts.items():
        result = invoke("train", *arguments, "--with", extension)
        assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_evaluation_repeats_and_writes_its_episodes(trained, tmp_path):
    run, table = trained[2], tmp_path / "episodes.csv"
    options = "--episodes", 3, "--seed", 5, "--sim", "mujoco"
    first = answer("eval", run, *options, "--csv", table, "--rollouts", tmp_path / "rollouts")
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert first["success_rate"] == np.mean([row["outcome"] == "success" for row in rows])
    assert first["interval"][0] <= first["success_rate"] <= first["interval"][1]
    again = sk.evaluate(run, episodes=3, seed=5, sim="mujoco")
    assert again | {"seconds": 0} == first | {"seconds": 0}
    with np.load(tmp_path / "rollouts" / "episode_00002.npz") as rollout:
        assert rollout["joint_pos"].shape == (151, 27)

    video = tmp_path / "-an episode; of mine.mp4"
    played = answer("play", run, "--episode", 2, *options[2:], "--video", video)
    assert played["outcome"] == rows[2]["outcome"]
    assert played["goal"]["point"][0] == float(rows[2]["goal_point_x"])
    assert imageio_ffmpeg.count_frames_and_secs(video)[0] == 76


def test_stress_settings_reach_the_evaluation(trained):
    result = sk.evaluate(
        trained[2], episodes=3, sim="mujoco", settings={"stress.load": 10, "stress.push": 3}
    )
    assert result["success_rate"] < 1


def test_a_run_imports_only_code_that_the_user_has_named(trained, tmp_path, monkeypatch):
    folder, extension, run = trained
    monkeypatch.setenv("SKILLKIT_CACHE", str(tmp_path))
    with pytest.raises(sk.SkillkitError, match="--with"):
        sk.play(run, sim="mujoco")
    with pytest.raises(sk.SkillkitError, match="--skill"):
        sk.play(run, sim="mujoco", extensions=[extension])
    moved = shutil.copytree(folder, tmp_path / "moved")
    with (moved / "skillkit_reacher" / "__init__.py").open("a") as file:
        file.write("# edited\n")
    played = sk.play(run, sim="mujoco", skill=moved, extensions=[extension], goal=(0.3, -0.2, 1))
    assert played["goal"] == {"point": [0.3, -0.2, 1]}
    assert "differs" in played["notes"][0]


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="reads Linux's process table")
@pytest.mark.parametrize(("victim", "status"), [("parent", -9), ("worker", 2), ("ctrl-c", 130)])
def test_a_killed_training_leaves_a_checkpoint_and_no_process(trained, tmp_path, victim, status):
    run = tmp_path / "run"
    arguments = [COMMAND, "train", trained[0], "--out", run, "--from-scratch", *OPTIONS]
    arguments += as_options({"train.validate_every": 1})
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell has it ignored
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: (run / "log.jsonl").exists() or process.poll() is not None)
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
            workers = [int(pid) for pid in children.read_text().split()]
            with pytest.raises(sk.SkillkitError, match="Another training"):
                sk.train(trained[0], run, resume=True)
            ending = signal.SIGINT if victim == "ctrl-c" else signal.SIGKILL
            os.kill(workers[1] if victim == "worker" else process.pid, ending)
            messages = process.communicate(timeout=120)[1]
        finally:
            process.kill()
    wait_until(lambda: not any(map(alive, workers)))
    assert (process.returncode, len(workers)) == (status, 2)
    assert "Traceback" not in messages
    assert victim == "parent" or "--resume" in messages
    assert Checkpoint(run / "checkpoint.safetensors").progress.samples >= 2 * BATCH
    with Run(run).claimed(resume=True):
        pass


def test_the_template_learns_and_training_stops_by_itself(trained, tmp_path):
    settings = {
        "references": 8,
        "validation_references": 4,
        "validate_every": 40_000,
        "target": 0.9,
    }
    result = sk.train(
        trained[0], tmp_path, sim="mujoco", samples=600_000, settings={"train": settings}
    )
    assert result["learned"]
    assert result["success_rate"] >= 0.9
