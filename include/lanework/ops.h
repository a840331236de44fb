// Tuned operations. docs/ops.md is the manual.
//
//   const ops::Tensor x{buffer, {rows, 4096}};
//   ops::layer_norm(x, /*out=*/x, {.weight = ops::Tensor{gain, {4096}}});
//
// Each runs on the device of its tensors, compiles its kernels on first use, and accumulates in f32. A call
// with an invalid argument writes nothing, and throws an Error that names the argument.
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

/// A floating-point array that begins at the start of a buffer.
struct Tensor {
  Buffer buffer;
  Extents shape;
  Storage storage = Storage::F32;
  /// Strides in elements; empty means C order. The inputs of `matmul` may have any, and the `x` and `out` of
  /// `group_norm` and `batch_norm` may both have their channels last.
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
  /// Applies to each dispatch; an operation may make several.
  DispatchOptions dispatch;
  /// If set, is called instead of running each dispatch, so that the caller can check, trace or export it.
  std::function<void(const Launch&)> instead;
};

// Norms and sparsemax. `out` has the shape and the storage of `x`, and may be `x` itself.

/// The weight defaults to 1 and the bias to 0.
struct Affine {
  std::optional<Tensor> weight;
  std::optional<Tensor> bias;
};

/// Normalises over the last axis. The weight and the bias have that axis's length.
void layer_norm(const Tensor& x, const Tensor& out, const Affine& affine = {}, float eps = 1e-5F,
                const Options& options = {});
/// Normalises over the last axis. `weight_offset` is added to the weight, if there is one.
void rms_norm(const Tensor& x, const Tensor& out, const Affine& affine = {}, float eps = 1e-6F,
              float weight_offset = 0, const Options& options = {});
/// Normalises `x` of shape `[n, channels, ...]`. The weight and the bias have one element per channel.
void group_norm(const Tensor& x, uint64_t groups, const Tensor& out, const Affine& affine = {},
                float eps = 1e-5F, const Options& options = {});

/// Per-channel statistics. The mean defaults to 0 and the variance to 1.
struct Statistics {
  std::optional<Tensor> running_mean;
  std::optional<Tensor> running_var;
};

/// Applies inference-mode batch normalisation to `x` of shape `[n, channels, ...]`.
void batch_norm(const Tensor& x, const Tensor& out, const Statistics& statistics = {},
                const Affine& affine = {}, float eps = 1e-5F, const Options& options = {});

/// A negative axis counts from the end.
void sparsemax(const Tensor& x, const Tensor& out, int axis = -1, const Options& options = {});

// Matrix products. Their tensors may be any mix of f32, f16 and bf16, and `out` must not overlap the others.

enum class Activation : uint8_t { None, Relu, Gelu, GeluTanh, Silu };

/// Elementwise operations that are fused into a matrix product.
struct Epilogue {
  std::optional<Tensor> bias;  ///< One for each column.
  Activation activation = Activation::None;
};

/// Returns the shape of the product, by the rules of `numpy.matmul`.
Extents matmul_shape(const Extents& a, const Extents& b);
void matmul(const Tensor& a, const Tensor& b, const Tensor& out, const Epilogue& epilogue = {},
            const Options& options = {});

/// A matrix of `n` rows of `k` weights in ggml's Q4_0, laid out for one device. A shared handle.
class Q4_0 {
 public:
  static constexpr uint64_t kBlockWeights = 32;
  static constexpr uint64_t kBlockBytes = 18;

  /// Copies `blocks`, which must be in the layout of a GGUF file.
  Q4_0(const Device& device, std::span<const std::byte> blocks, uint64_t n, uint64_t k);

  uint64_t n() const;
  uint64_t k() const;
  const Device& device() const;
  /// Returns a copy of the blocks that were given to the constructor.
  std::vector<std::byte> blocks() const;

  struct __attribute__((visibility("hidden"))) State;

 private:
  friend State;
  std::shared_ptr<const State> state_;
};

/// Quantises each 32 weights to one block. The result is bit-identical to the `gguf` package's.
std::vector<std::byte> quantize_q4_0(std::span<const float> weights);

enum class Precision : uint8_t {
  Exact,  ///< The activations stay as they are.
  Int8,   ///< The activations are quantised to 8 bits in blocks of 32, as in ggml.
};

/// `x` is `[..., k]`, and `out` is `[..., n]`.
void q4_matmul(const Tensor& x, const Q4_0& w, const Tensor& out, Precision precision = Precision::Exact,
               const Options& options = {});
/// `silu(q4_matmul(x, gate)) * q4_matmul(x, up)`
void swiglu(const Tensor& x, const Q4_0& gate, const Q4_0& up, const Tensor& out,
            Precision precision = Precision::Exact, const Options& options = {});

}  // namespace lanework::ops

#pragma GCC visibility pop
