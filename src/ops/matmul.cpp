// Reduces NumPy's broadcasting matmul to batches of plain matrix products.
#include <fmt/format.h>

#include <algorithm>

#include "ops/product.h"

namespace lanework::ops {
namespace {

/// An axis of the result, and the strides along it.
struct Axis {
  uint64_t extent = 1;
  uint64_t a = 0;
  uint64_t b = 0;
  uint64_t c = 0;
};

uint64_t from_end(const Extents& extents, size_t count, uint64_t otherwise) {
  return count < extents.size() ? extents[extents.size() - 1 - count] : otherwise;
}

/// Returns a tensor's strides, with 0 for each axis of extent 1 so that it broadcasts.
Extents strides_of(const Tensor& tensor) {
  Extents strides = tensor.strides;
  strides.resize(tensor.shape.size());
  uint64_t size = 1;
  for (size_t axis = strides.size(); axis-- > 0; size *= tensor.shape[axis]) {
    if (tensor.strides.empty()) strides[axis] = size;
    if (tensor.shape[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

/// Merges `outer` into `inner` if one stride can describe both in every tensor. Returns whether it did.
bool join(Axis& inner, const Axis& outer) {
  if (inner.extent == 1) return inner = outer, true;
  const bool follows = outer.a == inner.a * inner.extent && outer.b == inner.b * inner.extent &&
                       outer.c == inner.c * inner.extent;
  if (follows) inner.extent *= outer.extent;
  return follows || outer.extent == 1;
}

/// A kernel handles the first batch axis, and this function loops over the others.
void multiply(const Call& call, Product product, std::span<const Axis> batch) {
  if (batch.size() > 1) {
    for (uint64_t i = 0; i < batch.back().extent; ++i) {
      multiply(call, product, batch.first(batch.size() - 1));
      product.a.strides.first += batch.back().a;
      product.b.strides.first += batch.back().b;
      product.c.strides.first += batch.back().c;
    }
    return;
  }
  product.batches = batch[0].extent;
  product.a.strides.batch = batch[0].a;
  product.b.strides.batch = batch[0].b;
  product.c.strides.batch = batch[0].c;
  call.is_on_cpu() && is_thin(product) ? multiply_thin(call, product) : multiply_in_tiles(call, product);
}

}  // namespace

Product Product::transposed() const {
  Product turned{batches, n, m, k, b, a, c, epilogue, !is_transposed};
  std::swap(turned.c.strides.outer, turned.c.strides.inner);
  return turned;
}

uint32_t Product::key() const {
  uint32_t digits = static_cast<uint32_t>(epilogue->activation) << 1 | (is_transposed ? 1 : 0);
  for (const uint32_t digit :
       {key_of(a.storage), key_of(b.storage), key_of(c.storage), key_of(epilogue->bias)})
    digits = digits << 6 | digit;
  return digits;
}

std::vector<tile::Given> Product::given() const {
  std::vector<tile::Given> all;
  all.reserve(20);
  for (const auto& [name, matrices] : {std::pair<std::string, const Matrices&>{"a", a}, {"b", b}, {"c", c}}) {
    all.emplace_back(
        name, *matrices.buffer,
        Extents{std::min<uint64_t>(matrices.buffer->size() / size_of(matrices.storage), INT32_MAX)});
    all.emplace_back(name + "_first", matrices.strides.first);
    all.emplace_back(name + "_batch", matrices.strides.batch);
    all.emplace_back(name + "_outer", matrices.strides.outer);
    all.emplace_back(name + "_inner", matrices.strides.inner);
  }
  give_if(all, "bias", epilogue->bias);
  all.emplace_back("m", m);
  all.emplace_back("n", n);
  all.emplace_back("k", k);
  return all;
}

Extents matmul_shape(const Extents& a, const Extents& b) {
  const auto refuse = [&](std::string_view reason) {
    throw Error(Error::Kind::InvalidCall, fmt::format("matmul: 'a' has the shape {} and 'b' has {}, but {}",
                                                      to_string(a), to_string(b), reason));
  };
  if (a.empty() || b.empty()) refuse("each needs an axis");
  if (a.back() != from_end(b, 1, b.back())) refuse("the rows of 'a' must be as long as the columns of 'b'");
  Extents shape;
  for (size_t count = std::max(a.size(), b.size()); count-- > 2;) {
    const uint64_t left = from_end(a, count, 1);
    const uint64_t right = from_end(b, count, 1);
    if (left != right && left != 1 && right != 1) refuse("their leading axes must broadcast");
    shape.push_back(left == 1 ? right : left);
  }
  if (a.size() > 1) shape.push_back(from_end(a, 1, 1));
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

void matmul(const Tensor& a, const Tensor& b, const Tensor& out, const Epilogue& epilogue,
            const Options& options) {
  const Call call("matmul", "a", a, Call::Takes::AnyStrides, options);
  call.check("b", b);
  call.check_output(out, matmul_shape(a.shape, b.shape));
  call.check_apart("a", a, out);
  call.check_apart("b", b, out);
  const bool is_b_a_vector = b.shape.size() == 1;
  const uint64_t n = is_b_a_vector ? 1 : b.shape.back();
  call.check_vector("bias", epilogue.bias, n, out);
  if (epilogue.activation > Activation::Silu) call.refuse("'activation' is none of those known");
  if (product_of(out.shape) == 0) return;

  const Extents a_strides = strides_of(a);
  const Extents b_strides = strides_of(b);
  // Fold a batch axis into m if `b` is broadcast along it and the matrices of `a` are consecutive.
  Axis rows{from_end(a.shape, 1, 1), from_end(a_strides, 1, 0), 0, n};
  std::vector<Axis> batch{Axis()};
  uint64_t size = rows.extent * n;
  for (size_t count = 2; count < std::max(a.shape.size(), b.shape.size()); ++count) {
    const uint64_t extent = std::max(from_end(a.shape, count, 1), from_end(b.shape, count, 1));
    const Axis axis{extent, from_end(a_strides, count, 0), from_end(b_strides, count, 0), size};
    if ((axis.b != 0 || !join(rows, axis)) && !join(batch.back(), axis)) batch.push_back(axis);
    size *= extent;
  }
  std::ranges::stable_sort(batch, std::greater(), &Axis::extent);

  const auto strides = [](uint64_t outer, uint64_t inner) {
    return Strides{.outer = static_cast<uint32_t>(outer), .inner = static_cast<uint32_t>(inner)};
  };
  Product product{
      .m = static_cast<uint32_t>(rows.extent),
      .n = static_cast<uint32_t>(n),
      .k = static_cast<uint32_t>(a.shape.back()),
      .a = {&a.buffer, a.storage, strides(rows.a, a_strides.back())},
      .b = {&b.buffer, b.storage,
            strides(is_b_a_vector ? 0 : b_strides.back(), from_end(b_strides, 1, b_strides.back()))},
      .c = {&out.buffer, out.storage, strides(rows.c, 1)},
      .epilogue = &epilogue};
  if (product.k != 0) return multiply(call, product, batch);
  // With k = 0 nothing is read, but a binding cannot be empty.
  const Buffer zeros = Buffer::constant(std::array<std::byte, 16>());
  product.a.buffer = product.b.buffer = &zeros;
  multiply(call, product, batch);
}

}  // namespace lanework::ops
