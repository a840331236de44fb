import assert from "node:assert/strict";
import { test } from "node:test";
import { DATA, MapMode, READABLE, Usage, assertInvalid, download, strictDevice, upload } from "./support.js";

const device = await strictDevice();
const OPERATION_ERROR = { name: "OperationError" };
const ABORT_ERROR = { name: "AbortError" };

test("mapState follows the request, and a second request is refused", async () => {
  const buffer = upload(device, [1, 2], READABLE);
  assert.equal(buffer.mapState, "unmapped");
  const mapped = buffer.mapAsync(MapMode.READ);
  assert.equal(buffer.mapState, "pending");
  const again = () => assert.rejects(buffer.mapAsync(MapMode.READ), OPERATION_ERROR);
  await assertInvalid(device, again, /mapped/);
  await mapped;
  await assertInvalid(device, again, /is mapped/);
  assert.equal(buffer.mapState, "mapped");
  assert.deepEqual([...new Uint32Array(buffer.getMappedRange())], [1, 2]);
});

test("a request that is called off is aborted, and does not disturb the next", async () => {
  const buffer = upload(device, [1, 2, 3, 4], READABLE);
  const first = buffer.mapAsync(MapMode.READ);
  buffer.unmap();
  const second = buffer.mapAsync(MapMode.READ, 8);
  await assert.rejects(first, ABORT_ERROR);
  await second;
  assert.deepEqual([...new Uint32Array(buffer.getMappedRange(8))], [3, 4]);
});

for (const [name, end] of Object.entries({
  "unmap": (buffer) => buffer.unmap(),
  "destroying the buffer": (buffer) => buffer.destroy(),
  "destroying the device": (_, owner) => owner.destroy(),
})) {
  test(`${name} detaches every range and aborts a request`, async () => {
    const owner = await strictDevice();
    const buffer = owner.createBuffer({ size: 32, usage: DATA, mappedAtCreation: true });
    const views = [buffer.getMappedRange(0, 8), buffer.getMappedRange(16)].map((range) => new Uint8Array(range));
    const waiting = owner.createBuffer({ size: 4, usage: READABLE });
    const request = waiting.mapAsync(MapMode.READ);
    end(buffer, owner);
    end(waiting, owner);
    assert.deepEqual([...views.map((view) => view.length), buffer.mapState], [0, 0, "unmapped"]);
    await assert.rejects(request, ABORT_ERROR);
  });
}

test("writes are kept from a WRITE mapping, and dropped from a READ mapping", async () => {
  const writable = upload(device, [1, 2, 3, 4], Usage.MAP_WRITE | Usage.COPY_SRC);
  await writable.mapAsync(MapMode.WRITE);
  new Uint32Array(writable.getMappedRange(8))[0] += 10;
  writable.unmap();
  assert.deepEqual(await download(device, writable), [1, 2, 13, 4]);

  const readable = upload(device, [1], READABLE);
  for (let round = 0; round < 2; round++) {
    await readable.mapAsync(MapMode.READ);
    assert.equal(new Uint32Array(readable.getMappedRange())[0]++, 1);
    readable.unmap();
  }
});

test("getMappedRange refuses what is unmapped, misaligned, outside or taken", async () => {
  const buffer = device.createBuffer({ size: 64, usage: READABLE });
  assert.throws(() => buffer.getMappedRange(), OPERATION_ERROR);
  await buffer.mapAsync(MapMode.READ, 8, 40);
  buffer.getMappedRange(16, 16);
  for (const range of [[12, 4], [8, 2], [0, 8], [40, 12], [56], [8, 12], [24, 16], [24, 0], [2 ** 53 - 8, 2 ** 53 - 8]]) {
    assert.throws(() => buffer.getMappedRange(...range), OPERATION_ERROR, String(range));
  }
  assert.equal(buffer.getMappedRange(32, 16).byteLength, 16);
});

test("a range that was transferred away is not the buffer's memory", async () => {
  const buffer = device.createBuffer({ size: 8, usage: DATA, mappedAtCreation: true });
  const range = buffer.getMappedRange();
  const moved = new Uint32Array(structuredClone(range, { transfer: [range] }));
  buffer.unmap();
  moved.fill(7);
  assert.deepEqual(await download(device, buffer), [0, 0]);
});

test("even an invalid buffer is mapped at creation, unless its size cannot be", async () => {
  const make = (size, usage) => device.createBuffer({ size, usage, mappedAtCreation: true });
  await assertInvalid(device, () => assert.equal(make(8, 0).getMappedRange().byteLength, 8), /usage/);
  assert.throws(() => make(6, DATA), RangeError);
  await assertInvalid(device, () => make(device.limits.maxBufferSize + 4, DATA), /maxBufferSize/);
  device.pushErrorScope("validation");
  assert.throws(() => make(2 ** 53 - 8, DATA), RangeError);
  assert.equal(await device.popErrorScope(), null);
});
