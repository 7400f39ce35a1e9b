import sys

import pytest
from helpers import ROOT, answer, invoke, output_of, write_skill

import skillkit as sk
from skillkit.plugins import LoadedSkill


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a one-module distribution that provides a skill."""
    monkeypatch.syspath_prepend(tmp_path)

    def install(distribution, skill, source):
        (tmp_path / f"{distribution}.py").write_text(source)
        info = tmp_path / f"{distribution}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {distribution}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[skillkit.skills]\n{skill} = {distribution}\n")

    return install


def test_broken_plugins_are_reported_and_harm_no_other(install):
    install("crashing", "crash", "raise RuntimeError('no luck')")
    install("exiting", "exit", "import sys; sys.exit(1)")
    install("futuristic", "future", "import skillkit as s; skill = s.Skill(s.SkillConfig, api=2)")
    install("rival", "jump", "")
    listed = answer("list")
    errors = {plugin["name"]: plugin["error"] for plugin in listed["broken"]}
    assert "pick" in [skill["name"] for skill in listed["skills"]]
    assert set(errors) == {"crash", "exit", "future", "jump"}
    assert "no luck" in errors["crash"]
    assert "API version 2" in errors["future"]
    assert "rival and skillkit-jump" in errors["jump"]


def test_listing_imports_no_engine_and_help_not_even_torch():
    script = """if True:
        import sys, skillkit.cli.main
        assert not {"torch", "numpy"} & set(sys.modules)
        skillkit.list_skills()
        print(sorted({"jax", "genesis", "mujoco", "skrl"} & set(sys.modules)))
    """
    assert output_of(sys.executable, "-c", script).strip() == "[]"


def test_pictures_and_the_other_libraries_work_in_one_process(monkeypatch):
    for name in ("MUJOCO_GL", "PYOPENGL_PLATFORM", "DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    script = """if True:
        import skillkit as sk, skillkit.tracking.sources
        from skillkit.robots.description import g1
        [getattr(sk, name) for name in sk.__all__]
        sk.Camera(g1(), meshes=False).close()
        import torch
        torch.optim.Adam([torch.zeros(1)])  # loads Triton, where torch has it
        print("drawn")
    """
    assert output_of(sys.executable, "-c", script).strip() == "drawn"


def test_each_skill_has_its_own_hooks():
    pick, kick = LoadedSkill("pick"), LoadedSkill("kick")
    assert (
        len(pick.hook.is_success.get_hookimpls()),
        len(kick.hook.is_success.get_hookimpls()),
    ) == (0, 1)


@pytest.mark.parametrize(
    "file",
    [f for f in sorted(ROOT.glob("*/*/skillkit_*/__init__.py")) if "sk.Skill(" in f.read_text()],
    ids=lambda f: f.parent.name,
)
def test_a_skill_is_80_lines_on_the_public_api(file):
    lines = file.read_text().splitlines()
    imported = {line.split()[1] for line in lines if line.startswith(("import ", "from "))}
    assert len(lines) <= 80
    assert imported <= {"skillkit", "torch", "math"}


def test_every_public_name_loads():
    assert all(getattr(sk, name).__doc__ for name in sk.__all__ if name != "hookimpl")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("door-open", "cannot name"),
        ("../up", "cannot name"),
        ("class", "cannot name"),
        ("json", "shadow"),
        ("torch", "shadow"),
        ("pick", "is installed"),
        ("taken", "exists already"),
    ],
)
def test_new_skill_refuses(tmp_path, name, message):
    (tmp_path / "taken").mkdir()
    result = invoke("new-skill", name, "--dir", tmp_path)
    assert (result.exit_code, [path.name for path in tmp_path.rglob("*")]) == (2, ["taken"])
    assert message in result.stderr


def test_new_skill_like_another_copies_its_code_and_not_its_policy(tmp_path):
    skill = LoadedSkill(write_skill(tmp_path, like="open_drawer", name="my_drawer"))
    assert (skill.name, type(skill.config).__name__) == ("my_drawer", "MyDrawerConfig")
    assert skill.config.handle == LoadedSkill("open_drawer").config.handle
    assert not skill.shipped_policy.exists()
