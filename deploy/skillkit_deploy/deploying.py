"""`deploy`: everything that is checked before the robot moves, the run, and its log."""

import math
import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from skillkit_deploy import g1, logs
from skillkit_deploy.bundle import read_bundle
from skillkit_deploy.clocks import LockstepClock, WallClock
from skillkit_deploy.controller import Controller
from skillkit_deploy.errors import DeployError
from skillkit_deploy.files import write_json
from skillkit_deploy.goals import checked_goal, flat, middle
from skillkit_deploy.link import Receiver, Sender, someone_commands
from skillkit_deploy.loop import caught_signals, control
from skillkit_deploy.network import ROBOT_DOMAIN, SIMULATION_DOMAIN, Address, Network
from skillkit_deploy.policy import Policy
from skillkit_deploy.safety import Limits, Stop
from skillkit_deploy.sim.process import SimulatedRobot
from skillkit_deploy.state import Command, Phase, State

_CONNECT_SECONDS = 10.0
_DRY_RUN_SECONDS = 1.0
_DRY_RUN_OVER = Stop("finished", "the dry run found no fault")
_WANTED_STOPS = ("finished", "remote", "signal")
_RIVAL = "Another controller is commanding the robot. Put the robot in debug mode, or end it."


def deploy(
    bundle: str | Path,
    goal: Any = None,
    *,
    out: str | Path | None = None,
    interface: str | None = None,
    domain: int | None = None,
    confirmed: bool = False,
    dry_run: bool = False,
    lockstep: bool = False,
    hold: float | None = None,
    right_hand: str = "middle-first",
    limits: Mapping[str, float] | None = None,
    report: Callable[[str], None] = lambda line: None,
) -> dict[str, Any]:
    """Take a G1 through damping, stand, run and hold, and return what `log.json` records.

    Without `interface`, the robot is simulated, on loopback, and the goal defaults to the middle
    of its region. With one, nothing is sent unless `confirmed`. `goal` maps the bundle's goal
    names to values, or is the value of its only one. A safety stop is a result, not an error.
    """
    simulated = interface is None
    loaded, trips = read_bundle(Path(bundle)), Limits.changed(limits or {})
    if goal is None:
        goal = middle(loaded.goal) if simulated or dry_run else {}
    goal = checked_goal(loaded.goal, goal)
    policy = Policy(loaded, flat(goal))
    g1.hand_joints("right", right_hand)
    if hold is None and simulated:
        hold = 1.0
    if hold is not None and not 0 <= hold <= 3600:
        raise DeployError(f"--hold takes 0 to 3600 seconds, not {hold}.")
    if lockstep and (dry_run or not simulated):
        raise DeployError("--lockstep paces a simulation. It cannot join --interface or --dry-run.")
    if not (simulated or dry_run or confirmed):
        raise DeployError("A real robot moves only once confirmed: pass --yes, or confirmed=True.")
    address = _address(interface, domain)
    folder = logs.new_folder(None if out is None else Path(out), loaded.skill)
    controller = Controller(loaded, policy, trips, math.inf if hold is None else hold)

    with ExitStack() as stack:
        if simulated:
            episode = folder / logs.EPISODE
            robot = SimulatedRobot(loaded, flat(goal), address, episode, right_hand, lockstep)
            stack.enter_context(closing(robot))
        network = stack.enter_context(closing(Network(address)))
        receiver = Receiver(network, loaded, right_hand)
        _connect(receiver, address)
        g1.require_layout(receiver.state().layout)
        notes = [_RIVAL] if not simulated and someone_commands(network) else []
        if notes and not dry_run:
            raise DeployError(_RIVAL)
        record = {
            "skill": loaded.skill,
            "bundle": str(loaded.folder.resolve()),
            "policy_sha256": policy.digest,
            "goal": goal,
            "interface": interface,
            "dry_run": dry_run,
            "lockstep": lockstep,
            "hold": hold,
            "right_hand": right_hand,
            "limits": asdict(trips),
            "log": str(folder),
            "notes": notes,
        }
        write_json(folder / logs.RECORD, logs.KIND, record)  # a log that fails, fails before motion
        signals = stack.enter_context(caught_signals())
        sender = None if dry_run else Sender(network, loaded, right_hand)

        def send(command: Command, state: State) -> None:
            # Spare words tell the simulation's gantry the phase, and its clock the tick answered.
            reserve = (command.phase, receiver.tick, 0, 0) if simulated else (0, 0, 0, 0)
            if sender:
                sender.send(command, state.layout, reserve)

        def interruption(now: float) -> Stop | None:
            over = dry_run and now >= _DRY_RUN_SECONDS
            return signals[0] if signals else _DRY_RUN_OVER if over else None

        def rehearse(now: float) -> None:
            receiver.poll(now)
            command = controller.rehearse(receiver.state(), now)
            if sender:
                sender.rehearse(command)

        clock: WallClock | LockstepClock = WallClock(rehearse)
        if lockstep and sender:
            clock = LockstepClock(receiver, sender, lambda: robot.alive and len(signals) < 2)
        steps = control(
            controller, receiver, send, clock, interruption, report if sender else lambda line: None
        )
        assert controller.stopped
        record |= _outcome(controller.stopped, steps, loaded.joints.names, dry_run)
        logs.write_steps(folder, loaded.joints.names, steps)
        write_json(folder / logs.RECORD, logs.KIND, record)
    return record


def _address(interface: str | None, domain: int | None) -> Address:
    if interface is not None:
        return Address(interface, ROBOT_DOMAIN if domain is None else domain)
    if domain == ROBOT_DOMAIN:
        raise DeployError("Domain 0 is the real robot's. Give the simulation another --domain.")
    return Address(domain=domain or SIMULATION_DOMAIN, tag=secrets.token_hex(8))


def _connect(receiver: Receiver, address: Address) -> None:
    deadline = time.monotonic() + _CONNECT_SECONDS
    while receiver.silent:
        if time.monotonic() > deadline:
            raise DeployError(
                f"Nothing came on {' or '.join(receiver.silent)} through {address.interface}, in "
                f"domain {address.domain}. Check the cable, the interface, and that the robot is "
                "on and has the Dex3 hands that the skill uses."
            )
        time.sleep(0.01)
        receiver.poll(0.0)


def _outcome(stop: Stop, steps: list[logs.Step], names: list[str], dry_run: bool) -> dict[str, Any]:
    phases = [step.command.phase for step in steps]
    last = steps[phases.index(Phase.STOPPED)]
    finished = stop.cause == "finished" or (Phase.HOLD in phases and not dry_run)
    running = [step.seconds for step in steps if step.command.phase in (Phase.RUN, Phase.HOLD)]
    angles = [angle if math.isfinite(angle) else None for angle in last.state.joint_pos.tolist()]
    return {
        "ok": finished and stop.cause in _WANTED_STOPS,
        "cause": stop.cause,
        "detail": stop.detail,
        "stopped_at": last.time,
        "phases": [phase.name.lower() for phase in dict.fromkeys(phases)],
        "step_p99_ms": 1000 * float(np.percentile(running, 99)) if running else None,
        "joint_pos": dict(zip(names, angles, strict=True)),
    }
