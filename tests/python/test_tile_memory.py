"""The memory operations of Tile IR that cuTile's Python cannot express: globals, allocations and casts."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from cuda.tile import _bytecode as bc

import lanework
from references import Library, wide

WEAK = bc.MemoryOrderingSemantics.WEAK
I8, I16, I32, I64 = bc.SimpleType.I8, bc.SimpleType.I16, bc.SimpleType.I32, bc.SimpleType.I64


class Entry:
    """Writes the operations of an entry whose one parameter points to i32s."""

    def __init__(self, writer, function):
        self.types, self.code, self.out = writer.type_table, function.code_builder, function.parameters[0]

    def tile(self, element, *shape):
        return self.types.tile(self.types.simple(element), shape)

    def pointers(self, element, *shape):
        return pointers(self.types, element, *shape)

    def spread(self, base, element, count, first=0):
        """The pointers to `count` elements."""
        start = bc.encode_ConstantOp(self.code, self.tile(I32), np.int32(first).tobytes())
        base = bc.encode_OffsetOp(self.code, self.pointers(element), base, start)
        one = bc.encode_ReshapeOp(self.code, self.pointers(element, 1), base)
        many = bc.encode_BroadcastOp(self.code, self.pointers(element, count), one)
        return bc.encode_OffsetOp(self.code, self.pointers(element, count), many, self.iota(I32, count))

    def iota(self, element, count):
        return bc.encode_IotaOp(self.code, self.tile(element, count))

    def cast(self, base, element):
        return bc.encode_PtrToPtrOp(self.code, self.pointers(element), base)

    def load(self, places, element, count, token=None, order=WEAK):
        scope = None if order == WEAK else bc.MemoryScope.DEVICE
        tile = self.tile(element, count)
        return bc.encode_LoadPtrTkoOp(
            self.code, tile, self.types.Token, places, None, None, token, order, scope, None
        )

    def store(self, places, values, token=None):
        return bc.encode_StorePtrTkoOp(
            self.code, self.types.Token, places, values, None, token, WEAK, None, None
        )


def pointers(types, element, *shape):
    return types.tile(types.pointer(types.simple(element), bc.PtrAttr.Missing), shape)


@contextmanager
def entry_in(data):
    with bc.write_bytecode(1, data, bc.BytecodeVersion.V_13_3) as writer:
        types = writer.type_table
        writer.global_section.define_global(
            "counts", types.tile(types.I32, [4]), np.int32([5, 6, 7, 8]).tobytes()
        )
        with writer.function(
            "main", [pointers(types, I32)], [], True, {}, bc.MISSING_DEBUG_ATTR_ID
        ) as function:
            yield Entry(writer, function)
            bc.encode_ReturnOp(function.code_builder, [])


@pytest.fixture(params=["interp", "cpu", "cuda"])
def device(request):
    return request.param


def zeros_on(device, count):
    return Library("torch-cuda" if device == "cuda" else "numpy-cpu").array(np.zeros(count), "int32")


def doubler_of_a_global():
    """It copies the global to its argument first."""
    data = bytearray()
    with entry_in(data) as entry:
        places = entry.spread(bc.encode_GetGlobalOp(entry.code, entry.pointers(I32), "counts"), I32, 4)
        old, token = entry.load(places, I32, 4)
        again = entry.spread(bc.encode_GetGlobalOp(entry.code, entry.pointers(I32), "counts"), I32, 4)
        entry.store(
            again, bc.encode_AddIOp(entry.code, entry.tile(I32, 4), old, old, bc.IntegerOverflow.NONE), token
        )
        entry.store(entry.spread(entry.out, I32, 4), old)
    return data


def test_a_global_lives_in_an_object(tmp_path):
    (tmp_path / "k.tileirbc").write_bytes(doubler_of_a_global())
    (tmp_path / "main.c").write_text("""#include "k.h"
      int main(void) {
        int32_t out[4];
        for (int i = 0; i < 3; ++i) k(1, 1, 1, (lanework_buffer){out, sizeof out}, NULL);
        return out[0] != 20 || out[3] != 32;
      }""")
    script = (
        f"'{sys.executable}' -m lanework compile k.tileirbc --to object -o k.o && cc main.c k.o && ./a.out"
    )
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)


def test_a_global_lives_as_long_as_its_module(device):
    data = doubler_of_a_global()
    out = zeros_on(device, 4)
    kernel = lanework.compile(bytes(data), device=device)
    kernel(1, arg0=out)
    assert kernel.check(1, arg0=out) == []
    kernel(1, arg0=out)
    assert wide(out).tolist() == [20, 24, 28, 32]
    lanework.compile(bytes(data), device=device)(1, arg0=out)
    assert wide(out).tolist() == [5, 6, 7, 8]
    with pytest.raises(lanework.CompileError, match="the global 'counts' cannot be exported"):
        kernel.export("wgsl")


def through_an_allocation(is_ordered, first=0):
    data = bytearray()
    with entry_in(data) as entry:
        memory = bc.encode_AllocaOp(entry.code, entry.pointers(I8), 512, 16, False)
        token = entry.store(entry.spread(entry.cast(memory, I16), I16, 256), entry.iota(I16, 256))
        words = entry.spread(entry.cast(memory, I32), I32, 128, first)
        entry.store(
            entry.spread(entry.out, I32, 128), entry.load(words, I32, 128, token if is_ordered else None)[0]
        )
    return bytes(data)


def test_an_allocation_is_written_and_read_at_different_sizes(device):
    out = zeros_on(device, 128)
    lanework.compile(through_an_allocation(True), device=device)(1, arg0=out)
    assert wide(out).tolist() == np.arange(256, dtype=np.int16).view(np.int32).tolist()


@pytest.mark.parametrize(
    ("is_ordered", "first", "kinds"), [(True, 0, []), (False, 0, ["race"]), (True, 1, ["out-of-bounds"])]
)
def test_the_checker_watches_each_blocks_own_allocation(is_ordered, first, kinds):
    findings = lanework.compile(through_an_allocation(is_ordered, first)).check(
        2, arg0=np.zeros(128, np.int32)
    )
    assert [one.kind for one in findings if one.variable == "alloca"] == kinds


def test_a_parameter_is_cast_to_smaller_and_larger_elements(device):
    data = bytearray()
    with entry_in(data) as entry:
        token = entry.store(entry.spread(entry.cast(entry.out, I8), I8, 8, 1), entry.iota(I8, 8))
        acquire = bc.MemoryOrderingSemantics.ACQUIRE
        _, token = entry.load(entry.spread(entry.cast(entry.out, I8), I8, 1), I8, 1, token, acquire)
        longs, token = entry.load(entry.spread(entry.cast(entry.out, I64), I64, 2), I64, 2, token)
        entry.store(entry.spread(entry.cast(entry.out, I64), I64, 2, 2), longs, token)
    out = zeros_on(device, 7)
    lanework.compile(bytes(data), device=device)(1, arg0=out)
    assert wide(out).tolist() == [0x02010000, 0x06050403, 7, 0, 0x02010000, 0x06050403, 7]


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda e: bc.encode_GetGlobalOp(e.code, e.pointers(I32), "other"), "there is no global 'other'"),
        (lambda e: bc.encode_GetGlobalOp(e.code, e.pointers(I8), "counts"), "does not match the global"),
        (
            lambda e: bc.encode_AllocaOp(e.code, e.pointers(I8), 1 << 40, 1, False),
            "passes the limit of 64 KiB",
        ),
        (
            lambda e: bc.encode_IntToPtrOp(e.code, e.pointers(I8, 2), e.iota(I64, 2)),
            "'int_to_ptr' is not supported",
        ),
        (
            lambda e: bc.encode_ExtIOp(e.code, e.pointers(I8, 2), e.iota(I8, 2), bc.Signedness.Signed),
            "must be numbers",
        ),
        (
            lambda e: bc.encode_PrintTkoOp(e.code, e.types.Token, [e.iota(I8, 2)], None, "%d %d"),
            "takes 2 operands",
        ),
        (
            lambda e: bc.encode_PrintTkoOp(e.code, e.types.Token, [e.iota(I8, 2)], None, "%99999d"),
            "is no format",
        ),
        (lambda e: bc.encode_PrintTkoOp(e.code, e.types.Token, [e.iota(I8, 2)], None, "%n"), "is no format"),
    ],
)
def test_a_mistake_is_named(write, message):
    data = bytearray()
    with entry_in(data) as entry:
        write(entry)
    with pytest.raises(lanework.CompileError, match=message):
        lanework.reflect(bytes(data))
