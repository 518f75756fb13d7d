"""One slot of an action, as the curves of a character's channels."""

import hashlib
import re
from dataclasses import dataclass

import bpy
import numpy as np

from . import curves
from .core.errors import MotionCtrlError
from .core.names import shortened
from .rigging.channels import Channel

BONE_IN_PATH = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"\]')


@dataclass(frozen=True)
class Take:
    action: bpy.types.Action
    slot: bpy.types.ActionSlot | None

    @classmethod
    def new(cls, name: str, armature: bpy.types.Object) -> "Take":
        action = bpy.data.actions.new(shortened(name))
        slot = action.slots.new(id_type="OBJECT", name=armature.name)
        action.layers.new("Layer").strips.new(type="KEYFRAME").channelbag(slot, ensure=True)
        return cls(action, slot)

    @property
    def bag(self) -> bpy.types.ActionChannelbag | None:
        strips = self.slot and self.action.layers and self.action.layers[0].strips
        return strips[0].channelbag(self.slot) if strips else None

    def copy(self) -> "Take":
        action = self.action.copy()
        return Take(action, self.slot and action.slots[self.slot.identifier])

    def by_bone(self) -> dict[str, list[bpy.types.FCurve]]:
        """The curves that have keys."""
        found: dict[str, list[bpy.types.FCurve]] = {}
        for curve in self.bag.fcurves if self.bag else ():
            if (named := BONE_IN_PATH.match(curve.data_path)) and not curve.is_empty:
                found.setdefault(bpy.utils.unescape_identifier(named[1]), []).append(curve)
        return found

    def channels(self) -> set[Channel]:
        paths = {(bone, curve.data_path) for bone, own in self.by_bone().items() for curve in own}
        return {Channel(bone, BONE_IN_PATH.sub("", path).strip('.["]')) for bone, path in paths}

    def keyed_frames(self, bones: set[str]) -> np.ndarray:
        """The whole frames, in order, on which any of these bones has a key."""
        frames = [curves.key_frames(c) for bone, own in self.by_bone().items() if bone in bones for c in own]
        if not frames:
            raise MotionCtrlError(f"'{self.action.name}' has no keys on the character's bones.")
        return np.unique(np.concatenate(frames).round()).astype(int)

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for curve in self.bag.fcurves if self.bag else ():
            digest.update(curves.shape_of(curve))
        return digest.hexdigest()

    def played(self, armature: bpy.types.Object, channel: Channel, frames: np.ndarray) -> np.ndarray:
        """(frames, size). What has no curve keeps its present value."""
        assert self.bag
        values = np.tile(channel.value_in(armature), (len(frames), 1))
        for index in range(values.shape[1]):
            curve = self.bag.fcurves.find(channel.path, index=index)
            if curve and not curve.mute and not curve.is_empty:
                values[:, index] = curves.evaluate(curve, frames)
        return values

    def curve(self, channel: Channel, index: int) -> bpy.types.FCurve:
        """Made, in its bone's group, if there is none."""
        bag, path = self.bag, channel.path
        assert bag
        if (curve := bag.fcurves.find(path, index=index)) is None:
            curve = bag.fcurves.new(path, index=index)
            curve.group = bag.groups.get(channel.bone) or bag.groups.new(channel.bone)
        return curve


def take_for(armature: bpy.types.Object, action: bpy.types.Action) -> Take:
    """The action's slot that is named after the armature, or else the first that keys its bones."""
    takes = [
        Take(action, slot) for slot in sorted(action.slots, key=lambda s: s.name_display != armature.name)
    ]
    return next(
        (take for take in takes if take.by_bone().keys() & armature.pose.bones.keys()), Take(action, None)
    )
