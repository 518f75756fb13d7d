import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motionctrl import Between, Clip, Edit, Generate, Join, MotionCtrlError, Pin, Split, Step
from motionctrl.core import rotations as rot
from motionctrl.core.clip import concatenate
from motionctrl.core.parts import owned_joints, parts_named
from motionctrl.core.placement import origin_of, placed
from motionctrl.core.requests import tidy
from motionctrl.core.skeleton import JOINT
from motionctrl.data.actions import actions
from motionctrl.evaluation import checks, quality
from motionctrl.evaluation.geometry import Geometry
from motionctrl.model.typos import mended


def same_pose(first, second):
    return np.allclose(placed(first).positions, placed(second).positions, atol=1e-6)


def biggest_jump(clip):
    """The joints' largest mean change of speed between frames, in metres a second."""
    return np.linalg.norm(np.diff(clip.positions, 2, axis=0), axis=-1).mean(1).max() * clip.fps


@pytest.mark.parametrize(
    ("paragraph", "steps"),
    [
        (
            "walks in, waves with the left hand, then sits down",
            ["walks in", "waves with the left hand", "sits down"],
        ),
        ("He runs forward and bows. After that, he crouches.", ["He runs forward", "bows", "he crouches"]),
        ("Before sitting down, she waves", ["she waves", "sitting down"]),
        ("The sheriff walks to the saloon and bows", ["The sheriff walks to the saloon", "bows"]),
        ("bows after clapping", ["clapping", "bows"]),
        ("jogs and finishes by sitting down", ["jogs", "sitting down"]),
        ("Spin, end with a bow", ["Spin", "a bow"]),
        ("1. crouch\n2. jump", ["crouch", "jump"]),
        ("walks forward and looks around", None),
        ("bends down and picks up a box", None),
        ("a tired, old man walks slowly, head down", None),
        ("The guard then sits down", None),
        ("raises the left arm, then the right", ["raises the left arm", "raises the right arm"]),
        (
            "walks forward and then backward, then again",
            ["walks forward", "walks backward", "walks backward"],
        ),
        ("every now and then he waves", None),
        ("jumps up and down", None),
        ("sprints and leaps", None),
        ("jumps and turns around", None),
        ("turns around and jumps", ["turns around", "jumps"]),
        ("stops and runs", ["stops", "runs"]),
        ("runs and jumps twice", ["runs", "jumps twice"]),
        ("walks 1.5 metres", None),
        ("Having waved goodbye, she turns around", ["waved goodbye", "she turns around"]),
        ("he walked to the bed and lay down", ["he walked to the bed", "lay down"]),
        ("throws a punch, but first takes a step back", ["takes a step back", "throws a punch"]),
        ("jab, cross, hook", ["jab", "cross", "hook"]),
        ("[kneels] [prays] *stands up*", ["kneels", "prays", "stands up"]),
        ("idle -> walk => run > stop", ["idle", "walk", "run", "stop"]),
        ("blorps, then flarns", ["blorps", "flarns"]),
        ("jogs while clapping, then bows", ["jogs while clapping", "bows"]),
        ("a person bends their knees and pushes off the ground with both feet", None),
        ("runs after the bus", None),
        ("waves to get the driver's attention", None),
    ],
)
def test_a_paragraph_becomes_steps_in_order(engine, paragraph, steps):
    assert [step.prompt for step in engine.run(Split(paragraph)).steps] == (steps or [paragraph])


@given(
    keys=st.lists(st.sampled_from(["bow", "kneel", "clap", "jog", "kick", "dance"]), min_size=2, max_size=90)
)
def test_a_long_line_loses_no_step(engine, keys):
    names = [actions()[key].name for key in keys]
    assert [step.prompt for step in engine.run(Split(", then ".join(names))).steps] == names


@given(text=st.text("ab ,.;>()[]*é漢\n", max_size=500))
def test_steps_are_pieces_of_what_was_typed(engine, text):
    steps = engine.run(Split(f"walks {text}")).steps
    assert steps and all(step.prompt in tidy(f"walks {text}") for step in steps)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("wlaks forwrd", "walks forward"),
        ("Kciks with the lfet leg", "kicks with the left leg"),
        ("juump", "jump"),
        ("steping forwerd", "stepping forward"),
    ],
)
def test_a_slip_of_the_fingers_changes_nothing(engine, typed, meant):
    result = engine.run(Generate(typed))
    assert np.array_equal(result.clip.rotations, engine.generate(meant).rotations)
    assert [step.prompt for step in result.steps] == [typed]


def test_a_word_that_the_model_lacks_is_not_taken_for_a_slip():
    assert mended("skis and vaults", {"skips": 0, "faults": 1}, {"ski", "and"}) == "skis and vaults"


def test_a_scene_plays_in_order_with_no_pop(engine):
    result = engine.run(Generate("walks in, waves with the left hand, then sits down", fps=30))
    walk_end, wave_end, end = np.cumsum([round(step.seconds * 30) for step in result.steps])
    assert end == len(result.clip)
    assert checks.walks(Geometry(result.clip[:walk_end]))
    assert checks.waves(Geometry(result.clip[walk_end:wave_end]), "left")
    assert Geometry(result.clip).seated[-1]
    assert biggest_jump(result.clip) < 0.6


def test_the_name_of_a_single_move_is_never_cut(engine):
    for name in (action.name for action in actions().values() if action.once and " and " in action.name):
        assert [step.prompt for step in engine.run(Split(name)).steps] == [name]


def test_a_running_jump_leaves_the_ground_at_speed(engine):
    speeds = []
    for seed in range(5):
        clip = engine.generate("runs and jumps", seed=seed)
        top = (clearance := Geometry(clip).clearance).argmax()
        speeds.append((clearance[top] > 0.15) * np.gradient(clip.pelvis[:, 2])[top] * clip.fps)
    assert np.median(speeds) > 1.5  # m/s


@pytest.mark.parametrize("seed", range(3))
def test_a_seated_character_waves_without_standing_up(engine, seed):
    result = engine.run(Generate("sits down, then waves", seed=seed))
    waving = Geometry(result.clip[round(result.steps[0].seconds * 20) :])
    assert waving.height("pelvis").max() < 0.75 and waving.hand("right")[:, 1].max() > 0


@pytest.mark.parametrize("posture", ["takes a seat", "sits cross-legged", "kneels", "crouches", "lies down"])
def test_the_arms_gesture_from_where_the_body_is(engine, posture):
    past = engine.generate(posture, seed=1)
    for seed, gesture in enumerate(("claps", "raises both arms", "puts the hands on the hips")):
        clip = engine.generate(gesture, past=past, seed=seed)
        wrist = clip.positions[:, JOINT["right_wrist"]] - clip.pelvis
        assert np.ptp(clip.pelvis[:, 1]) < 0.15 and np.ptp(wrist, axis=0).max() > 0.1, gesture


def test_most_other_gestures_are_made_sitting_too(engine):
    rises = []
    for posture in ("takes a seat", "sits on the floor"):
        for gesture in ("drinks", "nods", "checks the watch", "points", "folds the arms"):
            result = engine.run(Generate(f"{posture}, then {gesture}"))
            heights = result.clip[round(result.steps[0].seconds * 20) :].pelvis[:, 1]
            rises.append(heights.max() - heights[0])
    assert np.mean(np.less(rises, 0.15)) >= 0.7


@pytest.mark.parametrize("seed", range(3))
def test_a_fighter_leaves_the_stance_to_walk_off(engine, seed):
    result = engine.run(Generate("jabs, then walks backward", seed=seed))
    assert Geometry(result.clip[round(result.steps[0].seconds * 20) :]).travel[2] < -1.2


@pytest.mark.parametrize(
    ("prompt", "check"),
    [
        ("lies down, then walks away", "walk_forward"),
        ("falls, then kicks", "kick"),
        ("claps, then crawls", "crawl"),
    ],
)
def test_a_body_gets_up_or_down_for_an_action_at_another_level(engine, prompt, check):
    result = engine.run(Generate(prompt))
    second = result.clip[round(result.steps[0].seconds * 20) :]
    assert checks.ACTIONS[check](Geometry(second[30:]))
    assert abs(np.diff(second.pelvis[:30, 1])).max() * 20 < 2  # m/s


@pytest.mark.parametrize("prompt", ["walks to the piano", "walks to the ladder"])
def test_a_noun_does_not_pull_a_walk_to_its_own_action(engine, prompt):
    clip = engine.generate(prompt)
    assert checks.walks(Geometry(clip)) and np.ptp(clip.pelvis[:, 1]) < 0.15


@pytest.mark.parametrize("seed", range(4))
def test_lying_down_starts_on_the_feet_and_ends_on_the_floor(engine, seed):
    heights = engine.generate("lies on the grass", seed=seed).pelvis[:, 1]
    assert heights[0] > 0.8 and heights[-1] < 0.2


def test_a_vague_step_is_read_with_its_neighbours(engine):
    def hand_height(seed):
        steps = Step("a person grabs something", 3), Step("shakes it", 3)
        clip = engine.generate(steps=steps, seed=seed)[-40:]
        return np.median(clip.positions[:, JOINT["right_wrist"], 1] - clip.pelvis[:, 1])

    assert sum(hand_height(seed) > 0.08 for seed in range(6)) >= 5


def test_a_clear_step_does_not_depend_on_the_next(engine):
    first, second = (
        engine.generate(steps=(Step("waves", 2), Step(later, 1)))[:40] for later in ("bows", "shakes it")
    )
    assert np.array_equal(first.rotations, second.rotations)


def test_locked_steps_keep_their_frames_in_any_order(engine, walk):
    crouch = engine.generate("crouches down")
    result = engine.run(
        Generate(
            steps=(Step("a", locked=crouch), Step("b", locked=walk), Step("jumps"), Step("c", locked=crouch))
        )
    )
    starts = np.cumsum([0] + [round(step.seconds * 20) for step in result.steps])
    for number, kept in ((0, crouch), (1, walk), (3, crouch)):
        assert same_pose(result.clip[starts[number] :][: len(kept)], kept)
    assert biggest_jump(result.clip[: starts[2]]) < 1.2


def test_a_pose_is_kept_up_through_an_action_that_it_was_never_trained_with(engine):
    made = Geometry(engine.generate("walks backward with both arms overhead", seconds=4))
    assert checks.walks(made, -1) and checks.ACTIONS["arms_up"](made)


@pytest.mark.parametrize(
    ("prompt", "legs", "arms"),
    [
        ("Hands on hips, she strolls forward", "walk_forward", "hands_on_hips"),
        ("crouch and clap at the same time", "crouch", "clap"),
        ("walks in a circle while waving", "walk_circle", "wave"),
    ],
)
def test_two_things_happen_at_once_however_that_is_said(engine, prompt, legs, arms):
    result = engine.run(Generate(prompt))
    made = Geometry(result.clip)
    assert len(result.steps) == 1 and checks.ACTIONS[legs](made) and checks.ACTIONS[arms](made)


def test_a_pose_is_not_dropped_between_stretches(engine):
    made = Geometry(engine.generate("walks forward with both arms overhead", seconds=16)[40:])
    assert min(made.hand(side)[:, 1].min() for side in ("left", "right")) > 0


def test_a_part_follows_its_own_prompt(engine):
    for request in (
        Generate("walks forward", 4, parts={"left arm": "waves"}),
        Generate("walk while waving the left hand", 4),
    ):
        made = Geometry(engine.run(request).clip)
        assert (
            made.travel[2] > 1.5
            and made.hand("left")[:, 1].max() > 0
            and made.hand("right")[:, 1].max() < -0.2
        )


@given(
    part=st.sampled_from(["left_arm", "right_leg", "torso", "upper_body", "lower_body", None]),
    fps=st.sampled_from([20, 24, 30, 60]),
    first=st.integers(0, 30),
    count=st.integers(1, 70),
)
def test_an_edit_changes_nothing_outside_its_range_and_part(engine, walk, part, fps, first, count):
    clip = walk.resampled(fps)
    result = engine.run(
        Edit(clip, "dances", (part,) if part else (), first / fps, (first + count) / fps)
    ).clip
    may_change = np.zeros((len(clip), 22), bool)
    may_change[first : first + count, owned_joints(parts_named(part)) if part else slice(None)] = True
    assert np.array_equal(result.rotations[~may_change], clip.rotations[~may_change])
    assert np.array_equal(result.pelvis[~may_change[:, 0]], clip.pelvis[~may_change[:, 0]])
    assert not np.array_equal(result.rotations, clip.rotations)


def test_a_redone_arm_does_as_asked(engine, walk):
    result = engine.run(Edit(walk, "raise it overhead", ("left_arm",), 1, 4.5)).clip
    assert checks.raises(Geometry(result), "left")


@pytest.mark.parametrize("fps", [24, 60])
def test_key_poses_are_hit_exactly_with_real_steps_between(engine, walk, fps):
    clip, frames = walk.resampled(fps), [0, fps + 7, 3 * fps + 1, 3 * fps + 2, 4 * fps + 5]
    result = engine.run(
        Between(Clip(clip.rotations[frames], clip.pelvis[frames], fps), tuple(frames), "walks")
    ).clip
    assert len(result) == frames[-1] + 1
    assert np.array_equal(result.positions[frames], clip.positions[frames])
    assert quality.mean_slide(result) < 8


@pytest.mark.parametrize("prompt", ["", "turns around"])
def test_a_continuation_opens_on_the_last_frame_at_the_same_speed(engine, walk, prompt):
    past = walk[:70].moved(rot.about_y(1.0), np.array([2, 0, 1]))
    result = engine.run(Generate(prompt, seconds=2, past=past)).clip
    assert np.array_equal(result.positions[0], past.positions[-1])
    assert biggest_jump(concatenate([past[-3:-1], result[:3]])) < 1.25 * biggest_jump(walk)


@pytest.mark.parametrize("method", ["learned", "slerp"])
def test_joined_clips_are_kept_whole(engine, walk, method):
    sit = engine.generate("sits down", fps=30).moved(rot.about_y(2.0), np.array([9, 0, 9]))
    result = engine.run(Join(walk, sit, method, seconds=1)).clip
    assert np.array_equal(result.pelvis[:100], walk.pelvis)
    assert same_pose(result[120:], sit.resampled(20))
    assert origin_of(result, 120).heading == pytest.approx(origin_of(walk, -1).heading)


@pytest.mark.parametrize(
    ("prompt", "frames"), [("walks", 33), ("stands still", 90), ("jumps", 70), ("waves, then bows", 200)]
)
def test_a_loop_meets_itself_in_pose_and_speed(engine, prompt, frames):
    clip = engine.generate(prompt, seconds=frames / 30, fps=30, loop=True)
    assert len(clip) == frames and same_pose(clip[:1], clip[-1:])
    seam = concatenate([clip[-3:-1], placed(clip, origin_of(clip, -1))[:3]])
    assert biggest_jump(seam) <= 1.25 * biggest_jump(clip)


@pytest.mark.parametrize("loop", [False, True])
@pytest.mark.parametrize(
    ("prompt", "speed", "direction"),
    [("walks", 1.0, 0), ("runs", 3.5, 0), ("sidesteps left", 0.6, 90), ("walks backward", 0.8, 180)],
)
def test_speed_and_direction(engine, prompt, speed, direction, loop):
    clip = engine.generate(prompt, seconds=2.5, speed=speed, direction=direction, loop=loop)
    velocity = (clip.pelvis[-1] - clip.pelvis[0])[::2] / (clip.seconds - 1 / clip.fps)
    assert np.allclose(
        velocity, speed * np.array([np.sin(np.radians(direction)), np.cos(np.radians(direction))]), atol=0.02
    )
    assert quality.mean_slide(clip) < 6 * speed  # 6% of the speed; captured runs slide as much


def test_clips_start_and_end_on_an_idle_pose(engine):
    idle = engine.generate("stands still")[10:11]
    for prompt in ("waves", "kicks", "walks forward"):
        clip = engine.generate(prompt, past=idle, end_pose=idle, fps=24)
        assert np.array_equal(clip.positions[0], idle.positions[0]) and same_pose(clip[-1:], idle)


def test_a_path_is_followed_with_real_steps(engine):
    angles = np.linspace(0, 4, 200)
    path = np.stack([3 + 2 * np.cos(angles), 2 * np.sin(angles)], axis=1)
    clip = engine.generate("walks", path=path)
    assert np.linalg.norm(clip.pelvis[:, None, ::2] - path, axis=-1).min(1).mean() < 0.1
    assert np.allclose(clip.pelvis[-1, ::2], path[-1], atol=0.05)
    assert quality.mean_slide(clip) < 3 and Geometry(clip).travel[2] > 7


@pytest.mark.parametrize("target", [(0, 3), (2, -2), (0, -4), (0.4, 0.4)])
def test_a_point_is_walked_to_from_the_past(engine, target):
    past = engine.generate("stands still")
    clip = engine.generate(past=past, path=np.array([target], float))
    assert np.allclose(clip.pelvis[-1, ::2], target, atol=0.05)
    assert biggest_jump(concatenate([past[-3:-1], clip])) < 1.2


def test_pins_hold(engine):
    scene = engine.generate("walks forward, then sits down, then stays seated")
    seat = scene.pelvis[-20] + [0.25, -0.07, 0.2]
    seated = engine.run(Pin(scene, "seat", seat, scene.seconds - 1)).clip
    assert np.allclose(seated.pelvis[-20:], seat + np.array([0, 0.1, 0]))
    assert np.allclose(seated.pelvis[0], scene.pelvis[0], atol=0.01) and quality.mean_slide(seated) < 3
    table = seated.positions[-10, JOINT["left_shoulder"]] + [0, -0.25, 0.3]
    assert np.allclose(
        engine.run(Pin(seated, "left_hand", table, seated.seconds - 1)).clip.positions[
            -20:, JOINT["left_wrist"]
        ],
        table,
    )


def test_what_cannot_be_done_says_what_to_change(engine, walk):
    far = concatenate([walk[:1], walk[:1].moved(rot.about_y(0.0), np.array([0, 0, 20]))])
    for make, remedy in [
        (lambda: Edit(walk, "waves", ("wing",)), "choose from left_arm"),
        (lambda: Edit(walk, "waves", start=4, end=9), "within the clip's 0 to 5 s"),
        (lambda: Edit(walk, "waves", start=3, end=2), "must run forward"),
        (lambda: Between(far, (0, 20)), "allow at least 2.9 s"),
        (lambda: Generate("walks", 1, path=np.array([[0.0, 30.0]])), "allow at least"),
        (lambda: Generate("waves", path=np.array([[0.0, 3.0]])), "does not travel"),
        (lambda: Pin(walk, "left_hand", np.array([5.0, 1, 0]), 1, 2), "move it closer"),
        (lambda: Pin(walk, "seat", np.array([9.0, 0.5, 0]), 1, 2), "walk there first"),
    ]:
        with pytest.raises(MotionCtrlError, match=remedy):
            engine.run(make())
