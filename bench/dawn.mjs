// Runs cases on Dawn for on_dawn.py. Each line of input is a JSON list: the name of one of `calls`, then its
// arguments. Each gets a line in reply, with a `value` or an `error`.

import fs from "node:fs";
import process from "node:process";
import { performance } from "node:perf_hooks";
import readline from "node:readline";
import { create, globals } from "webgpu";

/**
 * @typedef {Record<string, string>} Files Paths, by binding number.
 * @typedef {[number, number, number]} Workgroups
 * @typedef {{shader: string, entry: string, workgroups: Workgroups, files: Files}} Job
 * @typedef {{pipeline: GPUComputePipeline, buffers: Map<string, GPUBuffer>, workgroups: Workgroups}} Dispatch
 */

const { GPUBufferUsage: Usage, GPUMapMode } = /** @type {typeof globalThis} */ (globals);
const ANY_USE = Usage.STORAGE | Usage.UNIFORM | Usage.COPY_SRC;

// Exported so that it is never collected: Dawn's instance ends with it.
export const gpu = create([
  "backend=vulkan",
  // Dawn withholds f16 on NVIDIA's Vulkan driver unless it is asked, and rounds timestamps to 66 µs.
  "enable-dawn-features=allow_unsafe_apis,vulkan_enable_f16_on_nvidia",
  "disable-dawn-features=timestamp_quantization",
]);
const adapter = await gpu.requestAdapter({ powerPreference: "high-performance" });
if (!adapter) throw new Error("Dawn finds no Vulkan adapter");

/** @type {GPUFeatureName[]} */
const features = ["timestamp-query", "shader-f16", "subgroups"];
const { maxBufferSize, maxStorageBufferBindingSize, maxComputeWorkgroupStorageSize } = adapter.limits;
const device = await adapter.requestDevice({
  requiredFeatures: features.filter((feature) => adapter.features.has(feature)),
  requiredLimits: { maxBufferSize, maxStorageBufferBindingSize, maxComputeWorkgroupStorageSize },
});

/**
 * @param {string} path
 * @param {boolean} isZeros
 */
function upload(path, isZeros) {
  const { size } = fs.statSync(path);
  const buffer = device.createBuffer({ size, usage: ANY_USE, mappedAtCreation: !isZeros });
  if (isZeros) return buffer;
  const bytes = new Uint8Array(buffer.getMappedRange());
  const file = fs.openSync(path, "r");
  for (let done = 0; done < size; ) done += fs.readSync(file, bytes, done, size - done, done);
  fs.closeSync(file);
  buffer.unmap();
  return buffer;
}

/**
 * @template T
 * @param {GPUBuffer} buffer
 * @param {(bytes: ArrayBuffer) => T} use
 */
async function download(buffer, use) {
  const staging = device.createBuffer({ size: buffer.size, usage: Usage.MAP_READ | Usage.COPY_DST });
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, 0, staging, 0, buffer.size);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(GPUMapMode.READ);
  const result = use(staging.getMappedRange());
  staging.destroy();
  return result;
}

/**
 * The median milliseconds of dispatches that are submitted one at a time, by the device's clock.
 * @param {Dispatch} dispatch
 * @param {number} runs
 */
async function time({ pipeline, buffers, workgroups }, runs) {
  const entries = [...buffers].map(([binding, buffer]) => ({ binding: Number(binding), resource: { buffer } }));
  const group = buffers.size ? device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }) : null;
  const querySet = device.createQuerySet({ type: "timestamp", count: 2 * runs });
  for (let run = 0; run < runs; run++) {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass({
      timestampWrites: { querySet, beginningOfPassWriteIndex: 2 * run, endOfPassWriteIndex: 2 * run + 1 },
    });
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    pass.dispatchWorkgroups(...workgroups);
    pass.end();
    device.queue.submit([encoder.finish()]);
    await device.queue.onSubmittedWorkDone();
  }

  const resolved = device.createBuffer({ size: 16 * runs, usage: Usage.QUERY_RESOLVE | Usage.COPY_SRC });
  const encoder = device.createCommandEncoder();
  encoder.resolveQuerySet(querySet, 0, 2 * runs, resolved, 0);
  device.queue.submit([encoder.finish()]);
  const stamps = await download(resolved, (bytes) => new BigInt64Array(bytes).slice());
  const times = Float64Array.from({ length: runs }, (_, run) => Number(stamps[2 * run + 1] - stamps[2 * run])).sort();
  return (times[(runs - 1) >> 1] + times[runs >> 1]) / 2e6;
}

/**
 * A driver may compile only at a dispatch, so this makes one on zeros, where there is nothing to do.
 * @param {Job} job
 */
async function compile(job) {
  const code = fs.readFileSync(job.shader, "utf8");
  const zeros = () => device.createBuffer({ size: 4096, usage: ANY_USE });
  const buffers = new Map(Object.keys(job.files).map((binding) => [binding, zeros()]));
  const start = performance.now();
  const compute = { module: device.createShaderModule({ code }), entryPoint: job.entry };
  const pipeline = device.createComputePipeline({ layout: "auto", compute });
  await time({ pipeline, buffers, workgroups: [1, 1, 1] }, 1);
  return { pipeline, compileMs: performance.now() - start };
}

/** @type {Record<string, Dispatch>} */
const loaded = {};

const calls = {
  describe: () => [adapter.info.vendor, adapter.info.device, adapter.info.description].join(", "),

  /** @param {Job} job */
  coldCompileMs: async (job) => (await compile(job)).compileMs,

  /**
   * @param {string} key
   * @param {Job} job
   * @param {Files} outputs Where to save them, after one dispatch.
   */
  async load(key, job, outputs) {
    const { pipeline, compileMs } = await compile(job);
    const buffers = new Map(Object.entries(job.files).map(([at, path]) => [at, upload(path, at in outputs)]));
    loaded[key] = { pipeline, buffers, workgroups: job.workgroups };
    const firstMs = await time(loaded[key], 1);
    for (const [at, buffer] of buffers) {
      if (at in outputs) await download(buffer, (bytes) => fs.writeFileSync(outputs[at], new Uint8Array(bytes)));
    }
    return { firstMs, compileMs };
  },

  /**
   * @param {string} key
   * @param {number} runs
   */
  time: (key, runs) => time(loaded[key], runs),

  /** @param {string} key */
  close(key) {
    for (const buffer of loaded[key].buffers.values()) buffer.destroy();
    delete loaded[key];
  },
};

/** @param {string} line */
async function answer(line) {
  /** @type {[keyof typeof calls, ...unknown[]]} */
  const [name, ...parameters] = JSON.parse(line);
  device.pushErrorScope("validation");
  let reply;
  try {
    reply = { value: await Reflect.apply(calls[name], calls, parameters) };
  } catch (error) {
    reply = { error: String(error) };
  }
  const invalid = await device.popErrorScope();
  return invalid ? { error: invalid.message } : reply;
}

for await (const line of readline.createInterface({ input: process.stdin })) {
  process.stdout.write(`${JSON.stringify(await answer(line))}\n`);
}
process.exit(0); // Dawn would keep the event loop alive.
