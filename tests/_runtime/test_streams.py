import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrfteach._runtime.reference.threefry import _scramble
from mrfteach._runtime.streams import Stream
from tests.support import follows, seeds

ONES = "ffffffffffffffff " * 4
# Counter, key and output of threefry4x64 with 13 rounds, from Random123's kat_vectors.
PUBLISHED = [
    ("0 0 0 0", "0 0 0 0", "4071fabee1dc8e05 02ed3113695c9c62 397311b5b89f9d49 e21292c3258024bc"),
    (ONES, ONES, "7eaed935479722b5 90994358c429f31c 496381083e07a75b 627ed0d746821121"),
    (
        "243f6a8885a308d3 13198a2e03707344 a4093822299f31d0 082efa98ec4e6c89",
        "452821e638d01377 be5466cf34e90c6c c0ac29b7c97c50dd 3f84d5b5b5470917",
        "4361288ef9c1900c 8717291521782833 0d19db18c20cf47e a0b41d63ac8581e5",
    ),
]


@pytest.mark.parametrize("vector", PUBLISHED)
def test_published_vectors(vector):
    counter, key, expected = ([int(word, 16) for word in part.split()] for part in vector)
    assert _scramble(np.array([counter], np.uint64), key)[0].tolist() == expected


@given(seeds, st.integers(0, 2**40), st.integers(0, 9), st.integers(0, 2**35), st.integers(0, 2500))
def test_backends_give_the_same_numbers(seed, step, channel, first, count):
    fast, reference = Stream.from_rng(seed, "fast"), Stream.from_rng(seed, "reference")
    for kind in Stream.words, Stream.uniforms:
        numbers = kind(fast, step, count, channel, first)
        assert len(numbers) == count
        np.testing.assert_array_equal(numbers, kind(reference, step, count, channel, first))


def test_uniforms_are_the_midpoints_of_half_words_wherever_a_run_ends(backend):
    stream = Stream.from_rng(2, backend)
    for count in range(140):  # each length has a step of its own, so that stale scratch cannot pass for it
        halves = np.stack(np.divmod(stream.words(count, 80), 2**32)[::-1], axis=1).ravel()
        stream.words(999, 80)
        np.testing.assert_array_equal(stream.uniforms(count, count, first=3), (halves[3:][:count] + 0.5) / 2**32)


def test_a_number_depends_on_its_position_alone(backend):
    stream = Stream.from_rng(0, backend)
    np.testing.assert_array_equal(stream.uniforms(3, 1500)[701:1400], stream.uniforms(3, 699, first=701))


def test_neighbors_steps_and_channels_are_independent(backend):
    stream, n = Stream.from_rng(1, backend), 40_000
    u = stream.uniforms(0, n)

    def independent(a, b):
        return follows(8 * (8 * a).astype(int) + (8 * b).astype(int), np.full(64, 1 / 64))

    assert independent(u[::2], u[1::2])
    assert independent(u, stream.uniforms(1, n))
    assert independent(u, stream.uniforms(0, n, channel=1))
    assert not independent(u, stream.uniforms(1, n) ** 1.1)


def test_a_generator_moves_on_and_a_seed_does_not():
    rng = np.random.default_rng(0)
    assert Stream.from_rng(rng) == Stream.from_rng(0) != Stream.from_rng(rng)


@pytest.mark.parametrize("rng", [-1, 0.5, "seed"])
def test_bad_rng(rng):
    with pytest.raises(ValueError, match="rng must be"):
        Stream.from_rng(rng)
