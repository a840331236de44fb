// Runs a built copy of WebGPU's conformance suite against the package, and counts its subcases. See docs/node.md.

import { spawnSync } from "node:child_process";
import console from "node:console";
import { createRequire } from "node:module";
import path from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { create, globals } from "lanework";

const under = (folder, names) => names.trim().split(/\s+/).map((name) => `${folder},${name}`);
const builtin = "execution,expression,call,builtin";

const AREAS = {
  "api,operation": under(
    "api,operation",
    `adapter buffers command_buffer,basic command_buffer,clearBuffer command_buffer,copyBufferToBuffer
     command_buffer,programmable command_buffer,queries,timestampQuery compute compute_pipeline device labels
     memory_sync,buffer onSubmittedWorkDone pipeline queue reflection resource_init,buffer shader_module uncapturederror`,
  ),
  "api,validation": under(
    "api,validation",
    `buffer capability_checks,features,query_types capability_checks,limits compute_pipeline createBindGroup
     createBindGroupLayout createPipelineLayout debugMarker dispatch encoding,beginComputePass
     encoding,cmds,clearBuffer encoding,cmds,compute_pass encoding,cmds,copyBufferToBuffer encoding,cmds,debug
     encoding,cmds,setBindGroup encoding,encoder_open_state encoding,encoder_state encoding,programmable
     encoding,queries error_scope getBindGroupLayout layout_shader_compat query_set queue,buffer_mapped queue,destroyed
     queue,submit queue,writeBuffer resource_usages,buffer shader_module state`,
  ),
  "texture operation": under(
    "api,operation",
    `command_buffer,copyTextureToTexture command_buffer,image_copy memory_sync,texture resource_init,texture_zero
     sampling storage_texture texture_view`,
  ),
  "texture validation": under(
    "api,validation",
    `capability_checks,features,texture* createSampler createTexture createView encoding,cmds,copyTextureToTexture
     image_copy non_filterable_texture queue,writeTexture resource_usages,texture texture`,
  ),
  "texture builtins": under("shader", `${builtin},texture*`),
  "texture shaders": under(
    "shader",
    `validation,expression,call,builtin,texture* validation,extension,readonly_and_readwrite_storage_textures
     validation,types,textures`,
  ),
  subgroups: under("shader", `${builtin},subgroup* ${builtin},quad* validation,expression,call,builtin,subgroup*`),
  atomics: under("shader", `${builtin},atomics validation,expression,call,builtin,atomics validation,types,atomics`),
  "memory model": under("shader", "execution,memory_model"),
  uniformity: under("shader", "validation,uniformity"),
};

const { values: options, positionals } = parseArgs({
  options: { every: { type: "string", default: "1" }, file: { type: "string" }, verbose: { type: "boolean" } },
  allowPositionals: true,
});
const [suite, ...words] = positionals;
const every = Number(options.every);
if (!suite || !Number.isInteger(every) || every < 1) {
  throw new Error("usage: node tests/node/cts.js SUITE [--every N] [--verbose] [AREA | FILE]...");
}
const load = (file) => createRequire(import.meta.url)(path.resolve(suite, "out-node", file));

/** Calls `notice` whenever a program asks for rendering, multisampling or an external texture. */
function watchForGraphics(notice) {
  const { GPUDevice, GPUCommandEncoder } = globals;
  const watch = ({ prototype }, name, matters = () => true) => {
    const original = prototype[name];
    prototype[name] = function (...given) {
      if (matters(...given)) notice();
      return original.apply(this, given);
    };
  };
  for (const name of Object.keys(GPUDevice.prototype).filter((each) => /External|Render/.test(each))) {
    watch(GPUDevice, name);
  }
  watch(GPUCommandEncoder, "beginRenderPass");
  watch(GPUDevice, "createTexture", ({ sampleCount }) => sampleCount === 4);

  const unsupported = new WeakSet();
  const { createShaderModule } = GPUDevice.prototype;
  GPUDevice.prototype.createShaderModule = function (descriptor) {
    const module = createShaderModule.call(this, descriptor);
    if (/:\s*texture_(external|\w*multisampled)/.test(descriptor.code)) unsupported.add(module);
    return module;
  };
  for (const name of ["createComputePipeline", "createComputePipelineAsync"]) {
    watch(GPUDevice, name, ({ compute }) => unsupported.has(compute?.module));
  }
}

/** A texture builtin in the vertex or fragment stage needs a render pass, so it is not even started. */
function isForRendering(file, { stage = "" }) {
  if (!file.includes(`${builtin},texture`)) return false;
  return /^[vf]/.test(stage) || /textureSample(Bias|Compare)?\b/.test(file);
}

/** Runs each subcase alone, so that one with graphics cannot hide another's failure. */
async function runFile(file) {
  Object.assign(globalThis, globals);
  load("common/util/navigator_gpu.js").setGPUProvider(() => create([]));
  load("common/framework/resources.js").setBaseResourcePath(path.resolve(suite, "out-node/resources"));
  const { Logger } = load("common/internal/logging/logger.js");
  const { DefaultTestFileLoader } = load("common/internal/file_loader.js");
  const query = load("common/internal/query/parseQuery.js").parseQuery(`webgpu:${file}${file.includes(":") ? "" : ":*"}`);
  let usesGraphics;
  watchForGraphics(() => (usesGraphics = true));

  const counts = { pass: 0, fail: 0, skip: 0, graphics: 0 };
  let seen = 0;
  const owners = new Map();
  for (const test of load(`webgpu/${file.split(":")[0].replaceAll(",", "/")}.spec.js`).g.iterate()) {
    for (const each of test.iterate(null)) owners.set(JSON.stringify([test.testPath, each.id.params]), each);
  }
  if (owners.size === 0) return counts;
  for (const leaf of await new DefaultTestFileLoader().loadCases(query)) {
    const owner = owners.get(JSON.stringify([leaf.query.testPathParts, leaf.query.params]));
    for (const subcase of owner.subcases ? [...owner.subcases] : [undefined]) {
      if (seen++ % every !== 0) continue;
      if (isForRendering(file, { ...leaf.query.params, ...subcase })) {
        counts.graphics++;
        continue;
      }
      owner.subcases = subcase && [subcase];
      usesGraphics = false;
      const [recorder, result] = new Logger().record(`${leaf.query}`);
      await owner.run(recorder, leaf.query, []);
      const verdict = usesGraphics ? "graphics" : result.status === "warn" ? "pass" : result.status;
      counts[verdict]++;
      if (verdict !== "fail") continue;
      const reason = result.logs.map((line) => line.message).filter((text) => !text.endsWith("subcase ran")).join("\n");
      console.error(`FAIL ${leaf.query} ${JSON.stringify(subcase) ?? ""} ${reason.slice(0, 400).replaceAll("\n", " | ")}`);
    }
  }
  return counts;
}

/** The files of an area, or those whose names start with a word. */
async function filesOf(word) {
  const patterns = (AREAS[word] ?? [word]).map((each) => new RegExp(`^${each.replace("*", "\\w*")}(,|$)`));
  const names = (await load("webgpu/listing.js").listing).filter((entry) => !("readme" in entry));
  const files = names.map(({ file }) => file.join(",")).filter((file) => patterns.some((each) => each.test(file)));
  return word.includes(":") ? [word] : files;
}

/** Each file has its own process, so that a crash ends only that one. */
function runApart(file) {
  const command = ["--expose-gc", fileURLToPath(import.meta.url), suite, "--every", every, "--file", file];
  const child = spawnSync(process.execPath, command, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
  if (child.status === 0) return JSON.parse(child.stdout.trim().split("\n").at(-1));
  console.error(`FAIL webgpu:${file} ended with ${child.signal ?? `status ${child.status}`}`);
  return { fail: 1 };
}

function report(name, { pass = 0, fail, skip = 0, graphics = 0 }) {
  console.log(`${name}: ${pass} passed, ${fail} failed, ${skip} skipped by the suite, ${graphics} need graphics`);
}

if (options.file) {
  console.log(JSON.stringify(await runFile(options.file)));
  process.exit(0);
}
for (const word of words.length > 0 ? words : Object.keys(AREAS)) {
  const totals = { pass: 0, fail: 0, skip: 0, graphics: 0 };
  for (const file of await filesOf(word)) {
    const counts = runApart(file);
    if (options.verbose) report(`  ${file}`, counts);
    for (const [verdict, count] of Object.entries(counts)) totals[verdict] += count;
  }
  report(word, totals);
  if (totals.fail > 0) process.exitCode = 1;
}
