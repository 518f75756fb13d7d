"""What a model is taught from: the user's captioned clips, and its own samples of what it knows already."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from motionctrl.core.clip import Clip
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.placement import placed
from motionctrl.core.requests import Step
from motionctrl.data.actions import actions
from motionctrl.data.corpus import read_corpus
from motionctrl.data.examples import Example
from motionctrl.data.labels import Source
from motionctrl.data.windows import LONGEST, frames, slices
from motionctrl.model.sides import first_side, right_first

if TYPE_CHECKING:
    from motionctrl.engine import MotionCtrl

SHORTEST = 0.5  # s
MAX_HOURS = 2.0  # beyond this, train from nothing
KNOWN_WORDINGS = 12  # of each action
SUBJECTS = ("", "", "", "a person ", "the character ", "he ", "she ", "someone ", "the hero ")
PACES = (1.0, 0.9, 1.12)  # at which each clip is shown
SAMPLE_SECONDS, MOST_SAMPLES = 3.2, 400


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


def own_samples(engine: "MotionCtrl", seed: int, on_progress: Callable[[float], None]) -> Lessons:
    """One clip of each action that the model knows, or was taught before."""
    known = {key: actions()[key].wordings(KNOWN_WORDINGS) for key in engine.networks.phrases.settings.actions}
    prompts = [(key, [actions()[key].name, *wordings]) for key, wordings in known.items()]
    samples, wanted = Lessons(), [*prompts, *((None, [text]) for text in engine.taught)][:MOST_SAMPLES]
    for number, (key, texts) in enumerate(wanted):
        texts = list(map(right_first, texts))
        clip = engine.generate(steps=(Step(texts[0], SAMPLE_SECONDS, seed + number),))
        samples.examples.append(Example(samples.add(clip), (0, len(clip)), tuple(texts), 1.0, key))
        on_progress(number / len(wanted))
    return samples
