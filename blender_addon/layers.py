"""Where a character's take plays: as its action, or in an NLA strip under the animator's corrections."""

import bpy

from .actions import Take
from .core.errors import MotionCtrlError

TAKE_TRACK = "MotionCtrl Take"
TAKE_PROPERTY = "motionctrl_take"  # marks an action that the add-on made
CORRECTIONS_PROPERTY = "motionctrl_corrections"  # marks the layer's action


def is_correction(action: bpy.types.Action | None) -> bool:
    return bool(action and CORRECTIONS_PROPERTY in action)


def has_layer(armature: bpy.types.Object) -> bool:
    animation = armature.animation_data
    track = animation and is_correction(animation.action) and animation.nla_tracks.get(TAKE_TRACK)
    return bool(track and track.strips and track.strips[0].action)


def take_of(armature: bpy.types.Object) -> Take | None:
    holder = armature.animation_data
    if has_layer(armature):
        holder = holder.nla_tracks[TAKE_TRACK].strips[0]
    return Take(holder.action, holder.action_slot) if holder and holder.action else None


def assign(armature: bpy.types.Object, take: Take) -> None:
    """Blender drops an action that nothing uses when the file is saved, so the old and the new get a fake user."""
    for kept in (take_of(armature), take):
        if kept and kept.action.is_editable:
            kept.action.use_fake_user = True
    animation, take.action[TAKE_PROPERTY] = armature.animation_data_create(), True
    if has_layer(armature):
        track = animation.nla_tracks[TAKE_TRACK]
        track.strips.remove(track.strips[0])
        add_strip(track, take)
    else:
        _activate(animation, take, "REPLACE")


def add_layer(armature: bpy.types.Object) -> None:
    """The keys that the animator sets from now on are offsets from the take. An earlier layer comes back."""
    take, animation = present_take(armature), armature.animation_data
    if has_layer(armature):
        raise MotionCtrlError(f"'{armature.name}' has a correction layer already.")
    earlier = armature.motionctrl.corrections
    layer = Take(earlier, earlier.slots[0]) if earlier else Take.new(f"{armature.name} Corrections", armature)
    layer.action[CORRECTIONS_PROPERTY] = take.action.use_fake_user = True
    if stale := animation.nla_tracks.get(TAKE_TRACK):
        stale.name = f"{TAKE_TRACK} (earlier)"
    add_strip(add_track(animation, TAKE_TRACK), take)
    armature.motionctrl.corrections = layer.action
    _activate(animation, layer, "COMBINE")


def remove_layer(armature: bpy.types.Object) -> None:
    """The layer's keys are kept."""
    take, animation = present_take(armature), armature.animation_data
    if has_layer(armature):
        animation.nla_tracks.remove(animation.nla_tracks[TAKE_TRACK])
        _activate(animation, take, "REPLACE")


def send_to_nla(armature: bpy.types.Object) -> None:
    """The take becomes a strip on a new top track, and its corrections one above that."""
    take, animation = present_take(armature), armature.animation_data
    layer = Take(animation.action, animation.action_slot) if has_layer(armature) else None
    remove_layer(armature)
    # A strip that held its first pose backwards would hide the ones below it.
    holding = (
        "HOLD_FORWARD" if any(track.strips and not track.mute for track in animation.nla_tracks) else "HOLD"
    )
    add_strip(add_track(animation, take.action.name), take).extrapolation = holding
    if layer and layer.by_bone():
        strip = add_strip(add_track(animation, layer.action.name), layer)
        strip.blend_type, strip.extrapolation, armature.motionctrl.corrections = "COMBINE", "NOTHING", None
        strip.action_frame_start, strip.action_frame_end = take.action.frame_range
        strip.frame_start_ui = take.action.frame_range[0]
    animation.action = None


def present_take(armature: bpy.types.Object) -> Take:
    if (take := take_of(armature)) is None:
        raise MotionCtrlError(
            f"'{armature.name}' has no active action; generate or key one, or pick a strip's in the Take section."
        )
    return take


def _activate(animation: bpy.types.AnimData, take: Take, blend_type: str) -> None:
    animation.action, animation.action_slot = take.action, take.slot
    animation.action_blend_type, animation.action_influence = blend_type, 1


def add_track(animation: bpy.types.AnimData, name: str) -> bpy.types.NlaTrack:
    track = animation.nla_tracks.new()
    track.name, animation.use_nla = name, True
    return track


def add_strip(track: bpy.types.NlaTrack, take: Take) -> bpy.types.NlaStrip:
    strip = track.strips.new(take.action.name, round(take.action.frame_range[0]), take.action)
    strip.action_slot = take.slot
    return strip
