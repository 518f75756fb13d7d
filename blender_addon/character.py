"""Add Character: an SMPL armature with a skinned mannequin."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
import numpy as np

from .core import rotations as rot
from .core.clip import Y_UP_TO_Z_UP
from .core.skeleton import JOINT, NAMES, PARENTS, TIPS, rest_positions
from .mannequin import COLOURS, build_mannequin

NAME = "Character"
# Where a joint has several children, the one that its bone points at.
POINTS_AT = {JOINT["pelvis"]: JOINT["spine1"], JOINT["spine3"]: JOINT["neck"]}


def add_character(context: bpy.types.Context) -> None:
    mannequin, joints = build_mannequin(), rest_positions()
    armature, body = add_skinned(context, mannequin.vertices, mannequin.faces, NAMES, mannequin.weights)
    for name, colour in list(COLOURS.items())[1:]:
        body.data.materials.append(_material(name, colour))
    body.data.polygons.foreach_set("material_index", mannequin.materials)
    with editing(armature) as bones:
        for joint, (name, parent) in enumerate(zip(NAMES, PARENTS, strict=True)):
            tail = (
                joints[joint] + TIPS[joint]
                if joint in TIPS
                else joints[POINTS_AT.get(joint) or PARENTS.index(joint)]
            )
            bone = bones.new(name)
            bone.head, bone.tail = rot.rotate(Y_UP_TO_Z_UP, np.stack([joints[joint], tail]))
            bone.align_roll((0, 0, 1) if name.endswith(("ankle", "foot")) else (0, -1, 0))
            bone.parent = bones[NAMES[parent]] if parent >= 0 else None


def add_skinned(
    context: bpy.types.Context, vertices: np.ndarray, faces: list, bones: list[str], weights: np.ndarray
) -> tuple[bpy.types.Object, bpy.types.Object]:
    """An active armature at the cursor, still without bones, and its mesh. `vertices` are Y up."""
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    armature = bpy.data.objects.new(NAME, bpy.data.armatures.new(NAME))
    armature.location = context.scene.cursor.location
    armature.data.display_type = "STICK"
    armature.show_in_front = True
    body = bpy.data.objects.new(f"{armature.name} Body", bpy.data.meshes.new(f"{NAME} Body"))
    body.parent = armature
    body.modifiers.new("Armature", "ARMATURE").object = armature
    body.data.from_pydata(rot.rotate(Y_UP_TO_Z_UP, vertices).tolist(), [], faces)
    body.data.shade_smooth()
    body.data.materials.append(_material(*next(iter(COLOURS.items()))))
    for name, column in zip(bones, weights.T, strict=True):
        group = body.vertex_groups.new(name=name)
        for weight in np.unique(column[column > 0]):
            group.add(np.flatnonzero(column == weight).tolist(), float(weight), "REPLACE")
    for selected in context.selected_objects:
        selected.select_set(False)
    for added in (armature, body):
        context.collection.objects.link(added)
    armature.select_set(True)
    context.view_layer.objects.active = armature
    return armature, body


@contextmanager
def editing(armature: bpy.types.Object) -> Iterator[bpy.types.ArmatureEditBones]:
    """Edit Mode on an armature of the present view layer; then the mode and the active object as they were."""
    objects = bpy.context.view_layer.objects
    active, mode, objects.active = objects.active, armature.mode, armature
    with bpy.context.temp_override(active_object=armature, object=armature):
        bpy.ops.object.mode_set(mode="EDIT")
        try:
            yield armature.data.edit_bones
        finally:
            bpy.ops.object.mode_set(mode=mode)
            objects.active = active


def _material(name: str, colour: tuple[float, float, float, float]) -> bpy.types.Material:
    if name in bpy.data.materials:
        return bpy.data.materials[name]
    material = bpy.data.materials.new(name)
    material.diffuse_color, material.roughness = colour, 0.45
    if material.node_tree is None:
        material.use_nodes = True
    shader = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Base Color"].default_value, shader.inputs["Roughness"].default_value = colour, 0.45
    return material
