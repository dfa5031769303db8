"""Where a bag's sensor was: chains through /tf and /tf_static, and odometry."""

from array import array
from collections import defaultdict
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, listed
from lidartools.formats.ros.bag import Bag
from lidartools.formats.ros.messages import ODOMETRY, TRANSFORMS, frame_name, seconds
from lidartools.formats.trajectory import Trajectory, as_pose, is_unit


class Link(NamedTuple):
    """The pose of a coordinate frame in its parent or, if `inverse`, the other way round."""

    poses: Trajectory | Array
    inverse: bool = False


def pose_through(chain: list[Link], time: float) -> Array | None:
    pose = np.eye(4)
    for poses, inverse in chain:
        step = poses.at(time) if isinstance(poses, Trajectory) else poses
        if step is None:
            return None
        pose = pose @ (np.linalg.inv(step) if inverse else step)
    return pose


def find_chain(bag: Bag, sensor: str, world: str | None, pose_topic: str | None) -> list[Link]:
    """The links from the world down to the clouds' frame: none, if that is the world."""
    tree = _Tree(bag)
    if pose_topic is None:
        return tree.chain(frame_name(world or ""), sensor)
    parent, child, trajectory = _read_odometry(bag, pose_topic)
    above = tree.chain(frame_name(world), parent) if world else []
    if sensor == parent:
        return above
    return [*above, Link(trajectory), *tree.chain(child, sensor, f", which {pose_topic} follows,")]


def _read_odometry(bag: Bag, name: str) -> tuple[str, str, Trajectory]:
    topic = bag.choose(ODOMETRY, name, "--pose-topic")
    rows, frames = array("d"), set()
    for message in bag.decoded(topic):
        pose = message.pose.pose
        rows.extend(_row(message.header, pose.position, pose.orientation))
        frames.add((frame_name(message.header.frame_id), frame_name(message.child_frame_id)))
    trajectory = Trajectory(f"{topic.name} of {bag.path}", np.reshape(rows, (-1, 8)))
    if len(frames) > 1:
        pairs = listed(f"{child} in {parent}" for parent, child in sorted(frames))
        raise DataError(f"{trajectory.name} mixes poses of {pairs}. Use --world-frame alone.")
    return *frames.pop(), trajectory


def _row(header: Any, place: Any, turn: Any) -> tuple[float, ...]:
    return seconds(header), place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w


class _Tree:
    """Each coordinate frame's poses in its parent. Moving ones are read only if they are needed."""

    def __init__(self, bag: Bag) -> None:
        self._bag = bag

    @cached_property
    def _static(self) -> dict[tuple[str, str], array]:
        return self._read("tf_static")

    @cached_property
    def _all(self) -> dict[tuple[str, str], array]:
        return self._read("tf") | self._static

    def _read(self, name: str) -> dict[tuple[str, str], array]:
        """Rows by child and parent, from the topics of that name in any namespace."""
        edges: dict[tuple[str, str], array] = defaultdict(lambda: array("d"))
        for topic in self._bag.topics.values():
            if topic.type == TRANSFORMS and topic.name.rpartition("/")[2] == name:
                for message in self._bag.decoded(topic):
                    for each in message.transforms:
                        edge = frame_name(each.child_frame_id), frame_name(each.header.frame_id)
                        move = each.transform
                        edges[edge].extend(_row(each.header, move.translation, move.rotation))
        return dict(edges)

    def chain(self, top: str, bottom: str, role: str = "") -> list[Link]:
        """Up from `top` to the nearest frame that is above both, and then down to `bottom`."""
        if top == bottom:
            return []
        for moving in (False, True):
            edges = self._all if moving else self._static
            up, down = _ancestors(edges, top), _ancestors(edges, bottom)
            if shared := next((name for name in up if name in down), None):
                rising = up[: up.index(shared) + 1]
                falling = down[: down.index(shared) + 1]
                return [
                    *(Link(self._poses(edges, edge), True) for edge in pairwise(rising)),
                    *(Link(self._poses(edges, edge)) for edge in reversed(list(pairwise(falling)))),
                ]
        joined = sorted({n for edge in edges for n in edge if _ancestors(edges, n)[-1] == down[-1]})
        others = listed((name for name in joined if name != bottom), 24) or "nothing"
        raise DataError(
            f"{self._bag.path}: /tf and /tf_static do not join the frame {top!r}{role} to "
            f"{bottom!r}. They join {bottom!r} to: {others}. "
            "Otherwise give the sensor's own poses with --poses FILE, or estimate them with "
            "`lidartools register`."
        )

    def _poses(
        self, edges: dict[tuple[str, str], array], edge: tuple[str, str]
    ) -> Trajectory | Array:
        child, parent = edge
        name = f"the transform from {parent} to {child} in {self._bag.path}"
        if len(parents := [above for below, above in edges if below == child]) > 1:
            raise DataError(
                f"{self._bag.path}: the frame {child} has several parents ({listed(parents)}), "
                "so its pose is unclear. Take poses from --pose-topic or --poses."
            )
        rows = np.reshape(edges[edge], (-1, 8))
        if edge not in self._static:
            return Trajectory(name, rows)
        if not (np.isfinite(rows[-1]).all() and is_unit(rows[-1, 4:])):
            raise DataError(f"{name} is no valid pose")
        return as_pose(rows[-1, 1:])


def _ancestors(edges: dict[tuple[str, str], array], name: str) -> list[str]:
    """A frame, its parent, and so on to the root."""
    parents, found = dict(edges.keys()), [name]
    while found[-1] in parents and parents[found[-1]] not in found:
        found.append(parents[found[-1]])
    return found
