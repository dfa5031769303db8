"""What `evaluate` is asked to score, and which options go together."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from lidartools.core import limits
from lidartools.core.errors import UsageError
from lidartools.core.rules import RULES

BREAKDOWNS = ("range", "scene", "frame", "instance-size", "region")
MOST_REGIONS = 100
#: Every release records these. It records any other only if it is stated, so that its shards
#: merge with those of the releases before it.
_FIRST_SETTINGS = (
    "by", "rule", "range_edges", "size_edges", "voxels", "border", "panoptic", "ci",
    "block_frames", "seed", "tags",
)  # fmt: skip


@dataclass(frozen=True)
class Scoring:
    by: tuple[str, ...] = ()
    rule: str | None = None
    range_edges: Sequence[float] = (0, 10, 20, 30, 40, 50)
    size_edges: Sequence[float] = (0, 30, 120, 480, 1920)
    regions: int = 10
    region_cell: float | None = None
    voxels: float | None = None
    border: bool = False
    panoptic: bool = False
    calibration: bool = False
    ci: bool = False
    block_frames: int = 200
    block_size: float | None = None
    #: Whether maps are resampled on the ground, as they are unless --block-frames is stated.
    blocks_of_ground: bool = False
    map: float | None = None
    seed: int = 0
    tags: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not set(self.by) <= set(BREAKDOWNS):
            raise UsageError(f"--by takes {', '.join(BREAKDOWNS)}")
        if self.rule not in (None, *RULES):
            raise UsageError(f"--rule is one of {', '.join(RULES)}")
        of_points = {
            "--border": self.border,
            "--panoptic": self.panoptic,
            "--calibration": self.calibration,
            "--by instance-size": "instance-size" in self.by,
            "--by region": "region" in self.by,
            "--map": self.map is not None,
            "--block-size": self.block_size is not None,
        }
        for option, is_given in of_points.items():
            if is_given and self.voxels is not None:
                raise UsageError(f"{option} can score points, not --voxels")
        if self.block_frames < 1 or self.seed < 0:
            raise UsageError("--block-frames must be at least 1, and --seed at least 0")
        if not 1 <= self.regions <= MOST_REGIONS:
            raise UsageError(f"--regions is limited to 1 to {MOST_REGIONS}")
        for size in (self.region_cell, self.block_size, self.map):
            if size is not None:
                limits.check_cell(size)

    @classmethod
    def of(cls, against: bool, **options: Any) -> "Scoring":
        """From options that are None unless stated. One that would do nothing is refused."""
        stated = {name: value for name, value in options.items() if value is not None}
        scoring = cls(**stated)
        resampled = scoring.ci or against
        ranged = "range" in scoring.by or scoring.calibration
        needs = {
            "range_edges": ("--by range or --calibration", ranged),
            "size_edges": ("--by instance-size", "instance-size" in scoring.by),
            "regions": ("--by region", "region" in scoring.by),
            "region_cell": ("--by region", "region" in scoring.by),
            "block_frames": ("--ci or --against", resampled),
            "block_size": ("--ci or --against", resampled),
            "seed": ("--ci or --against", resampled),
        }
        for name, (other, is_given) in needs.items():
            if name in stated and not is_given:
                raise UsageError(f"--{name.replace('_', '-')} does nothing without {other}")
        if {"block_frames", "block_size"} <= set(stated):
            raise UsageError("give --block-frames for blocks of frames, or --block-size, not both")
        return replace(scoring, blocks_of_ground=resampled and "block_frames" not in stated)

    def as_settings(self) -> dict[str, Any]:
        """As JSON values, which shards must agree on."""
        defaults = asdict(Scoring())
        settings = {
            name: value
            for name, value in asdict(self).items()
            if name in _FIRST_SETTINGS or value != defaults[name]
        }
        settings.pop("blocks_of_ground", None)
        return settings | {
            "by": sorted(self.by),
            "range_edges": list(limits.check_edges(tuple(self.range_edges))),
            "size_edges": list(limits.check_edges(tuple(self.size_edges))),
        }
