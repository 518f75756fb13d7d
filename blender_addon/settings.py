"""What the panel's fields hold. Saved with the scene, and a character's steps with its armature."""

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from .core.parts import GROUPS, WHOLE_BODY
from .core.requests import JOIN_METHODS, MAX_SPEED, PIN_TARGETS

MAX_SEED = 2**31 - 1  # Blender's integers are signed


def title(name: str) -> str:
    return name.replace("_", " ").title()


def choices(names: tuple[str, ...]) -> list[tuple[str, str, str]]:
    return [(name, title(name), "") for name in names]


def _length() -> FloatProperty:
    return FloatProperty(
        name="Length", description="In seconds. At 0 the model picks it", min=0, soft_max=30, step=50
    )


def _seed() -> IntProperty:
    return IntProperty(name="Seed", description="Another seed gives another take", min=0, max=MAX_SEED)


class SceneStep(bpy.types.PropertyGroup):
    prompt: StringProperty(name="Prompt")
    seconds: _length()
    seed: _seed()
    locked: BoolProperty(name="Lock", description="Keep this step's keys when the scene is generated again")
    # Where the step was last keyed; the end is excluded.
    frame_start: IntProperty()
    frame_end: IntProperty()


class Script(bpy.types.PropertyGroup):
    """A character's scene steps, and where they were last keyed."""

    steps: CollectionProperty(type=SceneStep)
    step_index: IntProperty(name="Step")
    action: PointerProperty(type=bpy.types.Action)
    first_key: IntProperty()
    frame_start: IntProperty()
    frame_end: IntProperty()


class PartPrompt(bpy.types.PropertyGroup):
    part: EnumProperty(name="Part", items=choices((*WHOLE_BODY, *GROUPS)))
    prompt: StringProperty(name="Prompt")


class Settings(bpy.types.PropertyGroup):
    prompt: StringProperty(
        name="Prompt", description="What the character does, such as: walks in, waves, then sits down"
    )
    seconds: _length()
    seed: _seed()
    start_from: EnumProperty(
        name="Start",
        items=[
            ("FREE", "Any Pose", "Start in whatever pose suits the action, where the character stands"),
            ("POSE", "This Pose", "Start from the character's present pose"),
            ("CLIP", "Continue", "Keep the present action up to this frame, and carry on from there"),
        ],
    )
    left_handed: BoolProperty(name="Left-Handed", description="Use the left side where the prompt names none")
    play_result: BoolProperty(name="Play Result", description="Play each new take once", default=True)
    part_prompts: CollectionProperty(type=PartPrompt)

    parts: EnumProperty(
        name="Parts", description="Shift-click for several", items=choices(WHOLE_BODY), options={"ENUM_FLAG"}
    )
    edit_prompt: StringProperty(name="Prompt", description="What happens in the range. May be empty")
    frame_start: IntProperty(name="From", description="The first frame to change", default=1)
    frame_end: IntProperty(name="To", description="The last frame to change", default=48)
    pin_target: EnumProperty(name="Pin", items=choices(PIN_TARGETS))
    pin_object: PointerProperty(name="To", type=bpy.types.Object)
    join_action: PointerProperty(
        name="Then", description="The action to play after the present one", type=bpy.types.Action
    )
    join_method: EnumProperty(name="Method", items=choices(JOIN_METHODS))

    ends: EnumProperty(
        name="Ends",
        items=[
            ("OPEN", "Open", "End wherever the action does"),
            ("LOOP", "Loop", "The last frame meets the first, in pose and speed"),
            ("IDLE", "Idle", "Start and end on the character's saved idle pose"),
        ],
    )
    frame_count: IntProperty(
        name="Frames", description="An exact count, in place of the length. 0 is off", min=0
    )
    use_speed: BoolProperty(name="Set Speed")
    speed: FloatProperty(name="Speed", unit="VELOCITY", default=1.3, min=0, max=MAX_SPEED)
    direction: FloatProperty(
        name="Direction", description="Of travel, to the left of where the body faces", subtype="ANGLE"
    )
    path: PointerProperty(
        name="Go To",
        description="A curve to follow, or an empty to reach",
        type=bpy.types.Object,
        poll=lambda _, candidate: candidate.type in {"CURVE", "EMPTY"},
    )


CLASSES = (SceneStep, Script, PartPrompt, Settings)
