// TensorFlow.js's WebGPU backend, unmodified, against its cpu backend.

import assert from "node:assert/strict";
import { test } from "node:test";
import { globals } from "lanework";
import { createNetwork, randomTensors } from "../../bench/tfjs_network.mjs";
import { gpu } from "./support.js";
import { operations } from "./tfjs_operations.js";

Object.assign(globalThis, globals);
Object.defineProperty(globalThis, "navigator", { value: { gpu } });
const { default: tf } = await import("@tensorflow/tfjs-core");
await import("@tensorflow/tfjs-backend-cpu");
await import("@tensorflow/tfjs-backend-webgpu");
await import("@tensorflow/tfjs-layers"); // It registers the gradients.

// Else small tensors would never reach the device.
tf.env().set("WEBGPU_CPU_FORWARD", false);
tf.env().set("IS_NODE", false);
assert.ok(await tf.setBackend("webgpu"));
tf.backend().device.onuncapturederror = ({ error }) => assert.fail(error.message);

async function resultsOn(backend, compute) {
  await tf.setBackend(backend);
  const results = [];
  for (const tensor of [compute()].flat()) {
    results.push({ shape: tensor.shape, dtype: tensor.dtype, values: await tensor.data() });
  }
  return results;
}

async function assertAgreement(context, compute) {
  const dispatches = context.mock.method(globals.GPUComputePassEncoder.prototype, "dispatchWorkgroups");
  const expected = await resultsOn("cpu", compute);
  const actual = await resultsOn("webgpu", compute);
  assert.ok(dispatches.mock.callCount() > 0, "nothing ran on the device");
  for (const [index, { shape, dtype, values }] of expected.entries()) {
    assert.deepEqual([actual[index].shape, actual[index].dtype], [shape, dtype]);
    const typical = values.reduce((sum, value) => sum + Math.abs(value), 0) / values.length;
    values.forEach((value, at) => {
      const tolerance = dtype === "float32" ? 2e-5 * (Math.abs(value) + typical) : 0;
      const found = actual[index].values[at];
      assert.ok(Math.abs(found - value) <= tolerance, `element ${at} of result ${index} is ${found}, not ${value}`);
    });
  }
}

for (const name of Object.keys(operations(tf))) {
  test(name, (context) => assertAgreement(context, () => operations(tf, randomTensors(tf))[name]()));
}

test("a convolutional network infers", (context) => assertAgreement(context, () => createNetwork(tf, 3).infer()));

test("a convolutional network takes a training step", (context) =>
  assertAgreement(context, () => {
    const { train, variables } = createNetwork(tf, 3);
    return [train(), ...variables];
  }));
