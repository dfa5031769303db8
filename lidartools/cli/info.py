from typing import Any

import lidartools
from lidartools.cli import deliver, options


@options.command("info")
@options.sources
@options.reads_frames
@options.writes_result
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Say what any source or result holds.

    \b
    Example:
      lidartools info tile.laz --format json
    """
    deliver.result(lidartools.info, *sources, **settings)
