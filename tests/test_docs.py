import inspect
import re
import runpy
import shlex

import click
import pytest
from helpers import ROOT

import skillkit as sk
from skillkit.cli.main import main
from skillkit.hook_guards import SPECS

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
SKILL_PAGES = ("tutorial.md", "hooks.md")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.mark.parametrize("hook", SPECS)
def test_each_hook_is_documented_with_its_arguments_and_an_example(hook):
    section = (DOCS / "hooks.md").read_text().split(f"\n## {hook}\n")[1].split("\n## ")[0]
    arguments = ", ".join(f"`{name}`" for name in inspect.signature(SPECS[hook]).parameters)
    assert f"Arguments: {arguments}." in section
    assert f"def {hook}(" in section


@pytest.mark.parametrize("name", SKILL_PAGES)
def test_the_pages_code_is_a_sound_skill(name, tmp_path):
    folder = sk.new_skill("door_open", parent=tmp_path)
    source = "\n".join(blocks(DOCS / name, "python"))
    (folder / "skillkit_door_open" / "__init__.py").write_text(source)
    sk.assert_skill_ok(folder)


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if p.name not in SKILL_PAGES and blocks(p, "python")],
    ids=lambda p: p.name,
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    assert names["sk"] is sk


def test_command_lines_parse():
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("skillkit ")
    ]
    assert len(commands) > 20
    for words in commands:
        command = main
        while isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        command.make_context("skillkit", words, **main.context_settings)


def test_generated_pages_are_current():
    for path, text in runpy.run_path(str(DOCS / "generate.py"))["pages"]().items():
        assert path.read_text() == text, "Run: python docs/generate.py"
