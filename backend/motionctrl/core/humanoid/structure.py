"""Telling a humanoid's bones apart by their places and parents, whatever they are called."""

from itertools import combinations, takewhile

import numpy as np

from ..rotations import normalize
from .bones import Bones, nearest_axis

# In shares of the skeleton's height.
OFF_CENTRE = 0.02
ON_THE_FLOOR = 0.12
MIRROR_SLACK = 0.08
MAX_CHAIN = 16  # bones of one limb that are considered


class NotHumanoid(Exception):
    """Says what was not found."""


class FourLegged(NotHumanoid):
    pass


def map_by_structure(bones: Bones, up: np.ndarray) -> dict[str, str]:
    """Joints to bones, all but the spine's. The character stands upright, facing any way."""
    if len(bones.parents) < 11:
        listed = ", ".join(map(repr, bones.parents)) or "none"
        raise NotHumanoid(
            f"a pelvis, thighs, shins, feet, upper arms and forearms take more bones than {listed}"
        )
    body = Body(_deforming_part(bones), nearest_axis(up))
    legs = [body.leg(side) for side in (1, -1)]
    arms = [body.arm(side, [*legs[0].values(), *legs[1].values()]) for side in (1, -1)]
    if np.cross(body.up, body.forward(legs)) @ body.side < 0:
        legs.reverse()
        arms.reverse()
    found = {
        f"{side}_{joint}": bone
        for side, leg, arm in zip(("left", "right"), legs, arms, strict=True)
        for joint, bone in (leg | arm).items()
    }
    return found | body.trunk(found)


def _deforming_part(bones: Bones) -> Bones:
    """Without controls that lead to no deforming bone."""
    kept = {name for bone in bones.deforming for name in (bone, *bones.ancestors(bone))} or set(bones.parents)
    parents = {name: parent for name, parent in bones.parents.items() if name in kept}
    return Bones(parents, bones.heads, bones.tails, bones.deforming)


def _mirror_gaps(heads: np.ndarray, normal: np.ndarray, offset: float) -> np.ndarray:
    """How far each bone's mirror image in a plane lies from the nearest bone."""
    mirrored = heads - 2 * np.outer(heads @ normal - offset, normal)
    return np.linalg.norm(mirrored[:, None] - heads, axis=-1).min(1)


class Body:
    def __init__(self, bones: Bones, up: np.ndarray) -> None:
        self.bones, self.up = bones, up
        heads = np.array([bones.heads[name] for name in bones.parents])
        self.floor, self.size = (heads @ up).min(), max(np.ptp(heads @ up), 1e-9)
        self.side, self.centre = self._mirror_plane(heads)
        self.paired = self._paired(heads)
        self.families = {name: [name, *bones.descendants(name)] for name in bones.parents}
        self.leanings = {
            name: np.mean([self.across(n) for n in family]) for name, family in self.families.items()
        }

    def height(self, name: str) -> float:
        return (self.bones.heads[name] @ self.up - self.floor) / self.size

    def across(self, name: str) -> float:
        return (self.bones.heads[name] @ self.side - self.centre) / self.size

    def _mirror_plane(self, heads: np.ndarray) -> tuple[np.ndarray, float]:
        """Of the planes between sibling bones' families, the one in which the skeleton mirrors best."""
        ends = {
            name: np.mean([self.bones.heads[n] for n in (name, *self.bones.descendants(name))], axis=0)
            for name in self.bones.parents
            if len(self.bones.children[self.bones.parents[name]]) > 1 and self.bones.children[name]
        }
        pairs = [
            (ends[a], ends[b])
            for a, b in combinations(ends, 2)
            if self.bones.parents[a] == self.bones.parents[b]
            and abs((ends[a] - ends[b]) @ self.up) < MIRROR_SLACK * self.size
        ]
        widest = sorted(pairs, key=lambda pair: -np.linalg.norm(pair[0] - pair[1]))[:12]
        normals = [normalize(a - b - (a - b) @ self.up * self.up) for a, b in widest]
        planes = [
            (normal, float(normal @ (a + b) / 2)) for normal, (a, b) in zip(normals, widest, strict=True)
        ]
        if not planes:
            raise NotHumanoid(f"no bone under {self.bones.children[''][0]!r} has a left and a right limb")

        return min(planes, key=lambda plane: np.median(_mirror_gaps(heads, *plane)))

    def _paired(self, heads: np.ndarray) -> set[str]:
        """The bones that have a mirror image, unlike a weapon. All of them, if the rig rests in a lopsided pose."""
        gaps = _mirror_gaps(heads, self.side, self.centre) / self.size
        paired = {name for name, gap in zip(self.bones.parents, gaps, strict=True) if gap < MIRROR_SLACK / 2}
        return paired if len(paired) > 0.7 * len(heads) else set(self.bones.parents)

    def _limbs(self, side: int) -> list[str]:
        """The top bones of the chains that leave the trunk on one side."""
        sided = {
            name
            for name, family in self.families.items()
            if side * self.leanings[name] > OFF_CENTRE
            and min(side * self.across(n) for n in family) > -OFF_CENTRE
        }
        return [
            name for name in self.bones.parents if name in sided and self.bones.parents[name] not in sided
        ]

    def _path(self, top: str, end: str) -> list[str]:
        line = [end, *self.bones.ancestors(end)]
        return line[line.index(top) :: -1][:MAX_CHAIN]

    def _length(self, path: list[str]) -> float:
        return (
            np.linalg.norm(np.diff([self.bones.heads[name] for name in path], axis=0), axis=-1).sum()
            / self.size
        )

    def _longest_path(self, top: str) -> list[str]:
        ends = [name for name in self.families[top] if not self.bones.children[name]]
        paths = [self._path(top, end) for end in ends]
        return max(
            ([top, *takewhile(self.paired.__contains__, path[1:])] for path in paths), key=self._length
        )

    def _loose_foot(self, shin: str) -> list[str]:
        """A foot that hangs from another bone, as in many game rigs, but starts where the shin ends."""
        end = self.bones.tails[shin]
        near = [
            name
            for name in self.bones.parents
            if name != shin and np.linalg.norm(self.bones.heads[name] - end) < OFF_CENTRE * self.size
        ]
        return max(map(self._longest_path, near), key=len, default=[])

    def leg(self, side: int) -> dict[str, str]:
        paths = [self._longest_path(top) for top in self._limbs(side)]
        paths = [
            path + self._loose_foot(path[-1]) if self.height(path[-1]) > ON_THE_FLOOR else path
            for path in paths
        ]
        paths = [
            path
            for path in paths
            if len(path) >= 3 and min(map(self.height, path)) < ON_THE_FLOOR < self.height(path[0])
        ]
        if not paths:
            raise NotHumanoid("no chain of a thigh, a shin and a foot reaches the floor on each side")
        path = min(
            paths, key=lambda path: (min(map(self.height, path)) > OFF_CENTRE, self.height(path[0]) > 0.7)
        )

        def cost(joints: tuple[str, ...]) -> float:
            hip, knee, ankle = joints
            leg, spare = self.height(hip) - self.height(ankle), max(self.height(ankle), 0)
            upright = leg / max(self._length([hip, knee, ankle]), 1e-9)
            return (
                self._unevenness(joints)
                + 6 * abs(spare / max(leg, 1e-9) - 0.08)
                + 2 * (max(map(self.height, path)) - self.height(hip)) / max(leg, 1e-9)
                + 6 * (1 - upright)
            )

        hip, knee, ankle = min(combinations(path, 3), key=cost)
        return {"hip": hip, "knee": knee, "ankle": ankle} | self._toe(path[path.index(ankle) :])

    def _toe(self, foot: list[str]) -> dict[str, str]:
        toes = [name for name in foot[1:] if self._length([foot[0], name]) > OFF_CENTRE]
        return {"foot": toes[0]} if toes else {}

    def arm(self, side: int, legs: list[str]) -> dict[str, str]:
        hip = max(legs[0], legs[len(legs) // 2], key=lambda name: side * self.across(name))
        tops = [top for top in self._limbs(side) if not set(legs) & set(self.families[top])]
        paths = [path for path in map(self._longest_path, tops) if len(path) >= 2]
        paths = [path for path in paths if self._length([hip, path[0]]) > OFF_CENTRE]  # not a leg's double
        if low := [
            path[0] for path in paths if len(path) > 2 and min(map(self.height, path)) < ON_THE_FLOOR / 2
        ]:
            raise FourLegged(f"it stands on more than two legs, among them {hip!r} and {low[0]!r}")
        paths = [path for path in paths if self.height(path[0]) > self.height(hip) + ON_THE_FLOOR]
        if not paths:
            raise NotHumanoid(f"no upper arm and forearm lie above {hip!r} on each side")

        def likeness(path: list[str]) -> float:
            """Wings, hair and capes are long too, but have no fingers and lie further back or higher up."""
            fingers = max(len(self._fingers(name)) for name in path[1:])
            depth = (
                np.cross(self.up, self.side) @ (self.bones.heads[path[1]] - self.bones.heads[hip]) / self.size
            )
            return min(self._length(path), 0.4) + 0.05 * min(fingers, 3) - abs(depth)

        path = max(paths, key=likeness)
        hand = max(path[1:], key=lambda name: len(self._fingers(name)))
        if len(self._fingers(hand)) >= 3 and path.index(hand) >= 2:  # whatever it holds is no part of the arm
            path = path[: path.index(hand) + 1]
        if len(path) == 2:
            return {"shoulder": path[0], "elbow": path[1]}

        def cost(joints: tuple[str, ...]) -> float:
            shoulder, _, wrist = joints
            arm = max(self._length(list(joints)), 1e-9)
            hand = self._length(path[path.index(wrist) :])
            return (
                self._unevenness(joints)
                + 3 * abs(abs(self.across(shoulder)) / arm - 0.36)
                + 2 * max(hand / arm - 0.3, 0)
                - 0.6 * (len(self._fingers(wrist)) > 1)
            )

        shoulder, elbow, wrist = min(combinations(path, 3), key=cost)
        collar = {"collar": path[path.index(shoulder) - 1]} if shoulder != path[0] else {}
        return collar | {"shoulder": shoulder, "elbow": elbow, "wrist": wrist}

    def _fingers(self, name: str) -> list[str]:
        return [child for child in self.bones.children[name] if self.bones.children[child]]

    def _unevenness(self, joints: tuple[str, ...]) -> float:
        upper, lower = (max(self._length(list(pair)), 1e-9) for pair in (joints[:2], joints[1:]))
        return abs(np.log(upper / lower))

    def forward(self, legs: list[dict[str, str]]) -> np.ndarray:
        """Where the toes point; failing that, where the knees bend and the feet's tails lie."""
        heads, tails = self.bones.heads, self.bones.tails
        return np.sum(
            [
                heads[leg["foot"]] - heads[leg["ankle"]]
                if "foot" in leg
                else tails[leg["ankle"]]
                - 1.5 * heads[leg["ankle"]]
                + heads[leg["knee"]]
                - heads[leg["hip"]] / 2
                for leg in legs
            ],
            axis=0,
        )

    def trunk(self, limbs: dict[str, str]) -> dict[str, str]:
        def shared(*joints: str) -> list[str]:
            first, *others = (self.bones.ancestors(limbs[joint]) for joint in joints)
            return [name for name in first if all(name in line for line in others)]

        chests, hips = shared("left_shoulder", "right_shoulder"), shared("left_hip", "right_hip")
        if not chests or not hips or hips[0] == chests[0]:
            raise NotHumanoid(f"no pelvis and spine join {limbs['left_hip']!r} to {limbs['left_shoulder']!r}")
        level = self.height(limbs["left_hip"])
        # The highest bone in the hierarchy that lies at the hips: a root on the floor is not the pelvis.
        at_hips = [name for name in hips if abs(self.height(name) - level) < ON_THE_FLOOR]
        carriers = [
            name for name in at_hips if name in chests and self.height(name) < level + ON_THE_FLOOR / 2
        ]
        return {"pelvis": (carriers or at_hips or hips)[0]} | self._neck(chests[0], limbs)

    def _neck(self, chest: str, limbs: dict[str, str]) -> dict[str, str]:
        central = [
            name
            for name in self.families[chest][1:]
            if abs(self.across(name)) < OFF_CENTRE and not set(limbs.values()) & set(self.families[name])
        ]
        top = max(central, key=self.height, default=chest)
        if self.height(top) < self.height(limbs["left_shoulder"]) - OFF_CENTRE:
            return {}
        path = self._path(chest, top)
        # Some rigs hang the collars from the neck, and others from a bone well below the top of the spine.
        level = self.height(limbs["left_shoulder"]) - OFF_CENTRE
        path = [name for name in path if self.height(name) > level and (name != chest or len(path) > 1)]
        if not path:
            return {}

        def skull(name: str) -> tuple[bool, float]:
            """The head carries the face, or else is the longest bone."""
            return len(self.bones.children[name]) > 1, self._length(path[path.index(name) :][:2])

        marked = len(path) > 2 and self._length(path[-2:]) > 1.3 * self._length(path[-3:-1])
        head = max(path[1:-1], key=skull) if marked or any(skull(n)[0] for n in path[1:-1]) else path[-1]
        # A face's own top bone can start where the head does.
        head = next(name for name in path if self._length([name, head]) < OFF_CENTRE / 4)
        return {"head": head} | ({"neck": path[0]} if head != path[0] else {})
