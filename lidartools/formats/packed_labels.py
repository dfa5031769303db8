"""Headerless files of one id per point: what type their values have, and reading them.

A .label file is usually uint32, with the id in the low half and the instance in the high half.
"""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Array, Block
from lidartools.core.errors import DataError, UsageError
from lidartools.core.labels import NO_ID
from lidartools.formats import binary
from lidartools.formats.binary import StrPath
from lidartools.formats.label_words import LabelWords

USUAL_TYPE = "uint32"
#: What --label-type takes, and the bytes of each.
LABEL_TYPES = {
    **{f"{kind}{8 * size}": size for size in (1, 2, 4, 8) for kind in ("uint", "int")},
    "float32": 4,
    "float64": 8,
}

_DTYPES = {name: np.dtype(name).newbyteorder("<") for name in LABEL_TYPES}
#: The bits of the float32 1.0, which as a label would be id 0 of instance 16,256.
_FLOAT_ONE = 0x3F800000
_SAMPLED_WORDS = 2**14
#: Fewer labels than this may have been typed by hand, and show no pattern.
_FEW = 12
_IN_WORDS = {1: "One byte", 2: "Two bytes", 4: "Four bytes", 8: "Eight bytes"}


def shown_type(path: StrPath) -> str:
    """The type that a file's values show, or nothing if they show none."""
    words = np.fromfile(path, "<u4", _SAMPLED_WORDS)
    if wide := _wide_type(words):
        return wide
    filled = words[words != 0]
    if _are_floats(words):
        return "float32"
    if len(filled) < _FEW:
        return ""
    for narrower in ("uint8", "uint16"):
        parts = filled.view(narrower).reshape(len(filled), -1)
        first = np.flatnonzero(np.bincount(parts[:, 0])[1:]) + 1
        if len(first) > 1 and np.isin(parts[:, 1], first).mean() > 0.9:
            return narrower
    return USUAL_TYPE if (filled >> 16 == 0).mean() > 0.5 else ""


def are_wide(path: StrPath) -> bool:
    """Whether a file's values have eight bytes."""
    return bool(_wide_type(np.fromfile(path, "<u4", _SAMPLED_WORDS)))


def _wide_type(words: Array) -> str:
    if len(words) % 2:
        return ""
    lower, upper = words[::2], words[1::2]
    if upper.any() and not lower.any() and _are_ids(words.view("<f8")):
        return "float64"
    signs = (upper == 0) | (upper == 0xFFFFFFFF)
    return "int64" if signs.all() and np.count_nonzero(lower != upper) >= _FEW else ""


def _are_ids(values: Array) -> bool:
    values = values[np.isfinite(values)]
    return bool(((values == np.rint(values)) & (np.abs(values) < 2**32)).all())


def _are_floats(words: Array) -> bool:
    """Whole float32 numbers, some of which as labels would be objects of no class."""
    classless = (words >= _FLOAT_ONE) & (words & 0xFFFF == 0)
    return bool(classless.any()) and _are_ids(words.view("<f4"))


def checked_type(stated: str) -> str:
    if stated and stated not in LABEL_TYPES:
        raise UsageError(f"--label-type takes {', '.join(LABEL_TYPES)}, not {stated!r}")
    return stated


def choose_type(path: StrPath, stated: str, points: int | None = None) -> str:
    """The stated type, unless the file proves to be of the usual one.

    Truth and predictions often come from different programs, and one option serves both.
    """
    if checked_type(stated) in ("", USUAL_TYPE):
        return USUAL_TYPE
    if points and LABEL_TYPES[stated] != 4:
        return USUAL_TYPE if binary.checked_size(path) == 4 * points else stated
    if stated == "float32":
        return stated if _are_ids(np.fromfile(path, "<f4", _SAMPLED_WORDS)) else USUAL_TYPE
    return USUAL_TYPE if stated != "int32" and shown_type(path) == USUAL_TYPE else stated


def doubts(path: StrPath) -> list[str]:
    """Why a file's values are not of the usual type, for where no scan tells its length."""
    binary.checked_size(path)
    shown = shown_type(path)
    return [] if shown in ("", USUAL_TYPE) else [_wrong_type(path, shown)]


def _wrong_type(path: StrPath, shown: str) -> str:
    return (
        f"{path} holds {shown} values, where labels are usually uint32. "
        f"Read it with --label-type {shown}."
    )


def fitting_type(path: StrPath, size: int, count: int) -> str:
    """The type that gives a file one id for each of `count` points, if there is one."""
    if not count or size % count or size // count not in (1, 2, 4, 8):
        return ""
    bits = 8 * size // count
    if shown_type(path) == f"float{bits}":
        return f"float{bits}"
    return "uint8" if bits == 8 else f"int{bits}"


def other_width(path: StrPath, size: int, count: int) -> str:
    """A hint for a label file whose size fits its points at another width."""
    fitting = fitting_type(path, size, count)
    if not fitting:
        return ""
    return f" {_IN_WORDS[size // count]} per label would fit: read it with --label-type {fitting}."


def read_packed(path: StrPath, count: int) -> LabelWords:
    (words,) = binary.read_records(path, (count,), "<u4")
    _refuse_floats(path, words)
    return LabelWords(words)


def _refuse_floats(path: StrPath, words: Array) -> None:
    # This runs on every file, so it looks at all the words only if a few are not plain ids.
    largest = max(words[:: len(words) // 16 + 1].tolist(), default=0)
    if not 0 < largest < _FLOAT_ONE and _are_floats(words):
        raise DataError(_wrong_type(path, "float32"))


def read_labels(
    path: StrPath,
    count: int,
    label_type: str,
    names: tuple[str, ...],
    wanted: Collection[str],
    verbatim: bool = False,
) -> Iterator[Block]:
    """The ids and instances, as the columns `names`. `verbatim` never renumbers the instances."""
    ids, instances = names
    from_zero = None
    for words, marks in _words(path, count, label_type):
        block = {}
        if instances in wanted:
            if from_zero is None:
                again = (each for each, _ in _words(path, count, label_type))
                whole = again if count > BLOCK_POINTS else [words]
                from_zero = not verbatim and _counts_from_zero(whole)
            upper = words >> 16
            block[instances] = ((upper + 1) & 0xFFFF if from_zero else upper).view(np.int32)
            if marks is not None:
                block[instances][marks < 0] = 0
        if ids in wanted:
            lower = np.bitwise_and(words, 0xFFFF, out=words).view(np.int32)
            block[ids] = lower if marks is None else np.where(marks < 0, marks, lower)
        yield block


def _counts_from_zero(blocks: Iterable[Array]) -> bool:
    """Whether the -1 of objects numbered from 0 is there: 65,535, far from any other instance."""
    found = False
    for words in blocks:
        if words.max(initial=0) >= 0x80000000:
            high = words[words >= 0x80000000]
            if (high < 0xFFFF0000).any():
                return False
            found = found or bool((high != 0xFFFFFFFF).any())
    return found


def _words(path: StrPath, count: int, label_type: str) -> Iterator[tuple[Array, Array | None]]:
    """Values of any type as uint32 words, and the negative ids that no word can hold."""
    for values in binary.read_records(path, (count,), _DTYPES[label_type]):
        if label_type == USUAL_TYPE:
            _refuse_floats(path, values)
            yield values, None
            continue
        blank = np.isnan(values)
        with np.errstate(invalid="ignore"):
            whole = np.where(blank, 0, values).astype(np.int64)
        wrong = ((whole != values) & ~blank) | (whole < -(2**31)) | (whole >= 2**32)
        if wrong.any():
            raise DataError(
                f"{path}: as {label_type} it holds {values[wrong][0]}, which is no id. "
                "Give the right type with --label-type."
            )
        # Frameworks mark ignored points with -1, -100 and the like.
        marks = np.select([blank, (whole < 0) & (whole > -256)], [NO_ID, whole]).astype(np.int32)
        yield np.where(marks < 0, 0, whole).astype(np.uint32), marks
