"""A report as one HTML page, which needs no other file and runs no script."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from skillkit.reports.findings import Findings
from skillkit.storage import FORMAT_VERSION

OPENING = b'<!doctype html>\n<meta name="generator" content="skillkit report'
_MEASURES = (
    ("jerk", "jerk (m/s³)", "%.1f"),
    ("jerk_moving", "jerk while moving (m/s³)", "%.1f"),
    ("foot_slide_mps", "foot slide (m/s)", "%.3f"),
    ("energy_j", "energy (J)", "%.0f"),
    ("frechet", "Frechet distance", "%.2f"),
    ("mjpe", "joint error (rad)", "%.3f"),
    ("error_body_pos", "body error (m)", "%.3f"),
)
_CAUSES = {
    "no_reference": "No motion drawn for the goal passed the filters, so nothing was played.",
    "diverged": "The simulation blew up.",
    "fell": "The robot fell.",
    "speed_limit": "A joint passed its speed limit.",
    "task": "The skill's own condition was not met.",
    "leaned_on_scene": "The robot pressed on something that it may not touch.",
    "not_upright": "The robot did not end upright and at rest.",
    "drifted": "The root strayed from the motion.",
    "limbs_astray": "A hand or foot strayed from the motion.",
}


def render_page(
    runs: Sequence[Findings], charts: Mapping[str, bytes], conditions: Mapping[str, Any]
) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"embedded": _embedded, "percent": "{:.1%}".format}
    page = environment.get_template("page.html").render(
        runs=runs,
        charts=charts,
        measures=_MEASURES,
        causes=_CAUSES,
        version=FORMAT_VERSION,
        **conditions,
    )
    return page.encode(errors="replace")


def _embedded(png: bytes) -> str:
    """As WebP, which keeps a page of many runs small enough to mail."""
    Image.open(io.BytesIO(png)).convert("RGB").save(buffer := io.BytesIO(), "WEBP", quality=85)
    return f"data:image/webp;base64,{base64.b64encode(buffer.getvalue()).decode()}"
