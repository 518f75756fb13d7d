"""Operators that need no backend."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, IntProperty, StringProperty

from .. import playback, tasks
from ..character import add_character
from ..core.errors import MotionCtrlError
from ..core.parts import OWNED
from ..export import export_fbx
from ..rig import Rig, active_armature, scene_fps
from .base import HIDDEN, Reporting

IDLE_PROPERTY = "motionctrl_idle"  # on the armature: 22 quaternions, then the pelvis's position


class AddCharacter(Reporting):
    """Add an SMPL armature with a mannequin, at the 3D cursor"""

    bl_idname = "motionctrl.add_character"
    bl_label = "Add Character"
    bl_options = {"REGISTER", "UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        add_character(context)
        tasks.tell("")


class Cancel(Reporting):
    """Stop the running request, and change nothing"""

    bl_idname = "motionctrl.cancel"
    bl_label = "Cancel"

    def run(self, context: bpy.types.Context) -> None:
        tasks.stop("Cancelled; nothing was changed.", failed=False)


class ExportFbx(Reporting):
    """Export the character and its present action"""

    bl_idname = "motionctrl.export_fbx"
    bl_label = "Export FBX"

    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE", "PATH_SUPPORTS_BLEND_RELATIVE"})
    overwrite: BoolProperty(options=HIDDEN)
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    filter_glob: StringProperty(default="*.fbx", options={"HIDDEN"})

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        armature = active_armature(context)
        action = armature and armature.animation_data and armature.animation_data.action
        self.filepath = self.filepath or f"{bpy.path.clean_name(action.name) if action else 'character'}.fbx"
        self.overwrite = True  # the file browser asks
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, _context: bpy.types.Context) -> bool:
        """Add the suffix while the file browser is open, so that it warns about the right file."""
        named = bpy.path.ensure_ext(self.filepath, ".fbx")
        changed, self.filepath = named != self.filepath, named
        return changed

    def run(self, context: bpy.types.Context) -> None:
        if self.filepath.startswith("//") and not bpy.data.is_saved:
            raise MotionCtrlError(
                "A path that starts with // needs a saved .blend file; save it, or give a full path."
            )
        if Path(bpy.path.abspath(self.filepath)).is_dir():
            raise MotionCtrlError("That is a folder; give the FBX file a name.")
        playback.rewind()
        path = Path(bpy.path.abspath(bpy.path.ensure_ext(self.filepath, ".fbx")))
        export_fbx(context, Rig(active_armature(context)), path, self.overwrite)
        tasks.tell(f"Exported {path.name}.")


class SaveIdle(Reporting):
    """Remember the present pose as the one that this character's game clips start and end on"""

    bl_idname = "motionctrl.save_idle"
    bl_label = "Save Idle Pose"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        rig = Rig(active_armature(context))
        pose = rig.pose(scene_fps(context.scene))
        rig.object[IDLE_PROPERTY] = [*pose.rotations.ravel(), *pose.pelvis.ravel()]
        tasks.tell("Saved the idle pose.")


class PartsFromBones(Reporting):
    """Pick the parts that the selected bones belong to"""

    bl_idname = "motionctrl.parts_from_bones"
    bl_label = "From Selected Bones"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        selected = {bone.name for bone in context.selected_pose_bones or ()}
        parts = {part for part, names in OWNED.items() if selected & set(names)}
        if not parts:
            raise MotionCtrlError("Select some of the character's bones in Pose Mode first.")
        context.scene.motionctrl.parts = parts


class AddPartPrompt(Reporting):
    """Give one part of the body a prompt of its own"""

    bl_idname = "motionctrl.add_part_prompt"
    bl_label = "Add Part Prompt"
    bl_options = {"UNDO", "INTERNAL"}

    def run(self, context: bpy.types.Context) -> None:
        context.scene.motionctrl.part_prompts.add()


class RemovePartPrompt(Reporting):
    """Remove this part's prompt"""

    bl_idname = "motionctrl.remove_part_prompt"
    bl_label = "Remove Part Prompt"
    bl_options = {"UNDO", "INTERNAL"}

    index: IntProperty(options=HIDDEN)

    def run(self, context: bpy.types.Context) -> None:
        context.scene.motionctrl.part_prompts.remove(self.index)


CLASSES = (AddCharacter, Cancel, ExportFbx, SaveIdle, PartsFromBones, AddPartPrompt, RemovePartPrompt)
