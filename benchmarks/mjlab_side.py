"""mjlab's half of `beside_mjlab.py`. It runs in mjlab's environment, which has no skillkit.

    python mjlab_side.py CLIP.npz FOLDER EPISODES

Trains mjlab's G1 tracking task with its own settings until it is killed. Every few minutes it plays
the clip from its start, and prints a line that names a file of the poses. Playing is not timed.
"""

import json
import sys
import time
from dataclasses import asdict
from itertools import count

BEGAN = time.monotonic()
TASK = "Mjlab-Tracking-Flat-Unitree-G1"
ENVS, SECONDS_BETWEEN_PLAYS = 256, 180


def environment(clip: str, envs: int, *, play: bool):
    from mjlab.envs import ManagerBasedRlEnv
    from mjlab.rl import RslRlVecEnvWrapper
    from mjlab.tasks.registry import load_env_cfg

    config = load_env_cfg(TASK, play=play)
    config.commands["motion"].motion_file, config.scene.num_envs = clip, envs
    if play:  # as ours are played: exactly from the first frame, with no restart
        config.terminations, config.commands["motion"].joint_position_range = {}, (0, 0)
    return RslRlVecEnvWrapper(ManagerBasedRlEnv(cfg=config, device="cpu"))


def played(stage, policy):
    """Poses of shape (episodes, frames, 7 + joints)."""
    import torch

    scene, motion = stage.unwrapped.scene, stage.unwrapped.command_manager.get_term("motion").motion
    robot, poses = scene["robot"].data, []
    with torch.inference_mode():
        observation, _ = stage.reset()
        for _ in range(motion.time_step_total - 2):  # mjlab restarts the clip on its last frame
            root = robot.root_link_pos_w - scene.env_origins
            poses.append(torch.cat([root, robot.root_link_quat_w, robot.joint_pos], 1))
            observation, *_ = stage.step(policy(observation))
    return torch.stack(poses, 1).numpy()


def main(clip: str, folder: str, episodes: str) -> None:
    import mjlab.tasks  # noqa: F401
    import numpy as np
    from mjlab.rl import MjlabOnPolicyRunner
    from mjlab.tasks.registry import load_rl_cfg

    agent = load_rl_cfg(TASK)
    runner = MjlabOnPolicyRunner(environment(clip, ENVS, play=False), asdict(agent))
    seconds, samples = time.monotonic() - BEGAN, 0
    stage = environment(clip, int(episodes), play=True)
    for number in count(1):
        while seconds < number * SECONDS_BETWEEN_PLAYS:
            began = time.monotonic()
            runner.learn(1, init_at_random_ep_len=not samples)
            seconds += time.monotonic() - began
            samples += ENVS * agent.num_steps_per_env
        file = f"{folder}/mjlab_{number}.npy"
        np.save(file, played(stage, runner.get_inference_policy()))
        print("PLAYED", json.dumps({"file": file, "seconds": seconds, "samples": samples}))
        sys.stdout.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
