"""Print Tables II and III from descriptions in JSON, beside the values that Gao et al. publish."""

import json
import sys
from itertools import accumulate
from pathlib import Path
from typing import Any

#: Labelled frames in the whole dataset, and the tables' rows.
PUBLISHED: dict[str, dict[str, Any]] = {
    "semantic3d": {
        "frames": 15,
        "points": "1344M 1740M 1861M 1921M 69.62% 90.12% 96.39% 99.52%",
        "voxels": "33K 240K 472K 663K 4.56% 33.19% 65.37% 91.77%",
        "dynamic": "- - - 1.17% - -",
    },
    "semantickitti": {
        "frames": 23201,
        "points": "1567M 2397M 2503M 2505M 62.54% 95.71% 99.94% 99.99%",
        "voxels": "30M 120M 161M 162M 18.37% 74.39% 99.51% 99.92%",
        "dynamic": "10.09 0.63 0.18 3.47% 0.05% 0.02%",
    },
    "semanticposs": {
        "frames": 2988,
        "points": "40M 153M 183M 193M 20.77% 78.42% 94.12% 98.91%",
        "voxels": "2M 23M 37M 43M 5.41% 51.08% 82.01% 96.18%",
        "dynamic": "15.02 8.29 2.57 4.28% 1.20% 0.29%",
    },
}
DYNAMIC = ("vehicle", "person", "rider")


def line(name: str, cells: list[str]) -> None:
    print(f"{name:<14}" + "".join(f"{cell:>8}" for cell in cells))


def short(count: int) -> str:
    return f"{count / 1e6:.0f}M" if count >= 1e7 else f"{count / 1e3:.0f}K"


def show(name: str, description: dict[str, Any]) -> None:
    published, total = PUBLISHED[name], description["total"]
    frames = sum(scene["frames"] for scene in description["scenes"].values() if scene["points"])
    print(f"\n{name}: {frames:,} labelled frames")
    if frames < published["frames"]:
        print(
            f"These {frames:,} frames are not the dataset, which has {published['frames']:,}.\n"
            "Their counts cannot match, and their shares describe the sample alone."
        )
    for kind in ("points", "voxels"):
        within = list(accumulate(total["range"][kind]))[:4]
        line(f"II, {kind}", ["<10 m", "<30 m", "<50 m", "<70 m"] * 2)
        line("  ours", [*map(short, within), *(f"{count / total[kind]:.2%}" for count in within)])
        line("  published", published[kind].split())

    per_frame = total["instances_per_frame"]
    line("III", [*DYNAMIC, *DYNAMIC])
    counts = [f"{per_frame[key]:.2f}" if per_frame else "-" for key in DYNAMIC]
    line("  ours", [*counts, *(f"{total['descriptor'][key]:.2%}" for key in DYNAMIC)])
    line("  published", published["dynamic"].split())


print("Table II: labelled data within each range.")
print("Table III: instances per frame, and shares by voxel.")
print("The label set is a reconstruction, so some difference is to be expected.")
for path in map(Path, sys.argv[1:]):
    show(path.stem, json.loads(path.read_text()))
