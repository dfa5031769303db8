"""`convert` of a bag, beside a Python process that only deserialises its clouds with rosbags."""

import shlex
import shutil
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from benchmarks.data import Inputs
from benchmarks.measure import agree, beside, heading, shell

FRAMES = 200
_CLOUD = "sensor_msgs/msg/PointCloud2"
_DESERIALISE = """
import pathlib, sys
from rosbags.highlevel import AnyReader
with AnyReader([pathlib.Path(sys.argv[1])]) as bag:
    print(sum(bag.deserialize(data, link.msgtype).width for link, _, data in bag.messages()))
"""
_AND_WRITE = """
import os, pathlib, sys
from rosbags.highlevel import AnyReader
with AnyReader([pathlib.Path(sys.argv[1])]) as bag, open("out", "wb") as out:
    for link, _, data in bag.messages():
        out.write(bag.deserialize(data, link.msgtype).data)
    os.fsync(out.fileno())
"""


def run(inputs: Inputs) -> None:
    files = sorted(inputs.scans.glob("sequences/*/velodyne/*.bin"))
    scans = list(islice(cycle(files), FRAMES))
    points = sum(scan.stat().st_size // 16 for scan in scans)
    folder = inputs.scratch / "bags"
    heading("work", "lidartools", "peer", "its time", "ratio")
    for kind in ("ROS 1", "ROS 1, lz4", "SQLite", "MCAP", "MCAP, zstd"):
        folder.mkdir()
        bag = write_bag(kind, folder, scans).name
        peer = shell(f"python -c {shlex.quote(_DESERIALISE)} {bag}", folder, rounds=3)
        agree(int(peer.output) == points, "the points of a bag")
        writing = _seconds(f"python -c {shlex.quote(_AND_WRITE)} {bag}", folder)
        to_pipe = _seconds(f"lidartools convert {bag} | cat > /dev/null", folder)
        to_file = _seconds(f"lidartools convert {bag} -o out.h5", folder)
        work = f"`convert` {FRAMES} scans of {kind}"
        beside(f"{work} to a pipe", to_pipe, "rosbags, writing nothing", peer.seconds, floor=True)
        beside(f"{work} to a file", to_file, "rosbags, writing nothing", peer.seconds, floor=True)
        beside(f"{work} to a file", to_file, "rosbags, writing the bytes", writing, floor=True)
        shutil.rmtree(folder)


def _seconds(line: str, folder: Path) -> float:
    """The best of three runs, none of which has an earlier one's output to replace."""
    times = []
    for _ in range(3):
        times.append(shell(line, folder).seconds)
        for output in folder.glob("out*"):
            output.unlink()
    return min(times)


def write_bag(kind: str, folder: Path, scans: list[Path]) -> Path:
    """KITTI scans at 10 Hz, on the topic /points."""
    ros1 = kind.startswith("ROS 1")
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    path = folder / ("drive.bag" if ros1 else "drive")
    if ros1:
        writer = rosbag1.Writer(path)
    else:
        plugin = rosbag2.StoragePlugin["SQLITE3" if kind == "SQLite" else "MCAP"]
        writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
    if kind.endswith("lz4"):
        writer.set_compression(writer.CompressionFormat.LZ4)
    if kind.endswith("zstd"):
        writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
    serialise = store.serialize_ros1 if ros1 else store.serialize_cdr
    field, header = store.types["sensor_msgs/msg/PointField"], store.types["std_msgs/msg/Header"]
    fields = [field(name, 4 * i, 7, 1) for i, name in enumerate(("x", "y", "z", "intensity"))]
    with writer:
        link = writer.add_connection("/points", _CLOUD, typestore=store)
        for number, scan in enumerate(scans):
            data, time = np.fromfile(scan, np.uint8), (17 * 10**9 + number) * 10**8
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(time, 10**9))
            head = header(number, stamp, "lidar") if ros1 else header(stamp, "lidar")
            shape = 1, len(data) // 16, fields, False, 16, len(data)
            message = store.types[_CLOUD](head, *shape, data, True)
            writer.write(link, time, serialise(message, _CLOUD))
    return path
