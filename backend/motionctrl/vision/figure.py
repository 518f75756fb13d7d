"""A person of random build and clothes, as coloured points that ride on the skeleton."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from motionctrl.core.rotations import normalize
from motionctrl.core.skeleton import JOINT, rest_positions

SPACING = 0.0105  # m between points
DARKEST_SKIN, LIGHTEST_SKIN = np.array([0.3, 0.19, 0.13]), np.array([0.93, 0.75, 0.65])

# A rounded tube: its joint, its ends from that joint, its radii along the way, and its width over its depth.
_TRUNK = [
    ("pelvis", (0, -0.05, -0.015), (0, 0.06, -0.01), (0.115, 0.105), 1.42),
    ("spine1", (0, -0.03, 0.03), (0, 0.1, 0.04), (0.105, 0.105), 1.38),
    ("spine3", (0, -0.06, 0.01), (0, 0.105, -0.01), (0.107, 0.115, 0.1), 1.42),
    ("neck", (0, 0, 0.005), (0, 0.1, 0.025), (0.052, 0.048), 1),
    ("head", (0, 0.03, 0.015), (0, 0.085, -0.005), (0.078, 0.098), 0.82),
    ("head", (0, 0.06, 0.09), (0, 0.035, 0.102), (0.01, 0.015), 1),
]
_LEFT = [
    ("collar", (-0.03, 0.06, -0.01), (0.11, 0.04, -0.015), (0.052, 0.052), 1),
    ("shoulder", (0, -0.005, 0), (0.26, -0.015, -0.025), (0.055, 0.05, 0.041), 1),
    ("elbow", (0, 0, 0), (0.265, 0.01, -0.005), (0.041, 0.042, 0.033, 0.026), 1),
    ("wrist", (0.04, 0, 0), (0.13, -0.015, 0), (0.032, 0.034, 0.02), 1),
    ("hip", (0.02, 0, 0), (0.04, -0.385, 0), (0.092, 0.08, 0.058), 1),
    ("knee", (0, 0, 0), (-0.015, -0.425, -0.035), (0.056, 0.059, 0.046, 0.036), 1),
    ("ankle", (0, -0.035, -0.015), (0.04, -0.055, 0.165), (0.045, 0.04, 0.026), 1.2),
]


@dataclass(frozen=True)
class Tube:
    joint: str
    core: np.ndarray  # (points, 3) on its axis, from its joint
    flesh: np.ndarray  # (points, 3) from there to the surface
    normals: np.ndarray


@dataclass(frozen=True)
class Piece:
    joint: int
    points: np.ndarray  # (points, 3) from its joint
    normals: np.ndarray
    colours: np.ndarray


def dressed_figure(chance: np.random.Generator) -> list[Piece]:
    outfit, girth, belly = _Outfit(chance), chance.uniform(0.85, 1.22), chance.uniform(0.95, 1.15)
    pieces = []
    for tube in _tubes():
        kind = tube.joint.rpartition("_")[2]
        rest = rest_positions()[JOINT[tube.joint]].astype(np.float32)
        colours, cloth = outfit.on(kind, tube.core + tube.flesh + rest)
        swell = 1 if kind in ("head", "ankle") else girth * (belly if "spine" in kind else 1)
        points = tube.core + swell * tube.flesh + outfit.looseness * cloth[:, None] * tube.normals
        folds = np.sin((points + rest) @ outfit.folds + 2 * np.sin((points + rest) @ outfit.folds.T / 2))
        normals = tube.normals + outfit.creasing * cloth[:, None] * folds
        pieces.append(
            Piece(JOINT[tube.joint], *(each.astype(np.float32) for each in (points, normals, colours)))
        )
    return pieces


def dye(chance: np.random.Generator) -> np.ndarray:
    """An everyday colour: mostly dull, and often near black or white."""
    tint = (chance.random(3) - 0.5) * chance.random() ** 1.5
    return np.clip(chance.beta(0.8, 1.1) + tint, 0.03, 0.97)


class _Outfit:
    def __init__(self, chance: np.random.Generator) -> None:
        self.skin = DARKEST_SKIN + (LIGHTEST_SKIN - DARKEST_SKIN) * chance.random()
        self.hair = np.array([0.75, 0.6, 0.4]) * chance.random() ** 4 + 0.04
        self.shirt, self.print = dye(chance), dye(chance)
        self.trousers, self.shoes = dye(chance) * chance.uniform(0.3, 1), dye(chance) * chance.uniform(0.3, 1)
        self.sleeve = chance.choice([0.18, 0.33, 0.4, 0.55, 0.7, 0.7])  # m from the middle of the body
        self.hem, self.cuff = chance.uniform(-0.16, 0.1), chance.choice([-0.3, -0.45, -0.88, -0.88, -0.88])
        self.nape = chance.choice([0.5, 0.5, 0.53, 0.3])  # how low the hair hangs
        self.weave = chance.normal(0, 45, (3, 2)) * [[0.4], [1], [0.4]] * (chance.random() < 0.3)
        self.folds = chance.normal(0, 35, (3, 3)).astype(np.float32)
        self.creasing, self.looseness = chance.uniform(0.05, 0.4), chance.uniform(0, 0.016)

    def on(self, kind: str, rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The colours at (points, 3) places on the resting body, from the pelvis, and which are cloth."""
        x, y, z = (rest - rest_positions()[0]).T
        colours = np.tile(self.shoes if kind == "ankle" else self.skin, (len(rest), 1))
        if kind in ("head", "neck"):
            colours[(y > 0.66 + 1.0 * (z - 0.035)) | ((z < -0.02) & (y > self.nape + 0.08))] = self.hair
            eyes = (abs(abs(x) - 0.032) < 0.015) & (abs(y - 0.695) < 0.009)
            colours[(z > 0.05) & (eyes | ((abs(x) < 0.024) & (abs(y - 0.625) < 0.006)))] *= 0.45
        if kind in ("head", "neck", "wrist", "ankle"):
            return colours, np.zeros(len(rest), bool)
        shirt, trousers = (y > self.hem) & (abs(x) < self.sleeve), (y <= self.hem) & (y > self.cuff)
        colours[shirt], colours[trousers] = self.shirt, self.trousers
        colours[shirt & (np.sin(rest @ self.weave).sum(1) > 0.6)] = self.print
        return colours, shirt | trousers


@cache
def _tubes() -> list[Tube]:
    tubes = [_tube(*row) for row in _TRUNK]
    for name, start, end, radii, width in _LEFT:
        left = _tube(f"left_{name}", start, end, radii, width)
        mirrored = (each * np.array([-1, 1, 1], np.float32) for each in (left.core, left.flesh, left.normals))
        tubes += [left, Tube(f"right_{name}", *mirrored)]
    return tubes


def _tube(joint: str, start: tuple, end: tuple, radii: tuple, width: float) -> Tube:
    """Points on one spiral from pole to pole, which spreads them evenly."""
    axis, widest = np.subtract(end, start), max(radii)
    length = float(np.linalg.norm(axis))
    count = round(2 * np.pi * widest * width * (length + 2 * widest) / SPACING**2)
    along, around = np.linspace(-widest, length + widest, count), np.arange(count) * np.pi * (3 - 5**0.5)
    share = np.clip(along / length, 0, 1)
    rise = np.clip((along - share * length) / widest, -1, 1)
    first = normalize(np.cross(axis, [0.1, 0.2, 1]))
    ring = np.outer(np.cos(around), first) + np.outer(np.sin(around), np.cross(axis / length, first))
    outward = ring * np.sqrt(1 - rise**2)[:, None] + np.outer(rise, axis / length)
    radius = np.interp(share, np.linspace(0, 1, len(radii)), radii)[:, None]
    columns = (
        start + np.outer(share, axis),
        outward * radius * [width, 1, 1],
        normalize(outward / [width, 1, 1]),
    )
    return Tube(joint, *(column.astype(np.float32) for column in columns))
