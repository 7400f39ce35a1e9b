"""A report's charts, sized for the two columns of a paper."""

import io
import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.stats import binned_statistic_2d

from skillkit.learn.judging import SUCCESS
from skillkit.learn.metrics import wilson_interval
from skillkit.reports.findings import Findings

_WIDTH, _COLUMNS, _MOST_MAPS = 7.0, 3, 6
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,  # a dollar in a name stays a dollar
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
}
_CURVES = (
    ("samples", "validation/success", "validation success"),
    ("minutes", "validation/success", "validation success"),
    ("samples", "rewards/sparse", "sparse reward per step"),
)


def charts(runs: Sequence[Findings]) -> dict[str, bytes]:
    """Every chart that the runs have data for, as a PDF and a PNG, by file name."""
    files = {}
    with matplotlib.rc_context(_STYLE):
        for name, figure in _figures(runs):
            for kind in ("pdf", "png"):
                figure.savefig(buffer := io.BytesIO(), format=kind, dpi=300)
                files[f"{name}.{kind}"] = buffer.getvalue()
    return files


def _figures(runs: Sequence[Findings]) -> Iterator[tuple[str, Figure]]:
    yield "success", _success(runs)
    if any(run.log for run in runs):
        yield "learning", _learning(runs)
    for number, run in enumerate(runs, 1):
        if goals := varied_goals(run.rows):
            won = np.array([row["outcome"] == SUCCESS for row in run.rows])
            yield f"run{number}_goals", _goal_map(goals, won)


def varied_goals(rows: list[dict[str, Any]]) -> dict[str, np.ndarray]:
    """Each coordinate of the goal that differs between episodes."""
    names = [name for name in rows[0] if name.startswith("goal_")]
    columns = {name.removeprefix("goal_"): np.array([row[name] for row in rows]) for name in names}
    return {name: values for name, values in columns.items() if np.ptp(values) > 1e-9}


def _success(runs: Sequence[Findings]) -> Figure:
    figure = Figure((_WIDTH, 0.6 + 0.25 * len(runs)))
    axes = figure.subplots()
    for row, run in enumerate(runs):
        axes.plot(run.summary["interval"], [row, row], "|-", color=f"C{row}", clip_on=False)
        axes.plot(run.summary["success_rate"], row, "o", color=f"C{row}", clip_on=False)
    axes.set_yticks(range(len(runs)), [_short(run.name) for run in runs])
    axes.set(xlim=(0, 1), ylim=(len(runs) - 0.5, -0.5), xlabel="success, with its 95% interval")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", alpha=0.3)
    return figure


def _learning(runs: Sequence[Findings]) -> Figure:
    logged = [(number, run) for number, run in enumerate(runs) if run.log]
    figure = Figure((_WIDTH, 2.1 + 0.18 * math.ceil(len(logged) / 2)))
    for axes, (x, y, label) in zip(figure.subplots(1, len(_CURVES)), _CURVES, strict=True):
        unit, unit_name = (1e6, "million samples") if x == "samples" else (1, x)
        validation = y.startswith("validation")
        for number, run in logged:
            points = np.array([(line[x] / unit, line[y]) for line in run.log if y in line])
            look = "." * validation + ("-", "--", ":")[number // 10 % 3]  # ten colours, then dashes
            axes.plot(*points.reshape(-1, 2).T, look, color=f"C{number}", lw=1, clip_on=False)
        axes.set(xlabel=unit_name, ylabel=label, xlim=(0, None))
        if validation:
            _as_rate(axes)
    names = [_short(run.name) for _, run in logged]
    figure.legend(figure.axes[0].lines, names, loc="outside lower center", ncols=2, frameon=False)
    return figure


def _goal_map(goals: dict[str, np.ndarray], won: np.ndarray) -> Figure:
    """Success over pairs of coordinates, those of one point first, and then along each alone."""
    pairs = sorted(combinations(goals, 2), key=lambda pair: pair[0][:-1] != pair[1][:-1])
    pairs = pairs[:_MOST_MAPS]
    count = len(pairs) + len(goals)
    rows = math.ceil(count / _COLUMNS)
    figure = Figure((_WIDTH, 2 * rows))
    panels = [figure.add_subplot(rows, min(count, _COLUMNS), n + 1) for n in range(count)]
    cells = int(np.clip(math.sqrt(len(won) / 10), 2, 8))
    for axes, (first, second) in zip(panels, pairs, strict=False):
        x, y = goals[first], goals[second]
        rates, *edges, _ = binned_statistic_2d(x, y, won.astype(float), bins=cells)
        mesh = axes.pcolormesh(*edges, rates.T, cmap="RdYlBu", vmin=0, vmax=1, alpha=0.55)
        size = np.clip(600 / len(won), 1, 12)
        axes.scatter(x[won], y[won], size, "0.25", linewidths=0, clip_on=False)
        axes.scatter(x[~won], y[~won], 2 * size + 8, "darkred", marker="x", lw=0.8, clip_on=False)
        axes.set(xlabel=first, ylabel=second)
    if pairs:
        beside = panels[min(len(pairs), _COLUMNS) - 1]
        figure.colorbar(mesh, ax=beside, label="success", format=PercentFormatter(1))
    for axes, (name, values) in zip(panels[len(pairs) :], goals.items(), strict=True):
        _success_along(axes, values, won, cells)
        axes.set(xlabel=name, ylabel="success")
    return figure


def _success_along(axes: Axes, values: np.ndarray, won: np.ndarray, bins: int) -> None:
    tried, edges = np.histogram(values, bins)
    succeeded = np.histogram(values[won], edges)[0]
    for wins, episodes, low, high in zip(succeeded, tried, edges, edges[1:], strict=False):
        if episodes:
            interval = wilson_interval(int(wins), int(episodes))
            axes.fill_between([low, high], *interval, color="C0", alpha=0.2, lw=0)
            axes.plot([low, high], [wins / episodes] * 2, "C0", clip_on=False)
    _as_rate(axes)


def _as_rate(axes: Axes) -> None:
    axes.set_ylim(0, 1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _short(name: str) -> str:
    return name if len(name) <= 50 else f"{name[:20]}…{name[-29:]}"
