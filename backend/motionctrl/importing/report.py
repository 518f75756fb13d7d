"""`motionctrl corpus report`."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from motionctrl.core.amass import read_amass
from motionctrl.core.clip import MODEL_FPS
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.requests import Describe
from motionctrl.data.corpus import motion_path, read_captions, read_lines, read_rows
from motionctrl.pages import write_page

if TYPE_CHECKING:
    from motionctrl.engine import MotionCtrl

CLOUD_WORDS, PREVIEWS, PREVIEW_SECONDS, PREVIEW_TEXTS = 80, 60, 10, 3
DESCRIBED = 300  # clips at most that have no description yet are described for the clouds, spread evenly
PLAIN_WORDS = re.compile(
    r"an?|the|and|then|is|are|in|on|of|to|at|as|with|while|their|his|her|he|she|they|it|its|each|person|man|someone"
)


def write_report(folder: Path, engine: Callable[[], MotionCtrl], path: Path, overwrite: bool) -> None:
    rows, captions = read_rows(folder)[1], defaultdict(list)
    if not rows:
        raise MotionCtrlError(f"{folder} has no clips yet.")
    for line in read_captions(folder):
        captions[line["clip"]].append(line["text"])
    lines = read_lines(
        folder / "descriptions.jsonl", clip=str, whole_body=str, upper_body=str, lower_body=str, poses=list
    )
    described = {line["clip"]: line for line in lines}
    by_source = defaultdict(list)
    for row in rows:
        by_source[row.get("source") or row["clip"].partition("_")[0]].append(row["clip"])
    due = set(_spread([row["clip"] for row in rows if row["clip"] not in described], DESCRIBED))
    shown = {
        name for names in by_source.values() for name in _spread(names, max(1, PREVIEWS // len(by_source)))
    }

    seconds: dict[str, float] = {}
    previews: list[tuple] = []
    for name in tqdm([row["clip"] for row in rows], unit="clip", disable=None):
        clip = read_amass(motion_path(folder, name))
        seconds[name], opening = clip.seconds, clip[: round(PREVIEW_SECONDS * clip.fps)]
        if name in due and (description := engine().run(Describe(opening)).description):
            described[name] = asdict(description)
        if name in shown and len(previews) < PREVIEWS:
            own = captions[name][:PREVIEW_TEXTS] or [described.get(name, {}).get("whole_body", "")]
            previews.append((name, opening.resampled(MODEL_FPS), own))

    def summary(source: str, names: list[str]) -> tuple:
        lengths = np.array([seconds[name] for name in names])
        spread = ", ".join(f"{length:.1f}" for length in np.percentile(lengths, [0, 50, 100]))
        return (
            source,
            len(names),
            f"{lengths.sum() / 60:.1f}",
            spread,
            sum(len(captions[name]) for name in names),
        )

    levels = [described[name] for name in seconds if name in described]
    clouds = {
        "Whole body": [text for name in seconds for text in captions[name]]
        + [level["whole_body"] for level in levels],
        "Upper and lower body": [level[half] for level in levels for half in ("upper_body", "lower_body")],
        "Poses": [relation for level in levels for relation in level["poses"]],
    }
    write_page(
        "corpus.html",
        f"The corpus {folder.absolute().name}",
        path,
        overwrite,
        sources=[*(summary(*source) for source in sorted(by_source.items())), summary("All", list(seconds))],
        clouds={level: _cloud(texts) for level, texts in clouds.items()},
        previews=previews,
        preview_seconds=PREVIEW_SECONDS,
    )


def _spread(names: list[str], count: int) -> list[str]:
    return names[:: max(1, -(-len(names) // count))]


def _cloud(texts: Iterable[str]) -> list[tuple[str, int, float]]:
    """The commonest words in alphabetical order, each with its count and its size in em."""
    words = (word for text in texts for word in re.findall(r"[^\W\d_]+", text.casefold()))
    common = Counter(word for word in words if not PLAIN_WORDS.fullmatch(word)).most_common(CLOUD_WORDS)
    return sorted(
        (word, count, round(0.7 + 2.3 * (count / common[0][1]) ** 0.5, 2)) for word, count in common
    )
