"""The files that other tools really wrote."""

import csv

import numpy as np
import pytest
from helpers import DATA, needs_data

import skillkit as sk
from skillkit.formats.free_waist import free_waist_g1
from skillkit.formats.humans import standardised
from skillkit.formats.interface import SMPL_LANDMARKS, Request, load_format
from skillkit.formats.reading import motion_files
from skillkit.inspection.repair import repair
from skillkit.motion.footsteps import runs
from skillkit.motion.priors import load_prior
from skillkit.motion.skeleton import SMPL
from skillkit.robots.description import g1
from skillkit.robots.kinematics import link_frames, site_frames

pytestmark = needs_data
SAMPLES = DATA / "formats"


def person(name):
    request = Request(g1())
    motion = load_format("bvh").read(SAMPLES / "bvh" / f"{name}.bvh", request)
    return standardised(motion, request, load_prior("diffusion").rest)


def test_every_sample_ends_up_standing_on_the_floor():
    files, body = motion_files(SAMPLES), g1().body
    assert len(files) == 10
    for file in files:
        motion = sk.read_motion(file)
        sites = site_frames(body, motion.poses)[0]
        assert abs(np.quantile(sites[..., 2].min(1), 0.1)) < 0.02, file
        assert np.median(sites[:, body.site_index("head"), 2]) > 1.1, file
        assert not any(note.startswith("Check") for note in motion.notes), motion.notes


@pytest.mark.parametrize(
    ("name", "clip", "note"),
    [
        ("cmu_amc2bvh_16_01_jump", "16_01", "Took 120 fps instead"),
        ("cmu_daz_09_01_run", "09_01", "Dropped the calibration pose"),
        ("cmu_reexport_10_03_kick", "10_03", "24 fps"),
    ],
)
def test_bvh_agrees_with_the_same_take_converted_another_way(name, clip, note):
    with (DATA / "cmu" / "index.csv").open() as index:
        file = next(row["file"] for row in csv.DictReader(index) if row["clip_id"] == clip)
    expected = SMPL.at_origin(np.load(DATA / "cmu" / file)[clip] / 1000)
    positions, notes = person(name)
    assert abs(len(positions) - len(expected)) <= 1
    ours, theirs = (p[: len(expected) - 1] for p in (positions, expected))
    gaps = (ours - ours[:, :1] - theirs + theirs[:, :1])[:, SMPL_LANDMARKS]
    assert np.linalg.norm(gaps, axis=-1).mean() < 0.06
    assert np.abs(ours[:, 0, 2] - theirs[:, 0, 2]).mean() < 0.04
    assert note in " ".join(notes)


@pytest.mark.parametrize("name", ["walk", "wave"])
@pytest.mark.parametrize("heading", [0, 180])
def test_kimodos_csv_is_told_from_mjlabs(name, heading, tmp_path):
    poses = np.loadtxt(SAMPLES / "kimodo_csv" / f"output_{name}.csv", delimiter=",")
    if heading:
        poses[:, :2] *= -1
        poses[:, 3:7] = poses[:, [6, 5, 4, 3]] * [-1, -1, 1, 1]
    for columns in ([3, 4, 5, 6], [4, 5, 6, 3]):
        np.savetxt(tmp_path / "a.csv", poses[:, [0, 1, 2, *columns, *range(7, 36)]], delimiter=",")
        read = load_format("csv").read(tmp_path / "a.csv", Request(g1()))
        assert np.allclose(read.poses, poses, atol=1e-5)


def test_kimodos_g1_gives_back_its_own_joint_positions():
    file = SAMPLES / "kimodo_npz" / "g1_pick_up" / "motion.npz"
    poses = load_format("kimodo-npz").read(file, Request(g1())).poses
    theirs = np.delete(np.load(file)["posed_joints"], [7, 14, 25, 33], 1)[..., [2, 0, 1]]
    ours = link_frames(free_waist_g1(), poses).numpy()[..., 3]
    assert np.linalg.norm(ours - theirs, axis=-1).mean() < 0.01


def test_the_free_waist_g1_is_unitrees():
    import yourdfpy

    urdf, robot = (
        yourdfpy.URDF.load(next(DATA.glob("g1/*.urdf")), load_meshes=False),
        free_waist_g1(),
    )
    assert [name for name in urdf.actuated_joint_names if "hand" not in name] == robot.joint_names
    angles = np.random.default_rng(0).uniform(*robot.per_joint("limits").T)
    urdf.update_cfg(dict(zip(robot.joint_names, angles, strict=True)))
    ours = link_frames(robot, np.array([[0, 0, 0, 1, 0, 0, 0, *angles]]))[0]
    assert np.allclose(ours, [urdf.get_transform(k)[:3] for k in robot.link_names], atol=1e-3)


def test_a_running_foot_is_in_stance_while_it_is_down():
    run = sk.read_motion(SAMPLES / "bvh" / "cmu_daz_09_01_run.bvh")
    stance = repair(run, g1())[0].stance
    assert [len(runs(foot)) for foot in stance.T] == [2, 2]
    assert not stance.all(1).any()
