"""Whole runs against the simulated robot's process. None depends on the machine's speed."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest
from skillkit_deploy import DeployError, deploy, deploying, g1, link, replay
from skillkit_deploy.bundle import read_bundle
from skillkit_deploy.cli import main
from skillkit_deploy.messages import LowCmd, MotorCmd
from skillkit_deploy.network import Address
from skillkit_deploy.sim.process import SimulatedRobot
from skillkit_deploy.state import Phase

from skillkit.robots.description import g1 as description
from skillkit.robots.kinematics import standing_pose

GOAL = (0.55, 0.1, 0.9)
PATIENT = {"late": 60, "stale": 60}
PAGE = Path(__file__).parents[2] / "docs" / "deploy.md"


def test_a_run_goes_through_every_phase_is_recorded_and_replays(make_bundle, tmp_path):
    slopes = {"right_elbow_joint": -1, "right_hand_index_0_joint": 2}
    bundle, log = make_bundle(slopes), tmp_path / "log"
    result = deploy(bundle, GOAL, out=log, lockstep=True, hold=0.2)
    assert result["ok"] and result["phases"] == ["damping", "stand", "run", "hold", "stopped"]
    assert json.loads((log / "log.json").read_text()).items() >= result.items()
    robot, episode = description().with_hands(["right_hand"]), np.load(log / "episode.npz")
    qpos, start = episode["qpos"], standing_pose(robot)
    assert episode["phase"].tolist() == [Phase.RUN] * 20 + [Phase.HOLD] * 10
    np.testing.assert_allclose(qpos[0, : len(start)], start, atol=1e-3)
    np.testing.assert_allclose(qpos[-1, len(start) :][:3], GOAL, atol=5e-3)  # on its table
    moved = (qpos[-1, 7 : len(start)] - start[7:])[robot.joint_indices(slopes)]
    np.testing.assert_allclose(moved, (-0.4, 0.8), atol=0.1)
    assert qpos[-1, 2] > 0.7 and abs(qpos[-1, :3] - qpos[0, :3]).max() > 1e-3  # free, and standing
    again = replay(log)
    assert (again["cause"], again["target_error"]) == ("finished", 0)
    assert replay(log, make_bundle(name="other"))["target_error"] == pytest.approx(0.8)


def test_a_robot_that_falls_is_damped(make_bundle, tmp_path):
    slopes = {f"{side}_ankle_pitch_joint": 1 for side in g1.SIDES}
    bundle = make_bundle(slopes, hands=(), seconds=5)
    result = deploy(bundle, out=tmp_path / "log", lockstep=True)
    assert not result["ok"] and result["cause"] == replay(tmp_path / "log")["cause"] == "tilt"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_a_signal_damps_and_every_socket_stays_on_loopback(make_bundle, tmp_path, number):
    command = [Path(sys.executable).with_name("skillkit-deploy"), make_bundle(), "--lockstep"]
    endless = "--hold 3600 --limit tilt=4 --limit turn_speed=99 --limit joint_speed=99"
    trace = tmp_path / "trace"
    ignored = f"<Tracing><Verbosity>config</Verbosity><OutputFile>{trace}</OutputFile></Tracing>"
    with subprocess.Popen(
        [*command, *endless.split(), "--json"],
        cwd=tmp_path,
        env=os.environ | {"CYCLONEDDS_URI": ignored},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as runner:
        assert any(line.startswith("Standing up") for line in runner.stderr)
        (robot,) = psutil.Process(runner.pid).children()
        robot.suspend()  # which holds the run where it is
        try:
            sockets = subprocess.check_output(["ss", "-Htuanp"], text=True).splitlines()
            os.killpg(runner.pid, number)
        finally:
            robot.resume()
        result = json.loads(runner.stdout.read())
    for pid in (runner.pid, robot.pid):
        hosts = {line.split()[4].rpartition(":")[0] for line in sockets if f"pid={pid}," in line}
        assert hosts and hosts <= {"127.0.0.1", "0.0.0.0%lo"}
    assert not trace.exists() and not robot.is_running()
    assert result["detail"] == f"received {number.name}"
    assert runner.returncode == ("hold" not in result["phases"])
    steps = np.load(tmp_path / result["log"] / "steps.npz")
    assert steps["kp"][-26].all() and not steps["kp"][-25:].any()


def test_a_damaged_scene_is_reported(make_bundle, tmp_path):
    (bundle := make_bundle()).joinpath("scene.xml").write_text("<mujoco>")
    with pytest.raises(DeployError, match=r"scene\.xml is damaged"):
        deploy(bundle, out=tmp_path / "log")


def test_the_real_robots_path_against_a_simulated_one(make_bundle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bundle, address = make_bundle(), Address(domain=74 + os.getpid() % 20)
    real = {"interface": "lo", "domain": address.domain, "limits": PATIENT, "hold": 0}
    robot = SimulatedRobot(read_bundle(bundle), np.array(GOAL), address, tmp_path / "episode.npz")
    with closing(robot):
        with monkeypatch.context() as patch:
            patch.setattr(deploying.Network, "writer", lambda *a: pytest.fail("it can send"))
            result = deploy(bundle, dry_run=True, **real)
            assert result["ok"] and not result["notes"] and len(result["joint_pos"]) == 34
            patch.setattr(g1, "WAIST_LOCKED", 5)
            with pytest.raises(DeployError, match="reports joint layout 6"):
                deploy(bundle, GOAL, confirmed=True, **real)

        def with_a_rival(network):
            writer = network.writer("rt/lowcmd", LowCmd)
            with monkeypatch.context() as patch:
                rival = LowCmd(0, 6, [MotorCmd()] * 35)
                patch.setattr(link.time, "sleep", lambda seconds: writer.write(rival))
                return link.someone_commands(network)

        with monkeypatch.context() as patch:
            patch.setattr(deploying, "someone_commands", with_a_rival)
            with pytest.raises(DeployError, match="Another controller"):
                deploy(bundle, GOAL, confirmed=True, **real)
        result = deploy(bundle, GOAL, confirmed=True, **real)
    assert result["ok"] and "run" in result["phases"]
    assert not (tmp_path / "episode.npz").exists()  # nothing but the real protocol was sent


def test_the_manuals_command_lines_parse():
    lines = re.findall(r"^skillkit[ -]deploy (.*)", PAGE.read_text(), re.M)
    assert len(lines) >= 3
    for line in lines:
        main.make_context("deploy", shlex.split(line, comments=True))


def test_the_runner_imports_no_training_library():
    code = "import sys, skillkit_deploy.cli; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "skillkit", "mujoco", "scipy"} & set(imported)
