"""Genesis, with the whole world as one entity so that the model's collision masks hold."""

import inspect
import logging
import os
import sys
from functools import cache
from typing import Any

import torch
from torch import Tensor

from skillkit.constants import columns
from skillkit.sim.interface import Reading, Setup
from skillkit.sim.world import (
    CONTACT_TIME_CONSTANT,
    PHYSICS_STEP,
    SUBSTEPS,
    World,
    anchor_of,
    link_of,
)


@cache
def _genesis() -> Any:
    """Import and start Genesis, and put back the process-wide settings that it replaces."""
    os.environ.setdefault("QD_NUM_THREADS", "1")  # a process per core is faster than threads
    # Each of its kernels looks this name up, and each miss would search every loaded module.
    inspect.modulesbyfile.setdefault("<frozen importlib._bootstrap>", "importlib._bootstrap")
    excepthook, threads = sys.excepthook, torch.get_num_threads()
    import genesis

    genesis.init(
        backend=genesis.cuda if torch.cuda.is_available() else genesis.cpu,
        logging_level=logging.ERROR,
    )
    sys.excepthook = excepthook
    torch.set_num_threads(threads)
    torch.set_default_device(None)
    return genesis


class Engine:
    def __init__(self, world: World, envs: int) -> None:
        genesis, robot = _genesis(), world.robot
        self.device = torch.device(genesis.device)
        self._world, self._envs = world, envs
        self._scene = genesis.Scene(
            sim_options=genesis.options.SimOptions(dt=PHYSICS_STEP),
            rigid_options=genesis.options.RigidOptions(
                constraint_timeconst=CONTACT_TIME_CONSTANT,
                iterations=8,
                ls_iterations=10,
                max_collision_pairs=40,
                enable_neutral_collision=True,
                batch_links_info=True,
                batch_dofs_info=world.varied or any(body.joint for body in world.scene.bodies),
            ),
            show_viewer=False,
        )
        morph = genesis.morphs.MJCF(
            file=world.xml(), default_armature=None, batch_fixed_verts=True, visualization=False
        )
        self._entity = self._scene.add_entity(morph)
        self._scene.build(n_envs=envs)
        self._solver = self._scene.rigid_solver
        self._links = {link.name: link for link in self._entity.links}
        things = [self._links[link_of(thing)] for thing in world.things]
        owned = [(geom.idx, index) for index, link in enumerate(things) for geom in link.geoms]
        self._geoms, self._geom_things = (list(column) for column in zip(*owned, strict=True))
        self._joints = slice(6, 6 + len(robot.joints))
        # Contacts are summed by the robot's part or the object on each side; the floor comes last.
        groups = [*world.touchers, "floor"]
        owners = {link_of(thing): thing for thing in world.things}
        owners |= {name: robot.part_of(name) for name in robot.link_names}
        owned_by = [groups.index(owners.get(name, "floor")) for name in self._links]
        self._group_of_link = torch.tensor(owned_by, device=self.device)
        self._thing_groups = [groups.index(thing) for thing in world.things]
        self._unharmed = torch.tensor(self._solver.init_qpos, device=self.device).float()[None]
        # A GPU works on everything rather than wait to learn what needs it.
        self.never_waits = self.device.type == "cuda"

    def configure(self, envs: Tensor, setup: Setup) -> None:
        solver, robot = self._solver, self._world.robot
        solver.set_geoms_friction_ratio(setup.friction[:, self._geom_things], self._geoms, envs)
        for index, body in enumerate(self._world.scene.bodies):
            link, anchor = self._links[link_of(body.name)], self._links[anchor_of(body)].idx
            if not body.free:
                pos, quat = setup.placement[:, index].split([3, 4], -1)
                solver.set_base_links_pos(pos, anchor, envs)
                solver.set_base_links_quat(quat, anchor, envs)
            if body.mass:
                solver.set_links_mass(setup.mass[:, [index]], [link.idx], envs, scale_inertia=True)
            if body.joint:
                solver.set_dofs_frictionloss(setup.resistance[:, [index]], [link.dof_start], envs)
        if setup.link_mass is not None:
            links = [self._links[name].idx for name in robot.link_names]
            solver.set_links_mass(setup.link_mass, links, envs)
        if setup.gains is not None:
            for row, (name, setter) in enumerate((("kp", "set_dofs_kp"), ("kd", "set_dofs_kv"))):
                gains = setup.gains[:, row] * setup.gains.new_tensor(robot.per_joint(name))
                getattr(solver, setter)(gains, self._joints, envs)

    def write(self, envs: Tensor, qpos: Tensor, qvel: Tensor) -> None:
        self._solver.set_dofs_velocity(qvel, envs_idx=envs)
        self._solver.set_qpos(qpos, envs_idx=envs)

    def step(self, targets: Tensor) -> Reading:
        solver = self._solver
        diverged = torch.zeros(self._envs, dtype=torch.bool, device=self.device)
        for substep in range(SUBSTEPS):
            solver.control_dofs_position(targets[:, substep], self._joints)
            self._scene.step(update_visualizer=False)
            diverged |= solver.get_error_envs_mask()
            solver.clear_errno()  # or the next step would raise for the whole batch
        contact = self._contact_forces()  # Genesis forgets them at any write
        qpos, qvel = solver.get_qpos(), solver.get_dofs_velocity()
        diverged |= ~(qpos.sum(-1) + qvel.sum(-1)).isfinite()
        if self.never_waits or diverged.any():
            solver.set_dofs_velocity(None, envs_idx=diverged)
            solver.set_qpos(self._unharmed, envs_idx=diverged)
        return Reading(qpos, qvel, contact, diverged)

    def _contact_forces(self) -> Tensor:
        contacts = self._solver.collider.get_contacts(is_padded=self.never_waits)
        groups, live = len(self._world.touchers) + 1, contacts["link_a"] >= 0
        if self.never_waits:
            live = torch.arange(live.shape[1], device=self.device) < contacts["n_contacts"][:, None]
        first, second = (
            self._group_of_link[contacts[side].long()] for side in ("link_a", "link_b")
        )
        force = torch.where(live[..., None], contacts["force"], 0)
        net = force.new_zeros(self._envs, groups * groups, 3)
        net.scatter_add_(1, (first * groups + second)[..., None].expand(-1, -1, 3), force)
        net = net.unflatten(1, (groups, groups))
        return columns(net - net.transpose(1, 2), self._thing_groups).norm(dim=-1).mT[:, :-1]

    def close(self) -> None:
        self._scene.destroy()
