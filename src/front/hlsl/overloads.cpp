#include "front/hlsl/overloads.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace lanework::hlsl {
namespace {

template <typename Item, typename Given>
void add_visible(std::vector<Item*>& items, const std::vector<Given*>& given, uint32_t visible_before) {
  const auto known = std::ssize(items);
  for (Item* item : given) {
    if (item->order < visible_before && std::count(items.begin(), items.begin() + known, item) == 0)
      items.push_back(item);
  }
}

size_t least_arguments(const Function& function) {
  size_t count = function.parameters.size();
  while (count > 0 && function.parameters[count - 1].fallback.ir) --count;
  return count;
}

bool takes(const Function& function, size_t count) {
  return count >= least_arguments(function) && count <= function.parameters.size();
}

std::optional<uint32_t> rank_of(const Value& argument, const Parameter& parameter) {
  if (derives_from(argument.type, parameter.type)) return conversion_rank(argument.type, parameter.type);
  if (parameter.is_out && !conversion_rank(parameter.type, argument.type)) return std::nullopt;
  return parameter.is_in ? conversion_rank(argument.type, parameter.type)
                         : conversion_rank(parameter.type, argument.type);
}

/// Returns a candidate's cost for overload resolution, or nothing if it is not viable. The cost is
/// exponential in the conversion rank, so one poor conversion outweighs many slightly better ones.
std::optional<uint64_t> cost_of(const Function& function, const Operands& arguments) {
  if (!takes(function, arguments.size())) return std::nullopt;
  uint64_t cost = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::optional<uint32_t> rank = rank_of(arguments[i], function.parameters[i]);
    if (!rank) return std::nullopt;
    cost += (uint64_t{1} << 4 * *rank) - 1;
  }
  return cost;
}

/// Breaks a tie in cost. A method also wins against its base's, and a template's definition against its
/// declaration.
bool is_preferred(const Candidate& a, const Candidate& b) {
  if (a.generality != b.generality) return a.generality < b.generality;
  const Function& first = *a.function;
  const Function& second = *b.function;
  if (first.owner && second.owner && first.owner != second.owner)
    return derives_from(first.owner, second.owner);
  return a.generality >= 0 && first.decl->body && !second.decl->body;
}

template <typename Typed>
std::string list_types(const std::vector<Typed>& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const Typed& item : items) names.push_back(to_string(item.type));
  return fmt::format("({})", fmt::join(names, ", "));
}

Fault with_candidates(Fault fault, const Candidates& candidates) {
  constexpr size_t kMostShown = 4;
  for (const auto& [function, generality] :
       std::span(candidates).first(std::min(candidates.size(), kMostShown)))
    fault.label(function->decl->name.span, "this one takes {}", list_types(function->parameters));
  if (candidates.size() > kMostShown) fault.note("and {} more", candidates.size() - kMostShown);
  return fault;
}

}  // namespace

void Overloads::add(const Symbol* symbol, uint32_t visible_before) {
  if (!symbol || symbol->kind != Symbol::Kind::Functions) return;
  const auto add_own = [&](const Symbol& own, uint32_t horizon) {
    add_visible(functions, own.overloads, horizon);
    add_visible(templates, own.templates, horizon);
    if (!refusal) refusal = own.refusal;
  };
  add_own(*symbol, visible_before);
  for (const auto& [other, order] : symbol->borrowed) {
    if (order < visible_before) add_own(*other, order);
  }
}

bool Overloads::has_method() const {
  return std::ranges::any_of(functions, &Function::owner) || std::ranges::any_of(templates, &Template::owner);
}

bool Overloads::writes(size_t position) const {
  const auto is_out = [&](const auto* any) {
    return position < any->decl->members.size() && any->decl->members[position]->type->has(ast::kOut);
  };
  return std::ranges::any_of(functions, is_out) || std::ranges::any_of(templates, is_out);
}

Choice choose(const Candidates& candidates, const Operands& arguments) {
  Choice choice;
  for (const Candidate& candidate : candidates) {
    const std::optional<uint64_t> cost = cost_of(*candidate.function, arguments);
    if (cost && *cost < choice.cost) choice = {{}, *cost};
    if (cost != choice.cost) continue;
    std::erase_if(choice.best, [&](const Candidate& other) { return is_preferred(candidate, other); });
    const auto stands_in_its_way = [&](const Candidate& other) {
      return other.function == candidate.function || is_preferred(other, candidate);
    };
    if (std::ranges::none_of(choice.best, stands_in_its_way)) choice.best.push_back(candidate);
  }
  return choice;
}

Fault mismatch(const ast::Expr& call, const Candidates& candidates, const Operands& arguments) {
  if (candidates.size() > 1)
    return with_candidates({call.span, "no overload of '{}' takes {}", call.name.text, list_types(arguments)},
                           candidates);
  const Function& only = *candidates[0].function;
  if (!takes(only, arguments.size())) {
    return wrong_count(call, arguments.size(), least_arguments(only), only.parameters.size())
        .label(only.decl->name.span, "it is declared here");
  }
  size_t wrong = 0;
  while (rank_of(arguments[wrong], only.parameters[wrong])) ++wrong;
  const Parameter& parameter = only.parameters[wrong];
  return Fault(arguments[wrong].span, "argument {} of '{}' must be '{}', not '{}'", wrong + 1, call.name.text,
               to_string(parameter.type), to_string(arguments[wrong].type))
      .label(parameter.decl->name.span, "the parameter is here");
}

Fault ambiguity(const ast::Expr& call, const Candidates& candidates, const Operands& arguments) {
  return with_candidates(
      {call.span, "several overloads of '{}' fit {} equally well", call.name.text, list_types(arguments)},
      candidates);
}

Fault wrong_count(const ast::Expr& call, size_t given, size_t least, size_t most) {
  const std::string from = least == most ? "" : fmt::format("{} {} ", least, least + 1 == most ? "or" : "to");
  return {call.span, "'{}' takes {}{}, but is given {}", call.name.text,
          from,      counted(most, "argument"),          given};
}

}  // namespace lanework::hlsl
