"""Commands for training and using policies."""

import shlex
import time
from pathlib import Path
from typing import Any

import click

import skillkit
from skillkit.cli import options
from skillkit.cli.motions import reading_options
from skillkit.cli.options import PATH, Function, answer, tally
from skillkit.cli.progress import progress

_METHODS = click.Choice(["dreamcontrol", "task-only", "task-only-plus", "tracking-only"], False)


def _training_options(command: Function) -> Function:
    option = click.option
    for add in reversed(
        (
            option("--out", type=PATH, metavar="RUN", help="The run folder.  [default: runs/NAME]"),
            option(
                "--seed", type=int, help="Decides goals, motions and exploration.  [default: 0]"
            ),
            option(
                "--minutes", default=60.0, show_default=True, help="Stop this long after the start."
            ),
            option("--samples", type=int, help="Stop when the run has this many in all."),
            option("--resume", is_flag=True, help="Continue the run, by default the latest."),
            option(
                "--init", metavar="RUN", help="Start from this policy, not the general tracker."
            ),
            option("--from-scratch", is_flag=True, help="Start from random weights."),
            option("--sim", type=options.ENGINE, help="The engine.  [default: genesis]"),
            option("--deployable", is_flag=True, help="Use only what a real robot can sense."),
            options.settings,
            options.extensions,
            options.as_json,
        )
    ):
        command = add(command)
    return command


@click.command()
@click.argument("skill")
@click.option("--method", type=_METHODS, help="Train one of the paper's baselines instead.")
@_training_options
def train(**arguments: Any) -> None:
    """Run the whole pipeline. Stops by itself when the skill is learned."""
    _run_training("train", **arguments)


@click.command()
@click.argument("motion", nargs=-1, required=True, metavar="FILE_OR_PROMPT...")
@click.option("--seconds", default=5.0, show_default=True, help="The length of a prompt's motion.")
@click.option("--prior", metavar="NAME", help="The installed prior that dreams a prompt.")
@click.option(
    "--repairs", metavar="A,B", help="A file's repairs, or none.  [default: those it needs]"
)
@reading_options
@_training_options
def track(prior: str | None, repairs: str | None, **arguments: Any) -> None:
    """Train a policy to follow a sentence, a motion file, or several."""
    arguments["settings"] |= {"prior": prior} if prior else {}
    if repairs is not None:
        names = (name.strip().lower() for name in repairs.split(","))
        arguments["repairs"] = [name for name in names if name not in ("", "none")]
    _run_training("track", **arguments)


def _run_training(function: str, as_json: bool, **arguments: Any) -> None:
    began = time.time()
    with progress(arguments["minutes"], arguments["samples"]) as report:
        result = getattr(skillkit, function)(**arguments, report=report, began=began)
    if result["run"] is None:  # under torchrun, the first rank speaks for all
        return
    run = shlex.quote(result["run"])
    answer(
        result,
        as_json,
        f"{'Learned' if result['learned'] else 'Stopped'} after {result['samples']:,} samples and "
        f"{result['seconds'] / 60:.1f} min, at {result['success_rate']:.1%} validation success.",
        "" if result["learned"] else "Add --resume to train on.",
        f"See it:     skillkit play {run}",
        f"Measure it: skillkit eval {run}",
    )


@click.command("eval")
@click.argument("run")
@click.option("--episodes", default=200, show_default=True, help="One for each fresh goal.")
@options.seed
@options.sim
@click.option("--csv", "csv_file", type=PATH, metavar="FILE", help="Write a row per episode.")
@click.option("--rollouts", type=PATH, metavar="DIR", help="Write an NPZ per episode.")
@options.settings
@options.skill_folder
@options.extensions
@options.as_json
def evaluate(as_json: bool, **arguments: Any) -> None:
    """Measure success on fresh goals."""
    with progress() as report:
        result = skillkit.evaluate(**arguments, report=report)
    lines = _success_lines(result)
    if failed := result["failed_episodes"]:
        lines += [f"Replay one: `skillkit play` with the same options and --episode {failed[0]}"]
    answer(result, as_json, *lines)


@click.command()
@click.argument("run")
@click.option("--goal", "goals", multiple=True, metavar="[NAME=]X,Y,Z", help="A goal of yours.")
@click.option("--episode", default=0, show_default=True, help="Replay this episode of `eval`.")
@options.seed
@options.sim
@click.option("--video", type=PATH, metavar="FILE", help="An .mp4, a .gif, or a .png of frames.")
@options.port
@options.settings
@options.skill_folder
@options.extensions
@options.as_json
def play(
    goals: tuple[str, ...], video: Path | None, port: int, as_json: bool, **arguments: Any
) -> None:
    """Play one episode, in the browser or as a video."""
    arguments["goal"] = options.parse_goal(goals)
    if video:
        result = skillkit.play(**arguments, video=video)
        return answer(result, as_json, f"Outcome: {result['outcome']}. Wrote {video}")
    page = skillkit.view_play(**arguments, port=port)
    if as_json:
        answer({"url": page.url}, as_json)
    page.wait()


@click.command()
@click.argument("skills", nargs=-1, required=True, metavar="RUN...")
@click.option("--episodes", default=50, show_default=True, help="Each with fresh goals.")
@options.seed
@options.sim
@click.option("--spacing", default=1.0, show_default=True, help="Metres between the skills.")
@click.option("--video", type=PATH, metavar="FILE", help="Record the first episode.")
@options.as_json
def chain(as_json: bool, **arguments: Any) -> None:
    """Do skills one after another in one scene, walking from each to the next."""
    with progress() as report:
        result = skillkit.chain(**arguments, report=report)
    answer(result, as_json, *_success_lines(result))


@click.command()
@click.argument("run")
@click.option("--out", type=PATH, required=True, metavar="DIR", help="The bundle to write.")
@options.skill_folder
@options.extensions
@options.as_json
def export(as_json: bool, **arguments: Any) -> None:
    """Write a deployable policy as an ONNX bundle."""
    result = skillkit.export(**arguments)
    answer(result, as_json, f"Run it: skillkit deploy {shlex.quote(result['bundle'])}")


def _success_lines(result: dict[str, Any]) -> list[str]:
    low, high = result["interval"]
    lines = [
        f"Success {result['success_rate']:.1%} of {result['episodes']} episodes "
        f"(95% interval {low:.1%} to {high:.1%})."
    ]
    if result["jerk"] is not None:
        lines += [
            "Jerk {jerk:.1f} m/s^3 ({jerk_moving:.1f} while moving), joint error {mjpe:.3f} rad, "
            "body error {mbpe:.3f} m.".format(**result)
        ]
    return lines + [f"Failures: {tally(result['failures'])}."] * bool(result["failures"])


COMMANDS = (train, track, evaluate, play, chain, export)
