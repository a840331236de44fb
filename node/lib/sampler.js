import { ADDRESS_MODE, COMPARE, FILTER } from "./enums.js";
import { defineObject } from "./interface.js";
import { native, packed } from "./native.js";
import { clampedU16, dictionary, float, labelOf } from "./webidl.js";

/** @import { DeviceState } from "./device.js" */
/** @import { Child, Interface } from "./interface.js" */

/** @type {Interface<GPUSampler, Child>} */
export const SAMPLER = defineObject("GPUSampler", class {});

/**
 * @param {DeviceState} device
 * @param {unknown} descriptor
 */
export function createSampler(device, descriptor) {
  const label = labelOf(descriptor);
  const members = dictionary(descriptor, "the descriptor");
  const { compare, lodMaxClamp = 32, lodMinClamp = 0, maxAnisotropy = 1 } = members;
  const numbers = [
    ...["addressModeU", "addressModeV", "addressModeW"].map((key) => ADDRESS_MODE.optional(members[key], key)),
    ...["magFilter", "minFilter", "mipmapFilter"].map((key) => FILTER.optional(members[key], key)),
    float(lodMinClamp, "lodMinClamp"),
    float(lodMaxClamp, "lodMaxClamp"),
    COMPARE.optional(compare, "compare"),
    clampedU16(maxAnisotropy),
  ];
  return SAMPLER.make({ handle: native.createSampler(device.handle, label, packed(numbers)), label, device });
}
