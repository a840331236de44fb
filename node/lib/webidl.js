// WebIDL's conversions of arguments. `what` names the value in the TypeError.

import { Buffer } from "node:buffer";
import { types } from "node:util";

/** @param {unknown} value */
const isObject = (value) => (typeof value === "object" && value !== null) || typeof value === "function";

/**
 * An [EnforceRange] unsigned integer.
 * @param {number} most
 * @returns {(value: unknown, what: string, fallback?: number) => number}
 */
const unsigned = (most) => (value, what, fallback) => {
  if (value === undefined && fallback !== undefined) return fallback;
  const whole = Math.trunc(+(/** @type {number} */ (value)));
  if (whole >= 0 && whole <= most) return whole + 0;
  throw new TypeError(`${what} must be an integer from 0 to ${most}, not ${value === undefined ? value : whole}`);
};

export const u32 = unsigned(2 ** 32 - 1);
export const u64 = unsigned(Number.MAX_SAFE_INTEGER);

/**
 * @param {unknown} value
 * @param {string} what
 */
export function double(value, what) {
  const number = +(/** @type {number} */ (value));
  if (!Number.isFinite(number)) throw new TypeError(`${what} must be finite, not ${number}`);
  return number;
}

/**
 * @param {unknown} value
 * @param {string} what
 */
export const float = (value, what) => double(Math.fround(double(value, what)), what);

/**
 * A [Clamp] unsigned short. Halves round to the even neighbour.
 * @param {unknown} value
 */
export function clampedU16(value) {
  const number = Math.min(Math.max(+(/** @type {number} */ (value)) || 0, 0), 0xffff);
  return number % 1 === 0.5 ? 2 * Math.round(number / 2) : Math.round(number);
}

/** @param {unknown} value */
export const string = (value) => `${value}`;

/**
 * A USVString: each lone surrogate becomes U+FFFD.
 * @param {unknown} value
 */
export function usvString(value) {
  const text = string(value);
  return /[\ud800-\udfff]/.test(text) ? Buffer.from(text).toString() : text;
}

/**
 * @template T
 * @param {T | undefined} value
 * @param {string} what
 */
export function required(value, what) {
  if (value === undefined) throw new TypeError(`${what} is required`);
  return value;
}

/**
 * @param {IArguments} given
 * @param {number} least
 * @param {string} call
 */
export function requireArguments(given, least, call) {
  if (given.length < least) throw new TypeError(`${call} takes ${least} or more arguments, but has ${given.length}`);
}

/** @typedef {Record<string, unknown>} Dictionary */

/** @type {Dictionary} */
const EMPTY = Object.freeze(Object.create(null));

/**
 * @param {unknown} value
 * @param {string} what
 */
export function dictionary(value, what) {
  if (value === undefined || value === null) return EMPTY;
  if (!isObject(value)) throw new TypeError(`${what} must be an object`);
  return /** @type {Dictionary} */ (value);
}

/** @param {unknown} descriptor */
export function labelOf(descriptor) {
  const { label } = dictionary(descriptor, "the descriptor");
  return label === undefined ? "" : usvString(label);
}

/**
 * @param {unknown} value
 * @returns {value is Iterable<unknown>}
 */
export const isIterable = (value) =>
  isObject(value) && typeof (/** @type {Iterable<unknown>} */ (value)[Symbol.iterator]) === "function";

/**
 * @template T
 * @param {unknown} value
 * @param {string} what
 * @param {(element: unknown, what: string) => T} convert
 */
export function sequence(value, what, convert) {
  if (!isIterable(value)) throw new TypeError(`${what} must be an array or another iterable object`);
  const each = `each of ${what}`;
  const list = [];
  for (const element of value) list.push(convert(element, each));
  return list;
}

/**
 * @template T
 * @param {unknown} value Absent means empty.
 * @param {string} what
 * @param {(element: unknown, what: string) => T} convert
 * @returns {Map<string, T>}
 */
export function record(value, what, convert) {
  if (value === null) throw new TypeError(`${what} must be an object`);
  const entries = Object.entries(dictionary(value, what));
  return new Map(entries.map(([key, element]) => [usvString(key), convert(element, `${what}.${key}`)]));
}

/**
 * The names of an enumeration, with webgpu.h's numbers for them.
 * @template {string} Name
 */
export class Enumeration {
  /**
   * @param {number} first The number of the first name; the rest count up.
   * @param {Name[]} names
   */
  constructor(first, names) {
    this.first = first;
    this.names = names;
  }

  /**
   * @param {unknown} value
   * @param {string} what
   * @param {Name} [fallback]
   */
  number(value, what, fallback) {
    const name = string(required(value === undefined ? fallback : value, what));
    const index = this.names.indexOf(/** @type {Name} */ (name));
    if (index >= 0) return this.first + index;
    const choices = this.names.length <= 6 ? `; it is one of '${this.names.join("', '")}'` : "";
    throw new TypeError(`${what} cannot be '${name}'${choices}`);
  }

  /**
   * Gives 0, which webgpu.h takes as "not given", for an absent value.
   * @param {unknown} value
   * @param {string} what
   */
  optional(value, what) {
    return value === undefined ? 0 : this.number(value, what);
  }

  /** @param {number} number */
  name(number) {
    return this.names[number - this.first];
  }
}

/**
 * An AllowSharedBufferSource.
 * @param {unknown} value
 * @param {string} what
 */
export function bufferSource(value, what) {
  if (ArrayBuffer.isView(value) || types.isAnyArrayBuffer(value)) return value;
  throw new TypeError(`${what} must be an ArrayBuffer, a SharedArrayBuffer or a view of one`);
}

/** @param {string} message */
export const operationError = (message) => new DOMException(message, "OperationError");
