#include "ops.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "operands.h"
#include "outputs.h"

namespace lanework::python {
namespace {

using nb::handle;
using ops::Q4_0;
using ops::Tensor;

constexpr Dtype kByte{'u', 1};

float number_from(const char* name, handle value) {
  double number = 0;
  if (PyBool_Check(value.ptr()) || !nb::try_cast(value, number))
    refuse("{}: expected a number, not {}", name, repr_of(value));
  return static_cast<float>(number);
}

template <typename Integer>
Integer integer_from(const char* name, handle value) {
  Integer integer = 0;
  if (!PyIndex_Check(value.ptr()) || PyBool_Check(value.ptr()) || !nb::try_cast(value, integer))
    refuse("{}: expected {}, not {}", name, std::is_signed_v<Integer> ? "an index" : "a count",
           repr_of(value));
  return integer;
}

bool is_word(handle value, std::string_view word) {
  std::string_view text;
  return nb::try_cast(value, text) && text == word;
}

ops::Activation activation_from(handle value) {
  if (value.is_none()) return ops::Activation::None;
  if (is_word(value, "relu")) return ops::Activation::Relu;
  if (is_word(value, "gelu")) return ops::Activation::Gelu;
  if (is_word(value, "gelu_tanh")) return ops::Activation::GeluTanh;
  if (is_word(value, "silu")) return ops::Activation::Silu;
  refuse("activation: expected None, 'relu', 'gelu', 'gelu_tanh' or 'silu', not {}", repr_of(value));
}

ops::Precision precision_from(handle value) {
  if (is_word(value, "exact")) return ops::Precision::Exact;
  if (is_word(value, "int8")) return ops::Precision::Int8;
  refuse("precision: expected 'exact' or 'int8', not {}", repr_of(value));
}

/// The inputs of a call of a norm or of sparsemax.
struct RowCall {
  RowCall(std::span<const handle> arrays, handle given_x, handle weight, handle bias,
          Operands::Layout layout = Operands::Layout::Packed)
      : operands(arrays),
        x(operands.input("x", given_x, layout)),
        affine{operands.optional_input("weight", weight), operands.optional_input("bias", bias)} {}

  template <typename Operation>
  nb::object run(handle given_out, Operation operation) {
    const Tensor out = operands.output_in_place_of(given_out, x);
    return operands.run([&](const ops::Options& options) { operation(out, options); });
  }

  Operands operands;
  Tensor x;
  ops::Affine affine;
};

nb::object layer_norm(handle x, handle weight, handle bias, handle given_eps, handle out) {
  const float eps = number_from("eps", given_eps);
  const std::array arrays{x, weight, bias, out};
  RowCall call(arrays, x, weight, bias);
  return call.run(out, [&](const Tensor& y, const ops::Options& options) {
    ops::layer_norm(call.x, y, call.affine, eps, options);
  });
}

nb::object rms_norm(handle x, handle weight, handle bias, handle given_eps, handle given_offset, handle out) {
  const float eps = number_from("eps", given_eps);
  const float offset = number_from("weight_offset", given_offset);
  const std::array arrays{x, weight, bias, out};
  RowCall call(arrays, x, weight, bias);
  return call.run(out, [&](const Tensor& y, const ops::Options& options) {
    ops::rms_norm(call.x, y, call.affine, eps, offset, options);
  });
}

nb::object group_norm(handle x, handle given_groups, handle weight, handle bias, handle given_eps,
                      handle out) {
  const auto groups = integer_from<uint64_t>("groups", given_groups);
  const float eps = number_from("eps", given_eps);
  const std::array arrays{x, weight, bias, out};
  RowCall call(arrays, x, weight, bias, Operands::Layout::ChannelsLastToo);
  return call.run(out, [&](const Tensor& y, const ops::Options& options) {
    ops::group_norm(call.x, groups, y, call.affine, eps, options);
  });
}

nb::object batch_norm(handle x, handle mean, handle variance, handle weight, handle bias, handle given_eps,
                      handle out) {
  const float eps = number_from("eps", given_eps);
  const std::array arrays{x, mean, variance, weight, bias, out};
  RowCall call(arrays, x, weight, bias, Operands::Layout::ChannelsLastToo);
  const ops::Statistics statistics{call.operands.optional_input("running_mean", mean),
                                   call.operands.optional_input("running_var", variance)};
  return call.run(out, [&](const Tensor& y, const ops::Options& options) {
    ops::batch_norm(call.x, y, statistics, call.affine, eps, options);
  });
}

nb::object sparsemax(handle x, handle given_axis, handle out) {
  const int axis = integer_from<int>("axis", given_axis);
  const std::array arrays{x, out};
  RowCall call(arrays, x, nb::none(), nb::none());
  return call.run(
      out, [&](const Tensor& y, const ops::Options& options) { ops::sparsemax(call.x, y, axis, options); });
}

nb::object matmul(handle given_a, handle given_b, handle bias, handle activation, handle given_out) {
  const std::array arrays{given_a, given_b, bias, given_out};
  Operands operands(arrays);
  const Tensor a = operands.input("a", given_a, Operands::Layout::Strided);
  const Tensor b = operands.input("b", given_b, Operands::Layout::Strided);
  const ops::Epilogue epilogue{operands.optional_input("bias", bias), activation_from(activation)};
  const Tensor out = operands.output(given_out, ops::matmul_shape(a.shape, b.shape),
                                     a.storage == b.storage ? a.storage : ops::Storage::F32);
  return operands.run([&](const ops::Options& options) { ops::matmul(a, b, out, epilogue, options); });
}

template <typename Operation>
nb::object q4_product(handle given_x, const Q4_0& w, handle given_out, Operation operation) {
  const std::array arrays{given_x, given_out};
  Operands operands(arrays);
  const Tensor x = operands.input("x", given_x);
  ops::Extents shape = x.shape;
  if (!shape.empty()) shape.back() = w.n();
  const Tensor out = operands.output(given_out, shape, x.storage);
  operands.add_elements(w.n() * w.k());
  return operands.run([&](const ops::Options& options) { operation(x, out, options); });
}

nb::object q4_matmul(handle x, const Q4_0& w, handle given_precision, handle out) {
  const ops::Precision precision = precision_from(given_precision);
  return q4_product(x, w, out, [&](const Tensor& input, const Tensor& y, const ops::Options& options) {
    ops::q4_matmul(input, w, y, precision, options);
  });
}

nb::object swiglu(handle x, const Q4_0& gate, const Q4_0& up, handle given_precision, handle out) {
  const ops::Precision precision = precision_from(given_precision);
  return q4_product(x, gate, out, [&](const Tensor& input, const Tensor& y, const ops::Options& options) {
    ops::swiglu(input, gate, up, y, precision, options);
  });
}

Array on_host(handle value) {
  Array array = array_of(value);
  if (array.home != Array::Home::Host) refuse("the array is on {}; expected one on the cpu", array.place());
  return array;
}

Array packed_on_host(handle value) {
  Array array = on_host(value);
  if (array.is_contiguous && reinterpret_cast<uintptr_t>(array.address) % array.dtype.bytes == 0)
    return array;
  return array_of(helper("lanework._arrays", "packed_copy")(value));
}

void make_q4_0(Q4_0* self, handle given_blocks, handle given_n, handle given_k, bool is_on_gpu) {
  const auto n = integer_from<uint64_t>("shape", given_n);
  const auto k = integer_from<uint64_t>("shape", given_k);
  const Array blocks = naming("blocks", [&] {
    if (const Dtype dtype = on_host(given_blocks).dtype; dtype != kByte)
      refuse("the array holds {} values; expected uint8, as from quantize_q4_0", dtype.name());
    return packed_on_host(given_blocks);
  });
  // Catch a transposed shape: GGUF lists a tensor's extents in reverse, and (k, n) has the same number of
  // blocks.
  if (blocks.axes == 2 && n != k && blocks.extent(0) == k &&
      blocks.extent(1) * Q4_0::kBlockWeights == n * Q4_0::kBlockBytes) {
    refuse("shape: the blocks are those of ({}, {}), not ({}, {})", k, n, n, k);
  }
  const Device& device = device_for_ops(is_on_gpu);
  const WithoutGil released;
  new (self) Q4_0(device, {static_cast<const std::byte*>(blocks.address), blocks.bytes}, n, k);
}

nb::bytes blocks_of(const Q4_0& matrix) {
  const std::vector<std::byte> blocks = [&] {
    const WithoutGil released;
    return matrix.blocks();
  }();
  return nb::bytes(blocks.data(), blocks.size());
}

nb::object quantize_q4_0(handle given_weights, handle out) {
  const Array weights = naming("weights", [&] {
    const Array given = on_host(given_weights);
    const bool is_f32 = storage_of(given.dtype) == ops::Storage::F32;
    if (given.axes == 0 || given.extent(given.axes - 1) % Q4_0::kBlockWeights != 0)
      refuse("expected a last axis that is a multiple of 32, but the shape is [{}]",
             fmt::join(shape_of(given), ", "));
    return packed_on_host(is_f32 ? nb::borrow(given_weights)
                                 : helper("lanework._arrays", "as_float32")(given_weights));
  });
  ops::Extents shape = shape_of(weights);
  shape.back() = shape.back() / Q4_0::kBlockWeights * Q4_0::kBlockBytes;
  if (!out.is_none()) {
    naming("out", [&] {
      const Array array = on_host(out);
      if (!array.is_writable || array.dtype != kByte || shape_of(array) != shape)
        refuse("expected a writable array of uint8 with the shape [{}]", fmt::join(shape, ", "));
    });
  }
  nb::object result = empty_like(out.is_none() ? given_weights : out, weights, shape, kByte);
  const Array bytes = array_of(result);
  {
    const WithoutGil released;
    std::ranges::copy(
        ops::quantize_q4_0({static_cast<const float*>(weights.address), weights.bytes / sizeof(float)}),
        static_cast<std::byte*>(bytes.address));
  }
  if (out.is_none()) return result;
  helper("lanework._arrays", "assign")(out, result);
  return nb::borrow(out);
}

/// Defines a function whose arguments all accept None, so that its own error message can name the argument.
template <typename... Parameters>
void define(nb::module_& core, const char* name, nb::object (*function)(Parameters...)) {
  core.def(name, function, (static_cast<void>(sizeof(Parameters)), nb::arg().none())...);
}

}  // namespace

void bind_ops(nb::module_& core) {
  nb::class_<Q4_0>(core, "Q4_0")
      .def("__init__", make_q4_0, nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg())
      .def("blocks", blocks_of)
      .def_prop_ro("shape", [](const Q4_0& self) { return nb::make_tuple(self.n(), self.k()); })
      .def_prop_ro("device", [](const Q4_0& self) { return self.device().name(); });
  define(core, "layer_norm", layer_norm);
  define(core, "rms_norm", rms_norm);
  define(core, "group_norm", group_norm);
  define(core, "batch_norm", batch_norm);
  define(core, "sparsemax", sparsemax);
  define(core, "matmul", matmul);
  define(core, "quantize_q4_0", quantize_q4_0);
  define(core, "q4_matmul", q4_matmul);
  define(core, "swiglu", swiglu);
}

}  // namespace lanework::python
