import { createGpu } from "./lib/adapter.js";
import { namespaces } from "./lib/enums.js";
import { interfaces } from "./lib/interface.js";
import { sequence, string } from "./lib/webidl.js";

/** @type {typeof import("./index.d.ts").create} */
export function create(flags = []) {
  sequence(flags, "flags", string);
  return createGpu();
}

export const globals = { ...interfaces, ...namespaces };
