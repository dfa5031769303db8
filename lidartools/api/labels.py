"""`labels`: label sets and their maps."""

import os
from pathlib import Path

from lidartools.api.options import File, public
from lidartools.api.result import Result
from lidartools.core import document
from lidartools.core.errors import UsageError
from lidartools.core.label_files import load_label_set
from lidartools.ops import label_tables
from lidartools.ops.label_tables import LabelSetDetail, LabelSets


@public
def labels(
    name: File | None = None, *, into: File | None = None
) -> Result[LabelSets | LabelSetDetail]:
    """The built-in label sets; or one, and what its maps or one `into` another merge and drop."""
    known = document.built_in("label_sets")
    if name is None:
        if into is not None:
            raise UsageError(f"--into needs the label set to map, as in: labels NAME --into {into}")
        return Result(label_tables.overview(list(map(load_label_set, known))))
    label_set = load_label_set(os.fspath(name))
    targets = (
        [os.fspath(into)] if into else [target for target in label_set.maps if target in known]
    )
    inputs = [Path(path) for path in (name, into) if path]
    return Result(label_tables.detail(label_set, list(map(load_label_set, targets))), inputs=inputs)
