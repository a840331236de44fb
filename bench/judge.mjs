// Has Dawn judge exported WGSL, for tests/support/judges.cpp. Each line of input is a JSON request, and gets a line in
// reply: an `error`, or else the `buffers` after any dispatch. The first line of output says that Dawn is ready.

import { Buffer } from "node:buffer";
import process from "node:process";
import readline from "node:readline";
import { create, globals } from "webgpu";

/**
 * @typedef {{group: number, binding: number, hex: string}} Contents
 * @typedef {{code: string, workgroups?: [number, number, number], buffers: Contents[]}} Request
 */

const { GPUBufferUsage: Usage, GPUMapMode } = /** @type {typeof globalThis} */ (globals);

// Exported so that it is never collected: Dawn's instance ends with it.
export const gpu = create(["backend=vulkan", "enable-dawn-features=allow_unsafe_apis"]);
const adapter = await gpu.requestAdapter();
if (!adapter) throw new Error("Dawn finds no Vulkan adapter");

const { maxComputeWorkgroupStorageSize, maxStorageBuffersPerShaderStage } = adapter.limits;
const { maxComputeInvocationsPerWorkgroup, maxComputeWorkgroupSizeX } = adapter.limits;
const device = await adapter.requestDevice({
  requiredFeatures: ["shader-f16", "subgroups"],
  requiredLimits: {
    maxComputeWorkgroupStorageSize,
    maxStorageBuffersPerShaderStage,
    maxComputeInvocationsPerWorkgroup,
    maxComputeWorkgroupSizeX,
  },
});

/** @param {Contents} contents */
function upload({ hex }) {
  const bytes = Buffer.from(hex, "hex");
  const usage = Usage.STORAGE | Usage.UNIFORM | Usage.COPY_SRC;
  const buffer = device.createBuffer({ size: Math.ceil(bytes.length / 4) * 4, usage, mappedAtCreation: true });
  new Uint8Array(buffer.getMappedRange()).set(bytes);
  buffer.unmap();
  return buffer;
}

/** @param {GPUBuffer} buffer */
async function download(buffer) {
  const staging = device.createBuffer({ size: buffer.size, usage: Usage.MAP_READ | Usage.COPY_DST });
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, 0, staging, 0, buffer.size);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(GPUMapMode.READ);
  const hex = Buffer.from(staging.getMappedRange()).toString("hex");
  staging.destroy();
  buffer.destroy();
  return hex;
}

/** @type {Map<string, GPUComputePipeline>} */
const pipelines = new Map();

/** @param {Request} request */
async function run({ code, workgroups, buffers }) {
  const module = device.createShaderModule({ code });
  if (!workgroups) return [];
  const pipeline = pipelines.get(code) ?? device.createComputePipeline({ layout: "auto", compute: { module } });
  pipelines.set(code, pipeline);

  const uploaded = buffers.map(upload);
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  for (const index of new Set(buffers.map(({ group }) => group))) {
    const entries = buffers.flatMap(({ group, binding }, at) =>
      group === index ? [{ binding, resource: { buffer: uploaded[at] } }] : [],
    );
    pass.setBindGroup(index, device.createBindGroup({ layout: pipeline.getBindGroupLayout(index), entries }));
  }
  pass.dispatchWorkgroups(...workgroups);
  pass.end();
  device.queue.submit([encoder.finish()]);
  return Promise.all(uploaded.map(download));
}

/** @param {string} line */
async function answer(line) {
  device.pushErrorScope("validation");
  const reply = await run(JSON.parse(line)).then(
    (buffers) => ({ buffers }),
    (error) => ({ error: String(error) }),
  );
  const invalid = await device.popErrorScope();
  return invalid ? { error: invalid.message } : reply;
}

process.stdout.write("{}\n");
for await (const line of readline.createInterface({ input: process.stdin })) {
  process.stdout.write(`${JSON.stringify(await answer(line))}\n`);
}
process.exit(0); // Dawn would keep the event loop alive.
