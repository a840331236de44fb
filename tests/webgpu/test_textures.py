"""Textures and samplers through wgpu-py."""

import numpy as np
import pytest
import wgpu
from process import python
from programs import Usage, new_device, pipeline_of, run, texture_of

STORAGE = "COPY_SRC|COPY_DST|STORAGE_BINDING"


@pytest.fixture
def device():
    return new_device()


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def texels(device, texture, like):
    data = device.queue.read_texture({"texture": texture}, {"bytes_per_row": like[0, 0].nbytes}, texture.size)
    return np.frombuffer(data, like.dtype, like.size).reshape(like.shape)


def test_a_filter_writes_a_storage_texture(device):
    code = """
    @group(0) @binding(0) var large: texture_2d<f32>;
    @group(0) @binding(1) var how: sampler;
    @group(0) @binding(2) var small: texture_storage_2d<rgba32float, write>;
    @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
      let at = (vec2f(id.xy) + 0.5) / vec2f(textureDimensions(small));
      textureStore(small, id.xy, textureSampleLevel(large, how, at, 0));
    }"""
    image = noise(1, 10, 14, 4)
    expected = image.reshape(1, 5, 2, 7, 2, 4).mean((2, 4), np.float32) / 255
    small = texture_of(device, [np.zeros_like(expected)], "rgba32float", STORAGE)
    sampler = device.create_sampler(mag_filter="linear", min_filter="linear")
    large = texture_of(device, [image], "rgba8unorm")
    run(device, pipeline_of(device, code), large.create_view(), sampler, small.create_view())
    np.testing.assert_allclose(texels(device, small, expected), expected, atol=1e-5)


@pytest.mark.parametrize("dimension", ["2d", "3d"])
@pytest.mark.parametrize("origin", [(0, 0, 0), (0, 0, 1), (0, 2, 1), (5, 2, 1)])
@pytest.mark.parametrize("through_buffer", [False, True])
def test_a_copy_takes_its_box_and_no_more(device, dimension, origin, through_buffer):
    image = noise(3, 5, 128, 2)
    source, target = (texture_of(device, [each], "rg8uint", dimension=dimension) for each in (image, ~image))
    width, height, depth = size = tuple(
        whole - start for whole, start in zip(source.size, origin, strict=True)
    )
    encoder = device.create_command_encoder()
    if through_buffer:
        buffer = device.create_buffer(size=1 << 14, usage=Usage.COPY_SRC | Usage.COPY_DST)
        middle = {"buffer": buffer, "offset": 6, "bytes_per_row": 256, "rows_per_image": 5}
        encoder.copy_texture_to_buffer({"texture": source, "origin": origin}, middle, size)
        encoder.copy_buffer_to_texture(middle, {"texture": target}, size)
    else:
        encoder.copy_texture_to_texture({"texture": source, "origin": origin}, {"texture": target}, size)
    device.queue.submit([encoder.finish()])
    expected = ~image
    expected[:depth, :height, :width] = image[-depth:, -height:, -width:]
    np.testing.assert_array_equal(texels(device, target, image), expected)


def test_a_write_waits_for_the_work_before_it(device):
    code = """
    @group(0) @binding(0) var image: texture_storage_2d<r32uint, read_write>;
    @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) x: u32) {
      textureStore(image, vec2(x, 0), textureLoad(image, vec2(x, 0)) + 1);
    }"""
    image = np.zeros((1, 1, 2, 1), np.uint32)
    texture = texture_of(device, [image], "r32uint", STORAGE)
    pipeline = pipeline_of(device, code)
    run(device, pipeline, texture.create_view())
    device.queue.write_texture({"texture": texture}, np.uint32([10]), {"bytes_per_row": 4}, (1, 1, 1))
    run(device, pipeline, texture.create_view())
    assert texels(device, texture, image).ravel().tolist() == [11, 2]


def test_a_texture_over_the_limit_is_out_of_memory(device):
    with pytest.raises(wgpu.GPUOutOfMemoryError, match="'huge' is too large"):
        device.create_texture(size=(2048,) * 3, dimension="3d", format="r32uint", usage=STORAGE, label="huge")


def test_the_checker_finds_a_race_on_a_texel_and_nothing_else():
    script = """
print(a_view_of_some_levels_and_layers())
code = '''@group(0) @binding(0) var image: texture_storage_2d<r32uint, write>;
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {
  textureStore(image, vec2(0), vec4(i));
}'''
texture = device.create_texture(size=(1, 1, 1), format="r32uint", usage="STORAGE_BINDING")
run(device, pipeline_of(device, code), texture.create_view())
"""
    done = python(script, LANEWORK_CHECK="fail")
    assert (done.returncode, done.stdout) == (1, "[111, 121, 210, 220]\n")
    assert done.stderr.count("note: in a dispatch of") == 1
    assert "race" in done.stderr
