// The shape of the interfaces, and the conversion of arguments.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { globals } from "lanework";
import { DATA, INCREMENT, bind, compile, download, gpu, openDevice, strictDevice, upload } from "./support.js";

const device = await strictDevice({ label: "mine", defaultQueue: { label: "its queue" } });
const buffer = upload(device, [1, 2]);
const pipeline = compile(device);

test("attributes are getters of the prototype", () => {
  assert.deepEqual(Reflect.ownKeys(buffer), []);
  const keys = [];
  for (const key in buffer) keys.push(key);
  assert.deepEqual(keys.sort(), ["destroy", "getMappedRange", "label", "mapAsync", "mapState", "size", "unmap", "usage"]);
  assert.throws(() => (buffer.size = 1), TypeError);
  assert.throws(() => globals.GPUBuffer.prototype.size, TypeError);
  assert.equal(String(buffer), "[object GPUBuffer]");
  assert.ok(buffer instanceof globals.GPUBuffer && device instanceof EventTarget);
  assert.equal(device.queue, device.queue);
});

test("only errors and their event can be constructed", () => {
  const { GPUError, GPUValidationError, GPUPipelineError, GPUUncapturedErrorEvent } = globals;
  for (const [name, type] of Object.entries(globals)) assert.throws(() => new type(), TypeError, name);
  const error = new GPUValidationError("no");
  assert.ok(error instanceof GPUError);
  assert.equal(new GPUUncapturedErrorEvent("uncapturederror", { error }).error.message, "no");
  assert.equal(new GPUPipelineError("no", { reason: "internal" }).reason, "internal");
});

test("printing an object shows its attributes", () => {
  assert.equal(inspect(new globals.GPUValidationError("why")), "GPUValidationError { message: 'why' }");
  assert.equal(inspect(device.features), "GPUSupportedFeatures [ 'core-features-and-limits' ]");
  assert.match(inspect(device.limits), /maxBindGroups: 4,/);
  assert.equal(inspect([buffer], { depth: 0 }), "[ GPUBuffer [Object] ]");
});

test("labels", () => {
  assert.deepEqual([device.label, device.queue.label, buffer.label], ["mine", "its queue", ""]);
  const encoder = device.createCommandEncoder({ label: "a\0b\ud800😀" });
  assert.equal(encoder.label, "a\0b\ufffd😀");
  encoder.label = 5;
  assert.equal(encoder.label, "5");
});

test("features are read-only sets, and the adapter describes itself", async () => {
  const { features, info, limits } = await gpu.requestAdapter();
  assert.ok(features.has("shader-f16") && !device.features.has("shader-f16") && !("add" in features));
  assert.equal([...features].length, features.size);
  assert.ok(gpu.wgslLanguageFeatures.has("packed_4x8_integer_dot_product"));
  assert.deepEqual([info.vendor, device.adapterInfo.subgroupMaxSize], ["lanework", 32]);
  assert.deepEqual([limits.maxComputeWorkgroupSizeX, device.limits.maxComputeWorkgroupSizeX], [1024, 256]);
  assert.equal(await gpu.requestAdapter({ featureLevel: "future" }), null);
});

test("integers are converted, but never wrapped", () => {
  const sizeFor = (size) => device.createBuffer({ size, usage: DATA }).size;
  assert.deepEqual([8.9, "12", -0.5, null, { valueOf: () => 4 }].map(sizeFor), [8, 12, 0, 0, 4]);
  for (const size of [undefined, -1, NaN, Infinity, 2 ** 53, "many", 4n, Symbol(), {}]) {
    assert.throws(() => sizeFor(size), TypeError);
  }
  assert.throws(() => device.createBuffer({ size: 4, usage: 2 ** 32 }), /usage must be an integer from 0 to 4294967295/);
});

test("a wrong type is a TypeError", async () => {
  const module = device.createShaderModule({ code: INCREMENT });
  const pass = device.createCommandEncoder().beginComputePass();
  for (const call of [
    () => device.createBuffer(),
    () => device.createBuffer(4),
    () => device.createShaderModule({}),
    () => device.createComputePipeline({ compute: { module } }),
    () => device.createComputePipeline({ layout: "auto", compute: { module: buffer } }),
    () => compile(device, INCREMENT, { constants: { step: NaN } }),
    () => device.createBindGroupLayout({ entries: [{ binding: 0, visibility: 4, buffer: { type: "shared" } }] }),
    () => device.createBindGroupLayout({ entries: {} }),
    () => device.createQuerySet({ type: "timestamp", count: 1 }),
    () => device.pushErrorScope("all"),
    () => bind(device, pipeline, pipeline),
    () => bind(device, pipeline, { buffer: Object.create(buffer) }),
    () => bind(device, pipeline, { buffer: new Proxy(buffer, {}) }),
    () => device.queue.submit([pass]),
    () => device.queue.writeBuffer(buffer, 0, [1, 2]),
    () => pass.setBindGroup(0),
    () => pass.setBindGroup(0, null, [0], 0, 1),
    () => pass.setPipeline(null),
    () => buffer.destroy.call(pipeline),
  ]) {
    assert.throws(call, TypeError, String(call));
  }
  await assert.rejects(buffer.mapAsync(-1), TypeError);
  await assert.rejects(device.createComputePipelineAsync(1), TypeError);
  await assert.rejects(device.popErrorScope.call(buffer), TypeError);
  await assert.rejects(gpu.requestAdapter({ powerPreference: "nuclear" }), TypeError);
});

test("an argument may detach the data while it is converted", async () => {
  const data = Uint32Array.of(7, 7);
  const size = { valueOf: () => (structuredClone(data, { transfer: [data.buffer] }), 2) };
  assert.throws(() => device.queue.writeBuffer(buffer, 0, data, 0, size), { name: "OperationError" });
  assert.deepEqual(await download(device, buffer), [1, 2]);
});

test("any values in any method give at worst an error", async () => {
  const own = await openDevice();
  own.onuncapturederror = () => {};
  const encoder = own.createCommandEncoder();
  const ownPipeline = compile(own);
  const data = upload(own, [1, 2, 3, 4]);
  const objects = [own, own.queue, encoder, encoder.beginComputePass(), own.createCommandEncoder(), data, ownPipeline];
  const layout = ownPipeline.getBindGroupLayout(0);
  const values = [
    ...[undefined, null, 0, 4, -1, 2 ** 32 - 1, 2 ** 53 - 1, "auto", [], [0], new Uint32Array(2), layout, buffer],
    ...[{ size: 2 ** 53 - 1, usage: DATA }, { layout, entries: [{ binding: 0, resource: data }] }, ...objects],
  ];
  let seed = 1;
  const pick = (list) => list[(seed = (seed * 48271) % (2 ** 31 - 1)) % list.length];
  for (let round = 0; round < 20_000; round++) {
    const object = pick(objects);
    const name = pick(Object.keys(Object.getPrototypeOf(object)));
    if (name === "destroy" || name === "onuncapturederror" || typeof object[name] !== "function") continue;
    try {
      await object[name](...Array.from({ length: pick([0, 1, 2, 3, 4, 5]) }, () => pick(values)));
    } catch (error) {
      assert.match(error.name, /^(Type|Range|Operation|GPUPipeline)Error$/, `${name}: ${error.stack}`);
    }
  }
  assert.deepEqual(await download(device, buffer), [1, 2]);
});
