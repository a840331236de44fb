#pragma once

#include <span>
#include <string>
#include <vector>

#include "front/tile/term.h"

namespace lanework::tile {

/// Declares a kernel's tensors and parameters, and emits the accesses of its tensors.
class Tensors {
 public:
  /// A tensor, or a scalar parameter if it has no buffer.
  struct Input {
    std::string_view name;
    Scalar type = Scalar::F32;
    ir::Variable* buffer = nullptr;
    ir::Values sizes;  ///< A tensor's extents as u32s, or the parameter.
    // Only for a view, as i64s.
    ir::Value* first = nullptr;
    ir::Values strides;
  };

  explicit Tensors(ir::Builder& builder) : builder_(builder) {}

  const std::vector<Input>& inputs() const { return inputs_; }
  /// A rank of 0 declares a parameter.
  void declare(std::string_view name, Scalar type, Scalar storage, uint32_t rank, bool is_writable);
  /// `place` has i32s: the offset of the first element, then the extents, and then the strides.
  void declare_view(size_t tensor, const ir::Values& place);

  /// A LoadTile or a StoreTile. `data` is the fill or what is stored. Each access takes the token, and
  /// replaces it by its own. A load returns its tile, and a store null.
  ir::Value* by_tiles(ir::Op op, const Input& tensor, Term data, std::span<ir::Value* const> index,
                      ir::Value*& token);
  /// A Gather or a Scatter.
  ir::Value* by_offsets(ir::Op op, const Input& tensor, Term data, Term offsets, Term mask,
                        ir::Value*& token);

  /// Adds the buffer `sizes`, and reads it at the start of the kernel.
  void finish();

 private:
  ir::Value* access(ir::Op op, const Input& tensor, Term data, const ir::Values& place, ir::Value*& token);

  ir::Builder& builder_;
  std::vector<Input> inputs_;
};

}  // namespace lanework::tile
