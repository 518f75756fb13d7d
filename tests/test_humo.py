import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from motionctrl.core import rotations as rot
from motionctrl.core.clip import Clip
from motionctrl.core.placement import headings, origin_of
from motionctrl.model import humo, plan
from motionctrl.model.parts import PART_COLUMNS


def assert_round_trip(clip):
    features = humo.encode(clip)
    back = humo.decode(features, origin_of(clip))
    assert features.shape == (len(clip), 263)
    assert rot.angle_between(back.rotations, clip.rotations).max() < 1e-7
    assert abs(back.pelvis - clip.pelvis).max() < 1e-9


def tumbling(clip, axis):
    rotations = clip.rotations.copy()
    rotations[:, 0] = rot.axis_angle_to_quaternion(np.linspace(0, 2 * np.pi, len(clip))[:, None] * axis)
    return Clip(rotations, clip.pelvis)


@given(seed=st.integers(0, 999), frames=st.integers(1, 40))
def test_any_clip_round_trips(random_clip, seed, frames):
    assert_round_trip(random_clip(seed, frames))


@pytest.mark.parametrize("axis", [(1, 0, 0), (0, 0, 1), (0.6, 0, 0.8)])
def test_flips_and_cartwheels_round_trip_with_a_steady_heading(random_clip, axis):
    clip = tumbling(random_clip(frames=41), axis)  # passes exactly through lying and upside down
    assert_round_trip(clip)
    assert np.ptp(headings(clip)) < 1e-6


@given(seed=st.integers(0, 999))
def test_mirroring_features_and_plans_is_mirroring_the_clip(random_clip, seed):
    clip = random_clip(seed)
    assert np.allclose(humo.mirror(torch.from_numpy(humo.encode(clip))), humo.encode(clip.mirrored()))
    assert torch.allclose(plan.mirror_plans(plan.plan_of(clip)), plan.plan_of(clip.mirrored()), atol=1e-4)


def test_features_ignore_where_a_clip_stands(walk):
    assert np.allclose(humo.encode(walk), humo.encode(walk.moved(rot.about_y(2.0), np.array([3, 0, -4]))))


def test_five_parts_of_71_carry_everything_but_the_velocities():
    assert PART_COLUMNS.shape == (5, 71)
    assert set(range(263)) - set(PART_COLUMNS.ravel()) == set(humo.VELOCITIES.ravel())


def test_a_step_of_four_frames_is_twenty_codes_from_shared_codebooks(engine, walk):
    tokenizer = engine.networks.tokenizer
    with torch.no_grad():
        assert engine.networks.codes(walk[:41]).shape == (11, 5, 4)
    assert tokenizer.codebooks.shape[:2] == (4, 1024)


def test_shared_joints_are_averaged(engine):
    tokenizer = engine.networks.tokenizer
    parts = torch.arange(5.0)[:, None].expand(5, 71).to(engine.device)
    merged = (tokenizer.merge(parts) - tokenizer.mean) / tokenizer.scale
    assert merged[humo.HEIGHT].item() == pytest.approx(2, abs=1e-4)  # all five parts
    assert merged[humo.ROTATIONS[13 - 1, 0]].item() == pytest.approx(
        2, abs=1e-4
    )  # left collar: left arm and torso
    assert merged[humo.ROTATIONS[14 - 1, 0]].item() == pytest.approx(2.5, abs=1e-4)  # right collar
