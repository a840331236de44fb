// Buffers and their mapping. A mapped range is a copy, which `unmap` writes back. A program can transfer an
// ArrayBuffer to where it can no longer be detached, so it must never alias the device's memory.

import { defineObject } from "./interface.js";
import { SUCCESS, listen, native, stopListening } from "./native.js";
import { dictionary, labelOf, operationError, u32, u64 } from "./webidl.js";

/** @import { Child, Interface, Members } from "./interface.js" */
/** @import { DeviceState } from "./device.js" */
/**
 * @typedef {{start: number, end: number, bytes: ArrayBuffer}} Range
 * @typedef {{start: number, end: number, mode: "read" | "write" | "fresh", ranges: Range[]}} Mapping
 * @typedef {{reject: (error: Error) => void}} Pending
 * @typedef {Child & {size: number, usage: number, mapping: Mapping | null, pending: Pending | null}} BufferState
 */

const WRITE = 2;
const MAP_ERROR = 3;

/**
 * Keeps a buffer alive while the program holds a mapped range, which destroying the device must detach.
 * @type {WeakMap<ArrayBuffer, BufferState>}
 */
const owners = new WeakMap();

/** @param {string} message */
const abortError = (message) => new DOMException(message, "AbortError");

/**
 * @param {BufferState} buffer
 * @param {boolean} keepsWrites
 */
export function endMapping(buffer, keepsWrites) {
  const { handle, mapping, pending } = buffer;
  if (!mapping && !pending) return;
  buffer.mapping = buffer.pending = null;
  buffer.device.mapped.delete(handle);
  pending?.reject(abortError("mapAsync: the buffer was unmapped or destroyed first"));
  for (const { start, bytes } of mapping?.ranges ?? []) {
    const isWritten = keepsWrites && mapping?.mode !== "read" && bytes.byteLength > 0;
    if (isWritten) native.writeMapped(handle, start, new Uint8Array(bytes));
    native.detach(bytes);
  }
}

/**
 * @param {BufferState} buffer
 * @param {number} mode
 * @param {number} start
 * @param {number} size
 * @param {Pending & {resolve: (nothing: undefined) => void}} pending
 */
function startMapping(buffer, mode, start, size, pending) {
  const ticket = listen((status, message) => {
    stopListening(ticket);
    if (buffer.pending !== pending) return;
    buffer.pending = null;
    if (status === SUCCESS) {
      buffer.mapping = { start, end: start + size, mode: mode === WRITE ? "write" : "read", ranges: [] };
      pending.resolve(undefined);
    } else {
      buffer.device.mapped.delete(buffer.handle);
      pending.reject(status === MAP_ERROR ? operationError(message) : abortError(message));
    }
  });
  buffer.pending = pending;
  buffer.device.mapped.set(buffer.handle, new WeakRef(buffer));
  native.mapAsync(ticket, buffer.handle, mode, start, size);
}

/** @implements {Omit<Members<GPUBuffer>, "size" | "usage">} */
class Buffer {
  get mapState() {
    const { mapping, pending } = BUFFER.of(this);
    return mapping ? "mapped" : pending ? "pending" : "unmapped";
  }

  /** @type {GPUBuffer["mapAsync"]} */
  mapAsync(mode, offset = 0, size = undefined) {
    return new Promise((resolve, reject) => {
      const buffer = BUFFER.of(this);
      const flags = u32(mode, "mode");
      const start = u64(offset, "offset");
      const length = u64(size, "size", Math.max(0, buffer.size - start));
      if (!buffer.mapping && !buffer.pending) return startMapping(buffer, flags, start, length, { resolve, reject });
      // The device must raise a validation error too. Mode 0 forces one, even if the first request has failed
      // by now.
      native.mapAsync(0, buffer.handle, 0, start, length);
      throw operationError(`mapAsync: the buffer is already ${buffer.mapping ? "mapped" : "waiting to be mapped"}`);
    });
  }

  /** @type {GPUBuffer["getMappedRange"]} */
  getMappedRange(offset = 0, size = undefined) {
    const buffer = BUFFER.of(this);
    const start = u64(offset, "offset");
    const length = u64(size, "size", Math.max(0, buffer.size - start));
    const end = start + length;
    const { mapping } = buffer;
    const refusal = (/** @type {string} */ reason) => operationError(`getMappedRange: ${reason}`);
    if (!mapping) throw refusal("the buffer is not mapped");
    if (start % 8 !== 0) throw refusal(`the offset is ${start}, but must be a multiple of 8`);
    if (length % 4 !== 0) throw refusal(`the size is ${length}, but must be a multiple of 4`);
    if (start < mapping.start || end > mapping.end) {
      throw refusal(`bytes ${start} to ${end} are not within the mapped ${mapping.start} to ${mapping.end}`);
    }
    const other = mapping.ranges.find((range) => start < range.end && range.start < end);
    if (other) throw refusal(`bytes ${start} to ${end} overlap the earlier range ${other.start} to ${other.end}`);

    const bytes = new ArrayBuffer(length);
    if (mapping.mode !== "fresh") native.readMapped(buffer.handle, start, new Uint8Array(bytes));
    mapping.ranges.push({ start, end, bytes });
    owners.set(bytes, buffer);
    return bytes;
  }

  unmap() {
    const buffer = BUFFER.of(this);
    endMapping(buffer, true);
    return native.unmap(buffer.handle);
  }

  destroy() {
    const buffer = BUFFER.of(this);
    endMapping(buffer, false);
    return native.destroyBuffer(buffer.handle);
  }
}

/** @type {Interface<GPUBuffer, BufferState>} */
export const BUFFER = defineObject("GPUBuffer", Buffer, ["size", "usage"]);

/**
 * @param {DeviceState} device
 * @param {unknown} descriptor
 */
export function createBuffer(device, descriptor) {
  const label = labelOf(descriptor);
  const members = dictionary(descriptor, "the descriptor");
  const isMapped = Boolean(members.mappedAtCreation);
  const size = u64(members.size, "size");
  const usage = u32(members.usage, "usage");
  if (isMapped && size % 4 !== 0) {
    throw new RangeError(`createBuffer: the size is ${size}, but must be a multiple of 4 to be mapped at creation`);
  }
  const handle = native.createBuffer(device.handle, label, size, usage, isMapped ? 1 : 0);
  if (handle === 0) throw new RangeError(`createBuffer: there is no memory to map ${size} bytes`);
  /** @type {BufferState} */
  const buffer = { handle, label, device, size, usage, mapping: null, pending: null };
  if (isMapped) {
    buffer.mapping = { start: 0, end: size, mode: "fresh", ranges: [] };
    device.mapped.set(handle, new WeakRef(buffer));
  }
  return BUFFER.make(buffer);
}
