"""The command that diagnoses a motion."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import skillkit
from skillkit.cli import options
from skillkit.cli.motions import reading_options
from skillkit.cli.options import PATH, answer, tally

_SPANS_SHOWN = 4
_VERDICTS = {
    "sound": "Sound: training should follow it as it is.",
    "repairable": "Repairable: training should follow it after the repairs above.",
    "hard": "Hard: training needs many times the usual samples for that stretch, and may fail.",
    "unfit": "Unfit: repair leaves grave faults ({}). Cut those seconds or make the motion again.",
}


@click.command()
@click.argument("file", type=PATH)
@click.option("--plot", type=PATH, metavar="FILE", help="Draw it, as a .png, .svg or .pdf.")
@reading_options
@click.option("--robot", default="g1", show_default=True, help="An installed robot.")
@click.option("--tracker/--no-tracker", default=True, help="Play the general tracker on it.")
@options.as_json
def inspect(file: Path, as_json: bool, **arguments: Any) -> None:
    """Say whether the robot can follow a motion, and which seconds are at fault."""
    result = skillkit.inspect_motion(file, **arguments)
    answer(result, as_json, *_lines(result))


def _lines(result: dict[str, Any]) -> Iterator[str]:
    yield (
        "{seconds:.2f} s. Root: height range {root_height_range_m:.2f} m, up to "
        "{root_speed_mps:.2f} m/s and {root_acceleration_mps2:.0f} m/s^2. Joints: up to "
        "{joint_speed_radps:.1f} rad/s and {joint_acceleration_radps2:.0f} rad/s^2."
    ).format(**result)
    yield from _faults("Faults", result["causes"])
    if result["repairs"]:
        yield "Training would make these repairs:"
        yield from (f"  {sentence}" for sentence in result["repairs"])
        yield from _faults("Faults after repair", result["after_repair"])
    if played := result["tracker"]:
        lost = "" if played["lost_at"] is None else f"; lost at {played['lost_at']:.2f} s"
        yield f"General tracker, over {played['seconds']:.2f} s: {tally(played['outcomes'])}{lost}."
        if played["impassable"]:
            yield f"Hardly a start gets past {_when(played['impassable'])} s."
    yield _VERDICTS[result["verdict"]].format(", ".join(result["unfit_for"]))
    if result["plot"]:
        yield f"Wrote {result['plot']}."


def _faults(heading: str, causes: dict[str, dict[str, Any]]) -> Iterator[str]:
    faults = {name: cause for name, cause in causes.items() if cause["spans"]}
    yield f"{heading}:" if faults else f"{heading}: none."
    for name, cause in faults.items():
        peak = "{peak:.3g} {unit} (limit {limit:g})".format(**cause)
        yield f"  {name:15}{peak:29}{cause['seconds']:6.2f} s, at {_when(cause['spans'])}"


def _when(spans: list[list[float]]) -> str:
    shown = ", ".join(f"{start:.2f}-{stop:.2f}" for start, stop in spans[:_SPANS_SHOWN])
    return shown + ", ..." * (len(spans) > _SPANS_SHOWN)


COMMANDS = (inspect,)
