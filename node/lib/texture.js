// Textures and their views.

import { ASPECT, SWIZZLE, TEXTURE_DIMENSION, TEXTURE_FORMAT, VIEW_DIMENSION } from "./enums.js";
import { defineObject } from "./interface.js";
import { native, optionalU32, packed } from "./native.js";
import { dictionary, isIterable, labelOf, sequence, string, u32 } from "./webidl.js";

/** @import { DeviceState } from "./device.js" */
/** @import { Child, Interface, Members } from "./interface.js" */
/** @typedef {Child & Omit<Members<GPUTexture>, "createView" | "destroy">} TextureState */

/** @type {[formats: RegExp, feature: string][]} */
const FORMAT_FEATURES = [
  [/^r\w*16[us]norm$/, "texture-formats-tier1"],
  [/^depth32float-stencil8$/, "depth32float-stencil8"],
  [/^bc/, "texture-compression-bc"],
  [/^(etc2|eac)/, "texture-compression-etc2"],
  [/^astc/, "texture-compression-astc"],
];

/**
 * Throws a TypeError if the format needs a feature that the device lacks.
 * @param {DeviceState} device
 * @param {unknown} value
 * @param {string} what
 */
export function formatNumber(device, value, what) {
  const number = TEXTURE_FORMAT.number(value, what);
  const name = TEXTURE_FORMAT.name(number);
  const feature = FORMAT_FEATURES.find(([formats]) => formats.test(name))?.[1];
  if (!feature || device.features.has(feature)) return number;
  throw new TypeError(`${what} cannot be '${name}': the device lacks the feature '${feature}'`);
}

/**
 * Returns the width, the height, and the depth or the number of layers.
 * @param {unknown} size
 * @param {string} what
 */
export function extent(size, what) {
  if (isIterable(size)) {
    const sizes = sequence(size, what, u32);
    if (sizes.length < 1 || sizes.length > 3) throw new TypeError(`${what} must have 1 to 3 elements`);
    return [sizes[0], sizes[1] ?? 1, sizes[2] ?? 1];
  }
  const { depthOrArrayLayers, height, width } = dictionary(size, what);
  return [u32(width, "width"), u32(height, "height", 1), u32(depthOrArrayLayers, "depthOrArrayLayers", 1)];
}

/** @type {Interface<GPUTextureView, Child>} */
export const TEXTURE_VIEW = defineObject("GPUTextureView", class {});

/**
 * @param {TextureState} texture
 * @param {unknown} descriptor
 */
export function createView({ handle, device }, descriptor) {
  const label = labelOf(descriptor);
  const { arrayLayerCount, aspect, baseArrayLayer, baseMipLevel, dimension, format, mipLevelCount, swizzle = "rgba", usage } =
    dictionary(descriptor, "the descriptor");
  const sources = [...string(swizzle)];
  if (sources.length !== 4) throw new TypeError("swizzle must have 4 characters");
  const numbers = [
    ...sources.map((source) => SWIZZLE.number(source, "a character of swizzle")),
    format === undefined ? 0 : formatNumber(device, format, "format"),
    VIEW_DIMENSION.optional(dimension, "dimension"),
    u32(baseMipLevel, "baseMipLevel", 0),
    optionalU32(mipLevelCount, "mipLevelCount"),
    u32(baseArrayLayer, "baseArrayLayer", 0),
    optionalU32(arrayLayerCount, "arrayLayerCount"),
    ASPECT.optional(aspect, "aspect"),
    u32(usage, "usage", 0),
  ];
  return TEXTURE_VIEW.make({ handle: native.createView(handle, label, packed(numbers)), label, device });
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

/**
 * @param {DeviceState} device
 * @param {unknown} descriptor
 */
export function createTexture(device, descriptor) {
  const label = labelOf(descriptor);
  const members = dictionary(descriptor, "the descriptor");
  const dimension = TEXTURE_DIMENSION.number(members.dimension, "dimension", "2d");
  const format = formatNumber(device, members.format, "format");
  const mipLevelCount = u32(members.mipLevelCount, "mipLevelCount", 1);
  const sampleCount = u32(members.sampleCount, "sampleCount", 1);
  const size = extent(members.size, "size");
  const usage = u32(members.usage, "usage");
  const { viewFormats = [] } = members;
  const others = sequence(viewFormats, "viewFormats", (each, what) => formatNumber(device, each, what));
  const numbers = [usage, dimension, ...size, format, mipLevelCount, sampleCount, ...others];
  const [width, height, depthOrArrayLayers] = size;
  return TEXTURE.make({
    handle: native.createTexture(device.handle, label, packed(numbers)),
    dimension: TEXTURE_DIMENSION.name(dimension),
    format: TEXTURE_FORMAT.name(format),
    width, height, depthOrArrayLayers, mipLevelCount, sampleCount, usage, label, device,
  });
}
