import re
import runpy
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, answer, invoke
from PIL import Image
from test_docs import blocks
from test_repair import (
    BODY,
    FAULTY,
    TIMES,
    added,
    column,
    faults,
    quadruped,
    squat,
    standing,
    trajectory,
)

import skillkit as sk
from skillkit.formats.interface import load_format
from skillkit.inspection.causes import CAUSES
from skillkit.inspection.dynamics import demand
from skillkit.inspection.motion import Motion
from skillkit.inspection.plot import check_plot_path
from skillkit.inspection.rehearsal import Rehearsal, _hopeless_spans
from skillkit.inspection.repair import repair
from skillkit.robots.description import g1
from skillkit.robots.kinematics import centre_of_mass, standing_pose, standing_sites

PAGE = ROOT / "docs" / "diagnostics.md"


def saved(folder, poses, robot=BODY, name="motion.npz"):
    load_format("skillkit").write(trajectory(poses, robot), folder / name)
    return folder / name


def test_the_studys_diagnostics_are_those_of_a_known_motion(tmp_path):
    wave = np.sin(2 * np.pi * TIMES)
    poses = added(added(standing(), 2, 0.01 * wave), column("left_elbow"), 0.5 * wave)
    found = answer("motion", "inspect", saved(tmp_path, poses), "--no-tracker")
    expected = {
        "root_height_range_m": 0.02,
        "root_speed_mps": 0.01 * 2 * np.pi,
        "root_acceleration_mps2": 0.01 * (2 * np.pi) ** 2,
        "joint_speed_radps": 0.5 * 2 * np.pi,
        "joint_acceleration_radps2": 0.5 * (2 * np.pi) ** 2,
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=0.02)
    assert (found["verdict"], found["repairs"], found["tracker"]) == ("sound", [], None)


def test_torque_and_balance_match_statics():
    poses = standing()
    com = centre_of_mass(BODY, poses)[0]
    needed = demand(Motion.of(trajectory(poses), BODY).contacts)
    ankles = [column(f"{side}_ankle_pitch") - 7 for side in ("left", "right")]
    weight = 9.81 * sum(link.mass for link in BODY.links)
    ankle_x = standing_sites(BODY)[BODY.site_index("left_foot"), 0] - 0.035
    torque = (needed.torque * BODY.per_joint("torque"))[50, ankles].sum()
    foot = BODY.links[BODY.link_names.index(BODY.sites["left_foot"].link)]
    below = 2 * 9.81 * foot.mass * foot.com[0]
    assert torque == pytest.approx(weight * (com[0] - ankle_x) - below, abs=0.3)
    assert np.abs(needed.unmet).max() < 0.002


def test_faults_are_placed_in_the_files_own_time(tmp_path):
    poses = added(FAULTY["joint_speed"](), column("left_wrist_pitch"), 0.6 * TIMES)
    found = sk.inspect_motion(saved(tmp_path, poses), tracker=False)
    ((start, stop),) = found["causes"]["joint_speed"]["spans"]
    assert 1.4 < start < 1.5 < stop < 1.6
    assert found["causes"]["joint_limits"]["spans"] == [[2.76, 3.0]]
    assert found["verdict"] == "repairable" and not found["after_repair"]["joint_speed"]["spans"]


def test_skating_is_unfit_and_the_tracker_is_lost_after_it_begins(tmp_path):
    file = saved(tmp_path, added(standing(), 0, 2.5 * (TIMES - 1).clip(0))[:101], name="$a_{$.npz")
    found = answer("motion", "inspect", file, "--plot", tmp_path / "plot.png")
    assert found["verdict"] == "unfit" and "foot_slide" in found["unfit_for"]
    assert found["tracker"]["success_rate"] == 0 and 1 < found["tracker"]["lost_at"] < 1.6
    ((start, stop),) = found["tracker"]["impassable"]
    assert 1 < start < 1.5 and start < stop <= 2
    assert np.asarray(Image.open(tmp_path / "plot.png").convert("L")).std() > 10


def test_an_impassable_stretch_without_a_grave_fault_is_hard(tmp_path, monkeypatch):
    monkeypatch.setattr("skillkit.inspection.inspecting.grave", lambda measures: [])
    times = np.arange(301) / 50  # more starts than are tried at once
    poses = added(np.tile(standing()[0], (len(times), 1)), 0, 2.5 * (times - 5).clip(0))
    printed = invoke("motion", "inspect", saved(tmp_path, poses)).stdout
    assert re.search(r"a start gets past [45]\.\d\d-5\.\d\d s\.\nHard", printed), printed


@pytest.mark.parametrize(
    ("outcome", "impassable", "promising"),
    [
        ("success", [], True),
        ("fell", [], True),
        ("fell", [(0, 60)], False),
        ("speed_limit", [], False),
    ],
)
def test_only_a_fall_that_some_starts_avoid_is_left_to_training(outcome, impassable, promising):
    assert Rehearsal(Counter({outcome: 8}), None, np.zeros(1), impassable).promising == promising


@pytest.mark.parametrize(
    ("lost_at", "spans"),
    [
        ([0] * 5 + [60] * 16 + [0] * 5, []),
        ([0] * 5 + [60] * 9 + [0] + [70] * 9 + [0] * 5, [(60, 70)]),
        ([60] * 8 + [0, 0] + [70] * 8, []),
        ([9] * 18 + [0] * 9 + [99] * 18, [(9, 9), (99, 99)]),
        ([12, 14], [(12, 14)]),
        ([0], []),
    ],
)
def test_one_lucky_start_does_not_make_a_stretch_passable(lost_at, spans):
    assert _hopeless_spans(np.array(lost_at)) == spans


def test_the_tracker_plays_the_repaired_motion(tmp_path):
    result = invoke("motion", "inspect", saved(tmp_path, added(standing(), 2, 0.4)[:51]))
    assert re.search(r"floating +0\.4 m \(limit 0\.02\) +1\.00 s, at 0\.00-1\.00", result.stdout)
    assert "success 8." in result.stdout and "Repairable" in result.stdout


def test_a_robot_without_a_tracker_is_inspected(tmp_path):
    dog = quadruped(tmp_path)
    found = sk.inspect_motion(saved(tmp_path, standing(dog), dog), robot=dog)
    assert (found["verdict"], found["tracker"]) == ("sound", None)


def test_a_reference_with_fingers_is_inspected(tmp_path):
    robot, file = g1(), tmp_path / "reference.safetensors"
    poses = np.tile(standing_pose(robot), (len(TIMES), 1))
    poses[:, robot.pose_columns(BODY.joint_names)] = squat()
    reference = repair(trajectory(squat()), robot)[0]
    replace(reference, joint_names=robot.joint_names, poses=poses).save(file)
    assert sk.inspect_motion(file, tracker=False)["verdict"] == "sound"
    result = invoke("motion", "inspect", file, "--fps", 30)
    assert result.exit_code == 2 and "Drop --fps" in result.stderr


def test_a_seat_carries_the_weight(tmp_path):
    reference, file = (
        repair(trajectory(FAULTY["balance"]()), BODY, ())[0],
        tmp_path / "a.safetensors",
    )
    replace(reference, seated=np.abs(TIMES - 1.5) < 1).save(file)
    found = sk.inspect_motion(file)
    assert (found["verdict"], found["causes"]["balance"]["spans"]) == ("sound", [])


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf"])
def test_a_plot_replaces_only_a_plot(tmp_path, suffix):
    file, plot = saved(tmp_path, standing()[:20]), tmp_path / f"plot{suffix}"
    sk.inspect_motion(file, plot=plot, tracker=False)
    check_plot_path(plot)
    plot.write_text("a photograph")
    result = invoke("motion", "inspect", file, "--plot", plot)
    assert result.exit_code == 2 and plot.read_text() == "a photograph"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.npz"], "no motion file"),
        (["absent.safetensors"], "no reference file"),
        (["motion.npz", "--plot", "motion.npz"], "must end in .png"),
        (["motion.npz", "--robot", "g2"], "Unknown robot"),
        (["motion.npz", "--fps", "1000"], "Give at least"),
    ],
)
def test_mistakes_exit_with_a_message(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(saved(tmp_path, standing()).parent)
    result = invoke("motion", "inspect", *arguments)
    assert result.exit_code == 2 and message in result.stderr


def test_the_page_runs_and_states_the_thresholds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(PAGE, "python")), {})
    for name, cause in CAUSES.items():
        row = rf"^\| `{name}` \|.*\| {cause.limit:g} \| {cause.grave:g} \|$"
        assert re.search(row, PAGE.read_text(), re.M), name


def test_the_benchmarks_corruptions_are_faults():
    benchmark = runpy.run_path(str(ROOT / "benchmarks" / "inspect_verdicts.py"))
    sound = trajectory(added(squat(), column("left_elbow"), 0.9 * np.sin(12 * TIMES)))
    assert not faults(sound.poses)
    for corrupt in set(benchmark["CORRUPTIONS"]):
        spoiled = corrupt(sound, np.random.default_rng(0), 0.9)
        assert faults(Motion.of(spoiled, BODY).poses), corrupt
    for failing in ("unfit", "hard"):
        pairs = (failing, 0), ("sound", 0), ("sound", 1)
        rows = [{"verdict": verdict, "success_rate": rate} for verdict, rate in pairs]
        assert benchmark["summary"](rows)["agreed"] == 2
