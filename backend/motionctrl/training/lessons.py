"""What a model is taught from: the user's captioned clips."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from motionctrl.core.clip import Clip
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.placement import placed
from motionctrl.data.corpus import read_corpus
from motionctrl.data.examples import Example
from motionctrl.data.labels import Source
from motionctrl.data.windows import LONGEST, frames, slices
from motionctrl.model.sides import first_side, right_first

SHORTEST = 0.5  # s
MAX_HOURS = 2.0  # beyond this, train from nothing
SUBJECTS = ("", "", "", "a person ", "the character ", "he ", "she ", "someone ", "the hero ")
PACES = (1.0, 0.9, 1.12)  # at which each clip is shown


@dataclass
class Lessons:
    sources: list[Source] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    captions: list[str] = field(default_factory=list)

    def texts(self) -> list[str]:
        return list(dict.fromkeys(self.captions))

    def add(self, clip: Clip) -> int:
        """Its place among the sources; its mirror image comes next."""
        self.sources += [Source("", clip), Source("", clip.mirrored(), mirrored=True)]
        return len(self.sources) - 2


def read_lessons(corpus: Path) -> Lessons:
    """Every caption gets the same weight, however many clips it has. Both splits are used."""
    lessons, takes = Lessons(), [take for take in read_corpus(corpus, None) if take.captions]
    for take in takes:
        whole = take.read()
        for pace in PACES:
            clip = placed(whole.retimed(round(len(whole) / pace), whole.fps))
            source = lessons.add(clip)
            for caption in take.captions:
                start, end = round(caption.start / pace), min(round(caption.end / pace), len(clip))
                windows = slices(start, end) if end - start > frames(LONGEST) else [(start, end)]
                texts = tuple(right_first(subject + caption.text) for subject in SUBJECTS)
                for window in windows * (end - start >= frames(SHORTEST)):
                    lessons.examples.append(
                        Example(source + (first_side(caption.text) == "left"), window, texts, 1.0)
                    )
                    lessons.captions.append(caption.text)
        if sum(source.clip.seconds for source in lessons.sources) > 2 * len(PACES) * 3600 * MAX_HOURS:
            raise MotionCtrlError(
                f"{corpus} has over {MAX_HOURS:g} hours of captioned clips; use `motionctrl train`."
            )
    if not lessons.examples:
        raise MotionCtrlError(
            f"{corpus} has no captioned clip of {SHORTEST} s or more; add clips with captions."
        )
    counts = Counter(lessons.captions)
    for example, text in zip(lessons.examples, lessons.captions, strict=True):
        example.weight = 1 / counts[text]
    return lessons
