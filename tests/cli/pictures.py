"""Writes and reads small PNG files, without libpng."""

import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIGNATURE = b"\x89PNG\r\n\x1a\n"
KINDS = {1: 0, 2: 4, 3: 2, 4: 6}
"""The colour type for each number of channels."""
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]


def chunk(name: bytes, data: bytes = b"") -> bytes:
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def header(width: int, height: int, bits: int = 8, kind: int = 6, interlaced: bool = False) -> bytes:
    return SIGNATURE + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, kind, 0, 0, interlaced))


def encode(samples: NDArray[Any], bits: int = 8, interlaced: bool = False, chunks: bytes = b"") -> bytes:
    height, width, channels = samples.shape
    data = b""
    for y, x, down, across in ADAM7 if interlaced else [(0, 0, 1, 1)]:
        for row in samples[y::down, x::across] if x < width else []:
            data += b"\0" + np.packbits(row.reshape(-1, 1) >> np.arange(bits)[::-1] & 1).tobytes()
    kind = 3 if b"PLTE" in chunks else KINDS[channels]
    return (
        header(width, height, bits, kind, interlaced)
        + chunks
        + chunk(b"IDAT", zlib.compress(data))
        + chunk(b"IEND")
    )


def decode(path: str | Path) -> NDArray[Any]:
    """For 8 or 16 bits, with no palette and no interlacing."""
    rest, data = Path(path).read_bytes()[8:], b""
    width, height, bits, kind = struct.unpack(">IIBB", rest[8:18])
    while rest:
        size = int.from_bytes(rest[:4], "big")
        data += rest[8 : 8 + size] if rest[4:8] == b"IDAT" else b""
        rest = rest[12 + size :]
    step = {kind: channels for channels, kind in KINDS.items()}[kind] * bits // 8
    rows = [[0] * (step + width * step)]
    for method, *deltas in np.frombuffer(zlib.decompress(data), "u1").reshape(height, -1).tolist():
        row = [0] * step
        for delta, up, corner in zip(deltas, rows[-1][step:], rows[-1], strict=False):
            left = row[-step]
            paeth = min((abs(left + up - corner - x), i, x) for i, x in enumerate((left, up, corner)))[2]
            row.append((delta + (0, left, up, (left + up) // 2, paeth)[method]) % 256)
        rows.append(row)
    samples = np.array(rows, "u1")[1:, step:].copy().view(f">u{bits // 8}")
    return samples.reshape(height, width, -1)
