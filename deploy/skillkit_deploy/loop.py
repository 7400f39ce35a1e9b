"""The control loop. However it ends, the last commands are damping."""

import gc
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from skillkit_deploy.bundle import PERIOD
from skillkit_deploy.clocks import LockstepClock, WallClock
from skillkit_deploy.controller import Controller
from skillkit_deploy.link import Receiver
from skillkit_deploy.logs import Step
from skillkit_deploy.safety import Stop
from skillkit_deploy.state import Command, Phase, State

DAMPING_STEPS = 25  # a stop is repeated, in case a message is lost
_PROMPTS = {
    Phase.DAMPING: "Damping. Press start to stand up. B or select damps at any time.",
    Phase.STAND: "Standing up.",
    Phase.RUN: "Running.",
    Phase.HOLD: "Holding. Support the robot before you stop it.",
    Phase.STOPPED: "Damping.",
}
_READY = "Standing. Lower the robot onto its feet, then press A."


@contextmanager
def caught_signals() -> Iterator[list[Stop]]:
    """Gives a list that signals are added to, in place of ending the process."""
    caught: list[Stop] = []

    def catch(number: int, frame: Any) -> None:
        caught.append(Stop("signal", f"received {signal.Signals(number).name}"))

    # Python delivers signals to the main thread alone. Ctrl-Z would freeze the last command.
    numbers = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, catch) for number in numbers if is_main}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def control(
    controller: Controller,
    receiver: Receiver,
    send: Callable[[Command, State], None],
    clock: WallClock | LockstepClock,
    interruption: Callable[[float], Stop | None],
    report: Callable[[str], None],
) -> list[Step]:
    steps: list[Step] = []
    state, now, prompt, damped = receiver.state(), 0.0, "", 0
    reporter = ThreadPoolExecutor(1)  # a terminal that blocks must not hold up a command
    collecting = gc.isenabled()
    gc.disable()  # a full collection can outlast a period
    try:
        while damped < DAMPING_STEPS:
            now = clock.wait()
            began = time.perf_counter()
            receiver.poll(now)
            state = receiver.state()
            reason = interruption(now)
            command = controller.stop(reason) if reason else controller.step(state, now)
            send(command, state)
            steps.append(Step(now, time.perf_counter() - began, state, command))
            damped += command.phase == Phase.STOPPED
            if prompt != (prompt := _READY if controller.standing else _PROMPTS[command.phase]):
                reporter.submit(report, prompt)
    except Exception as error:
        command = controller.stop(Stop("error", f"{type(error).__name__}: {error}"))
        steps.append(Step(now, 0, state, command))
    finally:
        for _ in range(DAMPING_STEPS - damped):
            with suppress(Exception):  # sending may be what failed: keep trying, and keep the log
                send(controller.stop(Stop("error", "the runner was ended")), state)
            time.sleep(PERIOD)
        if collecting:
            gc.enable()
        reporter.shutdown()
    return steps
