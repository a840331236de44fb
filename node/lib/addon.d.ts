// The functions of addon/. Enumerations are numbered as in webgpu.h; -1 is a size or an index that is not given.

/** An index into the addon's handle table; 0 is null. */
export type Handle = number;
/** What `packed` makes. */
type Numbers = Float64Array;
type Ticket = number;
type Labelled = (owner: Handle, label: string) => Handle;
type Described = (owner: Handle, label: string, descriptor: Numbers) => Handle;
type TexelCopy = (encoder: Handle, copy: Numbers) => undefined;
type Plain = (object: Handle) => undefined;
type Marked = (encoder: Handle, label: string) => undefined;

/** Its offset and length count the bytes of UTF-8. */
export type RawMessage = [text: string, type: number, line: number, offset: number, length: number];
export type Reply = [status: number, message: string, object: Handle, errorType: number, compilation?: RawMessage[]];
export type Open = (receiver: (ticket: Ticket, ...reply: Reply) => void) => Addon;

export interface Addon {
  release: Plain;
  setLabel: Marked;
  detach(bytes: ArrayBuffer): undefined;

  createInstance(): Handle;
  languageFeatures(instance: Handle): number[];
  requestAdapter(ticket: Ticket, instance: Handle, power: number, wantsFallback: number): undefined;
  adapterInfo(adapter: Handle): [string, string, string, string, number, number, number];
  limitNames(): string[];
  adapterLimits(adapter: Handle): number[];
  adapterFeatures(adapter: Handle): number[];
  requestDevice(ticket: Ticket, adapter: Handle, label: string, queue: string, wishes: Numbers, events: Ticket): undefined;
  deviceLimits(device: Handle): number[];
  deviceFeatures(device: Handle): number[];

  getQueue(device: Handle): Handle;
  destroyDevice: Plain;
  pushErrorScope(device: Handle, filter: number): undefined;
  popErrorScope(ticket: Ticket, device: Handle): undefined;

  createBuffer(device: Handle, label: string, size: number, usage: number, isMapped: number): Handle;
  destroyBuffer: Plain;
  mapAsync(ticket: Ticket, buffer: Handle, mode: number, offset: number, size: number): undefined;
  readMapped(buffer: Handle, offset: number, into: Uint8Array): undefined;
  writeMapped(buffer: Handle, offset: number, from: Uint8Array): undefined;
  unmap: Plain;

  createBindGroupLayout(device: Handle, label: string, entries: Numbers): Handle;
  createPipelineLayout(device: Handle, label: string, groups: Numbers, immediateSize: number): Handle;
  createBindGroup(device: Handle, label: string, layout: Handle, entries: Numbers): Handle;
  createShaderModule(device: Handle, label: string, code: string): Handle;
  getCompilationInfo(ticket: Ticket, module: Handle): undefined;
  createComputePipeline(
    ticket: Ticket,
    device: Handle,
    label: string,
    layout: Handle,
    module: Handle,
    entry: string | undefined,
    keys: Uint8Array,
    constants: Numbers,
  ): Handle;
  getBindGroupLayout(pipeline: Handle, index: number): Handle;
  createQuerySet(device: Handle, label: string, type: number, count: number): Handle;
  destroyQuerySet: Plain;

  createCommandEncoder: Labelled;
  beginComputePass(encoder: Handle, label: string, querySet: Handle, beginning: number, end: number): Handle;
  copyBufferToBuffer(encoder: Handle, from: Handle, start: number, to: Handle, offset: number, size: number): undefined;
  clearBuffer(encoder: Handle, buffer: Handle, offset: number, size: number): undefined;
  resolveQuerySet(encoder: Handle, set: Handle, first: number, count: number, to: Handle, offset: number): undefined;
  pushDebugGroup: Marked;
  popDebugGroup: Plain;
  insertDebugMarker: Marked;
  finish: Labelled;

  setPipeline(pass: Handle, pipeline: Handle): undefined;
  setBindGroup(pass: Handle, index: number, group: Handle, offsets: Numbers): undefined;
  dispatchWorkgroups(pass: Handle, x: number, y: number, z: number): undefined;
  dispatchWorkgroupsIndirect(pass: Handle, buffer: Handle, offset: number): undefined;
  pushPassDebugGroup: Marked;
  popPassDebugGroup: Plain;
  insertPassDebugMarker: Marked;
  endPass: Plain;

  submit(queue: Handle, commands: Numbers): undefined;
  writeBuffer(queue: Handle, buffer: Handle, offset: number, bytes: Uint8Array): undefined;
  onSubmittedWorkDone(ticket: Ticket, queue: Handle): undefined;

  createTexture: Described;
  destroyTexture: Plain;
  createView: Described;
  createSampler: Described;
  copyBufferToTexture: TexelCopy;
  copyTextureToBuffer: TexelCopy;
  copyTextureToTexture: TexelCopy;
  writeTexture(queue: Handle, copy: Numbers, bytes: Uint8Array): undefined;

  createRenderBundleEncoder: Labelled;
  createRenderPipeline: Labelled;
  createRenderPipelineAsync(ticket: Ticket, device: Handle, label: string): undefined;
  getRenderBindGroupLayout(pipeline: Handle, index: number): Handle;
  beginRenderPass: Labelled;
  finishBundle: Labelled;
}
