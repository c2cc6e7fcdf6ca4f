"""MurmurHash3, and `hash64`."""

import math
import struct
from functools import cache
from typing import Any

import pyarrow as pa

from .tree import Tree, each_valid


def _rotated(word: int, bits: int) -> int:
    word %= 2**32
    return (word << bits | word >> (32 - bits)) % 2**32


@cache
def murmur3(data: bytes) -> int:
    state = 0
    for start in range(0, len(data), 4):
        block = data[start : start + 4]
        state ^= _rotated(int.from_bytes(block, "little") * 0xCC9E2D51, 15) * 0x1B873593 % 2**32
        if len(block) == 4:
            state = (_rotated(state, 13) * 5 + 0xE6546B64) % 2**32
    state ^= len(data)
    state = (state ^ state >> 16) * 0x85EBCA6B % 2**32
    state = (state ^ state >> 13) * 0xC2B2AE35 % 2**32
    return state ^ state >> 16


def fmix64(word: int) -> int:
    word %= 2**64
    for multiplier in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
        word = (word ^ word >> 33) * multiplier % 2**64
    return word ^ word >> 33


def hash64(operand: Tree) -> Tree:
    def value(stored: Any) -> int:
        if isinstance(stored, bytes):
            return murmur3(stored)
        if isinstance(stored, float):
            (bits,) = struct.unpack("Q", struct.pack("d", stored + 0.0))
            return fmix64(0x7FF8000000000000 if math.isnan(stored) else bits)
        return fmix64(stored ^ fmix64(stored >> 64) if operand.family == "decimal" else stored)

    return each_valid(pa.uint64(), value, operand)
