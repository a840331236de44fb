// Packs a nested value, such as JSON or Python dicts and lists, into the memory layout of a binding's type.
//
// A struct takes a record of all its members or, if it has only one, that member. An array, a vector or a
// matrix takes a list, and nested lists of scalars may be flattened. A number that its type cannot hold is an
// error.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "base/wording.h"
#include "host/layout.h"
#include "host/refuse.h"

namespace lanework::host {

struct Number {
  double real = 0;
  std::optional<Integer> whole;  ///< The exact value, if the input gives an integer.
};

/// A cheaply copyable handle to a part of a nested value.
template <typename Node>
concept NestedValue = requires(const Node node, const std::string& name) {
  { Node::kRecord } -> std::convertible_to<std::string_view>;  // Such as "an object".
  { node.is_list() } -> std::same_as<bool>;
  { node.is_record() } -> std::same_as<bool>;
  { node.size() } -> std::same_as<uint64_t>;
  { node.at(uint64_t{}) } -> std::same_as<Node>;
  { node.find(name) } -> std::same_as<std::optional<Node>>;
  { node.keys() } -> std::same_as<std::vector<std::string>>;
  { node.number(Scalar{}) } -> std::same_as<std::optional<Number>>;
  { node.describe() } -> std::same_as<std::string>;
};

template <NestedValue Node>
class Packer {
 public:
  Packer(Node value, const Type& type) : value_(std::move(value)), type_(type) { find_length(); }

  /// Returns the size of the buffer in bytes.
  uint64_t size() const { return size_for_length(type_, length_); }

  /// Writes the scalars in address order. `room(offset, size)` must return the address at which to write
  /// each.
  template <typename Room>
  void run(Room room) {
    write(value_, type_, 0, {}, room);
  }

 private:
  /// The path to a part of the value. It is formatted only for an error message.
  struct Path {
    const Path* outer = nullptr;
    std::string_view member;
    uint64_t index = 0;

    std::string text() const {
      if (!outer) return "";
      const std::string before = outer->text();
      if (member.empty()) return fmt::format("{}[{}]", before, index);
      return fmt::format("{}{}{}", before, before.empty() ? "" : ".", member);
    }
  };

  [[noreturn]] static void fail(const Path& path, const std::string& message) {
    refuse("{}{}", path.outer ? "at " + path.text() + ": " : "", message);
  }

  /// Returns how many list items make up one element of the type: more than one if the list is flattened.
  static uint64_t items_per_element(const Node& list, const Type& type) {
    uint64_t scalars = 1;
    const Type* cell = type.element.get();
    for (; cell->element; cell = cell->element.get()) scalars *= cell->count;
    return scalars > 1 && !is_struct(*cell) && list.size() != 0 && !list.at(0).is_list() ? scalars : 1;
  }

  /// Finds the length of the run-time sized array. A malformed value is left for `write` to report.
  void find_length() {
    const std::optional<Tail> tail = tail_of(type_);
    if (!tail) return;
    length_ = length_in(type_, type_.size);
    if (is_struct(type_) && value_.is_record()) {
      tail_ = value_.find(type_.members.back().name);
    } else if (&unwrap(type_) == tail->array) {
      tail_ = value_;
    }
    if (!tail_ || !tail_->is_list()) return;
    const uint64_t each = items_per_element(*tail_, *tail->array);
    length_ = (tail_->size() + each - 1) / each;
  }

  template <typename Room>
  void write(const Node& value, const Type& type, uint64_t offset, const Path& path, Room& room) {
    if (type.element) return write_list(value, type, offset, path, room);
    if (!is_struct(type)) return write_scalar(value, type.scalar, offset, path, room);
    if (type.members.size() == 1 && !value.is_record())
      return write(value, *type.members[0].type, offset, path, room);
    if (!value.is_record() || value.size() != type.members.size()) refuse_members(value, type, path);
    for (const Type::Member& member : type.members) {
      const bool is_tail = tail_ && &type == &type_ && &member == &type.members.back();
      const std::optional<Node> part = is_tail ? tail_ : value.find(member.name);
      if (!part) refuse_members(value, type, path);
      write(*part, *member.type, offset + member.offset, {&path, member.name}, room);
    }
  }

  template <typename Room>
  void write_list(const Node& list, const Type& type, uint64_t offset, const Path& path, Room& room) {
    if (!list.is_list())
      fail(path, fmt::format("expected a list for {}, not {}", type.name, list.describe()));
    const uint64_t each = items_per_element(list, type);
    const uint64_t count = count_of(type, length_) * each;
    if (list.size() != count) {
      fail(path, fmt::format(
                     "expected a list of {} for {}, not {}",
                     type.count == 0 ? fmt::format("a multiple of {} values", each) : counted(count, "value"),
                     type.name, list.size()));
    }
    Path item{&path};
    if (each > 1) {
      const auto write_next = [&](uint64_t at, Scalar scalar) {
        write_scalar(list.at(item.index), scalar, at, item, room);
        ++item.index;
      };
      return for_each_scalar(type, length_, write_next, offset);
    }
    for (; item.index < count; ++item.index)
      write(list.at(item.index), *type.element, offset + item.index * type.stride, item, room);
  }

  template <typename Room>
  static void write_scalar(const Node& value, Scalar scalar, uint64_t offset, const Path& path, Room& room) {
    const std::optional<Number> number = value.number(scalar);
    if (!number)
      fail(path, fmt::format("expected a number for {}, not {}", name_of(scalar), value.describe()));
    const Scalar stored = scalar == Scalar::Bool ? Scalar::U32 : scalar;
    const bool is_held = is_float(stored)
                             ? fits(stored, number->real) || (!std::isfinite(number->real) && !number->whole)
                             : number->whole && holds(stored, *number->whole);
    if (!is_held) {
      const bool is_whole_float = !is_float(stored) && fits(stored, number->real) && !number->whole;
      fail(path, fmt::format("{} cannot hold {}{}", name_of(scalar), value.describe(),
                             is_whole_float ? "; write it as an integer" : ""));
    }
    const Bits bits =
        is_float(stored) ? bits_of(stored, number->real) : wrap_to(stored, number->whole.value_or(0));
    std::memcpy(room(offset, size_of(stored)), &bits, size_of(stored));
  }

  [[noreturn]] static void refuse_members(const Node& value, const Type& type, const Path& path) {
    std::vector<std::string> names = names_of(type.members);
    if (!value.is_record())
      fail(path, fmt::format("expected {} with {} for {}, not {}", Node::kRecord, quoted_list(names),
                             type.name, value.describe()));
    for (const std::string& key : value.keys()) {
      if (std::ranges::find(names, key) == names.end())
        fail(path,
             fmt::format("{} has no member '{}'; {}", type.name, key, offer_choices(key, names, "members")));
    }
    std::erase_if(names, [&](const std::string& name) { return value.find(name).has_value(); });
    fail(path, fmt::format("{} also needs {}", type.name, quoted_list(names)));
  }

  Node value_;
  const Type& type_;
  std::optional<Node> tail_;  ///< The run-time sized array, cached because looking it up may be costly.
  uint64_t length_ = 0;
};

}  // namespace lanework::host
