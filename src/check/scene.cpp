#include "check/scene.h"

#include <algorithm>

#include "check/names.h"

namespace lanework::check {
namespace {

using ir::Inst;
using ir::Op;
using ir::Value;
using runtime::id_of;

/// Strips the last accessor: `table[1][i + j[0]]` gives `table[1]`, and `f().x` gives `f()`. Returns an empty
/// string if the rest is too long to serve as a name.
std::string_view without_last_part(std::string_view text) {
  constexpr size_t kLongest = 60;
  size_t end = text.ends_with(']') ? text.size() : text.rfind('.');
  for (int depth = 0; text.ends_with(']') && end != 0;) {
    --end;
    if ((depth += text[end] == ']' ? 1 : text[end] == '[' ? -1 : 0) == 0) break;
  }
  if (end == 0 || end > kLongest) return {};
  text = text.substr(0, text.find_last_not_of(" \t", end - 1) + 1);
  return text.find_first_of("\r\n") == std::string_view::npos ? text : std::string_view();
}

}  // namespace

Use use_of(const Inst& access) {
  if (access.is(ir::kAtomic)) return access.op == Op::AtomicLoad ? Use::AtomicRead : Use::AtomicWrite;
  if (access.op == Op::Store) return Use::Write;
  return access.operands[0]->type->element->is(ir::Type::Kind::Atomic) ? Use::AtomicRead : Use::Read;
}

std::string_view name_of(Use use) {
  constexpr std::array<std::string_view, 4> kNames{"read", "write", "atomic read", "atomic write"};
  return kNames[static_cast<size_t>(use)];
}

bool is_failed_exchange(const Stop& atomic, uint32_t lane) {
  if (atomic.inst.op != Op::AtomicCompareExchange) return false;
  const Scalar type = type_of_atomic(atomic.inst)->scalar;
  return atomic.result().scalar(type, 0, lane) != atomic.operand(1).scalar(type, 0, lane);
}

bool is_access(const Inst& inst) {
  return inst.op == Op::Load || inst.op == Op::Store || inst.op == Op::UniformLoad || inst.is(ir::kAtomic);
}

bool is_inside_texture_operation(const Inst& inst) {
  const Inst* step = is_access(inst) ? inst.operands[0]->made_by(Op::Access) : nullptr;
  const ir::Variable* variable = step ? step->operands[0]->variable : nullptr;
  return variable && (variable->texture || variable->is_descriptor);
}

Op barrier_for(const ir::Variable& variable) {
  return variable.texture       ? Op::TextureBarrier
         : variable.is_buffer() ? Op::StorageBarrier
                                : Op::WorkgroupBarrier;
}

const ir::Type* composite_of(const Inst& step) {
  return step.op == Op::Access ? step.operands[0]->type->element : step.operands[0]->type;
}

bool has_unproven_index(const Inst& inst) {
  if (inst.op != Op::Access && inst.op != Op::Extract) return false;
  return !inst.operands[1]->is_constant() || inst.operands[1]->bits() >= composite_of(inst)->count;
}

interp::Observer::Interest Scene::interest_in(const Inst& inst) {
  return {.before = inst.op == Op::Call || has_unproven_index(inst), .after = inst.op == Op::Call};
}

void Scene::begin_workgroup(Id id, std::span<const std::span<std::byte>> memory) {
  workgroup_ = (uint64_t{id[2]} * workgroups_[1] + id[1]) * workgroups_[0] + id[0];
  if (memory_.empty()) memory_.assign(memory.begin(), memory.end());
}

// Overwriting the indices of inactive lanes is safe, since those lanes cannot use the step's result.
void Scene::before(const Stop& stop) {
  if (stop.inst.op == Op::Call) call_ = &site_of(stop.inst);
  if (stop.inst.op != Op::Access && stop.inst.op != Op::Extract) return;
  Indices& indices = indices_[&stop.inst];
  indices.cells.assign(stop.operand(1)[0], stop.operand(1)[0] + stop.active.end());
  ++indices.runs;
}

void Scene::after(const Stop& stop) {
  if (stop.inst.op == Op::Call) call_ = call_->call;
}

const Site& Scene::site_of(const Inst& inst) {
  const Site*& last = last_site_[&inst];
  if (last && last->call == call_) return *last;
  const auto [entry, is_new] = sites_.try_emplace({call_, &inst});
  if (is_new)
    entry->second = {&inst, call_, source().line_of(inst.origin.span.begin),
                     static_cast<uint32_t>(sites_.size())};
  return *(last = &entry->second);
}

std::string_view Scene::function_of(const Site& site) const {
  return site.call ? site.call->inst->callee->name : module.entry().name;
}

Route Scene::route_of(const Value* value, const Site& site) const {
  Route route;
  for (const Site* call = site.call;;) {
    const bool is_pointer = value->type->is(ir::Type::Kind::Pointer);
    if (is_pointer && value->kind == Value::Kind::Parameter) {
      const ir::Values& parameters = call->inst->callee->body.parameters;
      value = call->inst->operands[std::ranges::find(parameters, value) - parameters.begin()];
      call = call->call;
    } else if (value->made_by(Op::Access) ||
               (value->made_by(Op::Extract) && (value->name.empty() || route.steps.empty()))) {
      route.steps.push_back(value->def);
      value = value->def->operands[0];
    } else {
      break;
    }
  }
  route.root = value;
  std::ranges::reverse(route.steps);
  route.name = value->variable ? value->variable->name : value->name;
  if (route.name.empty() && !route.steps.empty())
    route.name = without_last_part(source().text(route.steps[0]->origin.span));
  return route;
}

int64_t Scene::index_of(const Inst& step, uint32_t lane) const {
  const Value* index = step.operands[1];
  const Cell bits = index->is_constant() ? static_cast<Cell>(index->bits()) : indices_[&step].cells[lane];
  return index->scalar() == Scalar::I32 ? int64_t{static_cast<int32_t>(bits)} : int64_t{bits};
}

std::string Scene::element_of(const Route& route, uint32_t lane) const {
  std::string text(route.name);
  if (const ir::Variable* variable = route.root->variable; variable && variable->texture) {
    const int64_t index = index_of(*route.steps[0], lane);
    return index == UINT32_MAX ? text : texel_numbered(*variable, index, buffers);
  }
  for (const Inst* step : route.steps) text += part_name(composite_of(*step), index_of(*step, lane));
  return text;
}

Id Scene::global_id(uint32_t lane, uint64_t workgroup) const {
  Id id = id_of(lane, module.workgroup_size);
  const Id group = id_of(workgroup, workgroups_);
  for (size_t axis = 0; axis < 3; ++axis) id[axis] += group[axis] * module.workgroup_size[axis];
  return id;
}

Finding::Event Scene::event(std::string_view action, const Site& site, uint32_t lane,
                            uint64_t workgroup) const {
  const Position position = source().position(site.inst->origin.span.begin);
  Finding::Event event{.action = std::string(action),
                       .file = std::string(position.file),
                       .line = position.line,
                       .column = position.column,
                       .invocation = global_id(lane, workgroup),
                       .local_invocation = id_of(lane, module.workgroup_size),
                       .workgroup = id_of(workgroup, workgroups_)};
  for (const Site* at = &site; at; at = at->call) {
    const Position place = source().position_of_line(at->line);
    event.path.push_back({std::string(function_of(*at)), std::string(place.file), place.line});
  }
  return event;
}

}  // namespace lanework::check
