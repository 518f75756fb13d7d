"""The held-out prompts."""

import re
import tomllib
from functools import cache
from importlib.resources import files

PROMPT_SETS = ("test", "dev", "freeform")
SINGLE_STEP_TABLES = ("actions", "sided", "manner", "parts", "games", "combinations")


def read_prompts(prompt_set: str) -> dict:
    return tomllib.loads(
        files(__package__).joinpath(f"prompts_{prompt_set}.toml").read_text(encoding="utf-8")
    )


def is_held_out(text: str) -> bool:
    return _words(text) in _held_out()


@cache
def _held_out() -> set[tuple[str, ...]]:
    sets = list(map(read_prompts, PROMPT_SETS))
    tables = [prompts.get(name, {}) for prompts in sets for name in SINGLE_STEP_TABLES]
    single = {_words(prompt) for table in tables for prompts in table.values() for prompt in prompts}
    return single | {_words(scene["prompt"]) for prompts in sets for scene in prompts["scenes"]}


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.replace("{side}", "right").lower()))
