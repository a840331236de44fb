#include "check/tracer.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "check/bounds.h"
#include "check/names.h"
#include "check/scene.h"
#include "runtime/interp/layout.h"

namespace lanework::check {
namespace {

using ir::Inst;
using ir::Op;

constexpr size_t kSourceColumns = 60;
constexpr uint32_t kDeepestIndent = 8;
constexpr const char* kOutOfBounds = " (out of bounds)";

/// Returns whether an instruction represents a source statement or a statement's condition.
bool is_statement(const Inst& inst, const Source& source) {
  switch (inst.op) {
    case Op::If:
      return inst.results.empty();  // An If with results is a `&&` or a `||`.
    // Skip implicit terminators: an implicit exit has its construct's span, and an implicit return has the
    // closing brace's.
    case Op::Exit: return inst.origin.span.begin != inst.target->origin.span.begin;
    case Op::Return: return source.text(inst.origin.span) != "}";
    case Op::Switch:
    case Op::NoteTexel: return true;
    case Op::Store: return !is_inside_texture_operation(inst);
    default: return inst.is(ir::kBarrier) || inst.is(ir::kFence);
  }
}

/// Whether an instruction has a value to show once it has run.
bool has_outcome(const Inst& inst) {
  if (inst.op == Op::Load)
    return !interp::lives_in_columns(inst.operands[0]->type->space) && !is_inside_texture_operation(inst);
  return inst.op == Op::Name || inst.op == Op::Declare || inst.op == Op::UniformLoad || inst.is(ir::kAtomic);
}

std::string excerpt(const Source& source, Span span, size_t indent = 0) {
  const std::string_view text = source.text(span);
  return std::string(indent, ' ') +
         printable(text.substr(std::min(text.find_first_not_of(" \t"), text.size())),
                   kSourceColumns - indent - 1);
}

class Tracer final : public interp::Observer {
 public:
  Tracer(const ir::Module& module, uint32_t subgroup_size, const runtime::Dispatch& dispatch,
         const TraceOptions& options, const std::function<void(const TraceLine&)>& take)
      : scene_(module, subgroup_size, dispatch), options_(options), take_(take) {
    for (size_t axis = 3; axis-- > 0;) {
      workgroup_[axis] = options.invocation[axis] / module.workgroup_size[axis];
      lane_ = lane_ * module.workgroup_size[axis] + options.invocation[axis] % module.workgroup_size[axis];
    }
  }

  Interest interest_in(const Inst& inst) override {
    if (is_statement(inst, scene_.source()) || inst.op == Op::Repeat) return {.before = true};
    const Interest own = Scene::interest_in(inst);
    return {own.before, own.after || has_outcome(inst) || Bounds::may_fail(inst)};
  }

  bool begin_workgroup(Id id, std::span<const std::span<std::byte>> memory) override {
    end_line();
    if (is_watching_ && !options_.runs_whole_dispatch) return false;
    is_watching_ = id == workgroup_;
    scene_.begin_workgroup(id, memory);
    return true;
  }

  void before(const Stop& stop) override {
    if (!is_watching_) return;
    if (stop.active.mask().contains(lane_)) show_statement(stop);
    scene_.before(stop);
  }

  void after(const Stop& stop) override {
    if (!is_watching_) return;
    scene_.after(stop);
    if (stop.active.mask().contains(lane_)) show_outcome(stop);
  }

  void end_line() {
    if (source_line_ != 0 && (options_.line == 0 || options_.line == line_.line)) {
      line_.text = text_of(line_, scene_.source(), scene_.source().line(source_line_));
      take_(line_);
    }
    line_ = {};
    source_line_ = 0;
    has_gone_round_ = false;
    just_declared_ = nullptr;
  }

 private:
  void show_statement(const Stop& stop) {
    const Inst& inst = stop.inst;
    if (inst.op == Op::Access || inst.op == Op::Extract) return;
    if (inst.op == Op::Repeat) return take_back_edge(inst);
    go_to(inst);
    if (inst.op == Op::Call) {
      line_.values.push_back({.text = std::string(inst.callee->name) + "()"});
      name_last("call", "calls");
      end_line();
    } else if (inst.op == Op::Store) {
      // Show a variable's initialiser in place of its implicit zero value.
      if (inst.operands[0] == just_declared_) line_.values.pop_back();
      show("write", element_of(inst.operands[0], stop), inst.operands[1]->type, stop.operand(1));
    } else if (inst.op == Op::NoteTexel) {
      show_texel(stop);
    } else if (inst.op == Op::If || inst.op == Op::Switch) {
      show("condition", excerpt(scene_.source(), inst.origin.span), inst.operands[0]->type, stop.operand(0));
    } else if (inst.op == Op::Return && !inst.operands.empty()) {
      show("return", "returns", inst.operands[0]->type, stop.operand(0));
    }
  }

  void show_texel(const Stop& note) {
    using Note = ir::TexelNote;
    const Note::Action action = Note::action_of(note.inst);
    if (action == Note::Action::Update) return;
    show(action == Note::Action::Store ? "write" : "read",
         texel_of(note, lane_) + (note.operand(Note::kIsInside)[0][lane_] != 0 ? "" : kOutOfBounds),
         note.inst.operands[Note::kValue]->type, note.operand(Note::kValue));
  }

  /// Handles a loop's back edge. A `for` loop's increment shares a trace line with the test that follows it.
  void take_back_edge(const Inst& repeat) {
    const bool is_step = source_line_ == scene_.site_of(repeat).line && !has_gone_round_ &&
                         std::ranges::count(line_.values, "condition", &TraceLine::Value::kind) == 0;
    if (!is_step) end_line();
    has_gone_round_ = is_step;
  }

  void show_outcome(const Stop& stop) {
    const Inst& inst = stop.inst;
    if (inst.op == Op::Call) return end_line();
    if (!has_outcome(inst)) return show_if_out_of_bounds(stop);
    go_to(inst);
    if (inst.op == Op::Declare) {
      const Cell zero = 0;
      line_.values.push_back(value_of(inst.result()->type->element, {&zero, 0}, 0));
      name_last("write", std::string(inst.result()->name));
      just_declared_ = inst.result();
    } else if (inst.op == Op::Name && inst.result()->type->is(ir::Type::Kind::Pointer)) {
      line_.values.push_back({.text = "&" + element_of(inst.operands[0], stop)});
      name_last("value", std::string(inst.result()->name));
    } else if (inst.op == Op::Name) {
      show("value", std::string(inst.result()->name), inst.result()->type, stop.result());
    } else if (!inst.results.empty()) {
      show("read", element_of(inst.operands[0], stop), inst.result()->type, stop.result());
    }
    if (inst.is(ir::kAtomic) && inst.op != Op::AtomicLoad) show_update(stop);
  }

  /// Shows a read of the invocation's private data only if it is out of bounds.
  void show_if_out_of_bounds(const Stop& read) {
    const Inst& inst = read.inst;
    if (inst.op == Op::Load ? read.operand(0)[0][lane_] != interp::kNowhere
                            : read.operand(1)[0][lane_] < composite_of(inst)->count)
      return;
    go_to(inst);
    const Route route =
        scene_.route_of(inst.op == Op::Load ? inst.operands[0] : inst.result(), scene_.site_of(inst));
    show("read", scene_.element_of(route, lane_) + kOutOfBounds, inst.result()->type, read.result());
  }

  void show_update(const Stop& atomic) {
    const Inst& inst = atomic.inst;
    if (is_failed_exchange(atomic, lane_)) return;
    const ir::Type* type = type_of_atomic(inst);
    const auto in_lane = [&](interp::Columns columns) { return columns.scalar(type->scalar, 0, lane_); };
    const Bits updated =
        interp::updated(inst.op, type->scalar, inst.results.empty() ? 0 : in_lane(atomic.result()),
                        in_lane(atomic.operand(1)), in_lane(atomic.operand(inst.operands.size() - 1)));
    const auto cells = std::bit_cast<std::array<Cell, 2>>(updated);
    line_.values.push_back(value_of(type, {cells.data(), 1}, 0));
    name_last("write", element_of(inst.operands[0], atomic));
  }

  /// Names the element that `pointer` refers to. It must be the first operand of the instruction at `stop`.
  std::string element_of(const ir::Value* pointer, const Stop& stop) {
    const std::string element = scene_.element_of(scene_.route_of(pointer, scene_.site_of(stop.inst)), lane_);
    return stop.operand(0)[0][lane_] == interp::kNowhere ? element + kOutOfBounds : element;
  }

  void go_to(const Inst& inst) {
    const Site& site = scene_.site_of(inst);
    if (site.line == source_line_) return;
    end_line();
    source_line_ = site.line;
    const Position place = scene_.source().position_of_line(site.line);
    line_.file = place.file;
    line_.line = place.line;
    line_.function = scene_.function_of(site);
    for (const Site* call = site.call; call; call = call->call) ++line_.depth;
  }

  void show(std::string_view kind, std::string name, const ir::Type* type, interp::Columns columns) {
    line_.values.push_back(value_of(type, columns, lane_));
    name_last(kind, std::move(name));
  }

  void name_last(std::string_view kind, std::string name) {
    line_.values.back().kind = kind;
    line_.values.back().name = std::move(name);
    just_declared_ = nullptr;
  }

  Scene scene_;
  const TraceOptions& options_;
  const std::function<void(const TraceLine&)>& take_;
  Id workgroup_{};
  uint32_t lane_ = 0;
  bool is_watching_ = false;
  TraceLine line_;
  uint32_t source_line_ = 0;  ///< The current line, as in `Site::line`, or 0 between lines.
  bool has_gone_round_ = false;
  const ir::Value* just_declared_ = nullptr;
};

}  // namespace

std::string text_of(const TraceLine& line, const Source& source, Span span) {
  const std::string text = excerpt(source, span, 2 * size_t{std::min(line.depth, kDeepestIndent)});
  std::string values;
  for (const TraceLine::Value& value : line.values) {
    const bool is_found = value.kind == "read" || value.kind == "condition";
    values += values.empty() ? "" : "; ";
    values += value.name +
              (value.kind == "return" || value.kind == "call" ? " "
               : is_found                                     ? " is "
                                                              : " = ") +
              value.text;
  }
  const std::string file = line.file == source.name() ? "" : line.file.substr(line.file.rfind('/') + 1) + ":";
  const std::string place = file + std::to_string(line.line);
  return values.empty() ? fmt::format("{:>5} | {}", place, text)
                        : fmt::format("{:>5} | {:<{}} | {}", place, text, kSourceColumns, values);
}

runtime::Outcome trace(const ir::Module& module, uint32_t subgroup_size, const runtime::Dispatch& dispatch,
                       const TraceOptions& options, const std::function<void(const TraceLine&)>& take) {
  Tracer tracer(module, subgroup_size, dispatch, options, take);
  const runtime::Outcome outcome = interp::observe(module, subgroup_size, dispatch, tracer);
  tracer.end_line();
  return outcome;
}

}  // namespace lanework::check
