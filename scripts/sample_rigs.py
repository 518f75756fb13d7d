"""Armatures of the kinds that animators bring, built from nothing. For tests and benchmarks; import after bpy."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Matrix

# A T-pose in metres, facing -Y: each bone's parent and head. A * stands for the side; the left is given.
BODY: dict[str, tuple[str, tuple[float, float, float]]] = {
    "root": ("", (0, 0, 0)),
    "hips": ("root", (0, 0, 1.0)),
    **{f"spine{n}": (f"spine{n - 1}" if n > 1 else "hips", (0, 0.01, 0.98 + 0.08 * n)) for n in range(1, 6)},
    "neck1": ("spine5", (0, 0.02, 1.5)),
    "neck2": ("neck1", (0, 0.01, 1.55)),
    "head": ("neck2", (0, 0, 1.6)),
    "thigh*": ("hips", (0.1, 0, 0.94)),
    "thigh_mid*": ("thigh*", (0.1, -0.005, 0.72)),
    "shin*": ("thigh_mid*", (0.1, -0.015, 0.51)),
    "foot*": ("shin*", (0.1, 0.02, 0.1)),
    "toe*": ("foot*", (0.11, -0.12, 0.02)),
    "collar*": ("spine5", (0.03, 0, 1.45)),
    "arm*": ("collar*", (0.18, 0.03, 1.44)),
    "forearm*": ("arm*", (0.46, 0.04, 1.44)),
    "twist*": ("forearm*", (0.64, 0.033, 1.44)),
    "hand*": ("forearm*", (0.72, 0.03, 1.44)),
    **{
        f"{finger}{n}*": (
            f"{finger}{n - 1}*" if n > 1 else "hand*",
            (start + 0.03 * n, across - spread * n, 1.44),
        )
        for finger, start, across, spread in (
            ("thumb", 0.715, 0.01, 0.015),
            ("index", 0.78, 0.0, 0),
            ("middle", 0.785, 0.02, 0),
            ("ring", 0.78, 0.04, 0),
        )
        for n in (1, 2, 3)
    },
}
EXTRAS = ("root", "spine2", "spine4", "neck2", "thigh_mid", "twist")
FINGERS = ("thumb", "index", "middle", "ring")
LIMB_BONES = ("hips", "neck1", "head", "thigh", "shin", "foot", "toe", "collar", "arm", "forearm", "hand")


@dataclass(frozen=True)
class Style:
    names: str = ""  # for LIMB_BONES, with a * for the side; none gives every bone a number
    sides: tuple[str, str] = ("L", "R")
    prefix: str = ""
    without: tuple[str, ...] = EXTRAS
    arms_down: float = 0.0  # degrees
    legs: float = 1.0  # times their length
    width: float = 1.0
    data: Matrix = field(default_factory=Matrix)  # applied to the bones, and undone by the object
    facing: float = 0.0  # degrees
    stubs: bool = False  # bones that all point one way, with random rolls
    parents: dict[str, str] = field(default_factory=dict)


Y_UP_CENTIMETRES = Matrix.Rotation(-np.pi / 2, 4, "X") @ Matrix.Scale(100, 4)
STYLES = {
    "mixamo": Style(
        "Hips Neck Head *UpLeg *Leg *Foot *ToeBase *Shoulder *Arm *ForeArm *Hand",
        ("Left", "Right"),
        "mixamorig7:",
        data=Y_UP_CENTIMETRES,
    ),
    "unreal": Style(
        "pelvis neck_01 head thigh_* calf_* foot_* ball_* clavicle_* upperarm_* lowerarm_* hand_*",
        ("l", "r"),
        without=("thigh_mid",),
        arms_down=50,
    ),
    "vrm": Style(
        "hips neck head *UpperLeg *LowerLeg *Foot *Toes *Shoulder *UpperArm *LowerArm *Hand",
        ("left", "right"),
        without=(*EXTRAS, "spine3", "spine5", "neck1", "collar", "toe", *FINGERS),
        facing=180,
    ),
    "chibi": Style(
        "C_Hips C_Neck C_Head *_UpperLeg *_LowerLeg *_Foot *_ToeBase *_Shoulder *_UpperArm *_LowerArm *_Hand",
        prefix="J_Bip_",
        legs=0.45,
        width=1.2,
    ),
    "smpl": Style(
        "Pelvis Neck Head *_Hip *_Knee *_Ankle *_Foot *_Collar *_Shoulder *_Elbow *_Wrist",
        prefix="m_avg_",
        without=(*EXTRAS[1:], *FINGERS),
        data=Y_UP_CENTIMETRES @ Matrix.Translation((0, 0, -1.2)),
        stubs=True,
    ),
    "biped": Style(
        "Pelvis Neck Head *_Thigh *_Calf *_Foot *_Toe0 *_Clavicle *_UpperArm *_Forearm *_Hand",
        prefix="Bip01 ",
        arms_down=40,
        parents={"thigh*": "spine1", "collar*": "neck1"},
    ),
    "daz": Style(
        "hip neckLower head *ThighBend *Shin *Foot *Toe *Collar *ShldrBend *ForearmBend *Hand",
        ("l", "r"),
        without=("root", "twist"),
        arms_down=45,
    ),
    "unnamed": Style(without=("twist",), arms_down=35, facing=65, legs=1.3, stubs=True),
    "loose feet": Style(without=(*EXTRAS[1:], *FINGERS), parents={"foot*": "root"}),
}


def _heads(style: Style, sign: int) -> dict[str, np.ndarray]:
    heads = {name: np.array(head) for name, (_, head) in BODY.items()}
    shoulder, lowering = (
        heads["arm*"].copy(),
        np.array(Euler((0, np.radians(style.arms_down), 0)).to_matrix()),
    )
    for head in heads.values():
        if head[0] > shoulder[0]:
            head[:] = shoulder + lowering @ (head - shoulder)
            head[2] += (style.legs - 1) * 0.84
        else:
            head[2] += (style.legs - 1) * np.clip(head[2] - 0.1, 0, 0.84)
        head[0] *= sign * style.width
    return heads


def build(style: Style, seed: int = 0) -> tuple[bpy.types.Object, dict[str, str]]:
    """The active armature, and its bones' names by BODY's, with L or R for the star."""
    chance, armature = np.random.default_rng(seed), bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.collection.objects.link(armature)
    bpy.context.view_layer.objects.active, armature.matrix_world = armature, style.data.inverted()
    own = dict(zip(LIMB_BONES, style.names.split(), strict=False))
    kept = [name for name in BODY if not name.startswith(style.without)]
    to_data = style.data @ Matrix.Rotation(np.radians(style.facing), 4, "Z")
    names: dict[str, str] = {}
    bpy.ops.object.mode_set(mode="EDIT")
    for sign, side, mark in zip((1, -1), "LR", style.sides, strict=True):
        heads = _heads(style, sign)
        for name in (name for name in kept if name.replace("*", side) not in names):
            text = (
                own.get(name.rstrip("*"), name).replace("*", mark)
                if own
                else f"Bone.{chance.integers(10**6)}"
            )
            bone = armature.data.edit_bones.new(style.prefix + text)
            names[name.replace("*", side)] = bone.name
            parent = style.parents.get(name, BODY[name][0])
            while parent and parent not in kept:
                parent = BODY[parent][0]
            bone.parent = armature.data.edit_bones[names[parent.replace("*", side)]] if parent else None
            child = next(
                (other for other, (above, _) in BODY.items() if above == name and other != "twist*"), None
            )
            onward = heads[name] - heads.get(BODY[name][0], heads[name])
            tail = heads[child] if child else heads[name] + 0.6 * onward
            tail = heads[name] + [0, 0, 0.05] if style.stubs else tail
            bone.head, bone.tail = (np.array(to_data)[:3] @ [*point, 1] for point in (heads[name], tail))
            bone.roll = chance.uniform(-3, 3)
    bpy.ops.object.mode_set(mode="OBJECT")
    return armature, names


def with_own_ik(poles: bool = True) -> tuple[bpy.types.Object, dict[str, str]]:
    """As a rigger sets one up by hand: each shin reaches for a control, whose rotation the foot copies."""
    armature, names = build(Style(without=EXTRAS[1:]))
    for side in "LR":
        target = add_like(armature, f"IK.{side}", names[f"foot{side}"], names["root"])
        pole = add_like(armature, f"Pole.{side}", names[f"shin{side}"], names["root"], (0, -0.6, 0))
        bpy.ops.object.mode_set(mode="EDIT")
        armature.data.edit_bones[names[f"thigh{side}"]].align_roll((0, -1, 0))
        bpy.ops.object.mode_set(mode="OBJECT")
        aim = {"pole_target": armature, "pole_subtarget": pole, "pole_angle": np.pi / 2} if poles else {}
        _constrain(armature, names[f"shin{side}"], "IK", target, chain_count=2, **aim)
        _constrain(armature, names[f"foot{side}"], "COPY_ROTATION", target)
    return armature, names


def like_auto_rig_pro() -> tuple[bpy.types.Object, dict[str, str]]:
    """Its names and its layout: FK and IK chains that a switch blends, and IK controls held by Child Of."""
    own = (
        "c_root_master.x c_neck.x c_head.x thigh.* leg.* foot.* toes_01.* c_shoulder.* arm.* forearm.* hand.*"
    )
    armature, names = build(Style(own, ("l", "r"), without=(*EXTRAS[1:], "spine3", *FINGERS), arms_down=30))
    for old, new in (("root", "c_traj"), ("spine1", "c_spine_01.x"), ("spine5", "c_spine_02.x")):
        armature.data.bones[names[old]].name = names[old] = new
    for side, (top, chain, pole, away) in (
        (side, limb)
        for side in "lr"
        for limb in (
            ("c_root_master.x", ("thigh", "leg", "foot", "toes_01"), "c_leg_pole", -0.6),
            ("c_shoulder.{}", ("arm", "forearm", "hand"), "c_arms_pole", 0.6),
        )
    ):
        deforming = [f"{name}.{side}" for name in chain]
        target = add_like(armature, f"c_{chain[2]}_ik.{side}", deforming[2], "")
        pole = add_like(armature, f"{pole}.{side}", deforming[1], "", (0, away, 0))
        for control in (target, pole):
            _constrain(armature, control, "CHILD_OF", "c_traj")
        armature.pose.bones[target]["ik_fk_switch"] = float(chain[0] == "arm")
        fk = ik = top.format(side)
        for name, bone in zip(chain, deforming, strict=True):
            stem = name.removesuffix("_01")
            fk = add_like(armature, f"c_{stem}_fk.{side}", bone, fk)
            ik = (
                target
                if name == chain[2]
                else add_like(armature, f"{'c_' * (stem == 'toes')}{stem}_ik.{side}", bone, ik)
            )
            _constrain(armature, bone, "COPY_ROTATION", ik)
            variable = _constrain(armature, bone, "COPY_ROTATION", fk).driver_add("influence").driver
            variable.type, aim = "SUM", variable.variables.new().targets[0]
            aim.id, aim.data_path = armature, f'pose.bones["{target}"]["ik_fk_switch"]'
        bpy.ops.object.mode_set(mode="EDIT")
        armature.data.edit_bones[f"{chain[0]}_ik.{side}"].align_roll((0, away, 0))
        for name in (deforming[0], f"c_{chain[0]}_fk.{side}"):
            armature.data.edit_bones[name].align_roll((0, away, 0))
        bpy.ops.object.mode_set(mode="OBJECT")
        aims = {"pole_target": armature, "pole_subtarget": pole, "pole_angle": np.pi / 2}
        _constrain(armature, f"{chain[1]}_ik.{side}", "IK", target, chain_count=2, **aims)
    return armature, names


def rigify(full: bool = False) -> tuple[bpy.types.Object, dict[str, str]]:
    bpy.ops.preferences.addon_enable(module="rigify")
    (bpy.ops.object.armature_human_metarig_add if full else bpy.ops.object.armature_basic_human_metarig_add)()
    metarig = bpy.context.object
    bpy.ops.pose.rigify_generate()
    bpy.data.objects.remove(metarig)
    deforming = {"thigh": "thigh", "shin": "shin", "foot": "foot", "toe": "toe", "arm": "upper_arm"}
    deforming |= {"forearm": "forearm", "hand": "hand"}
    names = {f"{ours}{side}": f"DEF-{theirs}.{side}" for ours, theirs in deforming.items() for side in "LR"}
    return bpy.context.object, names | {"hips": "DEF-spine", "head": "DEF-spine.006"}


def add_like(armature: bpy.types.Object, name: str, like: str, parent: str, shift: tuple = (0, 0, 0)) -> str:
    bpy.ops.object.mode_set(mode="EDIT")
    bones = armature.data.edit_bones
    bone = bones.new(name)
    bone.head, bone.tail = np.add(bones[like].head, shift), np.add(bones[like].tail, shift)
    bone.roll, bone.parent, bone.use_deform = bones[like].roll, bones.get(parent), False
    bpy.ops.object.mode_set(mode="OBJECT")
    return name


def _constrain(
    armature: bpy.types.Object, bone: str, kind: str, target: str, **settings: Any
) -> bpy.types.Constraint:
    constraint = armature.pose.bones[bone].constraints.new(kind)
    for name, value in {"target": armature, "subtarget": target, **settings}.items():
        setattr(constraint, name, value)
    return constraint


BUILDERS: dict[str, Callable[[], tuple[bpy.types.Object, dict[str, str]]]] = {
    **{name: partial(build, style) for name, style in STYLES.items()},
    "own ik": with_own_ik,
    "own ik, no poles": partial(with_own_ik, poles=False),
    "auto-rig pro": like_auto_rig_pro,
    "rigify": rigify,
}
