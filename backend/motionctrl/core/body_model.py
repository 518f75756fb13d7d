"""A user's own SMPL, SMPL-H or SMPL-X model file."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .errors import MotionCtrlError
from .skeleton import JOINT_COUNT, NAMES, PARENTS

SHAPE_COUNT = 10
MAX_UNPACKED_BYTES = 2**31
ARRAYS = ("v_template", "shapedirs", "posedirs", "J_regressor", "weights", "kintree_table", "f")
_FINGERS = [
    f"{side}_{finger}{number}"
    for side in ("left", "right")
    for finger in ("index", "middle", "pinky", "ring", "thumb")
    for number in (1, 2, 3)
]
EXTRA_JOINTS = {
    24: ["left_hand", "right_hand"],
    52: _FINGERS,
    55: ["jaw", "left_eye", "right_eye", *_FINGERS],
}


@dataclass(frozen=True)
class BodyModel:
    """Y up. Whatever its shape, the sole is at height 0."""

    names: list[str]
    parents: list[int]
    faces: np.ndarray
    weights: np.ndarray  # (vertices, joints)
    vertices: np.ndarray  # (1 + shapes, vertices, 3): the mean body, then each shape's change
    joints: np.ndarray  # (1 + shapes, joints, 3), likewise
    correctives: (
        np.ndarray
    )  # (21, 3, 3, vertices, 3): for each entry of a body joint's rotation, less the identity


def read_body_model(path: Path) -> BodyModel:
    if path.suffix.lower() == ".pkl":
        raise MotionCtrlError(f"{path.name} is a pickle, which can run code; choose the model's .npz file.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError("it unpacks to more than 2 GiB")
        with np.load(path, allow_pickle=False) as archive:
            if missing := [name for name in ARRAYS if name not in archive]:
                raise ValueError(f"it has no {', '.join(missing)}")
            return _model_from(*(archive[name] for name in ARRAYS))
    except OSError as error:
        raise MotionCtrlError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise MotionCtrlError(f"{path} is cut off, damaged or not an .npz file.") from error
    except (ValueError, TypeError, IndexError) as error:
        raise MotionCtrlError(f"{path} is not an SMPL, SMPL-H or SMPL-X model: {error}.") from error


def _model_from(
    template: np.ndarray,
    shapes: np.ndarray,
    poses: np.ndarray,
    regressor: np.ndarray,
    weights: np.ndarray,
    tree: np.ndarray,
    faces: np.ndarray,
) -> BodyModel:
    parents = [-1, *tree[0, 1:].astype(int).tolist()]
    in_order = all(parent < joint for joint, parent in enumerate(parents))
    if len(parents) not in EXTRA_JOINTS or parents[:JOINT_COUNT] != PARENTS or not in_order:
        raise ValueError(f"its {len(parents)} joints are not theirs")
    count = len(template)
    faces_fit = faces.shape[1:] == (3,) and 0 <= faces.min() <= faces.max() < count
    if template.shape != (count, 3) or weights.shape != (count, len(parents)) or not faces_fit:
        raise ValueError("its vertices, weights and faces do not fit together")
    vertices = np.concatenate([template[None], np.moveaxis(shapes[..., :SHAPE_COUNT], -1, 0)]).astype(float)
    sole = vertices[:, [template[:, 1].argmin()]] * [0, 1, 0]
    correctives = np.moveaxis(poses[..., : 9 * (JOINT_COUNT - 1)], -1, 0).reshape(
        JOINT_COUNT - 1, 3, 3, count, 3
    )
    joints = np.asarray_chkfinite(regressor.reshape(len(parents), count) @ vertices)
    names = NAMES + EXTRA_JOINTS[len(parents)]
    return BodyModel(names, parents, faces.astype(int), weights, vertices - sole, joints - sole, correctives)
