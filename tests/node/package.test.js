// The packed package, as its users get it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import process from "node:process";
import { test } from "node:test";
import { URL, fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url));

test("installed outside the checkout, it runs the example with only its own libraries", (context) => {
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), "lanework-"));
  context.after(() => fs.rmSync(cwd, { recursive: true }));
  const pack = ["pack", "--silent", "--pack-destination", cwd];
  const tarball = path.join(cwd, execFileSync("npm", pack, { cwd: path.join(root, "node"), encoding: "utf8" }).trim());

  const foreign = Object.entries(process.env).filter(([name]) => !/^(LANEWORK_|LD_LIBRARY_PATH)/.test(name));
  const env = { ...Object.fromEntries(foreign), XDG_CACHE_HOME: path.join(cwd, "cache") };
  const run = (program, ...words) => execFileSync(program, words, { cwd, env, encoding: "utf8" });
  fs.writeFileSync(path.join(cwd, "package.json"), "{}");
  run("npm", "install", "--prefer-offline", "--no-audit", "--no-fund", tarball);
  fs.copyFileSync(path.join(root, "examples/webgpu.mjs"), path.join(cwd, "webgpu.mjs"));
  assert.equal(run(process.execPath, "webgpu.mjs"), "on cpu: 1, 3, 5, 7, ..., 1999\n");

  const native = path.join(fs.realpathSync(cwd), "node_modules/lanework/native");
  const libraries = run("ldd", `${native}/lanework.node`, `${native}/liblanework-llvm.so`);
  for (const [, name, place] of libraries.matchAll(/(\S+) => (\S+)/g)) {
    assert.ok(place.startsWith(native) || /^lib(c|m|z|gcc_s|stdc\+\+)\.so/.test(name), `${name} is ${place}`);
  }
});
