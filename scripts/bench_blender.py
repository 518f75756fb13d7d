"""Time the add-on at 24 frames a second: from an operator's call to the finished keys, and the keying alone."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from sandbox import install_addon, leave, running_backend

PROMPTS = (
    "strolls down a corridor",
    "does a little dance",
    "throws a ball far",
    "creeps past the guard",
    "waves goodbye",
)
LENGTHS = (2, 10, 600)  # s


def timed(work: Callable[[int], object], repeats: int = len(PROMPTS)) -> float:
    times = []
    for repeat in range(repeats):
        began = time.perf_counter()
        work(repeat)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def longest_stall(addon: ModuleType, prompt: str, seconds: float) -> tuple[float, float]:
    """As from the panel: the longest that the button or any timer tick holds Blender; and the last, which keys."""
    import bpy

    scene, generating, began = bpy.context.scene, addon.operators.generating, time.perf_counter()
    rig = addon.operators.base.active_rig(bpy.context)
    recipe = generating.recipe_for(rig, scene, prompt=prompt, seconds=seconds)
    task = generating.generation(rig, scene, recipe, generating.list_steps, streams=True)
    addon.tasks.start([task], "Generate", rig, scene)
    stalls = [time.perf_counter() - began]
    while addon.tasks.state.running:
        began = time.perf_counter()
        pause = addon.tasks.tick()
        stalls.append(time.perf_counter() - began)
        time.sleep(pause)
    return max(stalls), stalls[-1]


def measure(addon: ModuleType, folder: str, seconds: int) -> dict[str, float]:
    import bpy

    ops, settings, repeats = (
        bpy.ops.motionctrl,
        bpy.context.scene.motionctrl,
        len(PROMPTS) if seconds < 60 else 1,
    )
    span = {"frame_start": 6, "frame_end": 41}
    stalls = [longest_stall(addon, prompt, seconds) for prompt in PROMPTS[:repeats]]
    figures = {
        "longest stall": max(stall for stall, _ in stalls),
        "keying": statistics.median(keying for _, keying in stalls),
        "generate": timed(lambda n: ops.generate(prompt=PROMPTS[n], seconds=seconds, seed=n), repeats),
        "redo an arm, 1.5 s": timed(
            lambda n: ops.redo(prompt="waves", parts={"left_arm"}, seed=n, **span), repeats
        ),
        "redo the body, 1.5 s": timed(lambda n: ops.redo(seed=n, **span), repeats),
        "describe": timed(lambda _: ops.describe(), repeats),
        "mirror": timed(lambda _: ops.mirror_take(), repeats),
    }
    if seconds < 60:
        figures["export FBX"] = timed(lambda _: ops.export_fbx(filepath=f"{folder}/a.fbx", overwrite=True))
        figures["four takes"] = timed(lambda n: ops.generate(prompt=PROMPTS[n], seconds=seconds, takes=4), 2)
    settings.start_from, bpy.context.scene.frame_current = "CLIP", 24 * seconds
    return figures | {"continue by 2 s": timed(lambda _: ops.generate(prompt="walks", seconds=2), repeats)}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MOTIONCTRL_CONNECTION"] = connection = str(Path(scratch, "connection.json"))
        addon = install_addon(Path(scratch))
        import bpy
        from sample_rigs import rigify

        with running_backend(Path(connection)):
            for name, add in (
                ("mannequin", bpy.ops.motionctrl.add_character),
                ("Rigify", lambda: rigify(full=True)),
            ):
                for seconds in LENGTHS:
                    bpy.ops.wm.read_homefile(use_empty=True)
                    add()
                    for task, taken in measure(addon, scratch, seconds).items():
                        print(f"{name:10}{seconds:4} s  {task:22}{taken:7.2f} s", flush=True)


if __name__ == "__main__":
    main()
    leave()
