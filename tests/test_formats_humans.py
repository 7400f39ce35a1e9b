"""Files of a person's motion: BVH, Kimodo and MDM."""

import os

import numpy as np
import pytest
from helpers import answer
from scipy.spatial.transform import Rotation

import skillkit as sk
from skillkit.formats.humans import standardised
from skillkit.formats.interface import SMPL_LANDMARKS, HumanMotion, Request, load_format
from skillkit.formats.physics import TO_Z_UP
from skillkit.motion.priors import load_prior
from skillkit.motion.skeleton import SMPL
from skillkit.robots.description import g1

REST = load_prior("diffusion").rest.astype(float)
LIMBS = ("hip", "knee", "ankle", "foot", "collar", "shoulder", "elbow", "wrist")
RIGS = {
    "mixamorig:{Side}{}": "UpLeg Leg Foot ToeBase Shoulder Arm ForeArm Hand",
    "{Side}{}": "Leg Shin Foot ToeBase Shoulder Arm ForeArm Hand",
    "{S}_{}": "Hip Knee Ankle Foot Collar Shoulder Elbow Wrist",
    "Bip01 {S} {}": "Thigh Calf Foot Toe0 Clavicle UpperArm Forearm Hand",
    "{}_{s}": "thigh calf foot ball clavicle upperarm lowerarm hand",
    "{}.{S}": "thigh shin foot toe shoulder upper_arm forearm hand",
    "{s}{}": "femur tibia foot toes clavicle humerus radius wrist",
}


def hop(fps=20, rise=2.0):
    """Joint positions and each joint's rotation: a crouch, a jump and a raised left arm."""
    times = np.arange(int(1.6 * fps) + 1) / fps
    bend, none = 0.5 * np.sin(np.pi * np.clip(times / 0.6, 0, 1)) ** 2, np.zeros(len(times))
    angles = {"hip": (none, -bend), "knee": (none, bend), "left_shoulder": (times / 2, -times / 3)}
    angles["left_elbow"] = angles["left_wrist"] = (times / 2, -times / 2)
    turns = [
        Rotation.from_euler("xy", np.column_stack(angles.get(key, (none, none))))
        for key in (name if name in angles else name.split("_")[-1] for name in SMPL.joints)
    ]
    joints = np.zeros((len(times), 22, 3))
    for joint, parent in list(enumerate(SMPL.parents))[1:]:
        joints[:, joint] = joints[:, parent] + turns[parent].apply(REST[joint] - REST[parent])
    flight = (times - 0.6).clip(0)
    joints += REST[SMPL["left_ankle"]] - joints[:, [SMPL["left_ankle"]]]
    joints[..., 2] += (rise * flight - 9.81 / 2 * flight**2).clip(0)[:, None]
    return joints, turns


def bvh(seed=0, *, rig="{Side}{}", up="y", fps=20, stated=None, moving=False, radians=False):
    """The hop with a random unit, rest pose and Euler order for each joint."""
    (joints, turns), rng = hop(fps), np.random.default_rng(seed)
    world, unit = Rotation.from_matrix(TO_Z_UP[up].T), rng.choice([1, 17.7, 100])
    frames = [world * turn * Rotation.random(rng=rng) for turn in turns]
    joints, columns = joints @ TO_Z_UP[up] * unit, []

    def block(joint, parent):
        side, _, part = SMPL.joints[joint].rpartition("_")
        sides = {"Side": side.title(), "S": side[:1].upper(), "s": side[:1]}
        name = rig.format(RIGS[rig].split()[LIMBS.index(part)], **sides) if side else part
        above = frames[parent].inv() if joint else Rotation.identity()
        offsets = above.apply(joints[:, joint] - joints[:, parent] * bool(joint))
        order = "".join(rng.permutation(list("XYZ")))
        channels = [f"{axis}position" for axis in "XYZ" if moving or not joint]
        columns.extend([offsets] * bool(channels))
        columns.append((above * frames[joint]).as_euler(order, degrees=not radians))
        channels += [f"{axis}rotation" for axis in order]
        inner = [block(child, joint) for child in range(22) if SMPL.parents[child] == joint]
        return "\n".join(
            [
                f"{'JOINT' if joint else 'ROOT'} {name}\n{{",
                "OFFSET {:.6f} {:.6f} {:.6f}".format(*offsets[0]),
                f"CHANNELS {len(channels)} {' '.join(channels)}",
                *(inner or [f"End Site {{ OFFSET 0 {0.03 * unit} 0 }}"]),
                "}",
            ]
        )

    head = f"HIERARCHY\n{block(0, 0)}\nMOTION\nFrames: {len(joints)}\n"
    rows = "".join(" ".join(f"{value:.5f}" for value in row) + "\n" for row in np.hstack(columns))
    return f"{head}Frame Time: {1 / (stated or fps):.6f}\n{rows}"


def read(path, format, **options):
    request = Request(g1(), **options)
    positions, notes = standardised(load_format(format).read(path, request), request, REST)
    return positions, " ".join(notes)


def read_bvh(folder, text, **options):
    (folder / "a.bvh").write_text(text, encoding="utf-8", newline="")
    return read(folder / "a.bvh", "bvh", **options)


def assert_is_the_hop(positions, tolerance=0.01):
    used = [0, SMPL["neck"], *SMPL_LANDMARKS]
    np.testing.assert_allclose(positions[:, used], hop()[0][:, used], atol=tolerance)


@pytest.mark.parametrize("seed", range(21))
def test_any_rig_unit_up_axis_and_euler_order(seed, tmp_path):
    rig, up = list(RIGS)[seed % 7], ["y", "z", "x", "-z", "-y"][seed % 5]
    text = bvh(seed, rig=rig, up=up, moving=seed % 2, radians=seed % 3 == 2)
    positions, notes = read_bvh(tmp_path, text)
    assert_is_the_hop(positions)
    assert f"Took {up} as up" in notes


def test_a_bvh_as_editors_save_it(tmp_path):
    text = bvh().replace("\n{", " {").replace(" ", "\t ").replace("\n", " \r\n\r\n")
    assert_is_the_hop(read_bvh(tmp_path, "\ufeff" + text.replace(".", ","))[0])


def test_twist_joints_and_controls_are_passed_over(tmp_path):
    empty = "\n{\nOFFSET 0 0 0\nCHANNELS 0\n"
    before, shin, after = bvh().partition("JOINT LeftShin\n{\nOFFSET")
    offset, _, after = after.partition("\n")
    half = " ".join(str(float(value) / 2) for value in offset.split())
    twist = f"JOINT LeftLegTwist {{ OFFSET {half} CHANNELS 0\n{shin} {half}\n"
    before = before.replace("JOINT LeftLeg\n", f"JOINT ik_foot_l{empty}}}\nJOINT LeftLeg\n")
    text = before + twist + after.replace("JOINT RightLeg\n", "}\nJOINT RightLeg\n")
    assert_is_the_hop(read_bvh(tmp_path, text)[0])


def test_a_false_frame_rate_is_found_from_a_jump(tmp_path):
    positions, notes = read_bvh(tmp_path, bvh(fps=120, stated=30))
    assert_is_the_hop(positions, 0.03)
    assert "Took 120 fps instead" in notes
    positions, notes = read_bvh(tmp_path, bvh(fps=120, stated=30), fps=30)
    assert len(positions) == 129
    assert "Check --fps" in notes
    with pytest.raises(sk.SkillkitError, match="with --fps"):
        read_bvh(tmp_path, bvh(fps=90, stated=30))


def test_a_calibration_pose_is_dropped(tmp_path):
    head, rows = bvh().replace("Frames: 33", "Frames: 34").split("0.050000\n", 1)
    pose = " ".join("0" for _ in rows.partition("\n")[0].split())
    assert_is_the_hop(read_bvh(tmp_path, f"{head}0.05\n{pose}\n{rows}")[0])


def standardise(joints, **options):
    motion = HumanMotion(20, joints[:, SMPL_LANDMARKS])
    return standardised(motion, Request(g1(), **options), REST)[0]


def test_left_handed_axes_are_not_read_as_walking_backwards():
    assert_is_the_hop(standardise(hop()[0][..., [0, 2, 1]]))


def test_a_sloping_floor_is_levelled():
    walk = np.linspace(0, 5, 60)[:, None, None] * [1, 0, 0.02] + REST
    walk[np.arange(60) % 14 > 0, :, 2] += 0.05
    assert np.ptp(standardise(walk)[::14, SMPL["left_ankle"], 2]) < 0.01


def test_someone_lying_down_is_not_stood_up():
    lying = np.tile(REST[:, [1, 0, 2]] * [1, 1, -1] + [3, 0.14, 2], (10, 1, 1))
    assert standardise(lying)[..., 2].max() < 0.3
    ambiguous = np.tile(REST[:, [1, 0, 2]] * [-1, 1, 1] + [3, 0.14, 0], (10, 1, 1))
    with pytest.raises(sk.SkillkitError, match="--up y or --up z"):
        standardise(ambiguous)
    assert standardise(ambiguous, up="z")[..., 2].max() > 1.4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace("Frames: 33", "Frames: 40"), "states 40 frames and has 33"),
        (lambda text: text.replace("Frames: 33", "Frames: 30"), r"line \d+ is one more"),
        (lambda text: text.replace("Frames: 33", "Frames: 99999999"), "limit of 250,000"),
        (lambda text: text.replace("Time: 0.050000", "Time: 0"), "--fps"),
        (lambda text: text[:-40], r"Line \d+ has \d+ values for 69 channels"),
        (lambda text: text[:300].rpartition("\n")[0], "ends before its MOTION"),
        (lambda text: text.rpartition(" ")[0] + " NaN", r"Line \d+ has 'NaN' as value 69"),
        (lambda text: text.replace("Xrotation", "Wrotation", 1), "Line 5 has 'CHANNELS 6"),
        (lambda text: text.replace("LeftFoot", "Paw"), "no left leg.*LeftFoot"),
        (lambda text: text.replace("LeftFoot", "X").replace("LeftToe", "LeftFoot"), "no person's"),
    ],
)
def test_a_faulty_bvh_is_refused_with_the_place(change, message, tmp_path):
    with pytest.raises(sk.SkillkitError, match=message):
        read_bvh(tmp_path, change(bvh()))


def results(path):
    y_up = hop()[0][..., [1, 2, 0]]
    padded = np.pad(np.stack([y_up[::-1], y_up]), [(0, 0), (0, 7), (0, 0), (0, 0)])
    motion = np.moveaxis(padded, 1, 3).astype(np.float32)
    np.save(path, {"motion": motion, "text": ["back", "a hop"], "lengths": np.array([33, 33])})
    return path


def test_mdm_and_humanml3d_arrays(tmp_path):
    positions, notes = read(results(tmp_path / "a.npy"), "mdm", sample=1)
    assert_is_the_hop(positions)
    assert "'a hop'" in notes
    with pytest.raises(sk.SkillkitError, match="no --sample 2"):
        read(tmp_path / "a.npy", "mdm", sample=2)
    np.save(tmp_path / "a.npy", hop()[0][..., [1, 2, 0]])
    assert_is_the_hop(read(tmp_path / "a.npy", "humanml3d")[0])
    for array, message in ((hop()[0][:, ::-1], "order of the joints"), (np.ones((9, 263)), "vecs")):
        np.save(tmp_path / "a.npy", array)
        with pytest.raises(sk.SkillkitError, match=message):
            read(tmp_path / "a.npy", "mdm")


def test_a_person_becomes_the_robots_motion(tmp_path):
    np.savez(tmp_path / "a.npz", posed_joints=hop(30)[0][..., [1, 2, 0]])
    answer("motion", "convert", tmp_path / "a.npz", "--out", tmp_path / "b.npz")
    motion = sk.read_motion(tmp_path / "b.npz")
    assert (motion.fps, motion.seconds) == (50, 1.6)
    assert motion.poses[:, 2].max() > motion.poses[0, 2] + 0.1
    left, right = (
        motion.poses[-1, 7 + motion.joint_names.index(f"{side}_shoulder_roll_joint")]
        for side in ("left", "right")
    )
    assert left > 0.5 > abs(right)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("format", ["bvh", "mdm"])
def test_damaged_files_are_read_or_refused_cleanly(format, tmp_path):
    rng, file, refused = np.random.default_rng(0), results(tmp_path / "a.npy"), 0
    clean = bvh(fps=5).encode() if format == "bvh" else file.read_bytes()
    pieces = [b"", b"{", b"}", b"\n", b" ", b"0", b"-", b"e9", b"\x00", b"\xff", b"JOINT a\n"]
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 150))):
        at = int(rng.triangular(-400, 0, 3000 if format == "bvh" else 500)) % len(clean)
        file.write_bytes(clean[:at] + rng.choice(pieces) + clean[at + rng.integers(3) :])
        try:
            assert np.isfinite(read(file, format)[0]).all()
        except sk.SkillkitError:
            refused += 1
    assert refused > 30
