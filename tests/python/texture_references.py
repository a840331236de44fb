"""Texel formats and sampling in NumPy, as WebGPU's and Vulkan's specifications give them, in float64."""

import itertools
import re
from dataclasses import dataclass

import numpy as np

import lanework
from references import Library

KINDS = {8: "unorm snorm uint sint unorm-srgb", 16: "unorm snorm uint sint float", 32: "uint sint float"}
PACKED = {
    "rgb10a2unorm": (10, 10, 10, 2),
    "rgb10a2uint": (10, 10, 10, 2),
    "rg11b10ufloat": (11, 11, 10),
    "rgb9e5ufloat": (9, 9, 9),
}
ALIASES = {
    "depth16unorm": "r16unorm",
    "depth24plus": "r32float",
    "depth32float": "r32float",
    "stencil8": "r8uint",
}
FORMATS = [
    *(
        f"{'rgba'[:n]}{bits}{kind}"
        for bits, kinds in KINDS.items()
        for kind in kinds.split()
        for n in (1, 2, 3, 4)
    ),
    *("bgra8unorm", "bgra8unorm-srgb", *PACKED, *ALIASES),
]


def ufloat_values(bits):
    """The value of each code of an unsigned float with five bits of exponent."""
    exponent, fraction = np.divmod(np.arange(1 << bits), 1 << (bits - 5))
    values = (fraction / (1 << (bits - 5)) + (exponent > 0)) * 2.0 ** (np.maximum(exponent, 1) - 15)
    return np.where(exponent == 31, np.where(fraction == 0, np.inf, np.nan), values)


class Format:
    def __init__(self, name):
        self.name = name
        plain = ALIASES.get(name, name)
        self.kind = re.search(r"\d([a-z-]+)$", plain)[1]
        letters, bits = re.match(r"([a-z]+)(\d+)", plain).groups()
        self.bits = PACKED.get(name, (int(bits),) * len(letters))
        self.order = [2, 1, 0, 3] if letters == "bgra" else list(range(len(self.bits)))
        self.read_as = {"uint": "u4", "sint": "i4"}.get(self.kind, "f4")
        letter = {"float": "f", "snorm": "i", "sint": "i"}.get(self.kind, "u")
        self.dtype = np.dtype("u4" if name in PACKED else f"{letter}{self.bits[0] // 8}")
        self.channels = 1 if name in PACKED else len(self.bits)
        self.largest = 2.0 ** (np.array(self.bits) - (letter == "i")) - 1

    def fields(self, stored):
        """Each channel's code, in RGBA order."""
        if self.name not in PACKED:
            return stored[..., self.order]
        return stored >> np.cumsum((0, *self.bits[:-1])) & self.largest.astype(np.int64)

    def decode(self, stored):
        """Gives four channels."""
        codes = self.fields(stored)
        with np.errstate(invalid="ignore"):
            x = codes.astype(np.float64) + 0  # The sum makes a signalling NaN quiet.
        if self.name == "rgb9e5ufloat":
            x = x * 2.0 ** ((stored >> 27).astype(np.int64) - 24)
        elif self.kind == "ufloat":
            x = np.stack([ufloat_values(bits)[codes[..., i]] for i, bits in enumerate(self.bits)], -1)
        elif "norm" in self.kind:
            x = np.maximum(x / self.largest, -1)
        if self.kind == "unorm-srgb":
            x[..., :3] = np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)[..., :3]
        whole = np.zeros((*x.shape[:-1], 4))
        whole[..., 3] = 1
        whole[..., : len(self.bits)] = x
        return whole

    def encode(self, values):
        """Gives each channel's code before it is rounded, or for a float format the nearest number."""
        x = values[..., : len(self.bits)].astype(np.float64)
        if self.kind == "float":
            with np.errstate(over="ignore"):
                return x.astype(self.dtype)
        if self.kind == "ufloat":
            tables = [ufloat_values(bits)[: 31 << (bits - 5)] for bits in self.bits]
            codes = np.stack([np.interp(x[..., i], t, np.arange(t.size)) for i, t in enumerate(tables)], -1)
            return np.round(codes) + (x == np.inf)
        if "int" in self.kind:
            return np.clip(x, -self.largest - 1, self.largest)
        x = np.clip(np.nan_to_num(x), -1 if self.kind == "snorm" else 0, 1)
        if self.kind == "unorm-srgb":
            x[..., :3] = np.where(x <= 0.0031308, x * 12.92, 1.055 * x ** (1 / 2.4) - 0.055)[..., :3]
        return x * self.largest


def address(index, size, mode):
    """Gives -1 for the border."""
    if mode == "repeat":
        return index % size
    if mode == "mirror-repeat":
        return np.concatenate([np.arange(size), np.arange(size)[::-1]])[index % (2 * size)]
    if mode == "clamp-to-border":
        return index if 0 <= index < size else -1
    return min(max(-1 - index if mode == "mirror-once" and index < 0 else index, 0), size - 1)


# The directions of s, t and the major axis on each face of a cube.
X, Y, Z = np.eye(3)
FACES = np.array([[-Z, -Y, X], [Z, -Y, -X], [X, Z, Y], [X, -Z, -Y], [X, -Y, Z], [-X, -Y, -Z]])
COMPARISONS = {
    "never": lambda *_: False,
    "less": np.less,
    "equal": np.equal,
    "less-equal": np.less_equal,
    "greater": np.greater,
    "not-equal": np.not_equal,
    "greater-equal": np.greater_equal,
    "always": lambda *_: True,
}


def face_of(direction):
    return int(np.argmax(FACES[:, 2] @ direction))


def on_face(face, direction):
    s, t, major = FACES[face] @ direction
    return (np.array([s, t]) / major + 1) / 2


@dataclass
class Sample:
    """One call. A level is a decoded array with the axes [layer, z, y, x, channel], or fewer for space."""

    levels: list
    sampler: dict
    is_cube: bool
    coordinates: np.ndarray
    layer: int = 0
    offset: tuple = (0, 0, 0)
    reference: float | None = None

    def __post_init__(self):
        step = 6 if self.is_cube else 1
        self.layer = step * min(max(self.layer, 0), len(self.levels[0]) // step - 1)
        self.face = face_of(self.coordinates) if self.is_cube else None
        self.uv = on_face(self.face, self.coordinates) if self.is_cube else self.coordinates

    def size(self, level):
        return np.array(self.levels[level].shape[-2:0:-1])

    def compared(self, texel):
        if self.reference is None:
            return texel
        return np.full(4, float(COMPARISONS[self.sampler["compare"]](self.reference, texel[0])))

    def texel(self, level, index):
        size = self.size(level)
        if self.is_cube:
            return self.cube_texel(level, index, size[0])
        modes = [self.sampler.get(f"addressMode{axis}", "clamp-to-edge") for axis in "UVW"]
        at = [address(i + o, n, m) for i, o, n, m in zip(index, self.offset, size, modes, strict=False)]
        border = np.array(self.sampler.get("borderColor", (0, 0, 0, 0)), float)
        return self.compared(border if -1 in at else self.levels[level][(self.layer, *at[::-1])])

    def cube_texel(self, level, index, size):
        inside = np.clip(index, 0, size - 1)
        if (inside != index).all():
            three = inside, (index[0], inside[1]), (inside[0], index[1])
            return np.mean([self.cube_texel(level, np.array(other), size) for other in three], 0)
        # The part of the face's plane that is past an edge is folded over it.
        st = (2 * index + 1) / size - 1
        direction = np.array([*np.clip(st, -1, 1), 2 - max(1, *abs(st))]) @ FACES[self.face]
        face = face_of(direction)
        x, y = (on_face(face, direction) * size).astype(int)
        return self.compared(self.levels[level][self.layer + face, y, x])

    def combined(self, texels, weights):
        reduction = self.sampler.get("reduction", "average")
        if reduction == "average":
            return np.array(weights) @ texels
        return {"minimum": np.min, "maximum": np.max}[reduction](np.array(texels)[np.array(weights) > 0], 0)

    def filtered(self, level, how):
        at = self.uv * self.size(level)
        if how == "nearest":
            return self.texel(level, np.floor(at).astype(int))
        lower, share = np.divmod(at - 0.5, 1)
        steps = np.array(list(itertools.product((0, 1), repeat=len(at))))
        texels = [self.texel(level, lower.astype(int) + step) for step in steps]
        return self.combined(texels, np.where(steps, share, 1 - share).prod(1))

    def at_level(self, lod):
        option = self.sampler.get
        lod = np.clip(lod, option("lodMinClamp", 0), option("lodMaxClamp", 32))
        how = option("magFilter" if lod <= 0 else "minFilter", "nearest")
        lod = min(lod, len(self.levels) - 1)
        if option("mipmapFilter", "nearest") == "nearest":
            return self.filtered(int(np.ceil(lod + 0.5)) - 1, how)
        pair = [self.filtered(int(level), how) for level in (np.floor(lod), np.ceil(lod))]
        return self.combined(pair, [1 - lod % 1, lod % 1])

    def with_gradients(self, *gradients):
        if self.is_cube:
            gradients = [
                (on_face(self.face, self.coordinates + 1e-7 * g) - self.uv) / 1e-7 for g in gradients
            ]
        return self.at_level(np.log2(max(np.linalg.norm(g * self.size(0)) for g in gradients)))

    def gathered(self, channel):
        lower = np.floor(self.uv * self.size(0) - 0.5).astype(int)
        return [self.texel(0, lower + step)[channel] for step in ((0, 1), (1, 1), (1, 0), (0, 0))]


def run(kernel, workgroups, **arguments):
    """Calls a kernel with copies of NumPy arrays on its device, and returns those that it can write."""
    torch = Library("torch-cuda").module if kernel.device == "cuda" else None

    def placed(value):
        if isinstance(value, lanework.Texture):
            return lanework.Texture([placed(level) for level in value.levels], value.format)
        if isinstance(value, list):
            return [placed(item) for item in value]
        if not isinstance(value, np.ndarray):
            return value
        return torch.from_numpy(value.copy()).cuda() if torch else value.copy()

    given = {name: placed(value) for name, value in arguments.items()}
    kernel(workgroups, **given)
    written = [given[name] for name, binding in kernel.bindings.items() if binding.writable]
    arrays = [value.levels[0] if isinstance(value, lanework.Texture) else value for value in written]
    results = [array.cpu().numpy() if torch else array for array in arrays]
    return results[0] if len(results) == 1 else results
