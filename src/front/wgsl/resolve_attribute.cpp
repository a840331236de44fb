#include <map>

#include "front/wgsl/resolver.h"

namespace lanework::wgsl {
namespace {

std::optional<Severity> severity_named(std::string_view word, Span span) {
  if (word == "error") return Severity::Error;
  if (word == "warning") return Severity::Warning;
  if (word == "info") return Severity::Info;
  if (word == "off") return std::nullopt;
  throw Fault(span, "unknown severity '{}'", word).offer(word, {"error", "warning", "info", "off"});
}

}  // namespace

void Resolver::allow(ast::Attributes attributes, std::initializer_list<Attr> allowed,
                     std::string_view where) const {
  for (const ast::Attribute& attribute : attributes) {
    if (std::ranges::count(allowed, attribute.kind) == 0)
      throw Fault(attribute.span, "'@{}' cannot be put on {}", name_of(attribute.kind), where);
    if (attribute.kind == Attr::Diagnostic) continue;
    if (const ast::Attribute* first = find(attributes, attribute.kind); first != &attribute) {
      throw Fault(attribute.span, "'@{}' is given twice", name_of(attribute.kind))
          .label(first->span, "first here");
    }
  }
}

const ast::Attribute* Resolver::find(ast::Attributes attributes, Attr kind) {
  const auto found = std::ranges::find(attributes, kind, &ast::Attribute::kind);
  return found == attributes.end() ? nullptr : &*found;
}

/// Returns the constant integer argument of an attribute, or nothing if the attribute is absent.
std::optional<uint32_t> Resolver::number(ast::Attributes attributes, Attr kind) {
  const ast::Attribute* attribute = find(attributes, kind);
  if (!attribute) return std::nullopt;
  const std::string what = fmt::format("the argument of '@{}'", name_of(kind));
  const Expr* argument = value(*attribute->arguments[0], Phase::Const, what);
  if (!is_integer_scalar(argument->type))
    throw Fault(argument->span, "{} must be an integer, not '{}'", what, to_string(argument->type));
  argument = concrete(argument);
  const int64_t result = to_integer(argument->type->scalar, argument->value->bits());
  if (result < 0) throw Fault(argument->span, "{} cannot be negative, but is {}", what, result);
  return result;
}

Resolver::Filters Resolver::filtered(ast::Attributes attributes, bool directives) {
  Filters result = filters_;
  std::map<std::pair<std::string_view, std::string_view>, const ast::Attribute*> seen;
  for (const ast::Attribute& attribute : attributes) {
    if (attribute.kind != Attr::Diagnostic) continue;
    const auto [severity_span, rule_span, subrule_span] = attribute.words;
    const std::optional<Severity> severity = severity_named(text(severity_span), severity_span);
    const std::string_view rule = text(rule_span);
    const auto [first, is_new] = seen.emplace(std::pair(rule, text(subrule_span)), &attribute);
    if (!is_new && (!directives || text(first->second->words[0]) != text(severity_span))) {
      throw Fault(attribute.span, "this rule is given a severity twice")
          .label(first->second->span, "first here");
    }
    if (subrule_span.known()) continue;  // Two-part rule names belong to other compilers.
    if (rule == "derivative_uniformity") {
      result.derivative_uniformity = severity;
    } else if (rule == "subgroup_uniformity") {
      result.subgroup_uniformity = severity;
    } else {
      Fault warning = Fault(rule_span, "unknown diagnostic rule '{}'", rule)
                          .offer(rule, {"derivative_uniformity", "subgroup_uniformity"});
      module_.warn(std::move(warning.diagnostic), Severity::Warning);
    }
  }
  return result;
}

Resolver::Scoped<Resolver::Filters> Resolver::filter_statement(ast::Attributes attributes) {
  allow(attributes, {Attr::Diagnostic}, "a statement");
  return {filters_, filtered(attributes)};
}

void Resolver::workgroup_size(const ast::Attribute& attribute) {
  Exprs sizes;
  const Type* type = ir::scalar_type(Scalar::AbstractInt);
  for (const ast::Expr* argument : attribute.arguments) {
    const Expr* size = sizes.emplace_back(value(*argument, Phase::Override, "a workgroup's size"));
    if (!is_integer_scalar(size->type))
      throw Fault(size->span, "a workgroup's size must be an integer, not '{}'", to_string(size->type));
    if (is_abstract(type->scalar)) type = size->type;
  }
  function_->workgroup_size_span = attribute.span;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const Expr* size = convert(sizes[axis], types_.concrete(type), "like the other sizes");
    const int64_t extent = size->constant() ? to_integer(size->type->scalar, size->value->bits()) : 0;
    if (size->constant() && extent <= 0)
      throw Fault(size->span, "a workgroup's size must be positive, not {}", extent);
    function_->workgroup_size[axis] = extent;
  }
}

}  // namespace lanework::wgsl
