"""Measure capture: `render` films corpus clips in Blender's Workbench, and `score` compares what is captured."""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sandbox import BLENDER_PYTHON, ROOT

from motionctrl import MotionCtrl, MotionCtrlError, load_clip, save_clip
from motionctrl.capture import capture_span, find_people
from motionctrl.capture.landmarks import LANDMARKS, LIMB_JOINTS
from motionctrl.capture.people import Span
from motionctrl.core.clip import MODEL_FPS, Clip
from motionctrl.core.skeleton import joints
from motionctrl.data.corpus import read_corpus
from motionctrl.evaluation.quality import jerks, mean_slide, slides

FRAMES = 60


def render(options: argparse.Namespace) -> None:
    """Film the middle three seconds of randomly drawn clips."""
    chance, takes = np.random.default_rng(0), read_corpus(options.corpus, options.split)
    clips = (takes[index].read() for index in chance.permutation(len(takes)))
    middles = (clip[(len(clip) - FRAMES) // 2 :][:FRAMES] for clip in clips if len(clip) >= FRAMES)
    film({f"{n:02}": clip for n, clip in zip(range(options.clips), middles, strict=False)}, options.folder)


def film(clips: dict[str, Clip], folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name, clip in clips.items():
            save_clip(clip, Path(scratch, f"{name}.npz"))
        subprocess.run([BLENDER_PYTHON, ROOT / "scripts" / "film_clips.py", scratch, folder], check=True)


def aligned_errors(points: np.ndarray, truth: np.ndarray, scaled: bool = False) -> np.ndarray:
    """Each frame's mean distance in mm, after that frame's best rotation and shift, and if asked, scale."""
    points, truth = (side - side.mean(1, keepdims=True) for side in (points, truth))
    left, _, right = np.linalg.svd(points.swapaxes(1, 2) @ truth)
    left[..., 2] *= np.linalg.det(left @ right)[:, None]
    points = points @ left @ right
    if scaled:
        points *= (points * truth).sum((1, 2), keepdims=True) / (points**2).sum((1, 2), keepdims=True)
    return 1000 * np.linalg.norm(points - truth, axis=-1).mean(1)


def compare(span: Span, clip: Clip, whole: Clip) -> dict[str, np.ndarray]:
    """Measures of one captured span, a value a frame. The estimator shares 12 joints with the skeleton."""
    truth = whole[round(span.start * MODEL_FPS) :][: len(clip)]
    shared = joints(*(LANDMARKS[mark] for mark in LIMB_JOINTS))
    raw = np.array([sighting.metres[LIMB_JOINTS] for sighting in span.sightings.values()])
    seen = whole.positions[[round(time * MODEL_FPS) for time in span.sightings]][:, shared]
    travels = [np.linalg.norm(each.pelvis[-1, ::2] - each.pelvis[0, ::2]) for each in (clip, truth)]
    return {
        "estimator, 12 joints (mm)": aligned_errors(raw, seen),
        "estimator, 12 joints, also scaled (mm)": aligned_errors(raw, seen, scaled=True),
        "capture, 12 joints (mm)": aligned_errors(clip.positions[:, shared], truth.positions[:, shared]),
        "capture, 22 joints (mm)": aligned_errors(clip.positions, truth.positions),
        "travel (cm)": 100 * np.array(travels[1:]),
        "travel's error (cm)": 100 * abs(np.diff(travels)),
        "slide (cm/s)": slides(clip),
        "jerk (m/s³)": jerks(clip),
        "true jerk (m/s³)": jerks(truth),
    }


def score(options: argparse.Namespace) -> None:
    """Capture every video in a folder, and compare those that have their motion beside them."""
    engine, rows, filmed = MotionCtrl(), [], 0
    for video in sorted(path for path in options.folder.iterdir() if path.suffix in (".mp4", ".mov")):
        began, truth = time.process_time(), video.with_suffix(".npz")
        filmed += FRAMES * truth.exists()
        try:
            spans = [span for person in find_people(video) for span in person.spans]
        except MotionCtrlError as error:
            print(error)
            continue
        clips = [capture_span(engine, span) for span in spans]
        found = ", ".join(f"{clip.seconds:.1f} s sliding {mean_slide(clip):.1f} cm/s" for clip in clips)
        print(f"{video.name}: {found}; {time.process_time() - began:.1f} s of CPU")
        if truth.exists():
            rows += [compare(span, clip, load_clip(truth)) for span, clip in zip(spans, clips, strict=True)]
    if rows:
        print(f"captured {sum(len(row['capture, 22 joints (mm)']) for row in rows)} of {filmed} frames")
        for name in rows[0]:
            print(f"{name}: {np.nanmean(np.concatenate([row[name] for row in rows])):.1f}")


def render_and_score(
    description: str, render: Callable[..., None], score: Callable[..., None]
) -> tuple[argparse.ArgumentParser, ...]:
    """A script's parser, and those of its two commands."""
    parser = argparse.ArgumentParser(description=description)
    commands = parser.add_subparsers(required=True)
    filming, scoring = (commands.add_parser(run.__name__, help=run.__doc__) for run in (render, score))
    filming.set_defaults(run=render)
    filming.add_argument("folder", type=Path)
    filming.add_argument("--corpus", type=Path, required=True)
    scoring.set_defaults(run=score)
    return parser, filming, scoring


def main() -> None:
    parser, filming, scoring = render_and_score(__doc__, render, score)
    filming.add_argument("--split", default="val")
    filming.add_argument("--clips", type=int, default=16)
    scoring.add_argument("folder", type=Path)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
