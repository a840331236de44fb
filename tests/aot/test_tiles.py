"""Tile kernels as objects."""

from pathlib import Path

import pytest

from objects import command, run
from program import lanework

ct = pytest.importorskip("cuda.tile")
compilation = pytest.importorskip("cuda.tile.compilation")

# An array is its address, its extents and its strides.
MAIN = """
#define DENSE(a) WHOLE(a), WHOLE(n), WHOLE(n), WHOLE(n), WHOLE(one)
#define TRANSPOSED(a) WHOLE(a), WHOLE(n), WHOLE(n), WHOLE(one), WHOLE(n)
int main(void) {
  static T x[40][40], y[40][40];
  for (int i = 0; i < 1600; ++i) x[i / 40][i % 40] = i;
  int32_t n = 40, one = 1;
"""


def compile_kernel(kernel, dtype=ct.float32):
    array = compilation.ArrayConstraint(
        dtype, 2, index_dtype=ct.int32, stride_lower_bound_incl=0, alias_groups=(), may_alias_internally=False
    )
    signature = compilation.KernelSignature(
        [array, array], compilation.CallingConvention.cutile_python_v1(), "k"
    )
    with Path("k.tileirbc").open("wb") as file:
        compilation.export_kernel(
            kernel,
            [signature],
            file,
            gpu_code="sm_100",
            output_format="tileir_bytecode",
            bytecode_version="13.3",
        )
    return lanework("compile", "k.tileirbc", "--to", "object", "-o", "kernel.o")


@ct.kernel
def checked_copy(x, y):
    block = (ct.bid(0), ct.bid(1))
    tile = ct.load(x, block, (16, 16), padding_mode=ct.PaddingMode.ZERO)
    ct.assert_(tile >= 0)  # noqa: PT009
    ct.store(y, block, tile)


def test_dense_arrays_have_a_variant_and_others_are_right_too():
    compile_kernel(checked_copy).text()
    assert ".guess0." in command("nm", "kernel.o")
    body = """
      CHECK(kernel(3, 3, 1, DENSE(x), DENSE(y), NULL) == 0 && memcmp(x, y, sizeof x) == 0);
      CHECK(kernel(3, 3, 1, TRANSPOSED(x), DENSE(y), NULL) == 0);
      for (int i = 0; i < 1600; ++i) CHECK(y[i % 40][i / 40] == i);
      x[39][39] = -1;
      CHECK(kernel(3, 3, 1, DENSE(x), DENSE(y), NULL) == LANEWORK_ASSERTION_FAILED);
      CHECK(kernel(2, 2, 1, DENSE(x), DENSE(y), NULL) == LANEWORK_OK);
    }"""
    run(MAIN + body, "-DT=float")


@ct.kernel
def sines(x, y):
    ct.store(y, (0, 0), ct.sin(ct.load(x, (0, 0), (4, 4))))


def test_the_header_says_if_the_math_library_is_needed():
    compile_kernel(sines).text()
    assert "-lm" not in Path("kernel.h").read_text()
    compile_kernel(sines, ct.float64).text()
    assert "link with -lm" in Path("kernel.h").read_text()
    body = "CHECK(kernel(1, 1, 1, DENSE(x), DENSE(y), NULL) == 0 && y[0][2] == __builtin_sin(2)); }"
    run(MAIN + body, "-DT=double", "-lm")


@ct.kernel
def printing(x, y):
    ct.printf("%d", ct.bid(0))


def test_a_kernel_that_prints_is_refused():
    outcome = compile_kernel(printing)
    assert outcome.status == 1
    assert "a kernel that prints cannot be compiled to an object" in outcome.err
