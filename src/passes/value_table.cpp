#include "passes/value_table.h"

#include <algorithm>

namespace lanework::passes {

using namespace ir;

bool ValueTable::Key::operator==(const Key& other) const {
  const Inst& a = *inst;
  const Inst& b = *other.inst;
  return version == other.version && a.op == b.op && a.operands == b.operands && a.place == b.place &&
         a.input == b.input && a.axis == b.axis && a.results.size() == b.results.size() &&
         a.result()->type == b.result()->type;
}

size_t ValueTable::Hash::operator()(const Key& key) const {
  const Inst& inst = *key.inst;
  size_t hash = static_cast<size_t>(inst.op);
  const auto mix = [&](size_t part) { hash = (hash ^ part) * 0x9E3779B97F4A7C15 + (hash >> 29); };
  for (const Value* operand : inst.operands) mix(operand->id);
  if (inst.place.variable) mix(inst.place.variable->id);
  mix(inst.place.displacement);
  mix(key.version);
  return hash;
}

uint32_t ValueTable::version_of(const Variable* variable) const {
  if (variable->is_invariant()) return 0;
  return std::max(everything_, variable->is_buffer() ? buffers_ : variables_[variable]);
}

const Inst* ValueTable::find_or_add(const Inst& inst) {
  const Key key{&inst, inst.op == Op::Read ? version_of(inst.place.variable) : 0};
  const auto [entry, is_new] = known_.try_emplace(key, &inst);
  if (!is_new) return entry->second;
  added_.push_back(key);
  return nullptr;
}

void ValueTable::note_effects(const Inst& inst) {
  const Variable* variable = inst.place.variable;
  (!variable ? everything_ : variable->is_buffer() ? buffers_ : variables_[variable]) = ++clock_;
}

void ValueTable::forget(size_t mark) {
  for (; added_.size() > mark; added_.pop_back()) known_.erase(added_.back());
}

}  // namespace lanework::passes
