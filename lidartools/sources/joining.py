"""Several sources as one, if they belong together."""

from dataclasses import replace
from typing import Any

from lidartools.core.errors import DataError, listed, log
from lidartools.core.frame import LAYER_PARTS, Provenance, Scene
from lidartools.core.source import Header, Source

_WAY_OUT = "If they are different data, name each source, as in a=PATH b=PATH."


def join(parts: list[Source]) -> Source:
    if len(parts) == 1:
        return parts[0]
    headers = [part.header for part in parts]
    layers = {
        k: v for k, v in headers[0].layers.items() if all(h.layers.get(k) == v for h in headers)
    }
    if lost := {
        name
        for h in headers
        for name, settings in h.layers.items()
        if settings and name not in layers
    }:
        log.warning("left out, as the sources do not share them: %s", listed(sorted(lost)))
        # The groups that go with those layers, and the columns that point into them, go too.
        gone = {name for layer in lost for name in LAYER_PARTS.get(layer, ())}
        layers = {name: settings for name, settings in layers.items() if name not in gone}
        parts = [
            replace(p, frames=[replace(f, columns=f.columns - gone) for f in p.frames])
            for p in parts
        ]
    commands = tuple(dict.fromkeys(line for header in headers for line in header.commands))
    choices = tuple(dict.fromkeys(choice for header in headers for choice in header.choices))
    double = any(header.double for header in headers)
    header = Header(headers[0].label_set, double, layers, commands, choices=choices)
    pipes = [part.following for part in parts if part.following]

    def following() -> Source | None:
        rest = list(filter(None, (pipe() for pipe in pipes)))
        return join(rest) if rest else None

    frames = [frame for part in parts for frame in part.frames]
    files = tuple(file for part in parts for file in part.files)
    return Source(header, frames, following if pipes else None, files)


class Consistency:
    """Records the command, and checks that all that arrives belongs together."""

    def __init__(self, command: str) -> None:
        self._command = command
        self._layers: dict[str, Any] | None = None
        self._sources: dict[str, Provenance] = {}
        self._scenes: dict[str, str] = {}
        self._keys: set[tuple[str, str]] = set()

    def __call__(self, source: Source) -> Source:
        self._layers = source.header.layers if self._layers is None else self._layers
        if source.header.layers != self._layers:
            raise DataError("the pipe holds frames with different layers")
        for frame in source.frames:
            if (frame.scene.name, frame.name) in self._keys:
                raise DataError(f"frame {frame.key} is given twice. {_WAY_OUT}")
            self._keys.add((frame.scene.name, frame.name))
        for scene in {id(frame.scene): frame.scene for frame in source.frames}.values():
            self._check(scene)
        header = replace(source.header, commands=(*source.header.commands, self._command))
        return replace(source, header=header)

    def _check(self, scene: Scene) -> None:
        source = scene.source
        if self._scenes.setdefault(scene.name, source.name) != source.name:
            raise DataError(f"two sources have a scene called {scene.name}. {_WAY_OUT}")
        if self._sources.setdefault(source.name, source).label_set != source.label_set:
            raise DataError(f"two sources called {source.name} have different ids. {_WAY_OUT}")
