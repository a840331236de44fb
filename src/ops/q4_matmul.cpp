#include <fmt/format.h>

#include <algorithm>

#include "ops/call.h"
#include "ops/q4_product.h"
#include "ops/shaders.h"

namespace lanework::ops {
namespace {

using Matrix = Q4_0::State;

/// The number of tokens processed together, to amortise unpacking the weights.
constexpr uint32_t kTokensTogether = 4;
constexpr uint32_t kGpuSlices = 8;
constexpr uint32_t kGpuStagedBlocks = 128;
constexpr uint64_t kMostPreparedBytes = 1 << 20;

/// The uniform of shaders/q4_common.wgsl.
struct Sizes {
  uint32_t n = 0;
  uint32_t blocks = 0;
  uint32_t tokens = 0;
  uint32_t first_token = 0;
};

/// One call of q4_matmul or swiglu. For q4_matmul, `gate` and `up` are the same matrix.
struct Job {
  const Call& call;
  const Tensor& x;
  const Matrix& gate;
  const Matrix& up;
  const Tensor& out;
  uint32_t matrices = 1;
  bool is_int8 = false;

  void multiply(const Buffer& activations, const Sizes& sizes) const {
    const uint32_t together = sizes.tokens == 1 ? 1 : kTokensTogether;
    const bool is_on_cpu = call.is_on_cpu();
    const Compiled& compiled = shader_kernel(
        call.device(), {is_on_cpu ? shaders::q4_cpu : shaders::q4_gpu, shaders::q4_common},
        {{"X", is_on_cpu ? Storage::F32 : x.storage},
         {"Y", out.storage},
         {"TOKENS", together},
         {"MATRICES", matrices},
         {"IS_INT8", is_int8},
         {"HEADROOM", kHeadroom},
         {"SLICES", kGpuSlices},
         {"STAGED", kGpuStagedBlocks / together}},
        is_on_cpu ? (together == 1 ? Matrix::kGroupRows : std::min(Matrix::kGroupRows, call.device().lanes()))
                  : 0);
    const uint32_t groups = ceil_div(sizes.n, Matrix::kGroupRows);
    call.launch(compiled,
                together == 1 && is_on_cpu ? Workgroups{groups}
                                           : Workgroups{ceil_div(sizes.tokens, together), groups},
                {{"sizes", as_uniform(sizes)},
                 {"y", out.buffer},
                 {"x", activations},
                 {"gate_scales", gate.scales},
                 {"gate_nibbles", gate.nibbles},
                 {"up_scales", up.scales},
                 {"up_nibbles", up.nibbles}});
  }

  void prepare_and_multiply(Sizes sizes) const {
    const Compiled& prepare =
        shader_kernel(call.device(), {shaders::q4_prepare},
                      {{"X", x.storage}, {"IS_INT8", is_int8}, {"HEADROOM", kHeadroom}});
    const uint64_t token_bytes = uint64_t{sizes.blocks} * (is_int8 ? 48 : 128);
    const auto most = static_cast<uint32_t>(
        std::max<uint64_t>(kMostPreparedBytes / token_bytes / kTokensTogether, 1) * kTokensTogether);
    for (const uint32_t all = sizes.tokens; sizes.first_token < all; sizes.first_token += most) {
      sizes.tokens = std::min(most, all - sizes.first_token);
      const Buffer prepared = scratch(call.device(), 0, sizes.tokens * token_bytes);
      call.launch(prepare, {sizes.tokens * sizes.blocks},
                  {{"sizes", as_uniform(static_cast<uint32_t>(sizes.first_token * gate.k))},
                   {"x", x.buffer},
                   {"prepared", prepared}});
      multiply(prepared, sizes);
    }
  }

  void run(std::string_view gate_name, const Options& options) const {
    call.check_device(gate_name, gate.device);
    if (x.shape.empty() || x.shape.back() != gate.k)
      call.refuse(fmt::format("'x' has the shape {}, but the rows of '{}' have {} weights",
                              to_string(x.shape), gate_name, gate.k));
    Extents shape = x.shape;
    shape.back() = gate.n;
    call.check_output(out, shape);
    call.check_apart("x", x, out);
    if (product_of(shape) == 0) return;
    if (gate.k == 0) return matmul(x, {x.buffer, {0, gate.n}}, out, {}, options);

    const Sizes sizes{static_cast<uint32_t>(gate.n), ceil_div(gate.k, Q4_0::kBlockWeights),
                      ceil_div(product_of(shape), gate.n)};
    if (call.is_on_cpu()) return prepare_and_multiply(sizes);
    const Q4Product product{x, gate, matrices == 2 ? &up : nullptr, out, sizes.tokens};
    if (!is_int8 &&
        (sizes.tokens > (method_for(call, product) == Method::Narrow ? 1 : 4) || std::getenv("LW_TILE")))
      return multiply_in_tiles(call, product);
    // The kernel reads vec4s, so bind only the tensor: a longer buffer may not hold a whole number of them.
    multiply(Buffer::wrap(call.device(), x.buffer.address(), product_of(x.shape) * size_of(x.storage)),
             sizes);
  }
};

}  // namespace

void q4_matmul(const Tensor& x, const Q4_0& w, const Tensor& out, Precision precision,
               const Options& options) {
  const Call call("q4_matmul", "x", x, Call::Takes::NoBf16, options);
  Job{call, x, Matrix::of(w), Matrix::of(w), out, 1, precision == Precision::Int8}.run("w", options);
}

void swiglu(const Tensor& x, const Q4_0& gate, const Q4_0& up, const Tensor& out, Precision precision,
            const Options& options) {
  const Call call("swiglu", "x", x, Call::Takes::NoBf16, options);
  call.check_device("up", up.device());
  if (up.n() != gate.n() || up.k() != gate.k())
    call.refuse(fmt::format("'up' has the shape [{}, {}], but 'gate' has [{}, {}]", up.n(), up.k(), gate.n(),
                            gate.k()));
  Job{call, x, Matrix::of(gate), Matrix::of(up), out, 2, precision == Precision::Int8}.run("gate", options);
}

}  // namespace lanework::ops
