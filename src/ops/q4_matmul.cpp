#include <fmt/format.h>

#include <algorithm>

#include "ops/q4_product.h"
#include "ops/rows.h"

namespace lanework::ops {
namespace {

using Matrix = Q4_0::State;

constexpr std::array<std::string_view, 2> kNames{"gate", "up"};

Method method_for(const Call& call, const Q4Product& product, Precision precision) {
  const TensorCores cores = call.device().tensor_cores();
  const Storage storage = product.x.storage;
  const bool fits = storage == Storage::BF16 || (storage == Storage::F16 && product.fits_f16());
  const bool has_unit = call.is_on_cpu()
                            ? storage == Storage::BF16 && call.device().has_bf16_dots() &&
                                  product.tokens > kTokensTogether && precision == Precision::Exact
                            : cores != TensorCores::None;
  if (has_unit && fits && product.out.storage == storage) return Method::Narrow;
  return cores == TensorCores::Warpgroup ? Method::Split : Method::Plain;
}

void multiply(const Call& call, const Q4Product& product, Precision precision) {
  const Method method = method_for(call, product, precision);
  const bool is_exact = precision == Precision::Exact;
  const uint64_t most_tokens = method == Method::Narrow        ? (is_exact ? 0 : 1)
                               : call.is_on_cpu() && !is_exact ? UINT64_MAX
                                                               : kTokensTogether;
  const bool is_tiled = product.tokens > most_tokens;
  // A CPU would convert a narrow activation again for each vector of rows.
  const bool copies =
      is_tiled ? !is_exact : is_exact && call.is_on_cpu() && product.x.storage != Storage::F32;
  const Tensor x =
      copies ? copy_of_activations(call, product, method == Method::Narrow ? product.x.storage : Storage::F32,
                                   precision)
             : product.x;
  const Q4Product prepared{x, product.gate, product.up, product.out, product.tokens};
  is_tiled ? multiply_in_tiles(call, prepared, method) : multiply_by_vectors(call, prepared, precision);
}

Tensor some_rows(const Call& call, const Tensor& whole, uint64_t first, uint64_t count) {
  const uint64_t bytes = whole.shape.back() * size_of(whole.storage);
  return {Buffer::wrap(call.device(), static_cast<std::byte*>(whole.buffer.address()) + first * bytes,
                       count * bytes),
          {count, whole.shape.back()},
          whole.storage};
}

void run(const Call& call, const Tensor& x, std::string_view gate_name, const Matrix& gate, const Matrix* up,
         const Tensor& out, Precision precision, const Options& options) {
  call.check_device(gate_name, gate.device);
  if (x.shape.empty() || x.shape.back() != gate.k)
    call.refuse(fmt::format("'x' has the shape {}, but the rows of '{}' have {} weights", to_string(x.shape),
                            gate_name, gate.k));
  Extents shape = x.shape;
  shape.back() = gate.n;
  call.check_output(out, shape);
  call.check_apart("x", x, out);
  if (product_of(shape) == 0) return;
  if (gate.k == 0) return matmul(x, {x.buffer, {0, gate.n}}, out, {}, options);

  // Rounded activations are kept for only some tokens at a time. Eight rows keep a piece aligned.
  const uint64_t tokens = product_of(shape) / gate.n;
  const uint64_t most_rounded = call.is_on_cpu() ? 1 << 20 : 8 << 20;
  const uint64_t step =
      precision == Precision::Exact ? tokens : std::max<uint64_t>(most_rounded / gate.k / 8, 1) * 8;
  for (uint64_t first = 0; first < tokens; first += step) {
    const uint64_t count = std::min(step, tokens - first);
    multiply(call, {some_rows(call, x, first, count), gate, up, some_rows(call, out, first, count), count},
             precision);
  }
}

}  // namespace

uint32_t Q4Product::key() const {
  return (key_of(x.storage) << 8 | key_of(out.storage)) << 8 | matrices() << 2 | (fits_f16() ? 2 : 0) |
         (is_deep() ? 1 : 0);
}

void Q4Product::give_weights(std::vector<tile::Given>& given) const {
  const uint64_t groups = ceil_div(gate.n, Matrix::kGroupRows);
  const uint64_t blocks = gate.k / Q4_0::kBlockWeights;
  for (uint32_t i = 0; i < matrices(); ++i) {
    const Matrix& matrix = i == 0 ? gate : *up;
    given.emplace_back(std::string(kNames[i]) + "_nibbles", matrix.nibbles,
                       Extents{groups, blocks, Matrix::kBlockWords, Matrix::kGroupRows});
    given.emplace_back(std::string(kNames[i]) + "_scales", matrix.scales,
                       Extents{groups, blocks, Matrix::kGroupRows});
  }
}

std::vector<Weights> weights_of(const Q4Product& product) {
  std::vector<Weights> weights;
  for (const std::string_view name : std::span(kNames).first(product.matrices()))
    weights.push_back({tile::input<int32_t, 4>(std::string(name) + "_nibbles"),
                       tile::input<float, 3>(std::string(name) + "_scales", Storage::F16)});
  return weights;
}

void q4_matmul(const Tensor& x, const Q4_0& w, const Tensor& out, Precision precision,
               const Options& options) {
  run({"q4_matmul", "x", x, Call::Takes::COrder, options}, x, "w", Matrix::of(w), nullptr, out, precision,
      options);
}

void swiglu(const Tensor& x, const Q4_0& gate, const Q4_0& up, const Tensor& out, Precision precision,
            const Options& options) {
  const Call call("swiglu", "x", x, Call::Takes::COrder, options);
  call.check_device("up", up.device());
  if (up.n() != gate.n() || up.k() != gate.k())
    call.refuse(fmt::format("'up' has the shape [{}, {}], but 'gate' has [{}, {}]", up.n(), up.k(), gate.n(),
                            gate.k()));
  run(call, x, "gate", Matrix::of(gate), &Matrix::of(up), out, precision, options);
}

}  // namespace lanework::ops
