"""Timing every task through Python and through the socket, and the backend's start-up and memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psutil

from motionctrl.core.client import Call
from motionctrl.core.clip import MODEL_FPS, Clip
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.requests import (
    MAX_LOOP_SECONDS,
    Between,
    Describe,
    Edit,
    Generate,
    Join,
    Reconstruct,
    Request,
)
from motionctrl.engine import MotionCtrl
from motionctrl.evaluation.token_timing import decoding_rates

PROMPTS = (
    "marches across the yard",
    "shakes a fist",
    "jumps over a log",
    "sways to a slow song",
    "bends to tie a shoe",
)
SCENE = ("walks forward", "looks around", "picks up a box", "turns around", "runs away")
STEP_SECONDS = 4  # of a scene's steps
KEY_FRAMES = 40  # between key poses
BATCH = 4  # requests that are sent at once
REPEATS = 3
BRIEF = 30  # s; longer motion is timed once, and not in batches

Maker = Callable[[int], Request]


def run_benchmarks(weights: Path | None, device: str | None, lengths: Sequence[float]) -> None:
    options = [f"--{name}={value}" for name, value in (("weights", weights), ("device", device)) if value]
    engine = MotionCtrl(weights, device)
    with tempfile.TemporaryDirectory() as scratch:
        cold = ["generate", PROMPTS[0], "--seconds=5", f"-o{scratch}/clip.npz", *options]
        took = _timed(subprocess.check_output, [sys.executable, "-m", "motionctrl", *cold])
        print(f"command line, 5 s clip, from a cold start: {took:.1f} s")
        engine.warm_up()
        times = [_timed(engine.run, Generate(prompt, 5)) for prompt in PROMPTS]
        print(
            f"a new prompt's 5 s clip, warm: median {statistics.median(times):.3f} s, slowest {max(times):.3f} s"
        )
        for way, rate in decoding_rates(engine.networks).items():
            print(f"decoding alone, {way}: {rate:,.0f} frames a second")
        connection = Path(scratch, "connection.json")
        with _backend(connection, options) as backend:
            print(
                f"{'median seconds':30}{'Python':>8}{'socket':>8}{'first frames':>14}{f'each of {BATCH}':>12}"
            )
            for seconds in lengths:
                for task, make in _tasks(engine, seconds).items():
                    print(
                        f"{f'{task}, {seconds:g} s':30}{_row(engine, connection, make, seconds <= BRIEF)}",
                        flush=True,
                    )
            print(f"backend memory afterwards: {backend.memory_info().rss / 1e6:.0f} MB")


@contextmanager
def _backend(connection: Path, options: list[str]) -> Iterator[psutil.Process]:
    began = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "motionctrl", "serve", *options],
        stdout=subprocess.PIPE,
        env={**os.environ, "MOTIONCTRL_CONNECTION": str(connection)},
    ) as backend:
        try:
            if not (backend.stdout and backend.stdout.readline()):
                raise MotionCtrlError("The backend did not start.")
            print(f"backend start-up: {time.perf_counter() - began:.1f} s")
            yield psutil.Process(backend.pid)
        finally:
            backend.terminate()


def _tasks(engine: MotionCtrl, seconds: float) -> dict[str, Maker]:
    """Each task, making or reading so many seconds of motion."""
    walk, dance = engine.generate("walks forward", seconds=seconds + 2), engine.generate("dances", seconds=2)
    body = walk[: round(seconds * MODEL_FPS)]
    keys = [*range(0, len(body), KEY_FRAMES), len(body)]
    poses = Clip(walk.rotations[keys], walk.pelvis[keys])
    along = np.linspace(0, 0.9 * seconds, 20 + round(4 * seconds))
    path = np.stack([np.sin(along / 2), along], axis=1)
    steps = np.resize(SCENE, max(2, round(seconds / STEP_SECONDS)))
    tasks: dict[str, Maker] = {
        "generate": lambda n: Generate("walks around", seconds, n),
        "a scene": lambda n: Generate("; ".join(steps), seconds, n),
        "a part prompt": lambda n: Generate("walks", seconds, n, parts={"left_arm": "waves"}),
        "continue": lambda n: Generate("jogs", seconds, n, past=walk[-KEY_FRAMES:]),
        "a path": lambda n: Generate("walks", seconds, n, path=path),
        "redo an arm": lambda n: Edit(body, "waves", ("right_arm",), seed=n),
        "between key poses": lambda n: Between(poses, tuple(keys), seed=n),
        "describe": lambda n: Describe(body),
        "reconstruct": lambda n: Reconstruct(body),
    }
    if seconds <= MAX_LOOP_SECONDS:  # nobody leaves a longer gap either
        tasks["a loop"] = lambda n: Generate("jogs", seconds, n, loop=True)
        tasks["fill a gap"] = lambda n: Edit(walk, start=1, end=seconds + 1, seed=n)
        tasks["join"] = lambda n: Join(walk, dance, seconds=seconds, seed=n)
    return tasks


def _row(engine: MotionCtrl, connection: Path, make: Maker, brief: bool) -> str:
    requests = [make(seed) for seed in range(REPEATS if brief else 1)]
    direct = statistics.median(_timed(engine.run, request) for request in requests)
    total, first = np.median([_through_socket(connection, [request]) for request in requests], axis=0)
    row = f"{direct:8.2f}{total:8.2f}{first:14.2f}"
    return (
        row + f"{_through_socket(connection, [*map(make, range(BATCH))])[0] / BATCH:12.2f}" if brief else row
    )


def _timed(work: Callable[..., object], argument: object) -> float:
    began = time.perf_counter()
    work(argument)
    return time.perf_counter() - began


def _through_socket(connection: Path, requests: list[Request]) -> tuple[float, float]:
    """Seconds until all the results, and until the first frames."""
    began = time.perf_counter()
    with ExitStack() as stack:
        calls = [stack.enter_context(Call(request, connection)) for request in requests]
        while not calls[0].poll(0.5) and calls[0].result is None:
            pass
        first = time.perf_counter() - began
        for call in calls:
            call.wait()
    return time.perf_counter() - began, first
