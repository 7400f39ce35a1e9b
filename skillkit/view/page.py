"""The browser page: films to choose from, their references as ghosts, and a time slider."""

import queue
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import viser

from skillkit.motion.plan import Plan
from skillkit.motion.reference import REFERENCE_FPS
from skillkit.view.figure import Figure
from skillkit.view.film import Film

_FRAMES_PER_TICK = 2


@dataclass(frozen=True)
class Take:
    label: str
    film: Film
    plan: Plan
    ghost: Film | None = None


class Page:
    """Served on localhost until `close`. Users' text goes only into fields that show it as text."""

    def __init__(self, takes: Sequence[Take], port: int) -> None:
        with redirect_stdout(sys.stderr):
            self.server = viser.ViserServer("127.0.0.1", port, label="skillkit", verbose=False)
        self.url = f"http://127.0.0.1:{self.server.get_port()}"
        self._jobs: queue.Queue[Callable[[], None]] = queue.Queue()
        self._closed, self._drawing = threading.Event(), threading.RLock()
        gui, scene, first = self.server.gui, self.server.scene, takes[0]
        gui.configure_theme(show_share_button=False, control_width="large")
        self.server.initial_camera.position = (0.6, -2.4, 1.4)
        self.server.initial_camera.look_at = (0.6, 0, 0.7)
        scene.add_grid("/floor", 8, 8, cell_size=0.25, section_size=1)
        self._figure = Figure(scene, "/robot", first.film)
        self._ghost = Figure(scene, "/reference", first.ghost, ghost=True) if first.ghost else None
        self._takes = {take.label: take for take in takes}
        self._choice: Any = gui.add_dropdown("Motion", list(self._takes))
        self.status: Any = gui.add_text("Status", "", multiline=True, disabled=True)
        self._time: Any = gui.add_slider("Seconds", 0, 1, 1 / REFERENCE_FPS, 0)
        self._playing = gui.add_checkbox("Play", True)
        self._choice.on_update(lambda _: self._select())
        self._time.on_update(lambda _: self._draw())
        self._select()
        self._clock = threading.Thread(target=self._tick, daemon=True)
        self._clock.start()

    def add(self, take: Take) -> None:
        self._takes[take.label] = take
        self._choice.options = list(self._takes)
        self._choice.value = take.label
        self._select()

    def offer_goal(self, goal: Mapping[str, Any], play: Callable[[dict[str, Any]], None]) -> None:
        """A handle for each point, a box for each number, and a button that calls `play`."""
        gui, scene, fields = self.server.gui, self.server.scene, {}
        for name, value in goal.items():
            if not np.ndim(value):
                fields[name] = gui.add_number(name, round(value, 3), step=0.01)
                continue
            field: Any = gui.add_vector3(name, tuple(value.round(3)), step=0.01)
            handle = scene.add_transform_controls(
                f"/goal/{name}", 0.25, disable_rotations=True, position=value
            )
            handle.on_update(lambda _, h=handle, f=field: setattr(f, "value", tuple(h.position)))  # type: ignore[misc]
            field.on_update(lambda _, h=handle, f=field: setattr(h, "position", f.value))
            fields[name] = field

        def request(_: Any) -> None:
            chosen = {name: field.value for name, field in fields.items()}
            self.status.value = "Dreaming and simulating..."
            self._jobs.put(lambda: play(chosen))

        gui.add_button("Play this goal").on_click(request)

    def serve_request(self, timeout: float) -> None:
        """Run one goal that the page asked for, in the calling thread, as simulators require."""
        with suppress(queue.Empty):
            self._jobs.get(timeout=timeout)()

    def wait(self) -> None:
        """Serve until Ctrl-C."""
        print(f"Open {self.url} (Ctrl-C closes it)", file=sys.stderr, flush=True)
        with suppress(KeyboardInterrupt):
            while not self._closed.is_set():
                self.serve_request(0.5)
        self.close()

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            self._clock.join()
            with redirect_stdout(sys.stderr):
                self.server.stop()

    def _select(self) -> None:
        with self._drawing:
            take = self._take = self._takes[self._choice.value]
            self.status.value = take.film.caption
            self._time.max = (len(take.film.poses) - 1) / REFERENCE_FPS
            guided = [track.points[track.guided] for track in take.plan.tracks.values()]
            points = np.concatenate([np.zeros((0, 3)), *guided])
            self.server.scene.add_point_cloud("/controls", points, (255, 60, 160), point_size=0.012)
            self._draw()

    def _draw(self) -> None:
        with self._drawing, self.server.atomic():
            take = self._take
            frame = min(round(self._time.value * REFERENCE_FPS), len(take.film.poses) - 1)
            self._figure.show(take.film, frame)
            if self._ghost and take.ghost:
                self._ghost.show(take.ghost, frame)

    def _tick(self) -> None:
        step = _FRAMES_PER_TICK / REFERENCE_FPS
        while not self._closed.wait(step):
            if self._playing.value and self.server.get_clients():
                later = round(self._time.value + step, 2)
                self._time.value = later if later <= self._time.max else 0.0
