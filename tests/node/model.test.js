// A real model, MiniLM, through transformers.js and ONNX Runtime Web.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import process from "node:process";
import { test } from "node:test";
import { URL, fileURLToPath } from "node:url";

const example = fileURLToPath(new URL("../../examples/transformers.mjs", import.meta.url));

function embed(provider) {
  const env = { ...process.env, LANEWORK_PROFILE: "1" };
  return spawnSync(process.execPath, ["--liftoff-only", example, provider], { env, encoding: "utf8" });
}

const similarities = ({ stdout }) => stdout.trim().split("\n").map(parseFloat);

test("the example gives what the wasm provider gives", (context) => {
  const expected = embed("wasm");
  if (expected.status !== 0 && /fetch failed|access to file|Could not locate file/.test(expected.stderr)) {
    return context.skip("the model hub cannot be reached");
  }
  const found = embed("webgpu");
  assert.deepEqual([expected.status, found.status], [0, 0], expected.stderr + found.stderr);
  assert.match(found.stderr, /MatMul/, "the profile shows that the model ran on lanework");
  assert.equal(similarities(found).length, 3);
  similarities(found).forEach((value, i) => assert.ok(Math.abs(value - similarities(expected)[i]) < 1e-4, found.stdout));
});
