"""From a clip to the values of a rig's controls."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import bpy
import numpy as np

from ..actions import Take
from ..core.clip import Clip
from ..core.errors import MotionCtrlError
from ..core.parts import LEGS
from ..core.retargeting import HIPS
from .channels import LOCATION, Channel, Values, from_mode, rotation_of, to_mode
from .controls import TRUNK, Controls
from .kinematics import Posing, rotation_in, transform
from .stage import staged

AGREES = 2e-3  # radians, or metres
HELD_FAST = 0.5  # radians; a limb's bone that stays this far from its turn is overruled by constraints
SPOT_CHECKS = 3  # frames
PASSES = 4

_understood: deque[tuple] = deque(maxlen=16)  # mechanisms that Blender has posed as `kinematics` does


@dataclass(frozen=True)
class Solver:
    """`basis_of` gives the (4, 4) or (frames, 4, 4) local transform of a bone that is not a control."""

    armature: bpy.types.Object
    controls: Controls
    basis_of: Callable[[str], np.ndarray]
    # By control: what constraints that `kinematics` does not know add to its frame, on each frame.
    surprises: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def pelvis(self) -> str:
        return self.controls.bone_of(0)

    def channels(self, bone: str) -> list[Channel]:
        control = self.controls[bone]
        turns = [rotation_of(self.armature.pose.bones[bone])] * bool(control.turn)
        return turns + [Channel(bone, LOCATION)] * (bool(control.place) or bone == self.pelvis)

    def solve(self, clip: Clip) -> Values:
        figure = self.controls.figure
        turns, hips = figure.turns(clip), figure.to_armature(clip.positions[:, HIPS].mean(1))
        # On a control rig the hips swing about a point of their own, so a first try shows where they come to lie.
        trial = self._solving(turns, hips, {})
        values: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        posing = self._solving(
            turns, 2 * hips - sum(self.controls.top_of(leg, trial) for leg in LEGS) / 2, values
        )
        solved = {}
        for bone in self.controls:
            posing.matrix(bone)
            rotation, location = values[bone]
            for channel in self.channels(bone):
                solved[channel] = (
                    location @ self._location_axes(bone).T
                    if channel.name == LOCATION
                    else to_mode(rotation, self.armature.pose.bones[bone].rotation_mode)
                )
        return solved

    def posing(self, values: Values, frames: slice = slice(None)) -> Posing:
        """The bones under these values, which hold `frames` alone, and may have more axes in front."""

        def place(posing: Posing, bone: str) -> np.ndarray | None:
            if bone not in self.controls:
                return None
            return self._frame(posing, bone, frames) @ self._basis(bone, values, frames)

        return Posing(self.controls.links, lambda bone: _on(self.basis_of(bone), frames), place)

    def within(self, frames: slice) -> "Solver":
        surprises = {bone: matrices[frames] for bone, matrices in self.surprises.items()}
        return replace(self, basis_of=lambda bone: _on(self.basis_of(bone), frames), surprises=surprises)

    def solved(self, clip: Clip, frames: range, take: Take | None, held: Values) -> tuple["Solver", Values]:
        """The values, and a solver that knows the rig's constraints. The clip is to replace `frames` of `take`."""
        values = self.solve(clip)
        links, bones = self.controls.links, list(self.controls)
        mechanism = (
            self.controls.bones,
            *bones,
            *sorted((name, link.follows) for name, link in links.items()),
        )
        if not any(link.constrained for link in links.values()) or (
            take is None and mechanism in _understood
        ):
            return self, values
        steady = {channel: np.tile(value, (len(clip), 1)) for channel, value in held.items()}
        with staged(self.armature) as stage:
            stage.play(take)
            solver, values = self._verified(
                clip,
                values,
                lambda tried, rows: stage.poses(frames[rows], bones, _rows(steady | tried, rows)),
            )
        if solver is self and not any(links[bone].constrained for bone in bones):
            _understood.append(mechanism)
        return solver, values

    def _verified(
        self, clip: Clip, values: Values, blender_poses: Callable[[Values, slice], np.ndarray]
    ) -> tuple["Solver", Values]:
        """Have Blender pose a few frames. If it disagrees, measure what the constraints do on all of them."""
        solver = self
        spots = slice(len(clip) // (2 * SPOT_CHECKS), None, max(1, len(clip) // SPOT_CHECKS))
        for attempt in range(PASSES):
            misses = solver._misses(_rows(values, spots), spots, blender_poses(values, spots))
            held = [bone for bone, miss in misses.items() if attempt and miss > HELD_FAST]
            self._check_not_held(held)
            if all(miss < AGREES or bone in held for bone, miss in misses.items()):
                break
            obeying = [bone for bone in misses if bone not in held]
            solver = solver._measured(values, blender_poses(values, slice(None)), obeying)
            values = solver.solve(clip)
        return solver, values

    def _misses(self, values: Values, frames: slice, actual: np.ndarray) -> dict[str, float]:
        posing, units = self.posing(values, frames), np.array([1, 1, 1, self.controls.figure.scale])
        return {
            bone: abs((posing.matrix(bone) - matrices) / units).max()
            for (bone, control), matrices in zip(self.controls.items(), actual.swapaxes(0, 1), strict=True)
            if not control.overruled
        }

    def _check_not_held(self, bones: list[str]) -> None:
        """A head that tracks a target is the animator's wish; a limb that ignores its keys is not."""
        limbs = [bone for bone in bones if self.controls[bone].part != TRUNK or bone == self.pelvis]
        held = [bone for bone in limbs if self.controls.links[bone].constrained]
        if held:
            raise MotionCtrlError(
                f"Constraints hold the bones {', '.join(map(repr, held[:4]))} against any keys; turn those "
                "constraints off, or choose the bones that control them under Bone Map."
            )

    def _measured(self, values: Values, actual: np.ndarray, bones: list[str]) -> "Solver":
        matrices = dict(zip(self.controls, actual.swapaxes(0, 1), strict=True))
        posing = Posing(self.controls.links, self.basis_of, lambda _, bone: matrices.get(bone))
        surprises = {
            bone: np.linalg.inv(posing.frame(bone))
            @ matrices[bone]
            @ np.linalg.inv(self._basis(bone, values))
            for bone in bones
        }
        return replace(self, surprises=surprises)

    def _solving(
        self, turns: np.ndarray, pelvis: np.ndarray, found: dict[str, tuple[np.ndarray, np.ndarray]]
    ) -> Posing:
        """Poses each control by its rule as it is asked for, and notes its rotation and location in `found`."""

        def place(posing: Posing, bone: str) -> np.ndarray | None:
            if (control := self.controls.get(bone)) is None:
                return None
            frame, own = self._frame(posing, bone), self.basis_of(bone)
            rotation, location = rotation_in(own), own[..., :3, 3]
            if control.turn:
                wanted = control.turn(turns, posing) @ posing.links[bone].rest[:3, :3]
                rotation = rotation_in(frame).swapaxes(-1, -2) @ wanted
            if control.place or bone == self.pelvis:
                head = control.place(turns, posing) if control.place else pelvis
                location = (np.linalg.inv(frame[..., :3, :3]) @ (head - frame[..., :3, 3])[..., None])[..., 0]
            found[bone] = rotation, location
            return frame @ transform(rotation * _scale_in(own), location)

        return Posing(self.controls.links, self.basis_of, place)

    def _frame(self, posing: Posing, bone: str, frames: slice = slice(None)) -> np.ndarray:
        frame = posing.frame(bone)
        return frame @ self.surprises[bone][frames] if bone in self.surprises else frame

    def _basis(self, bone: str, values: Values, frames: slice = slice(None)) -> np.ndarray:
        own, posed = _on(self.basis_of(bone), frames), self.armature.pose.bones[bone]
        rotation, location = values.get(rotation_of(posed)), values.get(Channel(bone, LOCATION))
        return transform(
            own[..., :3, :3]
            if rotation is None
            else from_mode(rotation, posed.rotation_mode) * _scale_in(own),
            own[..., :3, 3] if location is None else location @ self._location_axes(bone),
        )

    def _location_axes(self, bone: str) -> np.ndarray:
        return location_axes(self.armature.pose.bones[bone], self.controls.links[bone].offset)


def location_axes(bone: bpy.types.PoseBone, offset: np.ndarray) -> np.ndarray:
    """From the bone's own axes to those of its location channel, which may be its parent's."""
    return np.eye(3) if bone.bone.use_local_location else offset[:3, :3]


def _scale_in(matrices: np.ndarray) -> np.ndarray:
    return np.linalg.norm(matrices[..., :3, :3], axis=-2, keepdims=True)


def _rows(values: Values, frames: slice) -> Values:
    return {channel: rows[frames] for channel, rows in values.items()}


def _on(matrices: np.ndarray, frames: slice) -> np.ndarray:
    return matrices[frames] if matrices.ndim == 3 else matrices
