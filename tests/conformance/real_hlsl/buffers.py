"""Programs over buffers: sorts, scans, a simulation and an appended list."""

import numpy as np
from harness import EVERY_SUBGROUP_SIZE, groups, program

SORTS = "b0nes164/GPUSorting/GPUSortingD3D12/Shaders"
UNITY_SORTS = "b0nes164/GPUSorting/GPUSortingUnity/Shaders"
SCANS = "b0nes164/GPUPrefixSums/GPUPrefixSumsD3D12/Shaders"
MINI_ENGINE = "microsoft/DirectX-Graphics-Samples/MiniEngine/Core/Shaders"

UINT_PAIRS = "KEY_UINT PAYLOAD_UINT SHOULD_ASCEND SORT_PAIRS"
D3D12 = {"folder": SORTS, "extension": "hlsl", "tile": 7680, "defines": UINT_PAIRS + " ENABLE_16_BIT"}
UNITY = {"folder": UNITY_SORTS, "extension": "compute", "tile": 3840, "defines": UINT_PAIRS}
FLOATS = D3D12 | {"defines": "KEY_FLOAT PAYLOAD_UINT SHOULD_ASCEND SORT_PAIRS"}
# The default tile's histograms do not fit its memory in subgroups of 16, so those run only with small tiles.
NOT_16 = (4, 8, 32, 64, 128)
SMALL_TILES = D3D12 | {
    "tile": 1792,
    "defines": UINT_PAIRS + " KEYS_PER_THREAD_7 D_DIM_256 PART_SIZE_1792 D_TOTAL_SMEM_4096",
}


def words(count):
    """Scratch memory, which is not zero, so that a program must clear what it relies on."""
    return np.full(count, 0xDEADBEEF, np.uint32)


class Pairs:
    """Random keys with many repeats, their places as payloads, and a spare array for each."""

    def __init__(self, run, defines=""):
        self.count = run.size(9_001, 1_100_003, 1 << 22)
        if "KEY_FLOAT" in defines:
            values = run.random.standard_normal(self.count // 2, np.float32)
        else:
            values = run.random.integers(0, 1 << 32, self.count // 2, np.uint32)
        self._original = run.random.choice(values, self.count)
        self._keys = [self._original.copy(), np.zeros_like(self._original)]
        self._payloads = [np.arange(self.count, dtype=np.uint32), words(self.count)]

    def passes(self, bits, names=("b_sort", "b_alt", "b_sortPayload", "b_altPayload")):
        """Yields each digit's shift, with the four arrays by name. Their roles alternate."""
        for shift in range(0, 32, bits):
            yield shift, dict(zip(names, self._keys + self._payloads, strict=True))
            self._keys.reverse()
            self._payloads.reverse()

    def results(self):
        order = np.argsort(self._original, kind="stable")
        return [(self._keys[0], self._original[order]), (self._payloads[0], order)]


def sort_constants(extension, count, shift, tiles):
    # With fewer than 65,535 workgroups, the Direct3D version makes only what it calls a partial dispatch.
    last = {"e_isPartial": 1} if extension == "hlsl" else {"padding": 0}
    return {"e_numKeys": count, "e_radixShift": shift, "e_threadBlocks": tiles} | last


@program("DeviceRadixSort, Unity", subgroup_sizes=(8, 32), **UNITY)
@program("DeviceRadixSort, float keys", **FLOATS)
@program("DeviceRadixSort, small tiles", subgroup_sizes=(16, 32), **SMALL_TILES)
@program("DeviceRadixSort", subgroup_sizes=NOT_16, **D3D12)
def device_radix_sort(run, extension, tile, defines):
    clear, count, scan, scatter = (
        run.kernel(f"DeviceRadixSort.{extension}", entry, defines)
        for entry in ("InitDeviceRadixSort", "Upsweep", "Scan", "Downsweep")
    )
    pairs = Pairs(run, defines)
    tiles = groups(pairs.count, tile)
    tables = {"b_globalHist": words(1024), "b_passHist": words(256 * tiles)}
    clear(1, **tables)
    for shift, arrays in pairs.passes(8):
        bindings = tables | arrays | {"cbGpuSorting": sort_constants(extension, pairs.count, shift, tiles)}
        count(tiles, **bindings)
        scan(256, **bindings)
        scatter(tiles, **bindings)
    return pairs.results()


@program("ForwardSweep", subgroup_sizes=(32, 64), file="ForwardSweep", entry="ForwardSweep", **D3D12)
@program("OneSweep, Unity", **UNITY)
@program("OneSweep, small tiles", subgroup_sizes=(16, 32), **SMALL_TILES)
@program("OneSweep", subgroup_sizes=NOT_16, **D3D12)
def sweep_sort(run, extension, tile, defines, file="OneSweep", entry="DigitBinningPass"):
    clear, count, scan, scatter = (
        run.kernel(f"{file}.{extension}", name, defines)
        for name in ("InitSweep", "GlobalHistogram", "Scan", entry)
    )
    pairs = Pairs(run, defines)
    tiles, counters = groups(pairs.count, tile), groups(pairs.count, 32768)
    tables = {"b_globalHist": words(1024), "b_passHist": words(1024 * tiles), "b_index": words(4)}
    for shift, arrays in pairs.passes(8):
        bindings = tables | arrays | {"cbGpuSorting": sort_constants(extension, pairs.count, shift, tiles)}
        if shift == 0:
            clear(256, **bindings)
            count(
                counters, **bindings | {"cbGpuSorting": sort_constants(extension, pairs.count, 0, counters)}
            )
            scan(4, **bindings)
        scatter(tiles, **bindings)
    return pairs.results()


@program("FFXParallelSort", SORTS, subgroup_sizes=(16, 32, 64))
def ffx_parallel_sort(run):
    count, reduce, scan, scan_and_add, scatter = (
        run.kernel("FFXParallelSort.hlsl", f"FPS_{entry}", "FFX_PARALLELSORT_COPY_VALUE")
        for entry in ("Count", "CountReduce", "Scan", "ScanAdd", "Scatter")
    )
    pairs = Pairs(run)
    blocks = groups(pairs.count, 1024)
    workgroups = min(blocks, 800)
    sums, totals = words(16 * workgroups), words(16)
    constants = {
        "e_numKeys": pairs.count,
        "e_numThreadGroups": workgroups,
        "e_numBlocksPerThreadGroup": blocks // workgroups,
        "e_numThreadGroupsWithAdditionalBlocks": blocks % workgroups,
        "e_numReduceThreadgroupPerBin": 1,
        "e_numScanValues": 16,
        "padding": 0,
    }
    for shift, arrays in pairs.passes(4, ("SrcBuffer", "DstBuffer", "SrcPayload", "DstPayload")):
        bindings = arrays | {"SumTable": sums, "cbParallelSort": constants | {"e_radixShift": shift}}
        count(workgroups, **bindings)
        reduce(16, ReduceTable=totals, **bindings)
        scan(1, ScanSrc=totals, ScanDst=totals, ScanScratch=totals, **bindings)
        scan_and_add(16, ScanSrc=sums, ScanDst=sums, ScanScratch=totals, **bindings)
        scatter(workgroups, **bindings)
    return pairs.results()


@program("bitonic sort, 64 bits, descending", MINI_ENGINE, bits=64, ascends=False)
@program("bitonic sort, 32 bits", MINI_ENGINE, bits=32, ascends=True)
def bitonic_sort(run, bits, ascends):
    plan = run.kernel("BitonicIndirectArgsCS.hlsl")
    first, outer, inner = (
        run.kernel(f"Bitonic{bits}{step}SortCS.hlsl") for step in ("Pre", "Outer", "Inner")
    )
    count = run.size(5_003, 100_003, 1 << 20)
    keys = run.random.permutation(count).astype(np.uint32) * 4001 + 1
    items = keys if bits == 32 else np.stack([np.arange(count, dtype=np.uint32), keys], 1)
    found = items.copy()
    bindings = {
        "g_SortBuffer": found,
        "g_CounterBuffer": np.array([0, count], np.uint32),
        "CB1": {"CounterOffset": 4, "NullItem": 0xFFFFFFFF if ascends else 0},
    }
    rounds = (count - 1).bit_length() - 10
    sizes = words((rounds * (rounds + 1) // 2, 3))
    plan(1, g_IndirectArgsBuffer=sizes, Constants={"MaxIterations": rounds}, **bindings)
    planned = iter(sizes.tolist())
    first(next(planned), **bindings)
    for level in range(12, 11 + rounds):
        for distance in range(level - 1, 10, -1):
            outer(next(planned), Constants={"k": 1 << level, "j": 1 << distance}, **bindings)
        inner(next(planned), Constants={"k": 1 << level}, **bindings)
    yield found, items[np.argsort(keys if ascends else ~keys)]


@program("scan with fallback", SCANS, 0, EVERY_SUBGROUP_SIZE, suffix="DecoupledFallback", init="InitCSDLDF")
@program("single-pass scan", SCANS, 0, EVERY_SUBGROUP_SIZE, suffix="", init="InitChainedScan")
def chained_scan(run, suffix, init):
    name = f"ChainedScanDecoupledLookback{suffix}"
    vectors = run.size(2_501, 250_001, 1 << 22)
    tiles = groups(vectors, 768)
    values = run.random.integers(0, 64, 4 * vectors, np.uint32)  # A tile's status has 30 bits for the sum.
    sums = {"Inclusive": words(4 * vectors), "Exclusive": words(4 * vectors)}
    constants = {
        "e_vectorizedSize": vectors,
        "e_threadBlocks": tiles,
        "e_isPartial": 1,
        "e_fullDispatches": 0,
    }
    bindings = {"cbPrefixSum": constants, "b_scanBump": words(1), "b_threadBlockReduction": words(tiles)}
    for kind, result in sums.items():
        run.kernel(f"{name}.hlsl", init)(256, **bindings)
        run.kernel(f"{name}.hlsl", name + kind)(tiles, b_scanIn=values, b_scanOut=result, **bindings)
    inclusive = np.cumsum(values, dtype=np.uint32)
    yield sums["Inclusive"], inclusive
    yield sums["Exclusive"], inclusive - values


@program("n-body", "SaschaWillems/Vulkan/shaders/hlsl/computenbody", 2e-5)
def n_body(run):
    # A tile holds 256 bodies whatever this constant says, so any other value leaves bodies out.
    accelerate = run.kernel("particle_calculate.comp", SHARED_DATA_SIZE=256)
    move = run.kernel("particle_integrate.comp")
    count, steps, dt, gravity, power, soften = run.size(256, 1024, 4096), 2, 0.05, 0.002, 0.75, 0.05
    bodies = run.random.uniform(0, 0.9, (count, 2, 4)).astype(np.float32)
    place, speed = bodies.astype(np.float64).transpose(1, 0, 2)
    clock = {"deltaT": dt, "particleCount": count}
    for _ in range(steps):
        law = {"gravity": gravity, "power": power, "soften": soften}
        accelerate(count // 256, particles=bodies, ubo={"ubo": clock | law})
        move(count // 256, particles=bodies, ubo={"ubo": clock})
    for _ in range(steps):
        # The fourth component of a place is the mass, and that of a speed is a phase.
        apart = place[None, :, :3] - place[:, None, :3]
        pull = gravity * place[:, 3] / ((apart**2).sum(2) + soften) ** power
        speed += dt * np.c_[np.einsum("ij,ijk->ik", pull, apart), np.full(count, 0.1)]
        place += dt * speed
    yield bodies, np.stack([place, speed], 1)


@program("culling into an append buffer", "microsoft/DirectX-Graphics-Samples/Samples/Desktop")
def append_visible(run):
    count, half_width, depth, edge = run.size(300, 50_001, 1 << 19), 0.25, 1.0, 0.5
    # Small multiples of 1/16 keep the products exact, so that no triangle is on the edge only by rounding.
    scenes = np.zeros((count, 16, 4), np.float32)
    scenes[:, 1, :3] = run.random.integers((-48, -48, 0), 48, (count, 3)) / 16
    scenes[:, 3:7] = run.random.integers(1, 16, (count, 4, 4)) / 16
    scenes[:, 6, :2] = 0
    commands = run.random.integers(0, 1 << 32, (count, 6), np.uint32)
    commands[:, 0] = np.arange(count)
    kept, counter = words((count, 6)), np.zeros(1, np.uint32)
    run.kernel("D3D12ExecuteIndirect/src/compute.hlsl", "CSMain")(
        groups(count, 128),
        RootConstants={"xOffset": half_width, "zOffset": depth, "cullOffset": edge, "commandCount": count},
        cbv=scenes,
        inputCommands=commands,
        outputCommands=kept,
        outputCommands_counter=counter,
    )
    ends = scenes[:, 1] + np.array([[[-half_width, 0, depth, 1]], [[half_width, 0, depth, 1]]])
    left, right = np.einsum("enr,ncr->ecn", ends, scenes[:, 3:7])
    is_visible = (left[0] < edge * left[3]) & (right[0] > -edge * right[3])
    kept = kept[: counter[0]]
    yield kept[np.argsort(kept[:, 0])], commands[is_visible]
