import { BUFFER } from "./buffer.js";
import { defineObject } from "./interface.js";
import { BIND_GROUP_LAYOUT } from "./layouts.js";
import { NOT_GIVEN, native, packed } from "./native.js";
import { SAMPLER } from "./sampler.js";
import { TEXTURE, TEXTURE_VIEW, createView } from "./texture.js";
import { dictionary, labelOf, required, sequence, u32, u64 } from "./webidl.js";

/** @import { DeviceState } from "./device.js" */
/** @import { Child, Interface } from "./interface.js" */

/** @type {Interface<GPUBindGroup, Child>} */
export const BIND_GROUP = defineObject("GPUBindGroup", class {});

/**
 * Appends the members of webgpu.h's WGPUBindGroupEntry.
 * @param {number[]} numbers
 * @param {unknown} value
 */
function appendEntry(numbers, value) {
  const entry = dictionary(value, "each of entries");
  const binding = u32(entry.binding, "binding");
  const resource = required(entry.resource, "resource");
  if (BUFFER.has(resource)) return numbers.push(binding, BUFFER.of(resource).handle, 0, NOT_GIVEN, 0, 0);
  if (SAMPLER.has(resource)) return numbers.push(binding, 0, 0, NOT_GIVEN, SAMPLER.of(resource).handle, 0);
  const view = TEXTURE.has(resource) ? createView(TEXTURE.of(resource), undefined) : resource;
  if (TEXTURE_VIEW.has(view)) return numbers.push(binding, 0, 0, NOT_GIVEN, 0, TEXTURE_VIEW.of(view).handle);
  const { buffer, offset, size } = dictionary(resource, "resource");
  const { handle } = BUFFER.of(buffer, "resource.buffer");
  return numbers.push(binding, handle, u64(offset, "offset", 0), u64(size, "size", NOT_GIVEN), 0, 0);
}

/**
 * @param {DeviceState} device
 * @param {unknown} descriptor
 */
export function createBindGroup(device, descriptor) {
  const label = labelOf(descriptor);
  const members = dictionary(descriptor, "the descriptor");
  /** @type {number[]} */
  const numbers = [];
  sequence(members.entries, "entries", (entry) => appendEntry(numbers, entry));
  const layout = BIND_GROUP_LAYOUT.of(members.layout, "layout");
  const handle = native.createBindGroup(device.handle, label, layout.handle, packed(numbers));
  return BIND_GROUP.make({ handle, label, device });
}
