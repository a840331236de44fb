// The IR: typed SSA values in structured control flow.
//
// A value is visible from its definition to the end of its block, nested blocks included. It leaves a
// construct only as a result. So one walk in order meets every definition before its uses, and passes need no
// use lists.
//
// A front end makes the *whole* form, with functions, pointers and composite values. form.h names the forms
// that passes bring it to.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/source.h"
#include "ir/constant.h"
#include "ir/form.h"
#include "ir/op.h"
#include "ir/type.h"

namespace lanework::ir {

class Dump;
class Log;
struct Function;
struct Inst;
struct Value;

/// Where an instruction was written, and the call that it was inlined through, if any.
struct Origin {
  Span span;
  const Origin* call = nullptr;
};

/// A module-scope variable; in the lowered form, a function variable too.
struct Variable {
  uint32_t id = 0;
  std::string_view name;
  Space space = Space::Private;
  const Type* type = nullptr;  ///< After lowering, only its size is meaningful.
  bool writable = true;
  bool needs_zeroing = true;  ///< False for a workgroup variable that is never read before it is written.
  Span span;
  /// Of a private or constant variable, where the default is zero. A buffer that has one is provided by the
  /// runtime, and not by the caller.
  Constant initializer;
  uint32_t group = 0;
  uint32_t binding = 0;
  uint32_t slot = 0;  ///< A buffer's position among the kernel's buffers.
  /// Set if this buffer overlaps another and either is writable. It holds the lowest slot among the aliased
  /// buffers that start at this one's address.
  std::optional<uint32_t> alias;
  /// If not 0, a buffer's address and its size are both multiples of this many bytes.
  uint32_t alignment = 0;
  /// Set on a tile kernel's buffer if any two views of one shape are either the same or disjoint.
  bool is_partitioned = false;
  /// Set on a buffer of which each workgroup reads its own part several times over.
  bool is_reread = false;
  /// Set on the workgroup variable that tensor cores and asynchronous copies access by address.
  bool is_staging = false;
  /// Set on a buffer or a texture in which workgroups see each other's writes. Its accesses count as atomic.
  bool is_coherent = false;
  /// Set on a buffer of scalars or vectors that may be bound in a texel format.
  bool is_typed = false;
  /// Set on the buffer that `lower_textures` makes of a texture. The next slot has its descriptor.
  const Texture* texture = nullptr;
  bool is_descriptor = false;
  Value* pointer = nullptr;

  bool is_provided() const { return is_buffer() && initializer.type(); }
  bool is_buffer() const { return space == Space::Storage || space == Space::Uniform; }
  bool is_resource() const { return is_buffer() || space == Space::Handle; }
  /// Whether nothing changes it during a dispatch.
  bool is_invariant() const { return !writable && !alias; }
};

/// The `alias` of each buffer, by slot. It may be empty if none has one.
using Aliasing = std::vector<std::optional<uint32_t>>;

struct Value {
  enum class Kind : uint8_t { Constant, Result, Parameter, Global };

  Kind kind = Kind::Constant;
  uint32_t id = 0;  ///< Dense in the module, for side tables.
  const Type* type = nullptr;
  std::string_view name;         ///< From the source; often empty.
  Inst* def = nullptr;           ///< The defining instruction of a result, or the loop of a parameter.
  Variable* variable = nullptr;  ///< What a global points to.
  Constant constant;

  bool is_constant() const { return kind == Kind::Constant; }
  Scalar scalar() const { return type->scalar; }
  Bits bits() const { return constant.bits(); }
  /// The instruction that computes this value, if it has that operation.
  Inst* made_by(Op op) const;
};

using Values = std::vector<Value*>;

/// Instructions in execution order. The last, and no other, is a terminator.
struct Block {
  Values parameters;  ///< Only the body of a function or a loop has these.
  std::vector<Inst*> insts;

  Inst* terminator() const { return insts.back(); }
};

/// The address `variable + index * scale + displacement`, in bytes. The index is an operand: a u32, or an i32
/// after `split_displacements`. The sum does not wrap, and lies inside the variable whenever the access is in
/// bounds.
struct Place {
  Variable* variable = nullptr;
  uint32_t scale = 0;
  int64_t displacement = 0;

  bool operator==(const Place&) const = default;
};

/// A hint to a back end whose own compiler unrolls loops.
enum class Unrolling : uint8_t {
  Default,
  Disabled,
  Unrolled,  ///< Already unrolled, to issue loads ahead of their uses. That raises register pressure.
};

/// How an Update synchronises with other blocks, as in C++. It is a bit set.
enum class Ordering : uint8_t { Relaxed, Acquire, Release, AcquireRelease };

constexpr bool has(Ordering ordering, Ordering part) {
  return (static_cast<int>(ordering) & static_cast<int>(part)) != 0;
}

/// op.def says which operands and fields each operation has.
struct Inst {
  Op op = Op::Return;
  Input input = Input::LocalInvocationIndex;
  uint8_t axis = 0;            ///< The component of a lowered Input, or the axis of an operation on tiles.
  Op atomic = Op::AtomicLoad;  ///< What an Update does.
  Ordering ordering = Ordering::Relaxed;
  /// Set on a Read whose index is in bounds even in lanes that a divergent branch has masked off.
  bool is_safe_when_masked = false;
  /// Set on an Access whose index a dominating test has shown to be in bounds.
  bool is_in_bounds = false;
  /// Set on a Read or Write of four scalars that a gang keeps in memory order. Each of the four values then
  /// holds the complete 4-vectors of a quarter of the lanes.
  bool is_interleaved = false;
  bool is_tf32 = false;   ///< Set on an Mma whose f32 factors need only their upper 19 bits.
  bool is_async = false;  ///< Set on an Mma or a StageTile that is awaited later.
  Unrolling unrolling = Unrolling::Default;  ///< Only for loops.
  uint32_t id = 0;                           ///< Dense in the module, for side tables.
  Origin origin;
  Values operands;
  Values results;
  std::vector<Block> blocks;
  Inst* target = nullptr;
  Function* callee = nullptr;
  Place place;
  std::vector<std::vector<uint32_t>> cases;  ///< The selector values of each block of a switch but the last.

  bool is(Traits traits) const { return ir::is(op, traits); }
  Value* result() const { return results.front(); }
};

inline Inst* Value::made_by(Op op) const { return kind == Kind::Result && def->op == op ? def : nullptr; }

/// The type that an atomic works on.
inline const Type* type_of_atomic(const Inst& atomic) {
  return (atomic.results.empty() ? atomic.operands.back() : atomic.result())->type;
}

/// Returns how many bytes before its pointer an atomic's value starts. That is 4 if the pointer is to the
/// high word of a 64-bit value, and otherwise 0.
inline uint32_t bytes_before_pointer(const Inst& atomic) {
  return static_cast<uint32_t>(type_of_atomic(atomic)->size - atomic.operands[0]->type->element->size);
}

struct Function {
  std::string_view name;
  Span span;
  const Type* result = nullptr;  ///< Null if it returns nothing.
  Block body;
};

/// Whether the front end knows that all of a workgroup's invocations reach each barrier together.
enum class Barriers : uint8_t {
  MayDiverge,
  Uniform,
  ProvenUniform,  ///< Proved by WGSL's uniformity analysis.
};

/// One kernel: an entry point, with its overrides replaced by values, and all that it reaches. It owns every
/// node and frees them together, so nodes refer to each other by plain pointers.
class Module {
 public:
  explicit Module(std::shared_ptr<const Source> text) : source(std::move(text)) {}
  Module(Module&&) noexcept = default;
  Module& operator=(Module&&) noexcept = default;

  std::shared_ptr<const Source> source;
  TypeTable types;
  std::vector<Variable*> variables;
  /// Callees come before callers, so the entry point is last. It has no parameters.
  std::vector<Function*> functions;
  std::array<uint32_t, 3> workgroup_size{1, 1, 1};
  Span workgroup_size_span;
  Barriers barriers = Barriers::MayDiverge;
  Form form = form::kWhole;
  /// Shared by copies of the module. The first pass creates it if LANEWORK_DUMP_IR is set.
  std::shared_ptr<Dump> dump;
  /// Keeps alive the module from which a copy borrows its names and types.
  std::shared_ptr<const Module> original;
  /// What the kernel can write to its last buffer, or null if it neither prints nor asserts.
  std::shared_ptr<const Log> log;

  Function& entry() const { return *functions.back(); }
  uint32_t invocations() const { return workgroup_size[0] * workgroup_size[1] * workgroup_size[2]; }
  bool has_tiles() const { return (form & form::kTiles) != 0; }
  /// The buffers that a dispatch must be given, by slot. No pass changes them.
  const std::vector<Variable*>& buffers() const { return buffers_; }

  /// The buffers, and then the textures and samplers.
  std::vector<Variable*> resources() const;
  /// The variable that `is_staging`, or null.
  Variable* staging() const;

  /// Records which buffers alias. By default, passes assume that a read-only buffer never changes.
  void set_aliasing(const Aliasing& aliasing);

  /// Fills in the id, the pointer and a buffer's slot.
  Variable* add_variable(Variable variable);
  Function* add_function(std::string_view name, const Type* result, Span span);
  Value* add_parameter(Block& block, const Type* type, Inst* loop = nullptr);
  Value* add_result(Inst* inst, const Type* type);
  /// An instruction that is in no block yet.
  Inst* make_inst(Op op, Origin origin);
  /// Scalar constants are interned.
  Value* constant(const Constant& constant);
  Value* constant(Scalar scalar, Bits bits) { return constant(Constant(scalar, bits)); }

  /// Stores a copy that lives as long as the module. Every name must be stored this way, unless it is a view
  /// of the source text.
  std::string_view keep(std::string text) { return strings_.emplace_back(std::move(text)); }
  const Origin* keep(Origin origin) { return &origins_.emplace_back(origin); }

  uint32_t value_count() const { return static_cast<uint32_t>(values_.size()); }
  uint32_t inst_count() const { return static_cast<uint32_t>(insts_.size()); }
  uint32_t variable_count() const { return static_cast<uint32_t>(variables_.size()); }

 private:
  Value* make_value(Value::Kind kind, const Type* type);

  std::deque<Value> values_;
  std::deque<Inst> insts_;
  std::deque<Variable> variables_;
  std::deque<Function> functions_;
  std::deque<std::string> strings_;
  std::deque<Origin> origins_;
  std::vector<Variable*> buffers_;
  std::array<std::unordered_map<Bits, Value*>, kScalars.size()> scalars_;
};

/// Visits every instruction in order, a construct before its blocks.
template <typename Visit>
void walk(const Block& block, Visit&& visit) {
  for (Inst* inst : block.insts) {
    visit(*inst);
    for (const Block& inner : inst->blocks) walk(inner, visit);
  }
}

/// Maps values, instructions or variables to data, by id. It grows on demand, which invalidates references to
/// its entries.
template <typename Node, typename T>
class SideTable {
 public:
  T& operator[](const Node* node) {
    if (node->id >= entries_.size()) entries_.resize(node->id + 1);
    return entries_[node->id].value;
  }
  const T& operator[](const Node* node) const {
    return node->id < entries_.size() ? entries_[node->id].value : absent_;
  }

 private:
  struct Entry {  // Avoids the std::vector<bool> specialisation.
    T value{};
  };
  std::vector<Entry> entries_;
  T absent_{};
};

}  // namespace lanework::ir
