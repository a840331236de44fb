import assert from "node:assert/strict";
import { test } from "node:test";
import { globals } from "lanework";
import { assertInvalid, bind, compile, dispatch, download, strictDevice, submit, upload } from "./support.js";

const { COPY_SRC, COPY_DST, TEXTURE_BINDING, STORAGE_BINDING } = globals.GPUTextureUsage;
const SAMPLED = COPY_SRC | COPY_DST | TEXTURE_BINDING;
const device = await strictDevice({ requiredFeatures: ["texture-formats-tier2"] });
const invalid = (act, message) => assertInvalid(device, act, message);
const create = (format, size, more) => device.createTexture({ format, size, usage: SAMPLED, ...more });

const SAMPLE = compile(
  device,
  `@group(0) @binding(0) var image: texture_2d<f32>;
  @group(0) @binding(1) var how: sampler;
  @group(0) @binding(2) var<storage, read_write> red: u32;
  @compute @workgroup_size(1) fn main() { red = u32(round(255 * textureSampleLevel(image, how, vec2f(1.125, 0.5), 0).r)); }`,
);

const HALVE = compile(
  device,
  `@group(0) @binding(0) var large: texture_2d<u32>;
  @group(0) @binding(1) var small: texture_storage_2d<r8uint, write>;
  @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) x: u32) {
    textureStore(small, vec2(x, 0), textureLoad(large, vec2(2 * x, 0), 0) + textureLoad(large, vec2(2 * x + 1, 0), 0));
  }`,
);

async function firstWord(source, size) {
  const buffer = upload(device, [0]);
  submit(device, (encoder) => encoder.copyTextureToBuffer(source, { buffer }, size));
  return (await download(device, buffer))[0];
}

test("one pipeline takes any format and any sampler", async () => {
  const texture = create("rgba8unorm", [2], { viewFormats: ["rgba8unorm-srgb"] });
  device.queue.writeTexture({ texture }, new Uint8Array([9, 40, 0, 0, 0, 200, 0, 0, 0]).subarray(1), {}, [2]);
  const cases = [
    [texture, {}, 200],
    [texture, { addressModeU: "repeat" }, 40],
    [texture, { addressModeU: "repeat", magFilter: "linear", minFilter: "linear" }, 80],
    [texture.createView({ format: "rgba8unorm-srgb" }), {}, 147],
  ];
  for (const [view, sampler, expected] of cases) {
    const red = upload(device, [0]);
    dispatch(device, SAMPLE, view, device.createSampler(sampler), red);
    assert.deepEqual(await download(device, red), [expected]);
  }
});

test("a dispatch may read one level and write the next, but not the same", async () => {
  const texture = create("r8uint", [4], { mipLevelCount: 2, usage: SAMPLED | STORAGE_BINDING, label: "chain" });
  const level = (baseMipLevel) => texture.createView({ baseMipLevel, mipLevelCount: 1 });
  device.queue.writeTexture({ texture }, new Uint8Array([1, 2, 3, 4]), {}, [4]);
  dispatch(device, HALVE, level(0), level(1));
  assert.equal(await firstWord({ texture, mipLevel: 1 }, [2]), 0x0703);
  await invalid(() => dispatch(device, HALVE, texture, level(1)), /'chain' is writable at 0:1, and is also 'texture'/);
});

test("depth and stencil are copied together, and read apart", async () => {
  const [first, second] = [0, 1].map(() => create("depth24plus-stencil8", [4]));
  device.queue.writeTexture({ texture: first, aspect: "stencil-only" }, new Uint8Array([1, 2, 3, 4]), {}, [4]);
  submit(device, (encoder) => encoder.copyTextureToTexture({ texture: first }, { texture: second }, [4]));
  first.destroy();
  assert.equal(await firstWord({ texture: second, aspect: "stencil-only" }, [4]), 0x04030201);
  await invalid(() => firstWord({ texture: second }, [4]), /must name one aspect/);
  await invalid(() => firstWord({ texture: first, aspect: "stencil-only" }, [4]), /has been destroyed/);
});

test("a mistake is named", async () => {
  const texture = create("r32float", [4, 4]);
  const write = (...rest) => device.queue.writeTexture({ texture }, new Uint8Array(63), ...rest);
  await invalid(() => write({ bytesPerRow: 16 }, [4, 4]), /end at byte 64, but there are only 63/);
  await invalid(() => write({ bytesPerRow: 2 ** 32 - 1, offset: 2 ** 53 - 1 }, [1, 2]), /only 63/);
  await invalid(() => write({}, [5]), /pass the end of level 0/);
  await invalid(() => texture.createView({ dimension: "cube" }), /6 layers from 0 pass the end/);
  await invalid(() => device.createSampler({ maxAnisotropy: 2 }), /every filter must be 'linear'/);
  await invalid(() => bind(device, SAMPLE, texture), /without the feature 'float32-filterable'/);
  await invalid(() => create("rgba8unorm", [4], { sampleCount: 4 }), /multisampling is not supported/);
  assert.throws(() => create("bc1-rgba-unorm", [4, 4]), /lacks the feature 'texture-compression-bc'/);
  assert.throws(() => device.createSampler({ lodMaxClamp: 1e39 }), TypeError);
});
