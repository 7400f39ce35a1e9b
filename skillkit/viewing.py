"""`view_dreams` and `view_play`: references and episodes in the browser."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from skillkit.config import Overrides, require_within
from skillkit.dreaming import films_of
from skillkit.dreams import Purpose, dream_goal
from skillkit.errors import SkillkitError
from skillkit.playing import GivenGoal, Played, play_one
from skillkit.plugins import LoadedSkill, Origin
from skillkit.trained import Trained
from skillkit.view.page import Page, Take

_MOST_GOALS = 200


def view_dreams(
    skill: Origin,
    n: int = 16,
    *,
    seed: int = 0,
    port: int = 8080,
    settings: Overrides | None = None,
    extensions: Sequence[Origin] = (),
) -> Page:
    """Serve the motions of `dream`'s first goals (200 at most), rejected ones included."""
    require_within("n", n, 1)
    require_within("port", port, 0, 65_535)
    loaded, takes = LoadedSkill(skill, settings, extensions), []
    for index in range(min(n, _MOST_GOALS)):
        dream = dream_goal(loaded, seed, Purpose.TRAIN, index)
        for number, (draw, film) in enumerate(
            zip(dream.draws, films_of(loaded, dream), strict=True)
        ):
            verdict = "rejected" if draw.reasons else "kept"
            takes.append(Take(f"goal {index}, draw {number + 1}: {verdict}", film, draw.plan))
    return Page(takes, port)


def view_play(
    run: Origin,
    *,
    goal: GivenGoal | None = None,
    episode: int = 0,
    seed: int = 0,
    sim: str = "genesis",
    port: int = 8080,
    settings: Overrides | None = None,
    skill: Origin | None = None,
    extensions: Sequence[Origin] = (),
) -> Page:
    """Serve what `play` would record, with a goal to drag. Call the page's `wait` to play those."""
    require_within("port", port, 0, 65_535)
    trained, numbers = Trained.load(run, settings, skill, extensions), count(1)

    def take_of(played: Played) -> Take:
        ghost, plan = films_of(trained.skill, played.dream)[-1], played.dream.draws[-1].plan
        return Take(f"{next(numbers)}: {played.outcome}", played.film, plan, ghost)

    def play_goal(chosen: dict[str, Any]) -> None:
        try:
            page.add(take_of(play_one(trained, chosen, episode, seed, sim)))
        except SkillkitError as error:
            page.status.value = str(error)

    first = play_one(trained, goal, episode, seed, sim)
    page = Page([take_of(first)], port)
    page.offer_goal(first.dream.goal, play_goal)
    return page
