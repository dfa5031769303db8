"""What each form and resolution loses: the true labels sent through it and back."""

import json
import shlex

from benchmarks.data import Inputs
from benchmarks.measure import heading, row, shell

FORMS = [
    *(
        (f"project-range --width {width}", method)
        for width in (512, 1024, 2048)
        for method in ("pixel", "nearest", "knn")
    ),
    ("project-range --rows beams", "pixel"),
    ("project-range --rows ring", "pixel"),
    *((f"voxelize --size {size}", "") for size in (0.05, 0.1, 0.5)),
    ("voxelize --grid cylindrical", ""),
    ("voxelize --grid polar", ""),
    ("project-bev", ""),
    ("project-bev --grid polar", ""),
    *(
        (f"sample --method {method} --points {points}", "")
        for points in (4096, 16384)
        for method in ("random", "farthest", "inverse-density")
    ),
]


def run(inputs: Inputs) -> None:
    heading("form", "way back", "mIoU of classes present", "accuracy")
    for form, method in FORMS:
        line = (
            f"lidartools {form} {shlex.quote(str(inputs.scans))} --split valid | "
            f"lidartools unproject --truth {method and '--method ' + method} | "
            "lidartools evaluate --format json"
        )
        scores = json.loads(shell(line, inputs.scratch).output)
        row(f"`{form}`", method, f"{scores['miou_present']:.3f}", f"{scores['accuracy']:.3f}")
