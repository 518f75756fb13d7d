"""Keys on one F-curve, written in bulk."""

import bpy
import numpy as np

from .core.sparse import Spline

CONSTANT, LINEAR, BEZIER = 0, 1, 2  # interpolation modes, as foreach_set takes them
FREE, ALIGNED, AUTO_CLAMPED = 0, 3, 4  # handle types
TOLERANCE = 1e-5
# Everything that a key holds, with its size and type.
FIELDS = {
    **dict.fromkeys(("co", "handle_left", "handle_right"), (2, np.float32)),
    **dict.fromkeys(
        ("interpolation", "handle_left_type", "handle_right_type", "easing", "type"), (1, np.int32)
    ),
    **dict.fromkeys(("back", "amplitude", "period"), (1, np.float32)),
}
Keys = dict[str, np.ndarray]


def evaluate(curve: bpy.types.FCurve, frames: np.ndarray) -> np.ndarray:
    return np.array([curve.evaluate(frame) for frame in frames.tolist()])


def key_frames(curve: bpy.types.FCurve) -> np.ndarray:
    return _read(curve, ("co",))["co"][:, 0]


def shape_of(curve: bpy.types.FCurve) -> bytes:
    """Changes whenever a key, a handle or a modifier is added or moved."""
    keys = _read(curve, ("co", "handle_left", "handle_right", "interpolation"))
    return b"".join(values.tobytes() for values in keys.values()) + bytes(len(curve.modifiers))


def dense_keys(first: int, values: np.ndarray, interpolation: int = LINEAR) -> Keys:
    keys = linear_keys(np.arange(first, first + len(values)), values)
    keys["interpolation"][:] = interpolation
    return keys


def bezier_keys(first: int, spline: Spline) -> Keys:
    """For one channel's spline. Handles are a third of their segment long, so that Blender plays the same cubic."""
    keys, thirds = linear_keys(first + spline.frames, spline.values), np.diff(spline.frames) / 3
    for side, reach, slopes in (
        ("left", -np.append(thirds[0], thirds), spline.slopes_in),
        ("right", np.append(thirds, thirds[-1]), spline.slopes_out),
    ):
        keys[f"handle_{side}"] += np.column_stack([reach, reach * slopes])
        keys[f"handle_{side}_type"][:, 0] = np.where(spline.slopes_in == spline.slopes_out, ALIGNED, FREE)
    keys["interpolation"][:] = BEZIER
    return keys


def write(curve: bpy.types.FCurve, keys: Keys) -> None:
    """In place of any that the curve has."""
    curved = keys["interpolation"][0, 0] == BEZIER
    _write(
        curve,
        {
            name: keys[name]
            for name in FIELDS
            if name in ("co", "interpolation") or (curved and "handle" in name)
        },
    )


def splice(curve: bpy.types.FCurve, new: Keys, keep_earlier: bool, keep_later: bool, snap: bool) -> None:
    """Replace the curve from the first new key on, so that it plays as before on the sides kept.

    With `snap`, the last new key is held rather than blended into the old curve.
    """
    first, last = new["co"][[0, -1], 0].astype(int).tolist()
    if keep_earlier:
        _anchor(curve, first - 1)
    if keep_later:
        _anchor(curve, last + 1)
    old = _read(curve)
    frames = old["co"][:, 0]
    before, after = _rows(old, frames <= first - 1), _rows(old, (frames >= last + 1) & keep_later)
    if snap or len(after["co"]):
        new["interpolation"][-1] = CONSTANT if snap else LINEAR
    _write_keeping_handles(curve, before, new, after)


def _anchor(curve: bpy.types.FCurve, frame: int) -> None:
    """Make sure of a key on `frame`, without changing what the curve plays."""
    old = _read(curve)
    frames = old["co"][:, 0]
    if frame in frames:
        return
    before, after = _rows(old, frames < frame), _rows(old, frames > frame)
    low, high = frames[frames < frame].max(initial=-np.inf), frames[frames > frame].min(initial=np.inf)
    between = np.arange(
        np.floor(low if np.isfinite(low) else frame - 1) + 1, high if np.isfinite(high) else frame + 1
    )
    played = evaluate(curve, between)
    key = linear_keys(np.array([frame]), np.array([curve.evaluate(frame)]))
    if np.isfinite(low) and np.isfinite(high):
        key["interpolation"][:] = before["interpolation"][-1]
        _subdivide(before, key, after)
    elif np.isfinite(low):
        before["interpolation"][-1] = LINEAR
    _write_keeping_handles(curve, before, key, after)
    if abs(evaluate(curve, between) - played).max() > TOLERANCE * max(1, abs(played).max()):
        # An eased or overshooting segment cannot be cut in two, so its frames are keyed one by one.
        before, after = _rows(old, frames < frame), _rows(old, frames > frame)
        before["interpolation"][-1:] = LINEAR
        _write_keeping_handles(curve, before, linear_keys(between, played), after)


def _subdivide(before: Keys, key: Keys, after: Keys) -> None:
    """Cut the Bézier segment between the neighbours at the key's frame (de Casteljau)."""
    points = np.array(
        [before["co"][-1], before["handle_right"][-1], after["handle_left"][0], after["co"][0]], float
    )
    low, high = 0.0, 1.0
    for _ in range(40):
        share = (low + high) / 2
        outer = points[:-1] + share * np.diff(points, axis=0)
        inner = outer[:-1] + share * np.diff(outer, axis=0)
        low, high = (
            (share, high)
            if inner[0, 0] + share * (inner[1, 0] - inner[0, 0]) < key["co"][0, 0]
            else (low, share)
        )
    before["handle_right"][-1], after["handle_left"][0] = outer[0], outer[2]
    key["handle_left"][0], key["handle_right"][0] = inner
    key["handle_left_type"][:] = key["handle_right_type"][:] = FREE


def _write_keeping_handles(curve: bpy.types.FCurve, before: Keys, new: Keys, after: Keys) -> None:
    """Blender recomputes automatic handles from a key's neighbours; those that would move are set free instead."""
    keys = {name: np.concatenate([before[name], new[name], after[name]]) for name in FIELDS}
    is_old = np.ones(len(keys["co"]), bool)
    is_old[len(before["co"]) :][: len(new["co"])] = False
    curved = np.convolve(keys["interpolation"][:, 0] > LINEAR, [1, 1])[:-1] > 0
    while True:
        _write(curve, keys)
        now = _read(curve, ("handle_left", "handle_right"))
        moved = (
            np.any([abs(now[side] - keys[side]).max(1) > TOLERANCE for side in now], axis=0) & is_old & curved
        )
        moved &= (keys["handle_left_type"] | keys["handle_right_type"])[:, 0] != FREE
        if not moved.any():
            return
        keys["handle_left_type"][moved] = keys["handle_right_type"][moved] = FREE


def linear_keys(frames: np.ndarray, values: np.ndarray) -> Keys:
    keys: Keys = {name: np.zeros((len(frames), size), kind) for name, (size, kind) in FIELDS.items()}
    for name in ("co", "handle_left", "handle_right"):
        keys[name][:] = np.column_stack([frames, values])
    keys["interpolation"][:] = LINEAR
    keys["handle_left_type"][:] = keys["handle_right_type"][:] = AUTO_CLAMPED
    return keys


def _rows(keys: Keys, chosen: np.ndarray) -> Keys:
    return {name: values[chosen] for name, values in keys.items()}


def _read(curve: bpy.types.FCurve, names: tuple[str, ...] = tuple(FIELDS)) -> Keys:
    keys: Keys = {
        name: np.zeros((len(curve.keyframe_points), FIELDS[name][0]), FIELDS[name][1]) for name in names
    }
    for name, values in keys.items():
        curve.keyframe_points.foreach_get(name, values.ravel())
    return keys


def _write(curve: bpy.types.FCurve, keys: Keys) -> None:
    curve.keyframe_points.clear()
    curve.keyframe_points.add(len(keys["co"]))
    for name, values in keys.items():
        curve.keyframe_points.foreach_set(name, values.ravel())
    curve.update()
