"""Suites that measure distances: to real motion, to a path, and across seams."""

from collections import defaultdict

import numpy as np

from motionctrl.core import rotations as rot
from motionctrl.core.blending import mix
from motionctrl.core.clip import MODEL_FPS, Clip, concatenate
from motionctrl.core.placement import headings, origin_of, placed
from motionctrl.core.requests import Edit, Generate, Join, Reconstruct
from motionctrl.core.seams import held
from motionctrl.core.skeleton import JOINT
from motionctrl.evaluation import quality
from motionctrl.evaluation.findings import MODEL, REAL, RECONSTRUCTED, Case, Findings, Table
from motionctrl.evaluation.trials import Trials

CONTEXT, GAP, PREDICTED = 20, 30, 20  # frames
GAP_STRIDE = 140  # frames between the windows taken from a clip
SEAM_REACH, AROUND = 3, 20  # frames to each side that count as a seam, and as the frames around it
LOOPS = (
    "walks forward",
    "jogs",
    "runs forward",
    "sidesteps to the left",
    "sneaks",
    "stands still",
    "dances",
    "does jumping jacks",
    "waves",
    "crawls",
)


def tokenizer(trials: Trials) -> Findings:
    """Over all of val's frames, with each frame's spot on the floor and heading taken out."""
    errors, angles = [], []
    for clip in trials.val_clips():
        pair = [_on_the_spot(version) for version in (clip, trials.clip_of(Reconstruct(clip)))]
        errors.append(np.linalg.norm(pair[0].positions - pair[1].positions, axis=-1).mean(1))
        turns = [
            rot.matrix_to_quaternion(version.world_matrices[:, [JOINT["pelvis"], JOINT["head"]]])
            for version in pair
        ]
        angles.append(np.degrees(rot.angle_between(*turns)))
    pelvis, head = np.concatenate(angles).mean(0)
    figures = {"joints (mm)": 1000 * np.concatenate(errors).mean(), "pelvis (°)": pelvis, "head (°)": head}
    return Findings([Table("Error on val", {RECONSTRUCTED: figures})])


def gaps(trials: Trials) -> Findings:
    """With no prompt; the model sees only the second before a gap and the second after it."""
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    cases = []
    for clip in trials.val_clips():
        for start in range(0, len(clip) - 2 * CONTEXT - GAP + 1, GAP_STRIDE):
            real = clip[start : start + 2 * CONTEXT + GAP]
            past, middle, future = real[:CONTEXT], real[CONTEXT:-CONTEXT], real[-CONTEXT:]
            slerp = mix(held(past[-1:], GAP), held(future[:1], GAP), np.arange(1, GAP + 1) / (GAP + 1))
            request = Edit(
                concatenate([past, slerp, future]),
                start=CONTEXT / MODEL_FPS,
                end=(CONTEXT + GAP) / MODEL_FPS,
                seed=next(trials.seeds),
            )
            made = trials.clip_of(request)[CONTEXT:-CONTEXT]
            following = trials.clip_of(
                Generate(seconds=(PREDICTED + 1) / MODEL_FPS, seed=next(trials.seeds), past=past)
            )[1:]
            copy = trials.clip_of(Reconstruct(real[CONTEXT - 1 :]))[1 : GAP + 1]
            ways = {MODEL: (made, following), "slerp, or holding still": (slerp, held(past[-1:], PREDICTED))}
            for way, (between, after) in (ways | {RECONSTRUCTED: (copy, copy[:PREDICTED])}).items():
                found[way]["1.5 s filled in: joint error (cm)"].append(_error(between, middle))
                found[way]["slide in it (cm/s)"].append(quality.mean_slide(between))
                found[way]["1 s predicted: joint error (cm)"].append(_error(after, middle[:PREDICTED]))
            miss, clips = _error(made, middle), {MODEL: concatenate([past, made, future]), REAL: real}
            cases.append(
                Case("The middle 1.5 s filled in", f"{miss:.0f} cm from the real motion", -miss, clips)
            )
    means = {
        way: {label: float(np.mean(values)) for label, values in own.items()} for way, own in found.items()
    }
    return Findings([Table(f"In-between and prediction, {len(cases)} windows", means)], cases)


def seams(trials: Trials) -> Findings:
    """Each seam's jerk and slide over those of the second around it, pooled over all seams of a kind."""
    found: dict[str, list[tuple[Clip, int]]] = {"scene steps": [], "joins": [], "loops": []}
    for scene in trials.prompts["scenes"]:
        result = trials.generate(scene["prompt"])
        ends = np.cumsum([round((step.seconds or 0) * MODEL_FPS) for step in result.steps])
        found["scene steps"] += [(result.clip, end) for end in ends[:-1] if result.clip]
    for number, prompt in enumerate(LOOPS * trials.takes):
        first, second = (
            trials.clip(prompt, seconds=3),
            trials.clip(LOOPS[(3 * number + 1) % len(LOOPS)], seconds=3),
        )
        joined = trials.clip_of(Join(first, second, seed=next(trials.seeds)))
        found["joins"] += [(joined, len(first)), (joined, len(joined) - len(second))]
        loop = trials.clip(prompt, loop=True)
        found["loops"].append((concatenate([loop[:-1], placed(loop, origin_of(loop, -1))]), len(loop) - 1))
    figures = {}
    for kind, places in found.items():
        for name, measure, lag in (("jerk", quality.jerks, 2), ("slide", quality.slides, 1)):
            at, around = [], []
            for clip, frame in places:
                values = measure(clip)
                distance = abs(np.arange(len(values)) + lag - frame)
                at.append(values[distance < SEAM_REACH])
                around.append(values[(distance >= SEAM_REACH) & (distance < AROUND)])
            seam, rest = np.nanmean(np.concatenate(at)), np.nanmean(np.concatenate(around))
            figures[f"{kind}: {name}"] = f"{seam / rest:.2f} times ({seam:.1f} against {rest:.1f})"
    return Findings([Table("At a seam, against the second around", {MODEL: figures})])


def paths(trials: Trials) -> Findings:
    t = np.linspace(0, 1, 400)[:, None]
    shapes = [
        t * [3, 5],
        np.hstack([2 * np.sin(5.5 * t), 2 - 2 * np.cos(5.5 * t)]),
        np.hstack([1.2 * np.sin(9 * t), 9 * t]),
        np.hstack([np.maximum(8 * t - 4, 0), np.minimum(8 * t, 4)]),
        np.hstack([3 * np.sin(6.2 * t), 1.5 * np.sin(12.4 * t)]),
    ]
    distances, misses, slides = [], [], []
    for points in shapes * trials.takes:
        for prompt in ("walks", "jogs", "sneaks"):
            clip = trials.clip(prompt, path=points)
            distances.append(np.linalg.norm(clip.pelvis[:, None, ::2] - points, axis=-1).min(1).mean())
            misses.append(np.linalg.norm(clip.pelvis[-1, ::2] - points[-1]))
            slides.append(quality.mean_slide(clip))
    figures = {
        "pelvis from the path (cm)": 100 * float(np.mean(distances)),
        "from its end (cm)": 100 * float(np.mean(misses)),
        "slide, median clip (cm/s)": float(np.median(slides)),
    }
    return Findings([Table("Following a path", {MODEL: figures})])


def _on_the_spot(clip: Clip) -> Clip:
    rotations = clip.rotations.copy()
    rotations[:, 0] = rot.multiply(rot.about_y(-headings(clip)), rotations[:, 0])
    return Clip(rotations, clip.pelvis * [0, 1, 0], clip.fps)


def _error(made: Clip, real: Clip) -> float:
    return 100 * float(np.linalg.norm(made.positions - real.positions, axis=-1).mean())
