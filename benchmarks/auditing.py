"""How many planted errors `audit` finds, and how fast it compares neighbouring frames.

`python -m benchmarks auditing` measures the speed. For real drives and the planted errors, run
`python -m benchmarks.auditing SEMANTICKITTI`, which takes the first ten frames of sequences 00 to
10. The settings were chosen on sequences 00 to 04, with seeds below 10.
"""

import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

import lidartools
from benchmarks import auditing_errors as errors
from benchmarks.auditing_errors import Labels, Planted
from benchmarks.data import Inputs
from benchmarks.measure import agree, heading, row, shell
from lidartools.core.point_sets import rows_of
from lidartools.ops.audit.points import Located
from lidartools.ops.audit.summary import located

_TUNED_ON = ("00", "01", "02", "03", "04")
_SCENES = ",".join(f"{number:02d}" for number in range(11))
_LISTED = 60
_LENGTHS = (1000, 2000)


def run(inputs: Inputs) -> None:
    speed(inputs.scans, inputs.scratch, _LENGTHS)


def speed(scans: Path, scratch: Path, lengths: tuple[int, ...]) -> None:
    heading("scans", "scans a second, `--evidence neighbours,frames -j 2`", "peak memory")
    line = "lidartools audit drive --evidence neighbours,frames -j 2 --format json"
    for number, length in enumerate((4, *lengths)):
        _to_and_fro(scans, scratch / "drive", length)
        done = shell(line, scratch)
        found = json.loads(done.output)
        agree(found["frames"] == length and not found["suspect_frames"], "clean frames are sound")
        # The first run compiles the kernels.
        if number:
            row(f"{length:,}", f"{length / done.seconds:.0f}", f"{done.megabytes:.0f} MB")


def _to_and_fro(scans: Path, root: Path, length: int) -> None:
    """A drive of any length, which goes back and forth through the first scans of a real one."""
    old = min((scans / "sequences").iterdir())
    new = root / "sequences" / "00"
    shutil.rmtree(root, ignore_errors=True)
    names = sorted(path.stem for path in (old / "labels").iterdir())[:10]
    order = np.resize([*names, *names[-2:0:-1]], length)
    for kind, ending in (("velodyne", "bin"), ("labels", "label")):
        (new / kind).mkdir(parents=True)
        for number, name in enumerate(order):
            (new / kind / f"{number:06d}.{ending}").symlink_to(old / kind / f"{name}.{ending}")
    poses = (old / "poses.txt").read_text().splitlines()
    (new / "poses.txt").write_text("".join(f"{poses[int(name)]}\n" for name in order))
    shutil.copy(old / "calib.txt", new)


class _Outcome(NamedTuple):
    """What became of one planted object."""

    planted: Planted
    found: bool
    #: Whether its true class was suggested, and how many of its wrong points the suspect holds.
    named: bool = False
    points: int = 0


def _outcome(one: Planted, every: list[Planted], suspects: list[Located], true: str) -> _Outcome:
    """It is found by a suspect that in some frame holds half of it, and is half planted points."""
    for suspect in suspects:
        if suspect.suspect["scene"] != one.scene:
            continue
        found, points = False, 0
        for frame, rows in one.rows.items():
            if runs := [each.runs for each in suspect.point_sets if each.frame == frame]:
                held = rows_of(np.concatenate(runs))
                wrong = [p.rows[frame] for p in every if p.scene == one.scene and frame in p.rows]
                shared = np.isin(rows, held)
                found |= shared.mean() >= 0.5 and np.isin(held, np.concatenate(wrong)).mean() >= 0.5
                points += int(shared.sum())
        if found:
            return _Outcome(one, True, suspect.suspect["suggested"] == true, points)
    return _Outcome(one, False)


def _outcomes(result: lidartools.Result, planted: list[Planted]) -> list[_Outcome]:
    assert result.tally
    suspects, label_set = located(result.tally)[:_LISTED], result.header.label_set
    return [_outcome(one, planted, suspects, label_set.names_of(one.was)[-1]) for one in planted]


def _object_row(errors_planted: str, outcomes: list[_Outcome]) -> None:
    def share(among: list[_Outcome]) -> str:
        return f"{sum(outcome.found for outcome in among)} of {len(among)}"

    found = [outcome for outcome in outcomes if outcome.found]
    wrong = sum(len(rows) for outcome in found for rows in outcome.planted.rows.values())
    row(
        errors_planted,
        share(outcomes),
        share([o for o in outcomes if o.planted.scene not in _TUNED_ON]),
        share([o for o in outcomes if o.planted.was >= errors.FIRST_MOVING]),
        f"{sum(outcome.named for outcome in found)} of {len(found)}",
        f"{sum(outcome.points for outcome in found) / max(wrong, 1):.1%}",
    )


def accuracy(true: Labels, audit: Callable[[Labels], lidartools.Result], seeds: list[int]) -> None:
    heading(
        "wrong in", f"among the first {_LISTED}", "in drives not tuned on", "moving",
        "true class suggested", "their points held",
    )  # fmt: skip
    for every_frame, words in ((False, "one frame, no instances"), (True, "every frame")):
        for seed in seeds:
            labels, planted = errors.wrong_objects(true, seed, every_frame)
            _object_row(f"{words}, seed {seed}", _outcomes(audit(labels), planted))
    print()
    heading("seed", "spoiled frames", "among the first five", "frames listed", "suspects in them")
    for seed in seeds:
        labels, spoiled = errors.spoiled_frames(true, seed)
        result = audit(labels)
        listed = [(each["scene"], each["frame"]) for each in result["suspect_frames"]]
        row(
            str(seed),
            ", ".join(f"{scene}/{frame} {way}" for (scene, frame), way in spoiled.items()),
            f"{len(spoiled.keys() & listed[:5])} of {len(spoiled)}",
            str(len(listed)),
            str(sum((each["scene"], each["frame"]) in spoiled for each in result["suspects"])),
        )


@click.command()
@click.argument("dataset", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--scenes", default=_SCENES, help="The sequences to plant errors in.")
@click.option("--seed", "seeds", type=int, multiple=True, default=[100], help="Repeatable.")
@click.option("--evidence", default="", help="As audit takes it.")
@click.option("--speed", "timed", is_flag=True, help="Measure the speed instead.")
def main(dataset: Path, scenes: str, seeds: tuple[int, ...], evidence: str, timed: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch:

        def audit(labels: Labels) -> lidartools.Result:
            copy = errors.write_copy(dataset, labels, Path(scratch) / "planted")
            return lidartools.audit(copy, evidence=evidence or ())

        if timed:
            speed(dataset, Path(scratch), _LENGTHS)
        else:
            accuracy(errors.read_labels(dataset, scenes.split(",")), audit, list(seeds))


if __name__ == "__main__":
    main()
