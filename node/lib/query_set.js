import { QUERY_TYPE } from "./enums.js";
import { defineObject } from "./interface.js";
import { native } from "./native.js";
import { dictionary, labelOf, u32 } from "./webidl.js";

/** @import { DeviceState } from "./device.js" */
/** @import { Child, Interface } from "./interface.js" */

class QuerySet {
  destroy() {
    return native.destroyQuerySet(QUERY_SET.of(this).handle);
  }
}

/** @type {Interface<GPUQuerySet, Child & Pick<GPUQuerySet, "type" | "count">>} */
export const QUERY_SET = defineObject("GPUQuerySet", QuerySet, ["type", "count"]);

/**
 * @param {DeviceState} device
 * @param {unknown} descriptor
 */
export function createQuerySet(device, descriptor) {
  const label = labelOf(descriptor);
  const members = dictionary(descriptor, "the descriptor");
  const count = u32(members.count, "count");
  const number = QUERY_TYPE.number(members.type, "type");
  const type = QUERY_TYPE.name(number);
  if (type === "timestamp" && !device.features.has("timestamp-query")) {
    throw new TypeError("createQuerySet: the device lacks the feature 'timestamp-query'");
  }
  return QUERY_SET.make({ handle: native.createQuerySet(device.handle, label, number, count), label, device, type, count });
}
