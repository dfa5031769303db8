from pathlib import Path

import click

import lidartools
from lidartools.cli import deliver, options
from lidartools.core.errors import UsageError


@options.command("report")
@click.argument("results", nargs=-1, metavar="[RESULT]...")
@click.option("--title", help="The page's heading.")
@options.writes_result
def command(
    results: tuple[str, ...],
    title: str | None,
    shown: str | None,
    whole: bool,
    figure: str | None,
    outputs: tuple[str, ...],
) -> None:
    """Make one self-contained page from saved results.

    Given one result, it can instead print it again, or save it in any other form.

    \b
    Examples:
      lidartools report description.h5 distances.h5 scores.h5 -o report.html
      lidartools report scores.h5 --figure confusion -o confusion.pdf
      lidartools report scores.h5 --all
    """
    from lidartools.api.report import only_result
    from lidartools.api.result import check_outputs

    one_page = len(outputs) == 1 and outputs[0].lower().endswith((".html", ".htm"))
    if one_page and not (shown or whole or figure):
        lidartools.report(*results, output=outputs[0], **deliver.stated({"title": title}))
        return
    if title is not None:
        raise UsageError("--title is for a page. Give -o FILE.html, and no other output.")
    check_outputs(list(map(Path, outputs)), results, figure)
    deliver.check_all(whole, shown, outputs)
    saved = only_result(*results)
    saved.save(*outputs, figure=figure, all=whole)
    if shown or whole or not outputs:
        deliver.show(saved, shown, whole)
