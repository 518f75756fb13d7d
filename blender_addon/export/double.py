"""The character's baked double, in a scene of its own, for Blender's exporters to read."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import bpy
import numpy as np
from mathutils import Matrix

from .. import curves
from ..actions import Take
from ..character import editing
from ..core.errors import MotionCtrlError
from ..core.names import distinct_names
from ..layers import add_strip, add_track
from ..rigging.channels import LOCATION, QUATERNION, ROTATIONS, SCALE, Channel, to_mode
from ..rigging.kinematics import rotation_in
from ..rigging.rig import Rig
from ..smpl_body import CORRECTIVE_KEY, is_smpl_body
from .baking import Baked, Skeleton

# Blender's FBX importer connects a bone that starts exactly at its parent's tail, and then ignores its location keys.
ASKEW = Matrix.Rotation(1e-4, 4, "X")


class Double:
    """`space` is the (4, 4) change of axes and unit that the file wants. All that it makes is removed by `stack`."""

    def __init__(
        self, stack: ExitStack, source: bpy.types.Scene, skeleton: Skeleton, space: np.ndarray
    ) -> None:
        self.stack, self.skeleton, self.space = stack, skeleton, space
        self.made: list[bpy.types.ID] = []
        stack.callback(bpy.data.batch_remove, self.made)
        stack.enter_context(_window_kept())
        self.unit = float(np.linalg.norm(space[:3, 0]))
        self.scene = self._temporary(bpy.data.scenes.new("MotionCtrl Export"))
        self.scene.render.fps, self.scene.render.fps_base = source.render.fps, source.render.fps_base
        self.scene.unit_settings.scale_length = 1 / self.unit
        data = self._temporary(bpy.data.armatures.new("MotionCtrl Export"))
        self.armature = self._temporary(bpy.data.objects.new("MotionCtrl Export", data))
        self.scene.collection.objects.link(self.armature)
        layer = self.scene.view_layers[0]
        layer.objects.active = self.armature
        stack.enter_context(
            bpy.context.temp_override(
                scene=self.scene, view_layer=layer, active_object=self.armature, object=self.armature
            )
        )

    def add_bones(self, rig: Rig, without_spaces: bool) -> None:
        skeleton = self.skeleton
        self.names = distinct_names(skeleton.names) if without_spaces else skeleton.names
        with editing(self.armature) as bones:
            for number, (name, parent) in enumerate(zip(self.names, skeleton.parents, strict=True)):
                bone = bones.new(name)
                bone.tail.y = self.unit * max(skeleton.lengths[number], 1e-3)
                bone.matrix = Matrix(self._converted(skeleton.rests[number]).tolist()) @ ASKEW
                bone.parent = bones[self.names[parent]] if parent >= 0 else None
                bone.use_deform = skeleton.names[number] in rig.bones.deforming

    def add_meshes(self, rig: Rig, source: bpy.types.Scene) -> None:
        """Skinned ones, and those that a bone carries, such as eyes and props."""
        for original in list(source.objects):
            is_skinned = any(m.type == "ARMATURE" and m.object == rig.object for m in original.modifiers)
            carrier = "" if is_skinned else _carrier_of(original, rig.object)
            if original.type == "MESH" and (is_skinned or carrier) and not original.hide_render:
                self._add_mesh(rig, original, carrier)

    def add_take(self, baked: Baked) -> None:
        """As an NLA strip under its name, which is how the exporters name takes."""
        rests = np.array([self.armature.data.bones[name].matrix_local for name in self.names])
        # The poses are taken from the rest matrices as they came out of Edit Mode.
        poses = self._converted(baked.poses) @ np.linalg.inv(self._converted(self.skeleton.rests)) @ rests
        take = Take.new(baked.name, self.armature)
        self._temporary(take.action)
        for number, (name, parent) in enumerate(zip(self.names, self.skeleton.parents, strict=True)):
            frame = (
                rests[number]
                if parent < 0
                else poses[:, parent] @ np.linalg.inv(rests[parent]) @ rests[number]
            )
            basis = np.linalg.inv(frame) @ poses[:, number]
            channels = {
                LOCATION: basis[:, :3, 3],
                QUATERNION: to_mode(rotation_in(basis), "QUATERNION"),
                SCALE: np.linalg.norm(basis[:, :3, :3], axis=1).round(5),
            }
            for channel, values in channels.items():
                for index, column in enumerate(values.T):
                    curves.write(
                        take.curve(Channel(name, channel), index), curves.dense_keys(baked.first, column)
                    )
        add_strip(add_track(self.armature.animation_data_create(), baked.name), take).name = baked.name

    def borrow_name(self, copy: bpy.types.ID, name: str) -> None:
        """Engines find nodes by name, so whichever object has it does without for a moment."""
        if holder := bpy.data.objects.get((name, None)):
            self.stack.callback(holder.rename, name, mode="ALWAYS")
        copy.rename(name, mode="ALWAYS")

    def _add_mesh(self, rig: Rig, original: bpy.types.Object, carrier: str) -> None:
        copy = self._temporary(original.copy())
        world = original.matrix_world
        if carrier:
            posed = rig.object.pose.bones[carrier]
            back_to_rest = posed.bone.matrix_local @ posed.matrix.inverted_safe()
            world = rig.object.matrix_world @ back_to_rest @ rig.object.matrix_world.inverted_safe() @ world
        copy.animation_data_clear()
        copy.constraints.clear()
        for modifier in [modifier for modifier in copy.modifiers if modifier.type == "ARMATURE"]:
            copy.modifiers.remove(modifier)
        copy.parent, copy.parent_type, copy.hide_viewport = self.armature, "OBJECT", False
        self.scene.collection.objects.link(copy)
        copy.data = self._temporary(original.data.copy())
        if is_smpl_body(rig.object) and (keys := copy.data.shape_keys):
            for key in keys.key_blocks:  # its shape is applied; its correctives are dropped
                key.mute = key.name.startswith(CORRECTIVE_KEY.partition("{")[0])
            copy.data = self._evaluated_mesh(copy)
        elif any(modifier.show_viewport for modifier in copy.modifiers):
            self._apply_modifiers(copy)
        copy.modifiers.clear()
        to_file = Matrix((self.space @ self.skeleton.from_world).tolist()) @ world
        copy.data.transform(to_file, shape_keys=True)
        if to_file.is_negative:
            copy.data.flip_normals()
        copy.delta_location, copy.delta_rotation_euler, copy.delta_scale = (0, 0, 0), (0, 0, 0), (1, 1, 1)
        copy.matrix_parent_inverse = copy.matrix_basis = Matrix()
        if carrier:
            kept = next(
                (name for name in (carrier, *rig.bones.ancestors(carrier)) if name in self.names),
                self.names[0],
            )
            copy.vertex_groups.clear()
            copy.vertex_groups.new(name=kept).add(range(len(copy.data.vertices)), 1, "REPLACE")
            self.armature.data.bones[kept].use_deform = True
        copy.modifiers.new("Armature", "ARMATURE").object = self.armature
        self.borrow_name(copy, original.name)

    def _evaluated_mesh(self, item: bpy.types.Object) -> bpy.types.Mesh:
        graph = self.scene.view_layers[0].depsgraph
        graph.update()
        mesh = bpy.data.meshes.new_from_object(
            item.evaluated_get(graph), preserve_all_data_layers=True, depsgraph=graph
        )
        return self._temporary(mesh)

    def _apply_modifiers(self, item: bpy.types.Object) -> None:
        """To each shape key by itself, since Blender will not apply them to a mesh that has any."""
        keys, shapes = item.data.shape_keys, []
        item.show_only_shape_key = True
        for index in range(len(keys.key_blocks) if keys else 1):
            item.active_shape_key_index = index
            shapes.append(self._evaluated_mesh(item))
        item.show_only_shape_key, item.data = False, shapes[0]
        for old, shape in zip(keys.key_blocks if keys else (), shapes, strict=False):
            if len(shape.vertices) != len(item.data.vertices):
                raise MotionCtrlError(
                    f"The modifiers of a mesh give its shape key '{old.name}' other vertices; apply or remove them."
                )
            new, points = (
                item.shape_key_add(name=old.name, from_mix=False),
                np.empty(3 * len(shape.vertices), np.float32),
            )
            shape.vertices.foreach_get("co", points)
            new.data.foreach_set("co", points)
            new.slider_min, new.slider_max, new.value = old.slider_min, old.slider_max, old.value
        if keys and keys.animation_data and keys.animation_data.action:
            animation = item.data.shape_keys.animation_data_create()
            animation.action, animation.action_slot = (
                keys.animation_data.action,
                keys.animation_data.action_slot,
            )

    def _converted(self, matrices: np.ndarray) -> np.ndarray:
        return self.space @ matrices @ np.diag([1 / self.unit] * 3 + [1])

    def _temporary(self, block: bpy.types.ID) -> bpy.types.ID:
        self.made.append(block)
        return block


def _carrier_of(item: bpy.types.Object | None, armature: bpy.types.Object) -> str:
    """The bone that it hangs from, directly or through its parents or a Child Of constraint; or nothing."""
    while item:
        ties = [(item.parent, item.parent_bone)] if item.parent_type == "BONE" else []
        ties += [
            (tie.target, tie.subtarget)
            for tie in item.constraints
            if tie.type == "CHILD_OF" and tie.influence > 0.5
        ]
        for holder, bone in ties:
            if holder == armature and bone in armature.pose.bones:
                return bone
        item = item.parent
    return ""


@contextmanager
def _window_kept() -> Iterator[None]:
    """The glTF exporter puts its scene into the window. Coming back drops poses that were not keyed yet."""
    window = bpy.context.window or bpy.context.window_manager.windows[0]
    scene, layer = window.scene, window.view_layer
    animated = [item for item in scene.objects if item.animation_data and item.is_editable]
    holders = [holder for item in animated for holder in (item, *(item.pose.bones if item.pose else ()))]
    poses = [
        (holder, name, getattr(holder, name)[:])
        for holder in holders
        for name in (LOCATION, SCALE, *ROTATIONS)
    ]
    try:
        yield
    finally:
        if window.scene != scene:
            window.scene = scene
            window.view_layer = layer
            layer.update()
            for holder, name, value in poses:
                if getattr(holder, name)[:] != value:
                    setattr(holder, name, value)


@contextmanager
def double_of(source: bpy.types.Scene, skeleton: Skeleton, space: np.ndarray) -> Iterator[Double]:
    with ExitStack() as stack:
        yield Double(stack, source, skeleton, space)
