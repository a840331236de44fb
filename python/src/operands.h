#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "array.h"
#include "interrupt.h"
#include "lanework/ops.h"

namespace lanework::python {

/// Opens it on first use.
const Device& device_for_ops(bool is_gpu);

/// Does some work on an argument, and puts its name before any refusal.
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

/// Refuses anything else.
Array array_of(nb::handle object, std::optional<uintptr_t> stream = {});
ops::Storage storage_of(Dtype dtype);
ops::Extents shape_of(const Array& array);

/// The arrays of one call of an operation, as its tensors. The first input sets the device and the kind of a
/// new output. What the operation cannot take as it is gets copied.
class Operands {
 public:
  enum class Layout : uint8_t { Packed, Strided };

  /// Of every array that will be given, or None. The list must outlive this.
  explicit Operands(std::span<const nb::handle> arrays);

  ops::Tensor input(const char* name, nb::handle value, Layout layout = Layout::Packed);
  std::optional<ops::Tensor> optional_input(const char* name, nb::handle value);

  /// After the inputs. The operation checks the shape and the storage of one that is given.
  ops::Tensor output(nb::handle given, const ops::Extents& shape, ops::Storage storage);
  /// For an operation that can write over its first input.
  ops::Tensor output_in_place_of(nb::handle given, const ops::Tensor& first);

  /// Counts what the operation reads beside its arrays.
  void add_elements(uint64_t count) { elements_ += count; }

  /// Calls the operation with its options, without the GIL, and gives the output.
  template <typename Operation>
  nb::object run(Operation operation) {
    ops::Options options;
    options.dispatch.stream = prepare_stream();
    // Catching Ctrl-C takes two system calls, and work that is brief or only queued has no need of it.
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
  void find_queue();
  bool is_aligned(const Array& array) const;
  bool overlaps_an_input(const Array& out) const;
  ops::Tensor hold(Held held);
  std::optional<uintptr_t> prepare_stream();
  nb::object finish();

  std::span<const nb::handle> arrays_;
  std::vector<Held> held_;  ///< The inputs, and then what the operation writes.
  const char* first_name_ = nullptr;
  nb::handle out_;  ///< Null unless one was given.
  bool may_overwrite_first_ = false;
  bool is_on_gpu_ = false;
  uint64_t elements_ = 0;
  nb::object queue_;  ///< A `lanework._cuda.Queue`, once some array may be on a GPU.
  std::optional<uintptr_t> stream_;
};

}  // namespace lanework::python
