// Computes y = 2x + y through WebGPU. With "webgpu" in place of "lanework", the same program runs on Dawn.

import console from "node:console";
import { create, globals } from "lanework";

const { GPUBufferUsage, GPUMapMode } = globals;
const gpu = create([]);
const adapter = await gpu.requestAdapter();
if (!adapter) throw new Error("there is no adapter");
const device = await adapter.requestDevice();

const code = `
  @group(0) @binding(0) var<storage> x: array<f32>;
  @group(0) @binding(1) var<storage, read_write> y: array<f32>;

  @compute @workgroup_size(64)
  fn saxpy(@builtin(global_invocation_id) id: vec3u) {
    if (id.x < arrayLength(&y)) { y[id.x] += 2 * x[id.x]; }
  }`;
const module = device.createShaderModule({ label: "saxpy", code });
const pipeline = await device.createComputePipelineAsync({ layout: "auto", compute: { module } });

const count = 1000;
const size = 4 * count;
const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
const x = device.createBuffer({ size, usage });
const y = device.createBuffer({ size, usage });
const result = device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
device.queue.writeBuffer(x, 0, Float32Array.from({ length: count }, (_, i) => i));
device.queue.writeBuffer(y, 0, new Float32Array(count).fill(1));

const entries = [x, y].map((buffer, binding) => ({ binding, resource: { buffer } }));
const encoder = device.createCommandEncoder();
const pass = encoder.beginComputePass();
pass.setPipeline(pipeline);
pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
pass.dispatchWorkgroups(Math.ceil(count / 64));
pass.end();
encoder.copyBufferToBuffer(y, result);
device.queue.submit([encoder.finish()]);

await result.mapAsync(GPUMapMode.READ);
const values = new Float32Array(result.getMappedRange());
console.log(`on ${adapter.info.architecture}: ${values.slice(0, 4).join(", ")}, ..., ${values.at(-1)}`);
device.destroy();
