"""The one request that may be running, polled from a timer so that Blender never waits."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import bpy
from bpy.app.handlers import persistent

from . import playback
from .core.client import Call
from .core.errors import MotionCtrlError
from .core.requests import Request, Result
from .rig import Rig

BUSY_INTERVAL, IDLE_INTERVAL, PROBE_INTERVAL = 0.02, 0.25, 2.0  # s


@dataclass
class Task:
    """`apply` gets the rig and the scene as they are when the result arrives, and says what it did."""

    request: Request
    apply: Callable[[Rig, bpy.types.Scene, Result], str]
    changes_scene: bool = True


@dataclass
class Running:
    task: Task
    call: Call
    label: str
    # Undo invalidates objects, so they are looked up again by these.
    rig_id: int | None
    scene_id: int


@dataclass
class State:
    running: Running | None = None
    message: str = ""
    failed: bool = False
    notes: tuple[str, ...] = ()
    device: str = ""  # empty while no backend answers
    probe: Call | None = None
    probed_at: float = 0.0
    description: list[str] = field(default_factory=list)


state = State()


def start(task: Task, label: str, rig: Rig | None, scene: bpy.types.Scene) -> None:
    if state.running:
        raise MotionCtrlError(f"{state.running.label} is still running; wait for it, or cancel it.")
    state.running = Running(
        task, Call(task.request), label, rig.object.session_uid if rig else None, scene.session_uid
    )
    tell(f"{label}...")
    _schedule()


def wait() -> None:
    """Finish the running task here and now. Raises if it fails."""
    while state.running:
        _advance(state.running, 0.1)


def stop(message: str, failed: bool = True) -> None:
    if state.running:
        state.running.call.close()
        state.running = None
        tell(message, failed)


def tell(message: str, failed: bool = False, notes: tuple[str, ...] = ()) -> None:
    state.message, state.failed, state.notes = message, failed, notes
    _redraw()


def tick() -> float:
    """The timer."""
    try:
        if state.running:
            _advance(state.running, 0)
            _redraw()
        else:
            _probe()
        playback.watch()
    except MotionCtrlError:
        pass  # the panel shows it
    except Exception:
        traceback.print_exc()  # raising would end the timer
    return BUSY_INTERVAL if state.running or playback.is_playing() else IDLE_INTERVAL


def _advance(running: Running, seconds: float) -> None:
    try:
        rig, scene = _targets(running)
        running.call.poll(seconds)
        if (result := running.call.result) is None:
            return
        state.device = running.call.device
        message = running.task.apply(rig, scene, result)
    except Exception as error:
        stop(str(error) if isinstance(error, MotionCtrlError) else f"{running.label} failed: {error!r}")
        raise
    stop(message)
    tell(message, notes=result.notes)
    if running.task.changes_scene:
        with playback.in_a_window():
            bpy.ops.ed.undo_push(message=f"MotionCtrl: {running.label}")


def _targets(running: Running) -> tuple[Any, bpy.types.Scene]:
    scene = next((scene for scene in bpy.data.scenes if scene.session_uid == running.scene_id), None)
    armature = scene and next((item for item in scene.objects if item.session_uid == running.rig_id), None)
    if scene is None or (armature is None and running.rig_id is not None):
        raise MotionCtrlError(f"{running.label} was dropped, because the character was deleted.")
    return armature and Rig(armature), scene


def _probe() -> None:
    """Keep `state.device` up to date."""
    device = state.device
    try:
        if state.probe is None and time.monotonic() - state.probed_at > PROBE_INTERVAL:
            state.probed_at, state.probe = time.monotonic(), Call()
        if state.probe is None:
            return
        state.probe.poll()
        if not state.probe.device:
            return
        state.device = state.probe.device
    except MotionCtrlError:
        state.device = ""
    _end_probe()
    if device != state.device:
        _redraw()


def _end_probe() -> None:
    if state.probe:
        state.probe.close()
        state.probe = None


def _redraw() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()


def _schedule() -> None:
    """Tick now. A background Blender runs no timers."""
    _unschedule()
    if not bpy.app.background:
        bpy.app.timers.register(tick, persistent=True)


def _unschedule() -> None:
    if bpy.app.timers.is_registered(tick):
        bpy.app.timers.unregister(tick)


@persistent
def _on_undo(*_: object) -> None:
    stop("Cancelled, because of an undo or redo; nothing was changed.")


@persistent
def _on_load(*_: object) -> None:
    tell("")
    state.description = []
    stop("Cancelled, because another file was opened; nothing was changed.")


_HANDLERS = (
    (bpy.app.handlers.undo_pre, _on_undo),
    (bpy.app.handlers.redo_pre, _on_undo),
    (bpy.app.handlers.load_pre, _on_load),
)


def register() -> None:
    for handlers, handler in _HANDLERS:
        handlers.append(handler)
    _schedule()


def unregister() -> None:
    _unschedule()
    for handlers, handler in _HANDLERS:
        handlers.remove(handler)
    stop("")
    _end_probe()
