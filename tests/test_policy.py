import pytest
import torch

import skillkit as sk
from skillkit.learn.policy import Network, Normaliser, Policy


def test_a_warm_start_matches_inputs_and_outputs_by_name():
    torch.manual_seed(0)
    old = Network([("a", 2), ("b", 3)], (8, 8), ["x", "y"])
    old.normalise.update(torch.randn(50, 5) * 3 + 1)
    new = Network([("new", 4), ("b", 3), ("a", 2)], (8, 8), ["z", "y", "x"])
    new.inherit(old)
    new.normalise.update(torch.randn(50, 9) + 7)
    a, b = torch.randn(6, 2), torch.randn(6, 3)
    result = new(torch.cat([torch.randn(6, 4), b, a], 1))
    assert torch.allclose(result[:, [2, 1]], old(torch.cat([a, b], 1)), atol=1e-6)
    assert not result[:, 0].any()


def test_the_normaliser_gives_the_statistics_of_all_its_batches():
    torch.manual_seed(0)
    values, normaliser = torch.randn(300, 4) * 5 + 20, Normaliser(4)
    for batch in values.split(70):
        normaliser.update(batch)
    assert torch.allclose(normaliser.mean, values.mean(0), rtol=1e-4)
    assert torch.allclose(normaliser.variance, values.var(0, correction=0), rtol=1e-3)


def test_a_saved_policy_acts_the_same_and_knows_its_layout(tmp_path):
    policy, seen = Policy([("a", 3)], [("a", 3)], ["x"], {"robot": "g1"}), torch.randn(2, 3)
    policy.save(tmp_path / "policy")
    loaded = Policy.load(tmp_path / "policy")
    assert torch.equal(loaded.actor(seen), policy.actor(seen))
    with pytest.raises(sk.SkillkitError, match=r"other observations or actions \(b\)"):
        loaded.require_layout([("a", 3), ("b", 1)], ["x"])
