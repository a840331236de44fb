// Shader modules and their messages.

import { Buffer } from "node:buffer";
import { MESSAGE_TYPE } from "./enums.js";
import { defineInterface, defineObject } from "./interface.js";
import { native, request } from "./native.js";
import { dictionary, labelOf, required, string } from "./webidl.js";

/** @import { RawMessage } from "./addon.js" */
/** @import { DeviceState } from "./device.js" */
/** @import { Child, Interface, Members } from "./interface.js" */

/** @type {Interface<GPUCompilationMessage, Members<GPUCompilationMessage>>} */
const MESSAGE = defineInterface("GPUCompilationMessage", class {}, [
  "message", "type", "lineNum", "linePos", "offset", "length",
]);

/** @type {Interface<GPUCompilationInfo, Members<GPUCompilationInfo>>} */
const INFO = defineInterface("GPUCompilationInfo", class {}, ["messages"]);

const LINE_BREAKS = [..."\n\v\f\r\u0085\u2028\u2029"];

/**
 * Converts a message's positions from UTF-8 bytes to the UTF-16 code units that JavaScript uses.
 * @param {Buffer} code In UTF-8.
 * @param {RawMessage} raw
 */
function messageFrom(code, [message, type, lineNum, start, size]) {
  const before = code.toString("utf8", 0, start);
  const { length } = code.toString("utf8", start, start + size);
  const linePos = lineNum && before.length - Math.max(...LINE_BREAKS.map((each) => before.lastIndexOf(each)));
  return MESSAGE.make({ message, type: MESSAGE_TYPE.name(type), lineNum, linePos, offset: before.length, length });
}

/** @implements {Members<GPUShaderModule>} */
class ShaderModule {
  getCompilationInfo() {
    return request(
      (ticket) => native.getCompilationInfo(ticket, SHADER_MODULE.of(this).handle),
      (_status, _message, _object, _errorType, messages = []) => {
        const code = Buffer.from(SHADER_MODULE.of(this).code);
        return INFO.make({ messages: Object.freeze(messages.map((raw) => messageFrom(code, raw))) });
      },
    );
  }
}

/** @type {Interface<GPUShaderModule, Child & {code: string}>} */
export const SHADER_MODULE = defineObject("GPUShaderModule", ShaderModule);

/**
 * @param {DeviceState} device
 * @param {unknown} descriptor
 */
export function createShaderModule(device, descriptor) {
  const label = labelOf(descriptor);
  const code = string(required(dictionary(descriptor, "the descriptor").code, "code"));
  return SHADER_MODULE.make({ handle: native.createShaderModule(device.handle, label, code), label, device, code });
}
