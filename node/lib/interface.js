// Makes a class behave as a WebIDL interface. Its objects have no own properties. Their data is in a private
// state object, which only this package can reach and which also serves as the brand check.

import { inspect } from "node:util";
import { native } from "./native.js";
import { isIterable, usvString } from "./webidl.js";

/**
 * @typedef {{handle: number}} Owned
 * @typedef {Owned & {label: string}} Labelled
 * @typedef {Labelled & {device: import("./device.js").DeviceState}} Child It keeps its device alive.
 */
/**
 * The members that a class must define to implement an interface of the specification.
 * @template T
 * @typedef {Omit<T, "__brand" | "label">} Members
 */

/**
 * Every interface, by name.
 * @type {Record<string, Function>}
 */
export const interfaces = {};

/** Its constructor returns its argument, so that a subclass can add a private field to any object. */
class Adopter {
  /** @param {object} object */
  constructor(object) {
    return object;
  }
}

/**
 * Node prints only an object's own properties, so an error would show as `{}`.
 * @this {Record<PropertyKey, unknown>}
 * @param {number} depth
 * @param {import("node:util").InspectOptions} options
 */
function describe(depth, options) {
  /** @type {Record<string, unknown>} */
  const attributes = {};
  for (const key in this) if (typeof this[key] !== "function") attributes[key] = this[key];
  return `${this[Symbol.toStringTag]} ${inspect(isIterable(this) ? [...this] : attributes, { ...options, depth })}`;
}

/**
 * @param {string} name
 * @param {Function} type
 */
export function expose(name, type) {
  for (const key of Object.getOwnPropertyNames(type.prototype)) {
    if (key !== "constructor") Object.defineProperty(type.prototype, key, { enumerable: true });
  }
  Object.defineProperty(type.prototype, Symbol.toStringTag, { value: name, configurable: true });
  if (Object.getPrototypeOf(type.prototype) === Object.prototype) {
    Object.defineProperty(type.prototype, inspect.custom, { value: describe, configurable: true });
  }
  interfaces[name] = Object.defineProperty(type, "name", { value: name });
}

/**
 * @template Api, State
 * @typedef {object} Interface
 * @property {Function} type What programs see, and cannot construct.
 * @property {(state: State) => Api} make
 * @property {(value: unknown) => boolean} has
 * @property {(value: unknown, what?: string) => State} of Throws a TypeError for any other value.
 */

/**
 * @template Api, State
 * @param {string} name
 * @param {Function} members A class.
 * @param {string[]} [attributes] Members of the state that programs may read.
 * @returns {Interface<Api, State>}
 */
export function defineInterface(name, members, attributes = []) {
  class Stamp extends Adopter {
    #state;

    /**
     * @param {object} object
     * @param {State} state
     */
    constructor(object, state) {
      super(object);
      this.#state = state;
    }

    /** @type {(value: unknown) => value is Stamp} */
    static has = (value) => typeof value === "object" && value !== null && #state in value;

    /** @type {(value: unknown, what?: string) => State} */
    static of = (value, what = "this") => {
      if (Stamp.has(value)) return value.#state;
      throw new TypeError(`${what} must be a ${name}`);
    };
  }

  function type() {
    throw new TypeError(`${name} has no public constructor`);
  }
  const { prototype } = members;
  Object.defineProperty(type, "prototype", { value: prototype, writable: false });
  Object.defineProperty(prototype, "constructor", { value: type });
  for (const key of attributes) {
    Object.defineProperty(prototype, key, {
      get() {
        return Stamp.of(this)[/** @type {keyof State} */ (key)];
      },
      configurable: true,
    });
  }
  expose(name, Object.setPrototypeOf(type, Object.getPrototypeOf(members)));
  const make = (/** @type {State} */ state) => /** @type {Api} */ (new Stamp(Reflect.construct(members, []), state));
  return { type, make, has: Stamp.has, of: Stamp.of };
}

const handles = new FinalizationRegistry(native.release);

/**
 * Arranges for the handle to be released when the state is garbage-collected.
 * @template {Owned} State
 * @param {State} state
 */
export function owning(state) {
  handles.register(state, state.handle);
  return state;
}

/**
 * An interface whose objects each own a handle and have a label.
 * @template Api
 * @template {Labelled} State
 * @param {string} name
 * @param {Function} members
 * @param {string[]} [attributes]
 * @returns {Interface<Api, State>}
 */
export function defineObject(name, members, attributes) {
  Object.defineProperty(members.prototype, "label", {
    get() {
      return plain.of(this).label;
    },
    set(value) {
      const state = plain.of(this);
      state.label = usvString(value);
      native.setLabel(state.handle, state.label);
    },
    configurable: true,
  });
  /** @type {Interface<Api, State>} */
  const plain = defineInterface(name, members, attributes);
  return { ...plain, make: (state) => plain.make(owning(state)) };
}

/**
 * A `readonly setlike<DOMString>`.
 * @param {string} name
 * @returns {Interface<ReadonlySet<string>, Set<string>>}
 */
export function defineSet(name) {
  class Names {
    get size() {
      return names.of(this).size;
    }
    /** @param {unknown} value */
    has(value) {
      return names.of(this).has(`${value}`);
    }
    entries() {
      return names.of(this).entries();
    }
    keys() {
      return names.of(this).keys();
    }
    values() {
      return names.of(this).values();
    }
    /**
     * @param {(value: string, key: string, set: Names) => void} visit
     * @param {unknown} receiver
     */
    forEach(visit, receiver = undefined) {
      if (typeof visit !== "function") throw new TypeError("forEach takes a function");
      for (const value of names.of(this)) visit.call(receiver, value, value, this);
    }
  }
  const iterator = { value: Names.prototype.values, writable: true, configurable: true };
  Object.defineProperty(Names.prototype, Symbol.iterator, iterator);
  /** @type {Interface<ReadonlySet<string>, Set<string>>} */
  const names = defineInterface(name, Names);
  return names;
}
