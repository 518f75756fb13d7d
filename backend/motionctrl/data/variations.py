"""Altered copies of the examples, so that a long run learns to follow plans and not to recall clips."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from motionctrl.core import rotations as rot
from motionctrl.core.blending import mix
from motionctrl.core.clip import Clip
from motionctrl.core.parts import ARMS, owned_joints
from motionctrl.core.skeleton import JOINT, NAMES
from motionctrl.data import splicing
from motionctrl.data.examples import Example
from motionctrl.data.labels import Source

SHARE = 1.2  # of the training, against 1 for the examples themselves
EVENNESS = 0.35  # 0 draws examples by their weights, and 1 draws all alike
CONTEXT = 22  # frames that are kept before a window
MOST_PACE = 1.2
# Degrees by which a joint's bearing typically differs from one person to the next. Legs stay, for the feet's sake.
_BEARING = {"spine1": 1.5, "spine2": 1.5, "spine3": 1.5, "neck": 3, "head": 4}
_BEARING |= {"collar": 2.5, "shoulder": 4, "elbow": 5, "wrist": 7}
BEARING = np.radians([_BEARING.get(name.rpartition("_")[2], 0) for name in NAMES])
GRAFTED_SHARE = 0.3
GRAFTS = (ARMS, ARMS[:1], ARMS[1:], ARMS[1:])
UPRIGHT = 0.75  # of the chest's up direction


def varied(
    sources: list[Source], examples: list[Example], count: int, seed: int = 0
) -> Iterator[tuple[Source, Example]]:
    """Each has another pace and bearing, and some have another example's arms. Its example is numbered 0."""
    chance = np.random.default_rng(seed)
    weights = np.array([example.weight for example in examples])
    odds = weights ** (1 - EVENNESS)
    bodies, donors = (chance.choice(len(examples), count, p=each / each.sum()) for each in (odds, weights))
    for body, donor in zip(bodies, donors, strict=True):
        example, (start, end) = examples[body], examples[body].window
        lead, pace = min(start, CONTEXT), MOST_PACE ** chance.uniform(-1, 1)
        clip = splicing.at_speed(sources[example.source].clip[start - lead : end], pace)
        arms = sources[examples[donor].source].clip[slice(*examples[donor].window)]
        if chance.random() < GRAFTED_SHARE and _is_upright(clip) and _is_upright(arms):
            joints = owned_joints(GRAFTS[chance.integers(len(GRAFTS))])
            clip = mix(clip, splicing.to_and_fro(arms, len(clip)), np.ones(len(clip)), joints)
            example = replace(example, action=None)
        turns = rot.axis_angle_to_quaternion(chance.standard_normal((len(BEARING), 3)) * BEARING[:, None])
        yield (
            Source(sources[example.source].name, Clip(rot.multiply(clip.rotations, turns), clip.pelvis)),
            replace(
                example, source=0, window=(round(lead / pace), len(clip)), weight=SHARE / count, altered=True
            ),
        )


def _is_upright(clip: Clip) -> bool:
    return bool(clip[::5].world_matrices[:, JOINT["spine3"], 1, 1].min() > UPRIGHT)
