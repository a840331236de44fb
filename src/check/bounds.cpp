#include "check/bounds.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/wording.h"
#include "check/names.h"

namespace lanework::check {
namespace {

using ir::Inst;
using ir::Op;
using ir::Type;

/// Returns whether any active lane's value is at least `bound`.
bool any_from(Cell bound, const Cell* cells, const interp::Lanes& active) {
  Cell found = 0;
  active.for_each([&](uint32_t lane) { found |= Cell{cells[lane] >= bound}; });
  return found != 0;
}

std::string_view noun_for_parts(const Type* composite) {
  return composite->is(Type::Kind::Vector)   ? "component"
         : composite->is(Type::Kind::Matrix) ? "column"
                                             : "element";
}

std::string hint_for(const Type* composite, int64_t index) {
  constexpr int64_t kLikelyWrapped = 0xFFFF0000;
  const std::string_view advice =
      index >= kLikelyWrapped
          ? "a u32 seems to have gone below zero and wrapped round; test before subtracting"
      : index < 0 ? "test that the index is not negative, or clamp it"
      : composite->is_runtime_array()
          ? "test the index against the problem's size or the buffer's length, or bind a larger buffer"
          : "test the index against the length, or clamp it";
  return fmt::format("{}; on other platforms this may touch any part of the variable", advice);
}

}  // namespace

bool Bounds::may_fail(const Inst& inst) {
  if (is_inside_texture_operation(inst)) return false;
  if (!is_access(inst)) return inst.op == Op::Extract && has_unproven_index(inst);
  const ir::Value* pointer = inst.operands[0];
  while (pointer->made_by(Op::Access) && !has_unproven_index(*pointer->def))
    pointer = pointer->def->operands[0];
  return pointer->made_by(Op::Access) || pointer->kind == ir::Value::Kind::Parameter;
}

void Bounds::check_access(const Stop& access) {
  if (!any_from(interp::kNowhere, access.operand(0)[0], access.active) ||
      is_inside_texture_operation(access.inst))
    return;
  const Site& site = scene_.site_of(access.inst);
  const Route route = scene_.route_of(access.inst.operands[0], site);
  for (size_t position = 0; position < route.steps.size(); ++position) {
    if (has_unproven_index(*route.steps[position])) check_step(site, route, position, access.active);
  }
}

void Bounds::check_extract(const Stop& extract) {
  if (!any_from(composite_of(extract.inst)->count, extract.operand(1)[0], extract.active)) return;
  const Site& site = scene_.site_of(extract.inst);
  const Route route = scene_.route_of(extract.inst.result(), site);
  check_step(site, route, route.steps.size() - 1, extract.active);
}

void Bounds::check_texel(const Stop& note) {
  const Site& site = scene_.site_of(note.inst);
  note.active.for_each([&](uint32_t lane) {
    if (note.operand(ir::TexelNote::kIsInside)[0][lane] != 0) return;
    findings_.add({Kind::OutOfBounds, site.line, 0, note.inst.operands[0]->name}, scene_.invocation(lane),
                  [&] { return describe_texel(site, note, lane); });
  });
}

Description Bounds::describe_texel(const Site& site, const Stop& note, uint32_t lane) const {
  using Note = ir::TexelNote;
  const ir::Variable& texels = *note.inst.operands[Note::kTexels]->variable;
  const ir::TextureDescriptor& descriptor = scene_.buffers[texels.slot + 1].descriptor();
  const auto numbers = [&](size_t operand) {
    return value_of(note.inst.operands[operand]->type, note.operand(operand), lane).scalars;
  };
  auto index = static_cast<int64_t>(numbers(Note::kLevel)[0]);
  uint64_t length = descriptor.levels;
  std::string whole = fmt::format("{} has {}", texels.name, counted(length, "level"));
  if (static_cast<uint64_t>(index) < length) {
    const std::vector<double> position = numbers(Note::kCoordinates);
    const Id all = descriptor.extents(index, texels.texture->axes() == 3);
    std::vector<uint32_t> extents(all.begin(), all.begin() + texels.texture->axes());
    whole =
        fmt::format("{} has {} texels", index == 0 ? texels.name : "that level", fmt::join(extents, " by "));
    if (texels.texture->is_arrayed()) whole += " in " + counted(extents.emplace_back(all[2]), "layer");
    size_t axis = 0;
    while (position[axis] >= 0 && position[axis] < extents[axis]) ++axis;
    index = static_cast<int64_t>(position[axis]);
    length = extents[axis];
  }
  constexpr std::array kUses{Use::Read, Use::Write, Use::AtomicWrite};
  const Use use = kUses[static_cast<size_t>(Note::action_of(note.inst))];
  const std::string element = texel_of(note, lane);
  Description found{{.message = fmt::format("{} is out of bounds: {}", element, whole),
                     .hint = "test the coordinates against the texture's size, or clamp them; in WGSL, other "
                             "platforms may read any texel",
                     .variable = std::string(texels.name),
                     .element = element,
                     .events = {scene_.event(name_of(use), site, lane, scene_.workgroup())},
                     .index = index,
                     .length = length},
                    note.inst.origin.span};
  found.finding.events[0].element = element;
  return found;
}

void Bounds::check_step(const Site& site, const Route& route, size_t position, const interp::Lanes& active) {
  const Inst& step = *route.steps[position];
  const Type* composite = composite_of(step);
  uint64_t length = composite->count;
  if (composite->is_runtime_array()) {
    const ir::Variable& buffer = *route.root->variable;
    length = (scene_.memory_of(buffer).size() - ir::runtime_array_of(buffer.type).offset) / composite->stride;
  }
  Counted& counted = counted_[&step];
  if (counted.run != scene_.runs_of(step)) counted = {scene_.runs_of(step)};
  active.for_each([&](uint32_t lane) {
    if (static_cast<uint64_t>(scene_.index_of(step, lane)) < length || counted.lanes.contains(lane)) return;
    counted.lanes.insert(lane);
    findings_.add({Kind::OutOfBounds, site.line, static_cast<uint32_t>(position), route.name},
                  scene_.invocation(lane), [&] { return describe(site, route, position, lane, length); });
  });
}

Description Bounds::describe(const Site& site, const Route& route, size_t position, uint32_t lane,
                             uint64_t length) const {
  const Inst& step = *route.steps[position];
  const Type* composite = composite_of(step);
  const int64_t index = scene_.index_of(step, lane);
  Route outer = route;
  outer.steps.resize(position);
  const bool is_named = !route.name.empty();
  const std::string element =
      is_named ? scene_.element_of(route, lane) : std::string(scene_.source().text(step.origin.span));
  const std::string whole = is_named ? scene_.element_of(outer, lane) : "this " + ir::to_string(composite);
  const std::string_view action = name_of(is_access(*site.inst) ? use_of(*site.inst) : Use::Read);

  Description found{.span = site.inst->origin.span};
  found.finding = {.message = fmt::format("index {} is out of bounds: {} has {}", index, whole,
                                          counted(length, noun_for_parts(composite))),
                   .hint = hint_for(composite, index),
                   .variable = std::string(route.name),
                   .element = element,
                   .events = {scene_.event(action, site, lane, scene_.workgroup())},
                   .index = index,
                   .length = length};
  found.finding.events[0].element = element;
  if (scene_.source().line_of(step.origin.span.begin) != site.line) {
    found.labels.push_back({step.origin.span, "the index is here"});
  } else {
    found.span = step.origin.span;
  }
  return found;
}

}  // namespace lanework::check
