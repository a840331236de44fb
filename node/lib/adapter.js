// `navigator.gpu` and its adapters.

import console from "node:console";
import { featuresFrom, infoOf, limitsFrom, requiredLimits } from "./capabilities.js";
import { openDevice } from "./device.js";
import { FEATURE, LANGUAGE_FEATURE, POWER_PREFERENCE } from "./enums.js";
import { defineInterface, defineSet, owning } from "./interface.js";
import { SUCCESS, native, request } from "./native.js";
import { dictionary, labelOf, operationError, record, sequence, string, u64 } from "./webidl.js";

/** @import { Interface, Members, Owned } from "./interface.js" */
/** @typedef {Owned & Pick<GPUAdapter, "features" | "limits" | "info"> & {isConsumed: boolean}} AdapterState */

/** @implements {Pick<GPUAdapter, "requestDevice">} */
class Adapter {
  /** @param {GPUDeviceDescriptor} [descriptor] */
  async requestDevice(descriptor = undefined) {
    const adapter = ADAPTER.of(this);
    const label = labelOf(descriptor);
    const { defaultQueue, requiredFeatures = [], requiredLimits: wishes } = dictionary(descriptor, "the descriptor");
    const queueLabel = labelOf(defaultQueue);
    const features = sequence(requiredFeatures, "requiredFeatures", (value, what) => FEATURE.number(value, what));
    const limits = record(wishes, "requiredLimits", (value, what) => (value === undefined ? value : u64(value, what)));
    for (const name of features.map((feature) => FEATURE.name(feature))) {
      if (!adapter.features.has(name)) throw new TypeError(`requestDevice: the adapter lacks the feature '${name}'`);
    }
    if (adapter.isConsumed) throw operationError("requestDevice: the adapter has given its device; request another");
    const numbers = [...requiredLimits(limits, adapter.limits), ...features];
    adapter.isConsumed = true;
    try {
      return await openDevice(adapter, label, queueLabel, numbers);
    } catch (error) {
      adapter.isConsumed = false;
      throw error;
    }
  }
}

/** @type {Interface<GPUAdapter, AdapterState>} */
const ADAPTER = defineInterface("GPUAdapter", Adapter, ["features", "limits", "info"]);

/** @param {number} handle */
function adapterFrom(handle) {
  const features = featuresFrom(native.adapterFeatures(handle));
  const limits = limitsFrom(native.adapterLimits(handle));
  return ADAPTER.make(owning({ handle, features, limits, info: infoOf(handle), isConsumed: false }));
}

/** @implements {Omit<Members<GPU>, "wgslLanguageFeatures">} */
class Gpu {
  /** @param {GPURequestAdapterOptions} [options] */
  async requestAdapter(options = undefined) {
    const { handle } = INSTANCE.of(this);
    const { featureLevel = "core", forceFallbackAdapter, powerPreference } = dictionary(options, "the options");
    const level = string(featureLevel);
    const power = POWER_PREFERENCE.optional(powerPreference, "powerPreference");
    if (level !== "core" && level !== "compatibility") return null;
    return request(
      (ticket) => native.requestAdapter(ticket, handle, power, forceFallbackAdapter ? 1 : 0),
      (status, message, adapter) => {
        if (status === SUCCESS) return adapterFrom(adapter);
        console.error(`lanework: there is no adapter: ${message}`);
        return null;
      },
    );
  }

  /** @returns {GPUTextureFormat} */
  getPreferredCanvasFormat() {
    INSTANCE.of(this);
    return "rgba8unorm";
  }
}

const LANGUAGE_FEATURES = defineSet("WGSLLanguageFeatures");

/** @type {Interface<GPU, Owned & Pick<GPU, "wgslLanguageFeatures">>} */
const INSTANCE = defineInterface("GPU", Gpu, ["wgslLanguageFeatures"]);

/** One instance per thread. Releasing it would cancel the requests of devices that are still in use. */
let instance = 0;

export function createGpu() {
  const handle = (instance ||= native.createInstance());
  const names = native.languageFeatures(handle).map((feature) => LANGUAGE_FEATURE.name(feature));
  return INSTANCE.make({ handle, wgslLanguageFeatures: LANGUAGE_FEATURES.make(new Set(names)) });
}
