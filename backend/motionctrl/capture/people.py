"""From tracks to people: dropping bad frames, bridging short gaps, and telling who is who."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from motionctrl.capture.blazepose import Sighting
from motionctrl.capture.footage import is_photo
from motionctrl.capture.landmarks import HIPS, SHOULDERS, both
from motionctrl.capture.tracking import Track
from motionctrl.core.clip import MODEL_FPS
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.rotations import normalize

SHORTEST_SPAN, LONGEST_GAP = 1.0, 1.0  # s
LEAST_VISIBILITY = 0.5  # of the trunk
EDGE = 0.05  # of a region's width; a trunk this near a side of the picture is entering or leaving
LEAST_SHARPNESS = 0.29  # a blur of about 3 cm on the body
SAME_CLOTHES = 0.13  # distance in RGB
FASTEST_DRIFT = 0.8  # regions' widths a second, across a gap
FLIP, FASTEST_TURN = np.radians(100), np.radians(900)  # of the shoulders: between sightings, and a second
LONGEST_FLIP = 0.3  # s
LOOKS = np.array([[1.0], [0.35], [0.35]])  # the trunk's colour counts for more than the legs'


@dataclass(eq=False)
class Span(Track):
    """Usable sightings of one body in one shot, with no long gap."""

    footage: Path = Path()

    @property
    def is_photo(self) -> bool:
        return is_photo(self.footage)

    @property
    def frames(self) -> int:
        return round(self.seconds * MODEL_FPS)

    @property
    def start(self) -> float:
        return next(iter(self.sightings))

    @property
    def end(self) -> float:
        return next(reversed(self.sightings))

    @property
    def seconds(self) -> float:
        return self.end - self.start + 1 / MODEL_FPS

    @property
    def clothes(self) -> np.ndarray:
        return np.median([sighting.colours for sighting in self.sightings.values()], axis=0) * LOOKS


@dataclass(frozen=True)
class Person:
    spans: list[Span]  # in order of time

    @property
    def across(self) -> float:
        """Where the person mostly is, from 0 at the picture's left to 1 at its right."""
        places = [s.region.centre.real / span.size[0] for span in self.spans for s in span.sightings.values()]
        return float(np.median(places))


def people_among(tracks: list[Track], path: Path) -> list[Person]:
    """Everyone with a usable span, from left to right."""
    if not tracks:
        raise MotionCtrlError(f"Nobody was found in {path}.")
    spans = [span for span in _joined(tracks, path) if span.is_photo or span.seconds >= SHORTEST_SPAN]
    if not spans:
        flaws = Counter(
            _flaw(sighting, track.size[0]) for track in tracks for sighting in track.sightings.values()
        )
        cause = flaws.most_common(1)[0][0] or f"never in clear view for {SHORTEST_SPAN:g} s"
        raise MotionCtrlError(f"The person in {path} is {cause}.")
    people: list[Person] = []
    for span in spans:
        absent = [person for person in people if person.spans[-1].end < span.start]
        differences = [np.linalg.norm(person.spans[-1].clothes - span.clothes) for person in absent]
        if absent and min(differences) < SAME_CLOTHES:
            absent[np.argmin(differences)].spans.append(span)
        else:
            people.append(Person([span]))
    return sorted(people, key=lambda person: person.across)


def chosen_span(people: list[Person], person: int | None, span: int | None) -> tuple[Span, tuple[str, ...]]:
    """The span that the numbers name, by default the longest, and a note if there are others."""
    if (person is None and len(people) > 1) or (person is not None and not 1 <= person <= len(people)):
        listed = "; ".join(f"{number}: {words}" for number, words in enumerate(_told_apart(people), start=1))
        count = f"are {len(people)} people" if len(people) > 1 else "is 1 person"
        raise MotionCtrlError(f"There {count}; choose with --person N. {listed}.")
    spans = people[(person or 1) - 1].spans
    listed = "; ".join(
        f"{n}: {s.start:.1f} to {s.start + s.seconds:.1f} s" for n, s in enumerate(spans, start=1)
    )
    if span is not None:
        if not 1 <= span <= len(spans):
            raise MotionCtrlError(f"There is no span {span}; choose with --span N. {listed}.")
        return spans[span - 1], ()
    longest = max(spans, key=lambda span: span.seconds)
    note = f"The person is seen in {len(spans)} spans, and the longest was taken; --span N takes another. {listed}."
    return longest, (note,) if len(spans) > 1 else ()


def _told_apart(people: list[Person]) -> list[str]:
    sides = [("left", "middle", "right")[int(np.clip(3 * person.across, 0, 2))] for person in people]
    if len(set(sides)) < len(sides):
        sides = ["leftmost", *(f"number {n} from the left" for n in range(2, len(people))), "rightmost"]
    return [
        f"{side}, seen for {sum(span.seconds for span in person.spans):.1f} s from {person.spans[0].start:.1f} s"
        if not person.spans[0].is_photo
        else side
        for side, person in zip(sides, people, strict=True)
    ]


def _flaw(sighting: Sighting, width: int) -> str | None:
    visibility = sighting.visibility
    if sighting.sharpness < LEAST_SHARPNESS:
        return "too small or blurred"
    across = sighting.pixels[HIPS + SHOULDERS].real
    leaving = min(across.min(), width - across.max()) < EDGE * abs(sighting.region.across)
    if leaving or visibility[HIPS + SHOULDERS].min() < LEAST_VISIBILITY or not visibility[both("knee")].any():
        return "mostly hidden or out of the picture; show the body from the shoulders to the knees at least"
    return None


def _joined(tracks: list[Track], path: Path) -> list[Span]:
    """The tracks' good frames, cut at long gaps, and joined where one goes on from another."""
    spans: list[Span] = []
    for piece in sorted(
        (piece for track in tracks for piece in _pieces(track, path)), key=lambda span: span.start
    ):
        if earlier := next((span for span in spans if _goes_on(span, piece)), None):
            earlier.sightings |= piece.sightings
        else:
            spans.append(piece)
    return spans


def _pieces(track: Track, path: Path) -> list[Span]:
    pieces: list[Span] = []
    good = {time: seen for time, seen in track.sightings.items() if not _flaw(seen, track.size[0])}
    for time in _unflipped(good):
        if not pieces or time - pieces[-1].end > LONGEST_GAP:
            pieces.append(Span(track.shot, track.size, track.score, footage=path))
        pieces[-1].sightings[time] = good[time]
    return pieces


def _unflipped(sightings: dict[float, Sighting]) -> list[float]:
    """The times of all but those brief runs in which the estimator took a back for a front."""
    if len(sightings) < 2:
        return list(sightings)
    times = np.array(list(sightings))
    axes = normalize(np.array([np.subtract(*seen.metres[SHOULDERS]) for seen in sightings.values()]))
    turns = np.arccos(np.clip((axes[1:] * axes[:-1]).sum(1), -1, 1))
    runs = np.split(times, np.flatnonzero(turns > np.maximum(FLIP, FASTEST_TURN * np.diff(times))) + 1)
    return [time for run in runs if len(runs) == 1 or np.ptp(run) > LONGEST_FLIP for time in run.tolist()]


def _goes_on(first: Span, second: Span) -> bool:
    gap = second.start - first.end
    if first.shot != second.shot or not 0 < gap <= LONGEST_GAP:
        return False
    before, after = first.last.region, second.first.region
    near = abs(after.centre - before.centre) < (0.15 + FASTEST_DRIFT * gap) * abs(before.across)
    return bool(near and np.linalg.norm(first.clothes - second.clothes) < 2 * SAME_CLOTHES)
