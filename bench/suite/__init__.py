"""The kernels, with their sizes and references. None is ever changed to suit the compiler, or removed."""

from bench.suite import collectives, images, irregular, networks, seeds, streams, textures

KERNELS = [
    kernel
    for family in (streams, collectives, images, textures, networks, irregular, seeds)
    for kernel in family.KERNELS
]
