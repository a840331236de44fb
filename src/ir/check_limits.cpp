#include "ir/check_limits.h"

#include <unordered_map>

#include "base/fault.h"
#include "base/limits.h"

namespace lanework::ir {
namespace {

struct MemoryUse {
  uint64_t bytes = 0;
  uint64_t largest = 0;
  Span largest_span;

  void add(const Type* type, Span span) {
    bytes += type->size;
    if (type->size > largest) std::tie(largest, largest_span) = std::pair(type->size, span);
  }
};

MemoryUse variables_in(const Module& kernel, Space space) {
  MemoryUse use;
  for (const Variable* variable : kernel.variables) {
    if (variable->space == space) use.add(variable->type, variable->span);
  }
  return use;
}

/// Sums the private variables, and the function variables along the call chain that needs the most memory.
MemoryUse private_memory_of(const Module& kernel) {
  MemoryUse use = variables_in(kernel, Space::Private);
  const uint64_t statics = use.bytes;
  std::unordered_map<const Function*, uint64_t> stacks;
  for (const Function* function : kernel.functions) {
    uint64_t callees = 0;
    use.bytes = 0;
    walk(function->body, [&](const Inst& inst) {
      if (inst.callee) callees = std::max(callees, stacks[inst.callee]);
      if (inst.op == Op::Declare) use.add(inst.result()->type->element, inst.origin.span);
    });
    stacks[function] = use.bytes + callees;
  }
  use.bytes = statics + stacks[&kernel.entry()];
  return use;
}

void check_memory(const Function& entry, const MemoryUse& use, uint64_t limit, std::string_view what) {
  if (use.bytes <= limit) return;
  throw Fault(entry.span, "'{}' needs {} bytes of {}; the limit is {} KiB", entry.name, use.bytes, what,
              limit >> 10)
      .label(use.largest_span, "the largest variable takes {}", use.largest);
}

}  // namespace

void check_type_size(const Type* type, Span span) {
  if (type->depth > limits::kNesting) throw too_deep(span, "types");
  if (type->size >= limits::kBindingBytes) {
    throw Fault(span, "this type takes {} bytes; the limit is under {} GiB", type->size,
                limits::kBindingBytes >> 30);
  }
}

void check_value_size(uint64_t scalars, Span span) {
  if (scalars > limits::kInstructions)
    throw Fault(span, "this value holds {} scalars; the limit is {}", scalars, limits::kInstructions);
}

void check_kernel_size(const Module& kernel, const Terms& terms) {
  const auto [x, y, z] = kernel.workgroup_size;
  if (static_cast<double>(x) * y * z > limits::kWorkgroupInvocations) {
    throw Fault(kernel.workgroup_size_span, "a {} of {} x {} x {} passes the limit of {} {}s",
                terms.workgroup, x, y, z, limits::kWorkgroupInvocations, terms.invocation);
  }
  check_memory(kernel.entry(), variables_in(kernel, Space::Workgroup), limits::kWorkgroupBytes,
               terms.workgroup_memory);
  check_memory(kernel.entry(), private_memory_of(kernel), limits::kPrivateBytes,
               fmt::format("private memory for each {}", terms.invocation));
}

}  // namespace lanework::ir
