"""A recording as a clip on SMPL's skeleton, by the same bone maps that the add-on uses."""

import numpy as np

from motionctrl.core import rotations as rot
from motionctrl.core.clip import Y_UP_TO_Z_UP, Clip, local_rotations
from motionctrl.core.errors import MotionCtrlError
from motionctrl.core.humanoid.bones import Bones
from motionctrl.core.humanoid.figure import FORWARD, LEFT, SHOULDER_DROP, SHOULDERS, UP, Figure
from motionctrl.core.humanoid.maps import check_posture, find_map
from motionctrl.core.retargeting import HIPS, retargeted
from motionctrl.core.skeleton import FEET, JOINT, JOINT_COUNT, SMPL_PROPORTIONS, forward_kinematics, joints
from motionctrl.importing.recording import Recording

TRUNK = joints("spine1", "spine2", "spine3", "left_collar", "right_collar")
THIGHS_AND_SHINS = [*HIPS, *joints("left_knee", "right_knee")]
STANDING = 0.35  # the most `_slouch` of a rest pose that is a real one
Z_UP_TO_Y_UP = rot.quaternion_to_matrix(Y_UP_TO_Z_UP).T


class StandingFigure(Figure):
    """For a skeleton whose rest pose is no pose at all. Its straightest frame stands in, and is made straighter."""

    def _aligned(self, points: np.ndarray, bones: Bones, shown: dict[str, str]) -> np.ndarray:
        alignments, back = (
            super()._aligned(points, bones, shown),
            points[SHOULDERS].mean(0) - points[HIPS].mean(0),
        )
        upper, collars = [*TRUNK, *joints("neck", "head")], TRUNK[-2:]
        alignments[collars] = rot.axis_angle_to_matrix(np.outer([1, -1], SHOULDER_DROP * FORWARD))
        for chosen, pair in (([0], HIPS), (upper, SHOULDERS)):
            straight = rot.frame_of(LEFT, UP) @ rot.frame_of(np.subtract(*points[pair]), back).T
            alignments[chosen] = alignments[chosen] @ straight
        for ankle, toe in (FEET[:2], FEET[2:]):
            own, smpl = (points[toe] - points[ankle]) * (1 - UP), SMPL_PROPORTIONS.offsets[toe] * (1 - UP)
            alignments[[ankle, toe]] = rot.quaternion_to_matrix(rot.between(own + 1e-6 * FORWARD, smpl))
        return alignments


def to_clip(recording: Recording) -> Clip:
    """Raises if the skeleton is not a human's."""
    recording = _upright(recording)
    tallest = 1 + int(np.ptp(recording.heads[1:, :, 1], axis=1).argmax())
    bone_map, problem = min(
        (find_map(recording.bones_at(row), UP) for row in (0, tallest)), key=lambda fit: bool(fit[1])
    )
    if problem:
        raise MotionCtrlError(f"its skeleton {problem}")
    shown = bone_map.shown()
    columns = [recording.names.index(bone) for bone in shown.values()]
    heads = dict(zip(shown, recording.heads[:, columns].swapaxes(0, 1), strict=True))
    slouches = _slouch(heads)
    row = 0 if slouches[0] < STANDING else 1 + int((slouches - _uprightness(heads))[1:].argmin())
    if problem := check_posture(bone_map, recording.bones_at(row)):
        raise MotionCtrlError(f"its skeleton {problem}")
    figure = (StandingFigure if row else Figure)(recording.bones_at(row), shown)
    turns = recording.rotations[1:, columns] @ recording.rotations[row, columns].swapaxes(1, 2)
    hips = (heads["left_hip"] + heads["right_hip"])[1:] / 2
    # The figure's axes are those of the pose that it was made from, whichever way that faces or lies.
    clip = figure.clip_of(turns, hips, recording.fps).moved(rot.matrix_to_quaternion(figure.axes))
    return _leaning_as(retargeted(clip, SMPL_PROPORTIONS, same_stance=True), clip)


def _leaning_as(clip: Clip, original: Clip) -> Clip:
    """Spines bend at other heights, so the same turns leave the shoulders somewhere else. Limbs keep their aim.

    Standing straight, SMPL has its shoulders and its ankles a little behind its hips. So must a recorded body.
    """

    def back(positions: np.ndarray) -> np.ndarray:
        return positions[..., SHOULDERS, :].mean(-2) - positions[..., HIPS, :].mean(-2)

    rests = [
        np.array(forward_kinematics([np.eye(3)] * JOINT_COUNT, np.zeros(3), each.proportions.offsets)[1])
        for each in (original, clip)
    ]
    world, positions = clip.world_matrices.copy(), clip.positions
    chest, waist = world[:, JOINT["spine3"]], positions[:, JOINT["spine1"]]
    allowance = chest @ rot.quaternion_to_matrix(rot.between(*map(back, rests))) @ chest.swapaxes(1, 2)
    direction = np.einsum("fij,fj->fi", allowance, rot.normalize(back(original.positions)))
    wanted = positions[:, HIPS].mean(1) + direction * np.linalg.norm(back(positions), axis=1, keepdims=True)
    lean = rot.between(positions[:, SHOULDERS].mean(1) - waist, wanted - waist)
    world[:, TRUNK] = rot.quaternion_to_matrix(lean)[:, None] @ world[:, TRUNK]
    leg = (rests[1][FEET[0]] - rests[1][HIPS[0]]) * (1 - LEFT)
    world[:, THIGHS_AND_SHINS] = world[:, THIGHS_AND_SHINS] @ rot.quaternion_to_matrix(rot.between(-UP, leg))
    return clip.posed(local_rotations(world), clip.pelvis)


def _upright(recording: Recording) -> Recording:
    """Y is up, unless the body both stands along Z and keeps its lowest point near Z's zero."""
    frames = recording.heads[1:]
    extent, floor = np.median(np.ptp(frames, axis=1), axis=0), np.median(abs(frames.min(1)), axis=0)
    return recording.turned(Z_UP_TO_Y_UP) if extent[2] > extent[1] and floor[2] < floor[1] else recording


def _middle(heads: dict[str, np.ndarray], joint: str) -> np.ndarray:
    return (heads[f"left_{joint}"] + heads[f"right_{joint}"]) / 2


def _slouch(heads: dict[str, np.ndarray]) -> np.ndarray:
    """For each row, roughly in radians: how far the legs and the back are from one line, and the trunk is twisted."""
    back = rot.normalize(_middle(heads, "shoulder") - _middle(heads, "hip"))
    legs = [
        rot.normalize(heads[f"{side}_{upper}"] - heads[f"{side}_{lower}"])
        for side in ("left", "right")
        for upper, lower in (("hip", "knee"), ("knee", "ankle"))
    ]
    hips, shoulders = (rot.normalize(heads[f"left_{j}"] - heads[f"right_{j}"]) for j in ("hip", "shoulder"))
    return np.linalg.norm(legs - back, axis=-1).mean(0) + np.linalg.norm(hips - shoulders, axis=-1)


def _uprightness(heads: dict[str, np.ndarray]) -> np.ndarray:
    return rot.normalize(_middle(heads, "shoulder") - _middle(heads, "ankle"))[:, 1]
