// The errors, which are the only objects that a program may construct.

import { expose } from "./interface.js";
import { Enumeration, dictionary, requireArguments, string } from "./webidl.js";

/** @import { Members } from "./interface.js" */

/** @type {(value: unknown) => boolean} */
let isError;
const SUBCLASS = Symbol("subclass");

/** @implements {GPUError} */
class BaseError {
  #message;

  /** @param {unknown[]} given */
  constructor(...given) {
    if (given[0] !== SUBCLASS) throw new TypeError("GPUError has no public constructor");
    this.#message = string(given[1]);
  }

  get message() {
    return this.#message;
  }

  static {
    isError = (value) => typeof value === "object" && value !== null && #message in value;
  }
}
expose("GPUError", BaseError);

/** In the order of webgpu.h's WGPUErrorType, from 2. */
const ERRORS = ["GPUValidationError", "GPUOutOfMemoryError", "GPUInternalError"].map((name) => {
  class Kind extends BaseError {
    /** @param {string} message */
    constructor(message) {
      requireArguments(arguments, 1, name);
      super(SUBCLASS, message);
    }
  }
  expose(name, Kind);
  return Kind;
});

/**
 * @param {number} type A WGPUErrorType.
 * @param {string} message
 * @returns {GPUError | null}
 */
export const errorOf = (type, message) => (type < 2 ? null : new (ERRORS[type - 2] ?? ERRORS[2])(message));

const REASON = new Enumeration(0, ["validation", "internal"]);

/** @implements {Pick<GPUPipelineError, "reason">} */
export class PipelineError extends DOMException {
  #reason;

  /**
   * @param {string | undefined} message
   * @param {GPUPipelineErrorInit} options
   */
  constructor(message, options) {
    super(message === undefined ? "" : string(message), "GPUPipelineError");
    this.#reason = REASON.name(REASON.number(dictionary(options, "options").reason, "reason"));
  }

  get reason() {
    return this.#reason;
  }
}
expose("GPUPipelineError", PipelineError);

/** @implements {Members<GPUUncapturedErrorEvent>} */
export class UncapturedErrorEvent extends Event {
  #error;

  /**
   * @param {string} type
   * @param {GPUUncapturedErrorEventInit} options
   */
  constructor(type, options) {
    super(type, options);
    const { error } = dictionary(options, "options");
    if (!isError(error)) throw new TypeError("error must be a GPUError");
    this.#error = /** @type {GPUError} */ (error);
  }

  get error() {
    return this.#error;
  }
}
expose("GPUUncapturedErrorEvent", UncapturedErrorEvent);
