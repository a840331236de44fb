#include "array.h"

#include <string_view>

#include "base/limits.h"

namespace lanework::python {
namespace {

/// Parses a `struct` module format string. A byte order other than the machine's gives the kind '?'.
Dtype dtype_of(std::string_view format, uint32_t bytes) {
  if (format.find("T{") != std::string_view::npos) return {'V', bytes};
  if (format.find_first_of("@=<") == 0) format.remove_prefix(1);
  const auto is_among = [&](std::string_view letters) {
    return format.size() == 1 && letters.find(format[0]) != std::string_view::npos;
  };
  const char kind = is_among("efdg")          ? 'f'
                    : is_among("bhilqn")      ? 'i'
                    : is_among("BHILQN")      ? 'u'
                    : is_among("?")           ? 'b'
                    : format.starts_with('Z') ? 'c'
                                              : '?';
  return {kind, bytes};
}

Dtype dtype_of(nb::dlpack::dtype dtype) {
  constexpr std::string_view kKinds = "iuf?Bcb";
  const bool is_known = dtype.code < kKinds.size() && dtype.lanes == 1 && dtype.bits % 8 == 0;
  return {is_known ? kKinds[dtype.code] : '?', dtype.bits / 8U};
}

std::optional<Array> from_buffer(nb::handle object) {
  struct Released : Py_buffer {
    ~Released() { PyBuffer_Release(this); }
  };
  auto view = std::make_shared<Released>();
  if (PyObject_GetBuffer(object.ptr(), view.get(), PyBUF_RECORDS_RO) != 0) return std::nullopt;
  Array array{.address = view->buf,
              .bytes = static_cast<uint64_t>(view->len),
              .dtype = dtype_of(view->format ? view->format : "B", view->itemsize),
              .axes = static_cast<uint32_t>(view->ndim),
              .extents = view->shape,
              .strides = view->strides,
              .is_contiguous = PyBuffer_IsContiguous(view.get(), 'C') != 0,
              .is_writable = view->readonly == 0};
  array.is_raw = array.dtype == Dtype{'u', 1} && helper("lanework._arrays", "is_raw")(object).is(Py_True);
  array.view = std::move(view);
  return array;
}

/// A fast path for NumPy arrays. The buffer protocol rebuilds a format string on every call, which costs a
/// tenth of the time of a small operation.
class NumPy {
 public:
  /// Returns null unless the program has imported NumPy.
  static const NumPy* get() {
    static const NumPy* numpy = nullptr;  // Never destroyed, since Python may be finalised first.
    if (!numpy) {
      const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
      if (module && nb::hasattr(module, "ndarray") && nb::hasattr(module, "__version__"))
        numpy = new NumPy(module);
    }
    return numpy;
  }

  bool owns(nb::handle object) const {
    return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(ndarray_.ptr()));
  }

  void refuse_if_masked(nb::handle array) const {
    if (array.type().is(ndarray_) || !helper("lanework._arrays", "has_masked_elements")(array).is(Py_True))
      return;
    refuse("the array has masked elements, which a kernel would take for data; pass array.filled(value)");
  }

  /// Reads the array's fields directly. Returns nullopt unless it holds native float32 or float16.
  std::optional<Array> floats_of(nb::handle object) const {
    if (!is_layout_known_) return std::nullopt;
    const auto& fields = *reinterpret_cast<const Fields*>(object.ptr());
    if (fields.dtype != float32_.ptr() && fields.dtype != float16_.ptr()) return std::nullopt;
    Array array{.address = fields.data,
                .dtype = {'f', fields.dtype == float32_.ptr() ? 4U : 2U},
                .axes = static_cast<uint32_t>(fields.axes),
                .extents = fields.extents,
                .strides = fields.strides,
                .is_contiguous = (fields.flags & kContiguous) != 0,
                .is_writable = (fields.flags & (kWritable | kWarnsOfWrites)) == kWritable,
                .owner = nb::borrow(object)};
    array.bytes = array.dtype.bytes;
    for (uint32_t axis = 0; axis < array.axes; ++axis) array.bytes *= array.extent(axis);
    return array;
  }

 private:
  /// The start of `PyArrayObject`, which the ABIs of NumPy 1 and 2 both fix.
  struct Fields {
    PyObject head;
    void* data;
    int axes;
    const int64_t* extents;
    const int64_t* strides;
    PyObject* base;
    PyObject* dtype;
    uint32_t flags;
  };
  static constexpr uint32_t kContiguous = 1;
  static constexpr uint32_t kWritable = 1 << 10;
  static constexpr uint32_t kWarnsOfWrites = 1U << 31;

  explicit NumPy(nb::handle module)
      : ndarray_(module.attr("ndarray")),
        float32_(module.attr("dtype")("float32")),
        float16_(module.attr("dtype")("float16")),
        is_layout_known_(
            module.attr("__version__").attr("startswith")(nb::make_tuple("1.", "2.")).is(Py_True)) {}

  nb::object ndarray_;
  nb::object float32_;
  nb::object float16_;
  bool is_layout_known_;
};

Array::Home home_of(int device_type) {
  switch (device_type) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value: return Array::Home::Host;
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value: return Array::Home::Cuda;
    default: return Array::Home::Elsewhere;
  }
}

Array described_by(const nb::dlpack::dltensor& tensor) {
  Array array{.address = static_cast<std::byte*>(tensor.data) + tensor.byte_offset,
              .dtype = dtype_of(tensor.dtype),
              .axes = static_cast<uint32_t>(tensor.ndim),
              .extents = tensor.shape,
              .strides = tensor.strides,
              .stride_unit = tensor.dtype.bits / 8,
              .home = home_of(tensor.device.device_type),
              .ordinal = tensor.device.device_id};
  int64_t count = 1;
  for (uint32_t axis = array.axes; axis-- > 0; count *= tensor.shape[axis])
    array.is_contiguous &= !tensor.strides || tensor.shape[axis] == 1 || tensor.strides[axis] == count;
  array.is_contiguous |= count == 0;
  array.bytes = (static_cast<uint64_t>(count) * tensor.dtype.bits * tensor.dtype.lanes + 7) / 8;
  return array;
}

Array from_capsule(nb::handle capsule) {
  nb::ndarray<> writable;
  const bool is_writable = nb::try_cast(capsule, writable, false);
  auto tensor = is_writable ? nb::ndarray<nb::ro>(writable) : nb::cast<nb::ndarray<nb::ro>>(capsule, false);
  Array array = described_by({.data = const_cast<void*>(tensor.data()),
                              .device = {tensor.device_type(), tensor.device_id()},
                              .ndim = static_cast<int32_t>(tensor.ndim()),
                              .dtype = tensor.dtype(),
                              .shape = const_cast<int64_t*>(tensor.shape_ptr()),
                              .strides = const_cast<int64_t*>(tensor.stride_ptr())});
  array.is_writable = is_writable;
  array.tensor = std::move(tensor);
  return array;
}

/// Version 1 of DLPack's table of C functions, which PyTorch has from 2.10.
struct ExchangeApi {
  uint32_t major;
  uint32_t minor;
  const void* older;
  const void* allocate;
  const void* export_owned;
  const void* import_owned;
  int (*describe)(void* object, nb::dlpack::dltensor* tensor);

  /// Returns null if the type has no compatible table.
  static const ExchangeApi* of(nb::handle type) {
    constexpr const char* kName = "dlpack_exchange_api";
    const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
    if (!PyCapsule_IsValid(capsule.ptr(), kName)) return nullptr;
    const auto* api = static_cast<const ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), kName));
    return api->major == 1 && api->describe ? api : nullptr;
  }
};

/// A fast path for PyTorch tensors, whose `__dlpack__` is written in Python and takes longer than a small
/// kernel.
class Torch {
 public:
  /// Returns null unless the program has imported PyTorch.
  static const Torch* get() {
    static const Torch* torch = nullptr;  // Never destroyed, since Python may be finalised first.
    if (!torch) {
      const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
      if (module && nb::hasattr(module, "to_dlpack") && nb::hasattr(module, "autograd"))
        torch = new Torch(module);
    }
    return torch;
  }

  bool owns(nb::handle object) const {
    return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(tensor_.ptr()));
  }

  Array array_of(nb::handle tensor) const {
    if (nb::getattr(tensor, requires_grad_).is(Py_True))
      refuse("the tensor requires grad, and a kernel has none; pass tensor.detach()");
    if (is_neg_(tensor).is(Py_True)) refuse("the tensor is a negated view; pass tensor.resolve_neg()");
    Array array = exchange_ ? borrow(tensor) : from_capsule(to_dlpack_(tensor));
    // After a storage is freed, as in sharded training, a view's address is just its offset from null.
    if (array.bytes != 0 && reinterpret_cast<uintptr_t>(array.address) < limits::kBindingBytes &&
        nb::cast<uint64_t>(tensor.attr("untyped_storage")().attr("data_ptr")()) == 0) {
      refuse("the tensor has no memory behind it");
    }
    return array;
  }

  /// Increments the tensor's version counter, so that autograd rejects a gradient that needs the old values.
  void note_write(nb::handle tensor) const { increment_version_(tensor); }

 private:
  explicit Torch(nb::handle module)
      : tensor_(module.attr("Tensor")),
        is_neg_(tensor_.attr("is_neg")),
        to_dlpack_(module.attr("to_dlpack")),
        increment_version_(nb::getattr(nb::getattr(module.attr("autograd"), "graph", nb::none()),
                                       "increment_version", helper("lanework._arrays", "count_write"))),
        exchange_(ExchangeApi::of(tensor_)) {}

  Array borrow(nb::handle tensor) const {
    nb::dlpack::dltensor description;
    if (exchange_->describe(tensor.ptr(), &description) != 0) throw nb::python_error();
    Array array = described_by(description);
    array.owner = nb::borrow(tensor);
    return array;
  }

  nb::object tensor_;
  nb::object is_neg_;
  nb::object to_dlpack_;
  nb::object increment_version_;
  const ExchangeApi* exchange_;
  nb::object requires_grad_ = nb::steal(PyUnicode_InternFromString("requires_grad"));
};

Array from_dlpack(nb::handle object, std::optional<uintptr_t> stream) {
  const nb::object exported =
      helper("lanework._arrays", "export")(object, stream ? nb::cast(*stream) : nb::none());
  Array array = from_capsule(exported[0]);
  array.is_writable &= exported[1].is(Py_True);
  return array;
}

}  // namespace

bool Array::is_numpy(nb::handle object) {
  const NumPy* numpy = NumPy::get();
  return numpy && numpy->owns(object);
}

bool Array::is_torch(nb::handle object) {
  const Torch* torch = Torch::get();
  return torch && torch->owns(object);
}

void Array::note_write(nb::handle object) {
  if (!is_numpy(object) && is_torch(object)) Torch::get()->note_write(object);
}

std::string Array::place() const {
  if (home == Home::Elsewhere) return "an unknown device";
  return home == Home::Host ? "the cpu" : fmt::format("cuda:{}", ordinal);
}

std::optional<Array> Array::of(nb::handle object, std::optional<uintptr_t> stream) try {
  if (PyObject_CheckBuffer(object.ptr())) {
    if (is_numpy(object)) {
      NumPy::get()->refuse_if_masked(object);
      if (std::optional<Array> array = NumPy::get()->floats_of(object)) return array;
    }
    if (std::optional<Array> array = from_buffer(object)) return array;
    nb::python_error refusal;
    // The buffer protocol cannot describe a structured array whose fields are out of order.
    if (helper("lanework._arrays", "is_structured")(object).is(Py_True)) return Array{.dtype = {'V'}};
    // It cannot describe bfloat16 either.
    if (const nb::object bits = helper("lanework._arrays", "bits_of_bfloat16")(object); !bits.is_none()) {
      std::optional<Array> array = from_buffer(bits);
      if (!array) throw nb::python_error();
      array->dtype.kind = 'B';
      return array;
    }
    if (!nb::hasattr(object, "__dlpack__")) throw std::move(refusal);
  }
  if (is_torch(object)) return Torch::get()->array_of(object);
  if (nb::hasattr(object, "__dlpack__")) return from_dlpack(object, stream);
  return std::nullopt;
} catch (const nb::python_error& error) {
  if (!error.matches(PyExc_Exception)) throw;
  const std::string reason = nb::str(error.value()).c_str();  // PyTorch may append a C++ stack trace.
  refuse("the {} will not share its memory: {}", type_name_of(object), reason.substr(0, reason.find('\n')));
}

}  // namespace lanework::python
