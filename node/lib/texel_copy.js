// The two ends of a copy of texels, as numbers in the field order of webgpu.h.

import { BUFFER } from "./buffer.js";
import { ASPECT } from "./enums.js";
import { optionalU32 } from "./native.js";
import { TEXTURE } from "./texture.js";
import { dictionary, isIterable, sequence, u32, u64 } from "./webidl.js";

/** @param {unknown} value */
function origin(value) {
  if (!isIterable(value)) {
    const members = dictionary(value, "origin");
    return ["x", "y", "z"].map((key) => u32(members[key], key, 0));
  }
  const [x = 0, y = 0, z = 0, ...more] = sequence(value, "origin", u32);
  if (more.length > 0) throw new TypeError("origin must have at most 3 elements");
  return [x, y, z];
}

/**
 * @param {unknown} value
 * @param {string} what
 */
export function bufferLayout(value, what) {
  const { bytesPerRow, offset, rowsPerImage } = dictionary(value, what);
  return [u64(offset, "offset", 0), optionalU32(bytesPerRow, "bytesPerRow"), optionalU32(rowsPerImage, "rowsPerImage")];
}

/**
 * @param {unknown} value
 * @param {string} what
 */
export function inBuffer(value, what) {
  return [...bufferLayout(value, what), BUFFER.of(dictionary(value, what).buffer, `${what}.buffer`).handle];
}

/**
 * @param {unknown} value
 * @param {string} what
 */
export function inTexture(value, what) {
  const { aspect, mipLevel, origin: start, texture } = dictionary(value, what);
  const { handle } = TEXTURE.of(texture, `${what}.texture`);
  return [handle, u32(mipLevel, "mipLevel", 0), ...origin(start), ASPECT.optional(aspect, "aspect")];
}
