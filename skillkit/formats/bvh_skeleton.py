"""Finding a person's limbs in a BVH skeleton.

Rigs disagree on most names: `LeftLeg` is a thigh in one and a shin in the next. All call the ends
of the limbs foot or ankle and hand or wrist, so the other joints are counted back from those.
"""

import re

import numpy as np

from skillkit.errors import SkillkitError
from skillkit.formats.bvh_text import Node

_ENDS = {"leg": "foot|ankle", "arm": "hand|wrist"}
_CONTROLS = re.compile(r"(^|[^a-z])ik([^a-z]|$)|target|pole")
_MID_BONE = re.compile(r"twist|roll|\.\d{3}$")


def find_landmarks(nodes: list[Node], lengths: np.ndarray) -> list[int]:
    """The node of each of the LANDMARKS. `lengths` are from each node to its parent."""
    found = []
    for side in ("left", "right"):
        leg = _limb(nodes, lengths, side, "leg")
        found += [*leg, _toe(nodes, lengths, leg), *_limb(nodes, lengths, side, "arm")]
    return found


def _limb(nodes: list[Node], lengths: np.ndarray, side: str, limb: str) -> list[int]:
    for index, node in enumerate(nodes):
        name = node.name.rpartition(":")[2]
        if re.search(_ENDS[limb], name.lower()) and _side(name) == side:
            chain = _joints_above(nodes, lengths, index)
            if len(chain) >= 3 and not _CONTROLS.search(name.lower()):
                return chain[2::-1]
    raise SkillkitError(
        f"Its skeleton has no {side} {limb}. Name the joint that ends it like "
        f"{side.title()}{_ENDS[limb].split('|')[0].title()}. Only human skeletons are retargeted."
    )


def _side(name: str) -> str | None:
    words = [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    for side in ("left", "right"):
        joined = re.compile(f"{side[0]}({'|'.join(_ENDS.values())})")
        if side in name.lower() or side[0] in words or any(map(joined.match, words)):
            return side
    return None


def _joints_above(nodes: list[Node], lengths: np.ndarray, end: int) -> list[int]:
    """From `end` to the root, without twist joints and those at the same place as the last."""
    chain, index, apart = [end], end, 0.0
    while (parent := nodes[index].parent) is not None:
        apart, index = apart + lengths[index], parent
        if apart > 0.02 * np.median(lengths[lengths > 0]) and not _MID_BONE.search(
            nodes[index].name.lower()
        ):
            chain, apart = [*chain, index], 0.0
    return chain


def _toe(nodes: list[Node], lengths: np.ndarray, leg: list[int]) -> int:
    """The first node well past the ankle, on the way to the foot's furthest point."""
    reach = {leg[2]: 0.0}
    for index, node in enumerate(nodes):
        if node.parent in reach:
            reach[index] = reach[node.parent] + lengths[index]
    toe = max(reach, key=reach.__getitem__)
    if not reach[toe]:
        raise SkillkitError(f"{nodes[toe].name!r} has no toe or End Site. Export it with them.")
    while (parent := nodes[toe].parent) in reach and reach[parent] > 0.5 * max(reach.values()):
        toe = parent
    return toe
