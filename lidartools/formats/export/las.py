"""LAS and LAZ: as the source was if that was LAS, and otherwise version 1.4."""

import base64
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO, Any

import laspy
import lazrs
import numpy as np

from lidartools.core.errors import log
from lidartools.core.label_files import load_label_set
from lidartools.core.scene import Scene
from lidartools.formats.clouds import las_records as records
from lidartools.formats.clouds.las_crs import WKT_RECORD, read_crs, without_empty_keys
from lidartools.formats.clouds.las_extra_bytes import UNDESCRIBED, ExtraField
from lidartools.formats.clouds.las_records import Envelope, LasRecord
from lidartools.formats.export import las_classes
from lidartools.formats.export.fields import FrameFields, Piece, Target
from lidartools.formats.export.las_fields import LasFields
from lidartools.formats.export.las_points import ClassesOverflowError, PointWriter

#: For a point format, the nearest that has colours, and the nearest with a whole byte of classes.
_WITH_COLOR = {0: 2, 1: 3, 4: 5, 6: 7, 9: 10}
_WITH_WIDE_CLASSES = {0: 6, 1: 6, 2: 7, 3: 7, 4: 9, 5: 10}
_RECORD_BYTES = 65535
#: The part of the header that has the file's ids, encoding, version, system, software and date.
_IDENTITY = slice(4, 94)
_GPS_TIME_OFFSET = slice(391, 393)


def write(frame: FrameFields, path: Path, target: Target) -> None:
    stored = target.scene.extras.get("las_envelope")
    source = Envelope.from_json(stored) if stored else None
    if source is None and target.scene.extras.get("las_projection") and not target.scene.crs:
        # Only GeoTIFF keys state this CRS, and programs heed them only in the older formats.
        number = 3 if frame.color else 1
    elif source is None:
        number = 7 if frame.color else 6
    else:
        # The top bits say that the points were compressed.
        number = source.value(records.POINT_FORMAT) & 0x3F
        number = _WITH_COLOR.get(number, number) if target.color else number
    if number in _WITH_COLOR and frame.color == "source":
        target.lost.append("colours, which --color source would add")
    colored = number not in _WITH_COLOR and (not source or target.color or frame.color == "source")
    brightest = 65535 if colored else 0
    try:
        _write(frame.pieces(brightest), path, target, source, number)
    except ClassesOverflowError:
        wider = _WITH_WIDE_CLASSES[number]
        log.info("%s has classes past 31, so it gets point format %d", target.scene.name, wider)
        _write(frame.pieces(brightest), path, target, source, wider)


def _write(
    pieces: Iterator[Piece], path: Path, target: Target, source: Envelope | None, number: int
) -> None:
    finite = (_finite(piece, target.scene.name) for piece in pieces)
    first = next(finite)
    fields = LasFields(first, target, laspy.PointFormat(number), _described(source))
    envelope = _envelope(source, number, fields, target)
    header = _header(envelope, number, fields, first, target.scene)
    with path.open("w+b") as file:
        try:
            with laspy.LasWriter(file, header, target.compress, closefd=False) as writer:
                points = PointWriter(writer, target.scene.name)
                for piece in chain([first], finite):
                    points.write([piece.roles[axis] for axis in "xyz"], fields.values(piece))
        except lazrs.LazrsError as error:
            raise OSError(f"{error}. Is the disk full?") from None
        _finish(file, envelope)


def _finite(piece: Piece, name: str) -> Piece:
    finite = np.logical_and.reduce([np.isfinite(piece.roles[axis]) for axis in "xyz"])
    if finite.all():
        return piece
    log.warning("LAS cannot hold %s points of %s that are not finite", f"{(~finite).sum():,}", name)
    roles, others = (
        {key: v[finite] for key, v in part.items()} for part in (piece.roles, piece.others)
    )
    return Piece(roles, others, None if piece.source_ids is None else piece.source_ids[finite])


def _described(source: Envelope | None) -> list[ExtraField]:
    """The source's extra fields, and then any bytes that it did not describe."""
    if source is None:
        return []
    record = next((r.data for r in source.vlrs if r.key == records.EXTRA_BYTES), b"")
    fields = ExtraField.all_in(record)
    rest = source.value(records.POINT_SIZE) - sum(field.stored_type.itemsize for field in fields)
    rest -= laspy.PointFormat(source.value(records.POINT_FORMAT) & 0x3F).size
    return (
        [*fields, ExtraField.new(UNDESCRIBED, np.dtype("u1"), rest)] if 0 < rest < 256 else fields
    )


def _envelope(source: Envelope | None, number: int, fields: LasFields, target: Target) -> Envelope:
    """The source's header and records, changed only where the points have."""
    scene = target.scene
    envelope = source or _new_envelope(scene)
    vlrs = [r for r in envelope.vlrs if r.key not in (records.OWN, records.OLD_OWN)]
    vlrs = _with_record(vlrs, LasRecord(*records.EXTRA_BYTES, fields.description(), "Extra Bytes"))
    header = bytearray(envelope.header)
    encoding = envelope.value(records.ENCODING)
    if not source or number != source.value(records.POINT_FORMAT) & 0x3F:
        least = 4 if number >= 6 else 2
        records.put(
            header, records.MINOR_VERSION, max(envelope.value(records.MINOR_VERSION), least)
        )
        if number >= 6:
            # These formats state their CRS as WKT. Keys that we cannot put so stay in force.
            key = records.PROJECTION, WKT_RECORD
            has_wkt = bool(envelope.find(key).strip(b"\0"))
            if scene.crs and not has_wkt:
                vlrs = _with_record(vlrs, LasRecord(*key, _as_wkt_record(scene.crs)))
            if scene.crs or has_wkt or all(r.user != records.PROJECTION for r in vlrs):
                encoding |= records.WKT
    if all(record.key != records.WAVEFORMS for record in envelope.evlrs):
        encoding &= ~records.WAVEFORMS_INSIDE
    records.put(header, records.ENCODING, encoding)
    if scene.extras.get("augmented") or not (source and _reads_back(source, fields, target)):
        codes = las_classes.derived_codes(target) if "label" in fields.roles else {}
        said = {"las_codes": codes} | {
            key: scene.extras.get(key) for key in ("deskewed", "augmented")
        }
        extras = {name: value for name, value in said.items() if value}
        facts = replace(target.facts(fields.roles, fields.others), extras=extras)
        packed = facts.packed().encode()
        for start in range(0, len(packed), _RECORD_BYTES):
            vlrs.append(
                LasRecord(*records.OWN, packed[start : start + _RECORD_BYTES], "label set, units")
            )
    return replace(envelope, header=bytes(header), vlrs=vlrs)


def _new_envelope(scene: Scene) -> Envelope:
    header = io.BytesIO()
    laspy.LasHeader(version="1.4", point_format=6).write_to(header)
    projection = scene.extras.get("las_projection", ())
    vlrs = [LasRecord(records.PROJECTION, n, base64.b64decode(data)) for n, data in projection]
    return Envelope(header.getvalue(), list(map(without_empty_keys, vlrs)), b"", [])


def _with_record(vlrs: list[LasRecord], new: LasRecord) -> list[LasRecord]:
    """In the place of the first of its kind, if there is one. An empty record is left out."""
    place = next((i for i, record in enumerate(vlrs) if record.key == new.key), len(vlrs))
    changed = replace(vlrs[place], data=new.data) if place < len(vlrs) else new
    return [*vlrs[:place], *([changed] if new.data else []), *vlrs[place + 1 :]]


def _as_wkt_record(crs: str) -> bytes:
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    try:
        wkt = CRS(crs).to_wkt("WKT1_GDAL")
    except CRSError:
        # LAS asks for the first version of WKT, which cannot express every CRS.
        wkt = None
    return (wkt or crs).encode() + b"\0"


def _reads_back(source: Envelope, fields: LasFields, target: Target) -> bool:
    """Whether the source's own records say all that there is to say."""
    scene = target.scene
    label_set = target.ids.label_set
    asprs = label_set.same_classes(load_label_set("asprs"))
    needs_classes = "label" in fields.roles or (
        "prediction" in fields.roles and not label_set.inferred
    )
    stated = scene.scan, scene.sensor, scene.origin, scene.intensity_scale, scene.units
    usual = False, None, None, 65535, read_crs(source)[1]
    return fields.as_in_source and (asprs or not needs_classes) and stated == usual


def _header(envelope: Envelope, number: int, fields: LasFields, first: Piece, scene: Scene) -> Any:
    point_format = laspy.PointFormat(number)
    for field in fields.extra:
        point_format.add_extra_dimension(laspy.ExtraBytesParams(field.name, field.stored_type))
    # Version 1.0 has the header of 1.1, and files of both use the point formats of 1.2.
    version = f"1.{max(envelope.value(records.MINOR_VERSION), 2)}"
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.vlrs.clear()
    header.extra_vlr_bytes = b"".join(r.to_bytes() for r in envelope.vlrs) + envelope.padding
    header.extra_header_bytes = envelope.extension

    # A scan's missing returns must stay at exactly (0, 0, 0).
    centred = len(first.roles["x"]) and not scene.scan and "las_offset" not in scene.extras
    middle = [np.median(first.roles[axis]).round() if centred else 0 for axis in "xyz"]
    step = 1e-4 if scene.units else 1e-7
    header.scales = np.array(scene.extras.get("las_scale", [step, step, 1e-4]))
    header.offsets = np.array(scene.extras.get("las_offset", middle), np.float64)
    return header


def _finish(file: IO[bytes], envelope: Envelope) -> None:
    """Add the records that follow the points, and put in the header what laspy did not."""
    file.seek(0)
    header = bytearray(file.read(records.HEADER_SIZES[envelope.value(records.MINOR_VERSION)]))
    header[_IDENTITY] = envelope.header[_IDENTITY]
    if len(header) >= _GPS_TIME_OFFSET.stop:
        header[_GPS_TIME_OFFSET] = envelope.header[_GPS_TIME_OFFSET]
    # Only the record of the compression, if any, has been counted.
    records.put(
        header, records.VLR_COUNT, records.get(header, records.VLR_COUNT) + len(envelope.vlrs)
    )
    end = file.seek(0, 2)
    if envelope.evlrs and envelope.value(records.MINOR_VERSION) >= 4:
        records.put(header, records.EVLRS_START, end)
        records.put(header, records.EVLR_COUNT, len(envelope.evlrs))
    for record in envelope.evlrs:
        if record.key == records.WAVEFORMS:
            records.put(header, records.WAVEFORMS_START, file.tell())
        file.write(record.to_bytes(extended=True))
    file.seek(0)
    file.write(header)
