"""BVH files, in any unit and channel order."""

import io
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from motionctrl.core import rotations as rot
from motionctrl.core.errors import MotionCtrlError
from motionctrl.importing.recording import Recording, stride_for

MAX_BYTES = 2**31
MAX_JOINTS = 1000
MOTION = re.compile(
    r"^\s*MOTION\s+Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", re.MULTILINE | re.IGNORECASE
)


@dataclass
class Joint:
    name: str
    parent: int
    offset: np.ndarray = field(default_factory=lambda: np.zeros(3))
    end: np.ndarray = field(default_factory=lambda: np.zeros(3))
    channels: list[str] = field(default_factory=list)


def read_bvh(path: Path) -> Recording:
    if path.stat().st_size > MAX_BYTES:
        raise MotionCtrlError("it is over 2 GiB")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if not (motion := MOTION.search(text)):
        raise MotionCtrlError("it is cut off, or not BVH: it has no MOTION section")
    try:
        joints, count, fps = _joints(text[: motion.start()]), int(motion[1]), 1 / float(motion[2])
        stride, lines = (
            stride_for(count, fps),
            [line for line in text[motion.end() :].splitlines() if line.strip()],
        )
        columns = sum(len(joint.channels) for joint in joints)
        if not 0 < count <= len(lines) or len(lines[count - 1].split()) < columns:
            raise MotionCtrlError(f"it is cut off: it has fewer than the {count} frames that it declares")
        rows = np.loadtxt(io.StringIO("\n".join(lines[:count:stride])), ndmin=2)
    except (ValueError, IndexError, ZeroDivisionError) as error:
        raise MotionCtrlError(f"it is not valid BVH ({str(error)[:80]})") from error
    if rows.shape[1] != columns or not np.isfinite(rows).all():
        raise MotionCtrlError(f"its frames are not {columns} numbers each, as its skeleton needs")
    return _posed(joints, rows, fps / stride)


def _joints(header: str) -> list[Joint]:
    joints: list[Joint] = []
    open_joints, in_end_site = [-1], False
    for line in header.replace("{", "\n").replace("}", "\n}\n").splitlines():
        keyword, *rest = line.split() or [""]
        match keyword.upper():
            case "ROOT" | "JOINT":
                name = " ".join(rest)
                taken = any(joint.name == name for joint in joints)
                joints.append(Joint(f"{name} {len(joints)}" if taken or not name else name, open_joints[-1]))
                open_joints.append(len(joints) - 1)
            case "END":
                in_end_site = True
            case "OFFSET":
                setattr(
                    joints[open_joints[-1]],
                    "end" if in_end_site else "offset",
                    np.array(rest, float).reshape(3),
                )
            case "CHANNELS":
                joints[open_joints[-1]].channels = [channel.lower() for channel in rest[1:]]
            case "}" if in_end_site:
                in_end_site = False
            case "}":
                open_joints.pop()
        if len(joints) > MAX_JOINTS:
            raise MotionCtrlError(f"it has over {MAX_JOINTS} joints")
    if not joints:
        raise MotionCtrlError("it has no skeleton")
    return joints


def _posed(joints: list[Joint], rows: np.ndarray, fps: float) -> Recording:
    """Position channels take the place of a joint's offset."""
    columns = iter(np.insert(rows, 0, 0, axis=0).T)
    rotations, heads = np.empty((len(rows) + 1, len(joints), 3, 3)), np.empty((len(rows) + 1, len(joints), 3))
    for number, joint in enumerate(joints):
        local, place = np.eye(3), np.tile(joint.offset, (len(rows) + 1, 1))
        for channel, values in zip(joint.channels, columns, strict=False):
            if not re.fullmatch("[xyz](position|rotation|scale)", channel):
                raise MotionCtrlError(f"it has the unknown channel {channel[:20]!r}")
            axis = "xyz".index(channel[0])
            if channel.endswith("position"):
                place[1:, axis] = values[1:]
            elif channel.endswith("rotation"):
                local = local @ rot.axis_angle_to_matrix(np.radians(values)[:, None] * np.eye(3)[axis])
        if joint.parent < 0:
            rotations[:, number], heads[:, number] = local, place
        else:
            above = rotations[:, joint.parent]
            rotations[:, number] = above @ local
            heads[:, number] = heads[:, joint.parent] + np.einsum("fij,fj->fi", above, place)
    names, parents = [joint.name for joint in joints], [joint.parent for joint in joints]
    return Recording(names, parents, rotations, heads, np.array([joint.end for joint in joints]), fps)
