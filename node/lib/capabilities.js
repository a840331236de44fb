// Features, limits and the adapter's description.

import { FEATURE } from "./enums.js";
import { defineInterface, defineSet } from "./interface.js";
import { NOT_GIVEN, native } from "./native.js";
import { operationError } from "./webidl.js";

/** @import { Interface } from "./interface.js" */
/** @typedef {Record<string, number>} Limits */

/** Outside compatibility mode, each of these is an alias of the corresponding PerShaderStage limit. */
const ALIASES = new Map(
  ["Buffers", "Textures"].flatMap((kind) =>
    ["Vertex", "Fragment"].map((stage) => [`maxStorage${kind}In${stage}Stage`, `maxStorage${kind}PerShaderStage`]),
  ),
);

/** The limits' names, in the addon's order. */
const NAMES = native.limitNames();

const FEATURES = defineSet("GPUSupportedFeatures");

/** @type {Interface<GPUSupportedLimits, Limits>} */
const LIMITS = defineInterface("GPUSupportedLimits", class {}, [...NAMES, ...ALIASES.keys()]);

/** @type {Interface<GPUAdapterInfo, Omit<GPUAdapterInfo, "__brand">>} */
const INFO = defineInterface("GPUAdapterInfo", class {}, [
  "vendor", "architecture", "device", "description", "subgroupMinSize", "subgroupMaxSize", "isFallbackAdapter",
]);

/** @param {number[]} numbers */
export const featuresFrom = (numbers) => FEATURES.make(new Set(numbers.map((each) => FEATURE.name(each))));

/** @param {number[]} values */
export function limitsFrom(values) {
  const limits = Object.fromEntries(NAMES.map((name, index) => [name, values[index]]));
  for (const [alias, name] of ALIASES) limits[alias] = limits[name];
  return LIMITS.make(limits);
}

/** @param {number} adapter */
export function infoOf(adapter) {
  const [vendor, architecture, device, description, subgroupMinSize, subgroupMaxSize, isCpu] =
    native.adapterInfo(adapter);
  const isFallbackAdapter = Boolean(isCpu);
  return INFO.make({ vendor, architecture, device, description, subgroupMinSize, subgroupMaxSize, isFallbackAdapter });
}

/**
 * Returns every limit's value, in the addon's order. A bad one throws here, before the adapter is consumed.
 * @param {Map<string, number | undefined>} wishes
 * @param {GPUSupportedLimits} supported
 */
export function requiredLimits(wishes, supported) {
  const best = LIMITS.of(supported);
  const values = NAMES.map(() => NOT_GIVEN);
  for (const [name, value] of wishes) {
    if (value === undefined) continue;
    const index = NAMES.indexOf(ALIASES.get(name) ?? name);
    if (index < 0) throw operationError(`requestDevice: there is no limit named '${name}'`);
    const isAlignment = name.startsWith("min");
    if (isAlignment ? value < best[name] || value > 2 ** 31 : value > best[name]) {
      throw operationError(`requestDevice: ${name} cannot be ${value}; the adapter's is ${best[name]}`);
    }
    if (isAlignment && (value & (value - 1)) !== 0) {
      throw operationError(`requestDevice: ${name} is ${value}, but must be a power of two`);
    }
    values[index] = Math.max(values[index], value);
  }
  return values;
}
