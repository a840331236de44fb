// Runs cases on Dawn for on_dawn.py. Each line of input is a JSON list: the name of one of `calls`, then its
// arguments. Each gets a line in reply, with a `value` or an `error`.

import { Buffer } from "node:buffer";
import fs from "node:fs";
import process from "node:process";
import { performance } from "node:perf_hooks";
import readline from "node:readline";
import { create, globals } from "webgpu";

/**
 * @typedef {Record<string, string>} Files Paths, by binding number.
 * @typedef {[number, number, number]} Workgroups
 * @typedef {{format: GPUTextureFormat, width: number, height: number}} Texture
 * @typedef {{shader: string, entry: string, workgroups: Workgroups, files: Files, textures: Record<string, Texture>,
 *   samplers: Record<string, GPUSamplerDescriptor>}} Job
 * @typedef {{pipeline: GPUComputePipeline, buffers: Map<string, GPUBuffer | GPUTexture>, job: Job}} Dispatch
 */

const { GPUBufferUsage: Usage, GPUMapMode, GPUTextureUsage: TextureUsage } = /** @type {typeof globalThis} */ (globals);
const ANY_USE = Usage.STORAGE | Usage.UNIFORM | Usage.COPY_SRC;
const ANY_TEXTURE_USE =
  TextureUsage.TEXTURE_BINDING | TextureUsage.STORAGE_BINDING | TextureUsage.COPY_SRC | TextureUsage.COPY_DST;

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

/** @param {Texture} texture */
const createTexture = ({ format, width, height }) =>
  device.createTexture({ format, size: [width, height], usage: ANY_TEXTURE_USE });

/**
 * @param {string} path
 * @param {Texture} shape
 */
function uploadTexture(path, shape) {
  const texture = createTexture(shape);
  const bytes = fs.readFileSync(path);
  device.queue.writeTexture({ texture }, bytes, { bytesPerRow: bytes.length / shape.height }, [shape.width, shape.height]);
  return texture;
}

/**
 * Saves a texture, without the padding that a copy gives its rows.
 * @param {GPUTexture} texture
 * @param {number} size
 * @param {string} path
 */
async function saveTexture(texture, size, path) {
  const { width, height } = texture;
  const row = size / height;
  const bytesPerRow = Math.ceil(row / 256) * 256;
  const buffer = device.createBuffer({ size: bytesPerRow * height, usage: Usage.COPY_SRC | Usage.COPY_DST });
  const encoder = device.createCommandEncoder();
  encoder.copyTextureToBuffer({ texture }, { buffer, bytesPerRow }, [width, height]);
  device.queue.submit([encoder.finish()]);
  await download(buffer, (bytes) => {
    const rows = Array.from({ length: height }, (_, y) => new Uint8Array(bytes, y * bytesPerRow, row));
    fs.writeFileSync(path, Buffer.concat(rows));
  });
  buffer.destroy();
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
async function time({ pipeline, buffers, job }, runs) {
  const entries = [
    ...[...buffers].map(([at, own]) => ({ binding: Number(at), resource: "width" in own ? own.createView() : { buffer: own } })),
    ...Object.entries(job.samplers).map(([at, sampler]) => ({ binding: Number(at), resource: device.createSampler(sampler) })),
  ];
  const group = buffers.size ? device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }) : null;
  const querySet = device.createQuerySet({ type: "timestamp", count: 2 * runs });
  for (let run = 0; run < runs; run++) {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass({
      timestampWrites: { querySet, beginningOfPassWriteIndex: 2 * run, endOfPassWriteIndex: 2 * run + 1 },
    });
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    pass.dispatchWorkgroups(...job.workgroups);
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
  const zeros = (/** @type {string} */ at) =>
    at in job.textures
      ? createTexture({ ...job.textures[at], width: 1, height: 1 })
      : device.createBuffer({ size: 4096, usage: ANY_USE });
  const buffers = new Map(Object.keys(job.files).map((at) => [at, zeros(at)]));
  const start = performance.now();
  const compute = { module: device.createShaderModule({ code }), entryPoint: job.entry };
  const pipeline = device.createComputePipeline({ layout: "auto", compute });
  await time({ pipeline, buffers, job: { ...job, workgroups: [1, 1, 1] } }, 1);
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
    const buffers = new Map(
      Object.entries(job.files).map(([at, path]) => [
        at,
        at in job.textures ? uploadTexture(path, job.textures[at]) : upload(path, at in outputs),
      ]),
    );
    loaded[key] = { pipeline, buffers, job };
    const firstMs = await time(loaded[key], 1);
    for (const [at, own] of buffers) {
      if (!(at in outputs)) continue;
      if ("width" in own) await saveTexture(own, fs.statSync(job.files[at]).size, outputs[at]);
      else await download(own, (bytes) => fs.writeFileSync(outputs[at], new Uint8Array(bytes)));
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
