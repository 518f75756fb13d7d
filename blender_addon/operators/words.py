"""Operators that answer in words: describing a clip, and browsing the actions that the model does well."""

from contextlib import suppress

import bpy
from bpy.props import EnumProperty

from .. import playback, reading, tasks
from ..core.requests import Describe as DescribeRequest
from ..core.requests import ListActions, Result
from ..rigging.rig import Rig, scene_fps
from ..tasks import Task
from .base import Asking, Reporting

# Blender keeps no reference to a dynamic enum's strings, so this does.
_items: list[tuple[str, str, str]] = []


class Describe(Asking):
    """Say what the present action shows"""

    bl_idname = "motionctrl.describe"
    bl_label = "Describe"

    def task(self, context: bpy.types.Context, rig: Rig) -> Task:
        def apply(_rig: Rig, _scene: bpy.types.Scene, result: Result) -> str:
            tasks.state.description = result.description.lines()
            return result.description.whole_body

        clip = reading.read(rig, reading.whole_range(rig), scene_fps(context.scene))
        return Task(DescribeRequest(clip), apply, changes_scene=False)


class BrowseActions(Asking):
    """Search the actions that the model was measured to do well; picking one generates it"""

    bl_idname = "motionctrl.browse_actions"
    bl_label = "Browse Actions"
    needs_rig = False

    def task(self, context: bpy.types.Context, rig: Rig) -> Task:
        opens_browser = not self.waits

        def apply(_rig: Rig, _scene: bpy.types.Scene, result: Result) -> str:
            _items[:] = [(known.name, f"{known.name}  ({known.success:.0%})", "") for known in result.actions]
            if opens_browser:
                with playback.in_a_window():
                    bpy.ops.motionctrl.pick_action("INVOKE_DEFAULT")
            return f"{len(_items)} actions, each with the share of its takes that passed its check."

        return Task(ListActions(), apply, changes_scene=False)


class PickAction(Reporting):
    """Generate one of the actions that Browse Actions found"""

    bl_idname = "motionctrl.pick_action"
    bl_label = "Pick Action"
    bl_property = "action"
    bl_options = {"INTERNAL"}

    action: EnumProperty(items=lambda _self, _context: _items)

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        context.window_manager.invoke_search_popup(self)
        return {"RUNNING_MODAL"}

    def run(self, context: bpy.types.Context) -> None:
        context.scene.motionctrl.prompt = self.action
        with suppress(RuntimeError):  # Generate has told the panel why
            bpy.ops.motionctrl.generate("INVOKE_DEFAULT")


CLASSES = (Describe, BrowseActions, PickAction)
