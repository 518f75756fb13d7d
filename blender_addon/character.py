"""Add Character: an SMPL armature with a skinned mannequin."""

import bpy
import numpy as np

from .core import rotations as rot
from .core.clip import Y_UP_TO_Z_UP
from .core.skeleton import JOINT, NAMES, PARENTS, TIPS, rest_positions
from .mannequin import COLOURS, build_mannequin

NAME = "Character"
# Where a joint has several children, the one that its bone points at.
POINTS_AT = {JOINT["pelvis"]: JOINT["spine1"], JOINT["spine3"]: JOINT["neck"]}


def add_character(context: bpy.types.Context) -> bpy.types.Object:
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    armature = bpy.data.objects.new(NAME, bpy.data.armatures.new(NAME))
    armature.location = context.scene.cursor.location
    armature.data.display_type = "STICK"
    armature.show_in_front = True
    body = bpy.data.objects.new(f"{armature.name} Body", bpy.data.meshes.new("Mannequin"))
    body.parent = armature
    body.modifiers.new("Armature", "ARMATURE").object = armature
    _fill_body(body)
    for selected in context.selected_objects:
        selected.select_set(False)
    for added in (armature, body):
        context.collection.objects.link(added)
    armature.select_set(True)
    context.view_layer.objects.active = armature
    _add_bones(armature)
    return armature


def _add_bones(armature: bpy.types.Object) -> None:
    joints = rest_positions()
    bpy.ops.object.mode_set(mode="EDIT")
    for joint, (name, parent) in enumerate(zip(NAMES, PARENTS, strict=True)):
        tail = (
            joints[joint] + TIPS[joint]
            if joint in TIPS
            else joints[POINTS_AT.get(joint) or PARENTS.index(joint)]
        )
        bone = armature.data.edit_bones.new(name)
        bone.head, bone.tail = rot.rotate(Y_UP_TO_Z_UP, np.stack([joints[joint], tail]))
        bone.align_roll((0, 0, 1) if name.endswith(("ankle", "foot")) else (0, -1, 0))
        bone.parent = armature.data.edit_bones[NAMES[parent]] if parent >= 0 else None
    bpy.ops.object.mode_set(mode="OBJECT")


def _fill_body(body: bpy.types.Object) -> None:
    mannequin, mesh = build_mannequin(), body.data
    mesh.from_pydata(rot.rotate(Y_UP_TO_Z_UP, mannequin.vertices).tolist(), [], mannequin.faces)
    mesh.polygons.foreach_set("material_index", mannequin.materials)
    mesh.shade_smooth()
    for name, colour in COLOURS.items():
        mesh.materials.append(bpy.data.materials.get(name) or _material(name, colour))
    for name, weights in zip(NAMES, mannequin.weights.T, strict=True):
        group = body.vertex_groups.new(name=name)
        for weight in np.unique(weights[weights > 0]):
            group.add(np.flatnonzero(weights == weight).tolist(), float(weight), "REPLACE")


def _material(name: str, colour: tuple[float, float, float, float]) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    material.diffuse_color, material.roughness = colour, 0.45
    if material.node_tree is None:
        material.use_nodes = True
    shader = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Base Color"].default_value, shader.inputs["Roughness"].default_value = colour, 0.45
    return material
