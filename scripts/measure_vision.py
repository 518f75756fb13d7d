"""Set the two ways of seeing footage side by side: `render` films val's actions, and `score` tries both on them."""

import argparse
import re
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from measure_capture import aligned_errors, film, render_and_score

from motionctrl import Clip, Describe, MotionCtrl, MotionCtrlError, load_clip
from motionctrl.capture import capture_span, describe_span, find_people
from motionctrl.core.clip import MODEL_FPS
from motionctrl.core.media import FOOTAGE_SUFFIXES, VISIONS
from motionctrl.data.actions import actions
from motionctrl.data.body import Body
from motionctrl.data.packing import labelled_sources

LONGEST = 90  # frames

# Real footage, by file name: what its name must say, and what its motion must show. These are model-labelled.
REAL: dict[str, tuple[str | None, Callable[[Body], Any]]] = {
    "walk_turn": ("walk|turns", lambda b: b.speed.mean() > 0.2 and abs(b.turned(0, b.frames)) > 90),
    "squats": ("squat|crouch", lambda b: b.hips.min() < 0.6 and b.hips.max() > 0.85),
    "sit_reach_rotated": (
        "sit|seat|pick|reach",
        lambda b: b.hips.max() < 0.75 and b.hand_heights.min() < 0.35,
    ),
    "enter_leave": (
        "walk|step|stands (?!up)|idle|wait",
        lambda b: b.hips.min() > 0.8 and b.speed.max() > 0.4,
    ),
    "arms_raised": (None, lambda b: (b.hand_heights > b.head).all() and b.hips.min() > 0.8),
    "side_bend": (None, lambda b: abs(b.trunk[:, 0]).min() > 0.25 and b.hips.min() > 0.8),
    "lunge": (None, lambda b: b.hips.max() < 0.75 and b.hand_gap.min() > 1),
}


def render(options: argparse.Namespace) -> None:
    """Film one window of each of some randomly drawn actions of val."""
    chance = np.random.default_rng(0)
    found: dict[str, list[Clip]] = defaultdict(list)
    for source in labelled_sources(options.corpus, "val"):
        for key, windows in source.labels.items():
            found[key] += [source.clip[start:end] for start, end in windows if end - start <= LONGEST]
    keys = chance.permutation(sorted(key for key in found if found[key]))[: options.clips]
    film({key: found[key][chance.integers(len(found[key]))] for key in keys}, options.folder)


def score(options: argparse.Namespace) -> None:
    """Describe and perform the longest span in each file of the folders, in both ways."""
    engine, scores = MotionCtrl(options.weights), defaultdict(list)
    for path in sorted(file for folder in options.folders for file in folder.iterdir()):
        rendered = path.with_suffix(".npz").exists() and path.stem in actions()
        if path.suffix not in FOOTAGE_SUFFIXES or not (rendered or path.stem in REAL):
            continue
        try:
            span = max(
                (span for person in find_people(path) for span in person.spans), key=lambda s: s.seconds
            )
        except MotionCtrlError as error:
            print(error)
            continue
        for vision in VISIONS:
            began = time.process_time()
            clip = capture_span(engine, span, vision=vision)
            seconds = time.process_time() - began
            name = describe_span(engine, span, vision).whole_body
            own = (
                _on_a_render(engine, path, span.start, clip, name)
                if rendered
                else _on_footage(path, clip, name)
            )
            print(f"{path.name}, {vision}: {name}; {', '.join(f'{value:.0f}' for value in own.values())}")
            for measure, value in (own | {"CPU seconds after tracking": seconds}).items():
                scores[measure, vision].append(value)
    for (measure, vision), values in sorted(scores.items()):
        print(f"{measure}, {vision}: {np.mean(values):.2f} over {len(values)}")


def _on_a_render(engine: MotionCtrl, path: Path, start: float, clip: Clip, name: str) -> dict[str, float]:
    whole, wanted = load_clip(path.with_suffix(".npz")), actions()[path.stem].name
    truth = whole[round(start * MODEL_FPS) :][: len(clip)]
    from_truth = engine.run(Describe(whole)).description
    assert from_truth is not None
    return {
        "renders: named exactly": name == wanted,
        "renders: named with the right verb": name.split()[:1] == wanted.split()[:1],
        "renders: true motion named exactly": from_truth.whole_body == wanted,
        "renders: joint error (mm)": aligned_errors(clip.positions[: len(truth)], truth.positions).mean(),
    }


def _on_footage(path: Path, clip: Clip, name: str) -> dict[str, float]:
    words, shows = REAL[path.stem]
    if words is None:
        return {"photos: pose shown": shows(Body(clip))}
    return {"videos: named": bool(re.search(words, name)), "videos: motion shown": shows(Body(clip))}


def main() -> None:
    parser, filming, scoring = render_and_score(__doc__, render, score)
    filming.add_argument("--clips", type=int, default=48)
    scoring.add_argument("folders", type=Path, nargs="+")
    scoring.add_argument("--weights", type=Path)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
