"""Draws quality against answers as quality.png, and lists it in quality.csv.

Usage: quality.py OUT ROUNDS FOLDER..., for the files that the Makefile has left in OUT.
"""

import csv
import json
import sys
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.stats import binomtest

from lidartools.formats.answers import read_rows
from lidartools.formats.sheets import SKIPPED

TITLES = {"accuracy": "Accuracy of the labels", "miou": "mIoU of the labels"}


def curve(out: Path, folder: str, rounds: int) -> list[dict]:
    points, answers = [], 0
    for number in range(1, rounds + 1):
        rows = read_rows(out / folder / f"round{number}.csv")
        answers += sum(row.answer != SKIPPED for row in rows)
        scores = json.loads((out / "scores" / f"{folder}-{number}.json").read_text("utf-8"))
        found = {key: scores[key] for key in (*TITLES, "checks") if key in scores}
        points.append({"method": folder, "round": number, "answers": answers, **found})
    return points


def draw(curves: dict[str, list[dict]], path: Path) -> None:
    first = next(iter(curves.values()))[0]
    scores = [score for score in TITLES if score in first]
    checks = first.get("checks")
    figure = Figure(figsize=(1 + 4 * len(scores), 3.6), layout="constrained")
    for score, axes in zip(scores, figure.subplots(1, len(scores), squeeze=False)[0], strict=True):
        for method, points in curves.items():
            answers = [point["answers"] for point in points]
            axes.plot(answers, [point[score] for point in points], "o-", label=method)
            if checks:
                tests = [binomtest(round(point[score] * checks), checks) for point in points]
                lows, highs = zip(*(test.proportion_ci() for test in tests), strict=True)
                axes.vlines(answers, lows, highs)
        axes.set(title=TITLES[score], xlabel="answers", xlim=(0, None))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
    if checks:
        basis = f"Against {checks} answers to random questions, with 95% intervals."
    else:
        basis = "The answers are simulated from the frames' own labels."
        axes.legend()
    figure.supxlabel(basis, fontsize="small")
    figure.savefig(path, dpi=150)


def main() -> None:
    out, rounds, folders = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
    curves = {folder: curve(out, folder, rounds) for folder in folders}
    rows = [point for points in curves.values() for point in points]
    with (out / "quality.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    draw(curves, out / "quality.png")


if __name__ == "__main__":
    main()
