#include "passes/simulator.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>
#include <stdexcept>
#include <utility>

#include "ir/evaluate.h"

namespace lanework::test {
namespace {

using ir::Inst;
using ir::Op;
using ir::Value;
using Triple = std::array<uint32_t, 3>;
using Threads = std::vector<uint32_t>;

constexpr uint32_t kWarp = 32;

void require(bool holds, const char* failure) {
  if (!holds) throw std::runtime_error(failure);
}

/// One block, whose threads step together.
class Machine {
 public:
  Machine(const ir::Module& module, Buffers& buffers, const Views& views, Triple workgroups)
      : module_(module),
        threads_(module.invocations()),
        workgroups_(workgroups),
        buffers_(buffers),
        views_(views) {}

  void run(Triple block) {
    block_ = block;
    barriers_ = 0;
    passed_.assign(threads_, 0);
    for (const ir::Variable* variable : module_.variables) {
      if (variable->is_buffer()) continue;
      Bytes& bytes = memory_[variable];
      bytes.assign(variable->type->size * (variable->space == ir::Space::Function ? threads_ : 1), {});
      if (variable->space == ir::Space::Constant) variable->initializer.store(bytes.data());
      if (variable->writable) std::ranges::generate(bytes, [] { return static_cast<std::byte>(noise_()); });
    }
    Threads all(threads_);
    std::iota(all.begin(), all.end(), 0);
    run(module_.entry().body, all);
  }

 private:
  Bits get(const Value* value, uint32_t thread) {
    return value->is_constant() ? value->bits() : values_[value].at(thread);
  }

  void set(const Value* value, uint32_t thread, Bits bits) {
    values_[value].resize(threads_);
    values_[value][thread] = bits;
  }

  void assign(const ir::Values& to, const ir::Values& from, const Threads& threads) {
    for (const uint32_t thread : threads) {
      std::vector<Bits> given;
      for (const Value* value : from) given.push_back(get(value, thread));
      for (size_t i = 0; i < to.size(); ++i) set(to[i], thread, given[i]);
    }
  }

  /// Gives the threads that repeat.
  Threads run(const ir::Block& block, Threads active) {
    for (const Inst* inst : block.insts) {
      if (active.empty()) break;
      if (inst->is(ir::kConstruct)) {
        active = run_construct(*inst, std::move(active));
      } else if (inst->op == Op::Exit) {
        assign(inst->target->results, inst->operands, active);
        arrived_[inst->target].insert(arrived_[inst->target].end(), active.begin(), active.end());
      } else if (inst->op == Op::Repeat) {
        assign(block.parameters, inst->operands, active);
        return active;
      } else if (inst->is(ir::kBarrier)) {
        for (const uint32_t thread : active)
          require(passed_[thread]++ == barriers_, "a thread missed a barrier");
        ++barriers_;
      } else if (inst->op != Op::Return) {
        for (const uint32_t thread : active) step(*inst, thread, active);
      }
    }
    return {};
  }

  Threads run_construct(const Inst& construct, Threads active) {
    if (construct.op == Op::If) {
      std::array<Threads, 2> sides;
      for (const uint32_t thread : active)
        sides[get(construct.operands[0], thread) != 0 ? 0 : 1].push_back(thread);
      for (const size_t side : {0, 1}) run(construct.blocks[side], sides[side]);
    } else {
      assign(construct.blocks[0].parameters, construct.operands, active);
      while (!active.empty()) active = run(construct.blocks[0], active);
    }
    std::ranges::sort(arrived_[&construct]);
    return std::exchange(arrived_[&construct], {});
  }

  void step(const Inst& inst, uint32_t thread, const Threads& active) {
    require(passed_[thread] == barriers_, "a thread missed a barrier");
    if (inst.op == Op::Input) return set(inst.result(), thread, input(inst, thread));
    if (inst.is(ir::kSubgroup)) return subgroup(inst, thread, active);
    if (inst.place.variable) return access(inst, thread);
    std::array<Bits, 3> operands{};
    std::ranges::transform(inst.operands, operands.begin(),
                           [&](const Value* value) { return get(value, thread); });
    const Scalar scalar = inst.result()->scalar();
    const Bits bits = ir::evaluate(inst.op, inst.operands[0]->scalar(), scalar, operands);
    // Which NaN comes out depends on the order of the operands.
    const bool is_nan = inst.op != Op::Bitcast && inst.op != Op::Select && is_float(scalar) &&
                        std::isnan(to_double(scalar, bits));
    set(inst.result(), thread, is_nan ? bits_of(scalar, NAN) : bits);
  }

  uint32_t input(const Inst& inst, uint32_t thread) const {
    const Triple& size = module_.workgroup_size;
    switch (inst.input) {
      case ir::Input::WorkgroupId: return block_[inst.axis];
      case ir::Input::NumWorkgroups: return workgroups_[inst.axis];
      case ir::Input::LocalInvocationIndex: return thread;
      default:
        return Triple{thread % size[0], thread / size[0] % size[1], thread / size[0] / size[1]}[inst.axis];
    }
  }

  void subgroup(const Inst& inst, uint32_t thread, const Threads& active) {
    uint32_t lanes = 0;
    for (const uint32_t other : active) lanes |= other / kWarp == thread / kWarp ? 1U << other % kWarp : 0;
    const uint32_t last = thread / kWarp * kWarp + std::bit_width(lanes) - 1;
    for (const Value* result : inst.results) {
      const bool is_like_operand = !inst.operands.empty() && inst.op != Op::SubgroupBallot;
      set(result, thread,
          is_like_operand                ? get(inst.operands[0], last)
          : inst.op == Op::SubgroupElect ? thread == last
                                         : lanes);
    }
  }

  std::span<std::byte> bytes_of(const ir::Variable* variable, uint32_t thread) {
    if (variable->is_buffer()) return memory_of(variable->name, buffers_, views_);
    const uint64_t size = variable->type->size;
    return std::span(memory_[variable])
        .subspan(variable->space == ir::Space::Function ? thread * size : 0, size);
  }

  void access(const Inst& inst, uint32_t thread) {
    const ir::Place& place = inst.place;
    const std::span<std::byte> bytes = bytes_of(place.variable, thread);
    if (inst.op == Op::Clear) return std::fill(bytes.begin(), bytes.end(), std::byte{});
    if (inst.op == Op::ArrayLength)
      return set(inst.result(), thread, (bytes.size() - place.displacement) / place.scale);
    for (const Value* result : inst.results) set(result, thread, 0);
    if (get(inst.operands[1], thread) == 0) return;

    const auto given = std::span(inst.operands).subspan(2);
    const uint64_t size = (inst.results.empty() ? given[0] : inst.result())->type->size;
    const uint64_t count = inst.op == Op::Write ? given.size() : std::max<size_t>(inst.results.size(), 1);
    const int64_t at = to_integer(inst.operands[0]->scalar(), get(inst.operands[0], thread)) * place.scale +
                       place.displacement;
    require(at >= 0 && at + count * size <= bytes.size(), "an access is outside its variable");
    require(at % std::bit_ceil(count * size) == 0, "an access is misaligned");
    for (size_t i = 0; i < count; ++i) {
      Bits bits = 0;
      std::memcpy(&bits, &bytes[at + i * size], size);
      if (i < inst.results.size()) set(inst.results[i], thread, bits);
      if (given.empty()) continue;
      bits = updated(inst, bits, get(given[i], thread), get(given.back(), thread));
      std::memcpy(&bytes[at + i * size], &bits, size);
    }
  }

  static Bits updated(const Inst& inst, Bits old, Bits operand, Bits last_operand) {
    const Scalar scalar = inst.operands[2]->scalar();
    const auto combined = [&](Op op) { return ir::evaluate(op, scalar, scalar, std::array{old, operand}); };
    switch (inst.op) {
      case Op::AtomicAdd: return combined(Op::Add);
      case Op::AtomicSub: return combined(Op::Sub);
      case Op::AtomicMin: return combined(Op::Min);
      case Op::AtomicMax: return combined(Op::Max);
      case Op::AtomicAnd: return combined(Op::And);
      case Op::AtomicOr: return combined(Op::Or);
      case Op::AtomicXor: return combined(Op::Xor);
      case Op::AtomicCompareExchange: return old == operand ? last_operand : old;
      default: return operand;
    }
  }

  static inline std::minstd_rand noise_{1};

  const ir::Module& module_;
  const uint32_t threads_;
  const Triple workgroups_;
  Triple block_{};
  Buffers& buffers_;
  const Views& views_;
  uint32_t barriers_ = 0;
  std::vector<uint32_t> passed_;  ///< How many of them, by thread.
  ir::SideTable<ir::Variable, Bytes> memory_;
  ir::SideTable<Value, std::vector<Bits>> values_;
  ir::SideTable<Inst, Threads> arrived_;
};

}  // namespace

std::span<std::byte> memory_of(std::string_view name, Buffers& buffers, const Views& views) {
  const auto view = views.find(std::string(name));
  if (view == views.end()) return buffers.at(std::string(name));
  return std::span(buffers.at(view->second.owner)).subspan(view->second.offset);
}

Buffers simulate(const ir::Module& module, Buffers buffers, Triple workgroups, Triple blocks,
                 const Views& views) {
  Machine machine(module, buffers, views, workgroups);
  for (uint32_t i = 0; i < blocks[0] * blocks[1] * blocks[2]; ++i)
    machine.run({i % blocks[0], i / blocks[0] % blocks[1], i / blocks[0] / blocks[1]});
  return buffers;
}

}  // namespace lanework::test
