"""The sections for the character: its bone map, and an SMPL body's shape."""

import bpy

from ..core.errors import MotionCtrlError
from ..core.humanoid.maps import NEEDED
from ..core.parts import OWNED
from ..rigging.mapping import map_of, rest_bones
from ..rigging.rig import active_armature
from ..smpl_body import is_smpl_body
from .common import Section, paragraph

# What animators call the bone that starts at each joint.
BONE_WORDS = {
    "pelvis": "Hips",
    "spine1": "Lower Spine",
    "spine2": "Mid Spine",
    "spine3": "Chest",
    "hip": "Thigh",
    "knee": "Shin",
    "ankle": "Foot",
    "foot": "Toes",
    "collar": "Collar",
    "shoulder": "Upper Arm",
    "elbow": "Forearm",
    "wrist": "Hand",
}
GROUPS = (("pelvis", *OWNED["torso"]), *(joints for part, joints in OWNED.items() if part != "torso"))


def _label(joint: str) -> str:
    side, _, name = joint.rpartition("_")
    return f"{side[:1].upper()} {BONE_WORDS.get(name, name.title())}".strip()


class MOTIONCTRL_PT_map(Section, bpy.types.Panel):
    bl_label = "Bone Map"

    def draw(self, context: bpy.types.Context) -> None:
        layout, armature = self.layout, active_armature(context)
        if armature is None:
            layout.label(text="Select a character.")
            return
        try:
            bone_map, problem = map_of(armature, rest_bones(armature))
        except MotionCtrlError as error:
            paragraph(layout, context, str(error), "ERROR")
            return
        paragraph(
            layout,
            context,
            f"This rig {problem}." if problem else bone_map.name,
            "ERROR" if problem else "CHECKMARK",
        )
        fields, row = armature.motionctrl.bones, layout.row(align=True)
        row.operator("motionctrl.reset_map" if fields else "motionctrl.correct_map")
        row.operator("motionctrl.load_map", text="Load")
        row.operator("motionctrl.save_map", text="Save")
        for joints in GROUPS:
            column = layout.column(align=True)
            for joint in joints:
                row = column.split(factor=0.4, align=True)
                row.alert = joint in NEEDED and joint not in bone_map.bones
                row.label(text=_label(joint))
                if joint in fields:
                    row.prop_search(fields[joint], "bone", armature.data, "bones", text="")
                else:
                    row.label(text=bone_map.bones.get(joint, "-").rpartition(":")[2], translate=False)


class MOTIONCTRL_PT_body(Section, bpy.types.Panel):
    bl_label = "SMPL Body"

    def draw(self, context: bpy.types.Context) -> None:
        layout, armature = self.layout, active_armature(context)
        layout.operator("motionctrl.add_smpl_body", icon="USER")
        if armature and is_smpl_body(armature):
            layout.column().prop(armature.motionctrl, "shape", slider=True)


CLASSES = (MOTIONCTRL_PT_map, MOTIONCTRL_PT_body)
