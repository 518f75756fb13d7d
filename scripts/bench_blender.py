"""Time the add-on's operators, from the call to the finished keys, at 24 frames a second."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from sandbox import install_addon, running_backend

PROMPTS = (
    "strolls down a corridor",
    "does a little dance",
    "throws a ball far",
    "creeps past the guard",
    "waves goodbye",
)


def show(label: str, work: Callable[[int], object], repeats: int = len(PROMPTS)) -> None:
    times = []
    for repeat in range(repeats):
        began = time.perf_counter()
        work(repeat)
        times.append(time.perf_counter() - began)
    print(f"{label:32}{statistics.median(times):7.2f} s", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MOTIONCTRL_CONNECTION"] = connection = str(Path(scratch, "connection.json"))
        install_addon(Path(scratch))
        import bpy

        ops = bpy.ops.motionctrl
        with running_backend(Path(connection)):
            show("add character", lambda _: ops.add_character(), 1)
            show("generate 5 s", lambda n: ops.generate(prompt=PROMPTS[n], seconds=5, seed=n))
            show(
                "redo an arm, 3 s",
                lambda n: ops.redo(prompt="waves", parts={"left_arm"}, frame_start=20, frame_end=91, seed=n),
            )
            show("redo the body, 1.5 s", lambda n: ops.redo(frame_start=40, frame_end=75, seed=n))
            show("describe 5 s", lambda _: ops.describe())
            show("export 5 s", lambda n: ops.export_fbx(filepath=f"{scratch}/{n}.fbx"))
            show("generate 10 min", lambda _: ops.generate(prompt="walks around", seconds=600), 1)
            show(
                "redo an arm, 3 s of 10 min",
                lambda _: ops.redo(prompt="waves", parts={"left_arm"}, frame_start=20, frame_end=91),
                1,
            )


if __name__ == "__main__":
    main()
