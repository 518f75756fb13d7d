"""The commands that make, change and describe clips."""

import argparse
import bisect
import re
from collections.abc import Callable
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from motionctrl.cli.common import AddParser, add_command, add_output_options, load_engine, print_notes
from motionctrl.cli.inputs import add_footage_options, is_footage, read_clip, read_span, read_steps
from motionctrl.core import requests
from motionctrl.core import rotations as rot
from motionctrl.core.clip import Y_UP_TO_Z_UP, Clip, concatenate
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.names import numbered_names, read_prompts
from motionctrl.core.parts import GROUPS, OWNED
from motionctrl.core.placement import origin_of, placed
from motionctrl.core.requests import Request, Result
from motionctrl.formats import check_output, save_clip

PART_NAMES = ", ".join([*OWNED, *GROUPS])


def add_commands(add_parser: AddParser) -> None:
    def writing(name: str, run: Callable[[argparse.Namespace], None]) -> argparse.ArgumentParser:
        parser = add_footage_options(add_command(add_parser, name, run))
        add_output_options(parser)
        parser.add_argument("--left-handed", action="store_true", help="where the prompt names no side")
        return parser

    parser = writing("generate", generate)
    parser.add_argument("prompt", nargs="?")
    parser.add_argument(
        "--prompts", type=Path, metavar="FILE", help="one a line; the output is then a folder"
    )
    parser.add_argument("--steps", type=Path, metavar="FILE", help="a scene as a JSON list of steps")
    parser.add_argument("--loop", action="store_true", help="the last frame meets the first")
    parser.add_argument("--start-pose", type=Path, metavar="CLIP", help="start on this clip's first pose")
    parser.add_argument("--end-pose", type=Path, metavar="CLIP", help="end on this clip's first pose")
    parser.add_argument("--idle", type=Path, metavar="CLIP", help="start and end on this clip's first pose")
    _add_motion_options(parser)

    parser = writing("continue", continue_)
    parser.add_argument("clip", type=Path)
    parser.add_argument("prompt", nargs="?", default="")
    _add_motion_options(parser)

    parser = writing("edit", edit)
    parser.add_argument("clip", type=Path)
    parser.add_argument("prompt", nargs="?", default="")
    parser.add_argument(
        "--part", action="append", default=[], help=f"redo only this; may be repeated: {PART_NAMES}"
    )
    _add_range(parser)

    parser = writing("between", between)
    parser.add_argument("clip", type=Path)
    parser.add_argument("prompt", nargs="?", default="")
    parser.add_argument(
        "--keys",
        type=_numbers,
        default=[0],
        metavar="S,S,...",
        help="times of the clip's key poses (default: 0)",
    )
    parser.add_argument(
        "--pose",
        type=_timed_file,
        action="append",
        default=[],
        metavar="S=FILE",
        help="another key: a photo's pose, or a clip's first; may be repeated",
    )

    parser = writing("join", join)
    parser.add_argument("first", type=Path)
    parser.add_argument("second", type=Path)
    parser.add_argument("prompt", nargs="?", default="", help="for the transition")
    parser.add_argument("--method", choices=requests.JOIN_METHODS, default=requests.JOIN_METHODS[0])
    parser.add_argument("--seconds", type=float, help="of the transition")

    parser = writing("pin", pin)
    parser.add_argument("clip", type=Path)
    parser.add_argument("target", choices=requests.PIN_TARGETS)
    parser.add_argument(
        "--at", type=_numbers, required=True, metavar="X,Y,Z", help="metres, Z up as in the file"
    )
    _add_range(parser)

    writing("reconstruct", reconstruct).add_argument("clip", type=Path)
    add_footage_options(add_command(add_parser, "describe", describe)).add_argument("clip", type=Path)
    add_command(add_parser, "actions", list_actions).add_argument("search", nargs="?", default="")


def _add_motion_options(parser: argparse.ArgumentParser) -> None:
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--seconds", type=float, help="default: the model picks")
    length.add_argument("--frames", type=int, help="an exact count, at --fps")
    parser.add_argument(
        "--part", action="append", default=[], metavar="PART=PROMPT", help=f"parts: {PART_NAMES}"
    )
    parser.add_argument("--speed", type=float, help="metres a second")
    parser.add_argument(
        "--direction", type=float, default=0.0, help="degrees to the left of forward, with --speed"
    )
    parser.add_argument(
        "--path", type=_numbers, metavar="X,Y,...", help="points on the floor to follow; forward is -Y"
    )


def _add_range(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--from", dest="start", type=float, metavar="S", help="default: the clip's start")
    parser.add_argument("--to", dest="end", type=float, metavar="S", help="default: its end")


def _numbers(text: str) -> list[float]:
    try:
        numbers = [float(number) for number in re.split(r"[\s,;]+", text.strip())]
        return list(np.asarray_chkfinite(numbers))
    except ValueError as error:
        raise argparse.ArgumentTypeError(
            f"expected numbers with commas between them, not {text[:40]!r}"
        ) from error


def _timed_file(text: str) -> tuple[float, Path]:
    time, _, name = text.partition("=")
    if not name or len(times := _numbers(time)) != 1 or not 0 <= times[0] <= requests.MAX_SECONDS:
        raise argparse.ArgumentTypeError(
            f"expected a time and a file, as in 1.5=lunge.jpg, not {text[:40]!r}"
        )
    return times[0], Path(name)


def generate(options: argparse.Namespace) -> None:
    """Make a clip from a prompt."""
    if sum(map(bool, (options.prompt, options.prompts, options.steps))) > 1:
        raise MotionCtrlError("Give only one of a prompt, --prompts and --steps.")
    if options.idle and (options.start_pose or options.end_pose):
        raise MotionCtrlError("--idle is both the start pose and the end pose, so give it alone.")
    past, end = (
        path and read_clip(path, options)[:1]
        for path in (options.idle or options.start_pose, options.end_pose)
    )
    extras = {"past": past, "end_pose": past if options.idle else end, "loop": options.loop}
    if options.prompts:
        _generate_each(options, extras)
    else:
        steps = read_steps(options.steps) if options.steps else ()
        _run_and_save(options, _generation(options, options.prompt or "", steps=steps, **extras))


def _generate_each(options: argparse.Namespace, extras: dict[str, Any]) -> None:
    """Nothing is written until every prompt has its clip."""
    jobs = {}
    prompts = read_prompts(options.prompts)
    for name, (line, prompt) in zip(numbered_names([text for _, text in prompts]), prompts, strict=True):
        path = options.output / f"{name}.npz"
        check_output(path, options.force)
        try:
            jobs[path] = _generation(options, prompt, **extras)
        except MotionCtrlError as error:
            raise MotionCtrlError(f"{options.prompts}, line {line}: {error}") from error
    if options.output.is_file():
        raise MotionCtrlError(f"{options.output} is a file; with --prompts the output is a folder.")
    engine = load_engine(options)
    results = [engine.run(request) for request in tqdm(jobs.values(), unit="clip", disable=None)]
    for path, result in zip(jobs, results, strict=True):
        _save(result, path, options)


def continue_(options: argparse.Namespace) -> None:
    """Add to the end of a clip, with or without a prompt. The length is that of the new part."""
    requests.check_rate(options.fps)
    past = read_clip(options.clip, options).resampled(options.fps)
    request = _generation(options, options.prompt, past=past)
    # The result opens with the past's last frame, which is not new.
    request = replace(
        request, seconds=request.seconds and min(request.seconds + 1 / options.fps, requests.MAX_SECONDS)
    )
    _run_and_save(options, request, before=past[:-1])


def edit(options: argparse.Namespace) -> None:
    """Redo a range of a clip, or some parts of the body, and keep the rest."""
    clip = read_clip(options.clip, options)
    _run_and_save(
        options,
        requests.Edit(
            clip,
            options.prompt,
            tuple(options.part),
            options.start,
            options.end,
            options.seed,
            options.left_handed,
        ),
    )


def between(options: argparse.Namespace) -> None:
    """Keep a clip's poses at the given times, and any others, and make the motion between them."""
    clip = read_clip(options.clip, options)
    frames = [round(time * clip.fps) for time in options.keys]
    if min(frames) < 0 or max(frames) >= len(clip):
        raise MotionCtrlError(f"Key times must lie within the clip's 0 to {(len(clip) - 1) / clip.fps:g} s.")
    keys = [(frame, clip[frame : frame + 1]) for frame in frames]
    for time, path in options.pose:
        frame, pose = round(time * clip.fps), read_clip(path, options)[:1].retimed(1, clip.fps)
        bisect.insort(
            keys, (frame, placed(pose, origin_of(clip, min(frame, len(clip) - 1)))), key=itemgetter(0)
        )
    frames, poses = [frame for frame, _ in keys], concatenate([pose for _, pose in keys])
    request = requests.Between(poses, tuple(frames), options.prompt, options.seed, options.left_handed)
    _run_and_save(options, request, before=clip[: frames[0]], after=clip[frames[-1] + 1 :])


def join(options: argparse.Namespace) -> None:
    """Play one clip after another, with a transition between them."""
    first, second = read_clip(options.first, options), read_clip(options.second, options)
    _run_and_save(
        options, requests.Join(first, second, options.method, options.seconds, options.prompt, options.seed)
    )


def pin(options: argparse.Namespace) -> None:
    """Hold a hand, a foot or the seat at a point, over a range."""
    if len(options.at) != 3:
        raise MotionCtrlError("--at takes three numbers: X,Y,Z.")
    point = rot.rotate(rot.invert(Y_UP_TO_Z_UP), np.array(options.at))
    _run_and_save(
        options,
        requests.Pin(read_clip(options.clip, options), options.target, point, options.start, options.end),
    )


def reconstruct(options: argparse.Namespace) -> None:
    """Pass a clip through the tokenizer and back."""
    _run_and_save(options, requests.Reconstruct(read_clip(options.clip, options)))


def describe(options: argparse.Namespace) -> None:
    """Say what a clip shows: the whole body, its halves, and its pose."""
    description: requests.Description | None
    if is_footage(options.clip):
        from motionctrl.capture import describe_span

        span = read_span(options.clip, options)
        description = describe_span(load_engine(options), span, options.vision)
    else:
        request = requests.Describe(read_clip(options.clip, options))
        description = load_engine(options).run(request).description
    assert description is not None
    print("\n".join(description.lines()))


def list_actions(options: argparse.Namespace) -> None:
    """List the actions that the model was measured to do well, nearest to a search first."""
    request = requests.ListActions(options.search)
    for action in load_engine(options).run(request).actions:
        print(f"{action.success:4.0%}  {action.name}")


def _generation(options: argparse.Namespace, prompt: str, **extras: Any) -> requests.Generate:
    requests.check_rate(options.fps)
    parts = [text.partition("=") for text in options.part]
    if not all(equals for _, equals, _ in parts):
        raise MotionCtrlError("--part takes PART=PROMPT, as in --part 'left_arm=waves'.")
    if len({name for name, _, _ in parts}) < len(parts):
        raise MotionCtrlError("--part gives one part two prompts; keep one.")
    if options.path and len(options.path) % 2:
        raise MotionCtrlError("--path takes pairs of numbers: X,Y,X,Y...")
    return requests.Generate(
        prompt,
        options.seconds if options.frames is None else options.frames / options.fps,
        options.seed,
        options.fps,
        parts={name: text for name, _, text in parts},
        speed=options.speed,
        direction=options.direction,
        path=np.reshape(options.path, (-1, 2)) * [1, -1] if options.path else None,
        left_handed=options.left_handed,
        **extras,
    )


def _run_and_save(
    options: argparse.Namespace, request: Request, before: Clip | None = None, after: Clip | None = None
) -> None:
    requests.check_rate(options.fps)
    check_output(options.output, options.force)
    result = load_engine(options).run(request)
    _save(
        replace(result, clip=concatenate([clip for clip in (before, result.clip, after) if clip])),
        options.output,
        options,
    )


def _save(result: Result, path: Path, options: argparse.Namespace) -> None:
    assert result.clip is not None
    save_clip(result.clip.resampled(options.fps), path, options.force, options.columns)
    print_notes(result.notes)
    print(f"{path}: {result.clip.seconds:.2f} s")
    for step in result.steps if len(result.steps) > 1 else ():
        print(f"  {step.seconds:.2f} s, seed {step.seed}: {step.prompt}")
