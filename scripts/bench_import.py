"""Time `motionctrl corpus add` on a corpus's own clips, written out as BVH at 120 frames a second."""

import argparse
import tempfile
import time
from pathlib import Path

from motionctrl import save_clip
from motionctrl.cli import main as motionctrl
from motionctrl.data.corpus import read_corpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--hours", type=float, default=1.0)
    options, seconds = parser.parse_args(), 0.0
    with tempfile.TemporaryDirectory() as scratch:
        for take in read_corpus(options.corpus, None):
            if seconds < 3600 * options.hours:
                save_clip(clip := take.read().resampled(120), Path(scratch, "bvh", f"{take.name}.bvh"))
                seconds += clip.seconds
        began = time.monotonic()
        motionctrl(["corpus", "add", f"{scratch}/bvh", "-o", f"{scratch}/corpus"])
        print(f"{seconds / 3600:.2f} hours took {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main()
