"""Point-cloud files, written by their formats' own libraries."""

from pathlib import Path

import laspy
import numpy as np
import plyfile

#: Map coordinates, which float32 would round to half a metre.
XYZ = np.array(
    [[627285.001, 4841948.002, 10.5], [627286.003, 4841949.004, 11.25], [627290.5, 4841950.125, 9]]
)


def made(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return Path(path)


def table(xyz=XYZ, **fields):
    columns = {**dict(zip("xyz", xyz.T, strict=True)), **fields}
    arrays = [np.asarray(v) for v in columns.values()]
    return np.rec.fromarrays(
        [a.astype("i4") if a.dtype == int else a for a in arrays], names=list(columns)
    )


def write_ply(path, rows, element="vertex", faces=None, **settings):
    elements = [plyfile.PlyElement.describe(rows, element)]
    if faces:
        mesh = plyfile.PlyElement.describe(
            np.array([([0, 1, 2],)], [("vertex_indices", "i4", 3)]), "face"
        )
        elements.insert(faces == "after", mesh)
    plyfile.PlyData(elements, **settings).write(made(path))


def write_las(path, classification, xyz=XYZ, crs=None, **extra):
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.scales, header.offsets = np.full(3, 0.001), xyz[0].round()
    header.add_extra_dims([laspy.ExtraBytesParams(name, "f8") for name in extra])
    if crs:
        header.add_crs(crs)
    cloud = laspy.LasData(header)
    cloud.xyz, cloud.classification = xyz, classification
    for name, values in extra.items():
        cloud[name] = values
    cloud.write(made(path))


def write_text(path, *columns, xyz=XYZ):
    np.savetxt(made(path), np.column_stack([xyz, *columns]), "%.10g")
