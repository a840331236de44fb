// The device and its process: the event loop, exit, threads, memory and the environment.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import process from "node:process";
import { test } from "node:test";
import { URL } from "node:url";

const onCpu = { skip: process.env.LANEWORK_DEVICE === "cuda" && "this needs a device that runs on the host" };

const PRELUDE = `
  const support = await import("${new URL("support.js", import.meta.url)}");
  const { DATA, compile, dispatch, download, gpu, openDevice, upload } = support;`;
const ENDLESS = `
  const device = await openDevice();
  const pipeline = compile(device, \`
    @group(0) @binding(0) var<storage, read_write> flag: atomic<u32>;
    @compute @workgroup_size(1) fn main() { while (atomicLoad(&flag) == 0) {} }\`);
  dispatch(device, pipeline, upload(device, [0]));`;

/** Runs a module in a process of its own, which must end by itself. */
function run(code, { env, status = 0, limits = "" } = {}) {
  // Left to itself, V8 doubles its young generation at some moment, which would look like a leak.
  const flags = ["--expose-gc", "--max-semi-space-size=1", "--input-type=module"];
  const command = [`${limits} exec "$@"`, "sh", process.execPath, ...flags];
  const options = { input: PRELUDE + code, env: { ...process.env, ...env }, encoding: "utf8", timeout: 120_000 };
  const result = spawnSync("sh", ["-c", ...command], options);
  assert.equal(result.status, status, result.stderr);
  return result;
}

const inWorker = (code) => `new (await import("node:worker_threads")).Worker(
  new URL("data:text/javascript," + encodeURIComponent(${JSON.stringify(PRELUDE + code)})), { execArgv: [] })`;

test("a pending promise keeps the process alive, and an idle device does not", () => {
  const { stdout } = run(`
    const device = (globalThis.kept = await openDevice());
    device.lost.then(() => console.log("lost"));
    const buffer = upload(device, [41]);
    dispatch(device, compile(device), buffer);
    download(device, buffer).then(console.log);`);
  assert.equal(stdout, "[ 42 ]\n");
});

test("an error that nobody handles is printed, even from the last statement", () => {
  const { stderr } = run(`(await openDevice()).createBuffer({ label: "odd", size: 4, usage: 0 });`);
  assert.match(stderr, /^lanework: uncaptured GPUValidationError: createBuffer: .*odd/);
});

test("timers run during an endless kernel, and destroy ends it", onCpu, () => {
  const { stdout } = run(`${ENDLESS}
    setTimeout(() => (console.log("timer"), device.destroy()), 200);
    await device.queue.onSubmittedWorkDone();
    console.log((await device.lost).reason);`);
  assert.equal(stdout, "timer\ndestroyed\n");
});

test("the process may exit in the middle of work", onCpu, () => {
  run(`${ENDLESS} setTimeout(() => {}, 200);`);
  run(`${ENDLESS} process.exit(3);`, { status: 3 });
});

test("worker threads have devices of their own", () => {
  const job = `
    const device = await openDevice();
    const buffer = upload(device, [41]);
    dispatch(device, compile(device), buffer);
    (await import("node:worker_threads")).parentPort.postMessage(await download(device, buffer));`;
  const { stdout } = run(`for (let i = 0; i < 3; i++) ${inWorker(job)}.on("message", console.log);`);
  assert.equal(stdout, "[ 42 ]\n".repeat(3));
});

test("a worker may be ended while it waits", onCpu, () => {
  const job = `${ENDLESS}
    device.queue.onSubmittedWorkDone();
    (await import("node:worker_threads")).parentPort.postMessage("busy");`;
  const { stdout } = run(`
    const worker = ${inWorker(job)};
    await new Promise((resolve) => worker.on("message", resolve));
    await worker.terminate();
    const device = await openDevice();
    const buffer = upload(device, [1]);
    dispatch(device, compile(device), buffer);
    console.log(await download(device, buffer));`);
  assert.equal(stdout, "[ 2 ]\n");
});

test("a buffer outlives every other reference to its device", () => {
  const { stdout } = run(`
    const buffer = upload(await openDevice(), [7], support.READABLE);
    for (let i = 0; i < 3; i++) await new Promise((resolve) => (gc(), setTimeout(resolve, 10)));
    await buffer.mapAsync(support.MapMode.READ);
    console.log(new Uint32Array(buffer.getMappedRange())[0]);`);
  assert.equal(stdout, "7\n");
});

test("memory stays flat over 100,000 dispatches with buffers made and destroyed", (context) => {
  const { stdout } = run(`
    const device = await openDevice();
    const pipeline = compile(device);
    const total = upload(device, [0]);
    const peaks = [];
    for (let count = 1; count <= 100_000; count++) {
      const buffer = upload(device, new Uint32Array(1024));
      dispatch(device, pipeline, count % 2 ? total : buffer);
      buffer.destroy();
      if (count % 100 === 0) await device.queue.onSubmittedWorkDone();
      if (count % 25_000 === 0) peaks.push(Math.round(process.resourceUsage().maxRSS / 1024));
    }
    console.log(JSON.stringify([await download(device, total), peaks]));`);
  const [[total], peaks] = JSON.parse(stdout);
  context.diagnostic(`peak MiB after each quarter: ${peaks.join(", ")}`);
  assert.equal(total, 50_000);
  assert.ok(peaks[3] - peaks[1] < 16, String(peaks));
});

test("the collector frees buffers that are only dropped", onCpu, () => {
  const { stdout } = run(`
    const device = await openDevice();
    const data = new Uint8Array(8 << 20).fill(1);
    for (let count = 0; count < 128; count++) {
      device.queue.writeBuffer(device.createBuffer({ size: data.length, usage: DATA }), 0, data);
      await device.queue.onSubmittedWorkDone();
    }
    console.log(process.resourceUsage().maxRSS >> 10);`);
  assert.ok(Number(stdout) < 600, `${stdout} MiB`);
});

test("the event loop turns between replies that come at once", () => {
  const { stdout } = run(`
    const device = await openDevice();
    let turns = 0;
    for (let count = 0; count < 100; count++) {
      setImmediate(() => turns++);
      device.pushErrorScope("validation");
      await device.popErrorScope();
    }
    console.log(turns);`);
  assert.equal(stdout, "100\n");
});

test("a failed allocation is a GPUOutOfMemoryError", onCpu, () => {
  const code = `
    const device = await openDevice({ requiredLimits: { maxBufferSize: 2 ** 32 } });
    device.pushErrorScope("out-of-memory");
    device.createBuffer({ size: 2 ** 32, usage: DATA });
    console.log(String(await device.popErrorScope()), await download(device, upload(device, [1])));`;
  assert.equal(run(code, { limits: "ulimit -d 2000000;" }).stdout, "[object GPUOutOfMemoryError] [ 1 ]\n");
});

test("without an adapter, the reason is printed", () => {
  const { stdout, stderr } = run("console.log(await gpu.requestAdapter());", { env: { LANEWORK_DEVICE: "abacus" } });
  assert.equal(stdout, "null\n");
  assert.match(stderr, /there is no adapter: LANEWORK_DEVICE .*'abacus'/);
});

test("the checker names a racy shader once, and can fail the process", () => {
  const code = `
    const device = await openDevice();
    const module = device.createShaderModule({ label: "tally", code: support.INCREMENT.replace("[id.x] +=", "[0] +=") });
    const pipeline = device.createComputePipeline({ layout: "auto", compute: { module } });
    for (let i = 0; i < 2; i++) dispatch(device, pipeline, upload(device, [0, 0]));`;
  const { stderr } = run(code, { env: { LANEWORK_CHECK: "fail" }, status: 1 });
  assert.equal(stderr.match(/tally:\d+:\d+: error/g)?.length, 1, stderr);
});
