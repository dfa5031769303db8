"""`augment`: new frames from recorded ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Unpack

from lidartools.api.epoch import Epoch
from lidartools.api.frames import Frames
from lidartools.api.options import FrameOptions, Names, public
from lidartools.api.pasting import Pasting
from lidartools.core.errors import UsageError, listed, log
from lidartools.core.source import Source
from lidartools.ops.augment.frames import Augment
from lidartools.ops.augment.options import Changes
from lidartools.ops.augment.splits import HELD_OUT, split_of
from lidartools.sources.opening import open_whole, selected_frames
from lidartools.sources.request import Input, Request
from lidartools.sources.selection import asked_for, take_shard
from lidartools.sources.spooling import with_random_access

#: Frames are listed before any is made.
MOST_COPIES = 1000


@public
def augment(
    *sources: Input,
    rotate: bool | float | Sequence[float] = False,
    flip: bool | str = False,
    scale: bool | float | Sequence[float] = False,
    jitter: bool | float = False,
    dropout: bool | float = False,
    blend: str | None = None,
    paste: Names | None = None,
    paste_from: Input | None = None,
    beams: int | None = None,
    corrupt: str | None = None,
    copies: int = 1,
    seed: int = 0,
    **options: Unpack[FrameOptions],
) -> Frames:
    """New frames, drawn by frame, `seed` and the epoch that `set_epoch` gives the result.

    True stands for an option without a value: `rotate=True` is --rotate.
    """
    changes = Changes.of(rotate, flip, scale, jitter, dropout, blend, beams, corrupt)
    if paste is None and paste_from is not None:
        raise UsageError("--paste-from does nothing without --paste")
    if changes.is_empty and paste is None:
        raise UsageError(
            "say how to change the frames: --rotate, --flip, --scale, --jitter, --dropout, "
            "--blend, --paste, --beams or --corrupt"
        )
    if not 1 <= copies <= MOST_COPIES or seed < 0:
        raise UsageError(f"--copies takes 1 to {MOST_COPIES:,}, and --seed a number from 0 up")
    pasting = None if paste is None else Pasting(paste, paste_from, seed)
    plan = _Augmentation(changes, pasting, copies, seed, Epoch())
    reads = () if paste_from is None else (paste_from,)
    request = Request.of(sources, options)
    return Frames(request, plan, reads, epoch=plan.epoch, repeatable=not (pasting or blend))


@dataclass(frozen=True)
class _Augmentation:
    changes: Changes
    pasting: Pasting | None
    copies: int
    seed: int
    epoch: Epoch

    def __call__(self, request: Request) -> Source:
        selected = self._selected(request)
        steps = self.changes.steps(selected)
        if self.pasting:
            steps = [self.pasting.step(selected, request), *steps]
            selected = selected.with_header(inputs=(*selected.header.inputs, *self.pasting.inputs))
        if self.copies > 1 and not any(step.random for step in steps):
            raise UsageError("these options draw nothing at random, so --copies would all be alike")
        self._refuse_same_beams(selected)
        if not asked_for(request) and any(step.random and not step.is_fault for step in steps):
            selected = _warning_of_held_out(selected)
        op = Augment(steps, self.seed, self.copies, self.epoch.get)
        return take_shard(op.apply(selected), request)

    def _selected(self, request: Request) -> Source:
        """Every shard's frames, since partners and objects come from them all."""
        # A later stage could no longer measure an unknown sensor from the changed points.
        request = replace(request, shard=None, needs_sensor=True)
        source = selected_frames(open_whole(request), request)
        borrows = bool(self.changes.blend or self.pasting)
        if borrows and source.header.shard:
            raise UsageError(
                "the input is a shard, and each shard would borrow points from other frames. "
                "Give --shard to augment itself."
            )
        # Frames from Python must be there to read again in the next epoch.
        is_pipe = any(target is None for _, target in request.inputs())
        return (
            source if is_pipe and self.copies == 1 and not borrows else with_random_access(source)
        )

    def _refuse_same_beams(self, selected: Source) -> None:
        heights = {sensor and sensor.height for sensor in selected.sensors}
        if self.changes.beams and heights == {self.changes.beams} and not selected.header.continues:
            raise UsageError(f"the scans have {self.changes.beams} beams already. Drop --beams.")


def _warning_of_held_out(selected: Source) -> Source:
    """Whoever augments a whole dataset has likely forgotten that it holds the test frames too."""
    splits: set[str] = set()

    def look(part: Source) -> Source:
        splits.update(map(split_of, part.frames))
        return part

    def warn() -> None:
        if "train" in splits and (held_out := sorted(splits & HELD_OUT)):
            log.warning(
                "the frames of split %s are augmented too, and are then no fair test. "
                "To leave them out, give --split train.",
                listed(held_out),
            )

    return selected.each(look).finally_checking(warn)
