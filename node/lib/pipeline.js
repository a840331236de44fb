import { Buffer } from "node:buffer";
import { PipelineError } from "./errors.js";
import { defineObject } from "./interface.js";
import { BIND_GROUP_LAYOUT, PIPELINE_LAYOUT } from "./layouts.js";
import { SUCCESS, native, packed, request } from "./native.js";
import { SHADER_MODULE } from "./shader.js";
import { dictionary, double, labelOf, record, requireArguments, required, string, u32 } from "./webidl.js";

/** @import { DeviceState } from "./device.js" */
/** @import { Child, Interface, Members } from "./interface.js" */

const VALIDATION_ERROR = 3;

/** @implements {Members<GPUComputePipeline>} */
class ComputePipeline {
  /** @param {number} index */
  getBindGroupLayout(index) {
    const { handle, device } = COMPUTE_PIPELINE.of(this);
    requireArguments(arguments, 1, "getBindGroupLayout");
    return BIND_GROUP_LAYOUT.make({ handle: native.getBindGroupLayout(handle, u32(index, "index")), label: "", device });
  }
}

/** @type {Interface<GPUComputePipeline, Child>} */
export const COMPUTE_PIPELINE = defineObject("GPUComputePipeline", ComputePipeline);

/** @param {unknown} layout */
function layoutHandle(layout) {
  if (PIPELINE_LAYOUT.has(layout)) return PIPELINE_LAYOUT.of(layout).handle;
  if (string(layout) !== "auto") throw new TypeError("layout must be a GPUPipelineLayout or 'auto'");
  return 0;
}

/**
 * @param {number} ticket 0 to compile synchronously and return the handle.
 * @param {DeviceState} device
 * @param {string} label
 * @param {unknown} descriptor
 */
function compile(ticket, device, label, descriptor) {
  const members = dictionary(descriptor, "the descriptor");
  const layout = layoutHandle(members.layout);
  const stage = dictionary(required(members.compute, "compute"), "compute");
  const constants = record(stage.constants, "constants", double);
  const { entryPoint } = stage;
  const entry = entryPoint === undefined ? undefined : string(entryPoint);
  const module = SHADER_MODULE.of(stage.module, "module");
  const keys = Buffer.from([...constants.keys()].join(""));
  const list = packed([...constants].flatMap(([key, value]) => [Buffer.byteLength(key), value]));
  return native.createComputePipeline(ticket, device.handle, label, layout, module.handle, entry, keys, list);
}

/**
 * @param {DeviceState} device
 * @param {unknown} descriptor
 */
export function createComputePipeline(device, descriptor) {
  const label = labelOf(descriptor);
  return COMPUTE_PIPELINE.make({ handle: compile(0, device, label, descriptor), label, device });
}

/**
 * @template Api
 * @param {Interface<Api, Child>} kind
 * @param {DeviceState} device
 * @param {string} label
 * @param {(ticket: number) => unknown} start
 */
export function requestPipeline(kind, device, label, start) {
  return request(start, (status, message, handle) => {
    if (status === SUCCESS) return kind.make({ handle, label, device });
    throw new PipelineError(message, { reason: status === VALIDATION_ERROR ? "validation" : "internal" });
  });
}

/**
 * @param {DeviceState} device
 * @param {unknown} descriptor
 */
export function createComputePipelineAsync(device, descriptor) {
  const label = labelOf(descriptor);
  return requestPipeline(COMPUTE_PIPELINE, device, label, (ticket) => compile(ticket, device, label, descriptor));
}
