"""How often the verdict of `motion inspect` agrees with whether training follows the motion.

python benchmarks/inspect_verdicts.py CMU_FOLDER OUT [--clips 40] [--samples 600000]

The clips come from subjects that neither the prior nor the tracker trained on. Each clip's result
is kept in OUT, so the same command continues where it stopped. `--samples 0` only inspects.
"""

import argparse
import json
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import skillkit as sk
from skillkit import storage
from skillkit.caches import fingerprint
from skillkit.formats.interface import load_format
from skillkit.formats.physics import turned
from skillkit.learn.metrics import wilson_interval
from skillkit.motion.dataset import load_clips
from skillkit.motion.generate import retarget_human
from skillkit.motion.priors import load_prior
from skillkit.motion.reference import REFERENCE_FPS
from skillkit.motion.skeleton import SMPL
from skillkit.robots.description import g1

FRAMES = 80  # of a human clip: four seconds
CALIBRATION = 50  # the first clips helped to set the verdict's rule, so they are skipped


def shifted(motion, offsets):
    poses = motion.poses.copy()
    poses[:, :3] += offsets
    return replace(motion, poses=poses)


def progress(motion):
    return np.linspace(0, 1, len(motion.poses))[:, None]


def lifted(motion, rng, severity):
    """Off the floor or in it, and drifting."""
    heights = rng.choice([-0.1, 0.2]) * severity * (0.5 + progress(motion))
    return shifted(motion, heights * [0, 0, 1])


def noisy(motion, rng, severity):
    poses = motion.poses.copy()
    poses[:, 7:] += rng.normal(0, 0.15 * severity, poses[:, 7:].shape).clip(-0.5, 0.5)
    return replace(motion, poses=poses)


def skating(motion, rng, severity):
    heading = rng.uniform(0, 2 * np.pi)
    velocity = 3 * severity**2 * np.array([np.cos(heading), np.sin(heading), 0])
    return shifted(motion, progress(motion) * motion.seconds * velocity)


def hurried(motion, rng, severity):
    return replace(motion, fps=motion.fps * (1 + 3 * severity))


def hovering(motion, rng, severity):
    """A second in the air, with no push-off."""
    seconds = progress(motion) * motion.seconds - rng.uniform(1, motion.seconds - 2)
    return shifted(motion, np.sin(np.pi * seconds.clip(0, 1)) ** 2 * [0, 0, 0.8 * severity])


def spliced(motion, rng, severity):
    """Two takes joined without lining them up."""
    later = progress(motion) > rng.uniform(0.3, 0.7)
    return shifted(motion, later * [1.5 * severity**2, 0, 0])


def leaning(motion, rng, severity):
    """Each pose tipped about the point of the floor below its root."""
    turn = Rotation.from_euler("xy", rng.permutation([severity, 0])).as_matrix()
    below = motion.poses[:, :3] * [1, 1, 0]
    return shifted(replace(motion, poses=turned(shifted(motion, -below).poses, turn)), below)


def spinning(motion, rng, severity):
    poses = motion.poses.copy()
    spin = Rotation.from_euler("z", 12 * severity**2 * progress(motion) * motion.seconds)
    rotation = spin * Rotation.from_quat(poses[:, 3:7], scalar_first=True)
    poses[:, 3:7] = rotation.as_quat(scalar_first=True)
    return replace(motion, poses=poses)


CORRUPTIONS = (lifted, noisy, skating, hurried, hovering, spliced, leaning, spinning)
CORRUPTIONS += (skating, hovering, spinning)  # repair seldom mends these, and about half must fail


def varied_motions(folder, count):
    """One clip in six is left alone. Of the rest, a third are spoiled mildly, the others badly."""
    clips = [c for c in load_clips([folder], held_out=True) if len(c.positions) >= FRAMES]
    clips = list({clip.description: clip for clip in clips}.values())
    rest, body = load_prior("diffusion").rest, g1().body
    order, spoiled = np.random.default_rng(0).permutation(len(clips)), 0
    for index in range(count):
        clip, rng = clips[order[index % len(clips)]], np.random.default_rng(index)
        start = rng.integers(len(clip.positions) - FRAMES + 1)
        human = SMPL.at_origin(clip.positions[start : start + FRAMES])
        motion = sk.Trajectory(
            REFERENCE_FPS, retarget_human(body, human, rest).poses, body.joint_names
        )
        about = {"description": clip.description, "corruption": None, "severity": 0.0}
        if index % 6:
            corrupt = CORRUPTIONS[spoiled % len(CORRUPTIONS)]
            severity = rng.uniform(0.6, 1.0) if spoiled % 3 else rng.uniform(0.1, 0.3)
            motion, spoiled = corrupt(motion, rng, severity), spoiled + 1
            about |= {"corruption": corrupt.__name__, "severity": severity}
        yield motion, about


def trial(motion, folder, samples):
    name = f"{samples}_{fingerprint(motion.poses.round(2), motion.fps)}"  # a result is one motion's
    file, record = folder / "motion.npz", folder / f"trained_{name}.json"
    load_format("skillkit").write(motion, file)
    try:
        found = sk.inspect_motion(file)
    except sk.SkillkitError as error:  # the reader refuses it, so it can never be trained
        return {"verdict": "unread", "error": str(error)}
    result = {key: found[key] for key in ("verdict", "unfit_for", "tracker")}
    result["peaks_after_repair"] = {key: c["peak"] for key, c in found["after_repair"].items()}
    if samples and not record.exists():
        run = folder / f"run_{name}"
        trained = sk.track(file, run, samples=samples, sim="mujoco", resume=run.exists())
        storage.write_json(record, "trial", {"success_rate": trained["success_rate"]})
    return result | (storage.read_json(record, "trial") if samples else {})


def summary(rows):
    trained = [row for row in rows if "success_rate" in row]
    tracked = [row["success_rate"] >= 0.5 for row in trained]
    agreed = sum(
        (row["verdict"] in ("sound", "repairable")) == ok
        for row, ok in zip(trained, tracked, strict=True)
    )
    found = {"verdicts": Counter(row["verdict"] for row in rows), "trained": len(trained)}
    if trained:
        found |= {"tracked": sum(tracked), "agreed": agreed}
        found["agreement_interval"] = wilson_interval(agreed, len(trained))
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cmu", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--clips", type=int, default=40)
    parser.add_argument("--samples", type=int, default=600_000)
    arguments, rows = parser.parse_args(), []
    motions = enumerate(varied_motions(arguments.cmu, CALIBRATION + arguments.clips))
    for index, (motion, about) in islice(motions, CALIBRATION, None):
        rows.append(about | trial(motion, arguments.out / f"clip_{index:02}", arguments.samples))
        print(json.dumps(rows[-1]), flush=True)
    print(json.dumps(summary(rows)))
