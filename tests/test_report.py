import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, answer, invoke
from PIL import Image
from playwright.sync_api import sync_playwright

import skillkit as sk
from skillkit.learn.metrics import MOTION_MEASURES, wilson_interval
from skillkit.reports import figures, reporting
from skillkit.reports.findings import read_log
from skillkit.trained import policy_file

CHROMIUM = shutil.which("chromium")
NAME = '_<img src=x onerror="document.title=1"> & $\\bad$ {{ 7 }}'
LOG = [
    {"samples": 1000 * n, "seconds": 9 * n, "rewards/sparse": n / 50, "validation/success": n / 4}
    for n in (1, 2, 3)
]


def as_lines(log):
    return "".join(json.dumps(line) + "\n" for line in log)


def kick_run(folder):
    folder.mkdir(parents=True)
    shutil.copy(policy_file("kick"), folder)
    (folder / "log.jsonl").write_text(as_lines(LOG))
    return folder


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A real report, of a policy that is pushed over."""
    parent = tmp_path_factory.mktemp("report")
    options = "--episodes", 3, "--sim", "mujoco", "--set", "stress.push=3"
    return answer("report", kick_run(parent / NAME), "--out", parent / "pushed.html", *options)


@pytest.fixture
def goals(monkeypatch, tmp_path):
    """In place of evaluation, episodes whose goals have these columns, and no drawn charts."""
    columns = []

    def evaluate(trained, episodes, seed, sim, report, filmstrips):
        rows = [
            {"episode": n, "outcome": "no_reference"} | dict.fromkeys(columns, n)
            for n in range(episodes)
        ]
        summary = {"success_rate": 0, "interval": wilson_interval(0, episodes), "notes": []}
        summary |= {"episodes": episodes, "failures": {"no_reference": episodes}}
        return rows, summary | dict.fromkeys([*MOTION_MEASURES, "frechet"])

    def save(figure, buffer, **options):
        Image.new("RGB", (4, 4)).save(buffer, "PNG")

    monkeypatch.setattr(reporting, "evaluate_trained", evaluate)
    monkeypatch.setattr(figures.Figure, "savefig", save)
    monkeypatch.chdir(tmp_path)
    return columns


def test_each_outcome_has_frames_and_each_chart_a_pdf(written):
    (run,), files = written["runs"], {Path(file).name: Path(file) for file in written["figures"]}
    assert run["failures"]
    assert all(run[measure] > 0 for measure in MOTION_MEASURES)
    assert (run["frechet"], run["frechet_actions"]) == (None, ["kick"])  # too few episodes
    for cause in run["failures"]:
        frames = np.split(np.array(Image.open(files[f"run1_{cause}.png"]), int), 7, axis=1)
        assert np.abs(frames[0] - frames[-1]).mean() > 1
    for chart in ("success", "learning", "run1_goals"):
        pdf = files[f"{chart}.pdf"].read_bytes()
        assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf
        assert Image.open(files[f"{chart}.png"]).width == 2100


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_the_page_stands_alone_and_names_stay_text(written, tmp_path):
    (run,), page = written["runs"], Path(shutil.copy(written["page"], tmp_path))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        tab, requests, errors = browser.new_page(), [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: errors.append(message.text))
        tab.goto(page.as_uri())
        assert tab.title() == f"skillkit report: {NAME}"
        assert tab.locator("section h2").inner_text() == NAME
        cells = tab.locator("tbody td").all_inner_texts()
        images = tab.locator("img").evaluate_all(
            "all => all.map(i => [i.dataset.chart ?? i.dataset.outcome, i.naturalWidth])"
        )
        browser.close()
    low, high = run["interval"]
    assert cells[:3] == ["kick", f"{run['success_rate']:.1%}", f"{low:.1%} to {high:.1%}"]
    assert {name for name, _ in images} == {"success", "learning", "run1_goals", *run["failures"]}
    assert all(width > 1000 for _, width in images)
    assert [url for url in requests if not url.startswith("data:")] == [page.as_uri()]
    assert not errors


def test_the_map_shows_where_episodes_fail():
    x, y = np.random.default_rng(0).random((2, 160))
    figure = figures._goal_map({"cup_x": x, "cup_y": y}, x < (x.min() + x.max()) / 2)
    assert figure.axes[0].get_xlabel() == "cup_x"
    assert figure.axes[0].collections[0].get_array().tolist() == [[1, 1, 0, 0]] * 4
    assert [line.get_ydata()[0] for line in figure.axes[1].lines] == [1, 1, 0, 0]


@pytest.mark.parametrize("columns", [[], ["goal_depth"], [f"goal_{n}" for n in range(5)]])
def test_goals_may_be_empty_or_scalars(goals, columns):
    goals += columns
    result = sk.report("kick", episodes=4)
    names = {Path(file).stem for file in result["figures"]}
    assert names == ({"success", "run1_goals"} if columns else {"success"})
    page = Path("report.html").read_text()
    assert ("there is no map" in page) == (not columns)
    assert "No training log lies beside the policy of kick." in page


def test_runs_of_one_name_are_told_apart(goals):
    runs = [kick_run(Path("runs", parent, "kick")) for parent in "ab"]
    assert [run["name"] for run in sk.report(runs)["runs"]] == ["a/kick", "b/kick"]
    assert [run["name"] for run in sk.report([runs[0], "kick"])["runs"]] == ["runs/a/kick", "kick"]


def test_a_report_replaces_only_an_earlier_report(goals):
    sk.report(kick_run(Path("run")))
    Path("report_figures/mine.txt").write_text("mine")
    sk.report("kick")
    left = sorted(path.name for path in Path("report_figures").iterdir())
    assert left == ["index.json", "mine.txt", "success.pdf", "success.png"]
    Path("other_figures").mkdir()
    for file in ("notes.html", "other_figures/success.pdf"):
        Path(file).write_text("mine")
    attempts = {
        "is not a report": ["--out", "notes.html"],
        "not an empty folder": ["--out", "other.html"],
        "must end in .html": ["--out", "run/policy.safetensors"],
        "Cannot write": ["--out", "notes.html/page.html"],
        "Did you mean 'pick'": ["pikc"],
        "episodes must be from 1": ["--episodes", 0],
    }
    for message, arguments in attempts.items():
        result = invoke("report", "kick", *arguments)
        assert result.exit_code == 2 and message in result.stderr
    assert Path("notes.html").read_text() == "mine"


@pytest.mark.parametrize("seed", range(5))
def test_a_log_survives_a_crash_and_a_resume(tmp_path, seed):
    lost = as_lines([{"samples": 2500, "seconds": 20}, {"samples": 4000, "seconds": 30}])
    cut = lost[: np.random.default_rng(seed).integers(len(lost))]
    (log := tmp_path / "log.jsonl").write_text(f"{as_lines(LOG[:1])}{cut}\n{as_lines(LOG[1:])}[1]")
    assert [line["samples"] for line in read_log(log)] == [1000, 2000, 3000]


def test_the_manuals_reports_run(goals):
    lines = re.findall("^skillkit (report .*)", (ROOT / "docs" / "comparing.md").read_text(), re.M)
    assert [len(answer(*shlex.split(line))["runs"]) for line in lines] == [2, 1]
