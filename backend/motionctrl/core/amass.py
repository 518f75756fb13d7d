"""AMASS .npz files: axis-angle poses in a Z-up world."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from . import rotations as rot
from .clip import Y_UP_TO_Z_UP, Clip
from .errors import MotionCtrlError
from .skeleton import JOINT_COUNT, REST_PELVIS

POSE_COLUMNS = (66, 72, 156, 165)
RATE_KEYS = ("mocap_framerate", "mocap_frame_rate")
MAX_UNPACKED_BYTES = 2**30
MAX_FILE_SECONDS = 3600
MAX_FPS = 1000


def read_amass(path: Path) -> Clip:
    """The file's 22 body joints at its own frame rate."""
    try:
        return _clip_from(_load_arrays(path))
    except OSError as error:
        raise MotionCtrlError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise MotionCtrlError(
            f"{path} is cut off, damaged or not an .npz file, the one format that is read."
        ) from error
    except (ValueError, TypeError, MemoryError) as error:
        raise MotionCtrlError(f"{path} is not a usable AMASS clip: {error}.") from error


def write_amass(clip: Clip, path: Path, columns: int = 66) -> None:
    """Columns past the body's 66 (hands and face) are written as zeros."""
    if columns not in POSE_COLUMNS:
        raise MotionCtrlError(f"AMASS poses have one of {POSE_COLUMNS} columns, not {columns}.")
    upright = clip.moved(Y_UP_TO_Z_UP)
    poses = np.zeros((len(clip), columns), np.float32)
    poses[:, : 3 * JOINT_COUNT] = rot.quaternion_to_axis_angle(upright.rotations).reshape(len(clip), -1)
    with path.open("wb") as file:
        trans = (upright.pelvis - REST_PELVIS).astype(np.float32)
        np.savez(
            file, poses=poses, trans=trans, mocap_framerate=clip.fps, betas=np.zeros(16), gender="neutral"
        )


def _load_arrays(path: Path) -> dict[str, np.ndarray]:
    with zipfile.ZipFile(path) as archive:
        entries = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}
        wanted = {key: entries[key] for key in ("poses", "trans", *RATE_KEYS) if key in entries}
        if sum(entry.file_size for entry in wanted.values()) > MAX_UNPACKED_BYTES:
            raise ValueError("it unpacks to more than 1 GiB")
        return {
            key: np.lib.format.read_array(archive.open(entry), allow_pickle=False).astype(np.float64)
            for key, entry in wanted.items()
        }


def _clip_from(arrays: dict[str, np.ndarray]) -> Clip:
    rate_key = next((key for key in RATE_KEYS if key in arrays), RATE_KEYS[0])
    if missing := [key for key in ("poses", "trans", rate_key) if key not in arrays]:
        raise ValueError(f"it has no {' or '.join(missing)}")
    poses, trans, fps = arrays["poses"], arrays["trans"], arrays[rate_key].item()
    if poses.ndim == 3 and poses.shape[2] == 3:
        poses = poses.reshape(len(poses), 3 * poses.shape[1])
    if poses.ndim != 2 or poses.shape[1] not in POSE_COLUMNS:
        raise ValueError(f"its poses have shape {poses.shape}, not frames by one of {POSE_COLUMNS}")
    if trans.shape != (len(poses), 3):
        raise ValueError(f"its trans has shape {trans.shape}, not {(len(poses), 3)}")
    if not len(poses):
        raise ValueError("it has no frames")
    if not 1 <= fps <= MAX_FPS:
        raise ValueError(f"its frame rate is {fps:g}, not between 1 and {MAX_FPS}")
    if len(poses) / fps > MAX_FILE_SECONDS:
        raise ValueError(f"it is longer than {MAX_FILE_SECONDS} s")
    body = poses[:, : 3 * JOINT_COUNT].reshape(-1, JOINT_COUNT, 3)
    if not (np.isfinite(body).all() and np.isfinite(trans).all()):
        raise ValueError("it holds NaN or infinite numbers")
    return Clip(rot.axis_angle_to_quaternion(body), trans + REST_PELVIS, fps).moved(rot.invert(Y_UP_TO_Z_UP))
