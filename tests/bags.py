"""Writing ROS bags of every kind, with the libraries' own writers."""

from functools import cache

import numpy as np
from mcap.writer import CompressionType, IndexType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

CLOUD, TF = "sensor_msgs/msg/PointCloud2", "tf2_msgs/msg/TFMessage"
START = 1_700_000_000
KINDS = (
    "bag", "bag-lz4", "bag-bz2", "folder-db3", "folder-mcap", "folder-db3-message",
    "folder-db3-file", "folder-mcap-storage", "db3", "mcap-ros1-lz4", "mcap-cdr-zstd",
    "mcap-cdr-none", "mcap-cdr-unindexed", "mcap-ros1-unchunked",
)  # fmt: skip
_DATATYPES = {
    code: number
    for number, code in enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8"), 1)
}


@cache
def types(ros1):
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    if ros1:
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    return store


class Messages:
    """Collects messages for one kind of bag. Times are seconds after `START`."""

    def __init__(self, kind="bag"):
        self.kind, self.ros1 = kind, kind.startswith("bag") or "ros1" in kind
        self.types, self.rows = types(self.ros1), []

    def _make(self, name, *values, **named):
        return self.types.types[name.replace("/", "/msg/")](*values, **named)

    def _header(self, time, frame):
        stamp = self._make("builtin_interfaces/Time", *divmod(nanoseconds(time), 10**9))
        more = {"seq": 0} if self.ros1 else {}
        return self._make("std_msgs/Header", stamp=stamp, frame_id=frame, **more)

    def _add(self, topic, time, message):
        serialise = self.types.serialize_ros1 if self.ros1 else self.types.serialize_cdr
        self.raw(topic, time, serialise(message, message.__msgtype__), message.__msgtype__)

    def raw(self, topic, time, data, kind=CLOUD):
        # A message is recorded a little after its stamp.
        self.rows.append((topic, kind, nanoseconds(time + 0.03), bytes(data)))

    def cloud(self, time, points, topic="/points", frame="lidar", padding=0, **changes):
        """`points` are records, in one row or several. `padding` follows each row."""
        rows = np.atleast_2d(points)
        fields = [
            self._make(
                "sensor_msgs/PointField",
                name,
                offset,
                _DATATYPES[dtype.base.str[1:]],
                int(np.prod(dtype.shape)),
            )
            for name, (dtype, offset) in points.dtype.fields.items()
        ]
        data = np.pad(rows.view(np.uint8), ((0, 0), (0, padding)), constant_values=255)
        values = {
            "height": rows.shape[0], "width": rows.shape[1], "fields": fields,
            "is_bigendian": points.dtype[0].str[0] == ">", "point_step": points.itemsize,
            "row_step": data.shape[1], "data": data.reshape(-1), "is_dense": True,
        }  # fmt: skip
        header = self._header(time, frame)
        self._add(topic, time, self._make("sensor_msgs/PointCloud2", header, **values | changes))

    def _turn(self, yaw):
        return self._make("geometry_msgs/Quaternion", 0.0, 0.0, np.sin(yaw / 2), np.cos(yaw / 2))

    def transform(self, time, parent, child, position, yaw=0.0, topic="/tf"):
        move = self._make(
            "geometry_msgs/Transform",
            self._make("geometry_msgs/Vector3", *position),
            self._turn(yaw),
        )
        stamped = self._make(
            "geometry_msgs/TransformStamped", self._header(time, parent), child, move
        )
        self._add(topic, time, self._make("tf2_msgs/TFMessage", [stamped]))

    def odometry(self, time, parent, child, position, yaw=0.0):
        pose = self._make(
            "geometry_msgs/Pose", self._make("geometry_msgs/Point", *position), self._turn(yaw)
        )
        still = self._make("geometry_msgs/Vector3", 0, 0, 0)
        twist = self._make("geometry_msgs/Twist", still, still)
        message = self._make(
            "nav_msgs/Odometry",
            self._header(time, parent),
            child,
            self._make("geometry_msgs/PoseWithCovariance", pose, np.zeros(36)),
            self._make("geometry_msgs/TwistWithCovariance", twist, np.zeros(36)),
        )
        self._add("/odom", time, message)

    def write(self, folder, name="drive"):
        """The path to give to lidartools."""
        form, *options = self.kind.split("-")
        self.rows.sort(key=lambda row: row[2])
        if form == "mcap":
            return self._write_mcap(folder / f"{name}.mcap", *options)
        if form == "bag":
            path = folder / f"{name}.bag"
            writer = rosbag1.Writer(path)
            if options:
                writer.set_compression(writer.CompressionFormat[options[0].upper()])
        else:
            path = folder / name
            plugin = rosbag2.StoragePlugin["MCAP" if "mcap" in options else "SQLITE3"]
            writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
            if options[1:]:
                mode = rosbag2.CompressionMode[options[1].upper()]
                writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
        with writer:
            links = {
                key: writer.add_connection(*key, typestore=self.types) for key in self._topics()
            }
            for topic, kind, time, data in self.rows:
                writer.write(links[topic, kind], time, data)
        return (path / f"{name}.db3").rename(folder / f"{name}.db3") if form == "db3" else path

    def _topics(self):
        return dict.fromkeys(row[:2] for row in self.rows)

    def _write_mcap(self, path, encoding, option):
        settings = {
            "unindexed": {
                "index_types": IndexType.NONE,
                "repeat_channels": False,
                "repeat_schemas": False,
            },
            "unchunked": {"use_chunking": False},
        }.get(option) or {"compression": CompressionType[option.upper()]}
        profile = "ros1" if self.ros1 else "ros2"
        with path.open("wb") as file:
            writer = McapWriter(file, **settings)
            writer.start(profile)
            channels = {}
            for topic, kind in self._topics():
                text = self.types.generate_msgdef(kind, ros_version=1 if self.ros1 else 2)[0]
                name = kind.replace("/msg/", "/") if self.ros1 else kind
                schema = writer.register_schema(name, f"{profile}msg", text.encode())
                channels[topic] = writer.register_channel(topic, encoding, schema)
            for topic, _, time, data in self.rows:
                writer.add_message(channels[topic], time, data, time)
            writer.finish()
        return path


def nanoseconds(time):
    return START * 10**9 + round(time * 1e9)


def as_records(scan):
    """Rows of x, y, z and intensity."""
    dtype = [(name, "<f4") for name in ("x", "y", "z", "intensity")]
    return np.ascontiguousarray(scan, "<f4").view(dtype).reshape(-1)


def sweep(seed, count=50):
    return (
        np.random.default_rng(seed)
        .uniform([-20, -20, -2, 0], [20, 20, 2, 1], (count, 4))
        .astype("<f4")
    )


def pose(position, yaw=0.0):
    matrix = np.eye(4)
    matrix[:2, :2] = [[np.cos(yaw), -np.sin(yaw)], [np.sin(yaw), np.cos(yaw)]]
    matrix[:3, 3] = position
    return matrix
