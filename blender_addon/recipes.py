"""What a take was made from, stored in its action's custom properties."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

import bpy
import msgpack

from .actions import Take
from .core.clip import Clip
from .core.errors import MotionCtrlError
from .core.placement import Origin
from .core.requests import MAX_SEED, Generate, Step
from .core.rotations import about_y
from .core.wire import from_wire, to_wire

FORMAT_VERSION = 1
PROMPT, SEED, STEPS, RECIPE = (f"motionctrl_{name}" for name in ("prompt", "seed", "steps", "recipe"))


@dataclass(frozen=True)
class Recipe:
    request: Generate
    first: int  # the frame that it starts on
    origin: Origin | None = None  # where the motion is moved to, unless the request says where it stands
    continues: bool = False  # whether the action's earlier frames are kept

    def placed(self, clip: Clip) -> Clip:
        return clip.moved(about_y(self.origin.heading), self.origin.point) if self.origin else clip

    def with_seed(self, seed: int) -> "Recipe":
        """Steps that have seeds of their own move on by as much."""
        shift = seed - self.request.seed
        steps = tuple(
            step if step.seed is None else replace(step, seed=(step.seed + shift) % (MAX_SEED + 1))
            for step in self.request.steps
        )
        return replace(self, request=replace(self.request, seed=seed, steps=steps))


def store(take: Take, recipe: Recipe, played: Sequence[Step]) -> None:
    action = take.action
    action[PROMPT] = recipe.request.prompt or "; ".join(step.prompt for step in played)
    action[SEED] = recipe.request.seed
    listed = [{"prompt": step.prompt, "seconds": step.seconds, "seed": step.seed} for step in played]
    action[STEPS] = json.dumps(listed, ensure_ascii=False)
    action[RECIPE] = {
        "format_version": FORMAT_VERSION,
        "msgpack": msgpack.packb(to_wire(recipe)),
        "keys": take.fingerprint(),
    }


def forget(action: bpy.types.Action) -> None:
    """For a copy that the recipe would no longer make."""
    action.pop(RECIPE, None)


def has_recipe(action: bpy.types.Action) -> bool:
    return RECIPE in action


def is_as_made(take: Take) -> bool:
    """Whether nobody has touched its keys."""
    return has_recipe(take.action) and take.action[RECIPE].get("keys") == take.fingerprint()


def recall(action: bpy.types.Action) -> tuple[Recipe, tuple[Step, ...]]:
    """The recipe, and the steps as they were played."""
    if not has_recipe(action):
        raise MotionCtrlError(
            f"'{action.name}' does not come straight from a prompt, so it cannot be redone."
        )
    try:
        if action[RECIPE]["format_version"] != FORMAT_VERSION:
            raise MotionCtrlError(f"'{action.name}' was made by a newer MotionCtrl; update the add-on.")
        recipe = from_wire(Recipe, msgpack.unpackb(action[RECIPE]["msgpack"]))
        return recipe, from_wire(tuple[Step, ...], json.loads(action[STEPS]))
    except (KeyError, TypeError, ValueError) as error:
        raise MotionCtrlError(f"The MotionCtrl properties of '{action.name}' are damaged.") from error
