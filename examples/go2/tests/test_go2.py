from skillkit_go2.trot import write_trot

import skillkit as sk


def test_a_go2_learns_the_trot_from_scratch(tmp_path):
    write_trot(trot := tmp_path / "trot.npz")
    settings = {"robot": "go2", "train.validate_every": 20_000, "train.workers": 1}
    options = {"sim": "mujoco", "from_scratch": True, "samples": 400_000, "settings": settings}
    assert sk.track(trot, tmp_path / "run", **options)["learned"]
    result = sk.evaluate(tmp_path / "run", episodes=4, sim="mujoco")
    assert result["success_rate"] == 1
    assert result["error_body_pos"] < 0.05
