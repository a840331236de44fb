// Runs one model through ONNX Runtime Web. Its argument is a job from bench/models/runners.py. It prints the time of
// the first run, and then that of one more for each line that it reads.

import console from "node:console";
import { readFileSync, writeFileSync } from "node:fs";
import { performance } from "node:perf_hooks";
import process from "node:process";
import { createInterface } from "node:readline";

/** @import { Tensor } from "onnxruntime-web" */
/** @typedef {{type: "float32" | "float16" | "int32" | "int64", dims: number[], file: string}} Feed */

/** @type {{package: string, build: string, model: string, steps: Record<string, Feed>[], output: string, result: string}} */
const job = JSON.parse(process.argv[2]);
const ARRAYS = { float32: Float32Array, float16: Uint16Array, int32: Int32Array, int64: BigInt64Array };

const { create, globals } = await import(job.package);
Object.assign(globalThis, globals);
Object.defineProperty(globalThis, "navigator", { value: { gpu: create(["backend=vulkan"]) } });
if (job.package === "webgpu") {
  // Dawn's binding crashes on a view of a SharedArrayBuffer, which ONNX Runtime's memory is.
  const { writeBuffer } = globals.GPUQueue.prototype;
  /** @type {(buffer: GPUBuffer, offset: number, bytes: Uint8Array, ...range: number[]) => void} */
  globals.GPUQueue.prototype.writeBuffer = function (buffer, offset, bytes, ...range) {
    writeBuffer.call(this, buffer, offset, bytes.slice(), ...range);
  };
}
/** @type {typeof import("onnxruntime-web")} */
const ort = await import(`onnxruntime-web/${job.build}`);
ort.env.wasm.numThreads = 1;

const steps = job.steps.map((feeds) =>
  Object.fromEntries(
    Object.entries(feeds).map(([name, { type, dims, file }]) => {
      const values = new ARRAYS[type](new Uint8Array(readFileSync(file)).buffer);
      return [name, /** @type {Tensor} */ (new ort.Tensor(type, /** @type {never} */ (values), dims))];
    }),
  ),
);
const pasts = Object.keys(steps[0]).filter((name) => name.startsWith("past."));
const present = (/** @type {string} */ past) => past.replace("past", "present");
const session = await ort.InferenceSession.create(readFileSync(job.model), {
  executionProviders: ["webgpu"],
  logSeverityLevel: 3,
  preferredOutputLocation: Object.fromEntries(pasts.map((past) => [present(past), "gpu-buffer"])),
});

let feeds = steps[0];
for (const next of steps.slice(1)) {
  const outputs = await session.run(feeds);
  feeds = { ...next, ...Object.fromEntries(pasts.map((past) => [past, outputs[present(past)]])) };
}

async function run() {
  const start = performance.now();
  const outputs = await session.run(feeds);
  const milliseconds = performance.now() - start;
  writeFileSync(job.result, /** @type {Float32Array} */ (outputs[job.output].data));
  for (const output of Object.values(outputs)) output.dispose();
  console.log(milliseconds);
}

await run();
for await (const line of createInterface(process.stdin)) if (line === "run") await run();
process.exit();
