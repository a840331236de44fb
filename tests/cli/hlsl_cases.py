"""Inputs for each of the shaders, and what NumPy makes of them. Buffers are in Direct3D's layouts."""

import struct
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

SHADERS = Path(__file__).parent / "hlsl"
CASES = {}
"""For each shader's name, a function from a random generator and the size of a wave to its Case."""

f16, f32, i32, u32 = np.float16, np.float32, np.int32, np.uint32


@dataclass(frozen=True)
class Case:
    workgroups: tuple[int, int, int]
    inputs: dict
    expected: dict
    """Of the buffers that are written. Those that are not among the inputs start as zeros."""
    defines: dict = field(default_factory=dict)
    tolerance: float = 2e-5

    def buffers(self):
        zeros = {name: np.zeros_like(array) for name, array in self.expected.items()}
        return {name: bytearray(memoryview(data).tobytes()) for name, data in (zeros | self.inputs).items()}


def case(function):
    CASES[function.__name__] = function
    return function


def floats(rng, *shape, dtype=f32):
    return rng.uniform(-1, 1, shape).astype(dtype)


def records(**fields):
    """An array of structs with no padding."""
    result = np.empty(
        len(next(iter(fields.values()))),
        [(name, array.dtype, array.shape[1:]) for name, array in fields.items()],
    )
    for name, array in fields.items():
        result[name] = array
    return result


def rows_of(layout, *values):
    """A constant buffer, padded to whole rows."""
    packed = struct.pack("<" + layout, *values)
    return packed + bytes(-len(packed) % 16)


@case
def saxpy(rng, wave):
    x, y = floats(rng, 100), floats(rng, 100)
    return Case((2, 1, 1), {"cb": rows_of("fi", 2.5, -3), "x": x, "y": y}, {"y": y + 2.5 * x - 3 + 4})


@case
def particles(rng, wave):
    position, velocity, life = floats(rng, 200, 3), floats(rng, 200, 3), floats(rng, 200)
    gravity, normal = f32([0.5, -9, 1]), f32([1, 2, -2])
    moved = (velocity + gravity * 0.125) * f32([0.75, 1, 0.5])
    reached = position + moved * 0.125
    bounced = moved - 2 / 9 * np.outer(moved @ normal, normal)
    moved = np.where((reached @ normal < 0)[:, None], bounced, moved)
    inputs = {
        "Simulation": rows_of("3ff2f8x3fI", *gravity, 0.125, 0.25, 0.5, *normal, 200),
        "particles": records(position=position, velocity=velocity, life=life),
    }
    after = records(position=reached, velocity=moved, life=np.clip(life - 0.125, 0, 1))
    return Case((2, 1, 1), inputs, {"particles": after})


@case
def skinning(rng, wave):
    position, weights, indices = floats(rng, 64, 3), floats(rng, 64, 4), rng.integers(0, 5, (64, 4), np.uint8)
    projection, bones = floats(rng, 4, 4), floats(rng, 5, 3, 4)
    ones = np.ones((64, 1), f32)
    world = np.einsum("vi,virc,vc->vr", weights, bones[indices], np.hstack([position, ones]))
    inputs = {
        "Pose": projection.T.tobytes() + bones.tobytes(),
        "vertices": records(position=position, bones=indices, weights=weights),
    }
    return Case((2, 1, 1), inputs, {"clipPositions": np.hstack([world, ones]) @ projection})


@case
def cbuffer_packing(rng, wave):
    """Each word holds its own index, but for the flag."""
    packed = np.arange(56, dtype=f32)
    packed.view(u32)[54] = 1
    found = [0, 1, 4, 8, 12, 16, 17, 22, 33, 38, 40, 43, 52, 45, 1, 11, 1]
    return Case((1, 1, 1), {"Packed": packed, "Placed": np.arange(12, dtype=f32)}, {"found": f32(found)})


@case
def reduce(rng, wave):
    values = rng.integers(-1000, 1000, (5, 512), i32)
    return Case(
        (5, 1, 1), {"values": values}, {"results": values.max(1)}, {"GROUP_SIZE": 256, "OP": "OP_MAX"}
    )


@case
def wave_scan(rng, wave):
    data = rng.integers(0, 2**32, (3, 512), u32)
    return Case((3, 1, 1), {"data": data}, {"data": data.cumsum(1, u32) - data})


@case
def histogram(rng, wave):
    pixels = rng.integers(0, 256, 10_000, np.uint8)
    return Case((3, 1, 1), {"pixels": pixels}, {"histogram": np.bincount(pixels, minlength=256).astype(u32)})


@case
def wave_votes(rng, wave):
    values = rng.integers(-100, 100, 128, i32)
    votes = np.zeros((128, 8), np.int64)
    for start in range(0, 128, wave):
        ids = start + np.flatnonzero(values[start : start + wave] & 1)
        own = values[ids]
        for at in ids:
            ballot = sum(1 << int(lane) for lane in ids[own > 0] - start)
            votes[at, :4] = (own[ids < at] > 0).sum(), (own > 0).sum(), ballot, ids[0]
            votes[at, 4:] = own.min(), np.bitwise_xor.reduce(own), (own > 90).any(), (own > -90).all()
    return Case((2, 1, 1), {"values": values}, {"votes": votes.astype(u32)})


@case
def bitonic_sort(rng, wave):
    pairs = rng.permutation(1024).astype(u32).reshape(2, 256, 2)
    return Case((2, 1, 1), {"pairs": pairs}, {"pairs": np.stack([p[p[:, 0].argsort()] for p in pairs])})


@case
def matmul(rng, wave):
    a, b = floats(rng, 21, 13), floats(rng, 13, 30)
    return Case((4, 3, 1), {"Shape": rows_of("3I", 21, 30, 13), "A": a, "B": b}, {"C": a @ b})


@case
def half_matvec(rng, wave):
    weights, x = floats(rng, 64, 24, dtype=f16), floats(rng, 24, dtype=f16)
    y = np.clip((weights.astype(f32) @ x.astype(f32) + 0.25).astype(f16) * f16(1.5), -2, 3)
    inputs = {"epilogue": rows_of("3e2xf", 1.5, -2, 3, 0.25), "weights": weights, "x": x}
    return Case((2, 1, 1), inputs, {"y": y}, tolerance=2e-3)


@case
def audio_mix(rng, wave):
    a, b = rng.integers(-(2**15), 2**15, (2, 64, 2), np.int16)
    ticks = rng.integers(0, 2**16, 64, np.uint16)
    sums = np.clip(a.astype(i32) + b, -(2**15), 2**15 - 1).astype(np.int16)
    inputs = {"first": records(samples=a, ticks=ticks), "second": b}
    return Case((1, 1, 1), inputs, {"mixed": records(samples=sums, ticks=ticks + np.uint16(40000))})


@case
def quantized_dot(rng, wave):
    w, x = (
        records(scale=floats(rng, n) / 128, quants=rng.integers(-128, 128, (n, 16), np.int8)) for n in (96, 3)
    )
    real_w, real_x = (blocks["quants"] * blocks["scale"][:, None] for blocks in (w, x))
    return Case(
        (1, 1, 1), {"weights": w, "activations": x}, {"result": real_w.reshape(32, 48) @ real_x.ravel()}
    )


@case
def softmax(rng, wave):
    logits = 4 * floats(rng, 3, 150) - 200
    powers = np.exp(logits - logits.max(1, keepdims=True))
    inputs = {"Shape": rows_of("I", 150), "logits": logits}
    return Case((3, 1, 1), inputs, {"logits": powers / powers.sum(1, keepdims=True)})


@case
def layer_norm(rng, wave):
    rows = floats(rng, 4, 32) + 3
    normal = (rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + 1e-5)
    return Case((4, 1, 1), {"rows": rows}, {"rows": normal})


@case
def tone_map(rng, wave):
    image = rng.integers(0, 256, (8, 16, 4), np.uint8)
    rgb, alpha = image[..., :3] / 255, image[..., 3:] / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    color = linear @ np.array([[0.6, 0.3, 0.1], [0.1, 0.8, 0.1], [0, 0.2, 0.8]]).T
    color *= np.tile([0.5, 1, 2, 4], 2)[:, None, None]
    color = 0.25 * (color @ [0.2126, 0.7152, 0.0722])[..., None] + 0.75 * color
    t = np.clip(2 * alpha - 0.5, 0, 1)
    alpha = t * t * (3 - 2 * t) * (np.arange(16) >= 8)[:, None]
    graded = np.concatenate([(color / (1 + color))[..., ::-1], alpha], axis=-1)
    return Case((2, 1, 1), {"image": image}, {"graded": graded.astype(f32)})


@case
def hash_overloads(rng, wave):
    def pcg(v):
        state = v * u32(747796405) + u32(2891336453)
        word = ((state >> ((state >> 28) + 4)) ^ state) * u32(277803737)
        return (word >> 22) ^ word

    i = np.arange(32, dtype=u32)
    of_float = pcg((i // 16 + 0.5).astype(f32).view(u32)) + 1
    hashes = [pcg(i % 4 ^ pcg(i // 4 % 4)), of_float, pcg(-i) + 2, pcg(pcg(i))]
    return Case((1, 1, 1), {}, {"hashes": np.stack(hashes, axis=1)})


@case
def ray_spheres(rng, wave):
    spheres, rays = floats(rng, 7, 4) * f32([2, 2, 2, 1.5]), floats(rng, 64, 2, 3)
    direction = rays[:, 1] / np.linalg.norm(rays[:, 1], axis=1, keepdims=True)
    offset = rays[:, :1].astype(float) - spheres[:, :3]
    b = np.einsum("rsc,rc->rs", offset, direction)
    discriminant = b * b - (offset**2).sum(-1) + spheres[:, 3] ** 2
    root = np.sqrt(np.abs(discriminant))
    t = np.where((discriminant < 0) | (root <= b), 1e3, np.where(-b > root, -b - root, root - b))
    hits = records(
        distance=t.min(1).astype(f32), sphere=np.where(t.min(1) < 1e3, t.argmin(1), -1).astype(i32)
    )
    return Case(
        (1, 1, 1), {"globalParams": rows_of("I", 7), "spheres": spheres, "rays": rays}, {"hits": hits}
    )


@case
def frustum_cull(rng, wave):
    planes, objects = floats(rng, 6, 4) + f32([0, 0, 0, 1.5]), floats(rng, 256, 4)
    visible = (objects[:, :3] @ planes[:, :3].T + planes[:, 3] > -objects[:, 3:]).all(1)
    ids = np.flatnonzero(visible)
    inputs = {"frustum": planes, "objects": objects, "draw": u32([36, 0, 2**32 - 1, 0])}
    bits = np.packbits(visible, bitorder="little")
    return Case((4, 1, 1), inputs, {"draw": u32([36, len(ids), ids[0], ids[-1]]), "visibleBits": bits})


@case
def hash_table(rng, wave):
    keys = rng.integers(0, 40, 128, u32) * 16
    return Case((1, 1, 1), {"keys": keys}, {"counts": (keys[:, None] == keys).sum(1, u32)})


@case
def conversions(rng, wave):
    inputs, i = floats(rng, 32, 4), np.arange(32)
    v = inputs * 100
    n = v[:, 0].astype(i32)
    outputs = records(
        truncated=n,
        wrapped=n.astype(u32),
        splat=np.repeat(n[:, None], 3, 1).astype(f32),
        narrowed=np.trunc(v[:, [3, 2]]),
        compared=(v[:, :2] > v[:, 2:]).astype(i32),
        mixed=(np.trunc(n / 2) + i / 2 + (i & 2 != 0)).astype(f32),
        quotient=(n / 7).astype(i32),
        remainder=np.fmod(n, 7),
        fraction=v[:, 1] % 1 + np.fmod(v[:, 2], 8),
        sign=np.sign(v[:, 3]).astype(i32),
    )
    return Case((1, 1, 1), {"inputs": inputs}, {"outputs": outputs})


@case
def bit_tricks(rng, wave):
    words = rng.integers(0, 2**32, 64, u32) >> rng.integers(0, 32, 64, u32)
    words[0] = 0

    def results_of(w):
        bits = f"{w:032b}"
        morton = int("".join(high + low for high, low in zip(bits[:16], bits[16:], strict=True)), 2)
        doubled = (w & 0x33FF | 0x400) + 0x400
        return (
            w.bit_count(),
            w.bit_length() - 1,
            (w & -w).bit_length() - 1,
            int(bits[::-1], 2),
            morton,
            doubled,
        )

    return Case(
        (1, 1, 1), {"words": words}, {"results": np.array([results_of(int(w)) for w in words]).astype(u32)}
    )


@case
def stack_machine(rng, wave):
    push, push_id, add, subtract, multiply, square, halt = 0, 1, 2, 3, 8, 9, 10
    program = i32([push_id, push, 5, subtract, square, push_id, push, -3, multiply, add, halt])
    ids = np.arange(16, dtype=i32)
    return Case((1, 1, 1), {"program": program}, {"results": (ids - 5) ** 2 - 3 * ids})


@case
def fft(rng, wave):
    signal = floats(rng, 3, 128)
    spectrum = np.fft.fft(signal.view(np.complex64)).astype(np.complex64)
    return Case((3, 1, 1), {"signal": signal}, {"signal": spectrum.view(f32)}, tolerance=1e-4)


@case
def transforms(rng, wave):
    basis, projection, i = floats(rng, 8, 3, 3) + 3 * np.eye(3, dtype=f32), floats(rng, 8, 2, 3), np.arange(8)
    product = projection @ basis
    picked = [product[:, 0, 2], product[:, 0, 0], basis[i, i % 3, 1], projection[i, i % 2, 2]]
    derived = records(
        inverse=np.linalg.inv(basis).swapaxes(1, 2),
        corner=(basis[:, :2, :2] * product[:, :, :2]).swapaxes(1, 2),
        picked=np.stack(picked, axis=1),
    )
    return Case(
        (1, 1, 1), {"nodes": records(basis=basis.swapaxes(1, 2), projection=projection)}, {"derived": derived}
    )


@case
def life(rng, wave):
    board = rng.integers(0, 2, (16, 24), u32)
    count = sum(np.roll(board, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1)) - board
    after = (count == 3) | ((count == 2) & (board == 1))
    return Case((3, 2, 1), {"Board": rows_of("2i", 24, 16), "before": board}, {"after": after.astype(u32)})
