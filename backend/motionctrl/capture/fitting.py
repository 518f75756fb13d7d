"""Turning the lifter's joints until the body, with bones of fixed length, lies on the landmarks in the picture."""

import torch
from torch import Tensor

from motionctrl.capture.lifter import BONES, SKIN, View, against_parents, body_points, frames_of, projected
from motionctrl.core.skeleton import JOINT, JOINT_COUNT, MIRRORED

ROUNDS, RATE = 50, 0.015
OUTLIER = 0.1  # m; a landmark that is much further from the body stops pulling
# Weights against a landmark's squared miss, in square metres.
STAY_IN_PLACE, STAY_TURNED, STAY_BENT, STEADY, USUAL_BUILD = 0.06, 0.001, 0.004, 3.0, 0.05
# Short legs seen from the front look like bent ones, so a slight bend must show in the picture to be kept.
STRAIGHT_KNEES, SLIGHT_BEND = 0.18, 0.06  # the bend is 1 less its cosine
KNEES = [JOINT["left_knee"] - 1, JOINT["right_knee"] - 1]


def fitted(turns: Tensor, view: View) -> tuple[Tensor, Tensor]:
    """`turns` (frames, 22, 3, 3), corrected smoothly and by little, and the pelvis's place before the camera.

    The person's own build is fitted with them.
    """
    joints, marks = body_points(turns)
    bent, trust = against_parents(turns), view.visibility**2
    spreads = [
        (points - points.mean(1, keepdim=True)).square().mean((1, 2))
        for points in (marks[..., :2], view.points)
    ]
    distance = (spreads[0] / spreads[1]).sqrt()[:, None, None]
    centre = view.points.mean(1, keepdim=True) * distance - marks[..., :2].mean(1, keepdim=True)
    change = torch.zeros(2, len(turns), JOINT_COUNT, 3, requires_grad=True)
    place = torch.zeros(len(turns), 1, 3, requires_grad=True)
    build = torch.zeros(JOINT_COUNT, 1, requires_grad=True)
    optimizer = torch.optim.Adam([change, place, build], RATE, betas=(0.8, 0.95), fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.02, ROUNDS)

    def changed() -> Tensor:
        return frames_of(turns[..., 0] + change[0], turns[..., 1] + change[1])

    def pelvis() -> Tensor:
        return torch.cat([centre + place[..., :2], -distance * place[..., 2:].exp()], dim=-1)

    for _ in range(ROUNDS):
        new = changed()
        new_joints, new_marks = body_points(new, BONES * (1 + (build + build[MIRRORED]) / 2), SKIN)
        misses = ((projected(new_marks + pelvis()) - view.points) * distance).square().sum(-1)
        moved = body_points(new)[0] - joints
        new_bent = against_parents(new)
        knees = 1 - new_bent[:, KNEES, 1, 1]
        loss = (
            (trust * misses / (1 + misses / OUTLIER**2)).sum()
            + STAY_IN_PLACE * moved.square().sum()
            + STAY_TURNED * (new - turns).square().sum()
            + STAY_BENT * (new_bent - bent).square().sum()
            + STEADY * new_joints.diff(3, dim=0).square().sum() / 10
            + STEADY * (moved.diff(dim=0).square().sum() + change.diff(dim=1).square().sum() / 100) / 4
            + STRAIGHT_KNEES * (knees / (1 + knees / SLIGHT_BEND)).sum()
            + USUAL_BUILD * build.square().sum() * len(turns)
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return changed().detach(), pelvis().detach()[:, 0]
