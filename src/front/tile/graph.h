// A kernel over whole tiles, as it was recorded.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ir/module.h"
#include "lanework/tile_core.h"

namespace lanework::tile {

using detail::Operation;

/// The uniform that holds each tensor's extents and each parameter, as a member of the same name.
constexpr std::string_view kSizesName = "sizes";

/// The operands of a Load or a Store are its fill or its tile, and its index; those of a Gather or a Scatter
/// its fill or its values, its offsets and its mask. The value of a Loop is its counter.
struct Step {
  Operation operation;
  Scalar type;
  Shape shape;
  std::vector<uint32_t> operands;  ///< Earlier steps.
  double number = 0;
  Span span;

  uint32_t index() const { return static_cast<uint32_t>(number); }
};

/// A tensor or, with no axes, a parameter.
struct Input {
  std::string name;
  Scalar type;
  Storage storage = Storage::F32;
  uint32_t rank = 0;
  bool is_writable = false;
};

struct Graph {
  std::string name;
  /// It has the C++ file's name and line numbers, with what each line did in place of its text.
  std::shared_ptr<const Source> source;
  std::vector<Input> inputs;
  std::vector<Step> steps;
};

/// Runs `body`, and gives what it did. A misuse of the language is thrown as an Error.
Graph record(std::string name, const std::function<void()>& body, std::source_location where);

}  // namespace lanework::tile
