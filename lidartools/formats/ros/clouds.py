"""The PointCloud2 messages of a topic, as cloud files."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Array, Block, Content
from lidartools.core.errors import DataError
from lidartools.formats.clouds.cloud import Cells, CloudFile, fields_of, is_double
from lidartools.formats.clouds.content import CloudContent
from lidartools.formats.clouds.fields import Roles
from lidartools.formats.ros.bag import Bag
from lidartools.formats.ros.messages import frame_name, seconds
from lidartools.formats.ros.storage import Topic

#: By PointField's `datatype`.
_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8", "?"), 1))


class Clouds:
    """The clouds of one topic. `read_first` must come before any is opened."""

    def __init__(self, bag: Bag, topic: Topic) -> None:
        self._bag, self._topic = bag, topic
        self.messages = bag.messages(topic)
        #: The first cloud's time and coordinate frame.
        self.start, self.frame = 0.0, ""
        self._fields: Mapping[str, np.dtype[Any]] = {}
        # Kept from each reading, so that asking for a frame's time afterwards decodes nothing.
        self._headers: dict[int, tuple[float, str]] = {}

    def header(self, number: int) -> tuple[float, str]:
        """A cloud's time and coordinate frame."""
        if number not in self._headers:
            self._decode(number)
        return self._headers[number]

    def read_first(self) -> CloudFile:
        """The first cloud with points, whose fields and coordinate frame the others must have."""
        for number in range(len(self.messages)):
            # A damaged message stops only the commands that select it.
            with suppress(DataError):
                if (cloud := self._cloud(number)).bound:
                    break
        else:
            number, cloud = 0, self._cloud(0)
        self.start, self.frame = self.header(number)
        self._fields = cloud.fields
        return cloud

    def may_be_long(self, number: int) -> bool:
        point_size = sum(dtype.itemsize for dtype in self._fields.values())
        return self.messages[number].bound > point_size * BLOCK_POINTS

    def open(self, number: int) -> CloudFile:
        cloud = self._cloud(number)
        if not cloud.bound:
            return _as_file(cloud.path, np.zeros(0, list(self._fields.items())))
        if cloud.fields != self._fields and _words(cloud.fields) != _words(self._fields):
            change = f"the fields {_words(cloud.fields)}", _words(self._fields)
        elif (frame := self.header(number)[1]) != self.frame:
            change = f"the frame_id {frame}", self.frame
        else:
            return cloud
        raise DataError(
            f"{cloud.path} has {change[0]}, but the first has {change[1]}. A scene is of one "
            "sensor: choose the frames that are like the first with --frames."
        )

    def _decode(self, number: int) -> Any:
        payload = self.messages[number].read()
        message = self._bag.decode(self._topic, payload, self._name(number))
        self._headers[number] = seconds(message.header), frame_name(message.header.frame_id)
        return message

    def _cloud(self, number: int) -> CloudFile:
        where = Path(f"{self._bag.path}: {self._name(number)}")
        return _as_file(where, _points(self._decode(number), where))

    def _name(self, number: int) -> str:
        return f"cloud {number} of {self._topic.name}"


class MessageContent(Content):
    """Decodes when it is first read, and so in the thread that works on the frame."""

    def __init__(self, clouds: Clouds, number: int, roles: Roles) -> None:
        self._clouds, self._number, self._roles = clouds, number, roles
        self._held: Content | None = None
        if clouds.may_be_long(number):
            self.hold()
        self.long = self._held is not None and self._held.long

    def hold(self) -> None:
        self._held = self._decoded()

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        return self._decoded().blocks(columns)

    def _decoded(self) -> Content:
        return self._held or CloudContent(self._clouds.open(self._number), self._roles)


def _points(message: Any, where: Path) -> Array:
    """A view of a message's bytes as records, row after row."""
    dtype = _record_type(message, where)
    height, width, step = message.height, message.width, message.point_step
    if not height * width:
        return np.zeros(0, dtype)
    # Drivers often leave row_step wrong, which matters only where rows have padding.
    packed = len(message.data) == height * width * step or height == 1
    row_step = width * step if packed else message.row_step
    if row_step < width * step or len(message.data) < (height - 1) * row_step + width * step:
        raise DataError(
            f"{where} claims {height:,} x {width:,} points of {step} bytes, in rows of "
            f"{message.row_step:,} bytes, but has {len(message.data):,} bytes"
        )
    return np.ndarray((height, width), dtype, message.data, strides=(row_step, step)).reshape(-1)


def _record_type(message: Any, where: Path) -> np.dtype[Any]:
    order = ">" if message.is_bigendian else "<"
    fields: dict[str, tuple[np.dtype[Any], int]] = {}
    for field in message.fields:
        if field.name in ("", "_"):
            continue
        if field.datatype not in _TYPES:
            raise DataError(f"{where}: its field {field.name} has the datatype {field.datatype}")
        if field.name in fields:
            raise DataError(f"{where} has two fields called {field.name}")
        single = np.dtype(order + _TYPES[field.datatype])
        # Some drivers leave the count of a single value at 0.
        if field.offset + single.itemsize * max(field.count, 1) > message.point_step:
            raise DataError(f"{where}: its field {field.name} ends beyond its point_step")
        dtype = np.dtype((single, (field.count,))) if field.count > 1 else single
        fields[field.name] = dtype, field.offset
    return np.dtype(
        {
            "names": list(fields),
            "formats": [dtype for dtype, _ in fields.values()],
            "offsets": [offset for _, offset in fields.values()],
            "itemsize": message.point_step,
        }
    )


def _as_file(where: Path, points: Array) -> CloudFile:
    def sample(names: Collection[str]) -> dict[str, Array]:
        return {name: points[name] for name in names}

    def read(names: Mapping[str, Cells]) -> Iterator[dict[str, Array]]:
        # NumPy interleaves x, y and z several times faster once they are aligned.
        yield {name: np.require(points[name], requirements="A") for name in names}

    fields, double = fields_of(points.dtype), is_double(points.dtype)
    return CloudFile(where, fields, read, len(points), double, names_own_fields=True, sample=sample)


def _words(fields: Mapping[str, np.dtype[Any]]) -> str:
    """The fields, without what may differ harmlessly: their order, offsets and byte order."""
    return ", ".join(
        f"{name} ({fields[name].base.name}{list(fields[name].shape) or ''})"
        for name in sorted(fields)
    )
