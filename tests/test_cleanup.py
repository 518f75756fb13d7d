import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from motionctrl.core import rotations as rot
from motionctrl.core.cleanup import MAX_JOINT_SPEED, clean_up
from motionctrl.core.clip import Clip
from motionctrl.core.contacts import clearances, foot_contacts
from motionctrl.core.planting import plant_feet, with_needed_steps
from motionctrl.core.reach import LIMBS, hinged, reach
from motionctrl.core.skeleton import joints
from motionctrl.evaluation import quality


def shifted(clip, shift):
    return Clip(clip.rotations, clip.pelvis + shift)


def cleaned(damaged, original, aloft=False, free=None):
    return clean_up(damaged, foot_contacts(original).astype(float), np.full(len(original), aloft), free)


def test_sliding_feet_are_planted_in_a_clip_longer_than_one_window(engine):
    walk = engine.generate("walks forward", seconds=15)
    sliding = shifted(walk, np.arange(len(walk))[:, None] * [0.005, 0, 0])
    assert quality.mean_slide(sliding) > 8
    assert quality.mean_slide(cleaned(sliding, walk)) < 2


def test_a_sunken_or_hovering_body_comes_to_the_floor(walk):
    for rise in (-0.1, 0.15):
        assert abs(np.median(clearances(cleaned(shifted(walk, [0, rise, 0]), walk)).min(1))) < 0.005


def test_a_body_meant_to_be_aloft_stays_there(walk):
    assert clearances(cleaned(shifted(walk, [0, 0.5, 0]), walk, aloft=True)).min() > 0.45


def test_a_flip_is_smoothed_away(walk):
    rotations = walk.rotations.copy()
    rotations[50, 20] = rot.multiply(rotations[50, 20], rot.about_y(3.0))
    result = cleaned(Clip(rotations, walk.pelvis), walk).rotations
    assert rot.angle_between(result[:-1], result[1:]).max() * walk.fps <= MAX_JOINT_SPEED


def test_a_planted_foot_that_must_end_up_elsewhere_steps_there(engine):
    stand = engine.generate("stands still", seconds=1.5)
    gliding, free = shifted(stand, np.linspace(0, 1, 30)[:, None] * [0.2, 0, 0]), np.arange(30) % 29 > 0
    result = plant_feet(*with_needed_steps(gliding, np.ones((30, 4)), 0, 29), free)
    assert quality.mean_slide(gliding) > 10 and quality.mean_slide(result) < 3
    assert (quality.foot_heights(result).max(0) > 0.04).all()


def test_only_free_frames_change(walk):
    sunken, free = shifted(walk, [0, -0.04, 0]), np.arange(len(walk)) >= 40
    result = cleaned(sunken, walk, free=free)
    assert np.allclose(result.positions[:40], sunken.positions[:40], atol=1e-12)
    assert quality.sinking(result[50:]) < 1


@given(limb=st.sampled_from(list(LIMBS.values())), seed=st.integers(0, 999))
def test_a_limb_reaches_its_target_and_keeps_its_end_turned_as_before(walk, limb, seed):
    top = walk.positions[:, limb.top]
    target = top + 0.85 * limb.length(walk.proportions) * rot.normalize(
        walk.positions[:, limb.end] - top + np.random.default_rng(seed).normal(size=3) * 0.1
    )
    result = reach(walk, {limb: target})
    assert np.allclose(result.positions[:, limb.end], target, atol=1e-6)
    assert np.allclose(result.world_matrices[:, limb.end], walk.world_matrices[:, limb.end], atol=1e-6)


def off_hinge(clip, limb):
    """Degrees, frame by frame."""
    turn = rot.quaternion_to_axis_angle(clip.rotations[:, limb.middle])
    return np.degrees(np.linalg.norm(np.cross(turn, limb.hinge), axis=-1))


@given(limb=st.sampled_from(list(LIMBS.values())), seed=st.integers(0, 999))
def test_a_limb_that_bends_sideways_is_hinged_and_keeps_its_places(walk, limb, seed):
    rotations, hinge = walk.rotations.copy(), np.array(limb.hinge)
    askew = np.cross(np.random.default_rng(seed).uniform(-0.1, 0.1, 3), hinge)
    rotations[:, limb.middle] = rot.axis_angle_to_quaternion(1.3 * hinge + askew)
    crooked = Clip(rotations, walk.pelvis)
    result = hinged(crooked)
    assert off_hinge(result, limb).max() < 1e-6
    assert np.allclose(result.positions[:, limb.end], crooked.positions[:, limb.end], atol=1e-6)
    assert np.allclose(result.positions[:, limb.middle], crooked.positions[:, limb.middle], atol=0.002)
    assert np.allclose(result.world_matrices[:, limb.end], crooked.world_matrices[:, limb.end], atol=1e-6)


def test_generated_knees_and_elbows_are_hinges(walk):
    assert max(np.median(off_hinge(walk, limb)) for limb in LIMBS.values()) < 1.5


def test_a_body_on_its_back_is_not_held_up_by_its_heels(engine):
    stand = engine.generate("stands still", seconds=1.5)
    rotations = stand.rotations.copy()
    rotations[:, 0] = rot.axis_angle_to_quaternion(np.array([-np.pi / 2, 0, 0]))
    rotations[:, joints("left_knee", "right_knee")] = rot.axis_angle_to_quaternion(np.array([0.55, 0, 0]))
    propped = Clip(rotations, stand.pelvis * [1, 0, 1] + [0, 0.3, 0])
    result = clean_up(propped, np.zeros((len(stand), 4)), np.zeros(len(stand), bool))
    assert result.pelvis[:, 1].max() < 0.2 and clearances(result).min() > -0.02


def test_no_knee_or_elbow_bends_backwards(walk):
    rotations = walk.rotations.copy()
    for limb in LIMBS.values():
        rotations[:, limb.middle] = rot.axis_angle_to_quaternion(-0.1 * np.array(limb.hinge))
    result = hinged(Clip(rotations, walk.pelvis))
    assert all((result.rotations[:, limb.middle, 1:] @ limb.hinge >= 0).all() for limb in LIMBS.values())
