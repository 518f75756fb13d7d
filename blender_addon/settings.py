"""What the panel's fields hold. Saved with the scene, and a character's own with its armature."""

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from .core.body_model import SHAPE_COUNT
from .core.parts import GROUPS, WHOLE_BODY
from .core.requests import JOIN_METHODS, MAX_SPEED, PIN_TARGETS
from .markers import mark_contacts
from .overrides import overridable
from .rigging.rig import active_armature
from .smpl_body import reshape

MAX_SEED = 2**31 - 1  # Blender's integers are signed
MAX_TAKES = 8
FILE_PATH = {"subtype": "FILE_PATH", "options": {"PATH_SUPPORTS_BLEND_RELATIVE"}}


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


def engine_property(**options: object) -> EnumProperty:
    items = [
        ("UNITY", "Unity", "Y up, in metres"),
        ("UNREAL", "Unreal", "Z up, in centimetres, under one root bone"),
        ("GODOT", "Godot", "Y up, in metres"),
    ]
    return EnumProperty(name="Engine", description="The preset for FBX files", items=items, **options)


def travel_property(**options: object) -> EnumProperty:
    items = [
        ("HIPS", "As It Plays", "The character moves as it does in the scene"),
        (
            "ROOT",
            "Root Motion",
            "A root bone on the floor carries the travel and the turning, from the origin",
        ),
        ("IN_PLACE", "In Place", "The character stays at the origin"),
    ]
    return EnumProperty(name="Travel", items=items, **options)


def actions_property(**options: object) -> EnumProperty:
    items = [
        ("PRESENT", "This Take", "The present take with its corrections, or else the NLA strips"),
        ("EACH", "All, a File Each", "Every action of this character"),
        ("TOGETHER", "All in One File", "Every action of this character"),
    ]
    return EnumProperty(name="Export", items=items, **options)


@overridable
class SceneStep(bpy.types.PropertyGroup):
    prompt: StringProperty(name="Prompt")
    seconds: _length()
    seed: _seed()
    locked: BoolProperty(name="Lock", description="Keep this step's keys when the scene is generated again")
    # Where the step was last keyed; the end is excluded.
    frame_start: IntProperty()
    frame_end: IntProperty()


@overridable
class MappedBone(bpy.types.PropertyGroup):
    """Its name is the joint's."""

    bone: StringProperty(name="Bone")


@overridable
class Candidate(bpy.types.PropertyGroup):
    action: PointerProperty(type=bpy.types.Action)


@overridable
class Character(bpy.types.PropertyGroup):
    bones: CollectionProperty(type=MappedBone)  # empty unless the user has corrected the map
    candidates: CollectionProperty(type=Candidate)  # the takes to choose from
    own_pose: StringProperty()  # JSON; see own_pose.py
    corrections: PointerProperty(type=bpy.types.Action)
    shape: FloatVectorProperty(
        name="Shape",
        size=SHAPE_COUNT,
        min=-5,
        max=5,
        options=set(),
        update=lambda self, _: reshape(self.id_data),
    )

    # The scene steps, and where they were last keyed.
    steps: CollectionProperty(type=SceneStep)
    step_index: IntProperty(name="Step")
    action: PointerProperty(type=bpy.types.Action)
    first_key: IntProperty()
    frame_start: IntProperty()
    frame_end: IntProperty()


def candidates_of(armature: bpy.types.Object) -> list[bpy.types.Action]:
    return [item.action for item in armature.motionctrl.candidates if item.action]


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
    play_result: BoolProperty(
        name="Play Result",
        description="Show frames as they arrive, and play each new take once",
        default=True,
    )
    take_count: IntProperty(
        name="Takes", description="How many to make, each with the next seed", default=1, min=1, max=MAX_TAKES
    )
    key_style: EnumProperty(
        name="Keys",
        items=[
            ("SPARSE", "Sparse", "Few Bézier keys, within a centimetre of the motion"),
            ("DENSE", "Every Frame", "One linear key a frame"),
        ],
    )
    limbs: EnumProperty(
        name="Limbs",
        description="The controls that a new take keys, on a rig that has IK and FK",
        items=[
            ("RIG", "As the Rig Is Set", "Each limb in IK or FK, as its switch stands now"),
            ("LEGS_IK", "IK Legs, FK Arms", ""),
            ("FK", "FK", ""),
            ("IK", "IK", ""),
        ],
    )
    show_contacts: BoolProperty(
        name="Mark Contacts",
        description="Put a timeline marker wherever a foot lands",
        update=lambda self, context: mark_contacts(self.id_data, active_armature(context)),
    )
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
    speed: FloatProperty(name="Speed (m/s)", default=1.3, min=0, soft_max=MAX_SPEED)
    direction: FloatProperty(
        name="Direction", description="Of travel, to the left of where the body faces", subtype="ANGLE"
    )
    path: PointerProperty(
        name="Go To",
        description="A curve to follow, or an empty to reach",
        type=bpy.types.Object,
        poll=lambda _, candidate: candidate.type in {"CURVE", "EMPTY"},
    )

    person: IntProperty(name="Person", description="Of several in view, from 1 at the left", min=0)
    span: IntProperty(name="Span", description="Of the person's unbroken stretches. At 0, the longest", min=0)
    corpus: StringProperty(name="Corpus", description="A set of your own clips", default="My Moves")
    caption: StringProperty(name="Caption", description="What you would type to get this motion")

    engine: engine_property()
    travel: travel_property()
    actions: actions_property()
    prompts_file: StringProperty(name="Prompts", description="A text file with one a line", **FILE_PATH)
    batch_folder: StringProperty(name="Folder", subtype="DIR_PATH", options=FILE_PATH["options"])


CLASSES = (SceneStep, MappedBone, Candidate, Character, PartPrompt, Settings)
