"""Programs over textures: mip chains, filters, scalers and a histogram."""

import numpy as np
from buffers import MINI_ENGINE
from harness import groups, program

import lanework

SPD = "GPUOpen-Effects/FidelityFX-SPD"
FILTERS = "SaschaWillems/Vulkan/shaders/hlsl/computeshader"
BILINEAR = {"filter": "linear"}
ROUNDING = 0.51  # Of a result in bytes, against a reference that is not rounded.


def screen(run):
    """A height and a width. All but the largest end inside a tile."""
    return run.size((21, 35), (203, 333), (1080, 1920))


def tiles(image, width, height=None):
    return groups(image.shape[1], width), groups(image.shape[0], height or width)


def random_bytes(run, *shape):
    return run.random.integers(0, 256, shape, np.uint8)


def to_srgb(x):
    return np.where(x < 0.0031308, 12.92 * x, 1.055 * np.abs(x) ** (1 / 2.4) - 0.055)


def from_srgb(x):
    return np.where(x < 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)


def on_colour(curve, image):
    return np.concatenate([curve(image[..., :3]), image[..., 3:]], -1)


def halved(image):
    """The means of squares of four texels."""
    rows = image[..., ::2, :, :] + image[..., 1::2, :, :]
    return (rows[..., ::2, :] + rows[..., 1::2, :]) / 4


def correlated(image, weights):
    """With zeros around the image."""
    (height, width, _), (rows, columns) = image.shape, weights.shape
    padded = np.pad(image, [(rows // 2,) * 2, (columns // 2,) * 2, (0, 0)])
    return sum(weight * padded[y : y + height, x : x + width] for (y, x), weight in np.ndenumerate(weights))


def resampled(image, shape, taps):
    """Filters one axis and then the other. `taps` gives the places and the weights from the two sizes."""
    for size in shape:
        places, weights = taps(len(image), size)
        image = np.einsum("ot,otxc->xoc", weights, image[places])
    return image


@program("SPD, sampler, waves, halves", SPD, 3e-3, (16, 32), samples=True, defines="A_HALF SPD_PACKED_ONLY")
@program("SPD, sampler, waves", SPD, 2e-5, (16, 32, 64), samples=True, defines="")
@program("SPD, sampler", SPD, 2e-5, samples=True, defines="SPD_NO_WAVE_OPERATIONS")
@program("SPD, loads, waves", SPD, 1e-6, (16, 32, 64), samples=False, defines="")
@program("SPD, loads", SPD, 1e-6, samples=False, defines="SPD_NO_WAVE_OPERATIONS")
def single_pass_downsampler(run, samples, defines):
    file = f"sample/src/DX12/SPDIntegration{'LinearSampler' * samples}.hlsl"
    layers, side = run.size((1, 128), (2, 512), (1, 2048))
    count, across = side.bit_length() - 1, side // 64
    # The ramp keeps the small levels from being all alike.
    ramp = np.linspace(0.2, 1, side * side, dtype=np.float32).reshape(side, side, 1)
    source = run.random.uniform(0.1, 1, (layers, side, side, 4)).astype(np.float32) * ramp
    levels = [np.zeros((layers, max(side >> n, 1), max(side >> n, 1), 4), np.float32) for n in range(1, 13)]
    constants = {"mips": count, "numWorkGroups": across**2, "workGroupOffset": (0, 0)}
    if samples:
        constants["invInputSize"] = (1 / side, 1 / side)
        bindings = {"imgSrc": source, "srcSampler": BILINEAR, "imgDst": levels, "imgDst5": levels[5]}
    else:
        bindings = {"imgDst": [source, *levels], "imgDst6": levels[5]}
    counters = np.zeros(6, np.uint32)
    downsample = run.kernel(file, defines=defines, include="ffx-spd")
    downsample((across, across, layers), spdConstants=constants, spdGlobalAtomic=counters, **bindings)
    yield counters, np.zeros(6)
    expected = halved(source.astype(np.float64))
    expected = on_colour(to_srgb, expected) if samples else expected
    yield levels[0], expected
    for level in levels[1:count]:
        expected = halved(expected)
        yield level, expected


def mip_taps(before, after):
    """One bilinear sample for each texel, or two if the size was odd."""
    within = np.array([0.25, 0.75] if before % 2 else [0.5])
    at = np.clip((np.arange(after)[:, None] + within) * before / after - 0.5, 0, before - 1)
    low = at.astype(int)
    return np.c_[low, np.minimum(low + 1, before - 1)], np.c_[1 - (at - low), at - low] / len(within)


# Coordinates in f32 are off by up to 0.05 of a step, and the shader's sRGB curve by 1.03.
@program("GenerateMips, gamma", MINI_ENGINE, ROUNDING + 1.08, space="Gamma")
@program("GenerateMips, linear", MINI_ENGINE, ROUNDING + 0.05, space="Linear")
def generate_mips(run, space):
    """From the second level of a texture, for each of the four ways in which its sizes can be odd."""
    height, width = run.size((16, 32), (208, 336), (1072, 1920))
    is_gamma, cases = space == "Gamma", []
    for suffix, taller, wider in ("", 0, 0), ("OddX", 0, 1), ("OddY", 1, 0), ("Odd", 1, 1):
        source = random_bytes(run, height + taller, width + wider, 4)
        above = np.zeros((2 * source.shape[0], 2 * source.shape[1], 4), np.uint8)
        levels = [np.zeros((height >> n, width >> n, 4), np.uint8) for n in range(1, 5)]
        run.kernel(f"GenerateMips{space}{suffix}CS.hlsl")(
            tiles(levels[0], 8),
            CB0={"SrcMipLevel": 1, "NumMipLevels": 4, "TexelSize": (2 / width, 2 / height)},
            SrcMip=lanework.Texture([above, source], "rgba8unorm-srgb" if is_gamma else "rgba8unorm"),
            BilinearClamp=BILINEAR,
            **{f"OutMip{n}": level for n, level in enumerate(levels, 1)},
        )
        cases.append((source, levels))
    for source, levels in cases:
        light = on_colour(from_srgb, source / 255) if is_gamma else source / 255
        for level in levels:
            light = resampled(light, level.shape[:2], mip_taps)
            yield level, 255 * (on_colour(to_srgb, light) if is_gamma else light)


@program("BlurCS", MINI_ENGINE, 1e-6)
def blur(run):
    source = run.random.random((*screen(run), 3)).astype(np.float16)  # It keeps its tile in halves.
    result = np.zeros(source.shape, np.float32)
    run.kernel("BlurCS.hlsl")(tiles(result, 8), InputBuf=source, Result=result)
    binomial = np.poly([-1] * 8)[None] / 256
    yield result, correlated(correlated(source.astype(np.float64), binomial), binomial.T)


@program("GenerateHistogram", MINI_ENGINE)
def histogram(run):
    luma, counts = random_bytes(run, *run.size((21, 32), (203, 336), (1080, 1920))), np.zeros(256, np.uint32)
    count = run.kernel("GenerateHistogramCS.hlsl")
    count(luma.shape[1] // 16, LumaBuf=luma, Histogram=counts, CB0={"kBufferHeight": len(luma)})
    yield counts, np.bincount(luma.ravel(), minlength=256)


@program("LinearizeDepth", MINI_ENGINE, ROUNDING)
def linearize_depth(run):
    """From reversed depths to distances, as 16-bit fractions of the far plane's."""
    near, far = 1, 1000
    distance = run.random.uniform(near, far, screen(run))
    depth = (near * (far - distance) / (distance * (far - near))).astype(np.float32)
    result = np.zeros(depth.shape, np.uint16)
    run.kernel("LinearizeDepthCS.hlsl")(
        tiles(result, 16),
        Depth=lanework.Texture(depth, "depth32float"),
        LinearZ=result,
        CB0={"ZMagic": (far - near) / near},
    )
    yield result, distance / far * 65535


def catmull_rom(x):
    return np.where(x < 1, np.polyval([1.5, -2.5, 0, 1], x), np.polyval([-0.5, 2.5, -4, 2], x))


def lanczos(x):
    return np.sinc(x) * np.sinc(x / 2)


@program("Lanczos upsample", MINI_ENGINE, ROUNDING, file="LanczosCS", curve=lanczos, extra={})
@program(
    "bicubic upsample", MINI_ENGINE, ROUNDING, file="BicubicUpsampleCS", curve=catmull_rom, extra={"kA": 0}
)
def upsample(run, file, curve, extra):
    """In height only. The pass along rows works in place with no barrier, so to widen a picture it needs
    16 invocations in lockstep, which the cpu device gives only with AVX-512."""
    height, width = run.size((24, 40), (200, 328), (1080, 1920))
    source = run.random.random((height * 5 // 8, width, 3), np.float32)
    result = np.zeros((height, width, 3), np.uint8)
    constants = {"kRcpScale": (1, 5 / 8)} | extra
    run.kernel(f"{file}.hlsl")(tiles(result, 16), Source=source, Dest=result, CB0=constants)

    def taps(before, after):
        """Four texels, with the phase at the middle of its sixteenth. Those outside are zero."""
        at = (np.arange(after)[:, None] + 0.5) * before / after - 0.5
        places = np.floor(at).astype(int) + np.arange(-1, 3)
        weights = curve(np.abs(places - (np.floor(at * 16) + 0.5) / 16))
        weights /= weights.sum(1, keepdims=True)
        return places % before, weights * (places == places % before)

    yield result, 255 * to_srgb(resampled(source, (height, width), taps).clip(0, 1))


CENTRE = np.pad([[1.0]], 1)


@program("sharpen", FILTERS, ROUNDING, file="sharpen", weights=10 * CENTRE - 1, is_grey=False)
@program("emboss", FILTERS, ROUNDING, file="emboss", weights=np.diag([-1, -1, 2]), bias=0.5)
@program("edgedetect", FILTERS, ROUNDING, file="edgedetect", weights=1.25 * (9 * CENTRE - 1))
def filter_3x3(run, file, weights, bias=0, is_grey=True):
    source = random_bytes(run, *screen(run), 4) // 4 + 96  # Low contrast, so that few results are clamped.
    result = np.zeros_like(source)
    run.kernel(f"{file}.comp")(tiles(result, 16), inputImage=source, resultImage=result)
    colour = source[..., :3] / 255
    expected = np.ones(source.shape)
    expected[..., :3] = correlated(colour.mean(2, keepdims=True) if is_grey else colour, weights) + bias
    yield result, 255 * expected.clip(0, 1)
