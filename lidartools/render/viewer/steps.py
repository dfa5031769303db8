"""A page that a person answers step by step, and that saves a CSV file. `js/stepper.js` runs it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from lidartools.core.errors import printable
from lidartools.core.labels import LabelSet
from lidartools.formats.sheets import SKIPPED, as_cell
from lidartools.render.viewer.packing import Record, visible
from lidartools.render.viewer.page import whole_page


def steps_page(
    title: str,
    module: str,
    records: Sequence[Record],
    steps: Sequence[Mapping[str, Any]],
    label_set: LabelSet,
    settings: Mapping[str, Any],
) -> str:
    """The script and the style of the name `module` make the page what it is."""
    shared = {
        "steps": steps,
        # A browser keeps the answers under this, so other steps never inherit them.
        "digest": hashlib.sha256(json.dumps([steps, label_set.names]).encode()).hexdigest()[:32],
        "skipped": SKIPPED,
        "classes": [
            {"name": printable(c.name), "cell": as_cell(c.name), "color": visible(c.color)}
            for c in label_set.classes
        ],
    }
    styles = ("viewer.css", "steps.css", f"{module}.css")
    return whole_page(title, records, f"{module}.js", {**shared, **settings}, styles)
