"""Why each frame was chosen, in words."""

from dataclasses import dataclass

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import plural
from lidartools.ops.select.cover import Choice
from lidartools.ops.select.space import Space

#: A share is worth naming if it lies this many deviations above the mean.
_UNUSUAL = 1.0
_MOST_NAMED = 3


@dataclass(frozen=True)
class Reasons:
    space: Space
    #: Each row's shares, and what they are of.
    shares: Array
    features: list[str]
    #: Each row's points of the favoured classes, and their names.
    favoured: Array
    names: tuple[str, ...]

    def of(self, chosen: list[Choice], given: list[int]) -> list[str]:
        stood_for = self._stood_for([*given, *(choice.row for choice in chosen)])
        sentences = []
        for number, choice in enumerate(chosen):
            words = [
                *self._favours(choice),
                f"stands for {stood_for[choice.row]:,} of {plural(len(self.space.rows), 'frame')}",
            ]
            # Before the first there is nothing to be near to.
            if number or given:
                words.append(f"brings the frames {choice.gain:.1%} nearer to a chosen one")
            sentences.append("; ".join([*words, self._character(choice.row)]))
        return sentences

    def _stood_for(self, rows: list[int]) -> Array:
        """For each row, how many frames have it as their nearest chosen one."""
        space = self.space
        places = np.array(space.places(rows))
        owner, _ = space.nearest(places)
        owner[places] = places
        return np.bincount(space.rows[owner], minlength=len(self.shares))

    def _favours(self, choice: Choice) -> list[str]:
        if choice.turn is None:
            return []
        points = plural(self.favoured[choice.row, choice.turn], "point")
        return [f"favoured for {points} of {self.names[choice.turn]}"]

    def _character(self, row: int) -> str:
        (place,) = self.space.places([row])
        scores = self.space.points[place]
        unusual = [n for n in np.argsort(-scores)[:_MOST_NAMED] if scores[n] >= _UNUSUAL]
        words = [
            f"{self.features[n]} ({_percent(self.shares[row, n])}, "
            f"against {_percent(self.space.mean[n])} on average)"
            for n in unusual
        ]
        return f"rich in {', '.join(words)}" if words else "no share is unusually high"


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%"
