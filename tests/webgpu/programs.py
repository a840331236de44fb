"""Programs for wgpu-py that know nothing of lanework. Run as a script, it prints their results as JSON."""

import json

import numpy as np
import wgpu
from wgpu.utils.compute import compute_with_buffers

Usage = wgpu.BufferUsage
DATA = Usage.STORAGE | Usage.COPY_SRC | Usage.COPY_DST

ADD = """
override step: u32 = 1;
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] += step; }
"""


def new_device(*features):
    return wgpu.gpu.request_adapter_sync().request_device_sync(required_features=list(features))


def pipeline_of(device, code, layout="auto", label="", **stage):
    module = device.create_shader_module(code=code, label=label)
    return device.create_compute_pipeline(layout=layout, compute={"module": module, **stage})


def words(device, values, usage=DATA, label=""):
    return device.create_buffer_with_data(data=np.array(values, np.uint32), usage=usage, label=label)


def read(device, buffer):
    return np.frombuffer(device.queue.read_buffer(buffer), np.uint32).tolist()


def group_of(device, layout, *resources):
    entries = [{"binding": i, "resource": resource} for i, resource in enumerate(resources)]
    return device.create_bind_group(layout=layout, entries=entries)


def record(device, pipeline, *resources, workgroups=1, stamps=None):
    encoder = device.create_command_encoder()
    compute = encoder.begin_compute_pass(timestamp_writes=stamps)
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, group_of(device, pipeline.get_bind_group_layout(0), *resources))
    compute.dispatch_workgroups(workgroups)
    compute.end()
    return encoder


def run(device, pipeline, *resources, workgroups=1):
    device.queue.submit([record(device, pipeline, *resources, workgroups=workgroups).finish()])


def texture_of(device, levels, format, usage="COPY_SRC|COPY_DST|TEXTURE_BINDING", **more):
    """Each level is an array of layers or slices, rows, texels and channels."""
    size = levels[0].shape[2::-1]
    texture = device.create_texture(
        size=size, format=format, usage=usage, mip_level_count=len(levels), **more
    )
    for number, level in enumerate(levels):
        layout = {"bytes_per_row": level[0, 0].nbytes}
        device.queue.write_texture(
            {"texture": texture, "mip_level": number}, level, layout, level.shape[2::-1]
        )
    return texture


def helper():
    code = """
    @group(0) @binding(0) var<storage> x: array<i32>;
    @group(0) @binding(1) var<storage, read_write> y: array<i32>;
    @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
      y[id.x] = x[id.x] * x[id.x];
    }"""
    return compute_with_buffers({0: np.arange(-2, 3, dtype=np.int32)}, {1: (5, "i")}, code)[1].tolist()


def constants_and_the_order_of_writes():
    device = new_device()
    data = words(device, [1, 2, 3, 4])
    run(device, pipeline_of(device, ADD, constants={"step": 10}), data)
    device.queue.write_buffer(data, 4, np.uint32([100]))
    run(device, pipeline_of(device, ADD), data)
    return read(device, data)


def dynamic_offsets_and_indirect_dispatch():
    device = new_device()
    entry = {"binding": 0, "visibility": "COMPUTE", "buffer": {"type": "storage", "has_dynamic_offset": True}}
    layout = device.create_bind_group_layout(entries=[entry])
    data = words(device, [0] * 256)
    group = group_of(device, layout, {"buffer": data, "offset": 256, "size": 32})
    encoder = device.create_command_encoder()
    compute = encoder.begin_compute_pass()
    compute.set_pipeline(pipeline_of(device, ADD, device.create_pipeline_layout(bind_group_layouts=[layout])))
    compute.set_bind_group(0, group, [0])
    compute.dispatch_workgroups(1)
    compute.set_bind_group(0, group, [512])
    compute.dispatch_workgroups_indirect(words(device, [9, 2, 1, 1], Usage.INDIRECT), 4)
    compute.end()
    device.queue.submit([encoder.finish()])
    return np.flatnonzero(read(device, data)).tolist()


def mapping_copies_and_clears():
    device = new_device()
    source = device.create_buffer(size=24, usage=Usage.MAP_WRITE | Usage.COPY_SRC)
    source.map_sync("WRITE")
    source.write_mapped(np.uint32([1, 2, 3, 4, 5, 6]))
    source.unmap()
    data = words(device, [9] * 6)
    encoder = device.create_command_encoder()
    encoder.copy_buffer_to_buffer(source, 4, data, 8, 16)
    encoder.clear_buffer(data, 12, 4)
    device.queue.submit([encoder.finish()])
    source.destroy()
    return read(device, data)


def workgroup_memory_atomics_and_uniforms():
    code = """
    @group(0) @binding(0) var<storage, read_write> total: atomic<u32>;
    @group(0) @binding(1) var<uniform> scale: vec4u;
    var<workgroup> tile: array<u32, 64>;
    @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
      tile[i] = i * scale.y;
      workgroupBarrier();
      atomicAdd(&total, subgroupAdd(tile[63 - i]) / countOneBits(subgroupBallot(true).x));
    }"""
    device = new_device("subgroup")
    total = words(device, [0])
    run(device, pipeline_of(device, code), total, words(device, [0, 64, 0, 0], Usage.UNIFORM), workgroups=10)
    return read(device, total)


def timestamps():
    device = new_device("timestamp-query")
    queries = device.create_query_set(type="timestamp", count=2)
    stamps = {"query_set": queries, "beginning_of_pass_write_index": 0, "end_of_pass_write_index": 1}
    encoder = record(
        device, pipeline_of(device, ADD), words(device, [0] * 4096), workgroups=1024, stamps=stamps
    )
    resolved = device.create_buffer(size=16, usage=Usage.QUERY_RESOLVE | Usage.COPY_SRC)
    encoder.resolve_query_set(queries, 0, 2, resolved, 0)
    device.queue.submit([encoder.finish()])
    begin, end = np.frombuffer(device.queue.read_buffer(resolved), np.uint64).tolist()
    return 0 < begin < end


def a_view_of_some_levels_and_layers():
    """A texel is the sum of 100 times its level, 10 times its layer, and its x."""
    device = new_device()
    code = """
    @group(0) @binding(0) var<storage, read_write> data: array<u32, 4>;
    @group(0) @binding(1) var how: sampler;
    @group(0) @binding(2) var image: texture_2d_array<f32>;
    @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
      data[i] = u32(round(255 * textureSampleLevel(image, how, vec2f(1.4), i % 2, f32(i / 2)).r));
    }"""
    grids = [np.indices((4, 8 >> level, 8 >> level, 1), np.uint8) for level in range(3)]
    levels = [100 * level + 10 * layer + x for level, (layer, _, x, _) in enumerate(grids)]
    view = texture_of(device, levels, "r8unorm").create_view(
        dimension="2d-array", base_mip_level=1, base_array_layer=1, array_layer_count=2
    )
    data = words(device, [0] * 4)
    run(device, pipeline_of(device, code), data, device.create_sampler(address_mode_u="repeat"), view)
    return read(device, data)


RESULTS = {
    helper: [4, 1, 0, 1, 4],
    constants_and_the_order_of_writes: [12, 101, 14, 15],
    dynamic_offsets_and_indirect_dispatch: [*range(64, 68), *range(192, 200)],
    mapping_copies_and_clears: [9, 9, 2, 0, 4, 5],
    workgroup_memory_atomics_and_uniforms: [10 * 64 * sum(range(64))],
    timestamps: True,
    a_view_of_some_levels_and_layers: [111, 121, 210, 220],
}

if __name__ == "__main__":
    print(json.dumps([wgpu.gpu.request_adapter_sync().info["device"], *(program() for program in RESULTS)]))
