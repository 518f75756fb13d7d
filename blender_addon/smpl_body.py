"""A true SMPL body from the user's model file, with its shape sliders and pose correctives."""

import bpy
import numpy as np

from .character import add_skinned, editing
from .core import rotations as rot
from .core.body_model import BodyModel
from .core.clip import Y_UP_TO_Z_UP

JOINTS_PROPERTY = "motionctrl_joints"  # on the armature: BodyModel.joints, flat and Z up
NAMES_PROPERTY = "motionctrl_joint_names"
SHAPE_KEY, CORRECTIVE_KEY = "Shape {}", "Pose {} {}{}"
STUB = np.array([0, 0, 0.05])  # bones point up with no roll, so their axes are SMPL's
# A rotation matrix less the identity, from its unit quaternion. Blender runs these without Python.
ENTRIES = (
    ("-2*(y*y+z*z)", "2*(x*y-w*z)", "2*(x*z+w*y)"),
    ("2*(x*y+w*z)", "-2*(x*x+z*z)", "2*(y*z-w*x)"),
    ("2*(x*z-w*y)", "2*(y*z+w*x)", "-2*(x*x+y*y)"),
)


def is_smpl_body(armature: bpy.types.Object) -> bool:
    return JOINTS_PROPERTY in armature


def add_smpl_body(context: bpy.types.Context, model: BodyModel) -> None:
    armature, body = add_skinned(context, model.vertices[0], model.faces.tolist(), model.names, model.weights)
    armature[JOINTS_PROPERTY] = rot.rotate(Y_UP_TO_Z_UP, model.joints).ravel().tolist()
    armature[NAMES_PROPERTY] = model.names
    with editing(armature) as bones:
        for name, parent in zip(model.names, model.parents, strict=True):
            bone = bones.new(name)
            bone.tail, bone.parent = STUB, bones[model.names[parent]] if parent >= 0 else None

    def add_key(name: str, change: np.ndarray) -> bpy.types.ShapeKey:
        key = body.shape_key_add(name=name, from_mix=False)
        key.data.foreach_set(
            "co", rot.rotate(Y_UP_TO_Z_UP, model.vertices[0] + change).astype(np.float32).ravel()
        )
        key.slider_min, key.slider_max, key.value = -5, 5, 0
        return key

    body.shape_key_add(name="Basis")
    for number, change in enumerate(model.vertices[1:], start=1):
        add_key(SHAPE_KEY.format(number), change)
    for joint, row, column in np.ndindex(model.correctives.shape[:3]):
        bone = model.names[joint + 1]
        key = add_key(CORRECTIVE_KEY.format(bone, row, column), model.correctives[joint, row, column])
        _drive(key, armature, bone, ENTRIES[row][column])
    reshape(armature)


def reshape(armature: bpy.types.Object) -> None:
    """Move the mesh and the joints to the armature's shape sliders."""
    if not is_smpl_body(armature):
        return
    names = list(armature[NAMES_PROPERTY])
    joints = np.reshape(armature[JOINTS_PROPERTY], (-1, len(names), 3))
    shape = armature.motionctrl.shape[: len(joints) - 1]
    for body in armature.children:
        keys = body.data.shape_keys.key_blocks if body.type == "MESH" and body.data.shape_keys else {}
        for number, value in enumerate(shape, start=1):
            if key := keys.get(SHAPE_KEY.format(number)):
                key.value = value
    with editing(armature) as bones:
        for name, head in zip(names, np.tensordot([1, *shape], joints, 1), strict=True):
            if bone := bones.get(name):
                bone.head, bone.tail, bone.roll = head, head + STUB, 0


def _drive(key: bpy.types.ShapeKey, armature: bpy.types.Object, bone: str, expression: str) -> None:
    curve = key.driver_add("value")
    curve.keyframe_points.clear()
    curve.driver.expression = expression
    for axis in sorted(set(expression) & set("wxyz")):
        variable = curve.driver.variables.new()
        variable.name, variable.type = axis, "TRANSFORMS"
        target = variable.targets[0]
        target.id, target.bone_target, target.transform_space = armature, bone, "LOCAL_SPACE"
        target.transform_type, target.rotation_mode = f"ROT_{axis.upper()}", "QUATERNION"
