"""Mending slips of the fingers in a prompt, as the networks read it. The user's own text is left alone."""

import re
from collections.abc import Container, Iterator, Mapping
from string import ascii_lowercase

WORD = re.compile(r"\b[a-z]{3,24}\b")
VOWELS = "aeiou"
_INFLECTED = re.compile(r"(\w{3,}?)(s|ly|es|ed|er|ing)")


def mended(text: str, known: Mapping[str, int], english: Container[str]) -> str:
    """`known` ranks the training captions' words, the commonest first. `english` words are never changed."""

    def mend(match: re.Match) -> str:
        word = match[0]
        if word in known or word in english:
            return word
        meant = _slips(word)
        if parts := _INFLECTED.fullmatch(word):
            stem, ending = parts.groups()
            if stem in english or (ending[0] in VOWELS and f"{stem}e" in english):
                meant = iter([stem + stem[-1] + ending])  # a real word, unless it is as "runing"
        return min(filter(known.__contains__, meant), key=known.__getitem__, default=word)

    return WORD.sub(mend, text.lower())


def _slips(word: str) -> Iterator[str]:
    """What it may stand for. Another consonant, first vowel or first letter too often makes another real word."""
    for at in range(1, len(word) + 1):
        head, tail = word[:at], word[at:]
        yield from (head + tail[1:], head[:-1] + tail[:1] + head[-1] + tail[1:])
        yield from (head + letter + tail for letter in ascii_lowercase)
        if tail and tail[0] in VOWELS and set(head) & set(VOWELS):
            yield from (head + vowel + tail[1:] for vowel in VOWELS)
