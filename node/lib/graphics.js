// Textures, samplers and rendering. The device refuses to make any of these, so each is an invalid object.

import { TEXTURE_DIMENSION, TEXTURE_FORMAT } from "./enums.js";
import { defineObject } from "./interface.js";
import { BIND_GROUP_LAYOUT } from "./layouts.js";
import { native } from "./native.js";
import { dictionary, isIterable, labelOf, sequence, u32 } from "./webidl.js";

/** @import { DeviceState } from "./device.js" */
/** @import { Child, Interface, Members } from "./interface.js" */
/** @typedef {Child & Omit<Members<GPUTexture>, "createView" | "destroy">} TextureState */

/** @type {Interface<GPUSampler, Child>} */
export const SAMPLER = defineObject("GPUSampler", class {});

/** @type {Interface<GPUTextureView, Child>} */
export const TEXTURE_VIEW = defineObject("GPUTextureView", class {});

/** @type {Interface<GPURenderBundle, Child>} */
const RENDER_BUNDLE = defineObject("GPURenderBundle", class {});

defineObject("GPUExternalTexture", class {});

/**
 * @param {TextureState} texture
 * @param {unknown} descriptor
 */
export function createView({ handle, device }, descriptor) {
  const label = labelOf(descriptor);
  return TEXTURE_VIEW.make({ handle: native.createView(handle, label), label, device });
}

class Texture {
  /** @type {GPUTexture["createView"]} */
  createView(descriptor = undefined) {
    return createView(TEXTURE.of(this), descriptor);
  }

  destroy() {
    return native.destroyTexture(TEXTURE.of(this).handle);
  }
}

/** @type {Interface<GPUTexture, TextureState>} */
export const TEXTURE = defineObject("GPUTexture", Texture, [
  "width", "height", "depthOrArrayLayers", "mipLevelCount", "sampleCount", "dimension", "format", "usage",
  "textureBindingViewDimension",
]);

/** @param {unknown} size */
function extent(size) {
  if (isIterable(size)) {
    const sizes = sequence(size, "size", u32);
    if (sizes.length < 1 || sizes.length > 3) throw new TypeError("size must have 1 to 3 elements");
    return { width: sizes[0], height: sizes[1] ?? 1, depthOrArrayLayers: sizes[2] ?? 1 };
  }
  const { depthOrArrayLayers, height, width } = dictionary(size, "size");
  return {
    depthOrArrayLayers: u32(depthOrArrayLayers, "depthOrArrayLayers", 1),
    height: u32(height, "height", 1),
    width: u32(width, "width"),
  };
}

/**
 * Creates an invalid texture, which still reports the attributes in its descriptor.
 * @param {DeviceState} device
 * @param {unknown} descriptor
 */
export function createTexture(device, descriptor) {
  const label = labelOf(descriptor);
  const { dimension, format, mipLevelCount, sampleCount, size, usage } = dictionary(descriptor, "the descriptor");
  return TEXTURE.make({
    dimension: TEXTURE_DIMENSION.name(TEXTURE_DIMENSION.number(dimension, "dimension", "2d")),
    format: TEXTURE_FORMAT.name(TEXTURE_FORMAT.number(format, "format")),
    mipLevelCount: u32(mipLevelCount, "mipLevelCount", 1),
    sampleCount: u32(sampleCount, "sampleCount", 1),
    ...extent(size),
    usage: u32(usage, "usage"),
    handle: native.createTexture(device.handle, label),
    label,
    device,
  });
}

/** @implements {Members<GPURenderPipeline>} */
class RenderPipeline {
  /** @param {number} index */
  getBindGroupLayout(index) {
    const pipeline = RENDER_PIPELINE.of(this);
    const handle = native.getRenderBindGroupLayout(pipeline.handle, u32(index, "index"));
    return BIND_GROUP_LAYOUT.make({ handle, label: "", device: pipeline.device });
  }
}

/** @type {Interface<GPURenderPipeline, Child>} */
export const RENDER_PIPELINE = defineObject("GPURenderPipeline", RenderPipeline);

/**
 * An encoder that is invalid from the start, and so ignores its commands.
 * @template Api
 * @param {string} name
 * @param {Function} members
 * @param {string[]} ownCommands
 */
function defineRenderEncoder(name, members, ownCommands) {
  const commands = [
    "setPipeline", "setBindGroup", "setIndexBuffer", "setVertexBuffer", "draw", "drawIndexed", "drawIndirect",
    "drawIndexedIndirect", "pushDebugGroup", "popDebugGroup", "insertDebugMarker", ...ownCommands,
  ];
  for (const command of commands) {
    members.prototype[command] = function () {
      encoder.of(this);
    };
  }
  /** @type {Interface<Api, Child>} */
  const encoder = defineObject(name, members);
  return encoder;
}

/** @type {Interface<GPURenderPassEncoder, Child>} */
export const RENDER_PASS = defineRenderEncoder("GPURenderPassEncoder", class {}, [
  "setViewport", "setScissorRect", "setBlendConstant", "setStencilReference", "beginOcclusionQuery",
  "endOcclusionQuery", "executeBundles", "end",
]);

class RenderBundleEncoder {
  /** @type {GPURenderBundleEncoder["finish"]} */
  finish(descriptor = undefined) {
    const { handle, device } = RENDER_BUNDLE_ENCODER.of(this);
    const label = labelOf(descriptor);
    return RENDER_BUNDLE.make({ handle: native.finishBundle(handle, label), label, device });
  }
}

/** @type {Interface<GPURenderBundleEncoder, Child>} */
export const RENDER_BUNDLE_ENCODER = defineRenderEncoder("GPURenderBundleEncoder", RenderBundleEncoder, []);
