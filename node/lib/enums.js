// WebGPU's enumerations, each in the order of webgpu.h, and its constants.

import { Enumeration } from "./webidl.js";

export const POWER_PREFERENCE = new Enumeration(1, ["low-power", "high-performance"]);
export const ERROR_FILTER = new Enumeration(1, ["validation", "out-of-memory", "internal"]);
export const QUERY_TYPE = new Enumeration(1, ["occlusion", "timestamp"]);
export const MESSAGE_TYPE = new Enumeration(1, ["error", "warning", "info"]);
export const BUFFER_TYPE = new Enumeration(2, ["uniform", "storage", "read-only-storage"]);
export const SAMPLER_TYPE = new Enumeration(2, ["filtering", "non-filtering", "comparison"]);
export const SAMPLE_TYPE = new Enumeration(2, ["float", "unfilterable-float", "depth", "sint", "uint"]);
export const TEXTURE_ACCESS = new Enumeration(2, ["write-only", "read-only", "read-write"]);
export const TEXTURE_DIMENSION = new Enumeration(1, ["1d", "2d", "3d"]);
export const VIEW_DIMENSION = new Enumeration(1, ["1d", "2d", "2d-array", "cube", "cube-array", "3d"]);
export const ASPECT = new Enumeration(1, ["all", "stencil-only", "depth-only"]);
export const SWIZZLE = new Enumeration(1, ["0", "1", "r", "g", "b", "a"]);
export const ADDRESS_MODE = new Enumeration(1, ["clamp-to-edge", "repeat", "mirror-repeat"]);
export const FILTER = new Enumeration(1, ["nearest", "linear"]);

export const COMPARE = new Enumeration(1, [
  "never", "less", "equal", "less-equal", "greater", "not-equal", "greater-equal", "always",
]);

export const FEATURE = new Enumeration(1, [
  "core-features-and-limits", "depth-clip-control", "depth32float-stencil8", "texture-compression-bc",
  "texture-compression-bc-sliced-3d", "texture-compression-etc2", "texture-compression-astc",
  "texture-compression-astc-sliced-3d", "timestamp-query", "indirect-first-instance", "shader-f16",
  "rg11b10ufloat-renderable", "bgra8unorm-storage", "float32-filterable", "float32-blendable", "clip-distances",
  "dual-source-blending", "subgroups", "texture-formats-tier1", "texture-formats-tier2", "primitive-index",
  "texture-component-swizzle",
]);

export const LANGUAGE_FEATURE = new Enumeration(1, [
  "readonly_and_readwrite_storage_textures", "packed_4x8_integer_dot_product", "unrestricted_pointer_parameters",
  "pointer_composite_access", "uniform_buffer_standard_layout", "subgroup_id", "texture_and_sampler_let",
  "subgroup_uniformity", "texture_formats_tier1", "linear_indexing",
]);

export const TEXTURE_FORMAT = new Enumeration(1, [
  "r8unorm", "r8snorm", "r8uint", "r8sint", "r16unorm", "r16snorm", "r16uint", "r16sint", "r16float", "rg8unorm",
  "rg8snorm", "rg8uint", "rg8sint", "r32float", "r32uint", "r32sint", "rg16unorm", "rg16snorm", "rg16uint",
  "rg16sint", "rg16float", "rgba8unorm", "rgba8unorm-srgb", "rgba8snorm", "rgba8uint", "rgba8sint", "bgra8unorm",
  "bgra8unorm-srgb", "rgb10a2uint", "rgb10a2unorm", "rg11b10ufloat", "rgb9e5ufloat", "rg32float", "rg32uint",
  "rg32sint", "rgba16unorm", "rgba16snorm", "rgba16uint", "rgba16sint", "rgba16float", "rgba32float", "rgba32uint",
  "rgba32sint", "stencil8", "depth16unorm", "depth24plus", "depth24plus-stencil8", "depth32float",
  "depth32float-stencil8", "bc1-rgba-unorm", "bc1-rgba-unorm-srgb", "bc2-rgba-unorm", "bc2-rgba-unorm-srgb",
  "bc3-rgba-unorm", "bc3-rgba-unorm-srgb", "bc4-r-unorm", "bc4-r-snorm", "bc5-rg-unorm", "bc5-rg-snorm",
  "bc6h-rgb-ufloat", "bc6h-rgb-float", "bc7-rgba-unorm", "bc7-rgba-unorm-srgb", "etc2-rgb8unorm",
  "etc2-rgb8unorm-srgb", "etc2-rgb8a1unorm", "etc2-rgb8a1unorm-srgb", "etc2-rgba8unorm", "etc2-rgba8unorm-srgb",
  "eac-r11unorm", "eac-r11snorm", "eac-rg11unorm", "eac-rg11snorm", "astc-4x4-unorm", "astc-4x4-unorm-srgb",
  "astc-5x4-unorm", "astc-5x4-unorm-srgb", "astc-5x5-unorm", "astc-5x5-unorm-srgb", "astc-6x5-unorm",
  "astc-6x5-unorm-srgb", "astc-6x6-unorm", "astc-6x6-unorm-srgb", "astc-8x5-unorm", "astc-8x5-unorm-srgb",
  "astc-8x6-unorm", "astc-8x6-unorm-srgb", "astc-8x8-unorm", "astc-8x8-unorm-srgb", "astc-10x5-unorm",
  "astc-10x5-unorm-srgb", "astc-10x6-unorm", "astc-10x6-unorm-srgb", "astc-10x8-unorm", "astc-10x8-unorm-srgb",
  "astc-10x10-unorm", "astc-10x10-unorm-srgb", "astc-12x10-unorm", "astc-12x10-unorm-srgb", "astc-12x12-unorm",
  "astc-12x12-unorm-srgb",
]);

/**
 * @param {string} name
 * @param {string[]} bits From the lowest.
 * @param {Record<string, number>} [more]
 */
function flags(name, bits, more) {
  const constants = { ...Object.fromEntries(bits.map((bit, index) => [bit, 1 << index])), ...more };
  return { [name]: Object.freeze(Object.defineProperty(constants, Symbol.toStringTag, { value: name })) };
}

export const namespaces = {
  ...flags("GPUBufferUsage", [
    "MAP_READ", "MAP_WRITE", "COPY_SRC", "COPY_DST", "INDEX", "VERTEX", "UNIFORM", "STORAGE", "INDIRECT",
    "QUERY_RESOLVE",
  ]),
  ...flags("GPUColorWrite", ["RED", "GREEN", "BLUE", "ALPHA"], { ALL: 15 }),
  ...flags("GPUMapMode", ["READ", "WRITE"]),
  ...flags("GPUShaderStage", ["VERTEX", "FRAGMENT", "COMPUTE"]),
  ...flags("GPUTextureUsage", [
    "COPY_SRC", "COPY_DST", "TEXTURE_BINDING", "STORAGE_BINDING", "RENDER_ATTACHMENT", "TRANSIENT_ATTACHMENT",
  ]),
};
