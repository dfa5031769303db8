"""Compiled vectors do what NumPy does, on this processor and on one without its instructions."""

import sys

import numba
import numpy as np
from support import shell

import lidartools.kernels.vector_code  # noqa: F401 (it registers the vectors with Numba)
from lidartools.kernels import vectors

ORDER = (3, 3, 0, 15, 7)


def use_everything(floats, codes, out):
    x, y, z = vectors.split(vectors.load(floats, 1, 48), 3)
    vectors.prefetch(floats, 10**9)
    length = vectors.sqrt(x * x + y * y) / (abs(z) + 0.1)
    vectors.store(out, 0, vectors.cast(vectors.where(x != x, -1, 2 - length), np.float64))
    whole = vectors.cast(vectors.floor(vectors.where(y < z, y, 0) * 9), np.int32)
    out[16], out[17], out[18] = whole[3], vectors.count(whole <= -2), vectors.count(x >= y)
    vectors.store(out, 19, vectors.cast(vectors.shuffle(z, ORDER), np.float64))

    small = vectors.load(codes, 3, 64)
    word = vectors.bits((small > 140) | (small == 7))
    chosen = vectors.where(vectors.from_bits(word), small ^ 9, vectors.full(np.uint8(200), 64))
    entries = vectors.look_up(floats, 5, vectors.cast(chosen >> 3 & 31, np.int32))
    vectors.store(out, 24, vectors.cast(entries, np.float64))
    out[88], out[89] = vectors.lowest_bit(word), vectors.reinterpret(y, np.int32)[2]


def test_vectors_follow_numpy():
    compiled = numba.njit(use_everything)
    for seed in range(20):
        random = np.random.default_rng(seed)
        floats = random.normal(size=49).astype(np.float32)
        floats[random.integers(0, 49, 4)] = np.nan
        codes, (found, expected) = random.integers(0, 256, 67, np.uint8), np.zeros((2, 90))
        compiled(floats, codes, found)
        use_everything(floats, codes, expected)
        np.testing.assert_array_equal(found, expected)


def test_they_do_on_the_plainest_processor():
    plain = {"NUMBA_CPU_NAME": "generic", "PYTHONPATH": ":".join(sys.path)}
    shell(f"{sys.executable} {__file__}", env=plain)


if __name__ == "__main__":
    test_vectors_follow_numpy()
