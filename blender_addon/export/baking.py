"""The skeleton that an engine gets, and its bones' motion: in metres, Z up, with no constraints or object scale."""

import math
from dataclasses import dataclass

import numpy as np

from ..actions import Take
from ..core import rotations as rot
from ..core.clip import Clip
from ..core.errors import MotionCtrlError
from ..core.travel import ground_path, steady_headings
from ..layers import has_layer, take_of
from ..rigging.kinematics import transform
from ..rigging.rig import ROOT_HEIGHT, Rig
from ..rigging.stage import pose_matrices, staged

ROOT = "root"
SAME_PLACE = 1e-4  # m
AT_THE_ORIGIN = 0.2  # m; a take that starts this near keeps its exact place against the rest pose
STRETCHED = 0.02  # a bone that never changes its size by this share keeps scale 1
MAX_FRAMES = 200_000


@dataclass(frozen=True)
class Skeleton:
    names: list[str]  # parents first
    parents: list[int]
    rests: np.ndarray  # (bones, 4, 4) from the point on the floor where the character stands
    lengths: np.ndarray
    has_root: bool  # whether the first bone is a root, over all others
    own: list[str]  # the names, less a root that was added
    from_world: np.ndarray  # (4, 4)
    position: np.ndarray  # of that point on the floor, in the scene


@dataclass(frozen=True)
class Baked:
    name: str
    first: int
    poses: np.ndarray  # (frames, bones, 4, 4), as `Skeleton.rests`


def skeleton_of(rig: Rig, metres: float, wants_root: bool) -> Skeleton:
    """All of a plain rig's bones; of a control rig, those that deform. `metres` is the scene's unit."""
    bones, world = rig.bones, np.array(rig.object.matrix_world)
    is_control_rig = any(limb.fk_switch for limb in rig.map.limbs.values())
    parents = _deform_parents(rig) if is_control_rig else bones.parents
    names = [name for name, parent in parents.items() if not parent]
    for name in names:
        names += [child for child, parent in parents.items() if parent == name]
    position = metres * (world[:3, :3] @ rig.figure.rest_floor + world[:3, 3])
    from_world = transform(metres * np.eye(3), -position)
    rests = _rigid(from_world @ world @ np.array([rig.links[name].rest for name in names]))
    lengths = np.array(
        [np.linalg.norm(metres * world[:3, :3] @ (bones.tails[n] - bones.heads[n])) for n in names]
    )
    indices = [names.index(parents[name]) if parents[name] else -1 for name in names]
    has_root = indices.count(-1) == 1 and rests[0, 2, 3] < ROOT_HEIGHT * rig.size * metres
    own = names
    if not has_root and (wants_root or indices.count(-1) > 1):
        root = ROOT
        while root in names:
            root = f"motion_{root}"
        names, indices, has_root = [root, *names], [-1, *(index + 1 for index in indices)], True
        rests, lengths = np.concatenate([np.eye(4)[None], rests]), np.insert(lengths, 0, 0.2)
    return Skeleton(names, indices, rests, lengths, has_root, own, from_world, position)


def _deform_parents(rig: Rig) -> dict[str, str]:
    """A control rig hangs deforming bones from its mechanism. The deforming bone in the same place stands in."""
    bones, slack = rig.bones, SAME_PLACE * rig.figure.scale
    names = [name for name in bones.parents if name in bones.deforming]
    heads, tails = (np.array([ends[name] for name in names]) for ends in (bones.heads, bones.tails))
    directions = rot.normalize(tails - heads)
    parents: dict[str, str] = {}

    def leads_to(name: str, other: str) -> bool:
        while other and other != name:
            other = parents.get(other, "")
        return other == name

    for name in names:
        candidates = []
        for above in bones.ancestors(name):
            direction = rot.normalize(bones.tails[above] - bones.heads[above])
            twins = (np.linalg.norm(heads - bones.heads[above], axis=1) < slack) & (
                directions @ direction > 0.999
            )
            candidates += [above] if above in bones.deforming else [names[i] for i in np.flatnonzero(twins)]
        # What hangs from a control alone goes with the bone that ends where it starts.
        candidates += [
            names[i] for i in np.flatnonzero(np.linalg.norm(tails - bones.heads[name], axis=1) < slack)
        ]
        parents[name] = next((other for other in candidates if not leads_to(name, other)), "")
    return parents


def bake(rig: Rig, skeleton: Skeleton, name: str, take: Take | None, travel: str, fps: float) -> Baked:
    """With no `take`, whatever the armature plays now: its take with any corrections, or its NLA strips."""
    frames = _range_of(*take.action.frame_range) if take else _playing_range(rig)
    if len(frames) > MAX_FRAMES:
        raise MotionCtrlError(f"'{name}' has {len(frames):,} frames; the limit is {MAX_FRAMES:,}.")
    own, worlds, matrices = skeleton.own, [], []
    with staged(rig.object) as stage:
        if take and not (has_layer(rig.object) and take == take_of(rig.object)):
            stage.play(take)
        for _ in stage.stepping(frames):
            worlds.append(np.array(stage.evaluated().matrix_world))
            matrices.append(pose_matrices(stage.evaluated(), [*own, *rig.shown.values()]))
    # A rig may be moved by its object. That motion goes into its bones.
    world = np.array(rig.object.matrix_world)
    posed = np.linalg.inv(world) @ np.array(worlds)[:, None] @ np.array(matrices)
    space = skeleton.from_world @ world
    poses = _uniformly_scaled(space @ posed[:, : len(own)], np.cbrt(abs(np.linalg.det(space))))
    if len(own) < len(skeleton.names):
        poses = np.concatenate([np.broadcast_to(np.eye(4), (len(poses), 1, 4, 4)), poses], axis=1)
    if travel != "HIPS":
        _take_out_travel(poses, rig, skeleton, space, rig.clip_of(posed[:, len(own) :], fps), travel)
    return Baked(name, frames.start, poses)


def _playing_range(rig: Rig) -> range:
    if take := take_of(rig.object):
        return _range_of(*take.action.frame_range)
    tracks = rig.object.animation_data.nla_tracks if rig.object.animation_data else ()
    strips = [strip for track in tracks if not track.mute for strip in track.strips if not strip.mute]
    if not strips:
        raise MotionCtrlError(f"'{rig.object.name}' has no action to export; generate one first.")
    return _range_of(min(strip.frame_start for strip in strips), max(strip.frame_end for strip in strips))


def _range_of(first: float, last: float) -> range:
    return range(math.floor(first + 1e-3), math.ceil(last - 1e-3) + 1)


def _take_out_travel(
    poses: np.ndarray, rig: Rig, skeleton: Skeleton, space: np.ndarray, clip: Clip, travel: str
) -> None:
    """Start at the origin. Then hand the travel and the turning to the root, or drop the travel."""
    figure = rig.figure
    on_floor = figure.from_armature(figure.heads[0] * figure.pose_scale) * [1, 0, 1]
    path = (figure.to_armature(ground_path(clip) - on_floor) - figure.to_armature(np.zeros(3))) @ space[
        :3, :3
    ].T
    start = path[0] * (np.linalg.norm(clip.pelvis[0, ::2] - on_floor[::2]) > AT_THE_ORIGIN)
    poses[..., :3, 3] -= start + (path - path[0])[:, None] * (travel == "IN_PLACE")
    if travel == "ROOT":
        headings = steady_headings(clip) * np.sign(np.linalg.det(space))
        up = rot.normalize(space[:3, :3] @ figure.axes[:, 1])
        turns = rot.axis_angle_to_matrix((headings - headings[0])[:, None] * up)
        poses[:, 0] = transform(turns, path - path[0]) @ skeleton.rests[0]
    elif skeleton.has_root:
        poses[:, 0] = skeleton.rests[0]


def _rigid(matrices: np.ndarray) -> np.ndarray:
    """Without scale, shear or mirroring. The bones' own direction, Y, is kept."""
    linear = rot.frame_of(matrices[..., :3, 1], matrices[..., :3, 2])[..., [2, 0, 1]]
    return transform(linear, matrices[..., :3, 3])


def _uniformly_scaled(matrices: np.ndarray, unit: float) -> np.ndarray:
    """Engines disagree about uneven scale. Every joint still lies where it did."""
    sizes = np.cbrt(abs(np.linalg.det(matrices))) / unit
    sizes = np.where((abs(sizes - 1) > STRETCHED).any(0), np.maximum(sizes, 1e-4), 1)
    poses = _rigid(matrices)
    poses[..., :3, :3] *= sizes[..., None, None]
    return poses
