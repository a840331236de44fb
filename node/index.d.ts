/// <reference types="@webgpu/types" />

/**
 * Makes what a browser has as `navigator.gpu`. The flags, which the package `webgpu` hands to Dawn, are ignored.
 */
export declare function create(flags?: Iterable<string>): GPU;

/** WebGPU's interfaces and constants, such as `GPUBufferUsage`, for `Object.assign(globalThis, globals)`. */
export declare const globals: Pick<typeof globalThis, keyof typeof globalThis & (`GPU${string}` | `WGSL${string}`)>;
