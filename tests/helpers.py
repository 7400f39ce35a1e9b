import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

import skillkit as sk
from skillkit.cli.main import main

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
COMMAND = str(Path(sys.executable).with_name("skillkit"))
TINY = {"train.references": 2, "train.validation_references": 1, "train.envs": 8}
TINY |= {"train.rollout": 24}
needs_data = pytest.mark.skipif(not DATA.exists(), reason="the motion and G1 data are not here")


def as_options(settings):
    return [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]


def invoke(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def answer(*arguments):
    result = invoke(*arguments, "--json")
    assert result.exit_code == 0, (result.output, result.exception)
    return json.loads(result.stdout)


def output_of(*arguments, **options):
    done = subprocess.run([*map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def write_skill(parent, *replacements, like=None, name="reacher", append=""):
    """A new plugin's folder, with pieces of its source replaced."""
    folder = sk.new_skill(name, like=like, parent=parent)
    file = folder / f"skillkit_{name}" / "__init__.py"
    source = file.read_text()
    for old, new in replacements:
        assert old in source
        source = source.replace(old, new)
    file.write_text(source + append)
    return folder


def alive(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and status.read_text().split()[2] != "Z"


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)
