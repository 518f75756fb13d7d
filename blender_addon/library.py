"""The user's corpora and taught models. They lie outside the add-on's folder, which an uninstall deletes."""

from pathlib import Path

import bpy

from .core.errors import MotionCtrlError
from .core.names import clean_name, distinct_names
from .preferences import preferences


def _folder() -> Path:
    chosen = preferences().library
    return Path(bpy.path.abspath(chosen)).absolute() if chosen else Path.home() / ".motionctrl"


def corpus_folder(name: str) -> Path:
    return _folder() / "corpora" / clean_name(name)


def model_names() -> list[str]:
    return sorted(card.parent.name for card in _folder().glob("models/*/model.json"))


def new_model_folder(name: str) -> Path:
    taken = {path.name.casefold() for path in _folder().glob("models/*")}
    names = distinct_names([name] * (len(taken) + 1))
    return _folder() / "models" / next(name for name in names if name.casefold() not in taken)


def model_options() -> list[str]:
    """The command line's option for the chosen model."""
    if not (name := preferences().model):
        return []
    if name not in model_names():
        raise MotionCtrlError(f"The model '{name}' is no longer in {_folder() / 'models'}; choose another.")
    return [f"--weights={_folder() / 'models' / name}"]
