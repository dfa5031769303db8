"""Writing GeoTIFF."""

import json
from types import ModuleType

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, require
from lidartools.core.raster import Raster

ENDINGS = (".tif", ".tiff")
_BLOCK = 256
#: Each block that holds a value is compressed whole, so cells far finer than the points take hours.
_MOST_BLOCKS = 2**14
#: Blocks that hold nothing take no room, and read as no data.
_LAYOUT = {
    "driver": "GTiff", "dtype": "float32", "nodata": np.nan, "interleave": "band",
    "tiled": True, "blockxsize": _BLOCK, "blockysize": _BLOCK, "sparse_ok": True,
    "compress": "deflate", "zlevel": 1, "bigtiff": "if_safer",
}  # fmt: skip


def library() -> ModuleType:
    return require("rasterio", "gis", "writing a GeoTIFF")


def as_geotiff(raster: Raster) -> bytes:
    rasterio = library()
    (west, north), (x_unit, y_unit) = raster.corner, raster.units
    height, width = raster.shape
    placing = rasterio.Affine(
        raster.size / x_unit, 0, west / x_unit, 0, -raster.size / y_unit, north / y_unit
    )
    blocks = _cells_by_block(raster)
    with rasterio.MemoryFile() as memory:
        with memory.open(
            height=height, width=width, count=len(raster.bands), crs=raster.crs, transform=placing,
            **_LAYOUT,
        ) as image:  # fmt: skip
            image.descriptions = tuple(raster.bands)
            for number, name in enumerate(raster.bands, 1):
                if name in raster.class_bands:
                    held = set(np.unique(raster.bands[name]).tolist())
                    names = {value: word for value, word in raster.classes.items() if value in held}
                    image.update_tags(number, classes=json.dumps(names))
            for (top, left), cells in blocks.items():
                values = _bands_of_block(raster, top, left, cells)
                window = (top, top + values.shape[1]), (left, left + values.shape[2])
                image.write(values, window=window)
        return memory.read()


def _cells_by_block(raster: Raster) -> dict[tuple[int, int], Array]:
    """The filled cells of each block that has some, by the block's first row and column."""
    width = raster.shape[1]
    block_of = raster.rows // _BLOCK * width + raster.columns // _BLOCK
    order = np.argsort(block_of, kind="stable")
    blocks, starts = np.unique(block_of[order], return_index=True)
    if len(blocks) > _MOST_BLOCKS:
        raise DataError(
            f"cells of {raster.size:g} m reach {len(blocks):,} squares of {_BLOCK} x {_BLOCK}, "
            f"which is past a GeoTIFF's limit of {_MOST_BLOCKS:,}. Give larger cells, in metres."
        )
    return {
        (block // width * _BLOCK, block % width * _BLOCK): cells
        for block, cells in zip(blocks.tolist(), np.split(order, starts[1:]), strict=False)
    }


def _bands_of_block(raster: Raster, top: int, left: int, cells: Array) -> Array:
    height, width = raster.shape
    shape = len(raster.bands), min(_BLOCK, height - top), min(_BLOCK, width - left)
    values = np.full(shape, np.nan, np.float32)
    inside = raster.rows[cells] - top, raster.columns[cells] - left
    for image, band in zip(values, raster.bands.values(), strict=True):
        image[inside] = band[cells]
    return values
