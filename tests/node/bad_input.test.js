// What the device refuses, and how a program hears of it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { globals } from "lanework";
import { DATA, INCREMENT, MapMode, READABLE, Stage, Usage, assertInvalid, bind, compile, dispatch } from "./support.js";
import { download, gpu, openDevice, strictDevice, submit, submitPass, upload } from "./support.js";

const device = await strictDevice();
const increment = compile(device);
const word = new Uint32Array(1);
const invalid = (act, message) => assertInvalid(device, act, message);
const OPERATION_ERROR = { name: "OperationError" };

test("use after destroy", async () => {
  const buffer = upload(device, [1]);
  const staging = upload(device, [1], READABLE);
  buffer.label = "gone";
  buffer.destroy();
  buffer.destroy();
  staging.destroy();
  await invalid(() => dispatch(device, increment, buffer), /gone.*destroyed/);
  await invalid(() => device.queue.writeBuffer(buffer, 0, word), /destroyed/);
  await invalid(() => assert.rejects(staging.mapAsync(MapMode.READ), OPERATION_ERROR), /destroyed/);
});

test("a dispatch that a linear index cannot number is refused, or skipped if indirect", async () => {
  for (const [builtin, counts] of [["workgroup_index", [65535, 65535, 2]], ["global_invocation_index", [65535, 1025, 1]]]) {
    const pipeline = compile(device, `
      @group(0) @binding(0) var<storage, read_write> last: atomic<u32>;
      @compute @workgroup_size(64) fn main(@builtin(${builtin}) index: u32) { atomicMax(&last, index); }`);
    const last = upload(device, [0]);
    const start = (launch) => submitPass(device, (pass) => {
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, bind(device, pipeline, last));
      launch(pass);
    });
    await invalid(() => start((pass) => pass.dispatchWorkgroups(...counts)), /too many for the u32 index/);
    start((pass) => pass.dispatchWorkgroupsIndirect(upload(device, counts, Usage.INDIRECT), 0));
    assert.deepEqual(await download(device, last), [0]);
    start((pass) => pass.dispatchWorkgroups(3, 2));
    assert.deepEqual(await download(device, last), [builtin === "workgroup_index" ? 5 : 383]);
  }
});

test("a buffer that is destroyed after the submit still serves it", async () => {
  const source = upload(device, [5]);
  const kept = upload(device, [0]);
  dispatch(device, increment, source);
  submit(device, (encoder) => encoder.copyBufferToBuffer(source, kept));
  source.destroy();
  assert.deepEqual(await download(device, kept), [6]);
});

test("a mapped buffer in a submit", async () => {
  const buffer = device.createBuffer({ size: 4, usage: DATA, mappedAtCreation: true });
  await invalid(() => dispatch(device, increment, buffer), /is mapped/);
  buffer.unmap();
  assert.deepEqual(await download(device, buffer), [0]);
});

test("misaligned and out-of-range offsets write nothing", async () => {
  const buffer = upload(device, [1, 2, 3, 4]);
  const other = upload(device, [9, 9, 9, 9]);
  for (const [offset, message] of [[2, /multiple/], [256, /end/], [2 ** 53 - 256, /end/]]) {
    await invalid(() => device.queue.writeBuffer(buffer, offset, word), message);
    await invalid(() => submit(device, (encoder) => encoder.copyBufferToBuffer(other, 0, buffer, offset, 4)), message);
    await invalid(() => submit(device, (encoder) => encoder.clearBuffer(buffer, offset, 4)), message);
    await invalid(() => dispatch(device, increment, { buffer, offset, size: 4 }), message);
    const mapped = () => upload(device, [0], READABLE).mapAsync(MapMode.READ, offset, 4);
    await invalid(() => assert.rejects(mapped, OPERATION_ERROR), message);
  }
  assert.deepEqual(await download(device, buffer), [1, 2, 3, 4]);
});

test("ranges outside the program's own data", () => {
  const buffer = upload(device, [1, 2, 3, 4]);
  for (const rest of [[word, 2], [word, 0, 2], [word, 1, 1], [new Uint8Array(3)], [word.buffer, 2 ** 53 - 1, 4]]) {
    assert.throws(() => device.queue.writeBuffer(buffer, 0, ...rest), OPERATION_ERROR);
  }
  const liar = Object.defineProperty(new Uint8Array(4), "byteLength", { value: 16 });
  assert.throws(() => device.queue.writeBuffer(buffer, 0, liar), RangeError);
  const pass = device.createCommandEncoder().beginComputePass();
  assert.throws(() => pass.setBindGroup(0, null, word, 1, 1), RangeError);
});

test("a wrong usage", async () => {
  const uniform = upload(device, [1], Usage.UNIFORM);
  await invalid(() => bind(device, increment, uniform), /STORAGE/);
  await invalid(() => device.queue.writeBuffer(uniform, 0, word), /COPY_DST/);
  await invalid(() => assert.rejects(uniform.mapAsync(MapMode.READ), OPERATION_ERROR), /MAP_READ/);
  await invalid(() => device.createBuffer({ size: 4, usage: Usage.MAP_READ | Usage.STORAGE }), /MAP_READ/);
});

test("encoders that have ended, and objects of another device", async () => {
  const encoder = device.createCommandEncoder();
  const commands = encoder.finish();
  await invalid(() => encoder.finish(), /finish/);
  device.queue.submit([commands]);
  await invalid(() => device.queue.submit([commands]), /submit/);
  await invalid(() => submitPass(device, (pass) => pass.dispatchWorkgroups(1)), /pipeline/);
  const foreign = upload(await strictDevice(), [1]);
  await invalid(() => bind(device, increment, foreign), /another device/);
});

test("a string does not end at a NUL", async () => {
  await invalid(() => device.createShaderModule({ code: `${INCREMENT}\0` }), /createShaderModule/);
  const compute = { module: device.createShaderModule({ code: INCREMENT }), entryPoint: "main\0" };
  await invalid(() => device.createComputePipeline({ layout: "auto", compute }), /main/);
  await invalid(() => compile(device, INCREMENT, { constants: { "step\0": 1 } }), /step/);
});

test("an asynchronous pipeline rejects, and raises nothing", async () => {
  const compute = { module: device.createShaderModule({ code: INCREMENT }), entryPoint: "other" };
  await assert.rejects(device.createComputePipelineAsync({ layout: "auto", compute }), (error) => {
    assert.ok(error instanceof globals.GPUPipelineError && error instanceof DOMException);
    assert.deepEqual([error.name, error.reason], ["GPUPipelineError", "validation"]);
    return true;
  });
});

test("each call for rendering gives an error that names it", async () => {
  const calls = {
    createRenderPipeline: () => device.createRenderPipeline({}),
    createRenderBundleEncoder: () => device.createRenderBundleEncoder({ colorFormats: [] }).finish(),
    beginRenderPass: () => device.createCommandEncoder().beginRenderPass({ colorAttachments: [] }).end(),
  };
  for (const [name, call] of Object.entries(calls)) await invalid(call, new RegExp(name));
  await assert.rejects(device.createRenderPipelineAsync({}), { reason: "validation" });
  const entry = { binding: 0, visibility: Stage.COMPUTE, buffer: {}, texture: {} };
  await invalid(() => device.createBindGroupLayout({ entries: [entry] }), /createBindGroupLayout/);
});

test("an error outside any scope is an event", async () => {
  const own = await openDevice();
  const heard = [];
  own.onuncapturederror = (event) => heard.push(event);
  own.pushErrorScope("out-of-memory");
  own.createBuffer({ size: 4, usage: 0 });
  const [event] = await once(own, "uncapturederror");
  assert.ok(event instanceof globals.GPUUncapturedErrorEvent && event.error instanceof globals.GPUValidationError);
  assert.deepEqual(heard, [event]);
  assert.equal(await own.popErrorScope(), null);
  await assert.rejects(own.popErrorScope(), OPERATION_ERROR);
});

test("a destroyed device is lost, and ignores what follows", async () => {
  const own = await strictDevice();
  own.destroy();
  assert.equal((await own.lost).reason, "destroyed");
  dispatch(own, compile(own), upload(own, [1], 0));
  await own.queue.onSubmittedWorkDone();
  await assert.rejects(upload(own, [1], READABLE).mapAsync(MapMode.READ), { name: "AbortError" });
});

test("an adapter refuses what it lacks, and gives one device", async () => {
  const adapter = await gpu.requestAdapter();
  for (const feature of ["flying", "texture-compression-bc"]) {
    await assert.rejects(adapter.requestDevice({ requiredFeatures: [feature] }), TypeError);
  }
  for (const requiredLimits of [{ maxSpeed: 1 }, { maxBindGroups: 2 ** 32 + 1 }, { minUniformBufferOffsetAlignment: 96 }]) {
    await assert.rejects(adapter.requestDevice({ requiredLimits }), OPERATION_ERROR);
  }
  const { limits } = await adapter.requestDevice({ requiredLimits: { maxBufferSize: 2 ** 30, maxSpeed: undefined } });
  assert.equal(limits.maxBufferSize, 2 ** 30);
  await assert.rejects(adapter.requestDevice(), OPERATION_ERROR);
});
