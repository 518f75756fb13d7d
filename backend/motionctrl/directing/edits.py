"""Changing existing motion: redoing a range or a part, filling between key poses, and joining clips."""

import numpy as np

from motionctrl.core import rotations as rot
from motionctrl.core.blending import mix
from motionctrl.core.clip import MODEL_FPS, Clip, concatenate
from motionctrl.core.parts import WHOLE_BODY, owns_root, parts_named
from motionctrl.core.placement import origin_of, placed
from motionctrl.core.requests import Between, Edit, Join, Result, frame_range, tidy
from motionctrl.core.seams import held
from motionctrl.core.signals import ease
from motionctrl.core.skeleton import JOINT, JOINT_COUNT, rest_positions
from motionctrl.directing.bridging import bridge_seconds, check_reachable, fill, placed_after
from motionctrl.directing.limbs import redo_parts, with_legs_of
from motionctrl.directing.naming import notes_on
from motionctrl.directing.planning import Wish
from motionctrl.directing.progress import Progress, Task
from motionctrl.model.networks import Networks

SLERP_SECONDS = 1.0
ARMS_AT_SIDES = np.radians(75)


def edit(networks: Networks, request: Edit) -> Task:
    clip, prompt = request.clip, tidy(request.prompt)
    first, last = frame_range(clip, request.start, request.end)
    named = {part for name in request.parts for part in parts_named(name)}
    parts = tuple(part for part in WHOLE_BODY if part in named or not named)
    progress, chance = Progress((last - first) * MODEL_FPS / clip.fps), np.random.default_rng(request.seed)
    wish = Wish(prompt, left_handed=request.left_handed)
    if owns_root(parts):
        new = yield from progress.of(
            fill(networks, wish, clip[:first] or None, clip[last:] or None, last - first, clip.fps, chance)
        )
        new = placed(new, origin_of(clip)) if last - first == len(clip) else new
        new = with_legs_of(clip[first:last], new, parts)
    else:
        new = yield from progress.of(redo_parts(networks, wish, clip, first, last, parts, chance))
    return Result(concatenate([clip[:first], new, clip[last:]]), notes=notes_on(networks, [prompt]))


def between(networks: Networks, request: Between) -> Task:
    poses, frames, fps = request.poses, request.frames, request.poses.fps
    for key, gap in enumerate(np.diff(frames)):
        check_reachable(poses[key : key + 1], poses[key + 1 : key + 2], gap / fps)
    progress, chance = (
        Progress((frames[-1] - frames[0]) * MODEL_FPS / fps),
        np.random.default_rng(request.seed),
    )
    wish = Wish(tidy(request.prompt), left_handed=request.left_handed)
    pieces = [poses[:1]]
    for key, gap in enumerate(np.diff(frames).tolist(), start=1):
        pose = poses[key : key + 1]
        if gap > 1:
            past = concatenate(pieces[-round(fps) :])
            pieces.append((yield from progress.of(fill(networks, wish, past, pose, gap - 1, fps, chance))))
        pieces.append(pose)
    return Result(concatenate(pieces), notes=notes_on(networks, [wish.prompt]))


def join(networks: Networks, request: Join) -> Task:
    first, second = request.first, request.second.resampled(request.first.fps)
    learned = request.method == "learned"
    seconds = request.seconds or (bridge_seconds(first, second) if learned else SLERP_SECONDS)
    count = max(1, round(seconds * first.fps))
    if learned:
        second = placed_after(first, second, (count + 1) / first.fps)
        work = fill(
            networks,
            Wish(tidy(request.prompt)),
            first,
            second,
            count,
            first.fps,
            np.random.default_rng(request.seed),
        )
        bridge = yield from Progress(seconds * MODEL_FPS).of(work)
    else:
        second = placed(second, origin_of(first, -1))
        bridge = _through_a_stand(first[-1:], second[:1], count)
    return Result(concatenate([first, bridge, second]), notes=notes_on(networks, [request.prompt]))


def _through_a_stand(start: Clip, end: Clip, count: int) -> Clip:
    rotations = np.tile([1.0, 0, 0, 0], (1, JOINT_COUNT, 1))
    for shoulder, sign in (("left_shoulder", -1), ("right_shoulder", 1)):
        rotations[0, JOINT[shoulder]] = rot.axis_angle_to_quaternion(np.array([0, 0, sign * ARMS_AT_SIDES]))
    stand = held(placed(Clip(rotations, rest_positions()[:1], start.fps), origin_of(start)), count)
    time = 2 * np.arange(1, count + 1) / (count + 1)
    return mix(mix(held(start, count), stand, ease(time)), held(end, count), ease(time - 1))
