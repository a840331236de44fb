import assert from "node:assert/strict";
import { create, globals } from "lanework";

export const { GPUBufferUsage: Usage, GPUMapMode: MapMode, GPUShaderStage: Stage } = globals;
export const DATA = Usage.STORAGE | Usage.COPY_SRC | Usage.COPY_DST;
export const READABLE = Usage.MAP_READ | Usage.COPY_DST;
export const gpu = create([]);

export const INCREMENT = `
  override step = 1u;
  @group(0) @binding(0) var<storage, read_write> data: array<u32>;
  @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x < arrayLength(&data)) { data[id.x] += step; }
  }`;

export const openDevice = async (descriptor) => (await gpu.requestAdapter()).requestDevice(descriptor);

/** A device whose uncaptured errors fail the test file. */
export async function strictDevice(descriptor) {
  const device = await openDevice(descriptor);
  device.onuncapturederror = ({ error }) => assert.fail(error.message);
  return device;
}

export function compile(device, code = INCREMENT, { layout = "auto", constants } = {}) {
  return device.createComputePipeline({ layout, compute: { module: device.createShaderModule({ code }), constants } });
}

export function upload(device, words, usage = DATA) {
  const buffer = device.createBuffer({ size: 4 * words.length, usage, mappedAtCreation: true });
  new Uint32Array(buffer.getMappedRange()).set(words);
  buffer.unmap();
  return buffer;
}

export function submit(device, record) {
  const encoder = device.createCommandEncoder();
  record(encoder);
  device.queue.submit([encoder.finish()]);
}

export function submitPass(device, record, descriptor) {
  submit(device, (encoder) => {
    const pass = encoder.beginComputePass(descriptor);
    record(pass);
    pass.end();
  });
}

export function bind(device, pipeline, ...resources) {
  const entries = resources.map((resource, binding) => ({ binding, resource }));
  return device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
}

export function dispatch(device, pipeline, ...resources) {
  submitPass(device, (pass) => {
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, bind(device, pipeline, ...resources));
    pass.dispatchWorkgroups(1);
  });
}

export async function download(device, buffer) {
  const staging = device.createBuffer({ size: buffer.size, usage: READABLE });
  submit(device, (encoder) => encoder.copyBufferToBuffer(buffer, staging));
  await staging.mapAsync(MapMode.READ);
  const words = [...new Uint32Array(staging.getMappedRange())];
  staging.destroy();
  return words;
}

export async function assertInvalid(device, act, message) {
  device.pushErrorScope("validation");
  await act();
  const error = await device.popErrorScope();
  assert.ok(error instanceof globals.GPUValidationError, `no validation error came, but ${message} was expected`);
  assert.match(error.message, message);
}
