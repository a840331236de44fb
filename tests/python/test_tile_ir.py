"""Tile IR bytecode as a source: the reference kernels, older versions, exports and damaged files."""

import io
import os
import pickle
import random
from pathlib import Path

import cuda.tile as ct
import numpy as np
import pytest
from cuda.tile import _bytecode as bc
from cuda.tile import compilation

import lanework
from references import Library, assert_close, sparsemax, standardized, wide

SHARED = Path(os.environ.get("LANEWORK_SHARED", Path(__file__).resolve().parents[3] / "shared"))
EPS = 1e-5


@pytest.fixture(params=["interp", "cpu", "cuda"])
def device(request):
    return request.param


@pytest.fixture
def arrays(device):
    return Library("torch-cuda" if device == "cuda" else "numpy-cpu")


def run_seed(name, device, grid, *arguments):
    path = SHARED / "seeds" / "tile_ir" / f"{name}.tileirbc"
    if not path.exists():
        pytest.skip("the outside data is absent")
    kernel = lanework.compile(path, device=device)
    bindings = {f"arg{i}": value for i, value in enumerate(arguments)}
    if device == "interp":
        assert kernel.check(grid, **bindings) == []
    else:
        kernel(grid, **bindings)


def rows_of(out, x):
    rows, n = x.shape
    return out, rows, n, n, 1, 1, 1024, n, 1, x, rows, n, n, 1


@pytest.mark.parametrize("n", [1, 333, 1024])
def test_the_reference_norms_of_rows(device, arrays, n):
    x, out, weight, bias = arrays.random(5, n), arrays.random(5, n), arrays.random(n), arrays.random(n)
    rest = (weight, n, 1, bias, n, 1, 1, 1, EPS)
    run_seed("layer_norm_f32", device, 5, *rows_of(out, x), *rest, 0.0)
    assert_close(out, standardized(wide(x)) * wide(weight) + wide(bias))
    run_seed("rms_norm_f32", device, 5, *rows_of(out, x), *rest, 1.0)
    scaled = wide(x) / np.sqrt((wide(x) ** 2).mean(-1, keepdims=True) + EPS)
    assert_close(out, scaled * (wide(weight) + 1) + wide(bias))


@pytest.mark.parametrize("n", [7, 1024, 1301])
def test_the_reference_sparsemax(device, arrays, n):
    x, out = arrays.random(3, n), arrays.random(3, n)
    run_seed("sparsemax_f32_wide", device, 3, out, x, 3, n)
    assert_close(out, sparsemax(wide(x)), 1e-4)
    if n <= 1024:
        out[:] = 0
        run_seed("sparsemax_f32", device, 3, *rows_of(out, x))
        assert_close(out, sparsemax(wide(x)), 1e-4)


@pytest.mark.parametrize("area", [5, 256, 301])
def test_the_reference_norms_of_channels(device, arrays, area):
    x, out, size = arrays.random(2, 6, area), arrays.random(2, 6, area), 12 * area
    weight, bias, mean, variance = (arrays.array(np.arange(6) * k + 0.5) for k in (1, 2, 0.1, 0.3))
    scale, shift = wide(weight)[:, None], wide(bias)[:, None]
    run_seed("group_norm_f32", device, (2, 3), out, x, weight, bias, 6, 3, area, EPS)
    assert_close(out, standardized(wide(x).reshape(2, 3, -1)).reshape(x.shape) * scale + shift)
    vectors = (weight, bias, mean, variance)
    run_seed(
        "batch_norm_inference_f32", device, -(-size // 128), out, x, *vectors, 6, area, 1, 1, 1, 1, EPS, size
    )
    assert_close(
        out, (wide(x) - wide(mean)[:, None]) / np.sqrt(wide(variance)[:, None] + EPS) * scale + shift
    )


@ct.kernel
def running_sums(x, y):
    total = ct.zeros(1, ct.float32)
    for part in range(ct.num_tiles(x, 0, 128)):
        values = ct.tanh(ct.exp(-ct.load(x, part, 128, padding_mode=ct.PaddingMode.ZERO)))
        ct.store(y, part, ct.cumsum(values, 0) + total)
        total += ct.sum(values)


def bytecode(version="13.3", kernel=running_sums):
    array = compilation.ArrayConstraint(
        ct.float32,
        1,
        index_dtype=ct.int32,
        stride_lower_bound_incl=0,
        alias_groups=(),
        may_alias_internally=False,
    )
    signature = compilation.KernelSignature(
        [array, array], compilation.CallingConvention.cutile_python_v1(), "sums"
    )
    output = io.BytesIO()
    compilation.export_kernel(
        kernel,
        [signature],
        output,
        gpu_code="sm_100",
        output_format="tileir_bytecode",
        bytecode_version=version,
    )
    return output.getvalue()


def assert_sums(kernel, uniform=int):
    x, y = np.linspace(0, 3, 300, dtype=np.float32), np.zeros(300, np.float32)
    kernel(1, arg0=x, arg1=uniform(300), arg2=uniform(1), arg3=y, arg4=uniform(300), arg5=uniform(1))
    assert_close(y, np.tanh(np.exp(-wide(x))).cumsum())


@pytest.mark.parametrize("version", ["13.1", "13.2", "13.3"])
def test_each_version_is_read(version):
    assert_sums(lanework.compile(bytecode(version)))


def test_a_kernel_pickles_with_its_bytecode(tmp_path):
    (tmp_path / "sums.tileirbc").write_bytes(bytecode())
    stored = pickle.dumps(lanework.compile(tmp_path / "sums.tileirbc"))
    (tmp_path / "sums.tileirbc").unlink()
    assert_sums(pickle.loads(stored))


@pytest.mark.parametrize(("language", "uniform"), [("wgsl", int), ("hlsl", lambda word: [[word, 0, 0, 0]])])
def test_an_export_gives_the_same_results(language, uniform):
    assert_sums(lanework.compile(lanework.compile(bytecode()).export(language)), uniform)


def test_a_gather_is_exported_without_64_bit_integers():
    @ct.kernel
    def every_other(x, y):
        ct.store(y, 0, ct.gather(x, ct.arange(8, dtype=ct.int32) * 2 - 2))

    x, y = np.arange(1, 10, dtype=np.float32), np.ones(8, np.float32)
    exported = lanework.compile(lanework.compile(bytecode(kernel=every_other)).export("wgsl"))
    exported(1, arg0=x, arg1=7, arg2=1, arg3=y, arg4=8, arg5=1)
    assert y.tolist() == [0, 1, 3, 5, 7, 0, 0, 0]


def test_the_bindings_are_the_parameters():
    bindings = lanework.reflect(bytecode()).bindings
    assert [(name, one.type.name, one.writable) for name, one in bindings.items()][2:4] == [
        ("arg2", "i32", False),
        ("arg3", "array<f32>", True),
    ]


def test_the_checker_finds_accesses_that_no_token_orders():
    x = np.ones(100, np.float32)
    findings = lanework.compile(bytecode()).check(
        1, arg0=x[:50], arg1=50, arg2=1, arg3=x[1:], arg4=50, arg5=0
    )
    assert {one.hint.partition(";")[0] for one in findings} <= {
        "no token orders the two",
        "two elements of this store have one address",
    }
    assert findings[0].message == "write-after-read race on arg3[0]"


def test_a_newer_version_is_refused_by_name():
    data = bytecode()
    with pytest.raises(lanework.CompileError, match=r"has version 13\.4, but lanework reads 13\.1 to 13\.3"):
        lanework.reflect(data[:9] + b"\x04" + data[10:])


def test_bytecode_that_is_cut_off_anywhere_is_refused():
    data = bytecode()
    for size in range(8, len(data)):
        with pytest.raises(lanework.CompileError, match=f"cut off: it ends at byte {size},"):
            lanework.reflect(data[:size])


def test_damaged_bytecode_is_read_or_refused():
    data, generator, refused = bytecode(), random.Random(0), 0
    for _ in range(3000):
        damaged = bytearray(data)
        damaged[generator.randrange(8, len(data))] = generator.choice([0, 1, 2, 3, 7, 20, 128, 255])
        try:
            lanework.reflect(bytes(damaged))
        except lanework.CompileError:
            refused += 1
    assert refused > 500


def test_a_function_needs_a_name():
    data = bytearray()
    with (
        bc.write_bytecode(1, data, bc.BytecodeVersion.V_13_3) as writer,
        writer.function("", [], [], True, {}, bc.MISSING_DEBUG_ATTR_ID) as function,
    ):
        bc.encode_ReturnOp(function.code_builder, [])
    with pytest.raises(lanework.CompileError, match="a function has no name"):
        lanework.compile(bytes(data))
