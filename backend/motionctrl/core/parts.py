"""The body parts that can be directed one by one, and the joints that each one owns."""

from collections.abc import Iterable

from .errors import MotionCtrlError
from .skeleton import joints

OWNED = {
    "left_arm": ("left_collar", "left_shoulder", "left_elbow", "left_wrist"),
    "right_arm": ("right_collar", "right_shoulder", "right_elbow", "right_wrist"),
    "left_leg": ("left_hip", "left_knee", "left_ankle", "left_foot"),
    "right_leg": ("right_hip", "right_knee", "right_ankle", "right_foot"),
    "torso": ("spine1", "spine2", "spine3", "neck", "head"),
}
ARMS, LEGS = ("left_arm", "right_arm"), ("left_leg", "right_leg")
WHOLE_BODY = tuple(OWNED)
GROUPS = {"upper_body": (*ARMS, "torso"), "lower_body": LEGS}


def parts_named(name: str) -> tuple[str, ...]:
    """ "left_arm", "Left arm" and "left-arm" are the same."""
    key = "_".join(name.lower().replace("-", " ").replace("_", " ").split())
    if key not in OWNED and key not in GROUPS:
        raise MotionCtrlError(f"Unknown part {name[:40]!r}; choose from {', '.join([*OWNED, *GROUPS])}.")
    return GROUPS.get(key, (key,))


def owns_root(parts: Iterable[str]) -> bool:
    return set(LEGS) <= set(parts)


def owned_joints(parts: Iterable[str]) -> list[int]:
    """The two legs together also own the pelvis."""
    parts = tuple(parts)
    return [0] * owns_root(parts) + joints(*(name for part in parts for name in OWNED[part]))
