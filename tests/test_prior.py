from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import DATA, answer, needs_data

import skillkit as sk
from skillkit.learn.policy import Policy
from skillkit.motion.dataset import load_clips
from skillkit.motion.prior.text import tokens
from skillkit.motion.priors import load_prior
from skillkit.motion.skeleton import SMPL

WRIST, FEET = SMPL["right_wrist"], [SMPL["left_foot"], SMPL["right_foot"]]


def sample(prompt, seed=0, frames=80, points=(), prior="diffusion"):
    prior = load_prior(prior)
    targets, mask = np.tile(prior.rest, (frames, 1, 1)), np.zeros((frames, 22), bool)
    mask[0] = True
    for frame, joint, point in points:
        targets[frame, joint], mask[frame, joint] = point, True
    return prior.sample(prompt, targets, mask, np.random.default_rng(seed))


@pytest.mark.parametrize("frames", [50, 201])
def test_passes_through_a_control_point_smoothly_with_its_bones_intact(frames):
    point = np.array([0.9, -0.3, 1.2])
    motion = sample("a person walks and reaches", frames=frames, points=[(40, WRIST, point)])
    assert motion.shape == (frames, 22, 3)
    assert np.linalg.norm(motion[40, WRIST] - point) < 0.04
    assert np.linalg.norm(np.diff(motion[37:44, WRIST], 2, axis=0), axis=-1).max() < 0.03
    bones = SMPL.bone_lengths(motion)
    assert np.abs(bones / bones.mean(0) - 1).mean() < 0.03


def test_prompts_decide_the_action():
    def typical(prompt, measure):
        return np.median([measure(sample(prompt, seed)) for seed in range(3)])

    assert typical("a person walks forward", lambda motion: motion[-1, 0, 0]) > 0.5
    assert typical("stand still", lambda motion: np.ptp(motion[:, 0], axis=0).max()) < 0.2
    assert typical("a person squats in place", lambda motion: motion[:, 0, 2].min()) < 0.72
    assert typical("a person jumps forward", lambda motion: motion[:, FEET, 2].min(1).max()) > 0.08


def test_seeds_decide_the_rest():
    assert np.array_equal(sample("a person dances", 1), sample("a person dances", 1))
    assert np.abs(sample("a person dances", 1) - sample("a person dances", 2)).max() > 0.2


def test_a_prompt_of_unknown_words_is_refused():
    with pytest.raises(sk.SkillkitError, match="knows no word"):
        sample("xyzzy plugh")


def test_inflections_and_synonyms_are_one_word():
    assert tokens("Kicking with his RIGHT foot") == tokens("kicks right leg")


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    np.savez(folder / "a.npz", one=sample("walks forward"), two=sample("walks backward"))
    (folder / "index.csv").write_text(
        "clip_id,description,file\none,walk,a.npz\ntwo,walk back,a.npz\n"
    )
    return folder


@pytest.mark.parametrize(
    "index",
    [
        "\ufeffClip ID;Description;File\r\none;Walk;a.npz\r\n\r\n;;\r\ntwo;walk back;a.npz\r\n",
        'My clips\n\nfile\tclip_id\tdescription\na.npz\tone\t"walk"\na.npz\t two \twalk back\n',
    ],
)
def test_an_index_saved_by_a_spreadsheet_reads_the_same(clips, tmp_path, index):
    (tmp_path / "a.npz").write_bytes((clips / "a.npz").read_bytes())
    (tmp_path / "index.csv").write_text(index, newline="")
    found = [(clip.name, clip.description) for clip in load_clips([tmp_path])]
    assert found == [("one", "walk"), ("two", "walk back")]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda motion: motion * 100, "thigh"),
        (lambda motion: motion[:, :20], "shape"),
        (lambda motion: motion * np.nan, "finite"),
        (lambda motion: motion[..., [0, 2, 1]], "Z up"),
        (lambda motion: np.array([{}], object), "pickle"),
    ],
)
def test_a_bad_clip_is_named(tmp_path, change, cause):
    np.savez(tmp_path / "a.npz", one=change(sample("walks forward", frames=24)))
    (tmp_path / "index.csv").write_text("clip_id,description,file\none,walk,a.npz\n")
    with pytest.raises(sk.SkillkitError, match=f"'one'.*{cause}"):
        load_clips([tmp_path])


def test_users_train_a_prior_and_a_tracker_on_their_own_clips(clips, tmp_path):
    out = tmp_path / "mine.safetensors"
    first = answer("prior", "train", clips, "--out", out, "--minutes", 0.01)
    with pytest.raises(sk.SkillkitError, match="exists"):
        sk.train_prior([clips], out)
    second = sk.train_prior([clips], out, minutes=first["seconds"] / 60 + 0.01, resume=True)
    assert second["steps"] > first["steps"]
    assert np.isfinite(sample("walk", prior=str(out))).all()
    settings = {"references": 2, "validation_references": 1, "envs": 4, "workers": 1}
    result = sk.train_tracker(
        [clips], tmp_path / "tracker", samples=100, settings={"train": settings}
    )
    assert result["samples"] == 2 * 4 * 24
    again = {"samples": 1, "init": result["run"], "seed": 1, "settings": {"train": settings}}
    runs = result["run"], sk.train_tracker([clips], tmp_path / "further", **again)["run"]
    first, further = (Policy.load(Path(run) / "policy.safetensors") for run in runs)
    assert torch.equal(first.actor.linears[1].weight, further.actor.linears[1].weight)


@needs_data
def test_held_out_subjects_are_kept_out_of_training():
    subjects = [
        {clip.name.split("_")[0] for clip in load_clips([DATA / "cmu"], held_out=held_out)}
        for held_out in (True, False)
    ]
    assert subjects[0] == {"02", "07", "27", "39", "56", "111", "141"}
    assert not subjects[0] & subjects[1]
