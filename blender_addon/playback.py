"""Playing a new take once, and going back to the frame where the animator was."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

import bpy


@dataclass
class Playing:
    last_frame: int = 0
    return_frame: int = 0
    seen_frame: int | None = None  # None while nothing of ours plays


_playing = Playing()


def in_a_window() -> AbstractContextManager:
    """Timers have no window, and screen operators need one."""
    windows = bpy.context.window_manager.windows
    return bpy.context.temp_override(window=bpy.context.window or (windows[0] if windows else None))


def play_once(scene: bpy.types.Scene, first: int, last: int) -> None:
    rewind()
    with in_a_window():
        if bpy.app.background or bpy.context.scene != scene or bpy.context.screen.is_animation_playing:
            return
        _playing.last_frame, _playing.return_frame, _playing.seen_frame = last, scene.frame_current, first
        scene.frame_set(first)
        bpy.ops.screen.animation_play()


def is_playing() -> bool:
    return _playing.seen_frame is not None


def watch() -> None:
    if _playing.seen_frame is None:
        return
    with in_a_window():
        frame = bpy.context.scene.frame_current
        if not bpy.context.screen.is_animation_playing:
            _playing.seen_frame = None  # the animator took over
        elif _playing.seen_frame <= frame < _playing.last_frame:
            _playing.seen_frame = frame
        else:
            rewind()


def rewind() -> None:
    if is_playing():
        _playing.seen_frame = None
        with in_a_window():
            bpy.ops.screen.animation_cancel(restore_frame=False)
            bpy.context.scene.frame_set(_playing.return_frame)
