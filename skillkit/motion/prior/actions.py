"""Frame-by-frame action labels read from the motion itself.

A take's description has no timing and often mixes actions; these say what a crop really shows.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from skillkit.motion.dataset import FPS, Clip
from skillkit.motion.skeleton import SMPL


def foot_contacts(positions: np.ndarray) -> np.ndarray:
    """(frames, 2): whether the left and right foot rest on the floor."""
    ankles, toes = ([SMPL[f"{side}_{part}"] for side in ("left", "right")] for part in _FOOT)
    centre = (positions[:, ankles] + positions[:, toes]) / 2
    speed = np.linalg.norm(np.gradient(centre, axis=0), axis=-1) * FPS
    return (speed < 0.3) & (centre[..., 2] < 0.12)


_FOOT = ("ankle", "foot")


def label_actions(clip: Clip) -> dict[str, np.ndarray]:
    """For each phrase, the frames that it describes."""
    positions, said = clip.positions, clip.description
    velocity = np.gradient(positions, axis=0) * FPS
    speed = np.linalg.norm(velocity, axis=-1)
    yaw = np.unwrap(SMPL.heading(positions))
    facing = np.stack([np.cos(yaw), np.sin(yaw)], axis=-1)
    travel = uniform_filter1d(velocity[:, 0, :2], 15, axis=0)
    pace, ahead = np.linalg.norm(travel, axis=-1), (travel * facing).sum(-1)
    turning = uniform_filter1d(np.gradient(yaw), 21) * FPS
    height = {joint: positions[:, index, 2] for index, joint in enumerate(SMPL.joints)}
    upright = (height["pelvis"] > 0.83) & (height["head"] > 1.3)
    planted = foot_contacts(positions).all(-1)
    standing = upright & minimum_filter1d(planted, 9)
    walking = upright & (pace > 0.3) & (pace < 1.9)
    lowest_foot = np.minimum(height["left_foot"], height["right_foot"])
    airborne = (lowest_foot > 0.08) & (height["pelvis"] > 1.03) & ("run" not in said)
    walking &= ~maximum_filter1d(airborne, 25)
    stood = [maximum_filter1d(standing, 31, origin=origin, mode="constant") for origin in (15, -15)]
    low = planted & (height["pelvis"] > 0.3) & (height["pelvis"] < 0.68)
    labels = {
        "walks forward": walking & (ahead > 0.7 * pace),
        "walks backward": walking & (ahead < -0.7 * pace),
        "walks sideways": walking & (np.abs(ahead) < 0.4 * pace),
        "starts to walk": walking & stood[0] & (ahead > 0.2),
        "walks and stops": walking & stood[1] & (ahead > 0.2),
        "steps": walking & stood[0] & stood[1] & (ahead > 0),
        "runs": pace > 2.1,
        "stands": standing,
        "stands still": minimum_filter1d(standing & (speed.max(-1) < 0.25), 21),
        "turns left": turning > 0.9,
        "turns right": turning < -0.9,
        "jumps": airborne,
        "jumps forward": airborne & (ahead > 0.5) & stood[0],
        "sits down": low & ("sit" in said or "chair" in said),
        "squats": low & (height["head"] > height["pelvis"] + 0.3) & ("sit" not in said),
    }

    def forward_of(joint: str, base: str) -> np.ndarray:
        return ((positions[:, SMPL[joint], :2] - positions[:, SMPL[base], :2]) * facing).sum(-1)

    lifting = []
    for side in ("left", "right"):
        wrist, ankle = f"{side}_wrist", f"{side}_ankle"
        reach, wrist_speed = forward_of(wrist, f"{side}_shoulder"), speed[:, SMPL[wrist]]
        rising = uniform_filter1d(velocity[:, SMPL[wrist], 2], 15) > 0.2
        lifting.append(
            rising & planted & (forward_of(wrist, "pelvis") > 0.25) & (wrist_speed < 1.5)
        )
        labels |= {
            f"kicks with the {side} leg": (height[ankle] > 0.3)
            & (forward_of(ankle, "pelvis") > 0.45)
            & (lowest_foot < 0.08)
            & ("kick" in said or "geri" in said),
            f"punches with the {side} hand": (reach > 0.38)
            & (maximum_filter1d(wrist_speed, 5) > 1.8)
            & ("punch" in said or "boxing" in said),
            f"reaches with the {side} hand": (reach > 0.33) & (wrist_speed < 0.6) & planted,
            f"lifts up with the {side} hand": lifting[-1],
            f"bends down to pick up off the ground with the {side} hand": (height[wrist] < 0.4)
            & (height["pelvis"] > 0.35)
            & (height["head"] > 0.45)
            & planted,
            f"waves the {side} hand": (height[wrist] > 1.4) & ("wav" in said),
        }
    labels["lifts up with both hands"] = lifting[0] & lifting[1]
    return labels
