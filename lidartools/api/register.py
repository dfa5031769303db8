"""`register`: poses for scans that have none."""

import dataclasses
from functools import partial
from typing import Unpack

from lidartools.api.frames import Frames
from lidartools.api.options import LocalOptions, OutputOptions, public
from lidartools.core.errors import DataError
from lidartools.core.source import Source
from lidartools.ops.odometry import Settings
from lidartools.run.cpus import usable_cpus
from lidartools.run.registration import with_poses
from lidartools.sources.opening import open_whole, selected_frames
from lidartools.sources.request import Input, Request


class RegisterOptions(LocalOptions, OutputOptions, total=False):
    """Without a scheduler, whose shards would cut scenes."""

    shard: str | tuple[int, int] | None


@public
def register(
    *sources: Input,
    replace: bool = False,
    max_range: float = 100.0,
    voxel_size: float | None = None,
    max_gap: float = 0.35,
    time_field: str | None = None,
    deskew_points: bool = False,
    **options: Unpack[RegisterOptions],
) -> Frames:
    """Estimate each scan's pose with KISS-ICP, from the first scan of its scene.

    `voxel_size` is by default a hundredth of `max_range`.
    """
    size = max_range / 100 if voxel_size is None else voxel_size
    settings = Settings(float(max_range), float(size), float(max_gap), time_field, deskew_points)
    return Frames(Request.of(sources, options), partial(_register, settings, replace))


def _register(settings: Settings, replacing: bool, request: Request) -> Source:
    scenes: list[str] = []

    def listing_scenes(part: Source) -> Source:
        scenes.extend(frame.scene.name for frame in part.frames)
        return part

    def refuse_cut_scenes(part: Source) -> Source:
        shard = part.header.shard
        if shard is None or shard.count == 1:
            return part
        # Of a shard that another command took, nothing says what the others hold.
        elsewhere = (
            {*scenes[: shard.start], *scenes[shard.stop :]} if request.shard else part.scenes
        )
        for frame in part.frames:
            if frame.scene.name in elsewhere and (replacing or frame.place().pose is None):
                raise DataError(
                    f"this shard may hold only a part of {frame.scene.name}, and each pose rests "
                    "on all before it. Give each job whole scenes with --scenes, or shard later."
                )
        return part

    # Poses are what `annotate --propagate` needs in order to fill in the frames without labels.
    whole = open_whole(dataclasses.replace(request, partly_labelled=True))
    source = selected_frames(whole, request, listing_scenes).each(refuse_cut_scenes)
    return with_poses(source, settings, replacing, request.threads or usable_cpus())
