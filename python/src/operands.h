#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "array.h"
#include "interrupt.h"
#include "lanework/ops.h"

namespace lanework::python {

/// Returns the cpu or cuda device, opening it on first use.
const Device& device_for_ops(bool is_gpu);

/// Runs `work`, and prefixes the argument's name to the message of any argument error.
template <typename Work>
auto naming(const char* name, Work work) try {
  return work();
} catch (const Error& error) {
  if (error.kind() != Error::Kind::InvalidCall) throw;
  refuse("{}: {}", name, error.what());
} catch (const nb::python_error& error) {
  if (!error.matches(helper("lanework._errors", "ArgumentError"))) throw;
  refuse("{}: {}", name, nb::str(error.value()).c_str());
}

/// Like `Array::of`, but throws if the object is not an array.
Array array_of(nb::handle object, std::optional<uintptr_t> stream = {});
ops::Storage storage_of(Dtype dtype);
ops::Extents shape_of(const Array& array);

/// Converts the arrays of one call of an operation to tensors. The first input determines the device, and the
/// library of a new output. An array that the operation cannot use directly is copied.
class Operands {
 public:
  enum class Layout : uint8_t { Packed, ChannelsLastToo, Strided };

  /// `arrays` lists every array argument of the call, with None for absent ones. It must outlive this object.
  explicit Operands(std::span<const nb::handle> arrays);

  ops::Tensor input(const char* name, nb::handle value, Layout layout = Layout::Packed);
  std::optional<ops::Tensor> optional_input(const char* name, nb::handle value);

  /// Returns the output tensor, allocating it if `given` is None. Call this after the inputs. The operation
  /// itself checks the shape and the storage of a given output.
  ops::Tensor output(nb::handle given, const ops::Extents& shape, ops::Storage storage);
  /// Like `output`, for an operation that may overwrite its first input.
  ops::Tensor output_in_place_of(nb::handle given, const ops::Tensor& first);

  /// Adds data other than the arrays, such as Q4_0 weights, to the estimate of the call's duration.
  void add_elements(uint64_t count) { elements_ += count; }

  /// Calls `operation(options)` with the GIL released, and returns the output array.
  template <typename Operation>
  nb::object run(Operation operation) {
    ops::Options options;
    options.dispatch.stream = prepare_stream();
    // Catching Ctrl-C costs two system calls, so skip it for work that is brief or only queued.
    if (options.dispatch.stream || elements_ <= kBriefElements) {
      const WithoutGil released;
      operation(options);
    } else {
      without_gil([&](std::atomic<bool>* flag) {
        options.dispatch.stop_flag = flag;
        operation(options);
      });
    }
    return finish();
  }

 private:
  static constexpr uint64_t kBriefElements = 1 << 16;

  struct Held {
    nb::object object;
    Array array;
    uint64_t span = 0;  ///< The bytes from its first element to the end of its last.
  };

  Held import(nb::handle value);
  ops::Tensor new_output(nb::handle like, const Array& model, const ops::Extents& shape, Dtype dtype);
  void find_queue();
  bool is_aligned(const Array& array) const;
  bool overlaps_an_input(const Array& out) const;
  ops::Tensor hold(Held held);
  std::optional<uintptr_t> prepare_stream();
  nb::object finish();

  std::span<const nb::handle> arrays_;
  std::vector<Held> held_;  ///< The inputs, and then what the operation writes.
  const char* first_name_ = nullptr;
  nb::handle out_;  ///< The caller's output array, or null.
  bool may_overwrite_first_ = false;
  bool has_channels_last_ = false;  ///< Whether the first input has, and so the output must.
  bool is_on_gpu_ = false;
  uint64_t elements_ = 0;
  nb::object queue_;  ///< A `lanework._cuda.Queue`, once some array may be on a GPU.
  std::optional<uintptr_t> stream_;
};

}  // namespace lanework::python
