"""When the next control step begins: by the wall's clock, or by a simulated robot's."""

import time
from collections.abc import Callable

from skillkit_deploy.bundle import PERIOD
from skillkit_deploy.link import Receiver, Sender

_POLL, _REPEAT_AFTER = 0.0005, 100
_FIRST_REHEARSAL, _LAST_REHEARSAL = 0.004, 0.0005  # seconds before a step


class WallClock:
    """Calls `rehearse` just before each step, which runs several times faster on warm caches."""

    def __init__(self, rehearse: Callable[[float], None]) -> None:
        self._rehearse, self._start, self._steps = rehearse, time.monotonic(), 0

    def wait(self) -> float:
        """Returns the seconds since the first step."""
        due = self._start + self._steps * PERIOD
        time.sleep(max(0, due - _FIRST_REHEARSAL - time.monotonic()))
        while (now := time.monotonic()) < due:
            if due - now > _LAST_REHEARSAL:
                self._rehearse(now - self._start)
        self._steps += 1
        return time.monotonic() - self._start


class LockstepClock:
    """The simulated robot takes one period for each command, so no step is ever late."""

    def __init__(self, receiver: Receiver, sender: Sender, alive: Callable[[], bool]) -> None:
        self._receiver, self._sender, self._alive = receiver, sender, alive
        self._steps = 0

    def wait(self) -> float:
        now, polls = self._steps * PERIOD, 0
        self._steps += 1
        while self._receiver.tick < round(1000 * now) and self._alive():
            time.sleep(_POLL)
            self._receiver.poll(now)
            polls += 1
            if polls % _REPEAT_AFTER == 0:  # discovery may have outlasted the first command
                self._sender.repeat()
        return now
