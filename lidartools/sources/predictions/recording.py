"""What a source's header records of the predictions that were joined to it."""

from collections.abc import Container
from pathlib import Path

from lidartools.core.source import Source
from lidartools.sources import identity
from lidartools.sources.predictions.joins import MAIN, Role
from lidartools.sources.predictions.output import Output
from lidartools.sources.request import Request


def recording(
    source: Source, outputs: list[Output], scenes: Container[str], role: Role, request: Request
) -> Source:
    """With the model that made the predictions, the files read, and what tells them from others.

    `scenes` are the predicted ones that will be read.
    """
    partners = {key: frame for output in outputs for key, frame in output.frames.items()}
    header = source.header
    layers = dict(header.layers)
    if role is MAIN:
        layers.pop("model", None)
        layers |= {k: v for out in outputs for k, v in out.header.layers.items() if k == "model"}
    read = [path for output in outputs for path in output.header.inputs]
    # No output ends in .label, and a list of them all would be long.
    read += [str(Path(f.file).absolute()) for f in partners.values() if f.file[-6:] != ".label"]
    digests = header.digests
    if header.shard or (request.shard and not request.one_run):
        whose = role.names["prediction"].replace("_", " ")
        files = {
            f"the {whose}s {'/'.join(key)}{Path(f.file).suffix}": (f.file, f)
            for key, f in partners.items()
            if header.shard or key[0] in scenes
        }
        stored = {
            f"{whose} file's {k}": v
            for out in outputs
            for k, v in out.header.digests.items()
            if not out.header.shard
        }
        digests = digests | stored | identity.digest_files({} if stored else files)
    if header.shard:
        # The stage that took the shard knew nothing of these predictions.
        digests = digests | identity.digest_outputs(partners, role.names["prediction"])
    return source.with_header(layers=layers, inputs=(*header.inputs, *read), digests=digests)
