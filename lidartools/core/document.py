"""YAML documents: built-in or the user's own, read as text and checked as they are used."""

from __future__ import annotations

import math
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from lidartools.core import limits
from lidartools.core.errors import DataError, UsageError, listed

DATA = Path(__file__).parent.parent / "data"


class _Loader(yaml.CBaseLoader):
    """Keeps every scalar as text, so that scene 08 and a class called "no" survive."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            keys = [key.value for key, _ in node.value]
            twice = next(key for key, first in zip(keys, [*mapping, None]) if key != first)  # noqa: B905
            raise yaml.MarkedYAMLError(None, None, f"{twice!r} appears twice", node.start_mark)
        return mapping


@dataclass(frozen=True)
class Node:
    """A value in a document, which knows where it stands so that errors can say."""

    value: Any
    file: str
    where: str = ""

    def error(self, problem: str) -> DataError:
        return DataError(f"{self.file}: {self.where + ': ' if self.where else ''}{problem}")

    def __contains__(self, key: str) -> bool:
        return key in self._mapping()

    def __getitem__(self, key: str) -> Node:
        if key not in self:
            raise self.error(f"{key!r} is missing")
        return self.get(key)

    def get(self, key: str, default: Any = "") -> Node:
        where = f"{self.where}.{key}" if self.where else key
        return Node(self._mapping().get(key, default), self.file, where)

    def items(self) -> list[tuple[str, Node]]:
        return [(key, self.get(key)) for key in self._mapping()]

    def entries(self) -> list[Node]:
        """The members of a list. A single value counts as a list of one."""
        if self.value == "":
            return []
        values = self.value if isinstance(self.value, list) else [self.value]
        return [Node(value, self.file, self.where) for value in values]

    def only(self, *keys: str) -> None:
        if strange := [key for key in self._mapping() if key not in keys]:
            raise self.error(f"unknown key {strange[0]!r}; the keys are {', '.join(keys)}")

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self.error("expected a single value, not a list or mapping")
        return self.value

    def texts(self) -> tuple[str, ...]:
        return tuple(entry.text() for entry in self.entries())

    def choice(self, choices: Collection[str]) -> str:
        if self.text() not in choices:
            raise self.error(f"{self.value!r} is not one of {', '.join(choices)}")
        return self.text()

    def flag(self) -> bool:
        word = Node(self.text().lower() or "false", self.file, self.where)
        return word.choice(("true", "yes", "false", "no")) in ("true", "yes")

    def number(self) -> float:
        try:
            number = float(self.text())
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self.error(f"{self.value!r} is not a number")
        return number

    def integer(self) -> int:
        number = self.number()
        if number != int(number) or abs(number) >= 2**31:
            raise self.error(f"{self.value!r} is not a whole number of 32 bits")
        return int(number)

    def by_integer(self) -> dict[int, Node]:
        """A mapping whose keys are whole numbers."""
        found = {Node(key, self.file, self.where).integer(): node for key, node in self.items()}
        if len(found) < len(self._mapping()):
            raise self.error("two keys spell the same number")
        return found

    def _mapping(self) -> dict[str, Any]:
        if self.value == "":
            return {}
        if not isinstance(self.value, dict):
            raise self.error("expected a mapping of the form 'key: value'")
        return self.value


def read(path: Path) -> Node:
    with path.open("rb") as file:
        content = file.read(limits.YAML_BYTES + 1)
    if len(content) > limits.YAML_BYTES:
        raise DataError(f"{path}: a YAML file is limited to {limits.YAML_BYTES >> 20} MB")
    try:
        if not path.is_relative_to(DATA):
            _check_size(content, path)
        return Node(yaml.load(content, _Loader) or "", str(path))
    except yaml.MarkedYAMLError as error:
        number = error.problem_mark.line if error.problem_mark else 0
        # Quoted, so that a tab or a no-break space shows.
        line = "".join(content.decode(errors="replace").split("\n")[number : number + 1])[:60]
        raise DataError(
            f"{path}, line {number + 1} ({line!r}): not valid YAML: {error.problem}"
        ) from None
    except yaml.YAMLError as error:
        cause = str(error).splitlines()[0]
        raise DataError(f"{path}: not YAML in UTF-8: {cause}") from None


def _check_size(content: bytes, path: Path) -> None:
    """Count values as if aliases were expanded, before anything is built."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    total = 0
    for event in yaml.parse(content, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = total - start
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if total > limits.YAML_VALUES or len(opened) > limits.YAML_DEPTH:
            raise DataError(
                f"{path}: past the limit of {limits.YAML_VALUES:,} values "
                f"(aliases expanded) or {limits.YAML_DEPTH} levels"
            )


def built_in(folder: str) -> list[str]:
    return sorted(path.stem for path in (DATA / folder).glob("*.yaml"))


def locate(name: str | os.PathLike[str], folder: str, what: str) -> Path:
    """The file behind a built-in name or a path."""
    if str(name).lower() in built_in(folder):
        return DATA / folder / f"{str(name).lower()}.yaml"
    if Path(name).exists() and not Path(name).is_dir():
        return Path(name)
    raise UsageError(
        f"{name} is neither a file nor a built-in {what}: {listed(built_in(folder), 40)}"
    )
