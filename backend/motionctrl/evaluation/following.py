"""Suites that ask whether the model does what the words say."""

import json

import numpy as np

from motionctrl.core.files import replacing
from motionctrl.core.parts import owned_joints
from motionctrl.core.requests import Edit, Split
from motionctrl.data.actions import actions as catalogue_actions
from motionctrl.directing.naming import SCORES_FILE
from motionctrl.evaluation import checks, quality
from motionctrl.evaluation.geometry import SIDES, Geometry
from motionctrl.evaluation.trials import Figures, Trials, tally

BODIES = ("stands still", "walks forward")  # whose parts are redone
LEAD_FRAMES = 2  # of the step before, that a step's check also sees
CATALOGUE_TAKES = 5  # times the usual number
# The check for each catalogue action that has one under another name.
CHECKED_AS = {
    **dict.fromkeys(("jog", "sprint"), "run_forward"),
    **dict.fromkeys(("front_kick", "roundhouse", "side_kick", "kick_ball"), "kick"),
    **dict.fromkeys(("climb_up", "climb_ladder"), "climb"),
    **dict.fromkeys(("salsa", "ballet"), "dance"),
    **{"step_aside": "sidestep", "jump_thrice": "jump_three_times", "boxing": "punch", "crouching": "crouch"},
    **{
        f"steps_forward_{count}": f"{word}_steps"
        for count, word in enumerate(("two", "three", "four"), start=2)
    },
}


def actions(trials: Trials) -> Figures:
    made = [(key, trials.clip(prompt)) for key, prompt in trials.each("actions")]
    passed = tally("does the action", ((key, checks.ACTIONS[key](Geometry(clip))) for key, clip in made))
    return passed | quality.summary([clip for _, clip in made])


def sides(trials: Trials) -> Figures:
    outcomes = [
        (key, checks.SIDED[key](Geometry(trials.clip(prompt.replace("{side}", side))), side))
        for key, prompt in trials.each("sided")
        for side in SIDES
    ]
    return tally("does the action on the side asked for", outcomes)


def manner(trials: Trials) -> Figures:
    outcomes = [
        (key, checks.MANNER[key](Geometry(trials.clip(prompt)))) for key, prompt in trials.each("manner")
    ]
    return tally("pace or count as asked", outcomes)


def parts(trials: Trials) -> Figures:
    outcomes, changed = [], 0.0
    for number, (key, prompt) in enumerate(trials.each("parts")):
        (kind, check), side = checks.PARTS[key], SIDES[number % 2]
        part = kind if kind == "torso" else f"{side}_{kind}"
        # A leg cannot kick while it carries a walk.
        clip = trials.clip(BODIES[number // 2 % 2 * (kind != "leg")], seconds=5, fps=24)
        redone = trials.clip_of(Edit(clip, prompt, (part,), 0.7, 4.3, next(trials.seeds)))
        outcomes.append((key, check(Geometry(redone), side)))
        others = np.delete(redone.rotations - clip.rotations, owned_joints([part]), axis=1)
        changed = max(changed, abs(others).max(), abs(redone.pelvis - clip.pelvis).max())
    return tally("redone part does as asked", outcomes) | {"largest change in other joints": changed}


def scenes(trials: Trials) -> Figures:
    """A scene passes if it has the steps that were asked for, and each passes its own check in its turn."""
    outcomes = []
    for scene in trials.prompts["scenes"] * trials.takes:
        result = trials.generate(scene["prompt"])
        assert result.clip is not None
        ends = np.cumsum([0] + [round((step.seconds or 0) * result.clip.fps) for step in result.steps])
        turns = zip(scene["steps"], ends, ends[1:], strict=False)
        wrong = [
            key
            for key, a, z in turns
            if not checks.ACTIONS[key](Geometry(result.clip[max(0, a - LEAD_FRAMES) : z]))
        ]
        wrong = wrong if len(result.steps) == len(scene["steps"]) else ["split"]
        outcomes.append((wrong[0] if wrong else "", not wrong))
    return tally("scenes in order", outcomes)


def honesty(trials: Trials) -> Figures:
    def flagged(prompts: list[str]) -> float:
        return 100 * float(np.mean([bool(trials.engine.run(Split(prompt)).notes) for prompt in prompts]))

    known = [prompt for prompts in trials.prompts["actions"].values() for prompt in prompts]
    return {
        "unknown prompts flagged (%)": flagged(trials.prompts["unknown"]["prompts"]),
        "known prompts flagged (%)": flagged(known),
    }


def catalogue(trials: Trials) -> Figures:
    """Score each action by its own name, and store the scores beside the weights, for the action browser."""
    every_check = checks.ACTIONS | checks.MANNER | {"turn": lambda g: checks.turns(g, "right")}
    scores, named = {}, []
    for key, action in catalogue_actions().items():
        if check := every_check.get(CHECKED_AS.get(key, key)):
            results = [trials.generate(action.name) for _ in range(CATALOGUE_TAKES * trials.takes)]
            scores[key] = round(
                float(np.mean([bool(check(Geometry(result.clip))) for result in results if result.clip])), 2
            )
            named += [result.name == action.name for result in results]
    with replacing(trials.engine.weights / SCORES_FILE) as scratch:
        scratch.write_text(json.dumps(scores, indent=1) + "\n", encoding="utf-8")
    return {
        f"success by name, over {len(scores)} actions (%)": 100 * np.mean(list(scores.values())),
        "named back exactly (%)": 100 * np.mean(named),
    }
