"""Following each person from frame to frame, in one pass that keeps only the last second's pictures."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from PIL import Image

from motionctrl.capture.blazepose import BlazePose, Region, Sighting
from motionctrl.capture.footage import CutFinder, Frame
from motionctrl.capture.landmarks import HIPS, SHOULDERS

SEARCH_SECONDS = 0.25  # between searches for people who are not yet followed; twice that once someone is
RECALL_FRAMES = 20  # that a newly found person is followed back through
MOST_PEOPLE = 6  # followed at once
SURE_SCORE = 0.7  # a track needs one detection this good: furniture scores less
SAME_BODY = 0.06  # of a region's width, between two sightings' trunks
SLOW = 0.45  # regions' widths a second, or about 1 m/s
LONGEST_WAIT = 0.085  # s
SMALLEST_REGION = 40  # pixels


@dataclass(eq=False)
class Track:
    """A body that was followed without a break."""

    shot: int
    size: tuple[int, int]  # the picture's width and height
    score: float  # of its best detection
    sightings: dict[float, Sighting] = field(default_factory=dict)  # by time, in order

    @property
    def first(self) -> Sighting:
        return next(iter(self.sightings.values()))

    @property
    def last(self) -> Sighting:
        return next(reversed(self.sightings.values()))


def follow_people(frames: Iterable[Frame]) -> list[Track]:
    estimator, cuts = BlazePose(), CutFinder()
    tracks: list[Track] = []
    live: list[Track] = []
    recent: deque[Frame] = deque(maxlen=RECALL_FRAMES)
    shot, searches, searched = 0, 0, -np.inf
    for frame in frames:
        if cuts.is_cut(frame.picture):
            shot, searches, searched, live = shot + 1, 0, -np.inf, []
            recent.clear()
        if live and all(_can_wait(track, frame.time) for track in live):
            continue
        live = _extended(estimator, live, frame)
        if frame.time >= searched + SEARCH_SECONDS * (2 if live else 1) - 0.01:
            whole, *closer = _views(frame.picture)
            views = [whole, closer[searches % len(closer)]] if searches else [whole, *closer]
            searches, searched = searches + 1, frame.time
            for score, region in (found for view in views for found in estimator.detect(frame.picture, view)):
                known = next((track for track in live if _covers(track.last.region, region)), None)
                sighting = None if known else _settled(estimator, frame.picture, region)
                if known := _owner(sighting, frame.time, live) if sighting else known:
                    known.score = max(known.score, score)
                elif sighting and len(live) < MOST_PEOPLE:
                    past = _followed_back(estimator, sighting, recent, tracks)
                    tracks.append(Track(shot, frame.picture.size, score, past | {frame.time: sighting}))
                    live.append(tracks[-1])
        recent.append(frame)
    return [track for track in tracks if track.score > SURE_SCORE]


def _can_wait(track: Track, time: float) -> bool:
    """A body that moves slowly is looked at only in every other frame."""
    times = list(islice(reversed(track.sightings), 2))
    if len(times) < 2 or time - times[0] > LONGEST_WAIT:
        return False
    moved = abs(track.last.pixels - track.sightings[times[1]].pixels) * track.last.visibility
    return bool(moved.max() < SLOW * abs(track.last.region.across) * (times[0] - times[1]))


def _views(picture: Image.Image) -> list[Region]:
    """The whole picture, then three squares along it, in which distant people are larger."""
    middle, short, long = complex(*picture.size) / 2, min(picture.size), max(picture.size)
    reach = (long - short) / 2 * (1 if picture.width > picture.height else 1j)
    return [Region(middle, long), *(Region(middle + side * reach, short) for side in (0, -1, 1))]


def _covers(followed: Region, found: Region) -> bool:
    return abs(followed.centre - found.centre) < 2 * SAME_BODY * abs(followed.across)


def _settled(estimator: BlazePose, picture: Image.Image, region: Region) -> Sighting | None:
    """The detector's region is rough, so the landmarks choose a better one."""
    rough = estimator.sight(picture, region)
    return rough and _next(estimator, picture, rough)


def _next(estimator: BlazePose, picture: Image.Image, last: Sighting) -> Sighting | None:
    return estimator.sight(picture, last.region) if abs(last.region.across) > SMALLEST_REGION else None


def _owner(sighting: Sighting, time: float, tracks: list[Track]) -> Track | None:
    """The track that already has this body at that time."""
    for track in tracks:
        if other := track.sightings.get(time):
            apart = np.mean(
                [abs((other.pixels - sighting.pixels)[pair].mean()) for pair in (HIPS, SHOULDERS)]
            )
            if apart < SAME_BODY * abs(other.region.across):
                return track
    return None


def _extended(estimator: BlazePose, live: list[Track], frame: Frame) -> list[Track]:
    """The tracks that go on into this frame. Of two that meet on one body, its clothes pick the one."""
    found = {track: seen for track in live if (seen := _next(estimator, frame.picture, track.last))}
    for track in sorted(found, key=lambda track: abs(found[track].colours[0] - track.first.colours[0]).sum()):
        if not _owner(found[track], frame.time, live):
            track.sightings[frame.time] = found[track]
    return [track for track in live if frame.time in track.sightings]


def _followed_back(
    estimator: BlazePose, sighting: Sighting, recent: deque[Frame], tracks: list[Track]
) -> dict[float, Sighting]:
    past = {}
    for frame in reversed(recent):
        earlier = _next(estimator, frame.picture, sighting)
        if not earlier or _owner(earlier, frame.time, tracks):
            break
        past[frame.time] = sighting = earlier
    return dict(reversed(past.items()))
