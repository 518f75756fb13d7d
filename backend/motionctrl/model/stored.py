"""Networks as safetensors files that carry their own settings."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Self

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, int8, nn

from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.files import read_text, replacing

SHIPPED_WEIGHTS = Path(__file__).parent / "weights"
FORMAT_VERSION = "1"
STEPS = ".steps"  # ends the key of an 8-bit matrix's scales, one a row
CARD = "model.json"  # in the folder of a model that was taught


class StoredModel(nn.Module):
    """A network built from one settings dataclass, and stored in half precision as `<name>.safetensors`."""

    name: ClassVar[str]
    settings_type: ClassVar[type]
    eight_bit: ClassVar[tuple[str, ...]] = ()  # matrices whose keys start so are stored in half of that again

    def __init__(self, settings: Any) -> None:
        super().__init__()
        self.settings = settings

    @classmethod
    def path_in(cls, folder: Path) -> Path:
        return folder / f"{cls.name}.safetensors"

    def save(self, folder: Path) -> None:
        tensors = {key: value.half().cpu().contiguous() for key, value in self.state_dict().items()}
        tensors = _in_eight_bits(tensors, self.eight_bit)
        metadata = {"format_version": FORMAT_VERSION, "settings": json.dumps(asdict(self.settings))}
        with replacing(self.path_in(folder)) as scratch:
            save_file(tensors, scratch, metadata)

    @classmethod
    def settings_in(cls, folder: Path) -> Any:
        path = cls.path_in(folder)
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
        except (OSError, SafetensorError) as error:
            raise MotionCtrlError(f"Cannot load {path}: {error}") from error
        if metadata.get("format_version") != FORMAT_VERSION:
            raise MotionCtrlError(f"{path} is not a MotionCtrl model of format {FORMAT_VERSION}.")
        try:
            return cls.settings_type(**json.loads(metadata["settings"]))
        except (KeyError, TypeError, ValueError) as error:
            raise MotionCtrlError(f"The settings in {path} are damaged, or of another version.") from error

    def settings_unlike(self, other: Any) -> list[str]:
        """The names of those that differ, as they would be stored."""
        own = asdict(self.settings)
        return [name for name, value in asdict(other).items() if json.dumps(value) != json.dumps(own[name])]

    def has_shipped_sizes(self) -> bool:
        """Whether its settings are the shipped model's, but for the words that it writes."""
        return set(self.settings_unlike(self.settings_in(SHIPPED_WEIGHTS))) <= {"vocabulary"}

    @classmethod
    def load(cls, folder: Path = SHIPPED_WEIGHTS) -> Self:
        model = cls(cls.settings_in(folder))
        tensors = load_file(cls.path_in(folder))
        for key in [key.removesuffix(STEPS) for key in tensors if key.endswith(STEPS)]:
            tensors[key] = tensors[key] * tensors.pop(key + STEPS)
        model.load_state_dict(tensors)
        return model.eval()


def _in_eight_bits(tensors: dict[str, Tensor], prefixes: tuple[str, ...]) -> dict[str, Tensor]:
    matrices = {
        key: value.float() for key, value in tensors.items() if value.ndim == 2 and key.startswith(prefixes)
    }
    for key, matrix in matrices.items():
        steps = matrix.abs().amax(1, keepdim=True).clamp(min=1e-8) / 127
        tensors = tensors | {key: (matrix / steps).round().to(int8), key + STEPS: steps}
    return tensors


def write_card(folder: Path, taught: list[str]) -> None:
    fields = {
        "format_version": FORMAT_VERSION,
        "tokenizer_sha256": _tokenizer_digest(folder),
        "taught": taught,
    }
    (folder / CARD).write_text(json.dumps(fields, indent=2, ensure_ascii=False), encoding="utf-8")


def taught_in(folder: Path) -> list[str]:
    """The captions that the model was taught. Raises if its tokenizer is not the one that it was taught with."""
    if not (folder / CARD).exists():
        return []
    try:
        card = json.loads(read_text(folder / CARD))
        if card["format_version"] != FORMAT_VERSION:
            raise MotionCtrlError(f"{folder} is not a MotionCtrl model of format {FORMAT_VERSION}.")
        if card["tokenizer_sha256"] != _tokenizer_digest(folder):
            raise MotionCtrlError(
                f"The model in {folder} was taught with another tokenizer; put that one back."
            )
        return [str(text) for text in card["taught"]]
    except (ValueError, KeyError, TypeError, OSError) as error:
        raise MotionCtrlError(
            f"The model in {folder} has lost its tokenizer, or its {CARD} is damaged."
        ) from error


def _tokenizer_digest(folder: Path) -> str:
    return hashlib.sha256((folder / "tokenizer.safetensors").read_bytes()).hexdigest()
