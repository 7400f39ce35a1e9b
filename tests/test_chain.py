import numpy as np
import pytest
import torch
from helpers import invoke

import skillkit as sk
from skillkit.chaining import chains
from skillkit.sim import mujoco_engine
from skillkit.workers import Worker


def test_a_chain_runs_in_one_simulation_that_is_set_only_once(monkeypatch):
    writes, roots, step = [], [], mujoco_engine.Engine.step
    write = mujoco_engine.Engine.write

    def stepped(engine, targets):
        reading = step(engine, targets)
        roots.append(reading.qpos[:, :3].clone())
        return reading

    monkeypatch.setattr(mujoco_engine.Engine, "step", stepped)
    monkeypatch.setattr(mujoco_engine.Engine, "write", lambda *given: writes.append(write(*given)))
    steps = [[str(chains.Trained.load(name).file), name] for name in ("pick", "open_drawer")]
    rows = chains.chain_in_worker(Worker(), steps, [{}, {}], 3, 7, "mujoco", 1.0, None)
    path = torch.stack(roots)
    assert [row["outcome"] for row in rows].count("success") >= 2
    assert len(writes) == 1
    assert path.diff(dim=0).norm(dim=-1).max() < 0.05
    assert path[-1, :, 1].median() > 0.7


def test_the_step_that_failed_is_named(tmp_path):
    goals = [0.5, (0.5, -0.15, 1.9)]
    video = tmp_path / "chain.png"
    result = sk.chain(["squat", "open_drawer"], goals=goals, episodes=1, sim="mujoco", video=video)
    assert result["failures"] == {"2 open_drawer: no_reference": 1}
    assert result["failed_steps"] == {"2 open_drawer": 1}
    assert np.isfinite(result["jerk"])
    assert video.stat().st_size > 10_000


def test_mistakes_are_named():
    assert "Did you mean 'pick'" in invoke("chain", "kick", "pik").stderr
    with pytest.raises(sk.SkillkitError, match="Give 2 goals"):
        sk.chain(["kick", "pick"], goals=[None])
