"""One action at any length: a single plan where that fits, else several, each going on from the last."""

from collections.abc import Callable, Generator
from dataclasses import replace

import numpy as np
import torch

from motionctrl.core import rotations as rot
from motionctrl.core.clip import Clip, concatenate
from motionctrl.core.placement import origin_of, placed
from motionctrl.core.seams import held
from motionctrl.directing.performing import LEAD_FRAMES, Stretch, joined, perform
from motionctrl.directing.planning import Wish, draw_plans, is_done_once, is_loose, with_parts
from motionctrl.directing.progress import finish
from motionctrl.directing.stances import frames_to_get_set, from_where_it_sits
from motionctrl.model import plan
from motionctrl.model.networks import Networks

STRETCH_FRAMES = 110  # an ongoing action is played in stretches up to this long
ONCE_SLOWEST = 1.35  # times its natural length; an action that is done once is not drawn out further
SHORTEST_REST = 10  # frames
PEAK_GAIN = 0.5  # the language model falls short of brief peaks, such as a fist's reach, so it aims higher
# Decoded side by side where one can miss: for a pose to meet or a part's prompt, and for a single action's peak.
TAKES, PEAK_TAKES = 4, 2

# Changes a stretch's (takes, PLAN_WIDTH) plans before they are played.
Steering = Callable[[torch.Tensor], torch.Tensor]


def act(
    networks: Networks,
    wish: Wish,
    chance: np.random.Generator,
    anchored: bool = False,
    steering: Steering | None = None,
) -> Generator[Clip, None, Stretch]:
    """Yield rough frames, and return the action. If `anchored`, it ends where `wish.future` stands."""
    is_free = steering is None and not (anchored and wish.future)
    wish = from_where_it_sits(networks, wish, chance) if is_free else wish
    if wish.past is not None and is_free and (lead := frames_to_get_set(networks, wish, chance)):
        return (yield from _from_its_stance(networks, wish, lead, chance))
    done: list[Stretch] = []
    past, once = wish.past, is_done_once(networks, wish.prompt)
    unhurried = _with_time_to_spare(networks, wish, chance) if once else None
    pieces = _pieces(networks, wish, unhurried)
    for number, (frames, rests) in enumerate(pieces):
        last = number == len(pieces) - 1
        piece = replace(wish, frames=frames, past=past, future=wish.future if last else None)
        piece = replace(piece, goes_on=wish.goes_on or (not last and not pieces[number + 1][1]))
        if anchored and wish.future is not None:
            share = (frames or 1) / sum(later or 1 for later, _ in pieces[number:])
            piece = replace(piece, travel=_travel(past, wish.future, share))
        planned = _resting(piece) if rests else piece
        plans = (
            unhurried
            if unhurried is not None and not rests and piece.travel == wish.travel
            else draw_plans(networks, planned, chance, rough=rests and piece.future is None)
        )
        peaks = once and not rests
        takes = TAKES if wish.parts else PEAK_TAKES if peaks else 1
        plans = plans[:TAKES] if piece.future else plans[:1].repeat(takes, 1)
        plans[:, -1] = plans[0, -1].clone()
        if peaks:
            plan.heighten_peaks(plan.rows_of(plans), PEAK_GAIN)
        plans = with_parts(networks, plans, piece, chance)
        piece = replace(piece, prompt=planned.prompt)
        done.append((yield from perform(networks, piece, steering(plans) if steering else plans, chance)))
        past = concatenate([clip[-LEAD_FRAMES:] for clip in (past, done[-1].clip) if clip])
    return joined(done)


def _from_its_stance(
    networks: Networks, wish: Wish, lead: int, chance: np.random.Generator
) -> Generator[Clip, None, Stretch]:
    """The action as it comes by itself, led up to by `lead` frames of the learned in-between."""
    frames = wish.frames and wish.frames - lead
    action = finish(act(networks, replace(wish, frames=frames, past=None), chance))
    getting_set = yield from act(networks, Wish(frames=lead, past=wish.past, future=action.clip[:3]), chance)
    action = Stretch(placed(action.clip, origin_of(getting_set.clip, -1)), action.contacts)
    yield action.clip
    return joined([getting_set[:-1], action])


def natural_frames(networks: Networks, wish: Wish, chance: np.random.Generator) -> int:
    """How long the action takes when nothing hurries it."""
    return int(
        plan.frames_of(draw_plans(networks, replace(wish, frames=None, future=None), chance, rough=True)[0])
    )


def even_lengths(frames: int, longest: int) -> list[int]:
    return np.diff(np.linspace(0, frames, -(-frames // longest) + 1).round()).astype(int).tolist()


def _with_time_to_spare(networks: Networks, wish: Wish, chance: np.random.Generator) -> torch.Tensor | None:
    """Plans for the action at its own pace, if that leaves time for a rest."""
    if wish.frames is None or wish.gait is not None:
        return None
    plans = draw_plans(networks, replace(wish, frames=None, future=None), chance)
    natural = int(plan.frames_of(plans[0]))
    return plans if wish.frames > max(ONCE_SLOWEST * natural, natural + SHORTEST_REST) else None


def _pieces(networks: Networks, wish: Wish, unhurried: torch.Tensor | None) -> list[tuple[int | None, bool]]:
    """Each stretch's frames, and whether it only keeps the pose that the action ended in."""
    if wish.frames is None:
        return [(None, False)]
    if unhurried is not None:
        natural = int(plan.frames_of(unhurried[0]))
        return [
            (natural, False),
            *((rest, True) for rest in even_lengths(wish.frames - natural, STRETCH_FRAMES)),
        ]
    single = is_done_once(networks, wish.prompt) and wish.gait is None
    longest = plan.LONGEST_PLAN if single or is_loose(networks, wish.prompt) else STRETCH_FRAMES
    return [(frames, wish.rests) for frames in even_lengths(wish.frames, longest)]


def _resting(piece: Wish) -> Wish:
    """No prompt, and an end in the pose that it starts in."""
    assert piece.past is not None
    return replace(
        piece,
        prompt="",
        rests=True,
        future=piece.future or held(piece.past[-1:], 2),
        travel=piece.travel or (0.0, 0.0, 0.0),
    )


def _travel(past: Clip | None, future: Clip, share: float) -> tuple[float, float, float]:
    if past is None:
        return (0.0, 0.0, 0.0)
    start, end = origin_of(past, -1), origin_of(future)
    left, _, ahead = rot.rotate(rot.about_y(-start.heading), end.point - start.point) * share
    return float(left), float(ahead), float(rot.wrap_angle(np.array(end.heading - start.heading)) * share)
