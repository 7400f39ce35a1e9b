"""Guidance from a sentence, for a prior that reads its words but not their order.

The clauses share the time equally. Each becomes control points, up to the first that is not known
here: the prior may take the robot anywhere in that one.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skillkit.goals import ahead, left, up
from skillkit.motion.edits import Edit, Follow, Freeze
from skillkit.motion.guidance import Guidance
from skillkit.robots.kinematics import standing_pose, standing_sites
from skillkit.robots.model import Robot
from skillkit.robots.spheres import spheres_of

_BETWEEN_CLAUSES = re.compile(r"[,;.]|\b(?:and|then)\b")
_NOT_PLAIN = re.compile(
    r"\b(turn|circle|around|spin|twist|twice|times|repeat|while|over|stair|one (leg|foot)|not\b)"
)
_DOUBLES = re.compile(r"(?<!e)[aeo][pt]$")
_SHORTEST_CLAUSE, _SETTLING = 1.5, 0.4  # seconds


@dataclass
class _Clause:
    robot: Robot
    guidance: Guidance
    edits: list[Edit]
    rng: np.random.Generator
    words: str
    place: np.ndarray  # where the robot stands, which a clause may change
    start: float
    end: float

    def says(self, pattern: str) -> bool:
        return bool(re.search(rf"\b({pattern})", self.words))

    def root_at(self, height: float, start: float, end: float, shift: np.ndarray) -> None:
        """`height` is a share of the standing one."""
        point = self.place + shift + up(height * standing_pose(self.robot)[2])
        self.guidance.suggest(self.robot.root, point, start=start, end=end)

    def way(self) -> np.ndarray:
        ways = {"forward|ahead": ahead(1), "back": ahead(-1), "left|side(?!.*right)": left(1)}
        ways["right"] = left(-1)
        total = sum((way for word, way in ways.items() if self.says(word)), np.zeros(3))
        return total / max(1, float(np.linalg.norm(total)))


def _walk(clause: _Clause) -> None:
    said = clause.way()
    way = said if said.any() else ahead(1)
    onward, start, by = way[0] > 0.7, clause.start + 0.2, clause.end - 0.3
    pace = clause.rng.uniform(0.5, 0.6) if onward else clause.rng.uniform(0.2, 0.25)
    pace *= 1 + 0.25 * (clause.says("fast|quick|brisk") - clause.says("slow"))
    clause.place = clause.place + way * pace * (by - start)
    go = clause.guidance.walk_to if onward else clause.guidance.step_to
    go(clause.place, start=start, by=by)


def _squat(clause: _Clause) -> None:
    depth = clause.rng.uniform(0.52, 0.62)
    clause.root_at(depth, clause.end - 0.4, clause.end, ahead(-0.08))


def _rise(clause: _Clause) -> None:
    clause.root_at(0.99, clause.end - 0.5, clause.end, np.zeros(3))


def _jump(clause: _Clause) -> None:
    off, leap = (clause.start + clause.end) / 2 - 0.15, clause.way() * clause.rng.uniform(0.25, 0.4)
    clause.root_at(0.74, off - 0.3, off - 0.25, np.zeros(3))
    clause.root_at(1.01, off, off, 0.3 * leap)
    clause.root_at(1.14, off + 0.15, off + 0.2, 0.55 * leap)
    clause.place = clause.place + leap
    for foot in clause.robot.feet:
        sole = clause.place - leap / 2 + standing_sites(clause.robot)[clause.robot.site_index(foot)]
        clause.guidance.lift(foot, start=off, end=off + 0.35)
        clause.guidance.suggest(foot, sole + up(0.14), start=off + 0.15, end=off + 0.2)
    clause.guidance.stand(clause.place, start=off + 0.35)
    clause.root_at(0.85, off + 0.5, off + 0.55, np.zeros(3))
    clause.root_at(0.99, clause.end, clause.end, np.zeros(3))


def _tap_head(clause: _Clause) -> None:
    """With the elbow out to the side, and the other arm at rest."""
    robot, guidance = clause.robot, clause.guidance
    side, other = ("left", "right") if clause.says("left") else ("right", "left")
    rest = dict(zip(robot.sites, clause.place + standing_sites(robot), strict=True))
    spheres = spheres_of(robot.body)
    top = spheres.centres(robot.body, standing_pose(robot.body)[None])[0, :, 2].argmax()
    mirror = np.array([1, np.sign((rest[f"{side}_shoulder"] - clause.place)[1]), 1])
    times = np.arange(clause.start + 1.1, max(clause.end - 1, clause.start + 1.5), 0.35)
    during: dict[str, float] = {"start": times[0], "end": times[-1]}
    guidance.suggest("head", rest["head"], **during)
    for site, offset in (("elbow", (0.14, 0.12, 0.05)), ("wrist", (0.1, 0.04, 0.22))):
        guidance.suggest(f"{side}_{site}", rest[f"{side}_shoulder"] + mirror * offset, **during)
    for site in (f"{side}_wrist", f"{other}_wrist"):
        guidance.suggest(site, rest[site], start=clause.end, end=clause.end)
    gaps = spheres.radii[top] + np.resize([0.1, 0.04], len(times))
    points = rest["head"] + gaps[:, None] * mirror * (0.36, 0.6, 0.71)
    clause.edits += [Follow(f"{side}_fist", dict(zip(times, points, strict=True)))]
    clause.edits += [Freeze(f"{other}_arm")]


def _verbs(stems: str) -> str:
    """A pattern for any form of these, which "hopes" and "stepladder" are not."""
    doubled = "|".join(stem + stem[-1] * bool(_DOUBLES.search(stem)) for stem in stems.split())
    return rf"(?:(?:{'|'.join(stems.split())})(?:s|(?<=ch)es)?|(?:{doubled})(?:ed|ing))\b"


_ACTIONS: dict[str, Callable[[_Clause], None]] = {
    _verbs("tap touch pat scratch") + r".*?\b(fore)?head\b": _tap_head,
    rf"({_verbs('stand get')}|com(es?|ing)) (back )?up|ris(es?|ing)\b": _rise,
    _verbs("squat crouch"): _squat,
    _verbs("jump hop leap"): _jump,
    _verbs("walk stroll step"): _walk,
}


def add_script(
    guidance: Guidance, robot: Robot, rng: np.random.Generator
) -> tuple[list[Edit], str]:
    """Add cues for the guidance's own prompt. Returns their IK edits, and the words left over."""
    edits: list[Edit] = []
    words, place = guidance.prompt.lower(), np.zeros(3)
    texts = [text for text in _BETWEEN_CLAUSES.split(words) if text.strip()]
    times = np.linspace(_SETTLING, guidance.seconds, len(texts) + 1).tolist()
    for text, start, end in zip(texts, times, times[1:], strict=False):
        clause = _Clause(robot, guidance, edits, rng, text, place, start, end)
        action = next(filter(clause.says, _ACTIONS), None)
        if not action or _NOT_PLAIN.search(text) or end - start < _SHORTEST_CLAUSE:
            if start > _SETTLING:  # an earlier clause has planted the feet
                for foot in robot.feet:
                    guidance.lift(foot, start=start)
            break
        guidance.stand(place, start=start)
        _ACTIONS[action](clause)
        place, words = clause.place, re.sub(rf"\b({action})\w*", "", words, count=1)
    return edits, words
