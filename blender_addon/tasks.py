"""The one request that may be running, and the one job, polled from a timer so that Blender never waits."""

import atexit
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import bpy
from bpy.app.handlers import persistent

from . import playback
from .core.client import Call
from .core.errors import BackendLost, MotionCtrlError
from .core.requests import Preview, Request, Result
from .rigging.rig import Rig, checked
from .service.supervisor import supervisor
from .streaming import Stream

BUSY_INTERVAL, IDLE_INTERVAL, PROBE_INTERVAL = 0.02, 0.25, 2.0  # s


@dataclass
class Task:
    """`apply` gets the rig and the scene as they are when the result arrives, and says what it did."""

    request: Request
    apply: Callable[[Rig, bpy.types.Scene, Result], str]
    changes_scene: bool = True
    stream: Stream | None = None


@dataclass
class Running:
    tasks: list[Task]  # those that are left, in order
    count: int
    label: str
    # Undo invalidates objects, so they are looked up again by these.
    rig_id: int | None
    scene_id: int
    call: Call | None = None  # None while the backend starts
    notes: tuple[str, ...] = ()

    @property
    def progress(self) -> float:
        return (self.count - len(self.tasks) + (self.call.progress if self.call else 0)) / self.count


@dataclass
class State:
    running: Running | None = None
    message: str = ""
    failed: bool = False
    notes: tuple[str, ...] = ()
    description: list[str] = field(default_factory=list)
    panel_seen: bool = False  # until then the backend is left alone, since it takes memory
    device: str = ""  # empty while no backend answers
    trouble: str = ""  # why none does
    probe: Call | None = None
    probed_at: float = 0.0


state = State()


def start(tasks: Sequence[Task], label: str, rig: Rig | None, scene: bpy.types.Scene) -> None:
    if state.running:
        raise MotionCtrlError(f"{state.running.label} is still running; wait for it, or cancel it.")
    _end_probe()
    running = Running(
        list(tasks), len(tasks), label, rig.object.session_uid if rig else None, scene.session_uid
    )
    with suppress(BackendLost):  # one that died while idle is simply replaced
        supervisor.watch()
    _send(running)
    state.running = running
    tell(f"{label}...")
    _schedule()


def wait() -> None:
    """Finish the running task here and now. Raises if it fails."""
    while state.running:
        _advance(state.running, 0.1)


def stop(message: str, failed: bool = True) -> None:
    if state.running:
        put_pose_back()
        if state.running.call:
            state.running.call.close()
        state.running = None
        tell(message, failed)


def lose_backend(message: str) -> None:
    """For when it is stopped on purpose."""
    stop(message, failed=False)
    _end_probe()
    state.device = state.trouble = ""


def tell(message: str, failed: bool = False, notes: tuple[str, ...] = ()) -> None:
    state.message, state.failed, state.notes = message, failed, notes
    _redraw()


def tick() -> float:
    """The timer."""
    try:
        if state.running:
            _advance(state.running, 0)
            _redraw()
        elif supervisor.job:
            _advance_job()
        if state.panel_seen and not (state.running or supervisor.installation):
            _probe()
        playback.watch()
    except MotionCtrlError:
        pass  # the panel shows it
    except Exception:
        traceback.print_exc()  # raising would end the timer
    return BUSY_INTERVAL if state.running or playback.is_playing() else IDLE_INTERVAL


def wait_for_job() -> None:
    while supervisor.job:
        time.sleep(0.1)
        _advance_job()


def _advance_job() -> None:
    try:
        if done := supervisor.advance_job():
            tell(done)
    except MotionCtrlError as error:
        tell(str(error), failed=True)
        raise
    _redraw()


def _send(running: Running) -> None:
    if path := supervisor.connection_file(may_start=True):
        running.call = Call(running.tasks[0].request, path)


def _advance(running: Running, seconds: float) -> None:
    task = running.tasks[0]
    try:
        armature, scene = find_again(running.label, running.rig_id, running.scene_id)
        if (result := _result_of(running, seconds)) is None:
            return
        put_pose_back()
        message = task.apply(armature and Rig(armature), scene, result)
    except Exception as error:
        stop(str(error) if isinstance(error, MotionCtrlError) else f"{running.label} failed: {error!r}")
        raise
    running.notes = tuple(dict.fromkeys(running.notes + result.notes))
    if len(running.tasks) == 1:
        stop(message)
        tell(message, notes=running.notes)
    elif running.call:
        running.call.close()
        running.tasks, running.call = running.tasks[1:], None
    if task.changes_scene:
        push_undo(running.label)


def push_undo(label: str) -> None:
    """For a result that arrives after its operator has returned."""
    with playback.in_a_window():
        bpy.ops.ed.undo_push(message=f"MotionCtrl: {label}")


def _result_of(running: Running, seconds: float) -> Result | None:
    if running.call is None:
        time.sleep(seconds if supervisor.is_starting else 0)
        _send(running)
        return None
    supervisor.watch()
    previews = _polled(running.call, seconds)
    state.device = running.call.device or state.device
    if (stream := running.tasks[0].stream) and running.call.result is None:
        stream.show(previews)
    return running.call.result


def _polled(call: Call, seconds: float) -> list[Preview]:
    try:
        return call.poll(seconds)
    except BackendLost:
        if supervisor.is_ours(call.connection):
            supervisor.fail("it no longer answered")
        raise


@persistent
def put_pose_back(*_: object) -> None:
    """Take streamed frames off the character, until the next tick."""
    if state.running and (stream := state.running.tasks[0].stream):
        with suppress(ReferenceError, KeyError):  # the character, or a bone of it, was deleted
            stream.put_back()


def find_again(label: str, rig_id: int | None, scene_id: int) -> tuple[Any, bpy.types.Scene]:
    scene = next((scene for scene in bpy.data.scenes if scene.session_uid == scene_id), None)
    armature = scene and next((item for item in scene.objects if item.session_uid == rig_id), None)
    if scene is None or (armature is None and rig_id is not None):
        raise MotionCtrlError(f"{label} was dropped, because the character was deleted.")
    return armature and checked(armature), scene


def _probe() -> None:
    """Start the backend, restart it if it has died, and keep `state.device` up to date."""
    before = state.device, state.trouble, supervisor.is_starting
    try:
        if state.probe is None and (
            time.monotonic() - state.probed_at > PROBE_INTERVAL or (supervisor.process and not state.device)
        ):
            state.probed_at = time.monotonic()
            path = supervisor.connection_file(may_start=not supervisor.stopped)
            state.probe, state.trouble = Call(None, path) if path else None, ""
            state.device = state.device if path else ""
        if state.probe:
            _polled(state.probe, 0)
        if state.probe and state.probe.device:
            state.device = state.probe.device
            _end_probe()
    except MotionCtrlError as error:
        state.device, state.trouble = "", str(error)
        _end_probe()
    if before != (state.device, state.trouble, supervisor.is_starting):
        _redraw()


def _end_probe() -> None:
    if state.probe:
        state.probe.close()
        state.probe = None


def _redraw() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type in ("VIEW_3D", "PREFERENCES"):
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


HANDLERS = (
    (bpy.app.handlers.undo_pre, _on_undo),
    (bpy.app.handlers.redo_pre, _on_undo),
    (bpy.app.handlers.load_pre, _on_load),
    (bpy.app.handlers.save_pre, put_pose_back),
)


def register() -> None:
    atexit.register(supervisor.shut_down)
    _schedule()


def unregister() -> None:
    _unschedule()
    stop("")
    _end_probe()
    atexit.unregister(supervisor.shut_down)
    supervisor.shut_down()
