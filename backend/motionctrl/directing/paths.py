"""Travel as asked: along a path, or at a speed and in a direction. The model takes the steps; this bends them."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np
import torch

from motionctrl.core import rotations as rot
from motionctrl.core.clip import MODEL_FPS, Clip, concatenate
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.placement import WORLD, Origin, origin_of, placed
from motionctrl.core.planting import plant_feet
from motionctrl.core.requests import MAX_SECONDS, MAX_SPEED, has_words
from motionctrl.core.route import Route, approach
from motionctrl.core.seams import held, led_from, steered, turned_along
from motionctrl.core.signals import ease, smooth
from motionctrl.directing.acting import Steering, act
from motionctrl.directing.performing import Stretch, joined
from motionctrl.directing.planning import Wish, draw_plans
from motionctrl.directing.progress import finish
from motionctrl.model import plan
from motionctrl.model.networks import Networks

DEFAULT_TRAVEL, RESTING = "walks forward", "stands still"
SLOWEST_TRAVEL = 0.2  # m/s
STOPPING_SECONDS = 0.6  # lost to starting or to stopping
LAST_STRETCH = 3.0  # s; the stop is planned over about this long
SHORTEST_STRETCH = 1.5  # s
MOST_STRIDE_CHANGE = 0.55  # share; beyond it, feet cannot be kept planted
STRETCH_FRAMES = 90
SWAY_FRAMES = 14  # the pelvis keeps any sway about its course that is quicker than this
SETTLING_FRAMES = 10


def at_gait(made: Stretch, gait: tuple[float, float], past: Clip | None) -> Stretch:
    """The stretch in a straight line, at exactly the gait's mean speed and direction."""
    start = origin_of(past, -1) if past else WORLD
    seconds = (len(made.clip) - (past is None)) / MODEL_FPS
    end = _ahead_of(start, np.array(gait) * seconds)
    asked, own = float(np.hypot(*gait)), _distances(made.clip.pelvis)[-1] / seconds
    if abs(own - asked) > max(SLOWEST_TRAVEL, MOST_STRIDE_CHANGE * max(own, asked)):
        raise MotionCtrlError(
            f"That action travels at about {own:.1f} m/s, too far from {asked:g}; change the speed or the prompt."
        )
    if asked >= SLOWEST_TRAVEL:
        return _on_route(made, Route(np.stack([start.point[::2], end.point[::2]])), past)
    last = len(made.clip) - 1
    clip = steered(
        made.clip, 0, last, replace(end, heading=origin_of(made.clip, last).heading), made.contacts
    )
    return Stretch(plant_feet(clip, made.contacts, np.arange(last + 1) % last > 0), made.contacts)


def follow(
    networks: Networks, wish: Wish, points: np.ndarray, chance: np.random.Generator
) -> Generator[Clip, None, Stretch]:
    """Travel along `points` and stop at the last. One point, or a past that stands elsewhere, is walked to."""
    wish = replace(wish, prompt=wish.prompt if has_words(wish.prompt) else DEFAULT_TRAVEL)
    pace, course = _pace_and_course(networks, wish, chance)
    direction = np.array([np.sin(course), np.cos(course)])
    start = origin_of(wish.past, -1) if wish.past else WORLD if len(points) == 1 else None
    route = Route(approach(replace(start, heading=start.heading + course), points) if start else points)
    _check_route(route, pace, wish.frames)
    budget = (wish.frames or np.inf) / MODEL_FPS
    if wish.frames is not None:
        pace = route.length / max(budget - STOPPING_SECONDS, budget / 2)
    gait = (pace * direction[0], pace * direction[1]) if wish.gait or wish.frames else None

    done: list[Stretch] = []
    past, covered, used = wish.past, 0.0, 0
    while (
        spare := min((route.length - covered) / pace, budget - used / MODEL_FPS) - LAST_STRETCH
    ) > SHORTEST_STRETCH:
        frames = min(STRETCH_FRAMES, round(spare * MODEL_FPS))
        piece = replace(wish, frames=frames, past=past, future=None, gait=gait, goes_on=True)
        done.append((yield from act(networks, piece, chance, steering=_steering(route, covered))))
        covered += max(_distances(done[-1].clip.pelvis)[-1], pace * frames / MODEL_FPS / 4)
        past, used = done[-1].clip, used + frames

    left = max(route.length - covered, 0.1)
    natural = round((left / pace + STOPPING_SECONDS * (2 - bool(done))) * MODEL_FPS)
    rest = wish.future or held(finish(act(networks, Wish(RESTING, frames=12), chance)).clip[-1:], 2)
    past = past or placed(rest)
    future = placed(rest, _ahead_of(origin_of(past, -1), direction * left))
    last = replace(
        wish, frames=wish.frames - used if wish.frames else natural, past=past, future=future, gait=None
    )
    made = joined([*done, (yield from act(networks, last, chance, anchored=True))])
    return _on_route(made if wish.future else made[:-1], route, wish.past)


def _ahead_of(start: Origin, left_and_forward: np.ndarray) -> Origin:
    x, _, z = start.point + rot.rotate(rot.about_y(start.heading), np.insert(left_and_forward, 1, 0))
    return Origin(x, z, start.heading)


def _pace_and_course(networks: Networks, wish: Wish, chance: np.random.Generator) -> tuple[float, float]:
    """The action's speed, and its direction against the body's heading: as asked, or else as planned."""
    cruising = replace(wish, frames=STRETCH_FRAMES, past=None, future=None, goes_on=True)
    left, ahead = (
        wish.gait
        or (
            plan.gait_of(draw_plans(networks, cruising, chance, rough=True)[0])[:2] * plan.SPEED_UNIT
        ).tolist()
    )
    if np.hypot(left, ahead) < SLOWEST_TRAVEL:
        raise MotionCtrlError(
            f"'{wish.prompt[:60]}' does not travel, so it cannot follow a path; try 'walks' or 'runs'."
        )
    return float(np.hypot(left, ahead)), float(np.arctan2(left, ahead))


def _check_route(route: Route, pace: float, frames: int | None) -> None:
    if route.length < 0.1:
        raise MotionCtrlError("The path is shorter than 10 cm; move its end away from the character.")
    if frames is not None and route.length / (frames / MODEL_FPS) > MAX_SPEED:
        raise MotionCtrlError(
            f"{route.length:.1f} m cannot be covered in {frames / MODEL_FPS:.1f} s; "
            f"allow at least {route.length / MAX_SPEED + 0.6:.1f} s."
        )
    if frames is None and route.length / pace > MAX_SECONDS:
        raise MotionCtrlError(
            f"The path is {route.length:,.0f} m long, which takes over {MAX_SECONDS} s; shorten it."
        )


def _steering(route: Route, covered: float) -> Steering:
    def steer(plans: torch.Tensor) -> torch.Tensor:
        """Turn as the route does, where the plan's own speeds will have carried the body."""
        rows = plan.rows_of(plans)[0]
        interval = float(plan.frames_of(plans[0])) / MODEL_FPS / (plan.KNOTS - 1)
        strides = rows[: plan.KNOTS, :2].norm(dim=-1).cpu().numpy() * plan.SPEED_UNIT * interval
        reached = covered + np.cumsum(strides) - strides[0]
        rates = (route.course_at(reached + strides / 2) - route.course_at(reached - strides / 2)) / interval
        plan.set_turning(rows, torch.from_numpy(rates).to(rows))
        return plans[:1].expand_as(plans)

    return steer


def _distances(pelvis: np.ndarray) -> np.ndarray:
    return np.cumsum(np.linalg.norm(np.diff(_course_line(pelvis), axis=0, prepend=pelvis[:1, ::2]), axis=-1))


def _course_line(pelvis: np.ndarray) -> np.ndarray:
    """The pelvis's path over the floor without its sway; it starts and ends where the pelvis does."""
    padded = np.pad(pelvis[:, ::2], [(SWAY_FRAMES, SWAY_FRAMES), (0, 0)], mode="reflect", reflect_type="odd")
    return smooth(padded, SWAY_FRAMES)[SWAY_FRAMES:-SWAY_FRAMES]


def _on_route(made: Stretch, route: Route, past: Clip | None) -> Stretch:
    """Lay the stretch's own course along the route, end to end, and plant its feet again."""
    lead = past[-2:] if past else made.clip[:0]
    clip = concatenate([lead[-1:], made.clip])
    line, distances = _course_line(clip.pelvis), _distances(clip.pelvis)
    own = Route(line)
    reached = distances / max(distances[-1], 1e-6) * route.length
    turns = route.course_at(reached) - own.course_at(distances)
    turns -= 2 * np.pi * np.round(turns[0] / (2 * np.pi))
    if past:
        turns -= turns[0] * ease(1 - np.arange(len(clip)) / min(len(clip) - 1, 2 * SETTLING_FRAMES))
    pelvis = clip.pelvis.copy()
    sway = np.insert(clip.pelvis[:, ::2] - line, 1, 0, axis=1)
    pelvis[:, ::2] = route.point_at(reached) + rot.rotate(rot.about_y(turns), sway)[:, ::2]
    bent = concatenate([lead[:-1], Clip(turned_along(clip, turns).rotations, pelvis)])
    contacts = np.pad(made.contacts, [(len(lead), 0), (0, 0)], mode="edge")
    free = (np.arange(len(bent)) >= len(lead)) & (np.arange(len(bent)) < len(bent) - 1)
    planted = plant_feet(led_from(bent, lead, 0.5) if past else bent, contacts, free)
    return Stretch(planted[len(lead) :], made.contacts)
