"""Files of a robot's motion: CSV, NPZ and GMR, and the command that converts them."""

import json
import os
import pickle
import zipfile
from dataclasses import replace
from importlib.metadata import EntryPoint

import numpy as np
import pytest
from helpers import ROOT, answer, invoke
from scipy.spatial.transform import Rotation

import skillkit as sk
from skillkit import discovery
from skillkit.formats.free_waist import free_waist_g1
from skillkit.formats.interface import MotionFormat, Request, load_format
from skillkit.formats.reading import motion_files
from skillkit.robots.description import g1
from skillkit.robots.kinematics import link_frames, site_frames, standing_pose

FREE, BODY = free_waist_g1(), g1().body
XYZW = [0, 1, 2, 4, 5, 6, 3, *range(7, 36)]
LOCKED = [column for column in range(36) if column not in (20, 21)]
ISAAC = [0, 6, 12, 1, 7, 13, 2, 8, 14, 3, 9, 15, 22, 4, 10, 16, 23, 5, 11]
ISAAC += [17, 24, 18, 25, 19, 26, 20, 27, 21, 28]
NAMES = ["x", "y", "z", "qw", "qx", "qy", "qz", *FREE.joint_names]


def bow(heading=0.4, waist=0.0, frames=16):
    """The 29-joint G1 bends its knees, leans and swings its arms, with its feet planted."""
    depth = np.sin(np.linspace(0, np.pi, frames)) ** 2
    poses = np.tile(standing_pose(FREE), (frames, 1))
    bends = {"hip_pitch": -0.7, "knee": 0.7, "ankle_pitch": -0.3, "left_shoulder_pitch": -1}
    bends |= {"right_elbow": -0.6, "waist_pitch": waist, "waist_roll": waist / 2}
    for part, angle in bends.items():
        poses[:, 7:] += np.outer(depth, [angle * (part in name) for name in FREE.joint_names])
    turn = Rotation.from_euler("ZY", np.column_stack([depth * 0 + heading, 0.3 * depth]))
    poses[:, 3:7] = turn.as_quat(scalar_first=True)
    soles = site_frames(FREE, poses)[0][:, FREE.site_index("left_foot")]
    poses[:, :3] += [1, 2, 0] - soles
    return poses


def as_text(poses, separator=","):
    return [separator.join(f"{value:.7f}" for value in row) for row in poses]


def save(path, lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="")
    return path


def assert_reads_as(path, poses, **options):
    motion = sk.read_motion(path, **options)
    assert motion.joint_names == BODY.joint_names
    motion.poses[:, 3:7] *= np.sign(motion.poses[0, 3:7] @ poses[0, 3:7])
    np.testing.assert_allclose(motion.poses, poses[:, LOCKED], atol=1e-4)
    return motion


def gmr(poses, **changes):
    arrays = {"root_pos": poses[:, :3], "root_rot": poses[:, XYZW[3:7]], "dof_pos": poses[:, 7:]}
    return {"fps": np.float64(25), "local_body_pos": None, **arrays, **changes}


def isaac_arrays(poses, joints=ISAAC):
    frames = link_frames(FREE, poses).numpy()[:, [0, *1 + np.array(joints)]]
    quaternions = Rotation.from_matrix(frames[..., :3].reshape(-1, 3, 3)).as_quat(scalar_first=True)
    return {
        "fps": [50],
        "joint_pos": poses[:, 7:][:, joints],
        "body_pos_w": frames[..., 3],
        "body_quat_w": quaternions.reshape(len(poses), -1, 4),
    }


@pytest.mark.parametrize("seed", range(16))
def test_any_mix_of_conventions_gives_the_same_motion(seed, tmp_path):
    rng = np.random.default_rng(seed)
    poses = bow(heading=[0, np.pi, *rng.uniform(-3, 3, 2)][seed % 4])
    stored = poses.copy()
    if rng.random() < 0.3:
        y_up = Rotation.from_matrix([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
        turned = y_up * Rotation.from_quat(poses[:, 3:7], scalar_first=True)
        stored[:, :3], stored[:, 3:7] = y_up.apply(poses[:, :3]), turned.as_quat(scalar_first=True)
    stored[:, :3] *= rng.choice([1, 100, 1000])
    stored[:, 7:] *= rng.choice([1, 180 / np.pi])
    stored[:, 3:7] *= rng.choice([-1, 1], (len(poses), 1))
    order = "xyzw" if seed // 4 % 2 else "wxyz"
    file = save(tmp_path / "a.csv", as_text(stored[:, XYZW] if order == "xyzw" else stored))
    motion = assert_reads_as(file, poses)
    assert motion.fps == 30
    assert f"order is {order}" in motion.notes[1]


def test_a_quaternion_order_that_cannot_be_told_is_asked_for(tmp_path):
    still = np.tile(standing_pose(FREE), (5, 1))
    file = save(tmp_path / "a.csv", as_text(still[:, XYZW]))
    with pytest.raises(sk.SkillkitError, match=r"--format kimodo-csv .* --format mjlab-csv"):
        sk.read_motion(file)
    assert_reads_as(file, still, format="mjlab")


def test_a_given_format_is_obeyed_and_doubted(tmp_path):
    file = save(tmp_path / "a.csv", as_text(bow(heading=0)[:, XYZW]))
    assert "far more plausibly with xyzw" in sk.read_motion(file, format="Kimodo_CSV").notes[1]


SPREADSHEETS = {
    "header": lambda rows: [",".join(NAMES), *rows],
    "commented header": lambda rows: ["# " + ",".join(NAMES), *rows],
    "title": lambda rows: ["Bow, take 2" + "," * 34, "," * 35, ",".join(NAMES), *rows],
    "numbered columns": lambda rows: [",".join(map(str, range(36))), *rows],
    "pandas": lambda rows: [
        "," + ",".join(map(str, range(36))),
        *(f"{i},{row}" for i, row in enumerate(rows)),
    ],
    "index": lambda rows: [f"{i + 1},{row}" for i, row in enumerate(rows)],
    "decimal commas": lambda rows: [
        "sep=;",
        *(r.replace(",", ";").replace(".", ",") for r in rows),
    ],
    "quoted": lambda rows: ['"' + r.replace(",", '","').replace(".", ",") + '"' for r in rows],
    "tabs": lambda rows: [row.replace(",", "\t") for row in rows],
    "spaces": lambda rows: ["  " + row.replace(",", "  ") for row in rows],
    "margins": lambda rows: [f",{row},," for row in rows],
    "gap": lambda rows: [row.replace(",", ",,", 1) for row in [",".join(NAMES), *rows]],
    "unnamed index": lambda rows: [",".join(NAMES), *(f"{i},{r}" for i, r in enumerate(rows))],
    "reversed": lambda rows: [",".join(row.split(",")[::-1]) for row in [",".join(NAMES), *rows]],
    "empty column": lambda rows: [",".join([*NAMES, "notes"]), *(f"{row}," for row in rows)],
    "numpy header": lambda rows: ["# " + " ".join(NAMES), *(r.replace(",", " ") for r in rows)],
    "blank rows": lambda rows: ["", *rows[:3], "," * 35, "", *rows[3:], " "],
    "windows": lambda rows: ["\ufeff" * (not i) + row + "\r" for i, row in enumerate(rows)],
    "moved columns": lambda rows: [
        ",".join(np.array(row.split(","))[[*XYZW[:7], *7 + np.array(ISAAC)]])
        for row in [",".join(NAMES), *rows]
    ],
}


@pytest.mark.parametrize("change", SPREADSHEETS)
def test_a_csv_from_a_spreadsheet_gives_the_clean_files_result(change, tmp_path):
    assert_reads_as(save(tmp_path / "a.csv", SPREADSHEETS[change](as_text(bow()))), bow())


def test_a_time_column_gives_the_rate_unless_the_user_does(tmp_path):
    file = save(tmp_path / "a.csv", [f"{i / 60:.4f},{r}" for i, r in enumerate(as_text(bow()))])
    assert assert_reads_as(file, bow()).fps == 60
    assert sk.read_motion(file, fps=24).fps == 24


def with_cell(rows, row, column, text):
    cells = rows[row].split(",")
    cells[column] = text
    return [*rows[:row], ",".join(cells), *rows[row + 1 :]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: with_cell(rows, 4, 9, "nan"), "Line 5 has 'nan' as value 10"),
        (lambda rows: with_cell(rows, 0, 9, "#REF!"), "Line 1 has '#REF!' as value 10"),
        (lambda rows: with_cell(rows, 0, 0, ""), "Line 1 has 35 values"),
        (lambda rows: with_cell(rows, 2, 0, ""), "Line 3 has nothing as value 1"),
        (lambda rows: with_cell(rows, 2, 3, "7"), "quaternion has length .* in frame 2"),
        (lambda rows: with_cell(rows, 2, 10, "9"), "left_knee_joint is 9 rad in frame 2"),
        (lambda rows: [*rows[:-1], rows[-1][:99]], "Line 16 has .* cut short"),
        (lambda rows: [row.rpartition(",")[0] for row in rows], "35 columns"),
        (lambda rows: [f"{i + (i > 5)},{r}" for i, r in enumerate(rows)], "5 to 7 at line 7"),
        (lambda rows: [f"{row},0" for row in rows], "Column 1 .* must count frames"),
        (lambda rows: as_text(bow() + np.eye(36)[2] - 2 * np.eye(36)[1]), "from the floor.*--up"),
        (lambda rows: rows[:1], "at least 2 frames"),
        (lambda rows: [",".join(NAMES)], "no rows of numbers"),
        (lambda rows: ["1,2,3,4"] * 250_100, "limit of 250,000 frames"),
    ],
)
def test_a_faulty_csv_is_refused_with_the_place(change, message, tmp_path):
    with pytest.raises(sk.SkillkitError, match=rf"a\.csv: .*{message}"):
        sk.read_motion(save(tmp_path / "a.csv", change(as_text(bow()))))


def test_locking_the_waist_keeps_the_hands_torso_and_feet(tmp_path):
    poses = bow(waist=0.4)
    locked = sk.read_motion(save(tmp_path / "a.csv", as_text(poses))).poses
    wanted = site_frames(FREE, poses)[0]
    kept, dropped = (
        np.linalg.norm(site_frames(BODY, each)[0] - wanted, axis=-1).max(0)
        for each in (locked, poses[:, LOCKED])
    )
    for site in (*BODY.hands, "torso"):
        assert kept[BODY.site_index(site)] < min(0.025, dropped[BODY.site_index(site)] / 4)
    assert kept[[BODY.site_index(foot) for foot in BODY.feet]].max() < 0.002
    low, high = BODY.per_joint("limits").T
    assert ((low <= locked[:, 7:]) & (locked[:, 7:] <= high)).all()


@pytest.mark.parametrize("joints", [ISAAC, range(29)], ids=["beyondmimic", "mjlab"])
@pytest.mark.parametrize("bodies", [1, 30])
def test_the_joint_order_of_an_npz_is_found(joints, bodies, tmp_path):
    arrays = isaac_arrays(bow(), list(joints))
    arrays |= {name: arrays[name][:, :bodies] for name in ("body_pos_w", "body_quat_w")}
    np.savez(tmp_path / "a.npz", **arrays)
    assert assert_reads_as(tmp_path / "a.npz", bow()).fps == 50


def test_kimodos_g1_npz(tmp_path):
    frames = link_frames(FREE, bow()).numpy()[:, np.insert(range(30), [7, 13, 23, 30], 0)]
    y_up = frames[:, :, [1, 2, 0]]
    np.savez(tmp_path / "a.npz", posed_joints=y_up[..., 3], global_rot_mats=y_up[..., [1, 2, 0]])
    assert_reads_as(tmp_path / "a.npz", bow())


@pytest.mark.parametrize("protocol", range(6))
def test_gmr_in_any_pickle_protocol(protocol, tmp_path):
    poses = bow()
    record = gmr(poses, root_pos=poses[:, :3].tolist(), dof_pos=np.asfortranarray(poses[:, 7:]))
    record["root_rot"] = record["root_rot"].astype(">f4")
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(record, protocol))
    assert assert_reads_as(tmp_path / "a.pkl", poses).fps == 25


@pytest.mark.parametrize("name", ["a.pkl", "a.npy", "a.npz"])
def test_a_pickle_runs_no_code(name, tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "a.pkl").write_bytes(pickle.dumps(gmr(bow(), fps=Maker())))
    np.save(tmp_path / "a.npy", {"motion": Maker()})
    np.savez(tmp_path / "a.npz", root_quat=np.array([Maker()]))
    with pytest.raises(sk.SkillkitError, match=r"could run code|is pickled"):
        sk.read_motion(tmp_path / name)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dof_pos": np.zeros((15, 29))}, r"`dof_pos` has the shape \(15, 29\).*\(16, any\)"),
        ({"dof_pos": np.zeros((16, 23))}, "23 joints"),
        ({"root_pos": np.full((16, 3), np.nan)}, "`root_pos` is nan .* frame 0"),
        ({"root_rot": None}, "named `root_rot`"),
        ({"fps": 0}, "--fps"),
        ({"fps": "fast"}, "one number"),
    ],
)
def test_faulty_arrays_are_named(changes, message, tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(gmr(bow(), **changes)))
    with pytest.raises(sk.SkillkitError, match=message):
        sk.read_motion(tmp_path / "a.pkl")


def test_an_array_that_claims_terabytes_is_refused(tmp_path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12, 4)}
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as npz, npz.open("root_quat.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(sk.SkillkitError, match="the limit is 500 MB"):
        sk.read_motion(tmp_path / "a.npz")


def native(path, poses, names, **changes):
    arrays = {"root_pos": poses[:, :3], "root_quat": poses[:, 3:7], "joint_pos": poses[:, 7:]}
    np.savez(path, **{"fps": 50, "joint_names": names, **arrays, **changes})
    return path


def test_our_npz_is_read_by_joint_name_for_any_robot(tmp_path):
    poses, names = bow(), [*FREE.joint_names, "left_hand_thumb_0_joint"][::-1]
    stored = np.hstack([poses[:, :7], np.ones((16, 1)), poses[:, :6:-1]])
    file = native(tmp_path / "a.npz", stored, names)
    assert "Left out 1 joints" in assert_reads_as(file, poses).notes[-1]
    legs = replace(
        BODY,
        name="legs",
        links=BODY.links[:13],
        hands={},
        sites={name: BODY.sites[name] for name in ("pelvis", *BODY.feet)},
    )
    np.testing.assert_allclose(sk.read_motion(file, robot=legs).poses, poses[:, :19], atol=1e-6)
    native(file, poses[:, :19], legs.joint_names)
    with pytest.raises(sk.SkillkitError, match="lacks 15 of the robot's 27 joints"):
        sk.read_motion(file)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"format": 2}, "Upgrade"), ({"root_quat": bow()[:, XYZW[3:7]]}, "Store it as wxyz")],
)
def test_our_npz_from_elsewhere_is_checked(changes, message, tmp_path):
    with pytest.raises(sk.SkillkitError, match=message):
        sk.read_motion(native(tmp_path / "a.npz", bow(), FREE.joint_names, **changes))


def test_the_command_writes_our_npz_and_mjlabs_files(tmp_path):
    poses = bow(frames=31)
    source, ours = save(tmp_path / "a.csv", as_text(poses)), tmp_path / "ours.npz"
    assert answer("motion", "convert", source, "--out", ours)["seconds"] == 1
    assert {"fps", "root_pos", "root_quat", "joint_pos", "joint_names"} <= set(np.load(ours))
    assert_reads_as(ours, poses)
    answer("motion", "convert", ours, "--out", tmp_path / "b.csv")
    written = np.loadtxt(tmp_path / "b.csv", delimiter=",")
    np.testing.assert_allclose(written, poses[:, XYZW], atol=1e-5)
    answer("motion", "convert", ours, "--out", tmp_path / "c.npz", "--to", "mjlab")
    arrays, finer = np.load(tmp_path / "c.npz"), bow(frames=51)
    for name, expected in isaac_arrays(finer, list(range(29))).items():
        np.testing.assert_allclose(arrays[name], expected, atol=1e-3)
    lean = 0.3 * np.pi * np.sin(np.linspace(0, 2 * np.pi, 51))
    spin = np.outer(lean, [-np.sin(0.4), np.cos(0.4), 0])
    np.testing.assert_allclose(arrays["body_ang_vel_w"][1:-1, 0], spin[1:-1], atol=0.02)
    np.testing.assert_allclose(arrays["joint_vel"][1:-1, 3], lean[1:-1] * 0.7 / 0.3, atol=0.03)
    np.testing.assert_allclose(arrays["body_lin_vel_w"][1:-1, 6], 0, atol=0.01)


def test_no_input_or_unrelated_file_is_overwritten(tmp_path):
    source, other = save(tmp_path / "a.csv", as_text(bow())), save(tmp_path / "b.csv", ["mine"])
    for out, extra in ((source, ["--force"]), (other, [])):
        before, result = out.read_bytes(), invoke("motion", "convert", source, "--out", out, *extra)
        assert (result.exit_code, out.read_bytes()) == (2, before)
    answer("motion", "convert", source, "--out", other, "--force")
    for fps in (30, 60):
        answer("motion", "convert", source, "--out", tmp_path / "c.npz", "--fps", fps)
        assert np.load(tmp_path / "c.npz")["fps"] == fps


def test_a_folders_motions_are_listed(tmp_path):
    (tmp_path / "sub").mkdir()
    names = ("b.csv", "sub/A.CSV", "._b.csv")
    motions = [save(tmp_path / name, as_text(bow())) for name in names]
    for name in ("LICENSE.md", "index.csv", "cut.npz"):
        save(tmp_path / name, ["clip,frames", "a,5"])
    assert motion_files(tmp_path) == [motions[0], tmp_path / "cut.npz", motions[1]]


STRANGER = MotionFormat(
    lambda path, request: sk.Trajectory(10, np.loadtxt(path), FREE.joint_names), (".poses",)
)
FAULTY = MotionFormat(lambda path, request: 1 / 0, (".csv",), lambda path: 1 / 0)


def test_plugins_are_found_and_a_broken_one_harms_no_other(tmp_path, monkeypatch):
    targets = {"stranger": f"{__name__}:STRANGER", "faulty": f"{__name__}:FAULTY", "gone": "gone:X"}
    added = [EntryPoint(name, target, "skillkit.formats") for name, target in targets.items()]
    real = discovery.entry_points
    monkeypatch.setattr(discovery, "entry_points", lambda group: [*real(group=group), *added])
    assert_reads_as(save(tmp_path / "a.poses", as_text(bow(), " ")), bow())
    assert_reads_as(save(tmp_path / "a.csv", as_text(bow())), bow())
    with pytest.raises(sk.SkillkitError, match=r"'faulty' failed .*test_formats.*ZeroDivision"):
        sk.read_motion(tmp_path / "a.csv", format="faulty")
    with pytest.raises(
        sk.SkillkitError, match=r"No format recognises it.*'gone' .* failed to load"
    ):
        sk.read_motion(save(tmp_path / "a.gone", ["?"]))


def test_the_manuals_plugin_reads_a_motion(tmp_path, monkeypatch):
    names, page = {}, (ROOT / "docs" / "motion-files.md").read_text()
    exec(page.split("```python")[1].split("```")[0], names)
    monkeypatch.setattr("skillkit.formats.reading.load_format", lambda name: names["FORMAT"])
    record = {"rate": 40, "poses": bow().tolist(), "joints": FREE.joint_names}
    file = save(tmp_path / "a.json", [json.dumps(record)])
    assert assert_reads_as(file, bow(), format="my-json").fps == 40


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ["csv", "gmr", "npz", "skillkit"])
def test_damaged_files_are_read_or_refused_cleanly(name, tmp_path):
    poses, rng, file = bow(frames=4), np.random.default_rng(0), tmp_path / "a.npz"
    {
        "csv": lambda: save(file, [",".join(NAMES), *as_text(poses)]),
        "gmr": lambda: file.write_bytes(pickle.dumps(gmr(poses))),
        "npz": lambda: np.savez(file, **isaac_arrays(poses)),
        "skillkit": lambda: native(file, poses, FREE.joint_names),
    }[name]()
    clean, read, request, refused = file.read_bytes(), load_format(name).read, Request(g1()), 0
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 60))):
        at, lost, added = rng.integers([len(clean), 3, 3])
        file.write_bytes((clean[:at] + rng.bytes(added) + clean[at + lost :])[: at * 9])
        try:
            assert np.isfinite(read(file, request).poses).all()
        except sk.SkillkitError:
            refused += 1
    assert refused > 20
