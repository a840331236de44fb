#include "back/llvm/code.h"

#include "ir/op.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace lanework::llvm {
namespace {

template <typename Range, typename Spell>
std::string list(const Range& range, Spell spell) {
  std::string text;
  for (const auto& item : range) text += (text.empty() ? "" : ", ") + spell(item);
  return text;
}

/// Memory is only known to be aligned to its scalar type, and to four bytes at most.
uint32_t alignment(Ty type) { return std::min(std::bit_ceil(type.scalar().bytes()), 4U); }

}  // namespace

Ty Ty::of(Scalar scalar) {
  if (scalar == Scalar::Bool) return kI1;
  // A non-native float is an integer to LLVM: after lowering, only its bits are used.
  return {is_float(scalar) && contains(ir::kNative, scalar) ? Float : Int, bits_in(scalar)};
}

std::string Ty::text() const {
  if (lanes != 0) return fmt::format("<{} x {}>", lanes, scalar().text());
  if (kind == Float) return bits == 16 ? "half" : bits == 32 ? "float" : "double";
  return kind == Int ? fmt::format("i{}", bits) : kind == Pointer ? "ptr" : "void";
}

std::string Ty::suffix() const {
  if (lanes != 0) return fmt::format("v{}{}", lanes, scalar().suffix());
  return kind == Pointer ? "p0" : fmt::format("{}{}", kind == Float ? 'f' : 'i', bits);
}

Val constant(Ty type, int64_t bits) {
  if (type.lanes != 0) return {type, fmt::format("splat ({})", constant(type.scalar(), bits).typed())};
  if (type == kI1) return {type, bits != 0 ? "true" : "false"};
  if (type.kind == Ty::Float)
    return {type,
            fmt::format("bitcast ({} to {})", constant(Ty::integer(type.bits), bits).typed(), type.text())};
  const uint32_t unused = 64 - std::min(type.bits, 64U);
  return {type, std::to_string(bits << unused >> unused)};
}

Val constant_vector(Ty element, const std::vector<int64_t>& values) {
  return {element.times(values.size()),
          "<" + list(values, [&](int64_t value) { return constant(element, value).typed(); }) + ">"};
}

std::string array_of(std::span<const std::byte> bytes) {
  std::string text = fmt::format("[{} x i8] c\"", bytes.size());
  for (const std::byte byte : bytes) text += fmt::format("\\{:02X}", static_cast<unsigned>(byte));
  return text + '"';
}

Code::Code(bool has_fma) : has_fma_(has_fma), pieces_(2) {}

void Code::append(std::string_view text) { pieces_[current_].append("  ").append(text) += '\n'; }

Val Code::define(Ty type, std::string_view text) {
  stack_bound_ += 2 * std::max(type.bytes(), 4 * type.lanes) + 16;
  Val result{type, fmt::format("%v{}", ++last_name_)};
  line("{} = {}", result.name, text);
  return result;
}

Val Code::binary(std::string_view op, const Val& a, const Val& b) {
  return value(a.type, "{} {}, {}", op, a.typed(), b.name);
}

Val Code::compare(std::string_view predicate, const Val& a, const Val& b) {
  return value(a.type.with(kI1), "{}cmp {} {}, {}", a.type.kind == Ty::Float ? 'f' : 'i', predicate,
               a.typed(), b.name);
}

Val Code::both(const Val& a, const Val& b) { return a.is_true() ? b : b.is_true() ? a : binary("and", a, b); }

Val Code::blend(const Val& signs, const Val& if_true, const Val& if_false) {
  constexpr uint32_t kLanes = 8;
  if (if_true.type.bits != 32 || signs.type.lanes < kLanes)
    return select(compare("slt", signs, 0), if_true, if_false);
  Vals pieces;
  for (uint32_t first = 0; first < signs.type.lanes; first += kLanes) {
    const auto piece = [&](const Val& whole) {
      return cast("bitcast", pick(whole, kLanes, first), kF32.times(kLanes));
    };
    pieces.push_back(call(kF32.times(kLanes), "llvm.x86.avx.blendv.ps.256",
                          {piece(if_false), piece(if_true), piece(signs)}));
  }
  return cast("bitcast", concatenate(std::move(pieces)), if_true.type);
}

Val Code::select(const Val& condition, const Val& if_true, const Val& if_false) {
  if (condition.type.bits == 32) return blend(condition, if_true, if_false);
  if (condition.is_true()) return if_true;
  return value(if_true.type, "select {}, {}, {}", condition.typed(), if_true.typed(), if_false.typed());
}

Val Code::cast(std::string_view op, const Val& a, Ty to) {
  return a.type == to ? a : value(to, "{} {} to {}", op, a.typed(), to.text());
}

Val Code::call(Ty result, std::string_view function, const Vals& arguments) {
  calls_library_ |= !function.starts_with("llvm.");
  add_global(fmt::format("declare {} @{}({})", result.text(), function,
                         list(arguments, [](const Val& a) { return a.type.text(); })));
  const std::string text = fmt::format("call {} @{}({})", result.text(), function,
                                       list(arguments, [](const Val& a) { return a.typed(); }));
  if (result.kind != Ty::Void) return define(result, text);
  append(text);
  return {};
}

Val Code::assemble(Ty result, std::string_view text, std::string_view constraints, const Vals& operands,
                   std::string_view memory) {
  const std::string call =
      fmt::format(R"(call {} asm "{}", "{}"({}) nounwind willreturn memory({}))", result.text(), text,
                  constraints, list(operands, [](const Val& a) { return a.typed(); }), memory);
  if (result.kind != Ty::Void) return define(result, call);
  append(call);
  return {};
}

Val Code::intrinsic(std::string_view name, const Vals& arguments) {
  return call(arguments[0].type, fmt::format("llvm.{}.{}", name, arguments[0].type.suffix()), arguments);
}

Val Code::opaque(const Val& vector) {
  const Val floats = cast("bitcast", vector, kF32.times(vector.type.bytes() / 4));
  return cast("bitcast", intrinsic("arithmetic.fence", {floats}), vector.type);
}

Val Code::splat(const Val& scalar, uint32_t lanes) {
  if (scalar.type.lanes != 0) return scalar;
  if (scalar.is_constant()) return {scalar.type.times(lanes), fmt::format("splat ({})", scalar.typed())};
  const Ty type = scalar.type.times(lanes);
  const Val first = value(type, "insertelement {} poison, {}, i32 0", type.text(), scalar.typed());
  return value(type, "shufflevector {}, {} poison, {} zeroinitializer", first.typed(), type.text(),
               type.with(kI32).text());
}

Val Code::extract(const Val& vector, const Val& lane) {
  return value(vector.type.scalar(), "extractelement {}, {}", vector.typed(), lane.typed());
}

Val Code::insert(const Val& vector, const Val& scalar, uint32_t lane) {
  return value(vector.type, "insertelement {}, {}, i32 {}", vector.typed(), scalar.typed(), lane);
}

Val Code::shuffle(const Val& a, const Val& b, const std::vector<int>& lanes) {
  const Ty type = a.type.times(lanes.size());
  return value(type, "shufflevector {}, {} {}, {} <{}>", a.typed(), a.type.text(), b ? b.name : "poison",
               type.with(kI32).text(),
               list(lanes, [](int lane) { return lane < 0 ? "i32 poison" : "i32 " + std::to_string(lane); }));
}

Val Code::pick(const Val& vector, uint32_t count, uint32_t first, uint32_t step) {
  if (count == vector.type.lanes) return vector;
  std::vector<int> lanes(count);
  for (uint32_t i = 0; i < count; ++i) lanes[i] = static_cast<int>(first + i * step);
  return shuffle(vector, {}, lanes);
}

Val Code::concatenate(Vals vectors) {
  for (size_t count = vectors.size(); count > 1; count /= 2) {
    std::vector<int> all(2 * vectors[0].type.lanes);
    std::iota(all.begin(), all.end(), 0);
    for (size_t i = 0; i < count / 2; ++i) vectors[i] = shuffle(vectors[2 * i], vectors[2 * i + 1], all);
  }
  return vectors[0];
}

Val Code::offset(const Val& pointer, const Val& bytes) {
  return value(kPtr, "getelementptr i8, {}, {}", pointer.typed(), bytes.typed());
}

Val Code::load(Ty type, const Val& pointer) {
  // Claim at most two-byte alignment, since a pair of 16-bit scalars is loaded as a word at any even address.
  return value(type, "load {}, {}, align {}", type.text(), pointer.typed(), std::min(alignment(type), 2U));
}

void Code::store(const Val& value, const Val& pointer) {
  line("store {}, {}, align {}", value.typed(), pointer.typed(), alignment(value.type));
}

Val Code::gather(Ty element, const Val& pointers) {
  const Ty type = pointers.type.with(element);
  return call(type, fmt::format("llvm.masked.gather.{}.{}", type.suffix(), pointers.type.suffix()),
              {pointers, constant(kI32, element.bytes()), ones(type.with(kI1)), {type, "poison"}});
}

Val Code::variable(Ty type) {
  Vals& free = free_variables_[type];
  if (free.empty()) return allocate(type);
  Val pointer = std::move(free.back());
  free.pop_back();
  return pointer;
}

Val Code::allocate(Ty type) {
  Val pointer;
  stack_bound_ += type.bytes();
  at(0, [&] { pointer = value(kPtr, "alloca {}, align 16", type.text()); });
  return pointer;
}

Val Code::take(Ty type, const Val& variable) {
  free_variables_[type].push_back(variable);
  return load(type, variable);
}

Val Code::spill_area(Ty type, uint32_t role) {
  Val& area = spill_areas_[{type, role}];
  if (!area) area = allocate(type);
  return area;
}

void Code::start(const Label& label) { pieces_[current_] += label + ":\n"; }

void Code::branch(const Val& condition, const Label& if_true, const Label& if_false, Odds odds) {
  line("br {}, label %{}, label %{}{}", condition.typed(), if_true, if_false,
       odds == Odds::Likely ? ", !prof !0" : "");
}

void Code::require(const Val& condition, const Label& otherwise, Odds odds) {
  const Label next = label();
  branch(condition, next, otherwise, odds);
  start(next);
}

Vals Code::choose(const Val& condition, const std::function<Vals()>& likely,
                  const std::function<Vals()>& unlikely, Odds odds) {
  if (condition.is_true()) return likely();
  const Label otherwise = label();
  const Label end = label();
  Vals variables;
  const auto finish_side = [&](const Vals& values) {
    for (size_t i = 0; i < values.size(); ++i) {
      if (i == variables.size()) variables.push_back(variable(values[i].type));
      store(values[i], variables[i]);
    }
    jump(end);
  };
  require(condition, otherwise, odds);
  Vals values = likely();
  finish_side(values);
  start(otherwise);
  finish_side(unlikely());
  start(end);
  for (size_t i = 0; i < values.size(); ++i) values[i] = take(values[i].type, variables[i]);
  return values;
}

void Code::for_each_bit(const Val& bits, const std::function<void(const Val&)>& body) {
  const Val remaining = variable(bits.type);
  const Label top = label();
  const Label end = label();
  store(bits, remaining);
  jump(top);
  start(top);
  const Val now = load(bits.type, remaining);
  require(compare("ne", now, 0), end);
  const Val position = intrinsic("cttz", {now, ones(kI1)});
  body(cast(bits.type.bits < 64 ? "zext" : "trunc", position, kI64));
  store(binary("and", now, binary("add", now, -1)), remaining);
  jump(top);
  start(end);
}

Code::Point Code::point() {
  pieces_.resize(pieces_.size() + 2);
  current_ = pieces_.size() - 1;
  return current_ - 1;
}

void Code::at(Point point, const Body& body) {
  const Point resume = std::exchange(current_, point);
  body();
  current_ = resume;
}

void Code::call_helper(const std::string& name, const Vals& arguments,
                       const std::function<void(Code&, const Vals&)>& body) {
  const auto typed = [](const Val& value) { return value.typed(); };
  if (helpers_.insert(name).second) {
    Vals parameters;
    for (const Val& argument : arguments)
      parameters.push_back({argument.type, fmt::format("%p{}", parameters.size())});
    Code helper;
    body(helper, parameters);
    helper.line("ret void");
    add_function(std::move(helper),
                 fmt::format("define private preserve_mostcc void @{}({}) noinline nounwind argmemonly", name,
                             list(parameters, typed)));
  }
  line("call preserve_mostcc void @{}({})", name, list(arguments, typed));
}

void Code::add_function(Code body, std::string_view header) {
  globals_.merge(body.globals_);
  add_global(body.function(header));
}

std::string Code::function(std::string_view header) const {
  std::string text = fmt::format("{} {{\n", header);
  for (const std::string& piece : pieces_) text += piece;
  return text + "}\n";
}

std::string Code::finish(std::string_view header) const {
  std::string text = function(header);
  for (const std::string& global : globals_) text += global + '\n';
  return text + "!0 = !{!\"branch_weights\", i32 1000, i32 1}\n";
}

}  // namespace lanework::llvm
