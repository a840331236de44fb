import console from "node:console";
import { getEventListeners } from "node:events";
import { createBindGroup } from "./bind_group.js";
import { createBuffer, endMapping } from "./buffer.js";
import { featuresFrom, infoOf, limitsFrom } from "./capabilities.js";
import { COMMAND_ENCODER } from "./encoder.js";
import { ERROR_FILTER } from "./enums.js";
import { UncapturedErrorEvent, errorOf } from "./errors.js";
import { RENDER_BUNDLE_ENCODER, RENDER_PIPELINE } from "./graphics.js";
import { defineInterface, defineObject } from "./interface.js";
import { createBindGroupLayout, createPipelineLayout } from "./layouts.js";
import { SUCCESS, listen, native, packed, request, stopListening } from "./native.js";
import { createComputePipeline, createComputePipelineAsync, requestPipeline } from "./pipeline.js";
import { createQuerySet } from "./query_set.js";
import { QUEUE } from "./queue.js";
import { createSampler } from "./sampler.js";
import { createShaderModule } from "./shader.js";
import { createTexture } from "./texture.js";
import { labelOf, operationError } from "./webidl.js";

/** @import { BufferState } from "./buffer.js" */
/** @import { Child, Interface, Labelled, Members, Owned } from "./interface.js" */
/** @typedef {"features" | "limits" | "adapterInfo" | "queue" | "lost"} Attribute */
/**
 * @typedef {object} Own
 * @property {GPUDevice} target
 * @property {GPUDevice["onuncapturederror"]} handler
 * @property {(info: GPUDeviceLostInfo) => void} lose
 * @property {Map<number, WeakRef<BufferState>>} mapped The buffers that are mapped or pending, by handle.
 */
/** @typedef {Labelled & Own & {-readonly [Key in Attribute]: GPUDevice[Key]}} DeviceState */

const DESTROYED = 2;
const EVENT = "uncapturederror";

/** @type {Interface<GPUDeviceLostInfo, Members<GPUDeviceLostInfo>>} */
const LOST_INFO = defineInterface("GPUDeviceLostInfo", class {}, ["reason", "message"]);

/**
 * @template Api
 * @param {Interface<Api, Child>} kind
 * @param {(device: number, label: string) => number} create
 * @param {DeviceState} device
 * @param {unknown} descriptor
 */
function createLabelled(kind, create, device, descriptor) {
  const label = labelOf(descriptor);
  return kind.make({ handle: create(device.handle, label), label, device });
}

/**
 * @this {GPUDevice}
 * @param {GPUUncapturedErrorEvent} event
 */
function callHandler(event) {
  if (DEVICE.of(this).handler?.call(this, event) === false) event.preventDefault();
}

/** @implements {Omit<Members<GPUDevice>, Attribute | keyof EventTarget>} */
class Device extends EventTarget {
  get onuncapturederror() {
    return DEVICE.of(this).handler;
  }

  set onuncapturederror(handler) {
    const device = DEVICE.of(this);
    device.handler = typeof handler === "function" ? handler : null;
    if (device.handler) device.target.addEventListener(EVENT, callHandler);
    else device.target.removeEventListener(EVENT, /** @type {EventListener} */ (callHandler));
  }

  destroy() {
    const device = DEVICE.of(this);
    for (const reference of device.mapped.values()) {
      const buffer = reference.deref();
      if (!buffer) continue;
      endMapping(buffer, false);
      native.unmap(buffer.handle);
    }
    return native.destroyDevice(device.handle);
  }

  /** @param {GPUErrorFilter} filter */
  pushErrorScope(filter) {
    return native.pushErrorScope(DEVICE.of(this).handle, ERROR_FILTER.number(filter, "filter"));
  }

  popErrorScope() {
    return request(
      (ticket) => native.popErrorScope(ticket, DEVICE.of(this).handle),
      (status, message, _object, type) => {
        if (status !== SUCCESS) throw operationError(message);
        return errorOf(type, message);
      },
    );
  }

  /** @param {GPUBufferDescriptor} descriptor */
  createBuffer(descriptor) {
    return createBuffer(DEVICE.of(this), descriptor);
  }

  /** @param {GPUBindGroupLayoutDescriptor} descriptor */
  createBindGroupLayout(descriptor) {
    return createBindGroupLayout(DEVICE.of(this), descriptor);
  }

  /** @param {GPUPipelineLayoutDescriptor} descriptor */
  createPipelineLayout(descriptor) {
    return createPipelineLayout(DEVICE.of(this), descriptor);
  }

  /** @param {GPUBindGroupDescriptor} descriptor */
  createBindGroup(descriptor) {
    return createBindGroup(DEVICE.of(this), descriptor);
  }

  /** @param {GPUShaderModuleDescriptor} descriptor */
  createShaderModule(descriptor) {
    return createShaderModule(DEVICE.of(this), descriptor);
  }

  /** @param {GPUComputePipelineDescriptor} descriptor */
  createComputePipeline(descriptor) {
    return createComputePipeline(DEVICE.of(this), descriptor);
  }

  /** @param {GPUComputePipelineDescriptor} descriptor */
  async createComputePipelineAsync(descriptor) {
    return createComputePipelineAsync(DEVICE.of(this), descriptor);
  }

  /** @param {GPUCommandEncoderDescriptor} [descriptor] */
  createCommandEncoder(descriptor = undefined) {
    return createLabelled(COMMAND_ENCODER, native.createCommandEncoder, DEVICE.of(this), descriptor);
  }

  /** @param {GPUQuerySetDescriptor} descriptor */
  createQuerySet(descriptor) {
    return createQuerySet(DEVICE.of(this), descriptor);
  }

  /** @param {GPUTextureDescriptor} descriptor */
  createTexture(descriptor) {
    return createTexture(DEVICE.of(this), descriptor);
  }

  /** @param {GPUSamplerDescriptor} [descriptor] */
  createSampler(descriptor = undefined) {
    return createSampler(DEVICE.of(this), descriptor);
  }

  /** @param {GPURenderPipelineDescriptor} descriptor */
  createRenderPipeline(descriptor) {
    return createLabelled(RENDER_PIPELINE, native.createRenderPipeline, DEVICE.of(this), descriptor);
  }

  /** @param {GPURenderPipelineDescriptor} descriptor */
  async createRenderPipelineAsync(descriptor) {
    const device = DEVICE.of(this);
    const label = labelOf(descriptor);
    return requestPipeline(RENDER_PIPELINE, device, label, (ticket) =>
      native.createRenderPipelineAsync(ticket, device.handle, label),
    );
  }

  /** @param {GPURenderBundleEncoderDescriptor} descriptor */
  createRenderBundleEncoder(descriptor) {
    return createLabelled(RENDER_BUNDLE_ENCODER, native.createRenderBundleEncoder, DEVICE.of(this), descriptor);
  }

  /** @returns {never} */
  importExternalTexture() {
    throw new TypeError("importExternalTexture: Node.js has no kind of video that could be the source");
  }
}

/** @type {Interface<GPUDevice, DeviceState>} */
const DEVICE = defineObject("GPUDevice", Device, ["features", "limits", "adapterInfo", "queue", "lost"]);

/**
 * The devices that still get events, by ticket. The references are weak, so that a device can be collected.
 * @type {Map<number, WeakRef<DeviceState>>}
 */
const listening = new Map();

/**
 * @param {DeviceState | undefined} device
 * @param {GPUError} error
 */
function report(device, error) {
  if (device && getEventListeners(device.target, EVENT).length > 0) {
    device.target.dispatchEvent(new UncapturedErrorEvent(EVENT, { error, cancelable: true }));
  } else {
    console.error(`lanework: uncaptured ${error.constructor.name}: ${error.message}`);
  }
}

/** Returns a ticket that receives a device's uncaptured errors and, as its last reply, the device's loss. */
function listenToDevice() {
  const ticket = listen((reason, message, _object, errorType) => {
    const device = listening.get(ticket)?.deref();
    const error = errorOf(errorType, message);
    if (error) return report(device, error);
    stopListening(ticket);
    listening.delete(ticket);
    device?.lose(LOST_INFO.make({ reason: reason === DESTROYED ? "destroyed" : "unknown", message }));
  });
  return ticket;
}

/**
 * @param {Owned} adapter
 * @param {string} label
 * @param {string} queueLabel
 * @param {number[]} wishes Every limit, then the features.
 */
export function openDevice(adapter, label, queueLabel, wishes) {
  const events = listenToDevice();
  return request(
    (ticket) => native.requestDevice(ticket, adapter.handle, label, queueLabel, packed(wishes), events),
    (status, message, handle) => {
      if (status !== SUCCESS) throw operationError(message);
      const device = /** @type {DeviceState} */ ({
        handle,
        label,
        features: featuresFrom(native.deviceFeatures(handle)),
        limits: limitsFrom(native.deviceLimits(handle)),
        adapterInfo: infoOf(adapter.handle),
        handler: null,
        mapped: new Map(),
      });
      device.lost = new Promise((resolve) => (device.lose = resolve));
      device.queue = QUEUE.make({ handle: native.getQueue(handle), label: queueLabel, device });
      device.target = DEVICE.make(device);
      listening.set(events, new WeakRef(device));
      return device.target;
    },
  );
}
