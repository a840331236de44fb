import { types } from "node:util";
import { BIND_GROUP } from "./bind_group.js";
import { BUFFER } from "./buffer.js";
import { defineObject } from "./interface.js";
import { native, packed } from "./native.js";
import { COMPUTE_PIPELINE } from "./pipeline.js";
import { requireArguments, sequence, string, u32, u64 } from "./webidl.js";

/** @import { Child, Interface, Members } from "./interface.js" */

/** @type {number[]} */
const NO_OFFSETS = [];

/**
 * @param {unknown} data
 * @param {unknown} from
 * @param {unknown} count
 */
function someOffsets(data, from, count) {
  if (!types.isUint32Array(data)) throw new TypeError("dynamicOffsetsData must be a Uint32Array");
  const start = u64(from, "dynamicOffsetsDataStart");
  const end = start + u32(count, "dynamicOffsetsDataLength");
  if (end > data.length) throw new RangeError(`setBindGroup: offsets ${start} to ${end} pass the end, ${data.length}`);
  return data.subarray(start, end);
}

/** @implements {Omit<Members<GPUComputePassEncoder>, "setImmediates">} */
class ComputePass {
  /** @param {GPUComputePipeline} pipeline */
  setPipeline(pipeline) {
    return native.setPipeline(COMPUTE_PASS.of(this).handle, COMPUTE_PIPELINE.of(pipeline, "pipeline").handle);
  }

  /**
   * @param {number} index
   * @param {GPUBindGroup | null | undefined} bindGroup
   * @param {unknown} [dynamicOffsets]
   */
  setBindGroup(index, bindGroup, dynamicOffsets = undefined) {
    const { handle } = COMPUTE_PASS.of(this);
    requireArguments(arguments, 2, "setBindGroup");
    const number = u32(index, "index");
    const group = bindGroup === null || bindGroup === undefined ? 0 : BIND_GROUP.of(bindGroup, "bindGroup").handle;
    /** @type {ArrayLike<number>} */
    let offsets = NO_OFFSETS;
    if (arguments.length > 3) offsets = someOffsets(dynamicOffsets, arguments[3], arguments[4]);
    else if (dynamicOffsets !== undefined) offsets = sequence(dynamicOffsets, "dynamicOffsets", u32);
    return native.setBindGroup(handle, number, group, packed(offsets));
  }

  /** @type {GPUComputePassEncoder["dispatchWorkgroups"]} */
  dispatchWorkgroups(x, y = 1, z = 1) {
    const { handle } = COMPUTE_PASS.of(this);
    return native.dispatchWorkgroups(
      handle,
      u32(x, "workgroupCountX"),
      u32(y, "workgroupCountY"),
      u32(z, "workgroupCountZ"),
    );
  }

  /** @type {GPUComputePassEncoder["dispatchWorkgroupsIndirect"]} */
  dispatchWorkgroupsIndirect(buffer, offset) {
    const { handle } = COMPUTE_PASS.of(this);
    const counts = BUFFER.of(buffer, "indirectBuffer");
    return native.dispatchWorkgroupsIndirect(handle, counts.handle, u64(offset, "indirectOffset"));
  }

  /** @param {string} label */
  pushDebugGroup(label) {
    requireArguments(arguments, 1, "pushDebugGroup");
    return native.pushPassDebugGroup(COMPUTE_PASS.of(this).handle, string(label));
  }

  popDebugGroup() {
    return native.popPassDebugGroup(COMPUTE_PASS.of(this).handle);
  }

  /** @param {string} label */
  insertDebugMarker(label) {
    requireArguments(arguments, 1, "insertDebugMarker");
    return native.insertPassDebugMarker(COMPUTE_PASS.of(this).handle, string(label));
  }

  end() {
    return native.endPass(COMPUTE_PASS.of(this).handle);
  }
}

/** @type {Interface<GPUComputePassEncoder, Child>} */
export const COMPUTE_PASS = defineObject("GPUComputePassEncoder", ComputePass);
