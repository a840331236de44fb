// Steps that access memory or communicate between invocations are lowered eagerly, in program order, and
// leave their result *held* in registers in some layout. All other steps are lowered lazily: an element is
// computed when a consumer asks for it, in the consumer's layout. So if a reduction leaves a row's mean in
// every invocation of that row, broadcasting it along the row is free. Converting a held tile to another
// layout goes through workgroup memory.
#include "front/tile/lower.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "base/diagnostic.h"
#include "base/error.h"
#include "base/limits.h"
#include "front/tile/tensors.h"

namespace lanework::tile {
namespace {

using ir::Op;
using ir::Value;

// The target number of elements of the largest tile per invocation. A GPU thread needs many loads in flight.
// A CPU gets fewer, because there each slot takes vector registers for a whole subgroup.
constexpr uint32_t kSlotsOnGpu = 16;
constexpr uint32_t kSlotsOnCpu = 8;
constexpr uint32_t kRun = 4;
constexpr uint32_t kDeepestFormula = 2000;

constexpr std::array kElementOps{
    Op::Add,   Op::Sub,  Op::Mul,         Op::Div, Op::Rem, Op::Min,  Op::Max,    Op::Lt,     Op::Le,
    Op::Gt,    Op::Ge,   Op::Eq,          Op::Ne,  Op::And, Op::Or,   Op::Not,    Op::Neg,    Op::Abs,
    Op::Floor, Op::Sqrt, Op::InverseSqrt, Op::Exp, Op::Log, Op::Tanh, Op::Select, Op::Convert};
static_assert(kElementOps.size() == static_cast<size_t>(Operation::Constant));

std::optional<Op> combining_op(const Step& step) {
  switch (step.operation) {
    case Operation::SumAlong: return Op::Add;
    case Operation::MaxAlong: return Op::Max;
    case Operation::MinAlong: return Op::Min;
    default: return std::nullopt;
  }
}

class Lowering {
 public:
  Lowering(const Graph& graph, ir::Builder& builder, Exchange& exchange, const Tensors& tensors,
           LayoutAssigner layouts, bool is_traced)
      : graph_(graph),
        module_(builder.module()),
        builder_(builder),
        exchange_(exchange),
        tensors_(tensors),
        layouts_(std::move(layouts)),
        is_traced_(is_traced),
        held_(graph.steps.size()) {}

  void run() {
    for (uint32_t number = 0; number < graph_.steps.size(); ++number) {
      builder_.origin.span = graph_.steps[number].span;
      lower(number);
      if (module_.inst_count() > limits::kInstructions)
        throw CompileError(builder_.origin.span, fmt::format("the kernel passes the limit of {} instructions",
                                                             limits::kInstructions));
    }
  }

 private:
  /// An open IR block, with the cached values that are only valid inside it.
  struct Scope {
    ir::Inst* construct = nullptr;
    ir::Block* outer = nullptr;
    std::map<std::pair<uint32_t, LinearLayout>, Value*> elements;
    std::map<uint32_t, Value*> shared;
  };

  void lower(uint32_t number) {
    const Step& step = graph_.steps[number];
    const std::vector<uint32_t>& operands = step.operands;
    switch (step.operation) {
      case Operation::SumAlong:
      case Operation::MaxAlong:
      case Operation::MinAlong: held_[number] = reduce(number); break;
      case Operation::Matmul: held_[number] = multiply(step); break;
      case Operation::Load:
      case Operation::Store: held_[number] = by_partition(step); break;
      case Operation::Gather:
      case Operation::Scatter: {
        const std::array parts{distributed(operands[0]), distributed(operands[1]), distributed(operands[2])};
        held_[number] = tensors_.by_offsets(step, parts[0], parts[1], parts[2]);
        break;
      }
      case Operation::Declare:
        for (const LinearLayout& slot : layouts_.slots_of(step.shape))
          held_[number][slot] = builder_.declare(ir::scalar_type(step.type));
        return assign(number, operands[0]);
      case Operation::Assign: return assign(operands[0], operands[1]);
      case Operation::Read:
        for (const auto& [slot, pointer] : held_[operands[0]]) held_[number][slot] = builder_.load(pointer);
        return;
      default: return lower_control(number);
    }
    if (is_traced_ && step.operation >= Operation::SumAlong && step.operation <= Operation::Matmul) {
      for (const auto& [slot, value] : held_[number])
        builder_.emit(Op::Name, value->type, {value})->name = "result";
    }
  }

  void lower_control(uint32_t number) {
    const Step& step = graph_.steps[number];
    switch (step.operation) {
      case Operation::Loop: {
        Value* end = scalar(step.operands[1]);
        ir::Inst* loop = builder_.loop({scalar(step.operands[0])});
        open(loop, 0);
        Value* counter = held_[number][LinearLayout()] = loop->blocks[0].parameters[0];
        return builder_.exit_if(builder_.binary(Op::Le, end, counter), loop);
      }
      case Operation::EndLoop: {
        ir::Inst* loop = scopes_.back().construct;
        builder_.repeat(loop, {builder_.binary(Op::Add, loop->blocks[0].parameters[0],
                                               module_.constant(Scalar::I32, 1))});
        return close();
      }
      case Operation::Leave: return builder_.exit_if(scalar(step.operands[0]), innermost_loop());
      case Operation::If: return open(builder_.if_(scalar(step.operands[0])), 0);
      case Operation::Else:
      case Operation::EndIf: {
        ir::Inst* choice = scopes_.back().construct;
        builder_.exit(choice);
        close();
        if (step.operation == Operation::Else) open(choice, 1);
        return;
      }
      default: return;
    }
  }

  void open(ir::Inst* construct, size_t block) {
    scopes_.push_back({construct, &builder_.block()});
    builder_.move_to(construct->blocks[block]);
  }

  void close() {
    builder_.move_to(*scopes_.back().outer);
    scopes_.pop_back();
  }

  ir::Inst* innermost_loop() const {
    const auto found = std::find_if(scopes_.rbegin(), scopes_.rend() - 1,
                                    [](const Scope& scope) { return scope.construct->op == Op::Loop; });
    return found->construct;
  }

  // Tiles that are held in registers.

  Held distributed(uint32_t number) {
    Held tile;
    for (const LinearLayout& slot : layouts_.slots_of(graph_.steps[number].shape))
      tile[slot] = element(number, slot);
    return tile;
  }

  void assign(uint32_t variable, uint32_t value) {
    for (const auto& [slot, next] : distributed(value)) builder_.store(held_[variable].at(slot), next);
  }

  Held by_partition(const Step& step) {
    ir::Values index;
    for (const uint32_t operand : std::span(step.operands).subspan(1)) index.push_back(scalar(operand));
    return tensors_.by_partition(step, distributed(step.operands[0]), index, layouts_.run());
  }

  Held reduce(uint32_t number) {
    // Do the invocation-local part of the directly following reductions now too. They often share
    // subexpressions with this one, which would otherwise stay live across its exchange.
    for (uint32_t next = number; next < graph_.steps.size(); ++next) {
      const Step& neighbour = graph_.steps[next];
      if (!combining_op(neighbour) || neighbour.operands[0] >= number) break;
      if (!partials_.contains(next)) partials_[next] = reduce_own_elements(neighbour);
    }
    const Step& step = graph_.steps[number];
    const Shape shape = graph_.steps[step.operands[0]].shape;
    builder_.origin.span = step.span;
    return exchange_.reduce(*combining_op(step), partials_.extract(number).mapped(), bits_in(shape),
                            bits_of_axis(shape, step.index()), innermost_loop() != nullptr);
  }

  Held reduce_own_elements(const Step& step) {
    builder_.origin.span = step.span;
    const Shape shape = graph_.steps[step.operands[0]].shape;
    const Bits axis = bits_of_axis(shape, step.index());
    Held partial;
    for (const LinearLayout& slot : layouts_.slots_of(shape)) {
      if ((slot.fixed >> axis.low) % (1U << axis.count()) != 0) continue;
      ir::Values along;
      for (const LinearLayout& part : slot.slots(axis)) along.push_back(element(step.operands[0], part));
      partial[slot] = combine(builder_, *combining_op(step), std::move(along));
    }
    return partial;
  }

  Held multiply(const Step& step) {
    Value* left = shared(step.operands[0]);
    Value* right = shared(step.operands[1]);
    const uint32_t depth = graph_.steps[step.operands[0]].shape.extents[1];
    Held product;
    ir::Values first{builder_.u32(0)};
    for (const LinearLayout& slot : layouts_.slots_of(step.shape))
      first.push_back(product[slot] = builder_.zero(ir::scalar_type(step.type)));
    ir::Inst* loop = builder_.loop(first);
    const ir::Values& carried = loop->blocks[0].parameters;
    open(loop, 0);
    builder_.exit_if(builder_.binary(Op::Le, builder_.u32(depth), carried[0]), loop,
                     {carried.begin() + 1, carried.end()});
    const auto read = [&](Value* matrix, Value* row, uint32_t columns, Value* column) {
      return exchange_.read(
          matrix, builder_.binary(Op::Add, builder_.binary(Op::Mul, row, builder_.u32(columns)), column),
          step.type);
    };
    ir::Values next{builder_.binary(Op::Add, carried[0], builder_.u32(1))};
    for (auto& [slot, value] : product) {
      Value* a =
          read(left, slot.number(bits_of_axis(step.shape, 0), exchange_.lane(), builder_), depth, carried[0]);
      Value* b = read(right, carried[0], step.shape.extents[1],
                      slot.number(bits_of_axis(step.shape, 1), exchange_.lane(), builder_));
      next.push_back(builder_.binary(Op::Add, carried[next.size()], builder_.binary(Op::Mul, a, b)));
      value = module_.add_result(loop, value->type);
    }
    builder_.repeat(loop, std::move(next));
    close();
    return product;
  }

  /// Returns a pointer to a copy of the whole tile in workgroup memory, storing it on first use.
  Value* shared(uint32_t number) {
    for (const Scope& scope : scopes_) {
      if (const auto found = scope.shared.find(number); found != scope.shared.end()) return found->second;
    }
    const Held tile = held_[number].empty() ? distributed(number) : held_[number];
    return scopes_.back().shared[number] =
               exchange_.share(tile, bits_in(graph_.steps[number].shape), innermost_loop() != nullptr);
  }

  // Lazily evaluated elements.

  Value* scalar(uint32_t number) { return element(number, LinearLayout()); }

  Value* element(uint32_t number, const LinearLayout& slot) {
    for (const Scope& scope : scopes_) {
      if (const auto found = scope.elements.find({number, slot}); found != scope.elements.end())
        return found->second;
    }
    const Span outer = std::exchange(builder_.origin.span, graph_.steps[number].span);
    if (++depth_ > kDeepestFormula)
      throw CompileError(builder_.origin.span,
                         fmt::format("a chain of operations passes the limit of {}; break it with a Variable",
                                     kDeepestFormula));
    Value* value = evaluate_element(number, slot);
    --depth_;
    builder_.origin.span = outer;
    return scopes_.back().elements[{number, slot}] = value;
  }

  Value* evaluate_element(uint32_t number, const LinearLayout& slot) {
    const Step& step = graph_.steps[number];
    const Bits all{0, bits_in(step.shape)};
    if (const Held& tile = held_[number]; !tile.empty()) {
      if (const auto found = tile.find(slot); found != tile.end()) return found->second;
      Value* whole = shared(number);
      return exchange_.read(whole, slot.number(all, exchange_.lane(), builder_), step.type);
    }
    const auto as_index = [&](Value* value) { return builder_.convert(value, Scalar::I32); };
    const auto of_dispatch = [&](ir::Input input) {
      return as_index(builder_.extract(builder_.input(input), builder_.u32(step.index())));
    };
    switch (step.operation) {
      case Operation::Constant: return module_.constant(step.type, bits_of(step.type, step.number));
      case Operation::Iota: return as_index(slot.number(all, exchange_.lane(), builder_));
      case Operation::Reshape: return element(step.operands[0], slot);
      case Operation::Broadcast:
        return element(step.operands[0],
                       slot.before_broadcast(graph_.steps[step.operands[0]].shape, step.shape));
      case Operation::BlockId: return of_dispatch(ir::Input::WorkgroupId);
      case Operation::BlockCount: return of_dispatch(ir::Input::NumWorkgroups);
      case Operation::Parameter: return tensors_.parameter(step.index());
      case Operation::Extent:
        return as_index(tensors_.extent(step.index() / Shape::kMostAxes, step.index() % Shape::kMostAxes));
      default: break;
    }
    ensure(step.operation <= Operation::Convert, "a step with no value is an operand");
    ir::Values operands;
    for (const uint32_t operand : step.operands) operands.push_back(element(operand, slot));
    if (step.operation == Operation::Convert) return builder_.convert(operands[0], step.type);
    return builder_.emit(kElementOps[static_cast<size_t>(step.operation)], ir::scalar_type(step.type),
                         std::move(operands));
  }

  const Graph& graph_;
  ir::Module& module_;
  ir::Builder& builder_;
  Exchange& exchange_;
  const Tensors& tensors_;
  LayoutAssigner layouts_;
  bool is_traced_;
  std::vector<Held> held_;             ///< Indexed by step. For a variable, the values are pointers.
  std::map<uint32_t, Held> partials_;  ///< Partial reductions that await their exchange, by step.
  std::vector<Scope> scopes_{1};
  uint32_t depth_ = 0;
};

std::vector<Shape> largest_shapes(const Graph& graph) {
  std::vector<Shape> shapes{Shape()};
  for (const Step& step : graph.steps) {
    if (step.shape.size() > shapes[0].size()) shapes.clear();
    if (shapes.empty() ||
        (step.shape.size() == shapes[0].size() && std::ranges::count(shapes, step.shape) == 0))
      shapes.push_back(step.shape);
  }
  return shapes;
}

/// Returns the most bytes that a block loads from any one tensor, counting only loads that are outside loops
/// and whose tiles have `elements` elements.
uint32_t most_loaded(const Graph& graph, uint32_t elements) {
  std::vector<uint32_t> bytes(graph.inputs.size() + 1);
  uint32_t loops = 0;
  for (const Step& step : graph.steps) {
    loops += step.operation == Operation::Loop ? 1 : step.operation == Operation::EndLoop ? -1 : 0;
    if (step.operation != Operation::Load || loops != 0 || step.shape.size() != elements) continue;
    bytes[step.index()] += elements * size_of(graph.inputs[step.index()].storage);
  }
  return std::ranges::max(bytes);
}

uint32_t invocations_for(const Graph& graph, uint32_t elements, const ir::Request& request) {
  // Code without subgroups must run on any WebGPU device, and WebGPU guarantees only 256 invocations.
  if (request.subgroup_size == 1) return std::clamp(elements / kSlotsOnGpu, 32U, 256U);
  const uint32_t slots = request.is_for_cpu ? kSlotsOnCpu : kSlotsOnGpu;
  const uint32_t loaded = request.is_for_cpu ? 0 : most_loaded(graph, elements);
  const uint32_t words = loaded == 0 ? elements : std::bit_floor(loaded / 4);
  // A single subgroup can reduce without a barrier, which is worth up to twice the slots per invocation.
  if (std::max(words, elements) <= 2 * slots * request.subgroup_size) return request.subgroup_size;
  return std::clamp(std::min(words / slots, elements / kRun), request.subgroup_size,
                    limits::kWorkgroupInvocations);
}

}  // namespace

ir::Module lower(const Graph& graph, const ir::Request& request) {
  const std::vector<Shape> largest = largest_shapes(graph);
  ir::Module module(graph.source);
  const uint32_t invocations = module.workgroup_size[0] = invocations_for(graph, largest[0].size(), request);
  const Span start = graph.steps.empty() ? Span{} : graph.steps.front().span;
  ir::Builder builder(module, module.add_function(module.keep(graph.name), nullptr, start)->body);
  Exchange exchange(builder, request.subgroup_size);
  const Tensors tensors(graph, builder, exchange, request.is_for_cpu);
  const auto lower_in_runs = [&](uint32_t run) {
    exchange.release_arrays();
    Lowering(graph, builder, exchange, tensors, {largest, invocations, run},
             request.purpose == ir::Purpose::Tracing)
        .run();
    builder.return_();
  };

  // On a GPU, also emit a version that accesses four consecutive elements at once. It runs if the tensors'
  // extents allow it.
  const bool wants_runs =
      !request.is_for_cpu && request.subgroup_size > 1 && largest[0].size() >= kRun * invocations;
  if (Value* are_in_runs = wants_runs ? tensors.are_in_runs(kRun) : nullptr) {
    ir::Inst* choice = builder.if_(are_in_runs);
    builder.move_to(choice->blocks[0]);
    lower_in_runs(kRun);
    builder.in(choice->blocks[1]).exit(choice);
    builder.move_to(module.entry().body);
  }
  lower_in_runs(1);
  return module;
}

}  // namespace lanework::tile
