// The dataflow graph of a tile kernel, recorded by tracing its C++ body.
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

/// The name of the uniform buffer that holds each tensor's extents and each parameter, in a member named
/// after the tensor or parameter.
constexpr std::string_view kSizesName = "sizes";

/// One operation of the graph. A Load's operands are the fill value and the index; a Store's, the tile and
/// the index. A Gather's are the fill value, the offsets and the mask; a Scatter's, the values, the offsets
/// and the mask. The value of a Loop is its counter.
struct Step {
  Operation operation;
  Scalar type;
  Shape shape;
  std::vector<uint32_t> operands;  ///< Indices of earlier steps.
  double number = 0;
  Span span;

  uint32_t index() const { return static_cast<uint32_t>(number); }
};

/// A tensor, or a scalar parameter if the rank is 0.
struct Input {
  std::string name;
  Scalar type;
  Storage storage = Storage::F32;
  uint32_t rank = 0;
  bool is_writable = false;
};

struct Graph {
  std::string name;
  /// A synthetic source for diagnostics. It has the C++ file's name and line numbers, but each line's text is
  /// a summary of the operations recorded there.
  std::shared_ptr<const Source> source;
  std::vector<Input> inputs;
  std::vector<Step> steps;
};

/// Runs `body` and returns the operations that it recorded. Throws an Error if it misuses the tile language.
Graph record(std::string name, const std::function<void()>& body, std::source_location where);

}  // namespace lanework::tile
