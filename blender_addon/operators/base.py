"""What the operators share."""

from collections.abc import Callable
from typing import Any

import bpy

from .. import playback, tasks
from ..core.errors import MotionCtrlError
from ..rig import Rig, active_armature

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


class Asking(Reporting):
    """Sends a task to the backend. From a button it returns at once; from a script it waits.

    The result pushes its own undo step when it arrives, so these operators have no UNDO option.
    """

    needs_rig = True
    waits = True

    def task(self, context: bpy.types.Context, rig: Rig) -> tasks.Task:
        raise NotImplementedError

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        self.waits = False
        return self.execute(context)

    def run(self, context: bpy.types.Context) -> None:
        playback.rewind()
        context.view_layer.update()
        rig: Any = Rig(active_armature(context)) if self.needs_rig else None
        tasks.start(self.task(context, rig), self.bl_label, rig, context.scene)
        if self.waits:
            tasks.wait()
            for note in tasks.state.notes:
                self.report({"WARNING"}, note)

    def option(self, context: bpy.types.Context, name: str, setting: str | None = None) -> Any:
        """The operator's own property where a script gave it, else the panel's field."""
        return (
            getattr(self, name)
            if self.properties.is_property_set(name)
            else getattr(context.scene.motionctrl, setting or name)
        )


def show_take(scene: bpy.types.Scene, action: bpy.types.Action, first: int, last: int) -> str:
    """Bring frames `first` to `last` of a new take into view, and say what was made."""
    scene.frame_end = max(scene.frame_end, last)
    scene.frame_set(scene.frame_current)
    if scene.motionctrl.play_result:
        playback.play_once(scene, first, last)
    return f"Made '{action.name}', frames {first} to {last}."


def unchanged_action(rig: Rig) -> Callable[[Rig], None]:
    """A check, for when a result arrives, that the rig still plays the action that it does now."""
    expected = rig.action.session_uid

    def check(later: Rig) -> None:
        if later.action is None or later.action.session_uid != expected:
            raise MotionCtrlError("The character's action was switched meanwhile, so nothing was changed.")

    return check
