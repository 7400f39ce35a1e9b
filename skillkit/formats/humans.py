"""From a person's motion in a file to the skeleton that retargeting expects, and to the robot."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d, minimum_filter1d
from scipy.spatial.transform import Rotation

from skillkit.errors import SkillkitError
from skillkit.formats import human_conventions as conventions
from skillkit.formats.human_conventions import ANKLE, HIP, KNEE, SHOULDER, TOE
from skillkit.formats.interface import LANDMARKS, SMPL_LANDMARKS, HumanMotion, Request
from skillkit.formats.limits import check_timing, numbers
from skillkit.formats.physics import TO_Z_UP
from skillkit.formats.poses import frame_times
from skillkit.formats.trajectory import Trajectory
from skillkit.motion.generate import retarget_human
from skillkit.motion.plan import PLAN_FPS
from skillkit.motion.priors import load_prior
from skillkit.motion.reference import REFERENCE_FPS
from skillkit.motion.skeleton import SMPL

_SHORTEST = 0.25  # seconds
_RESTING_SPEED, _SLIDING_SPEED = 0.3, 0.7
_STEEPEST_FLOOR = 0.05
_LOWEST_JOINT = 0.04  # above the floor that it lies on


def retargeted(motion: HumanMotion, request: Request) -> Trajectory:
    robot, rest = request.robot, load_prior("diffusion").rest
    if robot.human.skeleton != SMPL.name:
        raise SkillkitError(f"It is a person's motion, which the {robot.name} cannot take.")
    positions, notes = standardised(motion, request, rest)
    reference = retarget_human(robot, positions, rest)
    notes += (f"Retargeted at {REFERENCE_FPS} fps, starting at the origin and facing +x.",)
    return Trajectory(
        float(REFERENCE_FPS), reference.poses.astype(float), reference.joint_names, notes
    )


def standardised(
    motion: HumanMotion, request: Request, rest: np.ndarray
) -> tuple[np.ndarray, tuple[str, ...]]:
    """SMPL's joints at the plan's rate, on the floor with z up, for a person the size of `rest`."""
    joints = numbers("positions", motion.positions, None, len(LANDMARKS), 3)
    check_timing(len(joints), motion.fps)
    joints, standing = joints.reshape(len(joints), 2, -1, 3), rest[SMPL_LANDMARKS].reshape(2, -1, 3)
    unit = conventions.leg_length(standing[None]) / conventions.leg_length(joints)
    joints, notes = joints * unit, list(motion.notes)
    if skipped := conventions.leading_poses(joints):
        joints = joints[skipped:]
        notes.append(f"Dropped the calibration pose before frame {skipped}.")
    up = request.up or conventions.up_axis(joints)
    joints = joints @ TO_Z_UP[up].T
    notes.append(f"Took {up} as up, and a unit as {unit:.3g} m to give the legs a standard length.")
    if conventions.is_mirrored(joints):
        joints = joints * [1, -1, 1]
        notes.append("Its axes are left-handed, so one was reversed.")
    fps, rate_notes = conventions.true_rate(joints, motion.fps, request.fps is not None)
    check_timing(len(joints), fps)
    if (len(joints) - 1) / fps < _SHORTEST:
        raise SkillkitError(f"A person's motion must last {_SHORTEST} s or more. Check --fps.")
    known, times = frame_times(len(joints), fps, PLAN_FPS)
    if fps > 2 * PLAN_FPS:  # or the jitter between the frames that are kept would alias
        joints = gaussian_filter1d(joints, 0.25 * fps / PLAN_FPS, axis=0, mode="nearest")
    joints = _on_floor(_levelled(CubicSpline(known, joints)(times)), standing)
    if (slide := np.quantile(_speeds(joints).min((1, 2)), 0.1)) > _SLIDING_SPEED:
        notes.append(f"Check the root's path: even the slowest joint moves at {slide:.1f} m/s.")
    return SMPL.at_origin(_with_trunk(joints, rest)).astype(np.float32), (*notes, *rate_notes)


def _speeds(joints: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.gradient(joints, axis=0), axis=-1) * PLAN_FPS


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def _levelled(joints: np.ndarray) -> np.ndarray:
    """A capture floor that is a degree off lifts the feet by centimetres within a few steps."""
    ankles = joints[:, :, ANKLE]
    heights = ankles[..., 2]
    down = heights < minimum_filter1d(heights, PLAN_FPS, axis=0) + 0.005
    points = ankles[down & (heights < heights.min() + 0.2)]
    points -= points.mean(0)
    spread = points[:, :2].T @ points[:, :2] / len(points) + 0.1 * np.eye(2)  # trusts a long path
    slope = np.linalg.solve(spread, points[:, :2].T @ points[:, 2] / len(points))
    if np.hypot(*slope) > _STEEPEST_FLOOR or np.std(points[:, 2] - points[:, :2] @ slope) > 0.02:
        return joints  # a real ramp or step
    return joints - (joints[..., :2] @ slope)[..., None] * [0, 0, 1]


def _on_floor(joints: np.ndarray, standing: np.ndarray) -> np.ndarray:
    """Rigs put the ankle and the toe at any height, so flat feet are matched to `standing`'s."""
    ankles, lowest = joints[:, :, ANKLE], np.quantile(joints[..., 2].min((1, 2)), 0.1)
    shins, feet = _unit(joints[:, :, KNEE] - ankles), _unit(joints[:, :, TOE] - ankles)
    flat = (shins[..., 2] > 0.7) & (ankles[..., 2] < lowest + 0.15)
    still = flat & (_speeds(joints)[:, :, ANKLE] < _RESTING_SPEED)
    flat = still if still.any() else flat
    foot, floor = standing[0, TOE] - standing[0, ANKLE], lowest - _LOWEST_JOINT
    if flat.any():
        flat &= ankles[..., 2] <= np.quantile(ankles[flat, 2], 0.1) + 0.02
        floor = np.median(ankles[flat, 2]) - standing[0, ANKLE, 2]
        lift = np.arcsin(_unit(foot)[2]) - np.median(np.arcsin(feet[flat, 2].clip(-1, 1)))
        hinges = _unit(np.cross(feet, shins)).reshape(-1, 3)
        feet = Rotation.from_rotvec(lift * hinges).apply(feet.reshape(-1, 3)).reshape(feet.shape)
    joints[:, :, TOE] = ankles + feet * np.linalg.norm(foot)
    return joints - [0, 0, floor]


def _with_trunk(joints: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """Rigs agree on hips and shoulders but not on the spine, so `rest`'s is set between them."""

    def trunk(limbs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hips, shoulders = limbs[:, :, HIP].mean(1), limbs[:, :, SHOULDER].mean(1)
        up = _unit(shoulders - hips)
        forward = _unit(np.cross(limbs[:, 0, HIP] - limbs[:, 1, HIP], up))
        return hips[:, None], np.stack([forward, np.cross(up, forward), up], 1)

    rest_hips, rest_axes = trunk(rest[SMPL_LANDMARKS].reshape(1, 2, -1, 3))
    hips, axes = trunk(joints)
    positions = hips + (rest - rest_hips) @ rest_axes.swapaxes(1, 2) @ axes
    positions[:, SMPL_LANDMARKS] = joints.reshape(len(joints), -1, 3)
    return positions
