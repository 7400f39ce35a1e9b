"""Commands for training and using policies."""

import shlex
import time
from pathlib import Path
from typing import Any

import click

import skillkit
from skillkit.cli import options
from skillkit.cli.options import PATH, answer, tally
from skillkit.cli.progress import progress


@click.command()
@click.argument("skill")
@click.option("--out", type=PATH, metavar="RUN", help="The run folder.  [default: runs/SKILL]")
@click.option("--seed", type=int, help="Decides the goals, motions and exploration.  [default: 0]")
@click.option("--minutes", default=60.0, show_default=True, help="Stop this long after the start.")
@click.option("--samples", type=int, help="Stop when the run has this many in all.")
@click.option("--resume", is_flag=True, help="Continue the run, by default the skill's latest.")
@click.option("--init", metavar="RUN", help="Start from this policy, not the general tracker.")
@click.option("--from-scratch", is_flag=True, help="Start from random weights.")
@click.option("--sim", type=options.ENGINE, help="The engine.  [default: genesis]")
@options.settings
@options.extensions
@options.as_json
def train(as_json: bool, **arguments: Any) -> None:
    """Run the whole pipeline. Stops by itself when the skill is learned."""
    began = time.time()
    with progress(arguments["minutes"], arguments["samples"]) as report:
        result = skillkit.train(**arguments, report=report, began=began)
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
    low, high = result["interval"]
    lines = [
        f"Success {result['success_rate']:.1%} of {result['episodes']} episodes "
        f"(95% interval {low:.1%} to {high:.1%})."
    ]
    if result["jerk"] is not None:
        lines += [
            "Jerk {jerk:.1f} m/s^3, joint error {mjpe:.3f} rad, body error {mbpe:.3f} m.".format(
                **result
            )
        ]
    if failed := result["failed_episodes"]:
        lines += [f"Failures: {tally(result['failures'])}."]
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


COMMANDS = (train, evaluate, play)
