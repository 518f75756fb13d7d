"""Operators on whole takes: choosing one, redoing it, varying it, layering it."""

from collections.abc import Callable, Iterable

import bpy
from bpy.props import IntProperty

from .. import layers, reading, recipes, tasks
from ..actions import Take, take_for
from ..core.clip import Clip
from ..core.errors import MotionCtrlError
from ..core.names import shortened
from ..core.skeleton import JOINT_COUNT
from ..core.travel import in_place, mirrored_in_place
from ..keying import Style
from ..patching import edited_take
from ..rigging.fingers import swap_fingers
from ..rigging.rig import Rig, scene_fps
from ..settings import MAX_SEED, candidates_of
from ..tasks import Task
from .base import HIDDEN, Asking, Undoable, active_rig, show_take
from .generating import generation, list_steps


class FlipTake(Undoable):
    """Show the next take, or the one before"""

    bl_idname = "motionctrl.flip_take"
    bl_label = "Flip Take"

    step: IntProperty(default=1, options=HIDDEN)

    def run(self, context: bpy.types.Context) -> None:
        rig = active_rig(context)
        actions, present = candidates_of(rig.object), layers.take_of(rig.object)
        if not actions:
            raise MotionCtrlError("There are no takes to flip through; generate some.")
        place = actions.index(present.action) + self.step if present and present.action in actions else 0
        take = take_for(rig.object, actions[place % len(actions)])
        (recipe, played), frames = recipes.recall(take.action), reading.whole_range(rig, take)
        show_take(rig, context.scene, take, max(recipe.first, frames[0]), frames[-1])
        list_steps(rig, context.scene, recipe, played)


class KeepTake(Undoable):
    """Keep this take, and delete the others of the list unless they were edited or are in use"""

    bl_idname = "motionctrl.keep_take"
    bl_label = "Keep"

    def run(self, context: bpy.types.Context) -> None:
        rig = active_rig(context)
        kept, script = rig.take.action, rig.object.motionctrl
        others = [action for action in candidates_of(rig.object) if action != kept]
        script.candidates.clear()
        if script.action in others:
            script.action = None
        unwanted = [
            a for a in others if a.users == a.use_fake_user and recipes.is_as_made(take_for(rig.object, a))
        ]
        bpy.data.batch_remove(unwanted)
        tasks.tell(f"Kept '{kept.name}', and deleted {len(unwanted)} of the other {len(others)}.")


class RedoTake(Asking):
    """Make this take again from what is stored with it, with the next seed"""

    bl_idname = "motionctrl.redo_take"
    bl_label = "Redo Take"

    seed: IntProperty(description="The take's own seed gives the same motion", options={"SKIP_SAVE"})

    def task(self, context: bpy.types.Context, rig: Rig) -> Task:
        action, listed = rig.take.action, candidates_of(rig.object)
        recipe = recipes.recall(action)[0]
        seeds = [recipe.request.seed, *(other.get(recipes.SEED, 0) for other in listed if action in listed)]
        seed = self.seed if self.properties.is_property_set("seed") else (max(seeds) + 1) % (MAX_SEED + 1)
        return generation(rig, context.scene, recipe.with_seed(seed), list_steps, not self.waits, adds=True)


class MirrorTake(Undoable):
    """Make a copy of this take with left and right swapped"""

    bl_idname = "motionctrl.mirror_take"
    bl_label = "Mirror"

    def run(self, context: bpy.types.Context) -> None:
        rig = active_rig(context)
        take = _varied(rig, context.scene, "mirrored", mirrored_in_place, range(JOINT_COUNT))
        swap_fingers(rig.object, rig.bones, rig.map, rig.figure, take)
        _show_whole(rig, context.scene, take)


class MakeInPlace(Undoable):
    """Make a copy of this take that stays on the spot. Sway, jumps and turns are kept"""

    bl_idname = "motionctrl.make_in_place"
    bl_label = "In Place"

    def run(self, context: bpy.types.Context) -> None:
        rig = active_rig(context)
        _show_whole(rig, context.scene, _varied(rig, context.scene, "in place", in_place, [0]))


def _varied(
    rig: Rig, scene: bpy.types.Scene, label: str, change: Callable[[Clip], Clip], joints: Iterable[int]
) -> Take:
    source, frames = rig.take, reading.whole_range(rig)
    clip = change(reading.read_fitted(rig, frames, scene_fps(scene)))
    take = edited_take(rig, source, clip, frames.start, [frames], Style.of(scene), joints)
    take.action.name = f"{shortened(source.action.name)} {label}"
    recipes.forget(take.action)
    return take


def _show_whole(rig: Rig, scene: bpy.types.Scene, take: Take) -> None:
    frames = reading.whole_range(rig, take)
    tasks.tell(show_take(rig, scene, take, frames[0], frames[-1]))


class SendToNla(Undoable):
    """Put this take, with its corrections, on a new NLA track"""

    bl_idname = "motionctrl.send_to_nla"
    bl_label = "To NLA"

    def run(self, context: bpy.types.Context) -> None:
        rig = active_rig(context)
        name = rig.take.action.name
        layers.send_to_nla(rig.object)
        tasks.tell(f"'{name}' is now an NLA strip.")


class AddCorrections(Undoable):
    """From now on, your keys are offsets on top of the take. They stay when the take is redone"""

    bl_idname = "motionctrl.add_corrections"
    bl_label = "Add Correction Layer"

    def run(self, context: bpy.types.Context) -> None:
        layers.add_layer(active_rig(context).object)
        tasks.tell("Pose and key as usual: your keys now lie on top of the take.")


class RemoveCorrections(Undoable):
    """Go back to editing the take's own keys. The layer's keys come back when you add it again"""

    bl_idname = "motionctrl.remove_corrections"
    bl_label = "Set Layer Aside"

    def run(self, context: bpy.types.Context) -> None:
        layers.remove_layer(active_rig(context).object)
        tasks.tell("")


CLASSES = (
    FlipTake,
    KeepTake,
    RedoTake,
    MirrorTake,
    MakeInPlace,
    SendToNla,
    AddCorrections,
    RemoveCorrections,
)
