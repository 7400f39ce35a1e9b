import numpy as np
import pytest

from skillkit.motion.footsteps import runs
from skillkit.motion.guidance import Guidance
from skillkit.robots.description import g1
from skillkit.robots.kinematics import site_frames
from skillkit.scene.bodies import Scene
from skillkit.tracking.plugin import TrackConfig
from skillkit.tracking.script import add_script
from skillkit.tracking.sources import gather_motions


def dreamed(prompt):
    options = {"seed": 0, "seconds": 5, "repairs": None, "reading": {}}
    (motion,) = gather_motions([prompt], TrackConfig(), **options)
    assert not motion.notes
    reference = motion.reference
    paths = site_frames(g1().body, reference.poses)[0].swapaxes(0, 1)
    return reference, dict(zip(g1().sites, paths, strict=True))


def planned(prompt, seconds=5):
    guidance = Guidance(prompt, seconds=seconds)
    add_script(guidance, g1(), np.random.default_rng(0))
    return guidance.plan(g1(), Scene())


def test_a_squat_ends_standing_if_the_prompt_says_so():
    heights = dreamed("a person squats down and stands up")[1]["pelvis"][:, 2]
    assert heights.min() < 0.52 and heights[-1] > 0.75


def test_a_jump_leaves_the_floor_once_and_lands_where_it_began():
    reference, paths = dreamed("A person jumps.")
    ((start, stop),) = runs(~reference.stance.any(1))
    assert stop - start >= 15
    assert np.abs(paths["pelvis"][-1, :2]).max() < 0.05


def test_the_named_hand_taps_the_head():
    paths = dreamed("a person taps their head with the left hand")[1]
    apart = np.linalg.norm(paths["left_fist"] - paths["head"], axis=-1)
    assert len(runs(apart < 0.17)) >= 2
    assert paths["right_fist"][:, 2].max() < 0.9


@pytest.mark.parametrize(
    ("prompt", "way"),
    [
        ("walks", (1, 0)),
        ("walks along the path ahead", (1, 0)),
        ("Walks backwards", (-1, 0)),
        ("steps sideways to the right", (0, -1)),
    ],
)
def test_a_walk_goes_the_way_that_is_said(prompt, way):
    end = np.mean([planned(prompt).tracks[foot].points[-1, :2] for foot in g1().feet], 0)
    assert end @ way > 0.7 and end @ way == pytest.approx(np.linalg.norm(end), abs=0.02)


@pytest.mark.parametrize(
    "prompt",
    [
        *("waves, then walks", "walks in a circle", "does not jump"),
        *("hopes for rain", "hoping", "lifts a stepladder", "risks a wave", "taps the headlamp"),
    ],
)
def test_what_is_not_plain_is_left_to_the_prior(prompt):
    assert not planned(prompt).tracks


@pytest.mark.parametrize(
    "forms",
    [
        ("hop", "hops", "hopped", "is hopping", "leaps", "leaping", "jumped"),
        ("squat", "squatting", "crouches", "crouched"),
        ("rise", "rises", "getting up", "stands back up", "comes up"),
        ("step", "stepping", "strolls", "walked"),
    ],
)
def test_every_form_of_a_verb_gets_the_same_guidance(forms):
    first, *others = (planned(form).tracks["pelvis"] for form in forms)
    assert first.guided.any()
    assert all(np.array_equal(first.points, other.points) for other in others)


def test_the_feet_are_free_from_the_first_clause_that_is_not_known():
    assert np.flatnonzero(planned("squats and then dances").planted).max() == 54  # 2.7 s


def test_any_prompt_of_known_clauses_can_be_planned():
    rng = np.random.default_rng(0)
    clauses = ["walks left", "walks quickly", "squats", "stands up", "hops back", "pats the head"]
    for _ in range(200):
        prompt, seconds = " then ".join(rng.choice(clauses, rng.integers(1, 6))), rng.uniform(1, 10)
        plan = planned(prompt, seconds)
        assert all(np.isfinite(track.points).all() for track in plan.tracks.values()), prompt
