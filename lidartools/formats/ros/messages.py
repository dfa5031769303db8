"""The messages that we read, which are the same in every release of ROS 1, and of ROS 2."""

from functools import cache
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

CLOUD = "sensor_msgs/msg/PointCloud2"
ODOMETRY = "nav_msgs/msg/Odometry"
TRANSFORMS = "tf2_msgs/msg/TFMessage"

_OF_CLOUDS = {
    "sensor_msgs/msg/PointField": "string name, uint32 offset, uint8 datatype, uint32 count",
    CLOUD: "std_msgs/Header header, uint32 height, uint32 width, PointField[] fields, "
    "bool is_bigendian, uint32 point_step, uint32 row_step, uint8[] data, bool is_dense",
}


@cache
def decoder(kind: str, ros1: bool) -> Typestore:
    """What decodes one type. A whole release's types are slow to load, so clouds go without."""
    if kind == CLOUD:
        types = get_typestore(Stores.EMPTY)
        header = "uint32 seq, time stamp" if ros1 else "builtin_interfaces/Time stamp"
        lacking = {"std_msgs/msg/Header": f"{header}, string frame_id", **_OF_CLOUDS}
    elif ros1:
        types = get_typestore(Stores.ROS1_NOETIC)
        lacking = {TRANSFORMS: "geometry_msgs/TransformStamped[] transforms"}
    else:
        return get_typestore(Stores.ROS2_HUMBLE)
    for name, fields in lacking.items():
        types.register(get_types_from_msg(fields.replace(", ", "\n"), name))
    return types


def seconds(header: Any) -> float:
    return header.stamp.sec + header.stamp.nanosec / 1e9


def frame_name(frame_id: str) -> str:
    """Older ROS code starts a coordinate frame's name with a slash, which means nothing."""
    return frame_id.lstrip("/")
