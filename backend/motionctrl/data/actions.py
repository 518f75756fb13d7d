"""The catalogue in `actions.toml`, and the captions that its wordings expand to."""

import random
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

SUBJECTS = (
    "a person",
    "the character",
    "someone",
    "a man",
    "a woman",
    "he",
    "she",
    "my character",
    "the player",
)
# Who acts, where and why say nothing about the motion, and the planner must learn to pass over them.
ROLES = (
    *("hero", "guard", "girl", "boy", "knight", "NPC", "villain", "kid", "wizard", "tourist", "teacher"),
    *("detective", "athlete", "soldier", "waiter", "boxer", "dancer", "runner", "gymnast", "actor", "pirate"),
    *("farmer", "student", "doctor", "worker", "fan", "queen", "thief", "explorer", "coach", "singer"),
    *("warrior", "traveller", "shopkeeper", "child", "chef", "hiker", "ninja", "zombie", "robot", "cowboy"),
    *("astronaut", "performer", "host", "customer", "monk"),
)
TRAITS = (
    *(
        "young",
        "tall",
        "tired",
        "nervous",
        "cheerful",
        "brave",
        "bored",
        "curious",
        "friendly",
        "excited",
        "angry",
    ),
    *(
        "sad",
        "happy",
        "scared",
        "proud",
        "sleepy",
        "old",
        "shy",
        "calm",
        "worried",
        "grumpy",
        "wounded",
        "eager",
    ),
)
SETTINGS = (
    *("in the kitchen", "at the station", "on stage", "in the park", "outside", "in the arena", "at the gym"),
    *(
        "in the office",
        "in the forest",
        "near the gate",
        "at the party",
        "in the hall",
        "on the beach",
        "at night",
    ),
    *(
        "for the cutscene",
        "for a game",
        "with a smile",
        "as the music starts",
        "when the bell rings",
        "again",
    ),
    *("after a long day", "in front of everyone", "without a word", "during practice", "at last", "suddenly"),
    *(
        "for his friends",
        "for her little brother",
        "by the window",
        "next to the table",
        "in the rain",
        "in class",
    ),
    *("lost in thought", "out of habit", "to show off", "in the training yard", "for the camera", "on cue"),
    *(
        "during the match",
        "at the wedding",
        "in the boss fight",
        "to pass the time",
        "with confidence",
        "in anger",
    ),
)
OPENINGS = (
    *(
        "startled",
        "exhausted",
        "smiling",
        "furious",
        "relieved",
        "without warning",
        "hearing a noise",
        "on cue",
    ),
    *(
        "seeing her friend",
        "spotting the enemy",
        "after the show",
        "in the final scene",
        "at the signal",
        "bored",
    ),
)
REQUESTS = ("make the character", "make him", "have her", "I want them to", "please", "now")
_IRREGULAR = {"have": ("has", "having"), "lie": ("lies", "lying"), "die": ("dies", "dying")}
_KEEPS_ITS_END = ("tiptoe", "agree", "disagree", "flee", "tee")


@dataclass(frozen=True)
class Action:
    key: str
    rule: str
    say: list[str]
    title: str | None = None
    caption: str | None = None
    plain: bool = False
    once: bool = False
    weight: float = 1.0
    follows_on: Sequence[str] = ()

    @property
    def name(self) -> str:
        """As in "walks forward"."""
        return _conjugate(self.say[0], "third person")

    @property
    def combines(self) -> bool:
        """Whether it is two things at once."""
        return any("while" in line for line in self.say) and self.key.startswith(("walk_", "run_", "sit_"))

    def wordings(self, count: int) -> list[str]:
        """Up to `count` different captions, the same ones on every call."""
        chance = random.Random(self.key)
        drawn = (_dress(_choose(chance.choice(self.say), chance), chance) for _ in range(2 * count))
        return list(dict.fromkeys([self.name, _conjugate(self.say[0], "base"), *drawn]))[:count]


@cache
def _catalogue() -> dict:
    return tomllib.loads(files(__package__).joinpath("actions.toml").read_text(encoding="utf-8"))


@cache
def actions() -> dict[str, Action]:
    return {key: Action(key, **{"rule": key, **entry}) for key, entry in _catalogue()["actions"].items()}


@cache
def verb_forms() -> frozenset[str]:
    """The catalogue's verbs as a clause may open with them: "walk" and "walks"."""
    patterns = [
        *_catalogue()["words"].values(),
        *(line for action in actions().values() for line in action.say),
    ]
    verbs = set(re.findall(r"(\w+)~", " ".join(patterns)))
    return frozenset(verbs | {_conjugate(f"{verb}~", "third person") for verb in verbs})


def is_stylised(title: str) -> bool:
    return bool(re.search(_catalogue()["stylised"], title, re.IGNORECASE))


def _choose(pattern: str, chance: random.Random) -> str:
    while "$" in pattern:
        pattern = re.sub(r"\$(\w+)", lambda match: _catalogue()["words"][match[1]], pattern)
    while "(" in pattern:
        pattern = re.sub(r"\(([^()]*)\)", lambda match: chance.choice(match[1].split("|")), pattern)
    return " ".join(pattern.split())


def _dress(phrase: str, chance: random.Random) -> str:
    """A verb phrase as a bare command, a request, a label or a sentence."""
    if "~" not in phrase:
        return phrase
    article = chance.choice(("the", "the", "a"))
    trait = f"{chance.choice(TRAITS)} " if chance.random() < 0.35 else ""
    role = f"{article} {trait}{chance.choice(ROLES)}"
    subject, stop = role if chance.random() < 0.6 else chance.choice(SUBJECTS), chance.choice((".", ""))
    subject = f"{chance.choice(OPENINGS)}, {subject}" if chance.random() < 0.2 else subject
    phrase += f" {chance.choice(SETTINGS)}" if chance.random() < 0.25 else ""
    forms = {
        _conjugate(phrase, "base"): 4,
        _conjugate(phrase, "third person"): 4,
        _conjugate(phrase, "participle"): 2,
        f"{subject} {_conjugate(phrase, 'third person')}{stop}": 7,
        f"{subject} is {_conjugate(phrase, 'participle')}{stop}": 1,
        f"{chance.choice(REQUESTS)} {_conjugate(phrase, 'base')}{stop}": 1,
    }
    return chance.choices(list(forms), list(forms.values()))[0]


def _conjugate(phrase: str, form: str) -> str:
    def inflect(match: re.Match) -> str:
        verb = match[1]
        third, participle = _IRREGULAR.get(verb) or (_third_person(verb), _participle(verb))
        return {"base": verb, "third person": third, "participle": participle}[form]

    return re.sub(r"(\w+)~", inflect, phrase)


def _third_person(verb: str) -> str:
    if re.search("[^aeiou]y$", verb):
        return f"{verb[:-1]}ies"
    return f"{verb}es" if re.search("(s|sh|ch|x|o)$", verb) else f"{verb}s"


def _participle(verb: str) -> str:
    if verb.endswith("e") and verb not in _KEEPS_ITS_END:
        return f"{verb[:-1]}ing"
    doubles = re.fullmatch("(side)?([^aeiou]*|squ)[aeiou][bdgmnprt]", verb)
    return f"{verb}{verb[-1] if doubles else ''}ing"
