"""Showing rough frames on the character while the rest are made. It is posed, not keyed, and put back after."""

import time
from collections.abc import Callable, Iterable

from .core.clip import Clip, concatenate
from .core.requests import Preview
from .keying import Style, fresh_solver
from .rigging.channels import Values, set_pose
from .rigging.rig import Rig

CHUNK = 20  # frames that are put on the rig at once


class Stream:
    def __init__(self, rig: Rig, style: Style, placed: Callable[[Clip], Clip]) -> None:
        self.rig, self.placed = rig, placed
        self.solver, self.held = fresh_solver(rig, style)
        self.waiting: list[Clip] = []
        self.chunk: Values = {}
        self.chunk_start = self.chunk_end = self.seconds = 0.0
        self.fps = 0.0
        self.shown_at: float | None = None
        self.own_pose: Values = {}

    def show(self, arrived: Iterable[Preview]) -> None:
        """Move on in real time, as far as frames have come."""
        self.waiting += [preview.frames for preview in arrived]
        now = time.monotonic()
        self.seconds, self.shown_at = min(self.seconds + now - (self.shown_at or now), self.chunk_end), now
        if self.seconds >= self.chunk_end and self.waiting:
            self._solve_next()
        if self.chunk:
            row = int((self.seconds - self.chunk_start) * self.fps)
            pose = self.held | {
                channel: rows[min(row, len(rows) - 1)] for channel, rows in self.chunk.items()
            }
            self.own_pose = self.own_pose or {channel: channel.value_in(self.rig.object) for channel in pose}
            set_pose(self.rig.object, pose)

    def put_back(self) -> None:
        set_pose(self.rig.object, self.own_pose)
        self.own_pose = {}

    def _solve_next(self) -> None:
        clips = [self.waiting.pop(0)]
        while self.waiting and sum(map(len, clips)) < CHUNK:
            clips.append(self.waiting.pop(0))
        clip = self.rig.fitted(self.placed(concatenate(clips)))
        # Checking the rig's constraints on the first frames saves doing so when the take is keyed.
        self.chunk = (
            self.solver.solve(clip)
            if self.chunk
            else self.solver.solved(clip, range(len(clip)), None, self.held)[1]
        )
        self.fps = clip.fps
        self.chunk_start, self.chunk_end = self.chunk_end, self.chunk_end + clip.seconds
