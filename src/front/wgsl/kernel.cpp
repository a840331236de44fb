#include "front/wgsl/kernel.h"

#include "front/wgsl/lower.h"

namespace lanework::wgsl {
namespace {

using typed::Symbol;
using Variables = std::vector<const Symbol*>;

/// Returns, indexed by declaration id, whether the entry point uses each declaration, directly or not.
std::vector<bool> reached_from(const ast::Decl& entry, const ast::Module& syntax) {
  std::vector<bool> reached(syntax.decl_count);
  reached[entry.id] = true;
  for (auto decl = syntax.ordered.rbegin(); decl != syntax.ordered.rend(); ++decl) {
    if (!reached[(*decl)->id]) continue;
    for (const ast::Use& use : (*decl)->uses) reached[use.decl->id] = true;
  }
  return reached;
}

void refuse_render_targets(const Variables& variables, const ast::Decl& entry) {
  for (const Symbol* variable : variables) {
    const Texture* texture = texture_of(variable->type->element);
    if (!texture || (!texture->is_multisampled && texture->family != Texture::Family::External)) continue;
    throw Fault(entry.span, "'{}' cannot run: {} textures are not supported", entry.name,
                texture->is_multisampled ? "multisampled" : "external")
        .label(variable->decl->span, "it uses this '{}'", to_string(variable->type->element));
  }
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
  refuse_render_targets(variables, entry);
  lower(module, variables, purpose, kernel);
  return kernel;
}

}  // namespace lanework::wgsl
