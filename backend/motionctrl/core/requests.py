"""Every task as one typed request, and what comes back. A request checks itself when it is made."""

import math
import unicodedata
from dataclasses import dataclass, field

import numpy as np

from .clip import MODEL_FPS, Clip
from .errors import MotionCtrlError
from .parts import parts_named

MAX_PROMPT_CHARACTERS = 20_000
MAX_STEP_CHARACTERS = 1_000
MAX_STEPS = 400
MIN_SECONDS, MAX_SECONDS = 0.25, 1200
MAX_LOOP_SECONDS = 60
MAX_FRAMES = 80_000
MAX_FPS = 240
MAX_SEED = 2**32 - 1
MAX_SPEED = 7.0  # m/s
JOIN_METHODS = ("learned", "slerp")
PIN_TARGETS = ("left_hand", "right_hand", "left_foot", "right_foot", "seat")


def tidy(prompt: str) -> str:
    """A prompt as typed or pasted, less invisible characters and odd forms of plain ones."""
    visible = (
        c for c in unicodedata.normalize("NFKC", prompt) if c.isspace() or unicodedata.category(c)[0] != "C"
    )
    return "\n".join(" ".join(line.split()) for line in "".join(visible).splitlines() if line.strip())


def has_words(prompt: str) -> bool:
    return any(character.isalnum() for character in prompt)


def _require(condition: object, message: str) -> None:
    if not condition:
        raise MotionCtrlError(message)


def _check_prompt(prompt: str, limit: int = MAX_STEP_CHARACTERS) -> None:
    _require(len(prompt) <= limit, f"The prompt has {len(prompt):,} characters; the limit is {limit:,}.")


def _check_seconds(seconds: float | None) -> None:
    fits = seconds is None or MIN_SECONDS <= seconds <= MAX_SECONDS
    _require(
        fits, f"The length must be between {MIN_SECONDS} and {MAX_SECONDS} seconds, not {seconds or 0:g}."
    )


def check_seed(seed: int | None) -> None:
    _require(seed is None or 0 <= seed <= MAX_SEED, f"The seed must be between 0 and {MAX_SEED}, not {seed}.")


def _check_parts(parts: dict[str, str]) -> None:
    owner: dict[str, str] = {}
    for name, prompt in parts.items():
        _check_prompt(prompt)
        _require(has_words(prompt), f"The prompt for {name} is empty.")
        for part in parts_named(name):
            _require(part not in owner, f"{owner.get(part)} and {name} both give {part} a prompt; keep one.")
            owner[part] = name


def check_rate(fps: float) -> None:
    _require(1 <= fps <= MAX_FPS, f"The frame rate must be between 1 and {MAX_FPS}, not {fps}.")


def check_frames(frames: float) -> None:
    _require(frames <= MAX_FRAMES, f"That is {frames:,.0f} frames; the limit is {MAX_FRAMES:,}.")


def _check_clip(clip: Clip) -> None:
    _require(
        0 < clip.seconds <= MAX_SECONDS, f"The clip lasts {clip.seconds:g} s; the limit is {MAX_SECONDS}."
    )


def frame_range(clip: Clip, start: float | None, end: float | None) -> tuple[int, int]:
    """The frames from `start` up to `end` seconds, the end excluded; None is the clip's own start or end."""
    start, end = start or 0.0, clip.seconds if end is None else end
    inside = 0 <= start < end <= clip.seconds + 0.5 / clip.fps
    _require(
        inside,
        f"The range {start:g} to {end:g} s must run forward within the clip's 0 to {clip.seconds:g} s.",
    )
    first, last = (min(len(clip), math.ceil(time * clip.fps - 1e-4)) for time in (start, end))
    _require(first < last, f"The range {start:g} to {end:g} s holds no frame; widen it.")
    return first, last


@dataclass(frozen=True)
class Step:
    """One action of a scene. A `locked` step keeps those frames, and is only moved to where it must start."""

    prompt: str = ""
    seconds: float | None = None
    seed: int | None = None
    locked: Clip | None = None

    def __post_init__(self) -> None:
        _check_prompt(self.prompt)
        _check_seconds(self.seconds)
        check_seed(self.seed)


@dataclass(frozen=True)
class Generate:
    """New motion, from a prompt or from ready `steps`. With a `past`, its last frame is the result's first."""

    prompt: str = ""
    seconds: float | None = None
    seed: int = 0
    fps: float = MODEL_FPS
    parts: dict[str, str] = field(default_factory=dict)
    steps: tuple[Step, ...] = ()
    past: Clip | None = None
    end_pose: Clip | None = None  # its first frame is the result's last, wherever that comes to stand
    loop: bool = False
    speed: float | None = None  # m/s
    direction: float = 0.0  # of travel at `speed`, in degrees to the left of where the body faces
    path: np.ndarray | None = None  # (points, 2) x and z on the floor
    left_handed: bool = False

    def __post_init__(self) -> None:
        _check_prompt(self.prompt, MAX_PROMPT_CHARACTERS)
        _check_seconds(self.seconds)
        check_seed(self.seed)
        _check_parts(self.parts)
        check_rate(self.fps)
        check_frames((self.seconds or 0) * self.fps)
        asks = (
            has_words(self.prompt)
            or self.steps
            or self.parts
            or self.past is not None
            or self.path is not None
        )
        _require(asks, "The prompt is empty; describe a motion, such as 'walks forward'.")
        _require(
            len(self.steps) <= MAX_STEPS, f"The scene has {len(self.steps)} steps; the limit is {MAX_STEPS}."
        )
        _require(
            self.speed is None or 0 <= self.speed <= MAX_SPEED,
            f"The speed must be between 0 and {MAX_SPEED} m/s.",
        )
        _require(math.isfinite(self.direction), "The direction must be a number of degrees.")
        _require(self.speed is not None or not self.direction, "A direction needs a speed; give both.")
        anchored = self.past is not None or self.end_pose is not None or self.path is not None
        _require(
            not (self.loop and anchored), "A loop cannot also start from a pose, end on one or follow a path."
        )
        too_long = self.loop and (self.seconds or 0) > MAX_LOOP_SECONDS
        _require(not too_long, f"A loop may last {MAX_LOOP_SECONDS} s at most.")
        if self.path is not None:
            shaped = self.path.ndim == 2 and self.path.shape[1] == 2 and np.isfinite(self.path).all()
            _require(shaped and len(self.path), "A path is a list of (x, z) points.")
            _require(self.speed is None or self.seconds is None, "Give a path a speed or a length, not both.")


@dataclass(frozen=True)
class Edit:
    """Redo `parts` (all, if none is named) from `start` to `end` seconds. The rest comes back unchanged."""

    clip: Clip
    prompt: str = ""
    parts: tuple[str, ...] = ()
    start: float | None = None
    end: float | None = None
    seed: int = 0
    left_handed: bool = False

    def __post_init__(self) -> None:
        _check_clip(self.clip)
        _check_prompt(self.prompt)
        check_seed(self.seed)
        for name in self.parts:
            parts_named(name)
        partial = frame_range(self.clip, self.start, self.end) != (0, len(self.clip))
        _require(
            has_words(self.prompt) or self.parts or partial,
            "That would redo the whole clip; give a prompt, pick a part, or narrow the range.",
        )


@dataclass(frozen=True)
class Between:
    """Motion through key `poses`, each exactly on its frame. The result runs from the first to the last."""

    poses: Clip
    frames: tuple[int, ...]
    prompt: str = ""
    seed: int = 0
    left_handed: bool = False

    def __post_init__(self) -> None:
        _check_prompt(self.prompt)
        check_seed(self.seed)
        _require(len(self.frames) == len(self.poses) >= 2, "Give two key poses or more, each with its frame.")
        _require((np.diff(self.frames) > 0).all(), "Key poses must be on rising frames.")
        check_frames(self.frames[-1] - self.frames[0])
        _check_seconds(max(MIN_SECONDS, (self.frames[-1] - self.frames[0]) / self.poses.fps))


@dataclass(frozen=True)
class Join:
    """`first`, a transition of `seconds`, then `second`, moved to follow on."""

    first: Clip
    second: Clip
    method: str = "learned"
    seconds: float | None = None
    prompt: str = ""
    seed: int = 0

    def __post_init__(self) -> None:
        _check_clip(self.first)
        _check_clip(self.second)
        _check_prompt(self.prompt)
        _check_seconds(self.seconds)
        check_seed(self.seed)
        _require(
            self.method in JOIN_METHODS,
            f"Unknown method {self.method[:40]!r}; choose {' or '.join(JOIN_METHODS)}.",
        )


@dataclass(frozen=True)
class Pin:
    """Hold a hand, a foot or the seat at `points` (one, or one for each frame of the range)."""

    clip: Clip
    target: str
    points: np.ndarray
    start: float | None = None
    end: float | None = None

    def __post_init__(self) -> None:
        _check_clip(self.clip)
        _require(
            self.target in PIN_TARGETS,
            f"Cannot pin {self.target[:40]!r}; choose from {', '.join(PIN_TARGETS)}.",
        )
        first, last = frame_range(self.clip, self.start, self.end)
        shaped = self.points.shape in ((3,), (1, 3), (last - first, 3)) and np.isfinite(self.points).all()
        _require(shaped, "Give one (x, y, z) point, or one for each frame of the range.")


@dataclass(frozen=True)
class Describe:
    clip: Clip

    def __post_init__(self) -> None:
        _check_clip(self.clip)


@dataclass(frozen=True)
class Reconstruct:
    """The clip through the tokenizer and back, at the model's rate."""

    clip: Clip

    def __post_init__(self) -> None:
        _check_clip(self.clip)


@dataclass(frozen=True)
class Split:
    """A paragraph as a list of steps, with no motion yet."""

    prompt: str

    def __post_init__(self) -> None:
        _check_prompt(self.prompt, MAX_PROMPT_CHARACTERS)
        _require(has_words(self.prompt), "The prompt is empty; describe a scene.")


@dataclass(frozen=True)
class ListActions:
    """The actions that the model was measured to do well, nearest to `search` first."""

    search: str = ""

    def __post_init__(self) -> None:
        _check_prompt(self.search)


Request = Generate | Edit | Between | Join | Pin | Describe | Reconstruct | Split | ListActions


@dataclass(frozen=True)
class Preview:
    """The next frames of a clip being made, at the model's rate and before clean-up."""

    frames: Clip
    progress: float  # 0 to 1


@dataclass(frozen=True)
class Description:
    whole_body: str
    upper_body: str
    lower_body: str
    poses: tuple[str, ...]

    def lines(self) -> list[str]:
        levels = {"Whole body": self.whole_body, "Upper body": self.upper_body, "Lower body": self.lower_body}
        return [f"{level}: {text}" for level, text in (levels | {"Pose": "; ".join(self.poses)}).items()]


@dataclass(frozen=True)
class KnownAction:
    name: str
    success: float  # share of takes that passed its check


@dataclass(frozen=True)
class Result:
    """Each task fills the fields that it has something for."""

    clip: Clip | None = None
    name: str = ""  # what the model sees in new motion
    steps: tuple[Step, ...] = ()  # end to end, each with the length and seed that it had
    notes: tuple[str, ...] = ()  # such as a prompt being outside what the model knows
    description: Description | None = None
    actions: tuple[KnownAction, ...] = ()
