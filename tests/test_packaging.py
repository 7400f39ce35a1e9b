import json
import sys
import sysconfig
import venv

from helpers import ROOT, TINY, as_options, output_of, write_skill


def test_wheels_and_a_git_url_install_outside_the_checkout_and_train(tmp_path):
    """The new environment borrows this one's libraries, and none of its skillkit distributions."""
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    site = next((tmp_path / "env").glob("lib/*/site-packages"))
    (libraries := tmp_path / "libraries").mkdir()
    for entry in type(tmp_path)(sysconfig.get_path("purelib")).iterdir():
        if "skillkit" not in entry.name:
            (libraries / entry.name).symlink_to(entry)
    (site / "libraries.pth").write_text(f"{libraries}\n")
    for project in (ROOT, ROOT / "plugins" / "pick"):
        build = "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "wheels"
        output_of(sys.executable, *build, cwd=project)
    plugin = write_skill(tmp_path)
    git = "git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"
    for step in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        output_of(*git, *step, cwd=plugin)
    install = "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index"
    clean = {"cwd": tmp_path / "wheels"}
    output_of(python, *install, *(tmp_path / "wheels").iterdir(), f"git+{plugin.as_uri()}", **clean)

    def skillkit(*arguments):
        return json.loads(output_of(python.with_name("skillkit"), *arguments, "--json", **clean))

    assert str(site) in output_of(
        python, "-c", "import skillkit; print(skillkit.__file__)", **clean
    )
    listed = {skill["name"]: skill["trained"] for skill in skillkit("list")["skills"]}
    assert listed == {"pick": True, "reacher": False}
    options = as_options(TINY | {"train.workers": 1})
    assert (
        skillkit("train", "reacher", "--sim", "mujoco", "--samples", 300, *options)["samples"]
        == 384
    )
    folder = skillkit("new-skill", "another")["folder"]
    assert "1 passed" in output_of(python, "-m", "pytest", folder, **clean)
