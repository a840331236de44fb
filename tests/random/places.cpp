// Shared arrays, and the choice of a place to read or write.
#include <algorithm>

#include "random/writer.h"

namespace lanework::random {
namespace {

bool is_atomic(const SharedArray& array) { return array.element->kind == Type::kAtomic; }

}  // namespace

void Writer::declare_shared() {
  declarations_ += removable(
      "fn in_slice(first: u32, index: u32, count: u32) -> u32 {\nreturn select(~0u, first + index, index < "
      "count);\n}\n");
  declarations_ += removable("fn less(a: u32, b: u32) -> u32 {\nreturn a - b;\n}\n");
  declare_buffer("traces", "storage, read_write", "array<u32>", workgroups() * invocations());
  for (uint32_t i = dice_.between(1, 3); i > 0; --i) declare_output();
  for (uint32_t i = has_barriers_ ? dice_.between(1, 3) : dice_.below(2); i > 0; --i) declare_tile();
}

void Writer::declare_output() {
  SharedArray output{.name = fresh("out"), .space = Place::kStorage};
  output.element =
      dice_.percent(20) ? types_.atomic(any_scalar(kInts)) : any_type(view_dice_.percent(20) ? 80 : 24, true);
  if (is_atomic(output) && dice_.percent(60)) {
    output.update = dice_.one_of({"atomicAdd", "atomicAdd", "atomicSub", "atomicMin", "atomicMax",
                                  "atomicAnd", "atomicOr", "atomicXor"});
    output.length = dice_.between(1, 40);
  } else {
    const Identity identity = global_identity();
    output.ownership = ownership(identity, dice_.one_of({1, 1, 2, 3, 4, 4, 8}), wild_);
    output.length = output.ownership->extent;
    if (wild_ && dice_.percent(70)) output.length -= dice_.below(std::min(output.length, 24U));
  }
  if (dice_.percent(20)) {
    declare_buffer(output.name, "storage, read_write", types_.array(output.element, output.length)->name, 0);
  } else {
    declare_buffer(output.name, "storage, read_write", fill("array<#0>", {output.element->name}),
                   output.length);
  }
  declare_view(output, output.length);
  shared_.push_back(output);
}

void Writer::declare_view(SharedArray& array, uint32_t length) {
  if (is_atomic(array) || !view_dice_.percent(25)) return;
  array.view = array.name + "_view";
  array.view_start = wild_ && length > 16 && view_dice_.percent(30) ? 16 : 0;
  array.is_view_writable = view_dice_.percent(30);
  declare_buffer(array.view, array.is_view_writable ? "storage, read_write" : "storage",
                 fill("array<#0>", {array.element->name}), length,
                 fill(" // view #0 #1", {array.name, array.view_start}));
}

/// Randomly redirects an access through the array's view. `place` must be a whole element.
Place Writer::perhaps_through_view(Place place, const SharedArray& array, bool is_only_read) {
  if (array.view.empty() || !(is_only_read || array.is_view_writable) || !view_dice_.percent(60))
    return place;
  const Text index = place.text.substr(array.name.size() + 1, place.text.size() - array.name.size() - 2);
  // An index before the view's start wraps around, and so is out of bounds.
  place.text = fill(array.view_start == 0 ? "#0[#1]" : "#0[less(u32(#1), #2u)]",
                    {array.view, index, array.view_start});
  place.writable &= array.is_view_writable;
  return place;
}

void Writer::declare_tile() {
  constexpr uint32_t kMostScalars = 2400;
  SharedArray tile{.name = fresh("tile"), .is_tile = true};
  const bool in_buffer = dice_.percent(20);
  tile.length = invocations() * dice_.one_of({1, 1, 2, 4}) + dice_.one_of({0, 0, 1, 7, 80});
  // Padding can make a struct many times larger than its scalars.
  const uint32_t most_scalars = std::max(1U, kMostScalars / tile.length);
  do {
    tile.element = any_type(most_scalars, in_buffer);
  } while (tile.length > 40 && (tile.element->kind & (Type::kArray | Type::kStruct)) != 0 &&
           tile.element->scalars * 8 > most_scalars);
  if (dice_.percent(15)) tile.element = types_.atomic(any_scalar(kInts));
  if (in_buffer) {
    tile.space = Place::kStorage;
    tile.slice = fill("#0 * #1u", {workgroup_number(), tile.length});
    declare_buffer(tile.name, "storage, read_write", fill("array<#0>", {tile.element->name}),
                   tile.length * workgroups());
    declare_view(tile, tile.length * workgroups());
  } else {
    declarations_ += removable(
        fill("var<workgroup> #0: #1;\n", {tile.name, types_.array(tile.element, tile.length)->name}));
  }
  shared_.push_back(tile);
}

Place Writer::element(const SharedArray& array, const Text& index) const {
  // An index past a slice would reach another workgroup's, so it is sent past the whole buffer.
  const Text text =
      array.slice.empty() ? fill("#0[#1]", {array.name, index})
      : wild_ ? fill("#0[in_slice(#1, u32(#2), #3u)]", {array.name, array.slice, index, array.length})
              : fill("#0[#1 + u32(#2)]", {array.name, array.slice, index});
  return {
      .text = text, .type = array.element, .space = array.space, .writable = true, .passable = array.is_tile};
}

Place Writer::own_element(const SharedArray& array) {
  const uint32_t slots = array.ownership->slots;
  const Text slot = slots == 1 || dice_.percent(60)
                        ? Text(std::to_string(dice_.below(slots)))
                        : bounded(dice_.percent(60) ? uniform() : affine(kU32, 1), kU32, slots);
  return element(array, fill(array.ownership->pattern, {slot}));
}

const SharedArray* Writer::shared_array(const std::function<bool(const SharedArray&)>& wanted) {
  std::vector<const SharedArray*> fitting;
  for (const SharedArray& array : shared_) {
    if (wanted(array)) fitting.push_back(&array);
  }
  return fitting.empty() ? nullptr : dice_.one_of(fitting);
}

std::optional<Place> Writer::root(const Filter& wanted, uint32_t depth) {
  const auto shape_of = [&](const SharedArray& array) {
    Place place = element(array, "0");
    place.writable = array.ownership.has_value();
    place.passable &= place.writable;
    return place;
  };
  const SharedArray* array = shared_array([&](const SharedArray& candidate) {
    return (candidate.readable || candidate.ownership) && !is_atomic(candidate) &&
           wanted(shape_of(candidate));
  });
  std::vector<const Place*> fitting;
  for (const Place& place : scope_) {
    if (wanted(place)) fitting.push_back(&place);
  }
  if (array != nullptr && (fitting.empty() || dice_.percent(array->is_tile ? 45 : 25))) {
    Place place = shape_of(*array);
    place.text = (array->ownership ? own_element(*array) : element(*array, index(array->length, depth))).text;
    return perhaps_through_view(place, *array, /*is_only_read=*/wanted({.type = place.type}));
  }
  if (fitting.empty()) return std::nullopt;
  return *dice_.one_of(fitting);
}

Place Writer::part(Place place, uint32_t member, uint32_t depth) {
  const Type* whole = place.type;
  if (whole->kind == Type::kStruct) {
    place.text += fill(".m#0", {member});
  } else if (place.is_runtime_array && dice_.percent(10)) {
    place.text +=
        fill(wild_ ? "[arrayLength(&#0) - #1]" : "[#1 % arrayLength(&#0)]", {place.text, affine(kU32, 1)});
  } else {
    place.text += fill("[#0]", {index(whole->count, depth, place.space != Place::kTable)});
  }
  if (place.space == Place::kTable) place.space = Place::kValue;
  place.type = whole->part(member);
  place.is_component = whole->kind == Type::kVector;
  place.is_runtime_array = false;
  return place;
}

std::optional<Place> Writer::place_of(const Type* type, uint32_t depth, const Filter& wanted) {
  std::optional<Place> place = root(
      [&](const Place& candidate) {
        const bool needs_index = candidate.is_runtime_array || candidate.space == Place::kTable;
        return (needs_index ? candidate.type->element : candidate.type)->contains(type) &&
               (!wanted || wanted(candidate));
      },
      depth);
  while (place && place->type != type) {
    const uint32_t member = dice_.below(place->type->count);
    if (place->type->part(member)->contains(type)) place = part(*place, member, depth);
  }
  return place;
}

Place Writer::any_part(Place place) {
  const auto must_go_on = [&] {
    return place.is_runtime_array || place.space == Place::kTable || place.type->scalars > 200;
  };
  while (place.type->kind != Type::kScalar &&
         (must_go_on() || dice_.percent(place.type->is_plain() ? 25 : 70))) {
    place = part(place, dice_.below(place.type->count), 1);
  }
  return place;
}

Text Writer::atomic_statement() {
  const SharedArray* array = shared_array([](const SharedArray& candidate) {
    return is_atomic(candidate) && (candidate.readable || candidate.ownership || !candidate.update.empty());
  });
  if (array == nullptr) return {};
  const Type* type = types_.scalar(array->element->scalar);
  if (!array->ownership) {
    const Text place = element(*array, index(array->length, 2)).text;
    return array->readable ? observe(fill("atomicLoad(&#0)", {place}), type)
                           : fill("#0(&#1, #2);\n", {array->update, place, expression(type)});
  }
  const Text place = own_element(*array).text;
  if (dice_.percent(15)) return fill("atomicStore(&#0, #1);\n", {place, expression(type)});
  if (dice_.percent(25)) {
    return fill("{\nlet r = atomicCompareExchangeWeak(&#0, select(atomicLoad(&#0), #1, #2), #3);\n#4#5}\n",
                {place, expression(type), condition(), expression(type), observe("r.old_value", type),
                 observe("r.exchanged", bool_)});
  }
  return observe(
      fill("atomic#0(&#1, #2)", {dice_.one_of({"Add", "Sub", "Min", "Max", "And", "Or", "Xor", "Exchange"}),
                                 place, expression(type)}),
      type);
}

Text Writer::neighbouring_loads() {
  std::vector<SharedArray> arrays;
  for (const SharedArray& array : shared_) {
    if (array.readable && !is_atomic(array)) arrays.insert(arrays.end(), 3, array);
  }
  for (const Place& place : scope_) {
    if (place.space >= Place::kUniform && place.type->kind == Type::kArray) {
      arrays.push_back({.name = place.text, .element = place.type->element, .length = place.type->count});
    }
  }
  const SharedArray array = dice_.one_of(arrays);
  const uint32_t count = dice_.one_of({2, 3, 4, 4, 8});
  const uint32_t step = dice_.one_of({1, 1, 1, 2});
  if (array.element->scalars > 4 || array.length <= count * step) return {};
  const Text base = fresh("base");
  const Text first = dice_.percent(50) && wild_
                         ? fill("#0 * #1", {affine(dice_.one_of({kU32, kI32}), dice_.below(2)), count * step})
                         : index(array.length - count * step, 1);
  Text loads;
  for (uint32_t i = 0; i < count; ++i)
    loads += removable(observe(element(array, fill("#0 + #1", {base, i * step})).text, array.element));
  return fill("let #0 = #1;\n#2", {base, first, loads});
}

Text Writer::neighbouring_stores() {
  const SharedArray* array =
      shared_array([](const SharedArray& candidate) { return candidate.ownership && !is_atomic(candidate); });
  if (array == nullptr) return {};
  const Ownership& owned = *array->ownership;
  const auto store = [&](const Text& slot) {
    const Place place = element(*array, fill(owned.pattern, {slot}));
    const Text read =
        array->view.empty() ? "" : observe(perhaps_through_view(place, *array, true).text, array->element);
    return fill("#0#1 = #2;\n", {read, place.text, expression(array->element, 1)});
  };
  if (dice_.percent(40)) {
    const Text counter = fresh("k");
    return fill("for (var #0 = 0u; #0 < #1u; #0++) {\n#2}\n",
                {counter, owned.slots, scoped(inside(owned.slots), [&] {
                   scope_.push_back({.text = counter, .type = u32_, .affine = true});
                   return store(counter);
                 })});
  }
  Text stores;
  for (uint32_t slot = 0; slot < owned.slots; ++slot) stores += removable(store(std::to_string(slot)));
  return stores;
}

}  // namespace lanework::random
