from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motionctrl import (
    Describe,
    Generate,
    ListActions,
    MotionCtrlError,
    Preview,
    Reconstruct,
    Result,
    Split,
)
from motionctrl.data.actions import actions
from motionctrl.directing.naming import notes_on
from motionctrl.evaluation import checks, quality
from motionctrl.evaluation.geometry import Geometry
from motionctrl.model.sides import first_side, swap_sides
from motionctrl.model.stored import SHIPPED_WEIGHTS

SEEDS = range(3)


def mostly(outcomes):
    """The model samples, so one take in three may miss."""
    return sum(map(bool, outcomes)) >= 2


@pytest.mark.parametrize(
    ("prompt", "action"),
    [
        ("walks forward and looks around", "walk_look_around"),
        ("she breaks into a run", "run_forward"),
        ("take a seat", "sit_down"),
        ("jumps", "jump_up"),
        ("picks a coin up off the ground", "pick_up"),
        ("lies down", "lie_down"),
        ("waves hello", "wave"),
        ("a cartwheel", "cartwheel"),
    ],
)
def test_the_action_asked_for_is_done_cleanly(engine, prompt, action):
    clips = [engine.generate(prompt, seed=seed) for seed in SEEDS]
    assert mostly(checks.ACTIONS[action](Geometry(clip)) for clip in clips)
    assert mostly(quality.sinking(clip) < 1 for clip in clips)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    ("prompt", "action"),
    [("raises the {} hand", "raise"), ("turns {}", "turn"), ("kicks with the {} leg", "kick")],
)
def test_sides(engine, prompt, action, side):
    assert mostly(
        checks.SIDED[action](Geometry(engine.generate(prompt.format(side), seed=seed)), side)
        for seed in SEEDS
    )


@pytest.mark.parametrize(("left_handed", "side"), [(False, "right"), (True, "left")])
def test_handedness(engine, left_handed, side):
    clips = [engine.generate("raises a hand", seed=seed, left_handed=left_handed) for seed in SEEDS]
    assert mostly(checks.raises(Geometry(clip), side) for clip in clips)


@pytest.mark.parametrize(
    ("text", "side"),
    [
        ("sits down right away", None),
        ("all right, jump", None),
        ("she left the room", None),
        ("stands upright", None),
        ("right away, raise the LEFT hand", "left"),
        ("turn right after the jump", "right"),
        ("a left-handed throw", "left"),
        ("spins anti-clockwise", "left"),
    ],
)
def test_only_words_that_mean_a_side_count(text, side):
    assert first_side(text) == side
    assert first_side(swap_sides(text)) == {"left": "right", "right": "left", None: None}[side]


def test_a_seed_repeats_and_another_differs(engine):
    first, again, other = (engine.generate("dances", seconds=3, seed=seed) for seed in (5, 5, 6))
    assert np.array_equal(first.rotations, again.rotations)
    assert abs(first.positions - other.positions).mean() > 0.02


@given(
    prompt=st.sampled_from(["walks", "jumps", "bows, then runs"]),
    seconds=st.floats(0.6, 7),
    fps=st.sampled_from([12, 20, 23.976, 30, 60]),
)
def test_a_length_is_met_to_the_frame(engine, prompt, seconds, fps):
    clip = engine.generate(prompt, seconds=seconds, fps=fps)
    assert (len(clip), clip.fps) == (round(seconds * fps), fps)
    assert np.isfinite(clip.positions).all()


def test_given_extra_time_a_single_action_is_done_once_and_an_ongoing_one_goes_on(engine):
    assert mostly(
        checks.jump_count(Geometry(engine.generate("jumps once", seconds=8, seed=seed))) == 1
        for seed in SEEDS
    )
    assert mostly(Geometry(engine.generate("sits down", seconds=9, seed=seed)).seated[-1] for seed in SEEDS)
    assert mostly(
        Geometry(engine.generate("walks forward", seconds=20, seed=seed)).travel[2] > 16 for seed in SEEDS
    )


def test_frames_stream_before_the_result(engine):
    *previews, result = engine.stream(Generate("walks", seconds=5))
    assert isinstance(result, Result) and all(isinstance(preview, Preview) for preview in previews)
    assert len(previews[0].frames) <= 10 and sum(len(preview.frames) for preview in previews) == 100
    assert [preview.progress for preview in previews] == sorted(preview.progress for preview in previews)


def test_a_prompt_as_people_paste_it_works_like_a_clean_one(engine):
    clean = engine.generate("walks forward", seconds=1)
    for typed in (
        "  Walks\u00a0FORWARD.\r\n",
        "\ufeffwalks  for\u200bward",
        "\u201cwalks forward\u201d",
        "\uff57alks forward!",
    ):
        assert np.array_equal(engine.generate(typed, seconds=1).pelvis, clean.pelvis)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prompt": " \n"}, "empty"),
        ({"prompt": "walk " * 5000}, "limit"),
        ({"prompt": "x" * 5000}, "limit"),
        ({"prompt": "jump; " * 500}, "limit"),
        ({"seconds": -1}, "length"),
        ({"seconds": float("nan")}, "length"),
        ({"seconds": 1e9}, "length"),
        ({"seed": -1}, "seed"),
        ({"fps": 0}, "frame rate"),
        ({"parts": {"tail": "wags"}}, "Unknown part 'tail'"),
        ({"parts": {"upper_body": "claps", "Left arm": "waves"}}, "both give left_arm"),
        ({"prompt": "sits; stands; jumps", "seconds": 0.5}, "too short"),
    ],
)
def test_bad_requests_name_their_cause(engine, options, cause):
    with pytest.raises(MotionCtrlError, match=cause):
        engine.run(Generate(**{"prompt": "walks", **options}))


def test_unknown_prompts_are_owned_up_to(engine):
    for prompt in ("plays the theremin", "a horse gallops", "xq zzkv blorp"):
        assert "Nearest known" in engine.run(Generate(prompt, seconds=1)).notes[0]
    assert not engine.run(Split("walks to the door, then sits down")).notes


def test_a_missing_action_is_owned_up_to_though_its_words_are_familiar(engine):
    for prompt in ("he sheathes his sword", "doing some sit-ups", "she does a wall run", "front flip"):
        assert engine.run(Split(prompt)).notes, prompt
    assert not notes_on(engine.networks, [action.name for action in actions().values()])


def test_reconstruction_is_close(engine, walk):
    back = engine.run(Reconstruct(walk.resampled(60))).clip
    assert len(back) == len(walk)
    assert (
        np.linalg.norm(
            (back.positions - back.pelvis[:, None]) - (walk.positions - walk.pelvis[:, None]), axis=-1
        ).mean()
        < 0.03
    )


def test_description_at_three_levels(engine):
    clip = engine.generate("raises the left hand", seconds=3)
    description = engine.run(Describe(clip)).description
    assert "left" in description.whole_body
    assert "left arm is raised overhead" in description.upper_body
    assert description.lower_body == "the feet stay planted"
    assert "the right hand is below the left hand" in engine.run(Describe(clip[30:36])).description.poses


def test_the_action_list_is_searchable(engine):
    assert engine.run(ListActions("take a seat")).actions[0].name == "sits down"
    assert len(engine.run(ListActions()).actions) >= 30


def test_the_weights_fit_their_limit():
    assert sum(file.stat().st_size for file in Path(SHIPPED_WEIGHTS).iterdir()) <= 30e6
