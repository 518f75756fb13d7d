"""Following each person from frame to frame, in one pass that keeps only the last second's pictures."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from motionctrl.capture.blazepose import BlazePose, Region, Sighting
from motionctrl.capture.footage import CutFinder, Frame
from motionctrl.capture.landmarks import HIPS, SHOULDERS

SEARCH_SECONDS = 0.25  # between searches for people who are not yet followed
RECALL_FRAMES = 20  # that a newly found person is followed back through
MOST_PEOPLE = 6  # followed at once
SURE_SCORE = 0.7  # a track needs one detection this good: furniture scores less
SAME_BODY = 0.06  # of a region's width, between two sightings' trunks
SMALLEST_REGION = 40  # pixels


@dataclass(eq=False)
class Track:
    """A body that was followed without a break."""

    shot: int
    size: tuple[int, int]  # the picture's width and height
    score: float  # of its best detection
    sightings: dict[float, Sighting] = field(default_factory=dict)  # by time, in order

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
        live = [track for track in live if _extended(estimator, track, frame, live)]
        if frame.time >= searched + SEARCH_SECONDS - 0.01:
            whole, *closer = _views(frame.picture)
            views = [whole, closer[searches % len(closer)]] if searches else [whole, *closer]
            searches, searched = searches + 1, frame.time
            for score, region in (found for view in views for found in estimator.detect(frame.picture, view)):
                known = next((track for track in live if _covers(track.last.region, region)), None)
                sighting = None if known else _settled(estimator, frame.picture, region)
                if known := known or (sighting and _owner(sighting, frame.time, live)):
                    known.score = max(known.score, score)
                elif sighting and len(live) < MOST_PEOPLE:
                    past = _followed_back(estimator, sighting, recent, tracks)
                    tracks.append(Track(shot, frame.picture.size, score, past | {frame.time: sighting}))
                    live.append(tracks[-1])
        recent.append(frame)
    return [track for track in tracks if track.score > SURE_SCORE]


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


def _extended(estimator: BlazePose, track: Track, frame: Frame, live: list[Track]) -> bool:
    sighting = _next(estimator, frame.picture, track.last)
    if not sighting or _owner(sighting, frame.time, live):
        return False
    track.sightings[frame.time] = sighting
    return True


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
