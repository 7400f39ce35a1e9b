"""Batched forward kinematics in torch, shared by every simulator and by the filters."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from skillkit.constants import columns
from skillkit.robots.model import Robot, cross_matrix
from skillkit.rotations import to_matrix


class Kinematics:
    """Frames are (..., 3, 4): a rotation with the position as its last column."""

    def __init__(self, robot: Robot, device: torch.device) -> None:
        def tensor(values: object) -> Tensor:
            return torch.tensor(np.array(values), dtype=torch.float32, device=device)

        self.robot = robot
        self._parents, self._widths, by_depth = _levels(robot, device)
        self._order = torch.tensor(by_depth, device=device).argsort()
        self._joints = torch.tensor(by_depth[1:], device=device) - 1
        # A joint's transform is linear in (1, sine, 1 - cosine) of its angle.
        basis = np.zeros((len(robot.joints), 3, 4, 4))
        for row, link, joint in zip(basis, robot.links[1:], robot.joints, strict=True):
            cross = cross_matrix(joint.axis)
            row[:, :3, :3] = link.rotation @ np.stack([np.eye(3), cross, cross @ cross])
            row[0, :, 3] = *link.pos, 1
        self._basis = tensor(basis).flatten(-2)[self._joints]
        sites = robot.sites.values()
        self._site_links = [robot.link_names.index(site.link) for site in sites]
        self._site_offsets = tensor([[[*site.pos, 1]] for site in sites])
        self._axes = tensor(robot.per_joint("axis"))[..., None]
        below = [robot.subtree(name) for name in robot.link_names]
        self._carries = tensor([[site.link in names for names in below] for site in sites])
        masses = np.array([link.mass for link in robot.links])
        self._moments = tensor(masses[:, None] / masses.sum() * [[*k.com, 1] for k in robot.links])

    def links(self, pose: Tensor) -> Tensor:
        """(batch, links, 3, 4), from poses of root position, root quaternion and joint angles."""
        angles = pose.T.index_select(0, 7 + self._joints)[..., None]
        terms = torch.cat([torch.ones_like(angles), angles.sin(), 1 - angles.cos()], -1)
        local = torch.bmm(terms, self._basis).unflatten(-1, (4, 4))
        frames = [torch.cat([to_matrix(pose[:, 3:7]), pose[:, :3, None]], -1)[None]]
        for parents, joints in zip(self._parents, local.split(self._widths), strict=True):
            above = frames[-1] if parents is None else frames[-1].index_select(0, parents)
            frames.append(above @ joints)
        return torch.cat(frames).transpose(0, 1).index_select(1, self._order)

    def sites(self, links: Tensor) -> tuple[Tensor, Tensor]:
        """Positions (batch, sites, 3) and rotations (batch, sites, 3, 3)."""
        frames = columns(links, self._site_links)
        return (frames * self._site_offsets).sum(-1), frames[..., :3]

    def site_velocities(self, links: Tensor, root_spin: Tensor, joint_vel: Tensor) -> Tensor:
        """Relative to the root's origin. `root_spin` is in the root's own frame."""
        own = torch.cat([root_spin[:, None, :, None], self._axes * joint_vel[..., None, None]], 1)
        spins = (links[..., :3] @ own)[..., 0]
        about_origin = torch.linalg.cross(self._carries @ spins, self.sites(links)[0])
        return about_origin - self._carries @ torch.linalg.cross(spins, links[..., 3])

    def centre_of_mass(self, links: Tensor) -> Tensor:
        return torch.einsum("blij,lj->bi", links, self._moments)


def _levels(robot: Robot, device: torch.device) -> tuple[list[Tensor | None], list[int], list[int]]:
    """Each depth's parents in the one above (None if they line up) and width; links by depth."""
    parents = [-1, *(robot.link_names.index(link.parent or "") for link in robot.links[1:])]
    rows, widths, above, by_depth = [], [], [0], [0]
    while links := [link for link, parent in enumerate(parents) if parent in above]:
        row = [above.index(parents[link]) for link in links]
        rows.append(None if row == [*range(len(above))] else torch.tensor(row, device=device))
        widths.append(len(links))
        above, by_depth = links, by_depth + links
    return rows, widths, by_depth


@cache
def kinematics(robot: Robot, device: str = "cpu") -> Kinematics:
    return Kinematics(robot, torch.device(device))


def link_frames(robot: Robot, poses: np.ndarray) -> Tensor:
    return kinematics(robot).links(torch.tensor(poses, dtype=torch.float32))


def site_frames(robot: Robot, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    positions, rotations = kinematics(robot).sites(link_frames(robot, poses))
    return positions.numpy(), rotations.numpy()


def centre_of_mass(robot: Robot, poses: np.ndarray) -> np.ndarray:
    return kinematics(robot).centre_of_mass(link_frames(robot, poses)).numpy()


def standing_pose(robot: Robot) -> np.ndarray:
    """Where every episode starts: at rest above the origin, facing +x, soles on the floor."""
    pose = np.array([0, 0, 0, 1, 0, 0, 0, *robot.per_joint("rest")])
    pose[2] = -site_frames(robot, pose[None])[0][0, robot.site_index(robot.feet[0]), 2]
    return pose


@cache
def standing_sites(robot: Robot) -> np.ndarray:
    return site_frames(robot, standing_pose(robot)[None])[0][0]
