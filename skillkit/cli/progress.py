"""Showing the workers' reports on stderr: bars on a terminal, and a few lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress(
    minutes: float | None = None, samples: int | None = None
) -> Iterator[Callable[[dict[str, Any]], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TextColumn

    console, began, printed = Console(stderr=True, markup=False), time.time(), 0.0
    columns = TextColumn("{task.description}"), BarColumn(20), TextColumn("{task.fields[detail]}")
    stages: dict[str, TaskID] = {}
    with Progress(*columns, console=console, disable=not console.is_terminal) as bars:

        def report(event: dict[str, Any]) -> None:
            nonlocal printed
            if "note" in event:
                console.print(event["note"], soft_wrap=True)
                return
            stage, is_new = event["stage"], event["stage"] not in stages
            if is_new:
                for waiting in (task for task in bars.tasks if task.total is None):
                    bars.update(waiting.id, total=1, completed=1)
                stages[stage] = bars.add_task(stage, total=event.get("total"), detail="")
            task, detail = bars.tasks[stages[stage]], ""
            if "advance" in event:
                bars.advance(task.id, event["advance"])
                detail = f"{task.completed:.0f} of {event['total']}"
            elif "samples" in event:
                spent = time.time() - began
                detail, left = _describe_training(event, spent, minutes, samples)
                bars.update(task.id, total=spent + left, completed=spent)
            bars.update(task.id, detail=detail)
            if not console.is_terminal and (
                is_new or time.time() - printed > _SECONDS_BETWEEN_LINES
            ):
                console.print(f"{stage} {detail}".strip(), soft_wrap=True)
                printed = time.time()

        yield report


def _describe_training(
    event: dict[str, Any], spent: float, minutes: float | None, samples: int | None
) -> tuple[str, float]:
    speed, rate = event["samples_per_second"], event["success_rate"]
    limits = [minutes * 60 - spent] if minutes else []
    limits += [(samples - event["samples"]) / speed] if samples and speed else []
    left = max(0, min(limits, default=0))
    success = "not yet validated" if rate is None else f"success {rate:.0%}"
    return (
        f"{event['samples'] / 1e6:.2f}M samples, {success}, at most {left / 60:.0f} min left",
        left,
    )
