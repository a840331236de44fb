// The layouts of bind groups and of pipelines.

import { BUFFER_TYPE, SAMPLER_TYPE, SAMPLE_TYPE, TEXTURE_ACCESS, VIEW_DIMENSION } from "./enums.js";
import { defineObject } from "./interface.js";
import { native, packed } from "./native.js";
import { formatNumber } from "./texture.js";
import { dictionary, labelOf, sequence, u32, u64 } from "./webidl.js";

/** @import { DeviceState } from "./device.js" */
/** @import { Child, Interface } from "./interface.js" */
/** @import { Dictionary } from "./webidl.js" */

/** @type {Interface<GPUBindGroupLayout, Child>} */
export const BIND_GROUP_LAYOUT = defineObject("GPUBindGroupLayout", class {});

/** @type {Interface<GPUPipelineLayout, Child>} */
export const PIPELINE_LAYOUT = defineObject("GPUPipelineLayout", class {});

/**
 * Encodes an entry's fields for one kind of binding, or returns zeros if the entry is not of that kind.
 * @param {Dictionary} entry
 * @param {string} kind
 * @param {number} count
 * @param {(members: Dictionary) => number[]} convert
 * @returns {number[]}
 */
function part(entry, kind, count, convert) {
  const value = entry[kind];
  return value === undefined ? Array(count).fill(0) : convert(dictionary(value, kind));
}

/**
 * Encodes an entry as numbers, in the field order of webgpu.h's WGPUBindGroupLayoutEntry.
 * @param {DeviceState} device
 * @param {unknown} value
 * @param {string} what
 */
function layoutEntry(device, value, what) {
  const entry = dictionary(value, what);
  return [
    ...part(entry, "externalTexture", 1, () => [1]),
    u32(entry.binding, "binding"),
    u32(entry.visibility, "visibility"),
    ...part(entry, "buffer", 3, ({ hasDynamicOffset, minBindingSize, type }) => [
      BUFFER_TYPE.number(type, "buffer.type", "uniform"),
      hasDynamicOffset ? 1 : 0,
      u64(minBindingSize, "minBindingSize", 0),
    ]),
    ...part(entry, "sampler", 1, ({ type }) => [SAMPLER_TYPE.number(type, "sampler.type", "filtering")]),
    ...part(entry, "texture", 3, ({ multisampled, sampleType, viewDimension }) => [
      SAMPLE_TYPE.number(sampleType, "sampleType", "float"),
      VIEW_DIMENSION.number(viewDimension, "viewDimension", "2d"),
      multisampled ? 1 : 0,
    ]),
    ...part(entry, "storageTexture", 3, ({ access, format, viewDimension }) => [
      TEXTURE_ACCESS.number(access, "access", "write-only"),
      formatNumber(device, format, "format"),
      VIEW_DIMENSION.number(viewDimension, "viewDimension", "2d"),
    ]),
  ];
}

/**
 * @param {DeviceState} device
 * @param {unknown} descriptor
 */
export function createBindGroupLayout(device, descriptor) {
  const label = labelOf(descriptor);
  const entries = sequence(dictionary(descriptor, "the descriptor").entries, "entries", (entry, what) =>
    layoutEntry(device, entry, what),
  );
  const handle = native.createBindGroupLayout(device.handle, label, packed(entries.flat()));
  return BIND_GROUP_LAYOUT.make({ handle, label, device });
}

/**
 * @param {DeviceState} device
 * @param {unknown} descriptor
 */
export function createPipelineLayout(device, descriptor) {
  const label = labelOf(descriptor);
  const members = dictionary(descriptor, "the descriptor");
  const groups = sequence(members.bindGroupLayouts, "bindGroupLayouts", (group, what) =>
    group === null || group === undefined ? 0 : BIND_GROUP_LAYOUT.of(group, what).handle,
  );
  const immediateSize = u32(members.immediateSize, "immediateSize", 0);
  const handle = native.createPipelineLayout(device.handle, label, packed(groups), immediateSize);
  return PIPELINE_LAYOUT.make({ handle, label, device });
}
