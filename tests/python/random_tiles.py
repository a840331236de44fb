"""Random cuTile kernels. Their arithmetic is on integers, so every device must give the same bits."""

import math
import random
from dataclasses import dataclass

EXTENT = 70
"""Each array is at least this square, so that tiles are ragged at its edges."""
OUTPUTS = 4


@dataclass(frozen=True)
class Tile:
    name: str
    shape: tuple


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.tiles = []
        self.depth = 1

    def say(self, line):
        self.lines.append("    " * self.depth + line)

    def define(self, expression, shape):
        tile = Tile(f"t{len(self.lines)}", tuple(shape))
        self.say(f"{tile.name} = {expression}")
        self.tiles.append(tile)
        return tile

    def shape(self, size, rank):
        shape = [1] * rank
        for _ in range(size.bit_length() - 1):
            shape[self.random.randrange(rank)] *= 2
        return tuple(shape)

    def pick(self):
        return self.random.choice(self.tiles[-4:] if self.random.random() < 0.7 else self.tiles)

    def like(self, shape):
        """An expression for some tile, brought to that shape."""
        size = math.prod(shape)
        alike = [tile for tile in self.tiles if math.prod(tile.shape) == size]
        if alike and self.random.random() < 0.7:
            return f"ct.reshape({self.random.choice(alike).name}, {shape})"
        small = tuple(extent if self.random.random() < 0.6 else 1 for extent in shape)
        return (
            f"ct.broadcast_to(ct.reshape({self.loaded(self.shape(math.prod(small), 2))}, {small}), {shape})"
        )

    def loaded(self, shape):
        index = tuple(self.random.randrange(-(-EXTENT // extent)) for extent in shape)
        array = self.random.choice(["x", "x", "turned", "scratch"])
        if array == "scratch":
            return (
                f"ct.reshape(ct.load(scratch, (block, *{index}), (1, *{shape}), padding_mode=ZERO), {shape})"
            )
        return f"ct.load({array}, {index}, {shape}, padding_mode=ZERO)"

    def load(self, _=None):
        shape = self.shape(2 ** self.random.randrange(13), 2)
        self.define(self.loaded(shape), shape)

    def gather(self, _):
        rows, columns = shape = self.shape(2 ** self.random.randrange(4, 12), 2)
        first, step = self.random.choice([0, 4, 5, -8, 64]), self.random.choice([1, 1, 1, 2])
        across = f"ct.arange({columns}, dtype=ct.int32)[None, :] * {step} + block * {first}"
        down = f"ct.arange({rows}, dtype=ct.int32)[:, None]"
        limit = self.random.choice(["x.shape[1]", 6, 8, 99])
        self.define(f"ct.gather(x, ({down}, {across}), mask={across} < {limit}, padding_value=3)", shape)

    def arithmetic(self, a):
        b = self.like(a.shape)
        forms = ["{a} + {b}", "{a} * {b}", "{a} ^ {b}", "{a} // ({b} | 1)", "ct.where({a} < {b}, {a}, 7)"]
        forms += ["ct.astype(ct.astype({a}, ct.int8) - ct.astype({b}, ct.int8), ct.int32)", "{a} - block"]
        self.define(self.random.choice(forms).format(a=a.name, b=b), a.shape)

    def reshape(self, a):
        shape = self.shape(math.prod(a.shape), self.random.randint(1, 5))
        self.define(f"ct.reshape({a.name}, {shape})", shape)

    def permute(self, a):
        axes = tuple(self.random.sample(range(len(a.shape)), len(a.shape)))
        self.define(f"ct.permute({a.name}, {axes})", [a.shape[axis] for axis in axes])

    def extract(self, a):
        shape = tuple(max(extent >> self.random.randrange(3), 1) for extent in a.shape)
        index = "".join(
            f"(block + {self.random.randrange(4)}) % {n // k}, " for n, k in zip(a.shape, shape, strict=True)
        )
        self.define(f"ct.extract({a.name}, ({index}), {shape})", shape)

    def cat(self, a):
        axis = self.random.randrange(len(a.shape))
        if math.prod(a.shape) <= 2048:
            shape = [extent * (2 if i == axis else 1) for i, extent in enumerate(a.shape)]
            self.define(f"ct.cat(({a.name}, {self.like(a.shape)}), {axis})", shape)

    def reduce(self, a):
        axis = self.random.randrange(len(a.shape))
        forms = ["ct.sum({a}, {i}, {k})", "ct.max({a}, {i}, {k})", "ct.argmin({a} & 7, {i}, {k})"]
        forms += ["ct.astype(ct.min(ct.astype({a}, ct.int16), {i}, {k}), ct.int32)"]
        text = self.random.choice(forms).format(a=a.name, i=axis, k="keepdims=True")
        reduced = self.define(text, [1 if i == axis else extent for i, extent in enumerate(a.shape)])
        if self.random.random() < 0.3:
            self.define(f"{reduced.name} * ct.min({a.name} ^ 5, {axis}, keepdims=True)", reduced.shape)
        if self.random.random() < 0.5:
            self.define(f"{a.name} - {reduced.name}", a.shape)

    def scan(self, a):
        options = f"{self.random.randrange(len(a.shape))}, reverse={self.random.random() < 0.5}"
        if self.random.random() < 0.5:
            self.define(f"ct.cumsum({a.name}, {options})", a.shape)
        else:
            self.define(
                f"ct.scan(({a.name} | 1, {a.name}), {options}, func=compose, identity=(1, 0))[1]", a.shape
            )

    def multiply(self, a):
        batch = (2,) if math.prod(a.shape) > 1 and self.random.random() < 0.2 else ()
        m, k = self.shape(math.prod(a.shape) // math.prod(batch), 2)
        n = 2 ** self.random.randrange(7)
        if max(m, k) * n <= 2048:
            left, right = f"ct.reshape({a.name}, {(*batch, m, k)})", self.like((*batch, k, n))
            factors = ", ".join(f"ct.astype({side}, ct.int8)" for side in (left, right))
            self.define(f"ct.mma({factors}, {self.like((*batch, m, n))})", (*batch, m, n))

    def store(self, a):
        shape = self.shape(math.prod(a.shape), 2)
        self.say(f"ct.store(scratch, (block, 0, 0), ct.reshape({a.name}, (1, *{shape})))")

    def nested(self, heading, variables):
        self.say(heading)
        outer, self.depth = list(self.tiles), self.depth + 1
        self.steps(self.random.randint(1, 4))
        updates = [f"{self.like(tile.shape)} + 1" for tile in variables]
        self.say(f"{', '.join(tile.name for tile in variables)} = {', '.join(updates)}")
        self.tiles, self.depth = outer, self.depth - 1

    def control(self, a):
        if self.depth > 2:
            return
        variables = [self.define(tile.name, tile.shape) for tile in (a, self.pick())]
        if self.random.random() < 0.6:
            self.nested(f"for _ in range(block + {self.random.randrange(3)}):", variables)
        else:
            self.nested(f"if ct.sum({a.name}) & 2 == 0:", variables)

    def steps(self, count):
        kinds = [
            self.load,
            self.gather,
            self.arithmetic,
            self.arithmetic,
            self.reshape,
            self.permute,
            self.extract,
            self.cat,
        ]
        kinds += [self.reduce, self.reduce, self.scan, self.multiply, self.store, self.control]
        for _ in range(count):
            self.random.choice(kinds)(self.pick())


def generate(seed):
    """The source of a module whose `kernel` takes (x, turned, scratch, out)."""
    generator = Generator(seed)
    generator.load()
    generator.steps(10)
    for i, tile in enumerate(generator.tiles[-OUTPUTS:]):
        generator.say(
            f"ct.store(out, (block, {i}, 0), ct.reshape({tile.name}, (1, 1, {math.prod(tile.shape)})))"
        )
    heading = [
        "import cuda.tile as ct",
        "ZERO = ct.PaddingMode.ZERO",
        "def compose(a, b, c, d):  # Of the maps x -> a * x + b, which do not commute.",
        "    return a * c, b * c + d",
        "@ct.kernel",
        "def kernel(x, turned, scratch, out):",
        "    block = ct.bid(0)",
    ]
    return "\n".join([*heading, *generator.lines, ""])
