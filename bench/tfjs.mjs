// Checks, then times, TensorFlow.js on lanework, on Dawn and on its wasm backend. bench/tfjs starts it.

import { fork } from "node:child_process";
import console from "node:console";
import { once } from "node:events";
import { performance } from "node:perf_hooks";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { createNetwork, randomTensors } from "./tfjs_network.mjs";

/** @import { Tensor, Tf } from "./tfjs_network.mjs" */
/** @typedef {{milliseconds: number, values: Float32Array}} Outcome */

const ROUNDS = 7;
const TOLERANCE = 1e-4;
const BATCH = 64;

/**
 * Each case gives the function to time, and the ratio to reach against each peer. wasm cannot train a convolution.
 * @type {Record<string, {prepare: (tf: Tf) => () => Tensor, targets: Record<string, number | undefined>}>}
 */
const CASES = {
  "matMul 1024³": {
    prepare(tf) {
      const random = randomTensors(tf);
      const [a, b] = [random([1024, 1024]), random([1024, 1024])];
      return () => tf.matMul(a, b);
    },
    targets: { dawn: 10, wasm: 1 },
  },
  "network, inference": { prepare: (tf) => createNetwork(tf, BATCH).infer, targets: { dawn: 5, wasm: undefined } },
  "network, training step": { prepare: (tf) => createNetwork(tf, BATCH).train, targets: { dawn: 5 } },
};

/** @param {string} name */
async function openBackend(name) {
  const isWebGpu = name === "lanework" || name === "dawn";
  if (isWebGpu) {
    const { create, globals } = await (name === "dawn" ? import("webgpu") : import("lanework"));
    Object.assign(globalThis, globals);
    Object.defineProperty(globalThis, "navigator", { value: { gpu: create(["backend=vulkan"]) } });
  }
  const tf = await import("@tensorflow/tfjs-core");
  const backend = isWebGpu ? "webgpu" : name;
  await import(`@tensorflow/tfjs-backend-${backend}`);
  await import("@tensorflow/tfjs-layers"); // It registers the gradients.
  // The flag stops its advice to install another backend.
  if (backend === "cpu") tf.env().set("IS_NODE", false);
  if (!(await tf.setBackend(backend))) throw new Error(`${name} could not be started`);
  return tf;
}

/**
 * Runs one case for each message. A time includes reading the result back.
 * @param {string} name
 */
async function serve(name) {
  const tf = await openBackend(name);
  /** @type {Record<string, () => Tensor>} */
  const prepared = {};
  process.on("message", async (/** @type {string} */ title) => {
    const run = (prepared[title] ??= CASES[title].prepare(tf));
    const start = performance.now();
    const result = run();
    const values = await result.data();
    const milliseconds = performance.now() - start;
    result.dispose();
    process.send?.({ milliseconds, values });
  });
  process.on("disconnect", () => process.exit());
  process.send?.("ready");
}

/**
 * A backend in a process of its own, since there is only one `navigator.gpu`.
 * @param {string} name
 */
async function start(name) {
  const child = fork(fileURLToPath(import.meta.url), [name], { serialization: "advanced" });
  child.on("exit", (status) => status === 0 || process.exit(1));
  await once(child, "message");
  return async (/** @type {string} */ title) => {
    child.send(title);
    return /** @type {Outcome} */ ((await once(child, "message"))[0]);
  };
}

/**
 * As a part of the largest value.
 * @param {Float32Array} found
 * @param {Float32Array} wanted
 */
function errorOf(found, wanted) {
  const largest = wanted.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  return wanted.reduce((most, value, index) => Math.max(most, Math.abs(found[index] - value)), 0) / largest;
}

/** @param {number[]} times */
const median = (times) => times.sort((a, b) => a - b)[times.length >> 1];

async function compare() {
  /** @type {Record<string, (title: string) => Promise<Outcome>>} */
  const backends = {};
  for (const name of ["cpu", "lanework", "dawn", "wasm"]) backends[name] = await start(name);

  console.log("| case | lanework, ms | peer | its time | ratio | target |\n|---|--:|---|--:|--:|--:|");
  for (const [title, { targets }] of Object.entries(CASES)) {
    const names = ["lanework", ...Object.keys(targets)];
    const wanted = (await backends.cpu(title)).values;
    for (const name of names) {
      const error = errorOf((await backends[name](title)).values, wanted);
      if (!(error <= TOLERANCE)) throw new Error(`${title} on ${name} differs from the cpu backend by ${error}`);
    }
    const times = names.map(() => /** @type {number[]} */ ([]));
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, name] of names.entries()) times[index].push((await backends[name](title)).milliseconds);
    }
    const [own, ...others] = times.map(median);
    for (const [index, [peer, target]] of Object.entries(targets).entries()) {
      const cells = [title, own.toFixed(1), peer, others[index].toFixed(1), (others[index] / own).toFixed(1), target ?? ""];
      console.log(`| ${cells.join(" | ")} |`);
    }
  }
  process.exit();
}

await (process.send ? serve(process.argv[2]) : compare());
