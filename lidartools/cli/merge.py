from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options
from lidartools.core.errors import UsageError


@options.command("merge")
@click.argument("shards", nargs=-1, metavar="[SHARD]...")
@click.option("--compress", is_flag=True, help="Compress merged frames with gzip.")
@options.threads
@options.writes_result
def command(
    shards: tuple[str, ...],
    shown: str | None,
    outputs: tuple[str, ...],
    whole: bool,
    figure: str | None,
    compress: bool,
    **settings: Any,
) -> None:
    """Join the shards of one run, results or frames, in any order.

    \b
    Example:
      lidartools merge part-*.h5 -o description.h5
    """
    deliver.check_all(whole, shown, outputs)
    merged = lidartools.merge(*shards, **settings)
    if isinstance(merged, lidartools.Result):
        if compress:
            raise UsageError(
                "--compress is for frames, and these shards hold results. Leave it out."
            )
        merged.save(*outputs, figure=figure, all=whole)
        chained = merged["kind"] == "description" and not whole and deliver.into_pipe()
        deliver.show(merged, shown or ("json" if chained else None), whole)
    elif shown or whole or figure or len(outputs) > 1:
        raise UsageError(
            "these shards hold frames, which take one -o and no --format, --all or --figure"
        )
    else:
        merged.save(outputs[0] if outputs and outputs[0] != "-" else None, compress=compress)
