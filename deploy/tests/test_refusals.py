import json
import random

import pytest
from click.testing import CliRunner
from skillkit_deploy import DeployError, deploy, deploying
from skillkit_deploy.bundle import read_bundle
from skillkit_deploy.cli import main
from skillkit_deploy.goals import checked_goal


@pytest.fixture(autouse=True)
def no_network(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("Network", "SimulatedRobot"):
        monkeypatch.setattr(deploying, name, lambda *a: pytest.fail("it was not refused in time"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--goal 0.71,0,0.9", "outside the trained region, bottle from 0.5,-0.2,0.9"),
        ("--goal 0.6,0,0.93", "outside the trained region"),
        ("--goal nan,0,0.9", "outside the trained region"),
        ("--goal 0.6,0", "needs X,Y,Z"),
        ("--goal here", "--goal needs"),
        ("--goal cup=0.6,0,0.9", "for each of: bottle"),
        ("--goal 0.6,0,0.9 --goal 0.5,0,0.9", "twice"),
        ("--interface lo --domain 73 --goal 0.6,0,0.9", "only once confirmed"),
        ("--interface lo --domain 73 --yes", "Give --goal"),
        ("--interface nowhere0 --dry-run", "no network interface"),
        ("--interface lo --dry-run --lockstep", "--lockstep"),
        ("--domain 0", "real robot's"),
        ("--domain 999", "0 to 232"),
        ("--hold nan", "--hold"),
        ("--limit tlit=1", "Choose from: tilt"),
        ("--limit tilt=nan", "above zero"),
        ("--out bundle", "not empty"),
        ("--out bundle/scene.xml", "Cannot make the log folder"),
    ],
)
def test_a_mistake_exits_2_before_anything_is_started(make_bundle, tmp_path, options, message):
    result = CliRunner().invoke(main, [str(make_bundle()), *options.split()])
    assert result.exit_code == 2 and message in result.stderr, (result.output, result.exception)
    assert [path.name for path in tmp_path.iterdir()] == ["bundle"]


def test_a_measured_goal_snaps_to_a_coordinate_that_never_varied(make_bundle):
    fields = read_bundle(make_bundle()).goal
    assert checked_goal(fields, (0.7, 0, 0.915)) == {"bottle": [0.7, 0, 0.9]}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda b: b.update(format=2), "Upgrade"),
        (lambda b: b.update(robot="go2"), "drives a G1"),
        (lambda b: b["joints"][12].update(name="waist_roll_joint"), "not the 27"),
        (lambda b: b["joints"][0].update(kp=float("nan")), "not finite"),
        (lambda b: b["joints"][0].update(kd=-1), "positive"),
        (lambda b: b["joints"][0].update(rest=9), "rests outside"),
        (lambda b: b["fingers"].pop(), "whole Dex3"),
        (lambda b: b["scene"].update(file="../scene.xml"), "in the bundle"),
        (lambda b: b.update(memory=5), "does not match"),
        (lambda b: b.update(fingers=[]), "does not match"),
    ],
)
def test_an_unsound_bundle_is_refused(make_bundle, edit, message):
    path = make_bundle() / "bundle.json"
    edit(record := json.loads(path.read_text()))
    path.write_text(json.dumps(record))
    with pytest.raises(DeployError, match=message):
        deploy(path.parent)


@pytest.mark.parametrize("name", ["bundle.json", "policy.onnx"])
def test_a_file_that_is_cut_short_or_missing_is_named(make_bundle, name):
    path = make_bundle() / name
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(DeployError, match=f"{name} is damaged"):
        deploy(path.parent)
    path.unlink()
    with pytest.raises(DeployError, match=r"no bundle|Cannot read"):
        deploy(path.parent)


def test_any_value_in_any_place_gives_a_bundle_or_a_message(make_bundle):
    path, rng, refused = make_bundle() / "bundle.json", random.Random(0), 0
    clean = path.read_text()
    for _ in range(300):
        node = record = json.loads(clean)
        while True:
            key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not isinstance(node[key], dict | list) or rng.random() < 0.3:
                break
            node = node[key]
        node[key] = rng.choice([None, "x", [], {}, [[1]], -1, 1e999, 10**400])
        path.write_text(json.dumps(record))
        try:
            read_bundle(path.parent)
        except DeployError:
            refused += 1
    assert refused > 230
