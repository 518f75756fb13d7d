"""Giving the animator's pose back when one of our takes stops playing.

Blender leaves an action's last values on the bones. A take keys the whole body, so an action that keys only
some of it would play wrongly afterwards.
"""

import json

import bpy
import numpy as np
from bpy.app.handlers import persistent

from .actions import Take
from .layers import TAKE_PROPERTY, take_of
from .rigging.channels import Channel, Values, set_pose

_playing: dict[str, int] = {}  # by the name of a character that has had a take: its action when last seen


def own_pose(armature: bpy.types.Object) -> Values:
    """The values that our take has taken the place of."""
    stored = json.loads(armature.motionctrl.own_pose or "[]")
    return {
        Channel(bone, name): np.array(value)
        for bone, name, value in stored
        if Channel(bone, name).exists_in(armature)
    }


def settle(armature: bpy.types.Object) -> None:
    """Call this once the action has changed, and before Blender has played the new one."""
    take, own = take_of(armature), own_pose(armature)
    keyed = take.channels() if take else set()
    set_pose(armature, {channel: value for channel, value in own.items() if channel not in keyed})
    covered = sorted(keyed) if take and TAKE_PROPERTY in take.action else []
    armature.motionctrl.own_pose = json.dumps(
        [[*c, own.get(c, c.value_in(armature)).tolist()] for c in covered if c.exists_in(armature)]
    )
    _playing[armature.name] = _identity(take)


def _identity(take: Take | None) -> int:
    return take.action.session_uid if take else 0


@persistent
def _on_update(*_: object) -> None:
    for name, seen in list(_playing.items()):
        if (armature := bpy.data.objects.get((name, None))) is None or armature.type != "ARMATURE":
            return _find_characters()  # it was renamed or deleted
        if _identity(take_of(armature)) != seen and armature.mode != "EDIT":
            settle(armature)
    return None


@persistent
def _find_characters(*_: object) -> None:
    _playing.clear()
    for item in bpy.data.objects:
        if item.type == "ARMATURE" and item.is_editable and item.motionctrl.own_pose:
            _playing[item.name] = _identity(take_of(item))


HANDLERS = (
    (bpy.app.handlers.depsgraph_update_pre, _on_update),
    (bpy.app.handlers.frame_change_pre, _on_update),
    (bpy.app.handlers.load_post, _find_characters),
    (bpy.app.handlers.undo_post, _find_characters),
    (bpy.app.handlers.redo_post, _find_characters),
)
