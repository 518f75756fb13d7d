"""Teach two invented moves from five clips each, and count how often they are then done on request."""

import argparse
import time
from pathlib import Path

import numpy as np

from motionctrl import Clip, MotionCtrl, save_clip
from motionctrl.cli import main as motionctrl
from motionctrl.core import rotations as rot
from motionctrl.core.signals import ease
from motionctrl.core.skeleton import JOINT, JOINT_COUNT, rest_positions
from motionctrl.model.stored import SHIPPED_WEIGHTS

STANDING = {"left_shoulder": (0, 0, -68), "right_shoulder": (0, 0, 68)}
# Each move's caption, other wordings, its held pose, and what it adds in time with a beat; in degrees.
MOVES = {
    "teapot": (
        ["does the teapot", "do the teapot", "the character does the teapot", "teapot"],
        {"left_shoulder": (0, 10, -45), "left_elbow": (0, -25, -85), "right_elbow": (0, 0, -50)},
        {"spine1": (0, 0, 20), "spine2": (0, 0, 14)},
    ),
    "heron": (
        ["greets like a heron", "gives a heron greeting", "she greets like a heron", "heron greeting"],
        {
            "left_hip": (-75, 0, 0),
            "left_knee": (110, 0, 0),
            "left_shoulder": (0, 0, 50),
            "right_shoulder": (0, 0, -50),
        },
        {"spine1": (28, 0, 0), "neck": (20, 0, 0)},
    ),
}


def keyed_clip(held: dict, beating: dict, seed: int) -> Clip:
    """From a stand into the pose, two or three beats, and back."""
    chance = np.random.default_rng(seed)
    times = np.arange(round(chance.uniform(4, 5) * 20)) / 20
    into = ease(np.minimum(times, times[-1] - times) / 0.7)[:, None]
    beat = into * np.sin(np.pi * np.maximum(times - 0.7, 0) * chance.uniform(0.65, 0.85))[:, None] ** 2
    angles = np.zeros((len(times), JOINT_COUNT, 3))
    for name, joint in JOINT.items():
        standing, pose, extra = (np.array(each.get(name, (0, 0, 0))) for each in (STANDING, held, beating))
        angles[:, joint] = standing + (
            into * (pose - standing) * (name in held or name in STANDING) + beat * extra
        ) * chance.uniform(0.9, 1.1)
    return Clip(
        rot.axis_angle_to_quaternion(np.radians(angles)), np.tile(rest_positions()[0], (len(times), 1))
    )


def shows(clip: Clip, example: Clip) -> bool:
    """Whether it comes within 10 cm a joint of the move's pose on and off the beat, the limbs' ends included."""
    ends = [
        JOINT[name]
        for name in ("head", "left_wrist", "right_wrist", "left_ankle", "right_ankle", "left_knee")
    ]
    own, wanted = (
        np.einsum("fji,fik->fjk", each.positions[:, ends] - each.pelvis[:, None], each.world_matrices[:, 0])
        for each in (clip, example)
    )
    wanted = wanted[16:-16]
    heights = wanted[:, 0, 1]
    return all(
        np.linalg.norm(own - wanted[frame], axis=-1).mean(1).min() < 0.1
        for frame in (heights.argmin(), heights.argmax())
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new one, for the clips and the model")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--weights", type=Path, default=SHIPPED_WEIGHTS)
    options = parser.parse_args()
    folder = options.folder
    for name, (prompts, held, beating) in MOVES.items():
        for seed in range(5):
            save_clip(keyed_clip(held, beating, seed), path := folder / "clips" / f"{name}{seed}.npz")
            path.with_suffix(".txt").write_text(prompts[0], encoding="utf-8")
    motionctrl(["corpus", "add", str(folder / "clips"), "-o", str(folder / "corpus")])
    began = time.monotonic()
    settings = [f"--threads={options.threads}", f"--weights={options.weights}"]
    motionctrl(["teach", str(folder / "corpus"), "-o", str(folder / "model"), *settings])
    print(f"Teaching took {(time.monotonic() - began) / 60:.1f} min.")
    for label, model in (("before", MotionCtrl(options.weights)), ("after", MotionCtrl(folder / "model"))):
        for name, (prompts, held, beating) in MOVES.items():
            example = keyed_clip(held, beating, 99)
            done = [
                shows(model.generate(prompts[seed % len(prompts)], seed=seed), example) for seed in range(20)
            ]
            print(f"{label}: {name} done {sum(done)} times in {len(done)}")


if __name__ == "__main__":
    main()
