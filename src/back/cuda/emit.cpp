#include "back/cuda/emit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "back/cuda/expression.h"
#include "back/cuda/helpers.h"
#include "back/cuda/names.h"
#include "back/cuda/survey.h"
#include "back/cuda/tensor_cores.h"
#include "back/cuda/wrap_guards.h"
#include "back/text/code_writer.h"
#include "back/text/namer.h"
#include "base/error.h"
#include "ir/tensor_cores.h"
#include "passes/dependence.h"

namespace lanework::cuda {
namespace {

using ir::Block;
using ir::Inst;
using ir::Op;
using ir::Space;
using ir::Value;
using ir::Variable;

using passes::kWarp;
constexpr uint64_t kStaticSharedBytes = 48 << 10;
constexpr size_t kLongestInlinedExpression = 60;

/// Variables are aligned and padded for the widest access.
uint64_t padded_size(const Variable& variable) { return (variable.type->size + 15) / 16 * 16; }

uint32_t dynamic_shared_bytes(const Survey& survey) {
  uint64_t bytes = 0;
  for (const Variable* variable : survey.variables) {
    if (variable->space == Space::Workgroup) bytes += padded_size(*variable);
  }
  return bytes > kStaticSharedBytes || survey.has_staging() ? static_cast<uint32_t>(bytes) : 0;
}

std::string_view type_of(const Value* value) { return name_of(value->scalar()); }
bool is_true(const Value* value) { return value->is_constant() && value->bits() != 0; }

/// Returns how many of the remaining scalars one access moves. The hardware has no access of three elements,
/// or of more than 16 bytes.
size_t access_width(const Value* scalar, size_t remaining) {
  return std::min<size_t>(remaining == 3 ? 2 : remaining, 16 / scalar->type->size);
}

std::string access_type(const Value* scalar, size_t width) {
  return width == 1 ? std::string(type_of(scalar)) : fmt::format("vec{}<{}>", width, type_of(scalar));
}

// Subgroup operations need the mask of the lanes that structured control flow brings to them, and the
// hardware does not maintain that mask. So blocks that contain such operations are *tracked*: a ballot splits
// the mask at each branch that may diverge. A lane that takes a divergent exit out of several constructs
// *stops* at the end of each one that is in a tracked block, where a ballot removes it from the other lanes'
// mask.
class Emitter {
 public:
  Emitter(const ir::Module& module, const ir::CompileOptions& options)
      : module_(module), options_(options), survey_(module) {}

  std::string run(const std::string& wanted_name, bool is_coarsened_both_ways = false) {
    const std::string name = namer_.fresh(wanted_name);
    out_.open(fmt::format("extern \"C\" __global__ void __launch_bounds__({}) {}(\n    {})",
                          launch_bounds(is_coarsened_both_ways), name, fmt::join(parameters(), ",\n    ")));
    declare_variables();
    if (!copiers_.maps.empty())
      out_.line("const u32 {} = warp_index();", copiers_.warp = namer_.fresh("warp"));
    emit_block(module_.entry().body, survey_.whole.subgroup ? start_tracking() : "");
    out_.close();
    return out_.text();
  }

 private:
  /// A construct that is being emitted.
  struct Frame {
    const Inst* construct = nullptr;
    bool is_stop = false;    ///< The construct is in a tracked block.
    bool is_passed = false;  ///< Some lanes stop at its end on their way out of an enclosing construct.
    std::string end_label;
    std::string loop_mask;  ///< The active mask of a tracked loop's current iteration.
  };

  // Declarations.

  /// Returns the arguments of __launch_bounds__: the threads per block and, optionally, the blocks that must
  /// fit on a multiprocessor, which caps the registers per thread.
  std::string launch_bounds(bool is_coarsened_both_ways) const {
    constexpr size_t kLargeTile = 32;
    constexpr size_t kLargestTile = 88;  // The most that fits in 128 registers.
    constexpr uint32_t kThreadsAt128Registers = 512;
    const uint32_t threads = module_.invocations();
    // Unless told that one block is enough, the assembler saves registers by delaying loads.
    if (survey_.reads_ahead ||
        (survey_.has_staging() && (survey_.whole.subgroup || survey_.most_held() > kLargestTile)))
      return fmt::format("{}, 1", threads);
    // Without a bound, it gives a large register tile slightly too many registers, which costs a block of
    // occupancy.
    const size_t carried = survey_.most_carried();
    const bool has_large_tile = is_coarsened_both_ways
                                    ? carried >= kLargeTile
                                    : carried >= 2 * kLargeTile && survey_.most_held() <= kLargestTile;
    if (!has_large_tile || threads < kWarp) return std::to_string(threads);
    return fmt::format("{}, {}", threads, std::max(kThreadsAt128Registers / threads, 1U));
  }

  std::vector<std::string> parameters() {
    first_workgroup_ = namer_.fresh("first_workgroup");
    num_workgroups_ = namer_.fresh("num_workgroups");
    std::vector<std::string> list;
    for (const Variable* buffer : module_.buffers()) {
      const std::string& name = variables_[buffer] = namer_.fresh(buffer->name);
      // A written buffer is never __restrict__, which would let its accesses move across barriers.
      list.push_back((survey_.written[buffer] ? "u8* " : "const u8* __restrict__ ") + name);
      if (ir::runtime_array_of(buffer->type).type != nullptr) {
        list.back() += ", u32 " + (lengths_[buffer] = namer_.fresh(name + "_length"));
      }
      if (survey_.may_be_copied[buffer]) {
        copies_[buffer] = namer_.fresh(name + "_copy");
        list.back() +=
            fmt::format(", const __grid_constant__ copied<{}> {}", copy_bytes(*buffer), copies_[buffer]);
      }
    }
    list.push_back(fmt::format("uint3 {}, uint3 {}", first_workgroup_, num_workgroups_));
    for (const TensorMap& map : survey_.tensor_maps) {
      copiers_.names.push_back(namer_.fresh(variables_[module_.buffers()[map.slot]] + "_map"));
      list.push_back("const __grid_constant__ tensor_map " + copiers_.names.back());
    }
    return list;
  }

  void declare_variables() {
    const bool is_dynamic = dynamic_shared_bytes(survey_) != 0;
    const std::string pool = is_dynamic ? namer_.fresh("workgroup_memory") : "";
    if (is_dynamic)
      out_.line("extern __shared__ __align__({}) u8 {}[];",
                survey_.has_staging() ? ir::kStagingAlignment : 16, pool);
    uint64_t used = 0;
    for (const Variable* variable : survey_.variables) {
      if (variable->is_buffer()) continue;
      const std::string& name = variables_[variable] = namer_.fresh(variable->name);
      if (variable->space == Space::Constant) {
        declare_table(*variable, name);
      } else if (variable->space != Space::Workgroup) {
        out_.line("__align__(16) u8 {}[{}];", name, padded_size(*variable));
      } else if (is_dynamic) {
        out_.line("u8* const {} = {} + {};", name, pool, used);
        used += padded_size(*variable);
      } else {
        out_.line("__shared__ __align__(16) u8 {}[{}];", name, padded_size(*variable));
      }
    }
  }

  /// Declares a constant table in global memory, since constant memory is small and serves one address at a
  /// time.
  void declare_table(const Variable& table, const std::string& name) {
    constexpr size_t kWordsPerLine = 8;
    std::vector<uint32_t> words(padded_size(table) / sizeof(uint32_t));
    if (table.initializer.type() != nullptr)
      table.initializer.store(reinterpret_cast<std::byte*>(words.data()));
    const std::string storage = namer_.fresh(name + "_words");
    out_.line("static __device__ __align__(16) const u32 {}[{}] = {{", storage, words.size());
    while (!words.empty() && words.back() == 0) words.pop_back();
    for (size_t i = 0; i < words.size(); i += kWordsPerLine) {
      const auto row = std::span(words).subspan(i, std::min(kWordsPerLine, words.size() - i));
      out_.line("    {:#x},", fmt::join(row, ", "));
    }
    out_.line("}};");
    out_.line("const u8* const {} = (const u8*){};", name, storage);
  }

  /// Returns the mask of the lanes that exist, which are fewer in the last warp of some workgroups.
  std::string start_tracking() {
    divergence_ = passes::Dependence::on_lane(module_);
    exits_left_ = namer_.fresh("exits_left");
    out_.line("u32 {} = 0;", exits_left_);
    const uint32_t spare = module_.invocations() % kWarp;
    if (spare == 0) return "kAllLanes";
    return define_mask(fmt::format("threadIdx.x < {} ? kAllLanes : {:#x}u", module_.invocations() - spare,
                                   (1U << spare) - 1));
  }

  std::string define_mask(const std::string& lanes) {
    std::string mask = namer_.fresh("active");
    out_.line("const u32 {} = {};", mask, lanes);
    return mask;
  }

  // Values.

  uint32_t line_of(const Inst& inst) const {
    return module_.source && inst.origin.span.known() ? module_.source->line_of(inst.origin.span.begin) : 0;
  }

  void locate(const Inst& inst) {
    if (const uint32_t line = line_of(inst)) {
      const Position place = module_.source->position_of_line(line);
      out_.locate(place.file, place.line);
    }
  }

  Expression use(const Value* value) const {
    return value->is_constant() ? literal(value->scalar(), value->bits()) : values_[value];
  }

  std::vector<Expression> use(std::span<Value* const> values) const {
    std::vector<Expression> expressions;
    for (const Value* value : values) expressions.push_back(use(value));
    return expressions;
  }

  const std::string& name(const Value* value) { return (values_[value] = {namer_.fresh(value->name)}).text; }

  void define(const Inst& inst, const Value* value, const std::string& text) {
    locate(inst);
    out_.line("const {} {} = {};", type_of(value), name(value), text);
  }

  /// Defines a pure value. An unnamed one with a single use on the same source line is inlined into that use.
  void define_pure(const Inst& inst, const Block& block, Expression expression) {
    const Value* value = inst.result();
    const Survey::Uses& uses = survey_.uses[value];
    if (value->name.empty() && uses.count == 1 && uses.block == &block && takes_inline(*uses.last, value) &&
        line_of(*uses.last) == line_of(inst) && expression.text.size() <= kLongestInlinedExpression) {
      values_[value] = std::move(expression);
    } else {
      define(inst, value, expression.text);
    }
  }

  /// Whether an operand's expression may be inlined into its user. A repeat overwrites parameters that the
  /// expression might read, and computation in an arm of `?:` becomes a branch.
  static bool takes_inline(const Inst& user, const Value* operand) {
    return user.op != Op::Repeat && (user.op != Op::Select || operand == user.operands[2]);
  }

  Expression input(const Inst& inst) const {
    const char axis = "xyz"[inst.axis];
    switch (inst.input) {
      case ir::Input::LocalInvocationIndex: return {"threadIdx.x"};
      case ir::Input::LocalInvocationId: return local_id(inst.axis);
      case ir::Input::WorkgroupId:
        return {fmt::format("{0}.{1} + blockIdx.{1}", first_workgroup_, axis), true};
      case ir::Input::NumWorkgroups: return {fmt::format("{}.{}", num_workgroups_, axis)};
      default: internal_error("an input was not lowered");
    }
  }

  Expression local_id(uint32_t axis) const {
    const auto& size = module_.workgroup_size;
    uint32_t step = 1;
    for (uint32_t below = 0; below < axis; ++below) step *= size[below];
    Expression id{"threadIdx.x"};
    if (step > 1) id = {fmt::format("{} / {}", id.text, step), true};
    if (step * size[axis] < module_.invocations()) id = {fmt::format("{} % {}", id.text, size[axis]), true};
    return id;
  }

  // Memory.

  std::string address(const Inst& inst, int64_t offset = 0) const {
    const Value* index = inst.operands[0];
    // Aliased buffers share one base pointer, so that NVRTC can tell which of their accesses are disjoint.
    const Variable* variable = inst.place.variable;
    const std::string& base = variables_[variable->alias ? module_.buffers()[*variable->alias] : variable];
    offset += inst.place.displacement;
    if (index->is_constant() || inst.place.scale == 0) {
      if (index->is_constant())
        offset += static_cast<int64_t>(to_integer(index->scalar(), index->bits())) * inst.place.scale;
      return offset == 0 ? base : fmt::format("{} + {}", base, offset);
    }
    // Hide a signed index: NVRTC moves constants out of it even if the sum wraps, which puts the address off
    // by a multiple of 2^32. Workgroup memory is unaffected, since its addresses have only 32 bits.
    const bool is_hidden = index->scalar() == Scalar::I32 && inst.place.variable->space != Space::Workgroup;
    const std::string scaled = fmt::format(
        "{} * {}ll", is_hidden ? "opaque(" + use(index).text + ")" : use(index).enclosed(), inst.place.scale);
    if (offset < 0) return fmt::format("{} + ({} - {})", base, scaled, -offset);
    return offset == 0 ? fmt::format("{} + {}", base, scaled)
                       : fmt::format("{} + {} + {}", base, scaled, offset);
  }

  std::string or_zero(const Inst& access, const std::string& value, std::string_view type) const {
    const Value* in_bounds = access.operands[1];
    return is_true(in_bounds) ? value
                              : fmt::format("{} ? {} : {}{{}}", use(in_bounds).enclosed(), value, type);
  }

  void emit_if_in_bounds(const Inst& access, const std::string& statement) {
    const Value* in_bounds = access.operands[1];
    locate(access);
    out_.line("{}{};", is_true(in_bounds) ? "" : "if (" + use(in_bounds).text + ") ", statement);
  }

  void emit_read(const Inst& inst) {
    const Value* first = inst.result();
    for (size_t i = 0, width = 0; i < inst.results.size(); i += width) {
      width = access_width(first, inst.results.size() - i);
      const std::string type = access_type(first, width);
      const std::string from = address(inst, static_cast<int64_t>(i) * size_of(first->scalar()));
      // Left alone, NVRTC may not see that a tile kernel's vector reads can move above its writes.
      const bool is_predicated = inst.place.variable->is_buffer() && !survey_.written[inst.place.variable] &&
                                 (!is_true(inst.operands[1]) || inst.place.variable->alignment != 0);
      std::string read = is_predicated
                             ? fmt::format("read_if<{}>({}, {})", type, use(inst.operands[1]).text, from)
                             : or_zero(inst, fmt::format("at<{}>({})", type, from), type);
      if (const Variable* buffer = inst.place.variable; survey_.may_be_copied[buffer]) {
        read =
            fmt::format("({} ? {} : at<{}>({}.data + {}))", variables_[buffer], read, type, copies_[buffer],
                        inst.place.displacement + static_cast<int64_t>(i) * size_of(first->scalar()));
      }
      if (width == 1) {
        define(inst, inst.results[i], read);
        continue;
      }
      const std::string vector = namer_.fresh(first->name);
      locate(inst);
      out_.line("const {} {} = {};", type, vector, read);
      for (size_t k = 0; k < width; ++k) values_[inst.results[i + k]] = {vector + '.' + "xyzw"[k]};
    }
  }

  void emit_write(const Inst& inst) {
    const auto scalars = std::span(inst.operands).subspan(2);
    for (size_t i = 0, width = 0; i < scalars.size(); i += width) {
      width = access_width(scalars[0], scalars.size() - i);
      std::vector<std::string> parts;
      for (const Value* scalar : scalars.subspan(i, width)) parts.push_back(use(scalar).text);
      const std::string to = address(inst, static_cast<int64_t>(i) * size_of(scalars[0]->scalar()));
      const std::string value = width == 1 ? parts[0] : fmt::format("{{{}}}", fmt::join(parts, ", "));
      emit_if_in_bounds(inst, fmt::format("at<{}>({}) = {}", access_type(scalars[0], width), to, value));
    }
  }

  void emit_atomic(const Inst& inst) {
    std::vector<Expression> operands = use(std::span(inst.operands).subspan(2));
    operands.insert(operands.begin(), {address(inst), true});
    const std::string operation = atomic(inst, operands).text;
    if (inst.results.empty()) return emit_if_in_bounds(inst, operation);
    define(inst, inst.result(), or_zero(inst, operation, type_of(inst.result())));
  }

  void emit_tensor_operation(const Inst& inst) {
    const std::span<Value* const> updated = updated_operands(inst);
    for (size_t i = 0; i < inst.results.size(); ++i) {
      const Value* result = inst.results[i];
      out_.line("{} {}{};", type_of(result), name(result),
                updated.empty() ? "" : " = " + use(updated[i]).text);
    }
    locate(inst);
    const auto spell = [&](const Value* value) { return use(value); };
    out_.line("{}", ir::is_on_ring(inst.op) ? ring_statement(inst, copiers_, spell)
                                            : tensor_statement(inst, spell));
  }

  /// A float that is made of a masked field and a constant exponent has a helper.
  Expression spell_primitive(const Inst& inst) const {
    const auto with_constant = [](const Value* value, Op op) {
      const Inst* def = value->made_by(op);
      return def && value->scalar() == Scalar::U32 && def->operands[1]->is_constant() ? def : nullptr;
    };
    const bool makes_float = inst.op == Op::Bitcast && inst.result()->scalar() == Scalar::F32;
    const Inst* sum = makes_float ? with_constant(inst.operands[0], Op::Add) : nullptr;
    const Inst* field = sum ? with_constant(sum->operands[0], Op::And) : nullptr;
    if (field && (field->operands[1]->bits() & sum->operands[1]->bits()) == 0) {
      return {fmt::format("__uint_as_float(masked_or({}, {}, {}))", use(field->operands[0]).text,
                          use(field->operands[1]).text, use(sum->operands[1]).text)};
    }
    return primitive(inst, use(inst.operands), options_.strict);
  }

  // Control flow.

  /// `active` is the mask on entry, or empty if the block is not tracked.
  void emit_block(const Block& block, std::string active) {
    for (const Inst* inst : block.insts) {
      if (inst->is(ir::kConstruct)) {
        emit_construct(*inst, active);
      } else {
        emit_instruction(*inst, block, active);
      }
    }
  }

  void emit_instruction(const Inst& inst, const Block& block, const std::string& active) {
    if (inst.is(ir::kPrimitive)) return define_pure(inst, block, spell_primitive(inst));
    if (inst.is(ir::kAtomic)) return emit_atomic(inst);
    if (inst.is(ir::kTensor)) return emit_tensor_operation(inst);
    if (inst.is(ir::kFence)) {
      locate(inst);
      out_.line("{}();", inst.op == Op::StorageFence ? "__threadfence" : "__threadfence_block");
      return out_.line("__syncwarp({});", active);
    }
    if (inst.is(ir::kSubgroup)) {
      define(inst, inst.result(), subgroup_operation(inst, use(inst.operands), active).text);
      for (const Value* upper_lanes : std::span(inst.results).subspan(1)) values_[upper_lanes] = {"0u"};
      return;
    }
    if (inst.is(ir::kBarrier)) {
      locate(inst);
      return out_.line("__syncthreads();");
    }
    switch (inst.op) {
      case Op::Input: return define_pure(inst, block, input(inst));
      case Op::ArrayLength: values_[inst.result()] = {lengths_[inst.place.variable]}; return;
      case Op::StartOf:
        values_[inst.result()] = {fmt::format("{}(__cvta_generic_to_{}({}))", type_of(inst.result()),
                                              inst.place.variable->is_buffer() ? "global" : "shared",
                                              variables_[inst.place.variable])};
        return;
      case Op::PackFloats:
      case Op::FmaPairs: return define_pure(inst, block, operation_on_pairs(inst, use(inst.operands)));
      case Op::Read: return emit_read(inst);
      case Op::Write: return emit_write(inst);
      case Op::Clear: return out_.line("clear({});", variables_[inst.place.variable]);
      case Op::Exit: return emit_exit(inst);
      case Op::Repeat: return emit_repeat(inst, active);
      case Op::Return: return;
      default: internal_error(fmt::format("'{}' was not lowered", ir::name_of(inst.op)));
    }
  }

  void emit_construct(const Inst& inst, std::string& active) {
    for (const Value* result : inst.results) out_.line("{} {};", type_of(result), name(result));
    frames_.push_back({.construct = &inst, .is_stop = !active.empty()});
    const std::string inside = survey_.contents[&inst].subgroup ? active : "";
    if (inst.op == Op::If) {
      emit_if(inst, inside);
    } else if (inst.op == Op::Loop) {
      emit_loop(inst, inside);
    } else {
      ensure(inst.op == Op::Scope, "a switch was not lowered");
      out_.open();
      emit_block(inst.blocks[0], inside);
      out_.close();
    }

    const Frame frame = std::move(frames_.back());
    frames_.pop_back();
    if (!frame.end_label.empty()) out_.line("{}:;", frame.end_label);
    if (frame.is_passed) {
      active = define_mask(fmt::format("ballot({}, {} == 0)", active, exits_left_));
      out_.line("if ({0} != 0) {{ --{0}; {1}; }}", exits_left_, jump_to_end(frames_.back()));
    }
  }

  void emit_if(const Inst& inst, const std::string& active) {
    const Expression condition = use(inst.operands[0]);
    std::string taken = active;
    std::string not_taken = active;
    if (!active.empty() && divergence_->of(inst.operands[0]) != 0) {
      taken = define_mask(fmt::format("ballot({}, {})", active, condition.text));
      not_taken = define_mask(fmt::format("{} & ~{}", active, taken));
    }
    const auto does_nothing = [&](const Block& block) {
      return block.insts.size() == 1 && block.terminator()->target == &inst && inst.results.empty();
    };
    locate(inst);
    if (does_nothing(inst.blocks[0])) {
      out_.open(fmt::format("if (!{})", condition.enclosed()));
      emit_block(inst.blocks[1], not_taken);
    } else {
      out_.open(fmt::format("if ({})", condition.text));
      emit_block(inst.blocks[0], taken);
      if (!does_nothing(inst.blocks[1])) {
        out_.reopen("else");
        emit_block(inst.blocks[1], not_taken);
      }
    }
    out_.close();
  }

  void emit_loop(const Inst& inst, std::string active) {
    const Block& body = inst.blocks[0];
    for (size_t i = 0; i < body.parameters.size(); ++i) {
      const Value* parameter = body.parameters[i];
      const std::string first = use(inst.operands[i]).text;
      out_.line("{} {} = {};", type_of(parameter), name(parameter),
                hides_start_[parameter] ? "opaque(" + first + ")" : first);
    }
    if (!active.empty() && divergence_->of(&inst) != 0) {
      frames_.back().loop_mask = namer_.fresh("looping");
      out_.line("u32 {} = {};", frames_.back().loop_mask, active);
      active = frames_.back().loop_mask;
    }
    if (inst.unrolling != ir::Unrolling::Default) out_.line("#pragma unroll 1");
    locate(inst);
    out_.open("while (true)");
    emit_block(body, active);
    out_.close();
  }

  void emit_repeat(const Inst& inst, const std::string& active) {
    const ir::Values& parameters = inst.target->blocks[0].parameters;
    std::vector<Expression> next = use(inst.operands);
    // This is a parallel copy, so parameters that feed other parameters go through temporaries.
    for (size_t i = 0; i < parameters.size(); ++i) {
      const Value* source = inst.operands[i];
      if (source == parameters[i] || source->kind != Value::Kind::Parameter || source->def != inst.target)
        continue;
      const std::string copy = namer_.fresh(source->name);
      out_.line("const {} {} = {};", type_of(source), copy, next[i].text);
      next[i] = {copy};
    }
    for (size_t i = 0; i < parameters.size(); ++i) {
      if (inst.operands[i] != parameters[i]) out_.line("{} = {};", use(parameters[i]).text, next[i].text);
    }
    const std::string& loop_mask = frames_.back().loop_mask;
    if (!loop_mask.empty() && active != loop_mask) out_.line("{} = {};", loop_mask, active);
    out_.line("{}();", survey_.may_be_deleted(*inst.target) ? "idle_may_not_end" : "may_not_end");
  }

  void emit_exit(const Inst& inst) {
    for (size_t i = 0; i < inst.operands.size(); ++i) {
      if (use(inst.operands[i]).compound) locate(inst);
      out_.line("{} = {};", use(inst.target->results[i]).text, use(inst.operands[i]).text);
    }
    const size_t target = survey_.depth[inst.target] - 1;
    size_t stop = target;
    if (divergence_ && divergence_->of(inst.target) != 0) {
      while (stop + 1 < frames_.size() && frames_[stop + 1].is_stop) frames_[++stop].is_passed = true;
    }
    if (stop != target) out_.line("{} = {};", exits_left_, stop - target);

    const bool falls_through = stop + 1 == frames_.size() && frames_[stop].construct->op != Op::Loop;
    if (!falls_through) out_.line("{};", jump_to_end(frames_[stop]));
  }

  std::string jump_to_end(Frame& frame) {
    const auto is_loop = [](const Frame& open) { return open.construct->op == Op::Loop; };
    const auto innermost_loop = std::find_if(frames_.rbegin(), frames_.rend(), is_loop);
    if (innermost_loop != frames_.rend() && &*innermost_loop == &frame) return "break";
    if (frame.end_label.empty()) {
      frame.end_label = namer_.fresh(fmt::format("end_{}", ir::name_of(frame.construct->op)));
    }
    return "goto " + frame.end_label;
  }

  const ir::Module& module_;
  const ir::CompileOptions& options_;
  const Survey survey_;
  const ir::SideTable<Value, bool> hides_start_ = counters_with_wrap_guards(module_);
  std::optional<passes::Dependence> divergence_;  ///< Only if there are subgroup operations.
  text::CodeWriter out_;
  text::Namer namer_{is_reserved};
  ir::SideTable<Value, Expression> values_;
  ir::SideTable<Variable, std::string> variables_;
  ir::SideTable<Variable, std::string> lengths_;
  ir::SideTable<Variable, std::string> copies_;
  Copiers copiers_{survey_.tensor_maps, module_.invocations() / kWarp};
  std::vector<Frame> frames_;
  std::string first_workgroup_;
  std::string num_workgroups_;
  std::string exits_left_;  ///< A variable that counts the constructs that a stopped lane has yet to leave.
};

std::string describe(const Launch& launch) {
  std::string text = fmt::format("blocks of {} x 1 x 1 threads", launch.threads);
  if (launch.shared_bytes != 0)
    text += fmt::format(", with {} bytes of dynamic shared memory", launch.shared_bytes);
  return text;
}

std::string heading(const ir::Module& module, const std::optional<passes::GroupedKernel>& grouped) {
  std::string text = fmt::format(
      "// Generated by lanework. Launch in {}.\n"
      "// For a single launch, first_workgroup is zero and num_workgroups is the grid's size.\n"
      "// A parameter such as x_copy is read only if x is null.\n",
      describe(launch_of(module)));
  if (!grouped) return text;
  const Launch launch = launch_of(*grouped);
  return text + fmt::format(
                    "// {} is the same for large dispatches. Launch it in {},\n"
                    "// on a grid of ceil(ceil(x / {}) * {} / {}) by ceil(y / {}) by z for x by y by z "
                    "workgroups.\n",
                    grouped_kernel_name(module), describe(launch), launch.packing.workgroups,
                    launch.packing.parts, launch.coarsening[0], launch.coarsening[1]);
}

}  // namespace

std::string emit(const ir::Module& module, const std::optional<passes::GroupedKernel>& grouped,
                 const ir::CompileOptions& options) {
  ir::require_form(module.form, "the CUDA back end", ir::form::kForGpu);
  if (options.subgroup_size != kWarp) {
    throw Error(Error::Kind::InvalidCall,
                fmt::format("on cuda a subgroup has {} invocations, but {} were asked for", kWarp,
                            options.subgroup_size));
  }
  std::string kernels = Emitter(module, options).run(kernel_name(module));
  if (grouped)
    kernels +=
        '\n' + Emitter(grouped->module, options).run(grouped_kernel_name(module), grouped->coarsening[1] > 1);
  return fmt::format("{}\n{}\n{}", heading(module, grouped), helpers_for(kernels), kernels);
}

std::string kernel_name(const ir::Module& module) {
  // The suffix avoids clashes with `main` and with CUDA's functions.
  return text::Namer(is_reserved).fresh(fmt::format("{}_kernel", module.entry().name));
}

std::string grouped_kernel_name(const ir::Module& module) { return kernel_name(module) + "_grouped"; }

Launch launch_of(const ir::Module& module) {
  const Survey survey(module);
  Launch launch{.threads = module.invocations(), .shared_bytes = dynamic_shared_bytes(survey)};
  for (const TensorMap& map : survey.tensor_maps) launch.tensor_maps.at(launch.tensor_map_count++) = map;
  for (const Variable* buffer : module.buffers()) {
    if (survey.may_be_copied[buffer]) launch.copied_slots.set(buffer->slot);
    if (buffer->is_reread && buffer->slot < kMostCopiedSlots) launch.reread_slots.set(buffer->slot);
  }
  return launch;
}

Launch launch_of(const passes::GroupedKernel& kernel) {
  Launch launch = launch_of(kernel.module);
  launch.packing = kernel.packing;
  launch.coarsening = kernel.coarsening;
  return launch;
}

}  // namespace lanework::cuda
