"""A picture of an inspection: one panel for each cause, over the motion's time."""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from skillkit import storage
from skillkit.errors import SkillkitError
from skillkit.inspection.causes import CAUSES, at_fault
from skillkit.inspection.motion import Motion
from skillkit.inspection.rehearsal import Rehearsal
from skillkit.motion.reference import REFERENCE_FPS

_MARK = "skillkit motion inspection"
_GIVEN, _REPAIRED, _FAULT = "#333333", "#0072b2", "#d55e00"


def check_plot_path(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise SkillkitError(f"The plot {path} must end in .png, .svg or .pdf.")
    try:
        foreign = path.exists() and _MARK.encode() not in path.read_bytes()
    except OSError as error:
        raise SkillkitError(f"Cannot write {path}: {error.strerror}.") from error
    if foreign:
        raise SkillkitError(f"{path} exists and is not an inspection. Give --plot another name.")


def write_plot(
    path: Path, title: str, given: Motion, repaired: Motion, rehearsal: Rehearsal | None
) -> None:
    figure = Figure((11, 9), layout="constrained")
    figure.suptitle(title, parse_math=False)
    grid = figure.subplots(-(-(len(CAUSES) + 2) // 2), 2, sharex=True)
    height, *panels, tracking = grid.flat
    motions = [(given, _GIVEN, "as given"), (repaired, _REPAIRED, "repaired")]
    for motion, color, label in motions[: 1 + (repaired is not given)]:
        times = motion.source / REFERENCE_FPS
        height.plot(times, motion.poses[:, 2], color=color, lw=1, label=label)
        for panel, name in zip(panels, CAUSES, strict=False):
            panel.plot(times, motion.measures[name], color=color, lw=1)
    height.set_title("root height (m)", loc="left", fontsize=10)
    for panel, (name, cause) in zip(panels, CAUSES.items(), strict=False):
        panel.set_title(f"{name.replace('_', ' ')} ({cause.unit})", loc="left", fontsize=10)
        limit = panel.axhline(cause.limit, color=_FAULT, lw=1, ls="--")
        panel.set_ylim(0, max(panel.get_ylim()[1], 1.3 * cause.limit))
        band = panel.fill_between(
            given.source / REFERENCE_FPS,
            0,
            1,
            where=at_fault(given.measures, name).tolist(),
            transform=panel.get_xaxis_transform(),
            color=_FAULT,
            alpha=0.15,
            lw=0,
        )
    limit.set_label("limit")
    band.set_label("at fault")
    played = "error (m)" if rehearsal else "not played"
    tracking.set_title(f"general tracker: {played}", loc="left", fontsize=10)
    if rehearsal:
        times = np.asarray(repaired.source[: len(rehearsal.error)] / REFERENCE_FPS)
        tracking.plot(times, rehearsal.error, color=_REPAIRED, lw=1)
        if rehearsal.lost_at is not None:
            tracking.axvline(times[rehearsal.lost_at], color=_FAULT, label="lost")
        for stretch in rehearsal.impassable:
            tracking.axvspan(*times[[*stretch]], color=_FAULT, alpha=0.15, lw=0)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    for panel in grid[-1]:
        panel.set_xlabel("seconds")
    buffer = io.BytesIO()
    figure.savefig(buffer, format=path.suffix[1:].lower(), metadata={"Title": _MARK})
    storage.write_bytes(path, buffer.getvalue())
