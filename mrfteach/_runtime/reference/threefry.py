"""Threefry-4x64 with 13 rounds (Salmon, Moraes, Dror and Shaw, 2011): it scrambles a counter under a key."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

type Words = NDArray[np.uint64]

ROTATIONS = ((14, 16), (52, 57), (23, 40), (5, 37), (25, 33), (46, 12), (58, 22), (32, 32))
PARITY = 0x1BD11BDAA9FC1A22


def mix(a: Words, b: Words, rotation: int) -> tuple[Words, Words]:
    """Add, rotate, xor."""
    a = a + b
    return a, (b << np.uint64(rotation) | b >> np.uint64(64 - rotation)) ^ a


def _scramble(counter: Words, key: Sequence[int]) -> Words:
    """Four random words for each row of four counter words."""
    keys = [*key, PARITY ^ key[0] ^ key[1] ^ key[2] ^ key[3]]
    x = list(counter.T)
    for turn in range(13):
        if turn % 4 == 0:
            x = [x[i] + keys[(turn // 4 + i) % 5] for i in range(4)]
            x[3] += turn // 4
        x[0], x[1] = mix(x[0], x[1], ROTATIONS[turn % 8][0])
        x[2], x[3] = mix(x[2], x[3], ROTATIONS[turn % 8][1])
        x[1], x[3] = x[3], x[1]
    return np.stack([x[0], x[3], x[2], x[1]], axis=1)  # undo the last swap


def words(key: tuple[int, int], step: int, channel: int, first: int, count: int) -> Words:
    """Word p is number p mod 4 of the block whose counter is (p // 4, step, channel, 0)."""
    blocks = np.arange(first // 4, (first + count + 3) // 4)
    counter = np.zeros((len(blocks), 4), np.uint64)
    counter[:, 0], counter[:, 1], counter[:, 2] = blocks, step, channel
    return _scramble(counter, (*key, 0, 0)).ravel()[first % 4 :][:count]


def uniforms(key: tuple[int, int], step: int, channel: int, first: int, count: int) -> NDArray[np.float64]:
    """Uniform p is (h + ½) / 2³², where h is the low half of word p // 2 for even p, and its high half for odd p."""
    whole = words(key, step, channel, first // 2, count // 2 + 1)
    halves = np.stack([whole & 0xFFFFFFFF, whole >> 32], axis=1).ravel()
    return (halves[first % 2 :][:count] + 0.5) / 2**32
