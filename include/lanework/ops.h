// Tuned operations. docs/ops.md is the manual.
//
//   const ops::Tensor x{buffer, {rows, 4096}};
//   ops::layer_norm(x, /*out=*/x, {.weight = ops::Tensor{gain, {4096}}});
//
// Each runs on the device of its tensors, compiles its kernels on first use, and accumulates in f32. A call
// that is refused has written nothing, and its Error names the argument.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "lanework/lanework.h"
#include "lanework/tile_core.h"

#pragma GCC visibility push(default)

namespace lanework::ops {

using tile::Storage;
using Extents = std::vector<uint64_t>;

/// An array of floats, from the start of a buffer.
struct Tensor {
  Buffer buffer;
  Extents shape;
  Storage storage = Storage::F32;
  /// In elements; none stands for C order. Only the factors of `matmul` may have another.
  Extents strides;
};

/// One dispatch of an operation.
struct Launch {
  const Module& module;
  const KernelOptions& options;
  const Kernel& kernel;
  Workgroups workgroups;
  std::span<const Argument> arguments;
};

struct Options {
  /// For each dispatch; an operation may make several.
  DispatchOptions dispatch;
  /// Is called in place of each, to check, trace or export it.
  std::function<void(const Launch&)> instead;
};

// Norms and sparsemax. `out` has the shape and the storage of `x`, and may be `x` itself.

/// A weight that is absent is 1, and a bias 0.
struct Affine {
  std::optional<Tensor> weight;
  std::optional<Tensor> bias;
};

/// Over the last axis, whose length the weight and the bias have.
void layer_norm(const Tensor& x, const Tensor& out, const Affine& affine = {}, float eps = 1e-5F,
                const Options& options = {});
/// Likewise. The offset is added to the weight, if there is one.
void rms_norm(const Tensor& x, const Tensor& out, const Affine& affine = {}, float eps = 1e-6F,
              float weight_offset = 0, const Options& options = {});
/// Of `[n, channels, ...]`, with a weight and a bias for each channel.
void group_norm(const Tensor& x, uint64_t groups, const Tensor& out, const Affine& affine = {},
                float eps = 1e-5F, const Options& options = {});

/// For each channel. A mean that is absent is 0, and a variance 1.
struct Statistics {
  std::optional<Tensor> running_mean;
  std::optional<Tensor> running_var;
};

/// Of `[n, channels, ...]`, for inference.
void batch_norm(const Tensor& x, const Tensor& out, const Statistics& statistics = {},
                const Affine& affine = {}, float eps = 1e-5F, const Options& options = {});

/// A negative axis counts from the end.
void sparsemax(const Tensor& x, const Tensor& out, int axis = -1, const Options& options = {});

// Products. Their tensors are of f32 or f16, in any mixture, and `out` shares no memory with the others.

enum class Activation : uint8_t { None, Relu, Gelu, GeluTanh, Silu };

/// What is done to each element of a product.
struct Epilogue {
  std::optional<Tensor> bias;  ///< One for each column.
  Activation activation = Activation::None;
};

/// By NumPy's rules.
Extents matmul_shape(const Extents& a, const Extents& b);
void matmul(const Tensor& a, const Tensor& b, const Tensor& out, const Epilogue& epilogue = {},
            const Options& options = {});

/// A matrix of `n` rows of `k` weights in ggml's Q4_0, laid out for one device. A shared handle.
class Q4_0 {
 public:
  static constexpr uint64_t kBlockWeights = 32;
  static constexpr uint64_t kBlockBytes = 18;

  /// Copies the blocks, which are as a GGUF file has them.
  Q4_0(const Device& device, std::span<const std::byte> blocks, uint64_t n, uint64_t k);

  uint64_t n() const;
  uint64_t k() const;
  const Device& device() const;
  /// A copy of those that it was made from.
  std::vector<std::byte> blocks() const;

  struct __attribute__((visibility("hidden"))) State;

 private:
  friend State;
  std::shared_ptr<const State> state_;
};

/// A block for each 32 weights, bit for bit as the `gguf` package makes them.
std::vector<std::byte> quantize_q4_0(std::span<const float> weights);

enum class Precision : uint8_t {
  Exact,  ///< The activations stay in f32.
  Int8,   ///< They are rounded to 8 bits in blocks of 32, as ggml does.
};

/// `x` is `[..., k]`, and `out` is `[..., n]`.
void q4_matmul(const Tensor& x, const Q4_0& w, const Tensor& out, Precision precision = Precision::Exact,
               const Options& options = {});
/// `silu(q4_matmul(x, gate)) * q4_matmul(x, up)`
void swiglu(const Tensor& x, const Q4_0& gate, const Q4_0& up, const Tensor& out,
            Precision precision = Precision::Exact, const Options& options = {});

}  // namespace lanework::ops

#pragma GCC visibility pop
