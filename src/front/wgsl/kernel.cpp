#include "front/wgsl/kernel.h"

#include "base/limits.h"
#include "front/wgsl/lower.h"

namespace lanework::wgsl {
namespace {

using typed::Symbol;
using Variables = std::vector<const Symbol*>;

/// By declaration, whether the entry point uses it.
std::vector<bool> reached_from(const ast::Decl& entry, const ast::Module& syntax) {
  std::vector<bool> reached(syntax.decl_count);
  reached[entry.id] = true;
  for (auto decl = syntax.ordered.rbegin(); decl != syntax.ordered.rend(); ++decl) {
    if (!reached[(*decl)->id]) continue;
    for (const ast::Use& use : (*decl)->uses) reached[use.decl->id] = true;
  }
  return reached;
}

void refuse_textures(const Variables& variables, const ast::Decl& entry) {
  for (const Symbol* variable : variables) {
    if (variable->type->space != ir::Space::Handle) continue;
    throw Fault(entry.span, "'{}' cannot run: textures and samplers are not supported", entry.name)
        .label(variable->decl->span, "it uses this '{}'", to_string(variable->type->element));
  }
}

void check_workgroup_size(const typed::Function& entry) {
  const auto [x, y, z] = entry.workgroup_size;
  if (static_cast<double>(x) * y * z <= limits::kWorkgroupInvocations) return;
  throw Fault(entry.workgroup_size_span, "a workgroup of {} x {} x {} passes the limit of {} invocations", x,
              y, z, limits::kWorkgroupInvocations);
}

/// The most bytes that function variables take at one time.
uint64_t deepest_stack(const typed::Module& module) {
  std::unordered_map<const typed::Function*, uint64_t> stacks;
  for (const typed::Function& function : module.functions) {
    uint64_t callees = 0;
    for (const typed::Expr* call : function.calls)
      callees = std::max(callees, stacks[call->symbol->function]);
    stacks[&function] = function.variable_bytes + callees;
  }
  return stacks[&module.functions.back()];
}

void check_memory(const typed::Module& module, const Variables& variables, const ast::Decl& entry) {
  const auto check = [&](ir::Space space, uint64_t bytes, uint64_t limit, std::string_view what) {
    const Symbol* largest = nullptr;
    const auto size = [](const Symbol* variable) { return variable ? variable->type->element->size : 0; };
    for (const Symbol* variable : variables) {
      if (variable->type->space == space) bytes += size(variable);
    }
    if (bytes <= limit) return;
    for (const Symbol& symbol : module.symbols) {
      if (!symbol.decl || !symbol.is_variable() || size(&symbol) <= size(largest)) continue;
      if (symbol.type->space == space || (space == ir::Space::Private && !symbol.decl->global))
        largest = &symbol;
    }
    throw Fault(entry.span, "'{}' needs {} bytes of {}; the limit is {} KiB", entry.name, bytes, what,
                limit >> 10)
        .label(largest->decl->span, "the largest variable takes {}", size(largest));
  };
  check(ir::Space::Workgroup, 0, limits::kWorkgroupBytes, "workgroup memory");
  check(ir::Space::Private, deepest_stack(module), limits::kPrivateBytes,
        "private memory for each invocation");
}

}  // namespace

ir::Module build_kernel(std::shared_ptr<const Source> source, const ast::Module& syntax,
                        const ast::Decl& entry, const GivenValues& overrides, ir::Purpose purpose) {
  ir::Module kernel(std::move(source));
  typed::Module module(syntax, kernel.types);
  const std::vector<bool> reached = reached_from(entry, syntax);
  Resolver resolver(module, &overrides);
  for (const ast::Decl* decl : syntax.ordered) {
    if (reached[decl->id]) resolver.resolve(*decl);
  }

  Variables variables;
  for (const ast::Decl* decl : syntax.globals) {
    if (reached[decl->id] && decl->kind == ast::Decl::Kind::Var) variables.push_back(&module[decl]);
  }
  refuse_textures(variables, entry);
  check_workgroup_size(module.functions.back());
  check_memory(module, variables, entry);
  lower(module, variables, purpose, kernel);
  return kernel;
}

}  // namespace lanework::wgsl
