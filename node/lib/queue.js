import { BUFFER } from "./buffer.js";
import { COMMAND_BUFFER } from "./encoder.js";
import { defineObject } from "./interface.js";
import { NOT_GIVEN, native, packed, request } from "./native.js";
import { bufferLayout, inTexture } from "./texel_copy.js";
import { extent } from "./texture.js";
import { bufferSource, operationError, sequence, u64 } from "./webidl.js";

/** @import { Child, Interface, Members } from "./interface.js" */

const NO_BYTES = new Uint8Array();

/**
 * @param {ArrayBufferView | ArrayBufferLike} data
 * @param {number} offset
 * @param {number} size
 */
function bytesOf(data, offset, size) {
  if (size === 0) return NO_BYTES;
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset + offset, size);
  return new Uint8Array(data, offset, size);
}

/**
 * The bytes that writeBuffer takes. A typed array counts in elements, all else in bytes.
 * @param {ArrayBufferView | ArrayBufferLike} data
 * @param {number} first
 * @param {number} wanted
 */
function contents(data, first, wanted) {
  const unit = /** @type {Partial<Uint8Array>} */ (data).BYTES_PER_ELEMENT ?? 1;
  const available = data.byteLength / unit;
  const count = wanted === NOT_GIVEN ? Math.max(0, available - first) : wanted;
  if (first + count > available) {
    throw operationError(`writeBuffer: elements ${first} to ${first + count} pass the data's end, ${available}`);
  }
  const size = count * unit;
  if (size % 4 !== 0) throw operationError(`writeBuffer: the size is ${size} bytes, but must be a multiple of 4`);
  return bytesOf(data, first * unit, size);
}

/** @implements {Members<GPUQueue>} */
class Queue {
  /** @type {GPUQueue["submit"]} */
  submit(commandBuffers) {
    const { handle } = QUEUE.of(this);
    const list = sequence(commandBuffers, "commandBuffers", (each, what) => COMMAND_BUFFER.of(each, what).handle);
    return native.submit(handle, packed(list));
  }

  onSubmittedWorkDone() {
    return request(
      (ticket) => native.onSubmittedWorkDone(ticket, QUEUE.of(this).handle),
      // This closure keeps the device from being garbage-collected, and so destroyed, before the work is
      // done.
      () => void QUEUE.of(this),
    );
  }

  /** @type {GPUQueue["writeBuffer"]} */
  writeBuffer(buffer, bufferOffset, data, dataOffset = 0, size = undefined) {
    return native.writeBuffer(
      QUEUE.of(this).handle,
      BUFFER.of(buffer, "buffer").handle,
      u64(bufferOffset, "bufferOffset"),
      contents(bufferSource(data, "data"), u64(dataOffset, "dataOffset"), u64(size, "size", NOT_GIVEN)),
    );
  }

  /** @type {GPUQueue["writeTexture"]} */
  writeTexture(destination, data, dataLayout, size) {
    const { handle } = QUEUE.of(this);
    const target = inTexture(destination, "destination");
    const source = bufferSource(data, "data");
    const copy = [...target, ...bufferLayout(dataLayout, "dataLayout"), ...extent(size, "size")];
    return native.writeTexture(handle, packed(copy), bytesOf(source, 0, source.byteLength));
  }

  /** @returns {never} */
  copyExternalImageToTexture() {
    throw new TypeError("copyExternalImageToTexture: Node.js has no kind of image that could be the source");
  }
}

/** @type {Interface<GPUQueue, Child>} */
export const QUEUE = defineObject("GPUQueue", Queue);
