"""Any humanoid armature, as the operators see it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import bpy
import numpy as np

from ..actions import Take
from ..core.cleanup import lift_hands
from ..core.clip import Clip
from ..core.errors import MotionCtrlError
from ..core.humanoid.figure import Figure
from ..core.reach import LIMBS, reach
from ..core.retargeting import HIPS, is_alike, retargeted
from ..core.skeleton import SMPL_PROPORTIONS
from ..layers import present_take, take_of
from .channels import Channel, Values
from .controls import PART_OF, Controls
from .kinematics import Links, rotation_in
from .mapping import map_of, rest_bones
from .stage import pose_matrices

STRETCHED = 1e-3  # m
ROOT_HEIGHT = 0.2  # m; a top bone that is higher is a hip, not a root

# A rig's switch, as it stands or as an action plays it.
SwitchValue = Callable[[Channel], float]


def active_armature(context: bpy.types.Context) -> bpy.types.Object | None:
    """The active armature, or that of the active mesh."""
    active = context.view_layer.objects.active
    return active if active is None or active.type == "ARMATURE" else active.find_armature()


def scene_fps(scene: bpy.types.Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def scene_unit(scene: bpy.types.Scene) -> float:
    """In metres."""
    return scene.unit_settings.scale_length if scene.unit_settings.system != "NONE" else 1.0


def checked(armature: bpy.types.Object | None) -> bpy.types.Object:
    """The armature, if it can be given keys just now."""
    if armature is None:
        raise MotionCtrlError("Select a character first, or press Add Character.")
    problems = {
        "is in Edit Mode; leave it, and try again": armature.mode == "EDIT",
        "is linked from another file, and read-only; use Object > Library Override > Make": not armature.is_editable,
        "is a read-only override; use Make Editable on it in the Outliner": armature.override_library
        and armature.override_library.is_system_override,
        "has an NLA strip in Tweak Mode; leave that, and try again": armature.animation_data
        and armature.animation_data.use_tweak_mode,
        "is shown in Rest Position; switch its armature to Pose Position": armature.data.pose_position
        == "REST",
    }
    for problem, applies in problems.items():
        if applies:
            raise MotionCtrlError(f"'{armature.name}' {problem}.")
    return armature


class Rig:
    """Clips lie in the armature's own space, so the object may be moved, turned and scaled freely.

    The backend's clips have SMPL's proportions; `fitted` ones have the rig's, and are the ones that are keyed.
    """

    def __init__(self, armature: bpy.types.Object | None) -> None:
        self.object = armature = checked(armature)
        self.bones = rest_bones(armature)
        self.map, problem = map_of(armature, self.bones)
        if problem:
            raise MotionCtrlError(f"'{armature.name}' {problem}.")
        self.shown = self.map.shown()
        # A rig that is scaled by its root or hip bone is simply a larger body.
        self.pose_scale = round(armature.pose.bones[self.map.bones["pelvis"]].matrix.median_scale, 4) or 1.0
        self.figure = Figure(self.bones, self.shown, self.pose_scale)
        self.links = Links(armature)
        self.figure.stand_on(self._floor())

    def _floor(self) -> float:
        """A root that is set higher takes the floor along. A BVH file's skeleton rests below the one it moves on."""
        up, bones, take = self.figure.axes[:, 1], self.object.pose.bones, take_of(self.object)
        at_rest, keyed = self.figure.floor @ up * self.pose_scale, take.by_bone() if take else {}
        for name in self.bones.children[""]:
            is_root = (
                abs(self.figure.from_armature(self.bones.heads[name] * self.pose_scale)[1]) < ROOT_HEIGHT
            )
            carries = name in self.bones.ancestors(self.map.bones["pelvis"]) or name.casefold() == "root"
            if is_root and carries and name not in keyed:
                return at_rest + (np.array(bones[name].head) - self.bones.heads[name]) @ up
        lowest = min(np.array(bones[name].head) @ up for name in self.shown.values())
        return 0.0 if abs(lowest) < abs(lowest - at_rest) else at_rest

    @property
    def take(self) -> Take:
        """The one that plays, under any correction layer. Raises if there is none."""
        return present_take(self.object)

    @property
    def size(self) -> float:
        """World units for each metre of a clip."""
        return self.figure.scale * self.pose_scale * abs(self.object.matrix_world.median_scale)

    def metres(self, scene: bpy.types.Scene) -> float:
        """Real metres for each metre of a clip."""
        return self.size * scene_unit(scene)

    def fitted(self, clip: Clip) -> Clip:
        body = self.figure.proportions
        fitted = retargeted(clip, body)
        return fitted if is_alike(body, SMPL_PROPORTIONS) else lift_hands(fitted, np.ones(len(clip), bool))

    def plain(self, clip: Clip) -> Clip:
        return retargeted(clip, SMPL_PROPORTIONS)

    def pose(self, fps: float) -> Clip:
        """As the character stands now, keyed or not. Fitted."""
        return self.clip_of(pose_matrices(self.object, list(self.shown.values()))[None], fps)

    def clip_of(self, matrices: np.ndarray, fps: float) -> Clip:
        """The fitted clip for the (frames, bones, 4, 4) pose matrices of the `shown` bones."""
        turns = rotation_in(matrices) @ np.array(
            [self.links[bone].unrest[:3, :3] for bone in self.shown.values()]
        )
        heads = dict(zip(self.figure.mapped, matrices[..., :3, 3].swapaxes(0, 1), strict=True))
        clip = self.figure.clip_of(turns, sum(heads[hip] for hip in HIPS) / 2, fps)
        # IK may stretch or shorten a limb's bones, so their turns alone do not say where it ends.
        ends = {
            limb: clip.positions[:, limb.top]
            + self.figure.from_armature(heads[limb.end])
            - self.figure.from_armature(heads[limb.top])
            for limb in LIMBS.values()
            if limb.end in heads
        }
        return reach(
            clip,
            {
                limb: end
                for limb, end in ends.items()
                if abs(end - clip.positions[:, limb.end]).max() > STRETCHED
            },
        )

    def controls(
        self, switch_value: SwitchValue, ik_parts: Sequence[str] | None = None
    ) -> tuple[Controls, Values]:
        """The controls for limbs as their switches stand, or with just `ik_parts` in IK; and those switches."""
        ik, switches = {}, {}
        for part, limb in self.map.limbs.items():
            fk_switch, pole_switch = (
                Channel(limb.switch_bone, name) for name in (limb.fk_switch, limb.pole_switch)
            )
            is_fk = False
            if limb.fk_switch:
                is_fk = switch_value(fk_switch) >= 0.5 if ik_parts is None else part not in ik_parts
                switches[fk_switch] = np.array([float(is_fk)])
            if (
                not is_fk
                and limb.pole_switch
                and limb.pole_switch in self.object.pose.bones[limb.switch_bone]
            ):
                switches[pole_switch] = np.array([float(switch_value(pole_switch) >= 0.5)])
                limb = limb if switches[pole_switch] else replace(limb, pole="")
            if not is_fk:
                ik[part] = limb
        return Controls(self.bones, self.map, self.figure, self.links, ik), switches

    def parts_by_bone(self) -> dict[str, str]:
        """For FK and IK controls alike."""
        parts = {bone: PART_OF[joint] for joint, bone in (*self.map.bones.items(), *self.map.also.items())}
        for part, limb in self.map.limbs.items():
            parts |= {bone: part for bone in (limb.target, limb.pole, limb.base, limb.toe) if bone}
        return parts

    def body_bones(self) -> set[str]:
        """Every bone whose keys can move the body."""
        chosen = {*self.parts_by_bone(), *self.map.resting}
        return chosen | {above for bone in chosen for above in self.bones.ancestors(bone)}

    def from_world(self, points: np.ndarray) -> np.ndarray:
        """Blender's world positions in the clips' space."""
        matrix = np.array(self.object.matrix_world.inverted_safe())
        return self.figure.from_armature(points @ matrix[:3, :3].T + matrix[:3, 3])
