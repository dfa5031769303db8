"""Limits on requests and inputs, set well above real use. docs/limits.md lists them."""

from itertools import pairwise

from lidartools.core.errors import DataError, UsageError

CLASSES = 2048
PIXELS = 2**25
SMALLEST_CELL = 1e-4
LARGEST_CELL = 1e6
BINS = 256
THREADS = 1024
SHARDS = 1_000_000
YAML_BYTES = 4 * 2**20
YAML_VALUES = 1_000_000
YAML_DEPTH = 32
POINTS_IN_FRAME = 2**31 - 1
POINTS_TANGLED = 20_000_000


def check_image(height: int, width: int) -> None:
    if height < 1 or width < 1 or height * width > PIXELS:
        raise UsageError(
            f"an image of {height:,} x {width:,} is outside the limit of 1 to {PIXELS:,} pixels"
        )


def check_frame(name: str, points: int) -> None:
    if points > POINTS_IN_FRAME:
        raise DataError(f"{name} is past the limit of {POINTS_IN_FRAME:,} points in a frame")


def check_cell(size: float) -> None:
    if not SMALLEST_CELL <= size <= LARGEST_CELL:
        raise UsageError(
            f"a cell size of {size:g} m is outside the limit of "
            f"{SMALLEST_CELL:g} to {LARGEST_CELL:,.0f} m"
        )


def check_edges(edges: tuple[float, ...]) -> tuple[float, ...]:
    """Bin edges from 0 upwards. The 0 may be left out."""
    edges = tuple(map(float, edges if edges[:1] == (0,) else (0, *edges)))
    if not all(low < high < float("inf") for low, high in pairwise(edges)):
        raise UsageError("bin edges must be finite and rise from 0, as in 0,10,30,50")
    if len(edges) > BINS:
        raise UsageError(f"{len(edges):,} bins are past the limit of {BINS}")
    return edges
