import { BUFFER } from "./buffer.js";
import { COMPUTE_PASS } from "./compute_pass.js";
import { RENDER_PASS } from "./graphics.js";
import { defineObject } from "./interface.js";
import { NOT_GIVEN, native, optionalU32, packed } from "./native.js";
import { QUERY_SET } from "./query_set.js";
import { inBuffer, inTexture } from "./texel_copy.js";
import { extent } from "./texture.js";
import { dictionary, labelOf, requireArguments, string, u32, u64 } from "./webidl.js";

/** @import { Child, Interface, Members } from "./interface.js" */

/** @type {Interface<GPUCommandBuffer, Child>} */
export const COMMAND_BUFFER = defineObject("GPUCommandBuffer", class {});

/**
 * @param {unknown} value
 * @returns {[number, number, number]}
 */
function timestampWrites(value) {
  if (value === undefined) return [0, NOT_GIVEN, NOT_GIVEN];
  const writes = dictionary(value, "timestampWrites");
  const beginning = optionalU32(writes.beginningOfPassWriteIndex, "beginningOfPassWriteIndex");
  const end = optionalU32(writes.endOfPassWriteIndex, "endOfPassWriteIndex");
  return [QUERY_SET.of(writes.querySet, "querySet").handle, beginning, end];
}

/** @implements {Members<GPUCommandEncoder>} */
class CommandEncoder {
  /** @type {GPUCommandEncoder["beginComputePass"]} */
  beginComputePass(descriptor = undefined) {
    const { handle, device } = COMMAND_ENCODER.of(this);
    const label = labelOf(descriptor);
    const writes = timestampWrites(dictionary(descriptor, "the descriptor").timestampWrites);
    return COMPUTE_PASS.make({ handle: native.beginComputePass(handle, label, ...writes), label, device });
  }

  /**
   * Either (source, destination, size) or (source, sourceOffset, destination, destinationOffset, size).
   * @param {unknown} source
   * @param {unknown} second
   * @param {unknown[]} rest
   */
  copyBufferToBuffer(source, second, ...rest) {
    const { handle } = COMMAND_ENCODER.of(this);
    const [sourceOffset, destination, offset, size] = rest.length > 1 ? [second, ...rest] : [0, second, 0, rest[0]];
    const from = BUFFER.of(source, "source");
    const start = u64(sourceOffset, "sourceOffset");
    const to = BUFFER.of(destination, "destination");
    const at = u64(offset, "destinationOffset");
    const length = u64(size, "size", Math.max(0, from.size - start));
    return native.copyBufferToBuffer(handle, from.handle, start, to.handle, at, length);
  }

  /** @type {GPUCommandEncoder["clearBuffer"]} */
  clearBuffer(buffer, offset = 0, size = undefined) {
    const { handle } = COMMAND_ENCODER.of(this);
    const cleared = BUFFER.of(buffer, "buffer");
    return native.clearBuffer(handle, cleared.handle, u64(offset, "offset"), u64(size, "size", NOT_GIVEN));
  }

  /** @type {GPUCommandEncoder["resolveQuerySet"]} */
  resolveQuerySet(querySet, firstQuery, queryCount, destination, destinationOffset) {
    return native.resolveQuerySet(
      COMMAND_ENCODER.of(this).handle,
      QUERY_SET.of(querySet, "querySet").handle,
      u32(firstQuery, "firstQuery"),
      u32(queryCount, "queryCount"),
      BUFFER.of(destination, "destination").handle,
      u64(destinationOffset, "destinationOffset"),
    );
  }

  /** @param {string} label */
  pushDebugGroup(label) {
    requireArguments(arguments, 1, "pushDebugGroup");
    return native.pushDebugGroup(COMMAND_ENCODER.of(this).handle, string(label));
  }

  popDebugGroup() {
    return native.popDebugGroup(COMMAND_ENCODER.of(this).handle);
  }

  /** @param {string} label */
  insertDebugMarker(label) {
    requireArguments(arguments, 1, "insertDebugMarker");
    return native.insertDebugMarker(COMMAND_ENCODER.of(this).handle, string(label));
  }

  /** @type {GPUCommandEncoder["finish"]} */
  finish(descriptor = undefined) {
    const { handle, device } = COMMAND_ENCODER.of(this);
    const label = labelOf(descriptor);
    return COMMAND_BUFFER.make({ handle: native.finish(handle, label), label, device });
  }

  /** @type {GPUCommandEncoder["beginRenderPass"]} */
  beginRenderPass(descriptor) {
    const { handle, device } = COMMAND_ENCODER.of(this);
    const label = labelOf(descriptor);
    return RENDER_PASS.make({ handle: native.beginRenderPass(handle, label), label, device });
  }

  /** @type {GPUCommandEncoder["copyBufferToTexture"]} */
  copyBufferToTexture(source, destination, copySize) {
    const { handle } = COMMAND_ENCODER.of(this);
    const copy = [...inBuffer(source, "source"), ...inTexture(destination, "destination"), ...extent(copySize, "copySize")];
    return native.copyBufferToTexture(handle, packed(copy));
  }

  /** @type {GPUCommandEncoder["copyTextureToBuffer"]} */
  copyTextureToBuffer(source, destination, copySize) {
    const { handle } = COMMAND_ENCODER.of(this);
    const copy = [...inTexture(source, "source"), ...inBuffer(destination, "destination"), ...extent(copySize, "copySize")];
    return native.copyTextureToBuffer(handle, packed(copy));
  }

  /** @type {GPUCommandEncoder["copyTextureToTexture"]} */
  copyTextureToTexture(source, destination, copySize) {
    const { handle } = COMMAND_ENCODER.of(this);
    const copy = [...inTexture(source, "source"), ...inTexture(destination, "destination"), ...extent(copySize, "copySize")];
    return native.copyTextureToTexture(handle, packed(copy));
  }
}

/** @type {Interface<GPUCommandEncoder, Child>} */
export const COMMAND_ENCODER = defineObject("GPUCommandEncoder", CommandEncoder);
