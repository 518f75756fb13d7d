"""Timing every task through Python and through the socket, and the backend's start-up and memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil

from motionctrl.core.client import Call
from motionctrl.core.clip import Clip
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.requests import Between, Describe, Edit, Generate, Join, Reconstruct, Request
from motionctrl.engine import MotionCtrl

PROMPTS = (
    "marches across the yard",
    "shakes a fist",
    "jumps over a log",
    "sways to a slow song",
    "bends to tie a shoe",
)
SCENE = "walks forward, looks around, picks up a box, turns around, then runs away"


def run_benchmarks(weights: Path | None, device: str | None) -> None:
    options = [f"--{name}={value}" for name, value in (("weights", weights), ("device", device)) if value]
    command = [sys.executable, "-m", "motionctrl"]
    engine = MotionCtrl(weights, device)
    with tempfile.TemporaryDirectory() as scratch:
        connection = Path(scratch, "connection.json")
        began = time.perf_counter()
        subprocess.run(
            [*command, "generate", PROMPTS[0], "--seconds=5", f"-o{scratch}/clip.npz", *options],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        print(f"command line, 5 s clip, from a cold start: {time.perf_counter() - began:.1f} s")
        began = time.perf_counter()
        with subprocess.Popen(
            [*command, "serve", *options],
            stdout=subprocess.PIPE,
            env={**os.environ, "MOTIONCTRL_CONNECTION": str(connection)},
        ) as backend:
            try:
                if not (backend.stdout and backend.stdout.readline()):
                    raise MotionCtrlError("The backend did not start.")
                print(f"backend start-up on {engine.device.type}: {time.perf_counter() - began:.1f} s")
                print(f"{'median seconds':34}{'Python':>8}{'socket':>8}{'first frames':>14}")
                for label, (make, repeats) in _tasks(engine).items():
                    direct = [_through_python(engine, make(n)) for n in range(repeats)]
                    total, first = zip(
                        *(_through_socket(connection, make(n)) for n in range(repeats)), strict=True
                    )
                    print(
                        f"{label:34}{statistics.median(direct):8.2f}{statistics.median(total):8.2f}{statistics.median(first):14.2f}",
                        flush=True,
                    )
                print(
                    f"backend memory afterwards: {psutil.Process(backend.pid).memory_info().rss / 1e6:.0f} MB"
                )
            finally:
                backend.terminate()


def _tasks(engine: MotionCtrl) -> dict[str, tuple[Callable[[int], Request], int]]:
    walk, dance = engine.generate("walks", seconds=10), engine.generate("dances", seconds=5)
    keys = (0, 40, 80, 120, 160)
    poses = Clip(walk.rotations[list(keys)], walk.pelvis[list(keys)])
    arc = np.stack([4 - 4 * np.cos(np.linspace(0, 3, 50)), 4 * np.sin(np.linspace(0, 3, 50))], axis=1)
    often = len(PROMPTS)
    return {
        "generate 2 s": (lambda n: Generate(f"{PROMPTS[n]} now", 2, n), often),
        "generate 5 s": (lambda n: Generate(PROMPTS[n], 5, n), often),
        "scene of 5 steps, 20 s": (lambda n: Generate(SCENE, 20, n), often),
        "generate 1 min": (lambda n: Generate("walks around", 60, n), 1),
        "generate 10 min": (lambda n: Generate("walks around", 600, n), 1),
        "part prompt, 5 s": (lambda n: Generate("walks", 5, n, parts={"left_arm": "waves"}), often),
        "continue by 5 s": (lambda n: Generate(PROMPTS[n], 5, n, past=walk), often),
        "loop of 2 s": (lambda n: Generate("jogs", 2, n, loop=True), often),
        "path, 10 s": (lambda n: Generate("walks", 10, n, path=arc), often),
        "redo an arm, 5 s": (lambda n: Edit(walk, "waves", ("right_arm",), 2, 7, n), often),
        "fill a 1.5 s gap": (lambda n: Edit(walk, start=3, end=4.5, seed=n), often),
        "between 5 key poses, 8 s": (lambda n: Between(poses, keys, seed=n), often),
        "join, 2 s transition": (lambda n: Join(walk, dance, seconds=2, seed=n), often),
        "describe 10 s": (lambda n: Describe(walk), often),
        "reconstruct 10 s": (lambda n: Reconstruct(walk), often),
    }


def _through_python(engine: MotionCtrl, request: Request) -> float:
    began = time.perf_counter()
    engine.run(request)
    return time.perf_counter() - began


def _through_socket(connection: Path, request: Request) -> tuple[float, float]:
    """Seconds until the result, and until the first frames."""
    began = time.perf_counter()
    with Call(request, connection) as call:
        while not call.poll(0.5) and call.result is None:
            pass
        first = time.perf_counter() - began
        call.wait()
    return time.perf_counter() - began, first
