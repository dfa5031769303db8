"""Holding a pipe in a temporary file, for work that needs more than one pass in order."""

import tempfile

from lidartools.core.source import Source


def with_random_access(source: Source) -> Source:
    """A source whose frames open in any order and any number of times. A pipe goes to TMPDIR."""
    if not source.streamed:
        return source
    from lidartools.store import file, frames, pipe

    inputs: dict[str, None] = {}

    def noting_inputs(part: Source) -> Source:
        inputs.update(dict.fromkeys(part.header.inputs))
        return part

    try:
        spool = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as its frames)
        frames.write_frames(source.each(noting_inputs), spool)
    except OSError as error:
        raise pipe.spool_error("the input", error) from None
    return frames.read_frames(file.Stored.open(spool, "the input")).with_header(
        inputs=tuple(inputs)
    )
