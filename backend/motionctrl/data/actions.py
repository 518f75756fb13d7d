"""The catalogue in `catalogue/`, and the captions that its wordings expand to."""

import random
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

_IRREGULAR = {"have": ("has", "having"), "lie": ("lies", "lying"), "die": ("dies", "dying")}
_IRREGULAR |= {"begin": ("begins", "beginning"), "frolic": ("frolics", "frolicking")}
_KEEPS_ITS_END = ("tiptoe", "agree", "disagree", "flee", "tee")
FAMILIES = ("travel", "jumps", "postures", "gestures", "props", "fighting", "sport", "combined")
_BODY_PARTS = {"hand", "leg", "eye", "thumb", "shin", "wing"}
_CARRIERS = ("walk_", "run_", "sit_", "strafe_")


@dataclass(frozen=True)
class Action:
    key: str
    family: str
    rule: str
    say: list[str]
    also: Sequence[str] = ()
    title: str | None = None
    caption: str | None = None
    unless: str | None = None
    plain: bool = False
    neutral: bool = False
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
        return any("while" in line for line in self.say) and self.key.startswith(_CARRIERS)

    def wordings(self, count: int) -> list[str]:
        """Up to `count` different captions, the same ones on every call."""
        chance = random.Random(self.key)
        patterns = (chance.choice(lines) for _ in range(count) for lines in (self.say, self.also or self.say))
        drawn = (_dress(_choose(pattern, chance), self.neutral, chance) for pattern in patterns)
        return list(dict.fromkeys([self.name, _conjugate(self.say[0], "base"), *drawn]))[:count]


@cache
def _table(name: str) -> dict:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


def _words() -> dict:
    return _table("catalogue/words")


def sightings(key: str, take: str, mirrored: bool) -> list[list[float]]:
    """The spans, in seconds, in which the take was seen to show the action."""
    return _table("sightings").get(key, {}).get(f"{take} mirrored" if mirrored else take, [])


@cache
def actions() -> dict[str, Action]:
    return {
        key: Action(key, family, **{"rule": key, **entry})
        for family in FAMILIES
        for key, entry in _table(f"catalogue/{family}").items()
    }


@cache
def verb_forms() -> frozenset[str]:
    """The catalogue's verbs as a clause may open with them: "walk" and "walks"."""
    patterns = [
        *_words()["words"].values(),
        *(line for action in actions().values() for line in action.say),
    ]
    looser = (line for action in actions().values() for line in action.also)
    verbs, rarer = (set(re.findall(r"(\w+)~", " ".join(lines))) for lines in (patterns, looser))
    # The rarer ones are more often nouns when they are bare.
    return frozenset(verbs | {_conjugate(f"{verb}~", "third person") for verb in verbs | rarer - _BODY_PARTS})


def is_stylised(title: str) -> bool:
    return bool(re.search(_words()["stylised"], title, re.IGNORECASE))


def _choose(pattern: str, chance: random.Random) -> str:
    while "$" in pattern:
        pattern = re.sub(r"\$(\w+)", lambda match: _words()["words"][match[1]], pattern)
    while "(" in pattern:
        pattern = re.sub(r"\(([^()]*)\)", lambda match: chance.choice(match[1].split("|")), pattern)
    return " ".join(pattern.split())


def _dress(phrase: str, neutral: bool, chance: random.Random) -> str:
    """A verb phrase as a bare command, a request, a label or a sentence."""

    def sometimes(share: float, pattern: str) -> str:
        return pattern if chance.random() < share else ""

    if "~" not in phrase:
        return _choose(f"{phrase} {sometimes(0.15, '$tag')}", chance)
    trait = "$look" if neutral else "($look|$mood|$mood)"
    role = "($role|$role|$expert)" if neutral else "($role|$role|$role|$expert|$creature)"
    subject = sometimes(0.65, f"(the|the|a) {sometimes(0.45, trait)} {role}") or "$subject"
    subject = sometimes(0.22, "$opening, " if neutral else "($opening|$mood), ") + subject
    phrase += sometimes(0 if neutral else 0.1, " $moodily") + sometimes(0.33, " $setting")
    base, third, participle = (_conjugate(phrase, form) for form in ("base", "third person", "participle"))
    forms = {
        base: 4,
        third: 4,
        participle: 2,
        f"{subject} {third}(.|)": 9,
        f"{subject} is {participle}(.|)": 1,
        f"$request {base}(.|)": 1,
    }
    text = _choose(chance.choices(list(forms), list(forms.values()))[0], chance)
    return re.sub(r"\ba(?= [aeio])", "an", text)


def _conjugate(phrase: str, form: str) -> str:
    def inflect(match: re.Match) -> str:
        verb = match[1]
        third, participle = _IRREGULAR.get(verb) or (_third_person(verb), _participle(verb))
        return {"base": verb, "third person": third, "participle": participle}[form]

    return re.sub(r"(\w+)~", inflect, phrase)


def _third_person(verb: str) -> str:
    if re.search("[^aeiou]y$", verb):
        return f"{verb[:-1]}ies"
    return f"{verb}es" if re.search("(s|sh|ch|x|o|z)$", verb) else f"{verb}s"


def _participle(verb: str) -> str:
    if verb.endswith("e") and verb not in _KEEPS_ITS_END:
        return f"{verb[:-1]}ing"
    doubles = re.fullmatch("(side)?([^aeiou]*|squ)[aeiou][bdgmnprt]", verb)
    return f"{verb}{verb[-1] if doubles else ''}ing"
