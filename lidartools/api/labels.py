"""`labels`: label sets and their maps."""

from pathlib import Path

from lidartools.api.result import Result
from lidartools.core import document
from lidartools.core.label_files import load_label_set
from lidartools.ops import label_tables


def labels(name: str | Path | None = None, *, into: str | Path | None = None) -> Result:
    """The built-in label sets; or one, and what its maps or one `into` another merge and drop."""
    known = document.built_in("label_sets")
    if name is None:
        return Result(label_tables.overview(list(map(load_label_set, known))))
    label_set = load_label_set(name)
    targets = [into] if into else [target for target in label_set.maps if target in known]
    inputs = [Path(path) for path in (name, into) if path]
    return Result(label_tables.detail(label_set, list(map(load_label_set, targets))), inputs=inputs)
