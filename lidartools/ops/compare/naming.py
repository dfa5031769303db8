"""What each score's model is called: by the user, by its tags, or else after its file."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePath

from lidartools.ops.evaluate.shape import Scores

#: The tags that tell apart the runs of one model.
RUN_TAGS = ("train", "test", "size", "frames", "seed", "corruption")
#: The corruption of frames that have none.
CLEAN = "clean"
UNNAMED = "model"


@dataclass(frozen=True)
class Given:
    """A score as the user gave it."""

    #: What messages call it.
    label: str
    scores: Scores
    #: The NAME of NAME=FILE.
    name: str | None = None
    file: PurePath | None = None


def run_tags(scores: Scores) -> dict[str, str]:
    """Every one of `RUN_TAGS`, with what stands for it where it was not given."""
    frames = (scores["model"] or {}).get("training_frames", "")
    usual = {"train": "all", "test": "all", "size": "1", "frames": frames, "seed": "0"}
    tags = {key: str(scores["tags"].get(key, usual.get(key, CLEAN))) for key in RUN_TAGS}
    return tags | {"corruption": CLEAN} if tags["corruption"] == "none" else tags


def model_names(results: list[Given], beside_others: bool) -> list[str]:
    """`beside_others` is whether the table will also have rows that were not scored here."""
    tagged = [given.name or _from_tags(given.scores, results) for given in results]
    members: dict[str, list[int]] = {}
    for number, name in enumerate(tagged):
        members.setdefault(name, []).append(number)
    names = list(tagged)
    for name, numbers in members.items():
        own = [results[number] for number in numbers]
        nameless = name == UNNAMED and len(own) == 1 and (beside_others or len(members) > 1)
        if not (nameless or _has_twins(own)) or any(g.name or not g.file for g in own):
            continue
        for number, taken in zip(numbers, _from_files(own), strict=True):
            # A file's name alone could be another model's too, and would join the two.
            alone = len(members) == 1 or (name == UNNAMED and taken not in members)
            names[number] = taken if alone else f"{name} ({taken})"
    return names


def _from_tags(scores: Scores, results: list[Given]) -> str:
    tags = scores["tags"]
    model = tags.get("model") or (scores["model"] or {}).get("model", UNNAMED)
    # Any other tag that varies, such as a loss, makes a model of its own.
    variant = [
        f"{key}={value}"
        for key, value in sorted(tags.items())
        if key not in ("model", *RUN_TAGS)
        and any(other.scores["tags"].get(key) != value for other in results)
    ]
    return " ".join([str(model), *variant])


def _has_twins(results: list[Given]) -> bool:
    def run_of(scores: Scores) -> tuple[str, ...]:
        # Beside a size, frames only say how large that size is.
        sized = {"frames": ""} if "size" in scores["tags"] else {}
        return tuple((run_tags(scores) | sized).values())

    return max(Counter(run_of(given.scores) for given in results).values()) > 1


def _from_files(results: list[Given]) -> list[str]:
    """The paths without the parts that all share, and without words that only repeat a tag.

    So a-seed0.h5 and a-seed1.h5 are two seeds of the model a, as are a/0.h5 and a/1.h5.
    """
    tags = [run_tags(given.scores) for given in results]
    varying = [key for key in RUN_TAGS if len({own[key] for own in tags}) > 1]
    paths = [
        _without_tags(PurePath(given.file or ""), {key: own[key] for key in varying})
        for given, own in zip(results, tags, strict=True)
    ]
    while len(set(paths)) > 1 and _share(paths, 0):
        paths = [parts[1:] for parts in paths]
    while len(set(paths)) > 1 and _share(paths, -1):
        paths = [parts[:-1] for parts in paths]
    stems = [parts[-1] for parts in paths]
    return stems if len(set(stems)) == len(set(paths)) else ["/".join(parts) for parts in paths]


def _share(paths: list[tuple[str, ...]], end: int) -> bool:
    return min(map(len, paths)) > 1 and len({parts[end] for parts in paths}) == 1


def _without_tags(file: PurePath, tags: dict[str, str]) -> tuple[str, ...]:
    path = (file.parent / file.stem).as_posix()
    for key, value in tags.items():
        # A file is more likely called crosstalk-heavy than crosstalk:heavy.
        spelt = "[-_:/]".join(map(re.escape, value.split(":")))
        word = rf"(?:^|[-_ /])(?:(?:{key}|{key[0]})[-_=]?)?{spelt}(?=$|[-_ /])"
        if value and (found := list(re.finditer(word, path))):
            path = path[: found[-1].start()] + path[found[-1].end() :]
    return tuple(filter(None, path.lstrip("-_ ").split("/"))) or (file.stem,)
