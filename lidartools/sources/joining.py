"""Several sources as one, if they belong together."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from lidartools.core.augmented import RECORDED, with_recorded_layer
from lidartools.core.columns import LAYER_GROUPS, STANDARD, join_columns
from lidartools.core.errors import DataError, listed, log
from lidartools.core.scene import Provenance, Scene
from lidartools.core.source import Header, Source

_WAY_OUT = "If they are different data, name each source, as in a=PATH b=PATH."


def join(sources: list[Source]) -> Source:
    """The sources' first parts as one, and then whatever else their pipes hold."""
    if len(sources) == 1:
        return sources[0]
    if any(RECORDED in source.header.layers for source in sources):
        sources = [with_recorded_layer(source) for source in sources]
    header = join_headers([source.header for source in sources])
    lost = {name for source in sources for name in source.header.layers} - header.layers.keys()
    if named := [name for name in sorted(lost) if any(s.header.layers.get(name) for s in sources)]:
        log.warning("left out, as the sources do not share them: %s", listed(named))
    stale = {name for name, column in STANDARD.items() if column.layer in lost}
    frames = [frame for source in sources for frame in source.frames]
    if stale:
        frames = [replace(frame, columns=frame.columns - stale) for frame in frames]
    pipes = [source.later for source in sources if source.later is not None]
    return Source(header, frames, _joined_parts(pipes) if pipes else None)


def _joined_parts(pipes: list[Iterator[Source]]) -> Iterator[Source]:
    while parts := [part for pipe in pipes if (part := next(pipe, None))]:
        yield join(parts)


def join_headers(headers: list[Header]) -> Header:
    first = headers[0].layers
    unshared = {name for name in first if any(h.layers.get(name) != first[name] for h in headers)}
    unshared |= {group for name in unshared for group in LAYER_GROUPS.get(name, ())}
    return Header(
        label_set=headers[0].label_set,
        double=any(header.double for header in headers),
        layers={name: settings for name, settings in first.items() if name not in unshared},
        commands=_each_once(header.commands for header in headers),
        choices=_each_once(header.choices for header in headers),
        columns=join_columns(header.columns for header in headers),
        inputs=_each_once(header.inputs for header in headers),
        passed_over=_each_once(header.passed_over for header in headers),
        continues=any(header.continues for header in headers),
    )


def _each_once(lists: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for items in lists for item in items))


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
