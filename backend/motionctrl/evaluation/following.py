"""Suites that ask whether the model does what the words say."""

import json
from collections.abc import Callable, Iterable

import numpy as np

from motionctrl.core.files import replacing
from motionctrl.core.parts import owned_joints
from motionctrl.core.requests import Edit, Split
from motionctrl.data.actions import actions as catalogue_actions
from motionctrl.directing.naming import SCORES_FILE
from motionctrl.evaluation import checks
from motionctrl.evaluation.findings import MODEL, NEAREST, Findings, Outcome, Table, share, tally
from motionctrl.evaluation.geometry import SIDES, Geometry
from motionctrl.evaluation.trials import Trials

BODIES = ("stands still", "walks forward")  # whose parts are redone
LEAD_FRAMES = 2  # of the step before, that a step's check also sees
ONGOING = ("walk_forward", "run_forward", "walk_backward", "dance", "idle", "jumping_jacks")
LONG_SECONDS, PIECES = 60, 12
CATALOGUE_TAKES = 5  # times the usual number
# The check for each catalogue action that has one under another name.
CHECKED_AS = {
    **dict.fromkeys(("jog", "sprint"), "run_forward"),
    **dict.fromkeys(("front_kick", "roundhouse", "side_kick", "kick_ball"), "kick"),
    **dict.fromkeys(("climb_up", "climb_ladder"), "climb"),
    **dict.fromkeys(("salsa", "ballet"), "dance"),
    **{"step_aside": "sidestep", "jump_thrice": "jump_three_times", "boxing": "punch", "crouching": "crouch"},
    **{
        "slip": "fall",
        "backflip": "flip",
        "army_crawl": "crawl",
        "crouch_walk": "sneak",
        "breaststroke": "swim",
    },
    **dict.fromkeys(("spin_kick", "back_kick"), "kick"),
    **{
        f"steps_forward_{count}": f"{word}_steps"
        for count, word in enumerate(("two", "three", "four"), start=2)
    },
}


def actions(trials: Trials) -> Findings:
    outcomes = _beside_search(trials, trials.each("actions"), checks.ACTIONS.__getitem__)
    findings = tally("Does the action", outcomes)
    findings.tables.append(
        trials.physique({way: [each.clip for each in own] for way, own in outcomes.items()})
    )
    return findings


def sides(trials: Trials) -> Findings:
    def check_for(kind: str) -> checks.Check:
        key, side = kind.split()
        return lambda g: checks.SIDED[key](g, side)

    asked = [
        (f"{key} {side}", prompt.replace("{side}", side))
        for key, prompt in trials.each("sided")
        for side in SIDES
    ]
    outcomes = _beside_search(trials, asked, check_for)
    findings = tally("Does the action on the side asked for", outcomes)
    by_side = {
        way: {side: share([each for each in own if each.kind.endswith(side)]) for side in SIDES}
        for way, own in outcomes.items()
    }
    findings.tables.append(Table("By side", by_side))
    return findings


def manner(trials: Trials) -> Findings:
    return tally(
        "Pace or count as asked", _beside_search(trials, trials.each("manner"), checks.MANNER.__getitem__)
    )


def games(trials: Trials) -> Findings:
    return tally(
        "Does the game action", _beside_search(trials, trials.each("games"), checks.GAMES.__getitem__)
    )


def combinations(trials: Trials) -> Findings:
    """Pairs of actions that the catalogue does not hold together."""

    def check_for(kind: str) -> checks.Check:
        return lambda g: all(checks.ACTIONS[key](g) for key in kind.split("+"))

    return tally("Does both things", _beside_search(trials, trials.each("combinations"), check_for))


def _beside_search(
    trials: Trials, asked: Iterable[tuple[str, str]], check_for: Callable[[str], checks.Check]
) -> dict[str, list[Outcome]]:
    """The model's answers to (kind, prompt) pairs, and a library's."""
    pairs = list(asked)
    prompts = [prompt for _, prompt in pairs]
    ways = {MODEL: list(map(trials.clip, prompts)), NEAREST: trials.library.search(prompts)}
    return {
        way: [
            Outcome(kind, prompt, clip, bool(check_for(kind)(Geometry(clip))))
            for (kind, prompt), clip in zip(pairs, clips, strict=True)
        ]
        for way, clips in ways.items()
    }


def endurance(trials: Trials) -> Findings:
    """A minute of one action, checked piece by piece."""
    outcomes = []
    for key in ONGOING:
        name = catalogue_actions()[key].name
        clip = trials.clip(name, seconds=LONG_SECONDS)
        for number, frames in enumerate(np.array_split(np.arange(len(clip)), PIECES)):
            piece = clip[frames[0] : frames[-1] + 1]
            outcomes.append(
                Outcome(key, f"{name}, piece {number + 1}", piece, bool(checks.ACTIONS[key](Geometry(piece))))
            )
    return tally("Keeps an action up for a minute", {MODEL: outcomes})


def parts(trials: Trials) -> Findings:
    outcomes, changed = [], 0.0
    for number, (key, prompt) in enumerate(trials.each("parts")):
        (kind, check), side = checks.PARTS[key], SIDES[number % 2]
        part = kind if kind == "torso" else f"{side}_{kind}"
        # A leg cannot kick while it carries a walk.
        clip = trials.clip(BODIES[number // 2 % 2 * (kind != "leg")], seconds=5, fps=24)
        redone = trials.clip_of(Edit(clip, prompt, (part,), 0.7, 4.3, next(trials.seeds)))
        outcomes.append(Outcome(key, f"{part}: {prompt}", redone, bool(check(Geometry(redone), side))))
        others = np.delete(redone.rotations - clip.rotations, owned_joints([part]), axis=1)
        changed = max(changed, abs(others).max(), abs(redone.pelvis - clip.pelvis).max())
    findings = tally("A redone part does as asked", {MODEL: outcomes})
    findings.tables.append(Table("Other joints", {MODEL: {"largest change": f"{changed:g}"}}))
    return findings


def scenes(trials: Trials) -> Findings:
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
        outcomes.append(Outcome(wrong[0] if wrong else "all steps", scene["prompt"], result.clip, not wrong))
    return tally("Plays a scene in order", {MODEL: outcomes})


def honesty(trials: Trials) -> Findings:
    def flagged(prompts: list[str]) -> float:
        return 100 * float(np.mean([bool(trials.engine.run(Split(prompt)).notes) for prompt in prompts]))

    known = [prompt for prompts in trials.prompts["actions"].values() for prompt in prompts]
    figures = {
        "unknown prompts": flagged(trials.prompts["unknown"]["prompts"]),
        "known prompts": flagged(known),
    }
    return Findings([Table("Flagged as a guess (%)", {MODEL: figures})])


def catalogue(trials: Trials) -> Findings:
    """Score each action by its own name, and store the scores beside the weights, for the action browser."""
    every_check = checks.ACTIONS | checks.MANNER | checks.GAMES | {"turn": lambda g: checks.turns(g, "right")}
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
    figures = {
        "done": 100 * float(np.mean(list(scores.values()))),
        "named back exactly": 100 * float(np.mean(named)),
    }
    return Findings([Table(f"{len(scores)} actions by their labels (%)", {MODEL: figures})])
