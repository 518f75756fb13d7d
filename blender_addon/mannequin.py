"""The mannequin's shape: smooth shells over ball joints, in the skeleton's space (Y up, facing +Z)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .core.rotations import normalize
from .core.signals import smooth
from .core.skeleton import JOINT, JOINT_COUNT, MIRRORED, rest_positions

COLOURS = {"MotionCtrl Shell": (0.78, 0.47, 0.22, 1.0), "MotionCtrl Joints": (0.035, 0.04, 0.05, 1.0)}
SHELL, DARK = 0, 1
X, Y, Z = np.eye(3)

# A shell's cross-section: its share of the way along, half its width and depth, and its shift in depth.
Section = tuple[float, float, float, float]


@dataclass
class Surface:
    vertices: np.ndarray
    faces: list[list[int]]
    materials: list[int]  # a face
    weights: np.ndarray  # (vertices, 22)

    def mirrored(self) -> "Surface":
        return Surface(
            self.vertices * [-1, 1, 1],
            [face[::-1] for face in self.faces],
            self.materials,
            self.weights[:, MIRRORED],
        )


def build_mannequin() -> Surface:
    at = {name: rest_positions()[joint] for name, joint in JOINT.items()}
    left = [*_leg(at), *_arm(at), *_hand(at["left_wrist"])]
    pieces = [*_trunk(at), *_head(at), *left, *(piece.mirrored() for piece in left)]
    starts = np.cumsum([0] + [len(piece.vertices) for piece in pieces]).tolist()
    return Surface(
        np.concatenate([piece.vertices for piece in pieces]),
        [
            [start + corner for corner in face]
            for start, piece in zip(starts, pieces, strict=False)
            for face in piece.faces
        ],
        [material for piece in pieces for material in piece.materials],
        np.concatenate([piece.weights for piece in pieces]),
    )


def _trunk(at: dict[str, np.ndarray]) -> list[Surface]:
    pelvis, neck = at["pelvis"], at["neck"]
    hips = [(0, 0.035, 0.05, 0), (0.3, 0.125, 0.1, -0.008), (0.65, 0.155, 0.11, -0.008), (1, 0.125, 0.085, 0)]
    waist = [(0, 0.11, 0.078, 0), (0.5, 0.108, 0.078, 0.004), (1, 0.12, 0.085, 0)]
    chest = [
        (0, 0.115, 0.085, 0),
        (0.25, 0.14, 0.105, 0.005),
        (0.55, 0.168, 0.118, 0.01),
        (0.82, 0.175, 0.092, -0.002),
        (1, 0.07, 0.05, -0.012),
    ]
    middle = _shell(pelvis + 0.03 * Y - 0.012 * Z, at["spine3"] + 0.02 * Z, waist, "spine1", DARK)
    upper = _shell(
        at["spine2"] - 0.06 * Y + 0.012 * Z, neck + 0.02 * Y + 0.03 * Z, chest, "spine3", squareness=2.5
    )
    spine = {
        name: at[name][1] + rise
        for name, rise in (("pelvis", 0.07), ("spine1", 0.04), ("spine2", 0.0), ("spine3", 0.04))
    }
    for piece in (middle, upper):
        piece.weights[:] = 0
        for name, alone in zip(spine, np.eye(len(spine)), strict=True):
            piece.weights[:, JOINT[name]] = np.interp(piece.vertices[:, 1], list(spine.values()), alone)
    return [
        _shell(
            pelvis - 0.145 * Y - 0.012 * Z, pelvis + 0.085 * Y - 0.012 * Z, hips, "pelvis", squareness=2.3
        ),
        middle,
        upper,
    ]


def _head(at: dict[str, np.ndarray]) -> list[Surface]:
    head = at["head"]
    skull = [
        (0, 0.03, 0.03, 0.04),
        (0.2, 0.062, 0.076, 0.014),
        (0.5, 0.08, 0.1, 0),
        (0.75, 0.078, 0.096, -0.004),
        (1, 0.04, 0.052, -0.006),
    ]
    visor = [
        (0, 0.008, 0.012, -0.022),
        (0.2, 0.017, 0.03, -0.004),
        (0.5, 0.018, 0.036, 0.002),
        (0.8, 0.017, 0.03, -0.004),
        (1, 0.008, 0.012, -0.022),
    ]
    eyes = head + 0.078 * Y + 0.069 * Z
    return [
        _shell(
            at["neck"] - 0.03 * Y + 0.012 * Z,
            head + 0.02 * Y - 0.015 * Z,
            [(0, 0.048, 0.048, 0), (1, 0.038, 0.04, 0)],
            "neck",
            DARK,
        ),
        _shell(head - 0.045 * Y, head + 0.185 * Y, skull, "head"),
        _shell(eyes - 0.075 * X, eyes + 0.075 * X, visor, "head", DARK),
    ]


def _leg(at: dict[str, np.ndarray]) -> list[Surface]:
    hip, knee, ankle, toe = (at[f"left_{name}"] for name in ("hip", "knee", "ankle", "foot"))
    thigh = [
        (0, 0.066, 0.074, 0),
        (0.25, 0.077, 0.088, 0.004),
        (0.65, 0.063, 0.071, 0.006),
        (1, 0.047, 0.052, 0),
    ]
    shin = [
        (0, 0.045, 0.049, 0),
        (0.28, 0.054, 0.062, -0.01),
        (0.7, 0.036, 0.04, -0.003),
        (1, 0.029, 0.032, 0),
    ]
    foot = [
        (0, 0.028, 0.028, 0.03),
        (0.3, 0.038, 0.042, 0.042),
        (0.65, 0.043, 0.032, 0.032),
        (1, 0.047, 0.021, 0.021),
    ]
    toes = [(0, 0.046, 0.02, 0.02), (0.6, 0.043, 0.017, 0.017), (1, 0.03, 0.012, 0.014)]
    sole = np.array([1, 0, 1])
    return [
        _ball(hip + 0.015 * X, 0.072, "left_hip"),
        _shell(hip + 0.024 * X - 0.012 * Y, knee + 0.018 * Y, thigh, "left_hip"),
        _ball(knee, 0.047, "left_knee"),
        _shell(knee - 0.018 * Y, ankle + 0.018 * Y, shin, "left_knee"),
        _ball(ankle, 0.032, "left_ankle"),
        _shell((ankle - 0.06 * Z - 0.01 * X) * sole, toe * sole, foot, "left_ankle", depth=Y, squareness=3),
        _shell(
            (toe - 0.012 * Z) * sole,
            (toe + 0.072 * Z + 0.006 * X) * sole,
            toes,
            "left_foot",
            depth=Y,
            squareness=3,
        ),
    ]


def _arm(at: dict[str, np.ndarray]) -> list[Surface]:
    shoulder, elbow, wrist = (at[f"left_{name}"] for name in ("shoulder", "elbow", "wrist"))
    upper = [(0, 0.05, 0.052, 0), (0.2, 0.055, 0.056, 0), (0.6, 0.043, 0.046, 0), (1, 0.035, 0.036, 0)]
    lower = [(0, 0.034, 0.035, 0), (0.28, 0.039, 0.043, 0), (1, 0.02, 0.026, 0)]
    return [
        _shell(at["left_collar"], shoulder, [(0, 0.05, 0.055, 0), (1, 0.045, 0.048, 0)], "left_collar", DARK),
        _ball(shoulder, 0.05, "left_shoulder"),
        _shell(shoulder - 0.012 * X, elbow - 0.014 * X, upper, "left_shoulder"),
        _ball(elbow, 0.034, "left_elbow"),
        _shell(elbow + 0.014 * X, wrist - 0.01 * X, lower, "left_elbow"),
        _ball(wrist, 0.022, "left_wrist"),
    ]


def _hand(wrist: np.ndarray) -> list[Surface]:
    """Palm down, with relaxed fingers."""

    def digit(points: list[np.ndarray], radius: float) -> list[Surface]:
        bones = zip(points, points[1:], (radius, 0.9 * radius), strict=False)
        return [
            _shell(
                a - 0.1 * (b - a),
                b + 0.1 * (b - a),
                [(0, r, r, 0), (1, 0.88 * r, 0.88 * r, 0)],
                "left_wrist",
                depth=Y,
                sides=8,
            )
            for a, b, r in bones
        ]

    palm = [(0, 0.017, 0.026, 0), (0.45, 0.017, 0.041, 0.002), (1, 0.012, 0.042, 0)]
    pieces = [_shell(wrist + 0.008 * X, wrist + 0.1 * X, palm, "left_wrist", squareness=3)]
    for across, length in ((0.03, 0.043), (0.01, 0.047), (-0.01, 0.044), (-0.03, 0.035)):
        knuckle = wrist + 0.092 * X + across * Z
        middle = knuckle + length * (0.96 * X - 0.26 * Y)
        pieces += digit([knuckle, middle, middle + length * (0.72 * X - 0.6 * Y)], 0.0102)
    base = wrist + 0.028 * X + 0.022 * Z - 0.006 * Y
    return pieces + digit(
        [base, base + np.array([0.03, -0.014, 0.028]), base + np.array([0.064, -0.026, 0.038])], 0.013
    )


def _ball(centre: np.ndarray, radius: float, joint: str) -> Surface:
    sections = [(0, radius, radius, 0.0), (1, radius, radius, 0.0)]
    return _shell(centre - radius * Y, centre + radius * Y, sections, joint, DARK, rounding=1.0)


def _shell(
    start: np.ndarray,
    end: np.ndarray,
    sections: Sequence[Section],
    joint: str,
    material: int = SHELL,
    depth: np.ndarray = Z,
    squareness: float = 2.0,
    rounding: float = 0.14,
    sides: int = 20,
) -> Surface:
    """A closed, rounded tube through `sections`, rigid on `joint`. Its ends are domed over `rounding` of its length."""
    along = normalize(end - start)
    across = normalize(np.cross(depth, along))
    depth = np.cross(along, across)
    shares = (1 - np.cos(np.linspace(0, np.pi, sides + 1)[1:-1])) / 2
    fine, table = np.linspace(0, 1, 101), np.array(sections)
    width, thickness, shift = (
        np.interp(shares, fine, smooth(np.interp(fine, table[:, 0], column), 12)) for column in table.T[1:]
    )
    dome = np.sqrt(1 - (1 - np.minimum(2 * np.minimum(shares, 1 - shares) / rounding, 1)) ** 2)
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    cos, sin = (np.sign(wave) * abs(wave) ** (2 / squareness) for wave in (np.cos(angles), np.sin(angles)))
    centres = start + shares[:, None] * (end - start) + shift[:, None] * depth
    rings = (
        centres[:, None]
        + np.outer(width * dome, cos)[..., None] * across
        + np.outer(thickness * dome, sin)[..., None] * depth
    )
    vertices = np.concatenate([rings.reshape(-1, 3), [start + shift[0] * depth, end + shift[-1] * depth]])

    grid = np.arange(len(shares) * sides).reshape(-1, sides)
    beside = np.roll(grid, -1, axis=1)
    faces = np.stack([grid[:-1], beside[:-1], beside[1:], grid[1:]], axis=-1).reshape(-1, 4).tolist()
    faces += [[b, a, grid.size] for a, b in zip(grid[0].tolist(), beside[0].tolist(), strict=True)]
    faces += [[a, b, grid.size + 1] for a, b in zip(grid[-1].tolist(), beside[-1].tolist(), strict=True)]
    return Surface(
        vertices,
        faces,
        [material] * len(faces),
        np.tile(np.eye(JOINT_COUNT)[JOINT[joint]], (len(vertices), 1)),
    )
