"""`export`: the ONNX graph, a description of the robot and the goal, and a scene to try it in."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import tostring

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from skillkit import storage
from skillkit.dreams import Purpose, all_rejected, dream_goal
from skillkit.errors import SkillkitError
from skillkit.exporting.graph import ControlStep
from skillkit.goals import Goal, Range, goal_bounds
from skillkit.learn.drive import Drive
from skillkit.learn.library import Episode
from skillkit.learn.onboard import Onboard
from skillkit.plugins import LoadedSkill, Origin
from skillkit.runs import require_unused
from skillkit.sim.world import CONTROL_HZ, World, anchor_of, link_of
from skillkit.skill_course import SkillCourse
from skillkit.trained import Trained


def export(
    run: Origin, out: Path, *, skill: Origin | None = None, extensions: Sequence[Origin] = ()
) -> dict[str, Any]:
    """Write a deployable policy to the new folder `out`, for `skillkit deploy`."""
    out, trained = Path(out), Trained.load(run, None, skill, extensions)
    require_unused(out)
    step, world, episode = control_step(trained)
    robot, config = world.robot, trained.skill.config
    angles = dict(zip(robot.joint_names, episode.reference.poses[0, 7:].tolist(), strict=True))
    joints = {
        joint.name: {"name": joint.name, "lower": joint.limits[0], "upper": joint.limits[1]}
        | {name: getattr(joint, name) for name in ("kp", "kd", "torque", "speed")}
        | {"rest": float(np.clip(angles[joint.name], *joint.limits))}
        for joint in robot.joints
    }
    fists = (robot.hands[hand] for hand in sorted(robot.fists))
    bounds = goal_bounds(config)
    description = {
        "skill": trained.skill.name,
        "robot": robot.name,
        "rate_hz": CONTROL_HZ,
        "seconds": (len(step.onboard.schedule) - 1) / CONTROL_HZ,
        "joints": [joints[name] for name in robot.body.joint_names],
        "fingers": [joints[name] for name in robot.fingers],
        "fists": {
            name: angle
            for hand in fists
            for name, angle in zip(hand.joints, hand.poses["closed"].tolist(), strict=True)
        },
        "goal": [{"name": name, "low": low, "high": high} for name, (low, high) in bounds.items()],
        "memory": step.inputs["memory"],
        "scene": {"file": "scene.xml", "bodies": _placements(trained.skill, episode)},
    }
    graph = step.as_onnx()
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out.parent) as scratch:  # never half a bundle
            folder = Path(scratch) / "bundle"
            storage.write_bytes(folder / "policy.onnx", graph)
            storage.write_bytes(folder / "scene.xml", _typical_model(world))
            storage.write_json(folder / "bundle.json", "bundle", description)
            folder.replace(out)
    except OSError as error:
        raise SkillkitError(f"Cannot write {out}: {error.strerror}.") from error
    return {"bundle": str(out), "goal": description["goal"], "notes": trained.notes}


def control_step(trained: Trained) -> tuple[ControlStep, World, Episode]:
    """With the world and the episode of the goal in the middle of the region."""
    skill, policy = trained.skill, trained.policy
    if policy.schedule is None:
        command = "track MOTION" if skill.motions else f"train {skill.plugin.origin}"
        raise SkillkitError(
            "This policy needs what only a simulator knows, such as the base's position. Train one "
            f"that does not: skillkit {command} --deployable --init {trained.file}"
        )
    middle = {k: np.mean(ends, 0).squeeze() * 1 for k, ends in goal_bounds(skill.config).items()}
    dream = dream_goal(skill, policy.about["seed"], Purpose.TRAIN, 0, middle)
    if not (episode := dream.episode):
        raise all_rejected(dream.draws)
    world = SkillCourse(skill).world(episode)
    onboard = Onboard(world, skill.config, policy.schedule)
    drive = Drive(world.robot, episode.reference.hand_poses, torch.device("cpu"))
    goal_size = sum(map(np.size, middle.values()))
    return ControlStep(world.robot, policy.actor, onboard, drive, goal_size), world, episode


def _placements(skill: LoadedSkill, episode: Episode) -> dict[str, Any]:
    """Each body's place as a linear function of the goal, about the middle of its region."""
    middle, nudge = np.hstack([[], *episode.goal.values()]), 0.01
    places = np.array([body.at for body in episode.scene.bodies]).reshape(-1, 3)
    gains = np.zeros((*places.shape, len(middle)))
    ends = np.cumsum([np.size(value) for value in episode.goal.values()])
    for column, vector in enumerate(middle + nudge * np.eye(len(middle))):
        values = (part.squeeze() * 1 for part in np.split(vector, ends[:-1]))
        goal = Goal(dict(zip(episode.goal, values, strict=True)))
        scene = skill.hook.synthesize_scene(config=skill.config, goal=goal)
        gains[..., column] = (
            np.reshape([body.at for body in scene.bodies], (-1, 3)) - places
        ) / nudge
    return {
        anchor_of(body): {"offset": (place - gain @ middle).tolist(), "gain": gain.tolist()}
        for body, place, gain in zip(episode.scene.bodies, places, gains, strict=True)
    }


def _typical_model(world: World) -> bytes:
    """The world's model, with its placeholders set to the middle of each range."""

    def middle(span: Range) -> float:
        return (span.low + span.high) / 2

    model = world.model()
    elements = {element.get("name"): element for element in model.iter("body")}
    elements[link_of("floor")][0].set("friction", str(middle(world.scene.floor_friction)))
    for body in world.scene.bodies:
        quat = Rotation.from_matrix(body.rotation).as_quat(scalar_first=True)
        elements[anchor_of(body)].set("quat", " ".join(map(str, quat)))
        for geom in elements[link_of(body.name)].findall("geom"):
            geom.set("friction", str(middle(body.friction)))
            geom.set("mass", str(float(geom.attrib["mass"]) * middle(body.mass or Range(1))))
        for joint in elements[link_of(body.name)].findall("joint"):
            joint.set("frictionloss", str(middle(body.resistance)))
    return bytes(tostring(model))
