// Loads the addon, and routes its replies to their receivers.

import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import process from "node:process";
import { setImmediate } from "node:timers";
import { URL, fileURLToPath } from "node:url";
import { u32 } from "./webidl.js";

/** @import { Open, Reply } from "./addon.js" */

/** The success status, which is the same in each of webgpu.h's enumerations. */
export const SUCCESS = 1;
export const NOT_GIVEN = -1;

/** @type {Map<number, (...reply: Reply) => void>} */
const receivers = new Map();
let lastTicket = 0;

const addon = process.env.LANEWORK_NODE_ADDON || fileURLToPath(new URL("../native/lanework.node", import.meta.url));
if (!existsSync(addon)) throw new Error(`${addon} is missing: in a checkout, scripts/node-addon builds it`);

/** @type {Open} */
const open = createRequire(import.meta.url)(addon);
// Node delivers up to 1000 replies in one turn of the event loop. Without setImmediate, a program that
// awaited one reply after another would starve timers and keep the garbage collector from freeing buffers.
export const native = open((ticket, ...reply) => void setImmediate(() => receivers.get(ticket)?.(...reply)));

/**
 * Returns a ticket, whose replies go to `receive` until `stopListening`.
 * @param {(...reply: Reply) => void} receive
 */
export function listen(receive) {
  do lastTicket = (lastTicket % 2 ** 30) + 1;
  while (receivers.has(lastTicket));
  receivers.set(lastTicket, receive);
  return lastTicket;
}

/** @param {number} ticket */
export function stopListening(ticket) {
  receivers.delete(ticket);
}

/**
 * Starts a request, and resolves to `finish(...reply)`. The promise rejects if `start` or `finish` throws.
 * @template T
 * @param {(ticket: number) => unknown} start
 * @param {(...reply: Reply) => T} finish
 * @returns {Promise<T>}
 */
export function request(start, finish) {
  return new Promise((resolve, reject) => {
    const ticket = listen((...reply) => {
      stopListening(ticket);
      try {
        resolve(finish(...reply));
      } catch (error) {
        reject(error);
      }
    });
    try {
      start(ticket);
    } catch (error) {
      stopListening(ticket);
      throw error;
    }
  });
}

/**
 * Converts a u32 that may be absent. In webgpu.h the largest means "not given", so it becomes the one below, which is
 * just as far out of range.
 * @param {unknown} value
 * @param {string} what
 */
export const optionalU32 = (value, what) => Math.min(u32(value, what, NOT_GIVEN), 2 ** 32 - 2);

const scratch = new Float64Array(256);

/**
 * Packs numbers into a length-prefixed Float64Array for the addon. The result is valid until the next call.
 * @param {ArrayLike<number>} numbers
 */
export function packed(numbers) {
  const list = numbers.length < scratch.length ? scratch : new Float64Array(numbers.length + 1);
  list[0] = numbers.length;
  for (let i = 0; i < numbers.length; i++) list[i + 1] = numbers[i];
  return list;
}
