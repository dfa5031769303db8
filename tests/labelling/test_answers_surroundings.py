"""What the page of questions shows around each point, read back from the page."""

import base64
import json
import re
import zlib
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from support import write_frame

import lidartools
from lidartools.api.questions import write_questions
from lidartools.core.answers import Questions


def page_about(frames, position, point, jobs=1):
    source = frames.source()
    frame = frames[position]
    questions = Questions(
        scene=np.array([frame["scene"]], object),
        frame=np.array([frame["name"]], object),
        point=np.array([point]),
        xyz=frame["xyz"][[point]].astype(float),
        suggested=np.array([0]),
    )
    write_questions([Path("page.html")], questions, source, jobs)
    return Path("page.html").read_text("utf-8")


def shown(page):
    """The first question's record, and its points in metres from the one that is asked about."""
    record = json.loads(re.search('id="viewer-data">(.*?)</script>', page)[1])["records"][0]
    axes = []
    for axis in record["axes"]:
        planes = np.frombuffer(zlib.decompress(base64.b64decode(axis["data"])), np.uint8)
        codes = planes.reshape(4, -1).T.copy().view("<u4").ravel().astype(int)
        steps = np.where(codes % 2, -(codes + 1) // 2, codes // 2).cumsum()
        axes.append(axis["origin"] + steps / 10 ** axis["decimals"])
    return record, np.column_stack(axes)


def test_scans_are_fused_through_their_poses_and_their_labels_stay_out():
    random = np.random.default_rng(0)
    world = random.uniform([3, -5, -1], [12, 5, 2], (3, 12_000, 3))
    poses = np.tile(np.eye(4), (3, 1, 1))
    poses[:, :3, :3] = Rotation.from_euler("z", [[0], [40], [100]], degrees=True).as_matrix()
    poses[:, :3, 3] = [[0, 0, 0], [1, 2, 0], [2, -1, 0.5]]

    def seen(xyz, pose):
        return (xyz - pose[:3, 3]) @ pose[:3, :3]

    pages = []
    for raw_id, jobs in ((10, 1), (40, 3)):
        for number, (xyz, pose) in enumerate(zip(world, poses, strict=True)):
            folder = write_frame("drive", [raw_id] * len(xyz), seen(xyz, pose), frame=number)
        np.savetxt(folder / "poses.txt", poses[:, :3].reshape(3, 12))
        (folder / "calib.txt").write_text("Tr: 1 0 0 0 0 1 0 0 0 0 1 0\n")
        pages.append(page_about(lidartools.open("drive"), 1, 7, jobs))
    assert pages[0] == pages[1]

    record, offsets = shown(pages[0])
    expected = seen(world.reshape(-1, 3), poses[1]) - seen(world[1, 7], poses[1])
    distances, which = cKDTree(expected).query(offsets)
    assert distances.max() < 0.01
    assert np.bincount(which // 12_000).min() > 1000
    # So that 400 questions stay under 40 MB, even of points that do not pack well.
    assert len(json.dumps(record)) < 99_000


def test_a_map_in_feet_shows_the_next_tile_in_metres_and_nothing_withheld():
    import laspy
    import pyproj

    east, north = (axis.ravel() for axis in np.mgrid[:30, :30])
    Path("tiles").mkdir()
    for number in range(2):
        header = laspy.LasHeader(point_format=6, version="1.4")
        header.offsets, header.scales = [2e6, 3e5, 0], [0.01] * 3
        header.add_crs(pyproj.CRS(2994))
        tile = laspy.LasData(header)
        tile.x, tile.y, tile.z = 2e6 + 30 * number + east, 3e5 + north, 0 * east
        tile.withheld = north == 29
        tile.write(f"tiles/{number}.las")

    _, offsets = shown(page_about(lidartools.open("tiles"), 0, 29 * 30))
    assert len(offsets) == 2 * 30 * 29
    assert np.allclose(offsets.min(axis=0), [-29 * 0.3048, 0, 0], atol=0.01)
    assert np.allclose(offsets.max(axis=0), [30 * 0.3048, 28 * 0.3048, 0], atol=0.01)
