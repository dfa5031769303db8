"""Damaged files give an error that names them, or the same numbers. Never other numbers."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from stream_parts import files_in
from support import error, run, shell, write_frame

import lidartools


def everything(path):
    if path.stem == "result":
        found = lidartools.load(path)
        return dict(found), dict(lidartools.Result.of(found.tally))
    return repr(
        [
            {key: np.asarray(v).tolist() if key in ("xyz", "pose") else v for key, v in f.items()}
            for f in lidartools.open(path)
        ]
    )


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    root = tmp_path_factory.mktemp("sound")
    random = np.random.default_rng(0)
    for frame in range(3):
        write_frame(
            root / "data",
            random.choice([10, 40, 70], 200),
            random.normal(size=(200, 3)),
            frame=frame,
        )
    shell(
        "lidartools voxelize data -o file.h5; lidartools convert file.h5 | cat > stream.h5",
        cwd=root,
    )
    shell("lidartools project-range data --height 4 --width 16 | cat > images.h5", cwd=root)
    run("convert", "file.h5", "--compress", "-o", "packed.h5", cwd=root)
    run("describe", "file.h5", "-o", "result.h5", cwd=root)
    return root


def spoil(content, random):
    kind, at = random.integers(4), random.integers(len(content))
    if kind == 0:
        return content[:at]
    if kind == 1:
        return content[:at] + bytes(len(content[at : at + 4096])) + content[at + 4096 :]
    if kind == 2:
        return content[:at] + content[at + random.integers(1, 64) :]
    return content[:at] + bytes([content[at] ^ 1 << random.integers(8)]) + content[at + 1 :]


@pytest.mark.parametrize("name", ["file.h5", "packed.h5", "stream.h5", "images.h5", "result.h5"])
def test_seeded_damage(originals, name):
    content, sound = (originals / name).read_bytes(), everything(originals / name)
    random, refused = np.random.default_rng(1), 0
    for trial in range(200):
        path = Path(str(trial), name)
        path.parent.mkdir()
        path.write_bytes(spoil(content, random))
        try:
            assert everything(path) == sound, trial
        except lidartools.DataError as refusal:
            assert name in str(refusal)
            refused += 1
    assert refused > 150


def test_a_zeroed_chunk_passes_fletcher32_but_not_us(originals):
    path = Path("file.h5")
    path.write_bytes((originals / path).read_bytes())
    with h5py.File(path) as file:
        chunk = file["points/label"].id.get_chunk_info(0)
    with path.open("r+b") as file:
        file.seek(chunk.byte_offset)
        file.write(bytes(chunk.size))
    with h5py.File(path) as file:
        assert not file["points/label"][()].any()
    assert "file.h5 is damaged in /points/label" in error("describe", path)
    assert "/points/label" in run("check", path, status=1).stdout


def test_a_stream_that_starts_anew_or_skips_a_part_is_an_error(originals):
    content = (originals / "stream.h5").read_bytes()
    header, part, trailer = (b"\x89HDF" + piece for piece in content.split(b"\x89HDF")[1:])
    for pieces, words in (
        ([header, part, content], "starts anew"),
        ([header, trailer], "damaged"),
        ([header, part], "ends early"),
        ([part, trailer], "not a complete"),
    ):
        Path("spliced").write_bytes(b"".join(pieces))
        assert words in shell("cat spliced | lidartools info", status=1).stderr


def test_every_byte_of_a_part_is_under_its_seal(originals):
    """Its superblock, its seal, its values, and the headers at its end."""
    header, part, trailer = files_in((originals / "images.h5").read_bytes())
    for at in (*range(128), *range(128, len(part), 397), len(part) - 1):
        spoilt = part[:at] + bytes([part[at] ^ 0x40]) + part[at + 1 :]
        Path("spoilt").write_bytes(header + spoilt + trailer)
        with pytest.raises(lidartools.DataError, match=r"spoilt .*(damaged|ends early)"):
            lidartools.info("spoilt")


def test_a_stage_passes_on_no_damage_even_in_a_column_that_it_does_not_read(originals):
    content = (originals / "images.h5").read_bytes()
    at = content.index(np.full(200, 0.5, np.float32).tobytes())
    Path("spoilt").write_bytes(content[:at] + b"\1" + content[at + 1 :])
    done = shell("lidartools unproject --truth < spoilt | lidartools info", status=1)
    assert "does not match its checksum" in done.stderr
    assert ("ends early" in done.stderr, done.stdout) == (True, "")
