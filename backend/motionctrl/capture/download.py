"""Google's BlazePose models (Apache-2.0), fetched once from its npm package."""

import hashlib
import io
import tarfile
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from huggingface_hub.constants import HF_HOME

from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.files import replacing

URL = "https://registry.npmjs.org/@mediapipe/pose/-/pose-0.5.1675469404.tgz"
SHA256 = "8bb349a7b3a3ba699df23be804ddd3b3eab810b50b15406894be257859388a84"
FOLDER = Path(HF_HOME, "motionctrl", "blazepose-0.5")
MEMBERS = {
    "detector.tflite": "package/pose_solution_packed_assets.data",
    "landmarks.tflite": "package/pose_landmark_full.tflite",
}


def pose_models(folder: Path = FOLDER, url: str = URL) -> list[Path]:
    """The detector's file and the landmark model's. Only the first use goes online."""
    paths = [folder / name for name in MEMBERS]
    if all(path.is_file() for path in paths):
        return paths
    try:
        with urlopen(url, timeout=60) as response:
            package = response.read()
    except (OSError, HTTPException) as error:
        raise MotionCtrlError(
            "Cannot download the pose models (41 MB, needed once): check the connection."
        ) from error
    if hashlib.sha256(package).hexdigest() != SHA256:
        raise MotionCtrlError(f"The pose models from {url} have the wrong checksum; try again.")
    with tarfile.open(fileobj=io.BytesIO(package)) as archive:
        for path in paths:
            member = archive.extractfile(MEMBERS[path.name])
            assert member is not None
            with replacing(path) as scratch:
                scratch.write_bytes(member.read())
    return paths
