#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "front/wgsl/wgsl.h"
#include "ir/module.h"

namespace lanework::test {

/// The whole form of a kernel with this body, the buffers `a` (read) and `out`, the uniform `n`, and the ids
/// `gid` and `lid`.
inline ir::Module kernel_of(std::string_view declarations, std::string_view size, std::string_view body) {
  std::string text = R"(
    @group(0) @binding(0) var<storage> a: array<f32>;
    @group(0) @binding(1) var<storage, read_write> out: array<f32>;
    @group(0) @binding(2) var<uniform> n: u32;
  )";
  text.append(declarations).append("@compute @workgroup_size(").append(size);
  text.append(
      ") fn main(@builtin(global_invocation_id) gid: vec3u, @builtin(local_invocation_index) lid: u32) {");
  text.append(body).append("}");
  return wgsl::read(std::make_shared<Source>("test", text))->make_kernel(0, {});
}

/// The instructions with an operation, on a variable if one is named.
inline std::vector<const ir::Inst*> find(const ir::Module& module, ir::Op op,
                                         std::string_view variable = {}) {
  std::vector<const ir::Inst*> found;
  ir::walk(module.entry().body, [&](const ir::Inst& inst) {
    if (inst.op == op && (variable.empty() || inst.place.variable->name == variable)) found.push_back(&inst);
  });
  return found;
}

}  // namespace lanework::test
