"""The one place where the add-on may write."""

from pathlib import Path

import bpy


def user_folder(name: str) -> Path:
    return Path(bpy.utils.extension_path_user(__package__, path=name, create=True))
