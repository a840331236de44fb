"""HLSL as text and from files."""

import pickle
import re

import numpy as np
import pytest

import lanework
from kernels import AXPY

FILL = """
RWStructuredBuffer<float> y;
[numthreads(1, 1, 1)] void main() { y[0] = VALUE; }
"""
INCLUDING = '#include "value.hlsli"' + FILL


def result_of(kernel):
    y = np.zeros(1, np.float32)
    kernel(1, y=y)
    return y[0]


@pytest.mark.parametrize(
    ("value", "expected"),
    [("2 + 3", 5), (7, 7), (-1e-7, -1e-7), (None, 1), (False, 0), (np.float32(0.1), 0.1)],
)
def test_a_definition_is_text_or_a_number(value, expected):
    assert result_of(lanework.compile(FILL, defines={"VALUE": value})) == np.float32(expected)


def test_the_language_of_text_is_told_from_its_code():
    assert result_of(lanework.compile("// Once @compute.\n" + FILL.replace("VALUE", "4"))) == 4
    assert list(lanework.reflect("/*\n# [numthreads(1, 1, 1)] */ override a = 1;").overrides) == ["a"]
    assert list(lanework.reflect("ByteAddressBuffer x;", language="hlsl").bindings) == ["x"]


def test_text_includes_only_from_a_folder_that_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "value.hlsli").write_text("#define VALUE 6")
    with pytest.raises(lanework.CompileError, match="includes no file unless the caller names a folder"):
        lanework.compile(INCLUDING)
    assert result_of(lanework.compile(INCLUDING, include_folder=tmp_path)) == 6


def test_a_pickle_holds_definitions_and_included_files(tmp_path):
    (tmp_path / "lib").mkdir()
    files = {
        "k.hlsl": INCLUDING,
        "value.hlsli": '#include "lib/a.hlsli"',
        "lib/a.hlsli": '#include "../b.hlsli"',
        "b.hlsli": "#define VALUE 2 * N  // ©",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="cp1252")
    stored = pickle.dumps(lanework.compile(tmp_path / "k.hlsl", defines={"N": 4}))
    for name in files:
        (tmp_path / name).unlink()
    assert result_of(pickle.loads(pickle.dumps(pickle.loads(stored)))) == 8


@pytest.mark.parametrize("name", ["k.compute", "k.txt", None])
def test_several_folders_are_searched_in_order_and_pickled(tmp_path, name):
    files = {
        "a/value.h": "#define VALUE 5",
        "b/value.h": "#define VALUE 6",
        "b/deep/fill.h": '#include "local.h"',
        "b/deep/local.h": FILL,
        f"own/{name}": '#include "value.h"\n#include <deep/fill.h>',
    }
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    source = tmp_path / "own" / name if name else files["own/None"]
    language = "hlsl" if name == "k.txt" else None
    kernel = lanework.compile(source, include_folder=[tmp_path / "a", str(tmp_path / "b")], language=language)
    stored = pickle.dumps(kernel)
    for path in files:
        (tmp_path / path).unlink()
    assert result_of(kernel) == result_of(pickle.loads(pickle.dumps(pickle.loads(stored)))) == 5


def test_a_stored_pickle_still_loads():
    stored = (
        b'clanework._kernel\n_unpickle\n(V#include "a.h"\n'
        b"(dVname\nVk.hlsl\nsVdevice\nVinterp\nsVentry\nV\nsVoverrides\n(dsVstrict\nI00\ns"
        b"Vsubgroup_size\nI32\nsVcache\nI01\nsVdefines\n(dVW\nV3\nss"
        b"(dVa.h\nV[numthreads(W, 1, 1)] void main() {}\nstR."
    )
    assert pickle.loads(stored).workgroup_size == (3, 1, 1)


def test_records_name_the_included_file(tmp_path):
    (tmp_path / "fill.hlsli").write_text(FILL)
    kernel = lanework.compile('#include "fill.hlsli"', defines={"VALUE": 1}, include_folder=tmp_path)
    y = np.zeros(1, np.float32)
    for record in kernel.check(2, y=y)[0], kernel.trace(1, 0, y=y)[0], kernel.explain().remarks[0]:
        assert (record.file, record.line) == (str(tmp_path / "fill.hlsli"), 3)


def test_the_preprocessor_warns():
    with pytest.warns(UserWarning, match="gives the macro 'VALUE' a new meaning"):
        assert result_of(lanework.compile("#define VALUE 2" + FILL, defines={"VALUE": 3})) == 2


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        (FILL, {"defines": ["VALUE"]}, "defines: expected a dict, not a list"),
        (FILL, {"defines": {"VALUE": [1]}}, "defines['VALUE']: expected a string, a number or None, not [1]"),
        (FILL, {"defines": {"a b": 1}}, "cannot define 'a b': it is not a name"),
        (FILL, {"include_folder": 3}, "include_folder: expected a path, not a int"),
        (FILL, {"language": "glsl"}, "language: expected 'wgsl' or 'hlsl', not 'glsl'"),
        (AXPY, {"defines": {"N": 1}}, "defines and include_folder are only for HLSL; WGSL has overrides"),
        (FILL, {"include_folder": [".", 3]}, "include_folder: expected a path, not a int"),
        ("k.wgsl", {"include_folder": "."}, "cannot search folders for 'k.wgsl': only HLSL includes files"),
    ],
)
def test_a_bad_argument_is_refused(source, arguments, message):
    with pytest.raises(lanework.ArgumentError, match=f"^{re.escape(message)}$"):
        lanework.compile(source, **arguments)
