"""Where the G1's protocol keeps each joint and button. The facts are from Unitree's SDK."""

from collections.abc import Sequence
from enum import IntFlag

from skillkit_deploy.errors import DeployError

MOTORS = 35
HAND_MOTORS = 7
SIDES = ("left", "right")
WAIST_LOCKED = 6
LAYOUTS = {4: "23 joints", 5: "29 joints", WAIST_LOCKED: "27 joints, waist locked"}
FINGER_ORDERS = ("middle-first", "index-first")
FINGER_REACH = 1.75  # rad; no Dex3 joint turns further from zero

_LEG = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
_ARM = (
    *("shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow"),
    *("wrist_roll", "wrist_pitch", "wrist_yaw"),
)
# The locked waist's roll and pitch keep slots 13 and 14.
BODY_SLOTS = {
    f"{group}_{name}_joint": first + index
    for group, names, first in (
        ("left", _LEG, 0),
        ("right", _LEG, 6),
        ("waist", ("yaw",), 12),
        ("left", _ARM, 15),
        ("right", _ARM, 22),
    )
    for index, name in enumerate(names)
}


class Button(IntFlag):
    """Bits of the remote control's bytes 2 and 3."""

    START = 1 << 2
    SELECT = 1 << 3
    A = 1 << 8
    B = 1 << 9


def hand_joints(side: str, right_hand: str = "middle-first") -> list[str]:
    """A Dex3's joints, slot by slot. Unitree's sources disagree on the right hand's."""
    if right_hand not in FINGER_ORDERS:
        raise DeployError(f"The right hand is {' or '.join(FINGER_ORDERS)}, not {right_hand!r}.")
    swapped = side == "right" and right_hand == "index-first"
    fingers = ("index", "middle") if swapped else ("middle", "index")
    parts = ["thumb_0", "thumb_1", "thumb_2", *(f"{name}_{n}" for name in fingers for n in (0, 1))]
    return [f"{side}_hand_{part}_joint" for part in parts]


def hands_among(names: Sequence[str], right_hand: str = "middle-first") -> dict[str, list[int]]:
    """For each hand that is whole in `names`, the position there of each of its slots."""
    hands = {side: hand_joints(side, right_hand) for side in SIDES}
    return {
        side: [names.index(name) for name in joints]
        for side, joints in hands.items()
        if set(joints) <= set(names)
    }


def require_layout(layout: int) -> None:
    if layout != WAIST_LOCKED:
        raise DeployError(
            f"The robot reports joint layout {layout} ({LAYOUTS.get(layout, 'unknown')}), and the "
            f"policy needs layout {WAIST_LOCKED} ({LAYOUTS[WAIST_LOCKED]}). On a 29-joint G1, "
            "fit the waist lock and switch it on in Unitree's app."
        )
