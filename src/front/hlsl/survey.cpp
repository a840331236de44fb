#include "front/hlsl/survey.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "base/fault.h"

namespace lanework::hlsl {
namespace {

using Entities = std::vector<Survey::Entity>;

struct Visit {
  uint32_t id;
  size_t next = 0;  ///< The index of the next use to follow.
};

Fault recursion(const Entities& entities, const std::vector<Visit>& stack, const Survey::Use& closing) {
  constexpr size_t kMostLabels = 8;
  Fault fault(closing.span, "'{}' calls itself, and HLSL has no recursion", entities[closing.id].name.text);
  for (auto visit = std::ranges::find(stack, closing.id, &Visit::id);
       visit + 1 != stack.end() && fault.diagnostic.labels.size() < kMostLabels; ++visit) {
    const Survey::Use& call = entities[visit->id].uses[visit->next - 1];
    fault.label(call.span, "'{}' calls '{}'", entities[visit->id].name.text, entities[call.id].name.text);
  }
  return fault;
}

/// Sorts the call graph topologically, and throws on a cycle. The depth-first search uses an explicit stack,
/// since a call chain may be very long.
std::vector<uint32_t> callees_first(const Entities& entities) {
  enum class State : uint8_t { New, Open, Done };
  std::vector<State> states(entities.size());
  std::vector<uint32_t> order;
  std::vector<Visit> stack;
  const auto open = [&](uint32_t id) {
    if (!entities[id].is_function || states[id] != State::New) return;
    states[id] = State::Open;
    stack.push_back({id});
  };
  for (uint32_t root = 0; root < entities.size(); ++root) {
    for (open(root); !stack.empty();) {
      auto& [id, next] = stack.back();
      if (next == entities[id].uses.size()) {
        states[order.emplace_back(id)] = State::Done;
        stack.pop_back();
        continue;
      }
      const Survey::Use& use = entities[id].uses[next++];
      if (states[use.id] == State::Open) throw recursion(entities, stack, use);
      open(use.id);
    }
  }
  return order;
}

void check_defined(const Entities& entities, const Survey::Entity& user) {
  for (const Survey::Use& use : user.uses) {
    const Survey::Entity& callee = entities[use.id];
    if (!callee.is_function || callee.is_defined) continue;
    throw Fault(use.span, "'{}' is called, but never defined", callee.name.text)
        .label(callee.name.span, "it is declared here");
  }
}

}  // namespace

void Survey::conclude() {
  order = callees_first(entities);
  for (const uint32_t id : order) {
    for (const uint32_t object : entities[id].objects)
      entities[object].is_assigned |= entities[id].is_assigned;
  }
  const auto is_value = [&](const Binding& binding) {
    return (entities[binding.id].access_kinds & kAsValue) != 0;
  };
  for (const Binding& binding : bindings | std::views::filter(is_value))
    value_access_kinds[binding.type_key] |= entities[binding.id].access_kinds;
  for (const Binding& binding : bindings | std::views::filter(is_value))
    entities[binding.id].access_kinds |= value_access_kinds[binding.type_key];

  for (const Entity& entity : entities) {
    for (const Use& use : entity.uses) entities[use.id].is_called = true;
  }
  std::erase_if(entries, [&](const Entry& entry) {
    if (entry.flaw && !entities[entry.id].is_called) throw Fault(*entry.flaw);
    return entry.flaw != nullptr;
  });
}

const Fault* Survey::refusal_of(const Entry& entry) const {
  const std::vector<bool> reached = reached_from(entry);
  for (uint32_t id = 0; id < entities.size(); ++id) {
    if (reached[id] && entities[id].refusal) return entities[id].refusal.get();
  }
  return nullptr;
}

std::vector<bool> Survey::reached_from(const Entry& entry) const {
  std::vector<bool> reached(entities.size());
  std::vector<uint32_t> pending = always_reached;
  for (pending.push_back(entry.id); !pending.empty();) {
    const uint32_t id = pending.back();
    pending.pop_back();
    if (reached[id]) continue;
    reached[id] = true;
    for (const Use& use : entities[id].uses) pending.push_back(use.id);
  }
  return reached;
}

ir::Interface Survey::interface() const {
  ir::Interface made;
  for (const Binding& binding : bindings) made.bindings.push_back(binding.info);
  for (const Override& override : overrides) made.overrides.push_back(override.info);
  for (const Entry& entry : entries) {
    ir::EntryInfo info{.name = std::string(entities[entry.id].name.text),
                       .is_called = entities[entry.id].is_called};
    for (size_t axis = 0; axis < 3; ++axis)
      info.workgroup_size[axis] = entry.is_size_overridden[axis] ? 0 : entry.workgroup_size[axis];
    const std::vector<bool> reached = reached_from(entry);
    for (uint32_t i = 0; i < overrides.size(); ++i) {
      if (reached[overrides[i].id]) info.overrides.push_back(i);
    }
    for (uint32_t id = 0; id < entities.size(); ++id) {
      if (!reached[id]) continue;
      check_defined(entities, entities[id]);
      info.is_strict |= entities[id].is_precise;
    }
    std::map<std::tuple<char, uint32_t, uint32_t>, uint32_t> taken;
    for (uint32_t i = 0; i < bindings.size(); ++i) {
      const auto& [id, register_class, binding, type_key, counter_of] = bindings[i];
      if (!reached[id] || (counter_of && !reached[ast::kCountersId])) continue;
      info.bindings.push_back(i);
      const auto [other, is_new] = taken.try_emplace({register_class, binding.group, binding.binding}, id);
      if (is_new) continue;
      throw Fault(entities[id].name.span, "'{}' uses two resources in register {}{} of space {}", info.name,
                  register_class, binding.binding, binding.group)
          .label(entities[other->second].name.span, "the other is here");
    }
    made.entries.push_back(std::move(info));
  }
  return made;
}

}  // namespace lanework::hlsl
