import errno
import json
import os
import pickle

import numpy as np
import pytest

import skillkit as sk
from skillkit import storage
from skillkit.runs import numbered_folder


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "checkpoint"
    storage.write_arrays(path, "thing", {"a": np.ones(3)}, {"n": 1})
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(sk.SkillkitError, match="No space left"):
        storage.write_arrays(path, "thing", {"a": np.zeros(3)}, {"n": 2})
    arrays, record = storage.read_arrays(path, "thing")
    assert (arrays["a"].tolist(), record) == ([1, 1, 1], {"n": 1})
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_cut_anywhere_is_refused(tmp_path):
    path = tmp_path / "file"
    storage.write_arrays(path, "thing", {"a": np.arange(20.0)}, {})
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(sk.SkillkitError, match="cut short or damaged"):
            storage.read_arrays(path, "thing")


def test_a_pickle_is_never_run(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "policy.safetensors").write_bytes(pickle.dumps(Payload()))
    with pytest.raises(sk.SkillkitError, match="damaged"):
        sk.evaluate(tmp_path, sim="mujoco")
    assert not (tmp_path / "ran").exists()


def test_another_kind_or_a_newer_format_is_refused(tmp_path):
    (tmp_path / "file").write_text(json.dumps({"kind": "run", "format": 2}))
    with pytest.raises(sk.SkillkitError, match="format 2"):
        storage.read_json(tmp_path / "file", "run")
    with pytest.raises(sk.SkillkitError, match="not a skillkit policy"):
        storage.read_json(tmp_path / "file", "policy")


def test_default_folders_count_up(tmp_path):
    for expected in ("pick", "pick-2", "pick-3"):
        numbered_folder(tmp_path, "pick").mkdir()
        assert numbered_folder(tmp_path, "pick", latest=True).name == expected
