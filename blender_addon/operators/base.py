"""What the operators share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from .. import layers, markers, own_pose, playback, tasks
from ..actions import Take
from ..core.errors import MotionCtrlError
from ..rigging.rig import Rig, active_armature

HIDDEN = {"HIDDEN", "SKIP_SAVE"}


class Reporting(bpy.types.Operator):
    """Shows a MotionCtrlError in the panel and as the operator's error. Subclasses write `run`."""

    def run(self, context: bpy.types.Context) -> None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            self.run(context)
        except MotionCtrlError as error:
            tasks.tell(str(error), failed=True)
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}

    @property
    def waits(self) -> bool:
        """A script waits for the result; a button does not."""
        return not self.options.is_invoke

    def option(self, context: bpy.types.Context, name: str, setting: str | None = None) -> Any:
        """The operator's own property where a script gave it, else the panel's field."""
        if self.properties.is_property_set(name):
            return getattr(self, name)
        return getattr(context.scene.motionctrl, setting or name)


class Undoable(Reporting):
    bl_options = {"UNDO"}


class Asking(Reporting):
    """Sends tasks to the backend. From a button it returns at once; from a script it waits.

    The result pushes its own undo step when it arrives, so these operators have no UNDO option.
    """

    needs_rig = True

    def task(self, context: bpy.types.Context, rig: Rig) -> tasks.Task:
        raise NotImplementedError

    def all_tasks(self, context: bpy.types.Context, rig: Rig) -> list[tasks.Task]:
        return [self.task(context, rig)]

    def run(self, context: bpy.types.Context) -> None:
        rig: Any = active_rig(context) if self.needs_rig else None
        tasks.start(self.all_tasks(context, rig), self.bl_label, rig, context.scene)
        if self.waits:
            tasks.wait()
            for note in tasks.state.notes:
                self.report({"WARNING"}, note)


class Working(Reporting):
    """Starts a job in `begin`. From a button it returns at once; from a script it waits."""

    def begin(self, context: bpy.types.Context) -> None:
        raise NotImplementedError

    def run(self, context: bpy.types.Context) -> None:
        self.begin(context)
        tasks.tell("")
        if self.waits:
            tasks.wait_for_job()


class FileChoosing(Reporting):
    """Writes a file that ends in `suffix`. From a button, the file browser opens first."""

    suffix = ""
    confirmed = False  # whether the file browser, which asks before it overwrites, chose the path

    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE", "PATH_SUPPORTS_BLEND_RELATIVE"})
    overwrite: BoolProperty(name="Replace Existing Files", options=HIDDEN)
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def suggestion(self, context: bpy.types.Context) -> str:
        raise NotImplementedError

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        self.filepath, self.confirmed = self.filepath or self.suggestion(context) + self.suffix, True
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, _context: bpy.types.Context) -> bool:
        """Add the suffix while the file browser is open, so that it warns about the right file."""
        named = bpy.path.ensure_ext(self.filepath, self.suffix)
        changed, self.filepath = named != self.filepath, named
        return changed

    def path(self) -> Path:
        if (path := chosen_path(self.filepath, "a file")).is_dir():
            raise MotionCtrlError("That is a folder; give the file a name.")
        return Path(bpy.path.ensure_ext(str(path), self.suffix))


class FileOpening(Undoable):
    filepath: StringProperty(subtype="FILE_PATH", options={"PATH_SUPPORTS_BLEND_RELATIVE"})

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


def active_rig(context: bpy.types.Context) -> Rig:
    """As the animator left it: not as a take that is being shown has it."""
    playback.rewind()
    tasks.put_pose_back()
    context.view_layer.update()
    return Rig(active_armature(context))


def chosen_path(text: str, what: str) -> Path:
    if not text.strip():
        raise MotionCtrlError(f"Choose {what} first.")
    if text.startswith("//") and not bpy.data.is_saved:
        raise MotionCtrlError(
            "A path that starts with // needs a saved .blend file; save it, or give a full path."
        )
    return Path(bpy.path.abspath(text)).absolute()


def show_take(rig: Rig, scene: bpy.types.Scene, take: Take, first: int, last: int, seen: int = 0) -> str:
    """Put a take on the rig, bring frames `first` to `last` into view, and say what was made.

    It plays once, less the frames that were `seen` as they streamed in.
    """
    layers.assign(rig.object, take)
    own_pose.settle(rig.object)
    scene.frame_end = max(scene.frame_end, last)
    scene.frame_set(scene.frame_current)
    markers.mark_contacts(scene, rig.object)
    if scene.motionctrl.play_result:
        playback.play_once(scene, min(first + seen, last), last)
    return f"Made '{take.action.name}', frames {first} to {last}."


def finder_of(take: Take) -> Callable[[], Take]:
    """Looks the take up again when a result arrives."""
    action_id, slot = take.action.session_uid, take.slot and take.slot.identifier

    def find() -> Take:
        action = next((action for action in bpy.data.actions if action.session_uid == action_id), None)
        if action is None or slot not in action.slots:
            raise MotionCtrlError("The character's action was deleted meanwhile, so nothing was changed.")
        return Take(action, action.slots[slot])

    return find
