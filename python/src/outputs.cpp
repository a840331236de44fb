#include "outputs.h"

#include <algorithm>

namespace lanework::python {
namespace {

/// From here on, aligning an array of NumPy's saves more time than it takes.
constexpr double kBytesWorthAligning = 256 << 10;

/// Never released, since Python may end first.
nb::handle kept(const char* module, const char* name) { return helper(module, name).release(); }

// These are not initialised as statics: an import lets other threads run, which would wait with the GIL held.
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
  // The helper does it all, but takes as long as a small operation.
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
