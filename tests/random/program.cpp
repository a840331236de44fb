// A program's shape, declarations and functions.
#include <algorithm>

#include "random/writer.h"

namespace lanework::random {
namespace {

/// The ids that every function can use, as parameters or as private variables. `wid` is always a parameter,
/// so that it stays uniform.
constexpr std::string_view kIds = "lane: u32, lid: vec3<u32>, gid: vec3<u32>, ";

Text pointer_type(const Place& place) {
  switch (place.space) {
    case Place::kFunction: return fill("ptr<function, #0>", {place.type->name});
    case Place::kPrivate: return fill("ptr<private, #0>", {place.type->name});
    case Place::kWorkgroup: return fill("ptr<workgroup, #0>", {place.type->name});
    case Place::kUniform: return fill("ptr<uniform, #0>", {place.type->name});
    default: return fill("ptr<storage, #0, #1>", {place.type->name, place.writable ? "read_write" : "read"});
  }
}

}  // namespace

Writer::Writer(uint64_t seed, const GeneratorOptions& options)
    : seed_(seed),
      dice_(seed),
      wild_(dice_.percent(65) && options.wild_indices),
      scalars_(kBool | kInts | (dice_.percent(75) ? kF32 : 0)),
      has_subgroups_(dice_.percent(20)),
      has_barriers_(dice_.percent(55)),
      has_private_ids_(dice_.percent(25)) {
  if ((scalars_ & kF32) != 0 && dice_.percent(30)) scalars_ |= kF16;
}

Text Writer::choose(std::initializer_list<Choice> choices) {
  uint32_t total = 0;
  for (const Choice& choice : choices) total += choice.weight;
  for (;;) {
    uint32_t drawn = dice_.below(total);
    const Choice* choice = choices.begin();
    for (; drawn >= choice->weight; ++choice) drawn -= choice->weight;
    if (Text text = choice->make(); !text.empty()) return text;
  }
}

Scalar Writer::any_scalar(uint8_t among) {
  for (;;) {
    const Scalar scalar = dice_.one_of({kBool, kI32, kI32, kU32, kU32, kU32, kF32, kF32, kF32, kF16, kF16});
    if ((scalar & among & scalars_) != 0) return scalar;
  }
}

const Type* Writer::plain_type(uint8_t among) {
  const Scalar scalar = any_scalar(among);
  return types_.vector(scalar, dice_.one_of({1, 1, 1, 1, 1, 2, 3, 4, 4}));
}

const Type* Writer::any_type(uint32_t most_scalars, bool for_buffer) {
  for (;;) {
    const Type* type = plain_type();
    const uint32_t kind = dice_.below(100);
    if (kind < 25 && !favourites_.empty()) {
      type = dice_.one_of(favourites_);
    } else if (kind < 32 && (scalars_ & kFloats) != 0) {
      const Scalar scalar = any_scalar(kFloats);
      const uint32_t columns = dice_.between(2, 4);
      type = types_.matrix(scalar, columns, dice_.between(2, 4));
    }
    if (type->scalars <= most_scalars && !(for_buffer && type->contains(bool_))) return type;
  }
}

void Writer::choose_shape() {
  const uint32_t kind = dice_.below(100);
  if (kind < 35) {
    size_[0] = dice_.one_of({1, 2, 4, 8, 16, 32, 32, 64, 64, 128, 256});
  } else if (kind < 55) {
    size_[0] = dice_.between(1, dice_.one_of({20, 70, 256}));
  } else {
    do {
      for (uint32_t& side : size_) side = dice_.one_of({1, 2, 2, 3, 4, 4, 5, 7, 8, 8, 12, 16, 16, 32});
      if (kind < 85) size_[2] = 1;
    } while (invocations() > 256);
  }
  for (uint32_t& count : groups_) count = dice_.one_of({1, 1, 2, 3});
  if (invocations() <= 8 && dice_.percent(50)) groups_[0] = dice_.between(4, 37);
}

void Writer::declare_structs() {
  for (uint32_t i = dice_.between(1, 4); i > 0; --i) {
    if (dice_.percent(60)) {
      const Type* element = any_type(16);
      const uint32_t count =
          element->scalars <= 2 && dice_.percent(20) ? dice_.between(17, 90) : dice_.between(1, 6);
      favourites_.push_back(types_.array(element, count));
      continue;
    }
    const Text name = fresh("S");
    std::vector<const Type*> members;
    Text text;
    for (uint32_t m = 0, count = dice_.between(1, 4); m < count; ++m) {
      members.push_back(any_type(24));
      const char* layout = dice_.percent(12)                             ? "@align(32) "
                           : members[m]->is_plain() && dice_.percent(12) ? "@size(20) "
                                                                         : "";
      text += fill("#0m#1: #2,\n", {layout, m, members[m]->name});
    }
    declarations_ += removable(fill("struct #0 {\n#1}\n", {name, text}));
    favourites_.push_back(types_.structure(name, members));
  }
}

void Writer::declare_buffer(const Text& name, const Text& access, const Text& type, uint32_t elements,
                            const Text& comment) {
  declarations_ += removable(fill(
      "@group(0) @binding(#0) var<#1> #2: #3;#4\n",
      {bindings_++, access, name, type, elements == 0 ? "" : fill(" // length #0#1", {elements, comment})}));
}

void Writer::declare_inputs() {
  declare_buffer("sizes", "uniform", "array<vec4<u32>, 2>", 0);
  for (uint32_t i = dice_.between(2, 4); i > 0; --i) {
    const Text name = fresh("in");
    const Type* element = i == 1 ? u32_ : any_type(24, true);
    const uint32_t length = dice_.between(1, dice_.one_of({12U, 70U, 2 * invocations() + 8, 1200U}));
    Place place{.text = name, .type = types_.array(element, length), .space = Place::kStorage};
    const uint32_t kind = dice_.below(100);
    if (kind < 15 && length <= 70) {
      place.space = Place::kUniform;
      declare_buffer(name, "uniform", place.type->name, 0);
    } else if (kind < 30) {
      declare_buffer(name, "storage", place.type->name, 0);
    } else if (kind < 45) {
      const Type* head = any_type(24, true);
      const Text record = fresh("R");
      declarations_ += removable(
          fill("struct #0 {\nhead: #1,\nrest: array<#2>,\n}\n", {record, head->name, element->name}));
      declare_buffer(name, "storage", record, length);
      scope_.push_back({.text = name + ".head", .type = head, .space = Place::kStorage});
      place.text += ".rest";
      place.is_runtime_array = true;
    } else {
      declare_buffer(name, "storage", fill("array<#0>", {element->name}), length);
      place.is_runtime_array = true;
    }
    scope_.push_back(place);
  }
}

void Writer::declare_privates() {
  declarations_ += removable("var<private> trace: u32;\n");
  if (has_private_ids_)
    declarations_ += "var<private> lane: u32;\nvar<private> lid: vec3<u32>;\nvar<private> gid: vec3<u32>;\n";
  for (uint32_t i = dice_.below(4); i > 0; --i) {
    const Place place{.text = fresh("p"),
                      .type = any_type(100),
                      .space = Place::kPrivate,
                      .writable = true,
                      .passable = dice_.percent(40)};
    declarations_ +=
        removable(fill("var<private> #0: #1#2;\n",
                       {place.text, place.type->name, dice_.percent(50) ? " = " + literal(place.type) : ""}));
    (place.passable ? entry_only_ : scope_).push_back(place);
  }
  for (uint32_t i = dice_.below(3); i > 0; --i) {
    const Type* element = any_type(8);
    const uint32_t length =
        element->scalars == 1 ? dice_.one_of({2, 4, 7, 8, 16, 17, 32, 100}) : dice_.between(2, 6);
    const Place table{.text = fresh("table"), .type = types_.array(element, length), .space = Place::kTable};
    declarations_ += removable(fill("const #0 = #1;\n", {table.text, literal(table.type)}));
    scope_.push_back(table);
  }
}

Text Writer::digest(const Text& value, const Type* type) {
  if (type == u32_) return value;
  if (type->kind == Type::kScalar && (type->scalar & kFloats) == 0) return fill("u32(#0)", {value});
  if (!digests_.contains(type)) {
    Text body;
    if (type->kind == Type::kScalar) {
      body = "return select(bitcast<u32>(f32(v)), 1u, v != v);\n";
    } else if (type->kind == Type::kArray) {
      body = fill("var h = 0u;\nfor (var i = 0; i < #0; i++) {\nh = h * 33u + #1;\n}\nreturn h;\n",
                  {type->count, digest("v[i]", type->element)});
    } else {
      for (uint32_t i = 0; i < type->count; ++i) {
        const Text part = fill(type->kind == Type::kStruct ? "v.m#0" : "v[#0]", {i});
        body += fill("#0#1 * #2u", {i == 0 ? "return " : " + ", digest(part, type->part(i)), 2 * i * i + 1});
      }
      body += ";\n";
    }
    const Text& name = digests_[type] = fresh("digest");
    declarations_ += removable(fill("fn #0(v: #1) -> u32 {\n#2}\n", {name, type->name, body}));
  }
  return fill("#0(#1)", {digests_[type], value});
}

Text Writer::function_body(bool has_barriers, uint32_t size) {
  const size_t first = scope_.size();
  const bool is_entry = helper_ == nullptr;
  statements_left_ = static_cast<int>(size);
  calls_left_ = is_entry ? 4 : 2;
  work_ = 0;
  Text body;
  if (has_barriers) {
    // Nothing comes before an entry point's first phase, so that needs no barrier.
    context_ = {};
    if (is_entry) body += phase_body(dice_.below(4));
    context_.may_return = true;
    body += uniform_statements(dice_.between(1, 2 + size / 8));
    if (dice_.percent(70)) body += removable_whole(barrier() + phase_body(dice_.between(1, 4)));
  } else {
    context_ = {.may_return = true};
    body += is_entry ? phase_body(size / 2) : statements(size / 2);
  }
  body += observe_from(first);
  return body + return_statement();
}

Place Writer::pointer_parameter() {
  std::vector<Place> pointees{{.type = any_type(100), .space = Place::kFunction, .writable = true}};
  for (const Place& place : entry_only_) pointees.push_back(place);
  for (const Place& place : scope_) {
    if (place.space >= Place::kUniform && place.type->kind == Type::kArray)
      pointees.push_back({.type = place.type->element, .space = place.space});
  }
  for (const SharedArray& array : shared_) {
    if (array.is_tile && array.element->kind != Type::kAtomic) pointees.push_back(element(array, "0"));
  }
  return dice_.percent(40) ? pointees[0] : dice_.one_of(pointees);
}

void Writer::declare_helper() {
  Helper helper{.name = fresh("helper"), .has_barriers = has_barriers_ && dice_.percent(40)};
  const size_t first = scope_.size();
  Text parameters = Text(has_private_ids_ ? "" : kIds) + "wid: vec3<u32>";
  for (uint32_t i = dice_.below(3); i > 0; --i) {
    const Place& parameter = scope_.emplace_back(Place{.text = fresh("a"), .type = any_type(100)});
    helper.parameters.push_back(parameter.type);
    parameters += fill(", #0: #1", {parameter.text, parameter.type->name});
  }
  if (dice_.percent(55)) helper.pointer = pointer_parameter();
  // A pointer into a tile is valid for one phase only.
  if (helper.has_barriers && helper.pointer && helper.pointer->space != Place::kFunction)
    helper.pointer.reset();
  if (helper.pointer) {
    helper.pointer->text = "(*pointer)";
    scope_.push_back(*helper.pointer);
    parameters += ", pointer: " + pointer_type(*helper.pointer);
  }
  if (dice_.percent(75)) helper.result = dice_.percent(40) ? u32_ : any_type(100);

  helper_ = &helper;
  const Text body = function_body(helper.has_barriers, dice_.between(2, 10));
  helper_ = nullptr;
  helper.work = work_;
  scope_.resize(first);
  declarations_ += removable_whole(
      fill("fn #0(#1)#2 {\n#3}\n",
           {helper.name, parameters, helper.result != nullptr ? " -> " + helper.result->name : "", body}));
  helpers_.push_back(helper);
}

Text Writer::entry_point() {
  const Text prefix = has_private_ids_ ? "own_" : "";
  Text parameters = fill(
      "@builtin(local_invocation_index) #0lane: u32, @builtin(local_invocation_id) #0lid: vec3<u32>,\n"
      "    @builtin(global_invocation_id) #0gid: vec3<u32>, @builtin(workgroup_id) wid: vec3<u32>",
      {prefix});
  const auto add_input = [&](const char* builtin, const char* type, Place place) {
    parameters += removable(fill(",\n    @builtin(#0) #0: #1", {builtin, type}));
    place.text = builtin + place.text;
    place.type = u32_;
    scope_.push_back(place);
  };
  if (dice_.percent(30))
    add_input("num_workgroups", "vec3<u32>", {.text = dice_.one_of({".x", ".y", ".z"}), .uniform = true});
  if (dice_.percent(15)) add_input("workgroup_index", "u32", {.uniform = true});
  if (dice_.percent(15)) add_input("global_invocation_index", "u32", {.affine = true});
  for (const char* builtin : {"subgroup_invocation_id", "subgroup_size", "subgroup_id", "num_subgroups"}) {
    if (has_subgroups_ && dice_.percent(50)) add_input(builtin, "u32", {.affine = true});
  }
  scope_.insert(scope_.end(), entry_only_.begin(), entry_only_.end());
  return fill("@compute @workgroup_size(#0, #1, #2)\nfn main(#3) {\n#4#5}\n",
              {size_[0], size_[1], size_[2], parameters,
               has_private_ids_ ? "lane = own_lane;\nlid = own_lid;\ngid = own_gid;\n" : "",
               function_body(has_barriers_, dice_.between(6, 36))});
}

Text Writer::program() {
  choose_shape();
  const Text header =
      fill("// seed #0\n// workgroups #1 #2 #3\n// subgroup_size #4\n#5#6",
           {seed_, groups_[0], groups_[1], groups_[2],
            has_subgroups_ ? dice_.one_of({4, 8, 16, 32, 32, 32, 64, 128}) : 32,
            (scalars_ & kF16) != 0 ? removable("enable f16;\n") : "",
            has_subgroups_ ? removable("enable subgroups;\ndiagnostic(off, subgroup_uniformity);\n") : ""});
  declare_structs();
  declare_inputs();
  declare_shared();
  declare_privates();
  for (uint32_t i = dice_.below(4); i > 0; --i) declare_helper();
  const Text entry = entry_point();
  return header + declarations_ + entry;
}

Text generate(uint64_t seed, const GeneratorOptions& options) { return Writer(seed, options).program(); }

}  // namespace lanework::random
