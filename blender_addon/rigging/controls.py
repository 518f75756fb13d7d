"""The bones that a clip is keyed on, and how each one follows the clip's joints."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..core import rotations as rot
from ..core.humanoid.bones import Bones
from ..core.humanoid.figure import FORWARD, Figure
from ..core.humanoid.maps import BoneMap, IkLimb
from ..core.parts import ARMS, OWNED
from ..core.reach import LIMBS
from ..core.skeleton import JOINT, NAMES, PARENTS
from .kinematics import Links, Posing

TRUNK = "torso"
PART_OF = {joint: part for part, names in OWNED.items() for joint in names} | {"pelvis": TRUNK}
TWIST_NAMES = re.compile("twist|roll", re.IGNORECASE)
STRAIGHT_LIMB = 0.02  # m; a knee or an elbow that stands out less than this hardly shows where it points

# From the joints' (frames, 22, 3, 3) turns, and the bones that are posed so far.
Rule = Callable[[np.ndarray, Posing], np.ndarray]


@dataclass(frozen=True)
class Control:
    part: str
    turn: Rule | None = None  # away from the rest pose, in the armature's space
    place: Rule | None = None  # of its head
    overruled: bool = False  # by an IK constraint, for which it is only the first guess


def _turn_of(joint: int) -> Rule:
    return lambda turns, _: turns[:, joint]


class Controls(dict[str, Control]):
    """By bone. `ik` holds the limbs that are moved by their IK controls, each with the pole or base in use."""

    def __init__(
        self, bones: Bones, bone_map: BoneMap, figure: Figure, links: Links, ik: dict[str, IkLimb]
    ) -> None:
        self.bones, self.map, self.figure, self.links, self.ik = bones, bone_map, figure, links, ik
        self.resting = list(bone_map.resting)
        for joint, bone in (*bone_map.bones.items(), *bone_map.also.items()):
            self[bone] = Control(PART_OF[joint], _turn_of(JOINT[joint]))
        if not any(
            limb.fk_switch for limb in bone_map.limbs.values()
        ):  # else the rig's mechanism sees to these
            self._add_bones_between()
            self._add_twist_bones()
        for joint, bone in bone_map.followers.items():
            if joint in bone_map.bones and not links[bone].constrained:
                self[bone] = Control(
                    PART_OF[joint], _turn_of(JOINT[joint]), _carried(bone_map.bones[joint], bones.heads[bone])
                )
        for part, limb in ik.items():
            self._add_ik(part, limb)

    def bone_of(self, joint: int) -> str:
        return self.map.bones.get(NAMES[joint], "")

    def carrier(self, joint: int) -> int:
        """The nearest joint above that has a bone."""
        while not self.bone_of(joint := PARENTS[joint]):
            pass
        return joint

    def _add_bones_between(self) -> None:
        """Extra spine and neck bones share the bend. A bone that hangs from the wrong parent is carried by keys."""
        for joint in sorted(self.figure.mapped)[1:]:
            above, bone = self.carrier(joint), self.bone_of(joint)
            between = [name for name in self.bones.between(self.bone_of(above), bone) if name not in self]
            if PART_OF[NAMES[joint]] == TRUNK:
                for number, name in enumerate(between, start=1):
                    self[name] = Control(TRUNK, _share_of(above, joint, number / (len(between) + 1)))
            else:
                self.resting += between
        for joint in sorted(self.figure.mapped)[1:]:
            bone, carrier = self.bone_of(joint), self.bone_of(self.carrier(joint))
            hangs_from = next((name for name in self.bones.ancestors(bone) if name in self), "")
            if hangs_from != carrier and (hangs_from in self.map.bones.values() or not hangs_from):
                self[bone] = Control(
                    self[bone].part, self[bone].turn, _carried(carrier, self.bones.heads[bone])
                )

    def _add_twist_bones(self) -> None:
        """Those beside a limb's chain spread a wrist's or a shoulder's twist along the limb."""
        for part, limb in LIMBS.items():
            for joint, below in pairwise(limb.joints):
                start, vector = self.figure.heads[joint], self.figure.heads[below] - self.figure.heads[joint]
                for name in self.bones.children[self.bone_of(joint)]:
                    is_free = (
                        name not in self and name not in self.resting and not self.links[name].constrained
                    )
                    if is_free and TWIST_NAMES.search(name):
                        share = float(
                            np.clip((self.bones.heads[name] - start) @ vector / (vector @ vector), 0, 1)
                        )
                        other, amount = (
                            (below, share) if joint == limb.middle else (PARENTS[joint], 1 - share)
                        )
                        self[name] = Control(part, _twisted(joint, other, rot.normalize(vector), amount))

    def _add_ik(self, part: str, controls: IkLimb) -> None:
        limb, heads = LIMBS[part], self.figure.heads
        toe = limb.end if part in ARMS else PARENTS.index(limb.end)
        for joint in {*limb.joints, toe}:
            bone = self.bone_of(joint)
            if controls.fk_switch and (joint != toe or controls.toe or part in ARMS):
                self.pop(bone, None)
            elif joint in (limb.top, limb.middle):
                self[bone] = Control(part, self[bone].turn, self[bone].place, overruled=True)
        upper, lower = np.diff(heads[limb.joints], axis=0)
        to_target = self.bones.heads[controls.target] - heads[limb.end]

        def target(turns: np.ndarray, posing: Posing) -> np.ndarray:
            reach = (
                turns[:, limb.top] @ upper + turns[:, limb.middle] @ lower + turns[:, limb.end] @ to_target
            )
            return self.top_of(part, posing) + self.figure.pose_scale * reach

        def plane(turns: np.ndarray, _: Posing) -> np.ndarray:
            return self._plane_turn(part, turns)

        self[controls.target] = Control(part, _turn_of(limb.end), target)
        if controls.toe:
            self[controls.toe] = Control(part, _turn_of(toe))
        if controls.pole:
            to_pole = self.bones.heads[controls.pole] - heads[limb.top]
            self[controls.pole] = Control(
                part, place=lambda turns, posing: self.top_of(part, posing) + plane(turns, posing) @ to_pole
            )
        elif controls.base:
            self[controls.base] = Control(part, plane, overruled=True)

    def top_of(self, part: str, posing: Posing) -> np.ndarray:
        """Where a limb's hip or shoulder is."""
        return posing.matrix(self.bone_of(LIMBS[part].top))[..., :3, 3]

    def bulge(self, part: str) -> np.ndarray:
        """The direction, at rest, in which a limb's knee or elbow stands out when it bends."""
        limb = LIMBS[part]
        upper, lower = np.diff(self.figure.heads[limb.joints], axis=0)
        usual = self.figure.rest_direction(limb.top, -FORWARD if part in ARMS else FORWARD)
        return rot.frame_of(upper + lower, upper + 1e-3 * self.figure.scale * usual)[:, 1]

    def _plane_turn(self, part: str, turns: np.ndarray) -> np.ndarray:
        """The rotation of the plane through the limb's three joints."""
        limb, bulge = LIMBS[part], self.bulge(part)
        upper, lower = np.diff(self.figure.heads[limb.joints], axis=0)
        middle, usual = turns[:, limb.top] @ upper, turns[:, limb.top] @ bulge
        along = rot.normalize(middle + turns[:, limb.middle] @ lower)
        out = middle - along * (middle * along).sum(-1, keepdims=True)
        ahead = (out * usual).sum(-1, keepdims=True)
        out += usual * np.maximum(STRAIGHT_LIMB * self.figure.scale - ahead, 0)
        return rot.frame_of(along, out) @ rot.frame_of(upper + lower, bulge).T


def _share_of(first: int, second: int, share: float) -> Rule:
    return lambda turns, _: rot.blend_matrices(turns[:, first], turns[:, second], share)


def _carried(carrier: str, point: np.ndarray) -> Rule:
    return lambda _, posing: posing.carried(carrier, point)


def _twisted(joint: int, other: int, axis: np.ndarray, amount: float) -> Rule:
    """The joint's turn, and then `amount` of the twist about `axis` that leads on to the other joint's."""

    def rule(turns: np.ndarray, _: Posing) -> np.ndarray:
        step = rot.matrix_to_quaternion(turns[:, joint].swapaxes(1, 2) @ turns[:, other])
        angles = np.unwrap(rot.wrap_angle(2 * np.arctan2(step[:, 1:] @ axis, step[:, 0])))
        return turns[:, joint] @ rot.axis_angle_to_matrix(amount * angles[:, None] * axis)

    return rule
