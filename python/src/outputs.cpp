#include "outputs.h"

#include <algorithm>

namespace lanework::python {
namespace {

/// From this size up, aligning a NumPy array to a cache line saves more time than it costs.
constexpr double kBytesWorthAligning = 256 << 10;

/// Looks up a function and leaks the reference, since Python may be finalised before statics are destroyed.
nb::handle kept(const char* module, const char* name) { return helper(module, name).release(); }

// These are not function-local statics, which could deadlock: an import releases the GIL, and another thread
// would then wait on the static's guard while holding it.
nb::handle numpy_empty;
nb::handle torch_empty_like;

nb::object as_tuple(const ops::Extents& shape) {
  nb::object tuple = nb::steal(PyTuple_New(std::ssize(shape)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (Py_ssize_t axis = 0; axis < std::ssize(shape); ++axis)
    PyTuple_SetItem(tuple.ptr(), axis, nb::cast(shape[axis]).release().ptr());
  return tuple;
}

bool is_small(const ops::Extents& shape, Dtype dtype) {
  double bytes = dtype.bytes;
  for (const uint64_t extent : shape) bytes *= static_cast<double>(extent);
  return bytes < kBytesWorthAligning;
}

}  // namespace

nb::object empty_like(nb::handle like, const Array& model, const ops::Extents& shape, Dtype dtype) {
  // Fast paths. The Python helper handles every case, but takes as long as a small operation.
  if (dtype == model.dtype && Array::is_numpy(like) && is_small(shape, dtype)) {
    if (!numpy_empty) numpy_empty = kept("numpy", "empty");
    static const nb::handle dtype_name = PyUnicode_InternFromString("dtype");
    return numpy_empty(as_tuple(shape), nb::getattr(like, dtype_name));
  }
  if (dtype == model.dtype && Array::is_torch(like)) {
    const auto is_same = [](uint64_t ours, int64_t theirs) { return std::cmp_equal(ours, theirs); };
    if (!model.is_contiguous || !std::ranges::equal(shape, std::span(model.extents, model.axes), is_same))
      return like.attr("new_empty")(as_tuple(shape));
    if (!torch_empty_like) torch_empty_like = kept("torch", "empty_like");
    return torch_empty_like(like);
  }
  return helper("lanework._arrays", "empty")(like, as_tuple(shape), dtype.name().c_str());
}

}  // namespace lanework::python
