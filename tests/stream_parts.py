"""A stream as another program reads it: with h5py, by the rules in docs/hdf5.md."""

import io

import h5py
import numpy as np


def files_in(stream):
    """The bytes of each HDF5 file, which ends at the address in its superblock."""
    files, start = [], 0
    while start < len(stream):
        end = start + int.from_bytes(stream[start + 28 : start + 36], "little")
        files.append(stream[start:end])
        start = end
    return files


def datasets_in(file):
    datasets = {}
    with h5py.File(io.BytesIO(file)) as opened:
        opened.visititems(
            lambda path, node: datasets.update({path: node[()]} if hasattr(node, "shape") else {})
        )
    return datasets


def pieces_in(part):
    """Each piece of a part, as its rows by path."""
    datasets = datasets_in(part)
    for i in range(len(datasets["frames/index"])):
        piece = {}
        for path, values in datasets.items():
            offsets = datasets.get(f"{path.partition('/')[0]}/offsets")
            if offsets is not None and not path.endswith("/offsets"):
                piece[path] = values[offsets[i] : offsets[i + 1]]
        for channel in ("xyz", "intensity"):
            if "range_image/index" in piece and f"range_image/{channel}" not in piece:
                index, values = piece["range_image/index"], piece[f"points/{channel}"]
                image = np.full(index.shape + values.shape[1:], -1, values.dtype)
                image[index >= 0] = values[index[index >= 0]]
                piece[f"range_image/{channel}"] = image
        yield piece
