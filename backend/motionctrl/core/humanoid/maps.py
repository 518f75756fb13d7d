"""Bone maps: which of a rig's bones stands for each SMPL joint. The format is in docs/rigs.md."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import MotionCtrlError
from ..files import read_text, replacing
from ..reach import LIMBS
from ..rotations import normalize
from ..skeleton import NAMES, SIDES
from .bones import Bones
from .structure import FourLegged, NotHumanoid, map_by_structure

FORMAT_VERSION = 1
NEEDED = (
    "pelvis",
    *(f"{side}_{joint}" for joint in ("hip", "knee", "ankle", "shoulder", "elbow") for side in SIDES),
)
UPRIGHT = 0.7  # the least cosine between the legs and the back
NEARLY = 3  # needed bones that a map may lack, and still be the rig's


@dataclass(frozen=True)
class IkLimb:
    """The controls of a limb that inverse kinematics can move. Switches are properties of `switch_bone`."""

    target: str
    pole: str = ""
    base: str = ""  # turns the limb about its length while the pole is off
    toe: str = ""
    switch_bone: str = ""
    fk_switch: str = ""  # 1 is FK
    pole_switch: str = ""


@dataclass(frozen=True)
class BoneMap:
    name: str
    bones: dict[str, str]  # joint: the bone that is keyed
    followers: dict[str, str] = field(default_factory=dict)  # joint: a bone elsewhere that must go with it
    # The rest is for control rigs.
    shown_by: dict[str, str] = field(default_factory=dict)  # joint: the bone that shows the result
    also: dict[str, str] = field(default_factory=dict)  # joint: a second bone that turns with it
    resting: tuple[str, ...] = ()  # controls that a new take sets to rest
    fingers: str = ""  # a pattern for the finger controls
    limbs: dict[str, IkLimb] = field(default_factory=dict)

    def shown(self) -> dict[str, str]:
        return {joint: self.shown_by.get(joint, bone) for joint, bone in self.bones.items()}

    def corrected(self, bones: dict[str, str]) -> "BoneMap":
        """With the user's choice of bones. What a changed joint had besides goes with it."""
        same = {joint for joint, bone in bones.items() if self.bones.get(joint) == bone}
        return replace(
            self,
            name=self.name if bones == self.bones else "Your own",
            bones=bones,
            shown_by={joint: bone for joint, bone in self.shown_by.items() if joint in same},
            also={joint: bone for joint, bone in self.also.items() if joint in same},
            limbs={part: limb for part, limb in self.limbs.items() if NAMES[LIMBS[part].top] in same},
        )


def find_map(bones: Bones, up: np.ndarray, saved: Sequence[Path] = ()) -> tuple[BoneMap, str]:
    """The best map, which may lack bones; and if so, what is wrong. `up` is the world's, in the armature."""
    index = _index(bones.parents)
    fits = [_applied(template, index, bones) for template in _shipped_maps()]
    named, wanted = max(fits, key=lambda fit: (-len(_lacking(fit[0])), len(fit[0].bones) + len(fit[0].limbs)))
    for template in map(read_map, saved):
        if all(bone in bones.parents for bone in template["bones"].values()):
            return replace(named.corrected(template["bones"]), name=template["name"]), ""
    if not (lacking := _lacking(named)):
        return named, ""
    try:
        guessed = BoneMap("By structure", _with_spine(map_by_structure(bones, up), bones))
        limbs = {joint: bone for joint, bone in named.bones.items() if joint.startswith(SIDES)}
        if len(lacking) > NEARLY or limbs.items() <= guessed.bones.items():
            return guessed, ""
    except NotHumanoid as reason:
        if len(lacking) > NEARLY or isinstance(reason, FourLegged):
            return BoneMap("None", {}), f"does not look humanoid: {reason}"
    return named, f"has {named.name} names, but no {', '.join(repr(wanted[joint]) for joint in lacking)}"


def check_map(bone_map: BoneMap, bones: Bones) -> str:
    """What is wrong with it, if anything."""
    if gone := [bone for bone in bone_map.bones.values() if bone not in bones.parents]:
        return f"no longer has the mapped bones {', '.join(map(repr, gone))}"
    if lacking := _lacking(bone_map):
        return f"has no bone for {', '.join(lacking)}"
    chosen = list(bone_map.bones.values())
    if twice := {bone for bone in chosen if chosen.count(bone) > 1}:
        return f"has {min(twice)!r} mapped to two joints"
    return ""


def write_map(name: str, bones: dict[str, str], path: Path, overwrite: bool) -> None:
    with replacing(path, overwrite) as scratch:
        fields = {"format_version": FORMAT_VERSION, "name": name, "bones": bones}
        scratch.write_text(json.dumps(fields, indent=2, ensure_ascii=False), encoding="utf-8")


def read_map(path: Path) -> dict[str, Any]:
    """A map that a user saved: a name, and one bone a joint."""
    try:
        fields = json.loads(read_text(path))
        texts = all(isinstance(text, str) for text in (fields["name"], *fields["bones"].values()))
        if (
            fields["format_version"] != FORMAT_VERSION
            or not texts
            or not {*NEEDED} <= {*fields["bones"]} <= {*NAMES}
        ):
            raise ValueError
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise MotionCtrlError(
            f"{path} is not a bone map of format {FORMAT_VERSION}; mend or remove it."
        ) from error
    return fields


def check_posture(bone_map: BoneMap, bones: Bones) -> str:
    """What is wrong with the rest pose, if anything. Animals' rigs use the same names."""
    shown = bone_map.shown()
    levels = [
        np.sum([bones.heads[shown[f"{side}_{joint}"]] for side in SIDES], axis=0)
        for joint in ("ankle", "hip", "shoulder")
    ]
    leg, back = np.diff(levels, axis=0)
    if normalize(leg) @ normalize(back) > UPRIGHT:
        return ""
    ends = f"from {shown['left_hip']!r} to {shown['left_shoulder']!r}"
    return f"does not look humanoid: at rest its back, {ends}, lies across its legs"


def _lacking(bone_map: BoneMap) -> list[str]:
    return [joint for joint in NEEDED if joint not in bone_map.bones]


@cache
def _shipped_maps() -> list[dict[str, Any]]:
    folder = files(f"{__package__.rpartition('.')[0]}.rigs").joinpath("maps")
    entries = sorted(folder.iterdir(), key=lambda entry: entry.name)
    templates = [json.loads(entry.read_text(encoding="utf-8")) for entry in entries]
    return [_both_sides(template, template["sides"]) for template in templates]


def _both_sides(value: Any, sides: list[str]) -> Any:
    """Every entry whose key has a *, and every such text in a list of bones, once for each side."""
    if not isinstance(value, dict):
        return value
    entries = {key: _both_sides(item, sides) for key, item in value.items() if "*" not in key}
    for side, mark in zip(SIDES, sides, strict=True):
        entries |= {
            key.replace("*", side): json.loads(json.dumps(item).replace("*", mark))
            for key, item in value.items()
            if "*" in key
        }
    if "resting" in value:
        entries["resting"] = [*{name.replace("*", mark): None for name in value["resting"] for mark in sides}]
    return entries


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _index(names: Iterable[str]) -> dict[str, str]:
    """Bones by their plain names, less the running number that some exporters add to every one."""
    stems = {name: re.sub(r"_\d+$", "", name) for name in names}
    numbered = sum(name != stem for name, stem in stems.items()) > 0.9 * len(stems)
    return {_plain(stem if numbered else name): name for name, stem in reversed(stems.items())}


def _applied(template: dict[str, Any], index: dict[str, str], bones: Bones) -> tuple[BoneMap, dict[str, str]]:
    """The template under the prefix that fits best, and the name that it looks for first for each joint."""
    choices = {
        joint: [names] if isinstance(names, str) else names for joint, names in template["bones"].items()
    }
    endings = [_plain(name) for joint in ("left_knee", "right_elbow") for name in choices[joint]]
    prefixes = {name.removesuffix(ending) for name in index for ending in endings if name.endswith(ending)}

    def matched(prefix: str) -> dict[str, str]:
        found = {
            joint: next(filter(None, (index.get(prefix + _plain(name)) for name in names)), "")
            for joint, names in choices.items()
        }
        return {joint: bone for bone, joint in {bone: joint for joint, bone in found.items() if bone}.items()}

    prefix = max(
        sorted(prefixes, key=lambda text: (len(text), text)) or [""], key=lambda text: len(matched(text))
    )

    def bone(name: str) -> str:
        return index.get(prefix + _plain(name), "") if name else ""

    def present(names: dict[str, str]) -> dict[str, str]:
        return {joint: bone(name) for joint, name in names.items() if bone(name)}

    limbs = {
        part: IkLimb(**{key: name if key.endswith("_switch") else bone(name) for key, name in limb.items()})
        for part, limb in template.get("limbs", {}).items()
    }
    bone_map = BoneMap(
        template["name"],
        matched(prefix) if "spine3" in choices else _with_spine(matched(prefix), bones),
        present(template.get("followers", {})),
        present(template.get("shown_by", {})),
        present(template.get("also", {})),
        tuple(filter(None, map(bone, template.get("resting", ())))),
        template.get("fingers", ""),
        {part: limb for part, limb in limbs.items() if limb.target and limb.switch_bone},
    )
    return bone_map, {joint: names[0] for joint, names in choices.items()}


def _with_spine(found: dict[str, str], bones: Bones) -> dict[str, str]:
    """The spine is whatever leads from the pelvis to the neck: its first, middle and last bones."""
    top = next(
        (found[joint] for joint in ("neck", "head", "left_collar", "left_shoulder") if joint in found), ""
    )
    if not top or "pelvis" not in found:
        return found
    # Some rigs call a bone the pelvis that carries the legs alone. The hips are the one above, that carries all.
    above = bones.parents[found["pelvis"]]
    if above and found["pelvis"] not in bones.ancestors(top) and above in bones.ancestors(top):
        apart, trunk = (
            np.linalg.norm(bones.heads[name] - bones.heads[found["pelvis"]]) for name in (above, top)
        )
        found = found | {"pelvis": above} if apart < trunk / 3 else found
    chain = bones.between(found["pelvis"], top)
    picks = {0: "spine1", len(chain) // 2: "spine2", len(chain) - 1: "spine3"} if chain else {}
    return found | {joint: chain[place] for place, joint in picks.items()}
