"""What the user asked of a split."""

import math
import re
from dataclasses import dataclass, field

from lidartools.core.errors import UsageError

SIZES = (0.125, 0.25, 0.5, 0.75, 1.0)
#: Metres to keep clear by default: between a map's points, and between a drive's poses.
MAP_GAP, DRIVE_GAP = 10.0, 50.0

#: A division is an array with one of these for each frame.
TRAIN, VALID, TEST, LEFT_OUT = 0, 1, 2, -1
PART_NAMES = {TRAIN: "train", VALID: "valid", TEST: "test"}


@dataclass(frozen=True)
class Splitting:
    """Each field is the command-line option of the same name."""

    test: float = 0.25
    valid: float | None = None
    test_scenes: tuple[str, ...] = ()
    #: The names or patterns of each group's scenes, and the groups of each mix.
    groups: dict[str, tuple[str, ...]] = field(default_factory=dict)
    mixes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    equal: bool = False
    within: bool = False
    gap: float | None = None
    sizes: tuple[float, ...] = SIZES
    repeats: int = 3
    stretch: int = 200
    seed: int = 0

    def __post_init__(self) -> None:
        names = [*self.groups, *self.mixes]
        needs = {
            "--test takes a share between 0 and 1": 0 < self.test < 1,
            "--valid takes a share between 0 and 1": self.valid is None or 0 < self.valid < 1,
            "--test and --valid must leave a share to train on": sum(self.shares.values()) < 1,
            "--sizes takes shares above 0 and up to 1": all(0 < size <= 1 for size in self.sizes),
            "--gap takes metres from 0 up": 0 <= self.metres < math.inf,
            "--repeats takes 0 to 100": 0 <= self.repeats <= 100,
            "--stretch takes at least one frame": self.stretch >= 1,
            "--seed takes a number from 0 up": self.seed >= 0,
            "give --within or --test-scenes, not both": not (self.within and self.test_scenes),
            "groups and mixes name files, so each needs its own name of letters, digits and _": (
                all(re.fullmatch(r"\w{1,60}", name) for name in names)
                and len({name.lower() for name in names}) == len(names)
            ),
            "--mix joins names that --group gives": all(
                parts and set(parts) <= set(self.groups) for parts in self.mixes.values()
            ),
            "the name mix stands for all the groups together": "mix" not in self.groups,
        }
        for message, met in needs.items():
            if not met:
                raise UsageError(message)

    @property
    def metres(self) -> float:
        """The gap in force."""
        if self.gap is not None:
            return self.gap
        return DRIVE_GAP if self.within else MAP_GAP

    @property
    def parts(self) -> tuple[int, ...]:
        return (TRAIN, VALID, TEST) if self.valid else (TRAIN, TEST)

    @property
    def shares(self) -> dict[int, float]:
        """The share of each held-out part that the seed chooses, in the order of choosing."""
        shares = {} if self.test_scenes else {TEST: self.test}
        return shares | ({VALID: self.valid} if self.valid else {})
