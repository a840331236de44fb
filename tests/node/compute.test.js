// Correct programs, through each way of passing an argument.

import assert from "node:assert/strict";
import { test } from "node:test";
import { DATA, INCREMENT, Stage, Usage, bind, compile, dispatch, download, strictDevice } from "./support.js";
import { submit, submitPass, upload } from "./support.js";

const device = await strictDevice({
  requiredFeatures: ["timestamp-query"],
  requiredLimits: { minStorageBufferOffsetAlignment: 32 },
});
const increment = compile(device);
const count = (length) => Array.from({ length }, (_, i) => i);

test("a resource is a buffer, or a range of one", async () => {
  const buffer = upload(device, count(12));
  dispatch(device, increment, buffer);
  dispatch(device, increment, { buffer, offset: 32, size: 8 });
  dispatch(device, increment, { buffer, offset: 32 });
  assert.deepEqual(await download(device, buffer), [1, 2, 3, 4, 5, 6, 7, 8, 11, 12, 12, 13]);
});

test("constants reach the pipeline by name or by number", async () => {
  const code = `@id(7) override a = 0u; override größe = 0u; ${INCREMENT.replace("+= step", "= a + größe * step")}`;
  const module = device.createShaderModule({ code });
  const compute = { module, entryPoint: "main", constants: { größe: 10, 7: 3, step: "2" } };
  const buffer = upload(device, [0]);
  dispatch(device, await device.createComputePipelineAsync({ layout: "auto", compute }), buffer);
  assert.deepEqual(await download(device, buffer), [23]);
});

test("dynamic offsets come as any iterable, or as part of a Uint32Array; groups and layouts may be null", async () => {
  const entry = { binding: 0, visibility: Stage.COMPUTE, buffer: { type: "storage", hasDynamicOffset: true } };
  const groupLayout = device.createBindGroupLayout({ entries: [entry] });
  const layout = device.createPipelineLayout({ bindGroupLayouts: [null, groupLayout] });
  const pipeline = compile(device, INCREMENT.replace("@group(0)", "@group(1)"), { layout });
  const buffer = upload(device, Array(17).fill(0));
  const group = device.createBindGroup({ layout: groupLayout, entries: [{ binding: 0, resource: { buffer, size: 4 } }] });
  submitPass(device, (pass) => {
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, null);
    for (const offsets of [[[32]], [new Set([64])], [Uint32Array.of(0, 64, 0), 1, 1]]) {
      pass.setBindGroup(1, group, ...offsets);
      pass.dispatchWorkgroups(1);
    }
  });
  const words = await download(device, buffer);
  assert.deepEqual([words[0], words[8], words[16]], [0, 1, 2]);
});

test("an indirect dispatch takes its size from a buffer", async () => {
  const buffer = upload(device, Array(200).fill(0));
  submitPass(device, (pass) => {
    pass.setPipeline(increment);
    pass.setBindGroup(0, bind(device, increment, buffer));
    pass.dispatchWorkgroupsIndirect(upload(device, [9, 2, 1, 1], Usage.INDIRECT), 4);
  });
  assert.deepEqual(await download(device, buffer), count(200).map((i) => Number(i < 128)));
});

test("each overload of copyBufferToBuffer, and clearBuffer", async () => {
  const source = upload(device, [1, 2, 3]);
  const cases = [
    [(encoder, to) => encoder.copyBufferToBuffer(source, to), [1, 2, 3, 9]],
    [(encoder, to) => encoder.copyBufferToBuffer(source, to, 4), [1, 9, 9, 9]],
    [(encoder, to) => encoder.copyBufferToBuffer(source, 4, to, 8), [9, 9, 2, 3]],
    [(encoder, to) => encoder.copyBufferToBuffer(source, 8, to, 4, 4), [9, 3, 9, 9]],
    [(encoder, to) => encoder.clearBuffer(to, 8), [9, 9, 0, 0]],
    [(encoder, to) => encoder.clearBuffer(to, 4, 4), [9, 0, 9, 9]],
  ];
  for (const [record, expected] of cases) {
    const destination = upload(device, [9, 9, 9, 9]);
    submit(device, (encoder) => record(encoder, destination));
    assert.deepEqual(await download(device, destination), expected, String(record));
  }
});

test("writeBuffer counts in the elements of a typed array, and else in bytes", async () => {
  const words = Uint32Array.from(count(8));
  const shared = new SharedArrayBuffer(8);
  new Uint32Array(shared).set([70, 80]);
  const buffer = device.createBuffer({ size: 24, usage: DATA });
  device.queue.writeBuffer(buffer, 0, words.subarray(1), 2, 1);
  device.queue.writeBuffer(buffer, 4, words.buffer, 16, 4);
  device.queue.writeBuffer(buffer, 8, new DataView(words.buffer, 16), 4, 4);
  device.queue.writeBuffer(buffer, 12, new BigUint64Array(words.buffer), 3);
  device.queue.writeBuffer(buffer, 20, shared, 4);
  words.fill(99);
  assert.deepEqual(await download(device, buffer), [3, 4, 5, 6, 7, 80]);
});

test("a long list of command buffers runs in order", async () => {
  const source = upload(device, count(1000));
  const last = upload(device, [0]);
  const commands = count(1000).map((i) => {
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(source, 4 * i, last, 0, 4);
    return encoder.finish();
  });
  device.queue.submit(commands);
  assert.deepEqual(await download(device, last), [999]);
});

test("a pass writes its timestamps", async () => {
  const querySet = device.createQuerySet({ type: "timestamp", count: 2 });
  const resolved = device.createBuffer({ size: 16, usage: Usage.QUERY_RESOLVE | Usage.COPY_SRC });
  submitPass(device, () => {}, { timestampWrites: { querySet, beginningOfPassWriteIndex: 0, endOfPassWriteIndex: 1 } });
  submit(device, (encoder) => encoder.resolveQuerySet(querySet, 0, 2, resolved, 0));
  const [start, end] = new BigUint64Array(Uint32Array.from(await download(device, resolved)).buffer);
  assert.ok(start > 0n && end >= start, `${start} to ${end}`);
  assert.deepEqual([querySet.type, querySet.count], ["timestamp", 2]);
});

test("a message's place is counted in UTF-16", async () => {
  const code = "// é😀\n/* 😀 */ const a = größe;";
  device.pushErrorScope("validation");
  const { messages } = await device.createShaderModule({ code }).getCompilationInfo();
  assert.ok(await device.popErrorScope());
  const [{ type, lineNum, linePos, offset, length }] = messages;
  assert.deepEqual([type, lineNum, linePos], ["error", 2, 20]);
  assert.equal(code.slice(offset, offset + length), "größe");
});
