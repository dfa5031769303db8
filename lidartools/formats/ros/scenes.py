"""One bag as a scene: which clouds, whether they are scans, and where each was taken."""

import re
from functools import partial
from pathlib import Path

from lidartools.core.errors import DataError, UsageError, log, plural
from lidartools.core.frame import Frame, Place
from lidartools.core.source import Header, Source
from lidartools.formats.clouds.cloud import CloudFile
from lidartools.formats.clouds.content import CloudContent
from lidartools.formats.clouds.fields import Roles, find_roles
from lidartools.formats.dataset import Dataset
from lidartools.formats.layouts.drives import AS_MAPS, lies_far_away
from lidartools.formats.reading import Reading
from lidartools.formats.ros.bag import Bag
from lidartools.formats.ros.clouds import Clouds, MessageContent
from lidartools.formats.ros.messages import CLOUD
from lidartools.formats.ros.transforms import Link, find_chain, pose_through
from lidartools.formats.trajectory import Trajectory

#: What ROS's conventions, and the common SLAM packages, call frames that stay where they are.
_WORLD = re.compile(r"(.*_)?(map|odom|earth|world|utm|camera_init)|odom_(combined|lidar)")
_VEHICLES = ("base_link", "base_footprint")


def read_bag(
    path: Path, files: list[Path], name: str, dataset: Dataset, reading: Reading
) -> Source:
    bag = Bag(path, files)
    topic = bag.choose(CLOUD, reading.take("topic"), "--topic")
    clouds = Clouds(bag, topic)
    if not clouds.messages:
        raise DataError(" ".join([f"{path} has no whole message on {topic.name}.", *bag.cuts]))
    lost = _accept_cuts(bag, clouds, topic.name, reading)
    # A bag is a drive already.
    reading.take("drive")

    first = clouds.read_first()
    roles = find_roles(first, {**dataset.fields, **reading.take_fields()})
    chain = _chain(bag, clouds, reading)
    scan, assumed = _is_scan(first, clouds.frame, roles, chain)
    scene = dataset.make_scene(
        name,
        dataset.provenance(reading.label_set, assumed if dataset.scan is None else ""),
        **roles.scene | {"scan": scan, "extras": roles.extras},
    )
    columns = frozenset(roles.columns)
    frames = [
        Frame(
            scene,
            f"{number:06d}",
            columns,
            partial(MessageContent, clouds, number, roles),
            partial(_place, clouds, number, chain),
        )
        for number in range(len(clouds.messages))
    ]
    header = Header(
        scene.source.label_set,
        first.double,
        columns=roles.declared,
        inputs=tuple(str(file.absolute()) for file in bag.inputs),
        passed_over=lost,
    )
    return Source(header, frames)


def _accept_cuts(bag: Bag, clouds: Clouds, topic: str, reading: Reading) -> tuple[str, ...]:
    """What results must say is missing, if the user agreed to go without it."""
    salvage = reading.take("salvage")
    if not bag.cuts:
        return ()
    span = (clouds.messages[-1].logged - clouds.messages[0].logged) / 1e9
    whole = (
        f"What is whole holds {plural(len(clouds.messages), 'cloud')} of {topic}, over {span:.1f} s"
    )
    if not salvage:
        where = f"{bag.path}: " if bag.path.is_dir() else f"{bag.path.parent}/".removeprefix("./")
        raise DataError(f"{where}{' '.join(bag.cuts)} {whole}. Read that much with --salvage.")
    log.warning("%s %s.", " ".join(bag.cuts), whole)
    return tuple(bag.cuts)


def _chain(bag: Bag, clouds: Clouds, reading: Reading) -> list[Link] | None:
    """What gives the poses, if any were asked for."""
    world, pose_topic = reading.take("world_frame"), reading.take("pose_topic")
    if not (world or pose_topic):
        return None
    if "poses" in reading.stated:
        raise UsageError("--poses cannot go with --world-frame or --pose-topic. Choose one.")
    start, sensor = clouds.start, clouds.frame
    chain = find_chain(bag, sensor, world, pose_topic)
    for link in chain:
        if isinstance(link.poses, Trajectory):
            link.poses.check_overlap(start, clouds.header(len(clouds.messages) - 1)[0])
    if chain and not any(isinstance(link.poses, Trajectory) for link in chain):
        log.warning("%s is fixed to %s in %s, so every frame has one pose", sensor, world, bag.path)
    return chain


def _is_scan(
    first: CloudFile, frame: str, roles: Roles, chain: list[Link] | None
) -> tuple[bool, str]:
    """Whether the clouds' coordinates move with the sensor, and what that assumes."""
    kind = frame.rpartition("/")[2].lower()
    # Only a sensor's own frame has its missing returns at (0, 0, 0), whatever it is called.
    if not roles.scene.get("scan"):
        xyz = next(CloudContent(first, roles).blocks({"xyz"}))["xyz"]
        if chain == [] or _WORLD.fullmatch(kind) or lies_far_away(xyz):
            return False, f"{frame} is a frame of the world, {AS_MAPS}"
    if kind in _VEHICLES:
        return True, f"the sensor is at the origin of {frame}, which is the clouds' frame"
    return True, ""


def _place(clouds: Clouds, number: int, chain: list[Link] | None) -> Place:
    time, _ = clouds.header(number)
    return Place(None if chain is None else pose_through(chain, time), time)
