// The functions under lanework/tile.h. Each checks its operation, and appends it to the kernel that this
// thread is recording.
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <ranges>
#include <utility>

#include "base/limits.h"
#include "front/tile/control_flow.h"
#include "front/tile/outline.h"
#include "front/tile/recording.h"
#include "front/tile/tensors.h"
#include "front/tile/tile.h"
#include "ir/evaluate.h"
#include "lanework/error.h"
#include "lanework/tile_core.h"

namespace lanework::tile {
namespace {

using detail::Node;
using detail::Operation;
using detail::Where;
using ir::Op;
using ir::Value;
using Extents = std::vector<uint32_t>;

constexpr std::array kElementOps{
    Op::Add,   Op::Sub, Op::Mul,   Op::Div,          Op::Rem,         Op::Min,    Op::Max, Op::Lt,
    Op::Le,    Op::Gt,  Op::Ge,    Op::Eq,           Op::Ne,          Op::And,    Op::Or,  Op::Not,
    Op::Neg,   Op::Abs, Op::Floor, Op::Sqrt,         Op::InverseSqrt, Op::Exp,    Op::Log, Op::Tanh,
    Op::Round, Op::Shl, Op::Shr,   Op::Dot4I8Packed, Op::Select,      Op::Bitcast};
static_assert(kElementOps.size() == static_cast<size_t>(Operation::Convert));

[[noreturn]] void refuse(Where where, std::string_view message) {
  throw Error(Error::Kind::InvalidKernel,
              fmt::format("{}:{}: error: {}", where.file_name(), where.line(), message));
}

bool is_identifier(std::string_view name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; };
  return !name.empty() && is_letter(name[0]) &&
         std::ranges::all_of(name, [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); });
}

/// Broadcasts as NumPy does, which first adds leading axes.
Term spread(Term tile, const Extents& shape) {
  Extents own = tile.value()->type->shape;
  if (!own.empty()) own.insert(own.begin(), shape.size() - own.size(), 1);
  return tile.reshaped(own).broadcast(shape);
}

class Recorder {
 public:
  Recorder(std::string name, Where where)
      : builder_(module_, module_.add_function(module_.keep(std::move(name)), nullptr, {})->body),
        outline_(where),
        flow_(builder_),
        tensors_(builder_),
        token_(flow_.declare(builder_.emit(Op::Join, ir::token_type(), {}))) {
    module_.form = ir::form::kTiles;
    module_.barriers = ir::Barriers::Uniform;
  }

  Node add(Operation operation, Scalar type, Shape shape, std::span<const Node> nodes, double number,
           Where where) {
    builder_.origin.span = outline_.add(where, word_for(operation, number));
    check(operation, type, number);
    ir::Values operands;
    for (const Node& node : nodes) operands.push_back(value_of(node));

    Entry entry{.span = builder_.origin.span};
    if (operation == Operation::Declare) {
      entry.variable = flow_.declare(operands[0]);
    } else if (operation == Operation::Assign) {
      flow_[entries_[nodes[0].number].variable.value()] = operands[1];
    } else if (operation >= Operation::Loop) {
      entry.value = control(operation, operands);
    } else {
      const Extents extents(shape.extents.begin(), shape.extents.begin() + shape.rank);
      entry.value = named(operation, compute(operation, ir::tile_type(type, extents), operands, number));
    }
    entry.block = flow_.block();
    return remember(entry);
  }

  Node snapshot(Node node) {
    Value* value = value_of(node);
    return entries_[node.number].variable ? remember({value, {}, flow_.block(), builder_.origin.span}) : node;
  }

  Node declare(std::string_view name, Scalar type, Storage storage, uint32_t rank, bool is_writable,
               Where where) {
    if (!is_identifier(name) || name == kSizesName)
      refuse(where, fmt::format("'{}' cannot be a name: expected letters, digits and '_', and not '{}'", name,
                                kSizesName));
    if (std::ranges::count(tensors_.inputs(), name, &Tensors::Input::name) != 0)
      refuse(where, fmt::format("'{}' is declared twice", name));
    if (storage != type && !(bits_in(storage) < 32 && is_float(storage) == is_float(type)))
      refuse(where, fmt::format("the storage of '{}' does not hold its type", name));
    tensors_.declare(name, type, storage, rank, is_writable);
    return {recording_, static_cast<uint32_t>(tensors_.inputs().size() - 1)};
  }

  Node declare_view(uint32_t tensor, std::span<const Node> place, Where where) {
    builder_.origin.span = outline_.add(where, "arithmetic");
    ir::Values values;
    for (const Node& node : place) values.push_back(value_of(node));
    tensors_.declare_view(tensor, values);
    const auto number = static_cast<uint32_t>(tensors_.inputs().size() - 1);
    view_blocks_[number] = flow_.block();
    return {recording_, number};
  }

  uint32_t number_of(Node tensor, Where where) const {
    if (tensor.recording != recording_) refuse(where, "this tensor belongs to another kernel");
    if (const auto made = view_blocks_.find(tensor.number);
        made != view_blocks_.end() && !flow_.is_open(made->second))
      refuse(where, "this view was made in a loop or a branch that has ended");
    return tensor.number;
  }

  ir::Module finish() && {
    if (flow_.depth() != 0) refuse(outline_.last(), "an exception left a loop or a branch unfinished");
    builder_.return_();
    tensors_.finish();
    outline_.finish(module_);
    return std::move(module_);
  }

 private:
  /// What a Node stands for: a value, a variable, or neither.
  struct Entry {
    Value* value = nullptr;
    std::optional<size_t> variable;
    uint32_t block = 0;
    Span span;
  };

  Node remember(const Entry& entry) {
    entries_.push_back(entry);
    return {recording_, static_cast<uint32_t>(entries_.size() - 1)};
  }

  Value* value_of(Node node) {
    if (node.recording != recording_) refuse(outline_.last(), "this tile belongs to another kernel");
    const Entry& entry = entries_[node.number];
    if (!flow_.is_open(entry.block)) {
      refuse(outline_.last(),
             fmt::format("this tile was made on line {}, in a loop or a branch that has ended; "
                         "carry it out in a Variable",
                         outline_.line_of(entry.span)));
    }
    return entry.variable ? flow_[*entry.variable] : entry.value;
  }

  void check(Operation operation, Scalar type, double number) const {
    const Where where = outline_.last();
    if (module_.inst_count() > limits::kInstructions || entries_.size() > limits::kInstructions)
      refuse(where, "the kernel passes the limit of a million steps");
    if (flow_.depth() == limits::kNesting) refuse(where, "loops and branches pass the limit of 256 deep");
    if ((operation == Operation::BlockId || operation == Operation::BlockCount) && number > 2)
      refuse(where, "a dispatch has only the axes 0, 1 and 2");
    if (operation == Operation::Narrow &&
        (!is_float(static_cast<Scalar>(number)) || size_of(static_cast<Scalar>(number)) > 4))
      refuse(where, "a tile can be rounded only to a storage of floats");
    if (operation == Operation::Unpack && static_cast<Scalar>(number) != Scalar::F16 &&
        static_cast<Scalar>(number) != Scalar::BF16)
      refuse(where, "only f16 and bf16 can be unpacked");
    if ((operation == Operation::Gather || operation == Operation::Scatter) && input(number).first)
      refuse(where, "gather and scatter take a tensor, and not a view");
    if (operation == Operation::Leave && !flow_.is_in_loop()) refuse(where, "leave_if must be in a loop");
    if (operation == Operation::Constant && type == Scalar::I32 && (number < INT32_MIN || number > INT32_MAX))
      refuse(where, fmt::format("{} does not fit an int32_t", number));
  }

  static std::string_view verb_for(Operation operation) {
    constexpr std::array kVerbs{"sum", "max", "min", "matmul", "load", "store", "gather", "scatter"};
    if (operation < Operation::Convert) return name_of(kElementOps[static_cast<size_t>(operation)]);
    const auto index = static_cast<size_t>(operation) - static_cast<size_t>(Operation::SumAlong);
    return index < kVerbs.size() ? kVerbs[index] : "";
  }

  std::string word_for(Operation operation, double number) const {
    if (operation >= Operation::Load && operation <= Operation::Scatter)
      return fmt::format("{}({})", verb_for(operation), input(number).name);
    if (operation >= Operation::Loop) return "control";
    return operation >= Operation::SumAlong && operation <= Operation::Matmul ? "reduction" : "arithmetic";
  }

  Value* named(Operation operation, Value* value) {
    if (!value || verb_for(operation).empty()) return value;
    value = builder_.emit(Op::Name, value->type, {value});
    value->name = verb_for(operation);
    return value;
  }

  const Tensors::Input& input(double number) const { return tensors_.inputs()[static_cast<size_t>(number)]; }
  Term term(Value* value) { return {builder_, value}; }

  Value* control(Operation operation, const ir::Values& operands) {
    switch (operation) {
      case Operation::Loop: return flow_.begin_loop(operands[0], operands[1]);
      case Operation::EndLoop: flow_.end_loop(); break;
      case Operation::Leave: flow_.leave_if(operands[0]); break;
      case Operation::If: flow_.begin_if(operands[0]); break;
      case Operation::Else: flow_.begin_else(); break;
      default: flow_.end_if();
    }
    return nullptr;
  }

  /// Returns null for a store.
  Value* compute(Operation operation, const ir::Type* type, ir::Values operands, double number) {
    const auto index = static_cast<uint32_t>(operation == Operation::Constant ? 0 : number);
    const auto whole = [&](size_t i) { return spread(term(operands[i]), type->shape); };
    const auto of_dispatch = [&](ir::Input which) {
      return builder_.convert(builder_.extract(builder_.input(which), builder_.u32(index)), Scalar::I32);
    };
    switch (operation) {
      case Operation::Convert: return builder_.convert(operands[0], type->scalar);
      case Operation::Constant: return module_.constant(type->scalar, bits_of(type->scalar, number));
      case Operation::Iota: return builder_.emit(Op::Iota, type, {});
      case Operation::Broadcast: return whole(0).value();
      case Operation::Reshape: return term(operands[0]).reshaped(type->shape).value();
      case Operation::Permute: return permute(operands[0], type, index);
      case Operation::Narrow:
        return term(operands[0]).to(static_cast<Scalar>(index)).to(type->scalar).value();
      case Operation::Unpack:
        return builder_.convert(
            builder_.emit(Op::Bitcast, with_scalar(type, static_cast<Scalar>(index)), operands),
            type->scalar);
      case Operation::BlockId: return of_dispatch(ir::Input::WorkgroupId);
      case Operation::BlockCount: return of_dispatch(ir::Input::NumWorkgroups);
      case Operation::Parameter: return input(index).sizes[0];
      case Operation::Extent:
        return builder_.convert(tensors_.inputs()[index / Shape::kMostAxes].sizes[index % Shape::kMostAxes],
                                Scalar::I32);
      case Operation::SumAlong: return reduce(Op::Add, operands[0], index).reshaped(type->shape).value();
      case Operation::MaxAlong: return reduce(Op::Max, operands[0], index).reshaped(type->shape).value();
      case Operation::MinAlong: return reduce(Op::Min, operands[0], index).reshaped(type->shape).value();
      case Operation::Matmul: return builder_.emit(Op::Mma, type, std::move(operands));
      case Operation::Load:
      case Operation::Store:
        return tensors_.by_tiles(operation == Operation::Load ? Op::LoadTile : Op::StoreTile, input(index),
                                 whole(0), std::span(operands).subspan(1), flow_[token_]);
      case Operation::Gather:
      case Operation::Scatter: {
        const std::array parts{whole(0), whole(1), whole(2)};
        return tensors_.by_offsets(operation == Operation::Gather ? Op::Gather : Op::Scatter, input(index),
                                   parts[0], parts[1], parts[2], flow_[token_]);
      }
      default:
        for (size_t i = 0; i < operands.size(); ++i) operands[i] = whole(i).value();
        if (operation >= Operation::Shl && operation <= Operation::Dot4)
          operands[1] = term(operands[1]).bits().value();
        if (operation == Operation::Dot4) operands[0] = term(operands[0]).bits().value();
        return builder_.emit(kElementOps.at(static_cast<size_t>(operation)), type, std::move(operands));
    }
  }

  Value* permute(Value* tile, const ir::Type* type, uint32_t digits) {
    Value* permuted = builder_.emit(Op::Permute, type, {tile});
    for (uint32_t& axis : permuted->def->cases.emplace_back(type->shape.size()) | std::views::reverse)
      axis = std::exchange(digits, digits / Shape::kMostAxes) % Shape::kMostAxes;
    return permuted;
  }

  Term reduce(Op combiner, Value* tile, uint32_t axis) {
    const Scalar scalar = tile->scalar();
    ir::Inst* made =
        builder_.append(Op::Reduce, {tile, module_.constant(scalar, ir::identity_of(combiner, scalar))});
    made->axis = axis;
    ir::Builder inside = builder_.in(made->blocks.emplace_back());
    Value* earlier = module_.add_parameter(inside.block(), ir::scalar_type(scalar), made);
    Value* later = module_.add_parameter(inside.block(), ir::scalar_type(scalar), made);
    inside.exit(made, {inside.binary(combiner, earlier, later)});
    Extents shape = tile->type->shape;
    shape.erase(shape.begin() + axis);
    return term(module_.add_result(made, ir::tile_type(scalar, shape)));
  }

  static inline std::atomic<uint64_t> last_recording = 0;

  const uint64_t recording_ = ++last_recording;
  ir::Module module_{nullptr};
  ir::Builder builder_;
  Outline outline_;
  ControlFlow flow_;
  Tensors tensors_;
  const size_t token_;  ///< The variable that chains every access to the one before it.
  std::vector<Entry> entries_;
  std::map<uint32_t, uint32_t> view_blocks_;  ///< The block in which each view was made.
};

thread_local Recorder* current = nullptr;

Recorder& recorder(Where where) {
  if (!current) refuse(where, "a tile can be used only in the body that Module::from_tiles is given");
  return *current;
}

}  // namespace

ir::Loaded record(std::string name, const std::function<void()>& body, std::source_location where) {
  if (!is_identifier(name))
    refuse(where, fmt::format("'{}' cannot be a kernel's name: expected letters, digits and '_'", name));
  Recorder recorder(std::move(name), where);
  struct Restore {
    Recorder* outer;
    ~Restore() { current = outer; }
  } const restore{std::exchange(current, &recorder)};
  body();
  return program_of(std::move(recorder).finish());
}

Node detail::record(Operation operation, ScalarType type, Shape shape, std::span<const Node> operands,
                    double number, Where where) {
  return recorder(where).add(operation, type, shape, operands, number, where);
}

Node detail::snapshot(Node node, Where where) { return recorder(where).snapshot(node); }

Node detail::declare_tensor(std::string_view name, Storage storage, ScalarType type, uint32_t rank,
                            bool is_writable, Where where) {
  return recorder(where).declare(name, type, storage, rank, is_writable, where);
}

Node detail::declare_view(uint32_t tensor, std::span<const Node> place, Where where) {
  return recorder(where).declare_view(tensor, place, where);
}

uint32_t detail::number_of(Node tensor, Where where) { return recorder(where).number_of(tensor, where); }

Node detail::declare_parameter(std::string_view name, ScalarType type, Where where) {
  const uint32_t number = recorder(where).declare(name, type, type, 0, false, where).number;
  return record(Operation::Parameter, type, {}, {}, number, where);
}

}  // namespace lanework::tile
