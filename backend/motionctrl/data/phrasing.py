"""Expanding the catalogue's notation into English."""

import random
import re
import tomllib
from functools import cache
from importlib.resources import files

_IRREGULAR = {"have": ("has", "having"), "lie": ("lies", "lying"), "die": ("dies", "dying")}
_IRREGULAR |= {
    "begin": ("begins", "beginning"),
    "frolic": ("frolics", "frolicking"),
    "panic": ("panics", "panicking"),
}
_KEEPS_ITS_END = ("tiptoe", "agree", "disagree", "flee", "tee", "boogie", "hoe")
_DOUBLES_ITS_END = ("admit", "control", "eavesdrop", "equip", "patrol", "propel", "transfer", "unwrap")


@cache
def table(name: str) -> dict:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


def choose(pattern: str, chance: random.Random) -> str:
    while "$" in pattern:
        pattern = re.sub(r"\$(\w+)", lambda match: table("catalogue/words")["words"][match[1]], pattern)
    while "(" in pattern:
        pattern = re.sub(r"\(([^()]*)\)", lambda match: chance.choice(match[1].split("|")), pattern)
    return " ".join(pattern.split())


def subject(neutral: bool, chance: random.Random) -> str:
    """The pattern of who acts. A `neutral` one has no mood, and is no creature."""
    trait = "$look" if neutral else "($look|$mood|$mood)"
    role = "($role|$role|$expert)" if neutral else "($role|$role|$role|$expert|$creature)"
    return _sometimes(0.55, f"(the|the|a) {_sometimes(0.45, trait, chance)} {role}", chance) or "$subject"


def dress(phrase: str, neutral: bool, chance: random.Random) -> str:
    """A verb phrase as a bare command, a request, a label or a sentence."""
    if "~" not in phrase:
        return choose(f"{phrase} {_sometimes(0.15, '$tag', chance)}", chance)
    opening = _sometimes(0.22, "$opening, " if neutral else "($opening|$mood), ", chance)
    who = opening + subject(neutral, chance)
    phrase += _sometimes(0 if neutral else 0.1, " $moodily", chance) + _sometimes(0.3, " $setting", chance)
    base, third, participle, past = (
        conjugate(phrase, form) for form in ("base", "third person", "participle", "past")
    )
    forms = {
        base: 4,
        third: 4,
        participle: 2,
        past: 0.7,
        f"{who} {third}(.|)": 8,
        f"{who} {past}(.|)": 1,
        f"{who} is {participle}(.|)": 1,
        f"$request {base}(.|)": 1,
        f"$begins {base}": 0.4,
    }
    text = choose(chance.choices(list(forms), list(forms.values()))[0], chance)
    return re.sub(r"\ba(?= [aeio])", "an", text)


def paced(pattern: str, pace: str, chance: random.Random) -> str:
    phrase = choose(pattern, chance)
    if "~" not in phrase or (len(phrase.split()) == 1 and chance.random() < 0.4):
        return f"(a|) ${pace.removesuffix('ly')} {conjugate(phrase, 'base')}"
    return chance.choice([f"{pace} {phrase}", f"{phrase} ${pace}", f"{phrase} ${pace}"])


def conjugate(phrase: str, form: str) -> str:
    def inflect(match: re.Match) -> str:
        verb = match[1]
        third, participle = _IRREGULAR.get(verb) or (_third_person(verb), _participle(verb))
        past = table("catalogue/words")["past"].get(verb) or _regular_past(verb, participle)
        return {"base": verb, "third person": third, "participle": participle, "past": past}[form]

    return re.sub(r"(\w+)~", inflect, phrase)


def _sometimes(share: float, pattern: str, chance: random.Random) -> str:
    return pattern if chance.random() < share else ""


def _third_person(verb: str) -> str:
    if re.search("[^aeiou]y$", verb):
        return f"{verb[:-1]}ies"
    return f"{verb}es" if re.search("(s|sh|ch|x|o|z)$", verb) else f"{verb}s"


def _participle(verb: str) -> str:
    if verb.endswith("e") and verb not in _KEEPS_ITS_END:
        return f"{verb[:-1]}ing"
    doubles = verb in _DOUBLES_ITS_END or re.fullmatch("(side)?([^aeiou]*|squ)[aeiou][bdgmnprt]", verb)
    return f"{verb}{verb[-1] if doubles else ''}ing"


def _regular_past(verb: str, participle: str) -> str:
    if verb.endswith("e"):
        return f"{verb}d"
    return f"{verb[:-1]}ied" if re.search("[^aeiou]y$", verb) else f"{participle[:-3]}ed"
