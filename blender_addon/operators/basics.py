"""Operators that need no backend."""

import bpy
from bpy.props import IntProperty, StringProperty

from .. import tasks
from ..character import add_character
from ..core.body_model import read_body_model
from ..core.errors import MotionCtrlError
from ..rigging.rig import scene_fps
from ..smpl_body import add_smpl_body
from .base import HIDDEN, FileOpening, Reporting, active_rig, chosen_path

IDLE_PROPERTY = "motionctrl_idle"  # on the armature: 22 quaternions, then the pelvis's position


class AddCharacter(Reporting):
    """Add an SMPL armature with a mannequin, at the 3D cursor"""

    bl_idname = "motionctrl.add_character"
    bl_label = "Add Character"
    bl_options = {"REGISTER", "UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        add_character(context)
        tasks.tell("")


class AddSmplBody(FileOpening):
    """Add the true body from your own SMPL, SMPL-H or SMPL-X model file (.npz), with shape sliders"""

    bl_idname = "motionctrl.add_smpl_body"
    bl_label = "Add SMPL Body"

    filter_glob: StringProperty(default="*.npz", options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        add_smpl_body(context, read_body_model(chosen_path(self.filepath, "a model file")))
        tasks.tell("")


class Cancel(Reporting):
    """Stop the running request, and change nothing"""

    bl_idname = "motionctrl.cancel"
    bl_label = "Cancel"

    def run(self, context: bpy.types.Context) -> None:
        tasks.stop("Cancelled; nothing more was changed.", failed=False)


class SaveIdle(Reporting):
    """Remember the present pose as the one that this character's game clips start and end on"""

    bl_idname = "motionctrl.save_idle"
    bl_label = "Save Idle Pose"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        rig = active_rig(context)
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
        parts = {part for bone, part in active_rig(context).parts_by_bone().items() if bone in selected}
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


CLASSES = (AddCharacter, AddSmplBody, Cancel, SaveIdle, PartsFromBones, AddPartPrompt, RemovePartPrompt)
