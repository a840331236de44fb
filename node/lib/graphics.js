// Rendering. The device refuses to make any of these, so each is an invalid object.

import { defineObject } from "./interface.js";
import { BIND_GROUP_LAYOUT } from "./layouts.js";
import { native } from "./native.js";
import { labelOf, u32 } from "./webidl.js";

/** @import { Child, Interface, Members } from "./interface.js" */

/** @type {Interface<GPURenderBundle, Child>} */
const RENDER_BUNDLE = defineObject("GPURenderBundle", class {});

defineObject("GPUExternalTexture", class {});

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
