"""Requests and results as the plain values that msgpack carries, checked against their annotations."""

import dataclasses
import types
import typing
from typing import Any

import numpy as np

from .clip import Clip
from .errors import MotionCtrlError
from .requests import check_rate
from .skeleton import JOINT_COUNT

ARRAY_TYPE = "<f8"
MAX_METRES = 1e6


def to_wire(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: to_wire(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, np.ndarray):
        return {"dtype": ARRAY_TYPE, "shape": list(value.shape), "data": value.astype(ARRAY_TYPE).tobytes()}
    if isinstance(value, tuple | list):
        return [to_wire(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def from_wire(kind: Any, value: Any, name: str = "the message") -> Any:
    """`value` as the type `kind`, or an error that names the field that does not fit."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        return None if value is None else from_wire(arguments[0], value, name)
    if origin is tuple:
        return tuple(from_wire(arguments[0], item, name) for item in _expect(list, value, name))
    if origin is dict:
        return {
            _expect(str, key, name): _expect(str, item, name)
            for key, item in _expect(dict, value, name).items()
        }
    if kind is np.ndarray:
        return _array(_expect(dict, value, name), name)
    if dataclasses.is_dataclass(kind):
        return _record(kind, _expect(dict, value, name), name)
    return _expect(kind, float(value) if kind is float and type(value) is int else value, name)


def _expect(kind: type, value: Any, name: str) -> Any:
    if type(value) is not kind:
        raise MotionCtrlError(f"Expected {kind.__name__} for {name}, not {type(value).__name__}.")
    return value


def _record(kind: Any, values: dict, name: str) -> Any:
    hints = typing.get_type_hints(kind)
    required = {
        f.name for f in dataclasses.fields(kind) if f.default is f.default_factory is dataclasses.MISSING
    }
    if odd := (values.keys() - hints.keys()) | (required - values.keys()):
        raise MotionCtrlError(
            f"Unknown or missing fields in {name}: {', '.join(sorted(str(key)[:40] for key in odd)[:5])}."
        )
    record = kind(**{key: from_wire(hints[key], item, key) for key, item in values.items()})
    return _checked_clip(record, name) if kind is Clip else record


def _array(parts: dict, name: str) -> np.ndarray:
    try:
        if parts["dtype"] != ARRAY_TYPE:
            raise ValueError(f"its dtype is not {ARRAY_TYPE}")
        array = np.frombuffer(parts["data"], ARRAY_TYPE).reshape(parts["shape"])
    except (KeyError, TypeError, ValueError) as error:
        raise MotionCtrlError(f"{name} is not a valid array: {error}.") from error
    if not (abs(array) < MAX_METRES).all():
        raise MotionCtrlError(f"{name} holds NaN or absurdly large numbers.")
    return array.copy()


def _checked_clip(clip: Clip, name: str) -> Clip:
    check_rate(clip.fps)
    frames = clip.pelvis.shape[:1]
    if (
        clip.pelvis.shape != (*frames, 3)
        or clip.rotations.shape != (*frames, JOINT_COUNT, 4)
        or frames in ((), (0,))
    ):
        raise MotionCtrlError(
            f"{name} must have rotations of shape (frames, 22, 4) and a pelvis of shape (frames, 3)."
        )
    if not np.allclose(np.linalg.norm(clip.rotations, axis=-1), 1, atol=1e-3):
        raise MotionCtrlError(f"The rotations of {name} must be unit quaternions.")
    return clip
