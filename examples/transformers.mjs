// Embeds sentences with transformers.js, through ONNX Runtime Web, and prints how alike each is to the first.
// Run it with `node --liftoff-only`. An argument names another execution provider, such as `wasm`.

import console from "node:console";
import { readFile } from "node:fs/promises";
import process from "node:process";
import { create, globals } from "lanework";

// ONNX Runtime Web needs only these lines.
Object.assign(globalThis, globals);
Object.defineProperty(globalThis, "navigator", { value: { gpu: create([]) } });
const ort = await import("onnxruntime-web/webgpu");
ort.env.wasm.numThreads = 1;

// In Node, transformers.js takes onnxruntime-node, which has a Dawn of its own, unless it is given another runtime.
// It passes paths where the web build wants bytes, and would fetch the WebAssembly if `wasmPaths` were not set.
/** @type {(path: string, options: import("onnxruntime-web").InferenceSession.SessionOptions) => Promise<unknown>} */
const open = async (path, options) => ort.InferenceSession.create(await readFile(path), options);
Object.assign(globalThis, { [Symbol.for("onnxruntime")]: { ...ort, InferenceSession: { create: open } } });
ort.env.wasm.wasmPaths = {};
const { dot, pipeline } = await import("@huggingface/transformers");

const embed = await pipeline("feature-extraction", "Xenova/all-MiniLM-L6-v2", {
  device: "auto",
  dtype: "fp32",
  session_options: { executionProviders: [process.argv[2] ?? "webgpu"] },
});
const sentences = ["The cat sleeps on the sofa.", "A kitten naps on the couch.", "Interest rates rose again."];
const vectors = (await embed(sentences, { pooling: "mean", normalize: true })).tolist();
sentences.forEach((sentence, i) => console.log(dot(vectors[0], vectors[i]).toFixed(6), sentence));
