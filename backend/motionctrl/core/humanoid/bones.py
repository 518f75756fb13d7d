"""An armature's bones at rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Bones:
    """By name, in the armature's own space and units."""

    parents: dict[str, str]  # "" for a bone at the top
    heads: dict[str, np.ndarray]
    tails: dict[str, np.ndarray]
    deforming: frozenset[str]

    @cached_property
    def children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {name: [] for name in ("", *self.parents)}
        for name, parent in self.parents.items():
            children[parent].append(name)
        return children

    def ancestors(self, name: str) -> list[str]:
        """The nearest first."""
        found = []
        while name := self.parents[name]:
            found.append(name)
        return found

    def descendants(self, name: str) -> list[str]:
        found = list(self.children[name])
        for descendant in found:
            found += self.children[descendant]
        return found

    def between(self, top: str, bottom: str) -> list[str]:
        """The bones that lead down to `bottom` from `top`, or from where their lines of descent part."""
        shared = {top, *self.ancestors(top)}
        return [name for name in reversed(self.ancestors(bottom)) if name not in shared]

    def end_of(self, name: str) -> np.ndarray:
        """Importers guess tails, so an only child's head is trusted first."""
        children = self.children[name]
        return self.heads[children[0]] if len(children) == 1 else self.tails[name]


def nearest_axis(direction: np.ndarray) -> np.ndarray:
    axis = abs(direction).argmax()
    return np.eye(3)[axis] * np.copysign(1, direction[axis])
