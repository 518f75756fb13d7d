"""The fewest Bézier keys that keep watched points near their dense motion."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

LENGTHS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 20, 24, 32, 48)  # frames that a segment may span
HOPELESS = 1.5  # a segment that misses by this many tolerances is not tried any longer
ERROR_COST = 0.3  # against a key's 1
NUDGE = 1e-3  # of a channel's limit, to measure its effect
CHUNK = 1200  # frames handled at once, which bounds memory
REPAIRS, GRACE = 3, 1.08  # rounds of adding keys where a point still misses by this many tolerances
NEGLIGIBLE = 0.1  # a squared miss, in tolerances
EFFECTS_FPS = 12  # effects change slowly, and are costly to measure

# From (..., frames, channels) values on the given frames to (..., frames, points, 3) positions.
Watch = Callable[[np.ndarray, slice], np.ndarray]


@dataclass(frozen=True)
class Goal:
    """What one group of channels, keyed on shared frames, must do."""

    fps: float
    positions: np.ndarray  # (frames, points, 3)
    tolerances: np.ndarray  # (frames, points)
    limits: np.ndarray  # (channels): how far each may stray, whatever the points say
    key_costs: np.ndarray  # (frames): 1, or less where a key means something
    kink_cost: float  # of a segment whose handles leave the motion's own slope
    makes_up: bool  # whether to bend the channels against errors that come from other groups


@dataclass(frozen=True)
class Spline:
    frames: np.ndarray  # (keys)
    values: np.ndarray  # (keys, channels)
    slopes_in: np.ndarray  # as values, per frame
    slopes_out: np.ndarray

    def columns(self, chosen: slice | int) -> "Spline":
        return Spline(self.frames, *(v[:, chosen] for v in (self.values, self.slopes_in, self.slopes_out)))

    def played(self) -> np.ndarray:
        """(frames, channels) from the first key to the last."""
        frames = np.arange(self.frames[-1] + 1)
        key = np.minimum(np.searchsorted(self.frames, frames, "right"), len(self.frames) - 1) - 1
        lengths = np.diff(self.frames)[key]
        ends = np.stack(
            [self.values[key], self.values[key + 1], self.slopes_out[key], self.slopes_in[key + 1]], 1
        )
        return np.einsum("fk,fkc->fc", _hermite((frames - self.frames[key]) / lengths, lengths), ends)


@dataclass(frozen=True)
class Motion:
    """Dense channels, and how they move the points. Misses are in tolerances, with each point's three in a row."""

    values: np.ndarray  # (frames, channels)
    slopes: np.ndarray
    effects: np.ndarray  # (frames, 3 * points, channels) of a unit of each channel
    inherited: np.ndarray  # (frames, 3 * points) misses that these values leave

    def strays(self, starts: np.ndarray, length: int) -> np.ndarray:
        """(starts, length - 1, channels): how far segments that keep the motion's own slopes lie from it."""
        first = self.values[starts]
        ends = np.stack(
            [self.values[starts + length] - first, self.slopes[starts], self.slopes[starts + length]], 1
        )
        inside = self.values[_inside(starts, length)] - first[:, None]
        return _weights(length)[0][:, 1:] @ ends.astype(np.float32) - inside.astype(np.float32)

    def misses(self, strays: np.ndarray, inside: np.ndarray) -> np.ndarray:
        return self.inherited[inside] + np.einsum("sfpc,sfc->sfp", self.effects[inside], strays)


def fit_spline(values: np.ndarray, watch: Watch, goal: Goal) -> Spline:
    """Keys for (frames, channels) `values`, of which there are two or more. The first and last frames are keys."""
    count, stride = len(values), max(1, round(goal.fps / EFFECTS_FPS))

    def misses(played: np.ndarray) -> np.ndarray:
        return (watch(played, slice(None)) - goal.positions) / goal.tolerances[..., None]

    chunks = (slice(start, start + stride * CHUNK, stride) for start in range(0, count, stride * CHUNK))
    effects = _in_between(
        np.concatenate([_effects(values, watch, goal, chunk) for chunk in chunks]), stride, count
    )
    effects /= goal.tolerances.repeat(3, axis=1)[..., None]
    inherited = np.zeros((*effects.shape[:2], 1))
    if goal.makes_up:
        inherited, across = misses(values).reshape(count, -1, 1), effects.swapaxes(1, 2)
        bend = -np.linalg.solve(across @ effects + np.diag((3 * goal.limits) ** -2), across @ inherited)
        bent = misses(values + bend[..., 0]).reshape(inherited.shape)
        # Where the effects change fast, as Euler angles' do near a pole, a bend can make things worse.
        helps = (
            np.square(bent).sum(1, keepdims=True) <= np.square(inherited).sum(1, keepdims=True) + NEGLIGIBLE
        )
        values, inherited = values + (bend * helps)[..., 0], np.where(helps, bent, inherited)
    motion = Motion(values, np.gradient(values, axis=0), effects, inherited[..., 0].astype(np.float32))
    keys, kinked = _cheapest_keys(_segment_costs(motion, goal), goal.key_costs)
    for _ in range(REPAIRS):  # the effects are linear, and the body is not
        spline = _spline(motion, goal, keys, kinked)
        worst = np.linalg.norm(misses(spline.played()), axis=-1).max(1)
        peaks = (worst > GRACE) & (worst >= np.roll(worst, 1)) & (worst >= np.roll(worst, -1))
        if not len(added := np.setdiff1d(np.flatnonzero(peaks), keys)):
            return spline
        kinked[keys[np.searchsorted(keys, added) - 1]] = kinked[added] = True
        keys = np.union1d(keys, added)
    return _spline(motion, goal, keys, kinked)


def _effects(values: np.ndarray, watch: Watch, goal: Goal, frames: slice) -> np.ndarray:
    """(frames, 3 * points, channels): how far a unit of each channel moves each point."""
    nudges = NUDGE * goal.limits
    tried = watch(values[frames] + np.insert(np.diag(nudges), 0, 0, axis=0)[:, None], frames)
    effects = np.moveaxis(tried[1:] - tried[0], 0, -1) / nudges
    return effects.reshape(len(effects), -1, len(nudges)).astype(np.float32)


def _in_between(samples: np.ndarray, stride: int, count: int) -> np.ndarray:
    row, step = np.divmod(np.arange(count), stride)
    share = (step / stride).astype(np.float32)[:, None, None]
    return samples[row] * (1 - share) + samples[np.minimum(row + 1, len(samples) - 1)] * share


def _hermite(shares: np.ndarray, lengths: np.ndarray | int) -> np.ndarray:
    """The weights of a segment's two values and two slopes."""
    rest = 1 - shares
    late = shares**2 * (1 + 2 * rest)
    return np.stack([1 - late, late, lengths * shares * rest**2, -lengths * shares**2 * rest], axis=-1)


@cache
def _weights(length: int) -> tuple[np.ndarray, np.ndarray]:
    """`_hermite` on the frames inside a segment, and the map from their misses to the best change of its slopes."""
    weights = _hermite(np.arange(1, length) / length, length)
    return weights.astype(np.float32), np.linalg.pinv(weights[:, 2:]).astype(np.float32)


def _inside(starts: np.ndarray, length: int) -> np.ndarray:
    return starts[:, None] + np.arange(1, length)


def _segment_costs(motion: Motion, goal: Goal) -> dict[int, tuple[list[float], np.ndarray]]:
    """By length, for each starting frame: the segment's cost, and whether it needs slopes of its own."""
    count, strictness = len(motion.values), (1 / goal.limits).astype(np.float32)
    # What other groups have already used up cannot be won back here.
    allowed = np.maximum(1, 1.05 * np.square(motion.inherited).reshape(count, -1, 3).sum(-1))

    def worst(strays: np.ndarray, inside: np.ndarray) -> np.ndarray:
        moved = np.square(motion.misses(strays, inside))
        squares = (moved[..., ::3] + moved[..., 1::3] + moved[..., 2::3]) / allowed[inside]
        return np.maximum(np.sqrt(squares.max((1, 2))), abs(strays * strictness).max((1, 2)))

    costs = {1: ([0.0] * count, np.zeros(count, bool))}
    errors = np.zeros((2, count))  # with the motion's slopes, and with fitted ones
    for length in LENGTHS:
        weights, best_change = _weights(length)
        errors[:, max(0, count - length) :] = np.inf
        hopeful = np.flatnonzero(errors[1] < HOPELESS)
        if not len(hopeful):
            break
        for starts in np.array_split(hopeful, 1 + len(hopeful) // CHUNK):
            strays, inside = motion.strays(starts, length), _inside(starts, length)
            smooth = errors[0, starts] < HOPELESS
            errors[0, starts[smooth]] = worst(strays[smooth], inside[smooth])
            errors[1, starts] = errors[0, starts]
            rough = errors[0, starts] > 1
            fitted = strays[rough] - weights[:, 2:] @ (best_change @ strays[rough])
            errors[1, starts[rough]] = worst(fitted, inside[rough])
        kinked = errors[0] > 1
        cost = np.where(errors[1] <= 1, ERROR_COST * errors[1] ** 2 + goal.kink_cost * kinked, np.inf)
        costs[length] = (cost.tolist(), kinked)
    return costs


def _cheapest_keys(
    costs: dict[int, tuple[list[float], np.ndarray]], key_costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The keys' frames, by dynamic programming; and for each frame, whether a segment from it is kinked."""
    totals, came_by = [0.0], [0]
    options = [(length, cost) for length, (cost, _) in costs.items()]
    for frame, key_cost in enumerate(key_costs[1:].tolist(), start=1):
        total, length = min((totals[frame - n] + cost[frame - n], n) for n, cost in options if n <= frame)
        totals.append(total + key_cost)
        came_by.append(length)
    keys, kinked = [len(totals) - 1], np.zeros(len(totals), bool)
    while length := came_by[keys[-1]]:
        keys.append(keys[-1] - length)
        kinked[keys[-1]] = costs[length][1][keys[-1]]
    return np.array(keys[::-1]), kinked


def _spline(motion: Motion, goal: Goal, keys: np.ndarray, kinked: np.ndarray) -> Spline:
    slopes_in, slopes_out, lengths = (
        motion.slopes[keys],
        motion.slopes[keys],
        np.diff(keys) * kinked[keys[:-1]],
    )
    for length in np.unique(lengths[lengths > 1]).tolist():
        chosen = np.flatnonzero(lengths == length)
        change = _slope_changes(motion, goal, keys[chosen], length)
        slopes_out[chosen] -= change[:, 0]
        slopes_in[chosen + 1] -= change[:, 1]
    return Spline(keys, motion.values[keys], slopes_in, slopes_out)


def _slope_changes(motion: Motion, goal: Goal, starts: np.ndarray, length: int) -> np.ndarray:
    """(starts, 2, channels): each channel's best fit, and then what further steadies the points, such as a foot."""
    weights, best_change = _weights(length)
    strays, inside = motion.strays(starts, length), _inside(starts, length)
    change = best_change @ strays
    if not goal.makes_up:
        return change
    misses = motion.misses(strays - weights[:, 2:] @ change, inside).reshape(len(starts), -1, 1)
    effects = np.einsum("fk,sfpc->sfpkc", weights[:, 2:], motion.effects[inside]).reshape(
        *misses.shape[:2], -1
    )
    across, restraint = effects.swapaxes(1, 2), np.diag(np.tile(length**3 / 100 / goal.limits**2, 2))
    return change + np.linalg.solve(across @ effects + restraint, across @ misses).reshape(change.shape)
