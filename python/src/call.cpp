#include "call.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <cstdlib>
#include <list>
#include <mutex>

#include "interrupt.h"

namespace lanework::python {
namespace {

constexpr size_t kMostTraceLines = 1'000'000;

uint32_t count_from(nb::handle value, std::string_view name) {
  uint32_t count = 0;
  if (!PyIndex_Check(value.ptr()) || PyBool_Check(value.ptr()) || !nb::try_cast(value, count))
    refuse("{}: expected a whole number from 0 to {}, not {}", name, UINT32_MAX, repr_of(value));
  return count;
}

/// Converts a number or a sequence of up to three numbers. Omitted axes are set to `left_out`.
Id axes_from(nb::handle value, std::string_view name, uint32_t left_out) {
  if (value.is_none()) refuse("{0} is missing: expected {0}=(x, y, z)", name);
  Id axes{left_out, left_out, left_out};
  const Py_ssize_t size =
      PyLong_Check(value.ptr()) || PyBytes_Check(value.ptr()) ? -1 : PySequence_Size(value.ptr());
  PyErr_Clear();
  if (size == 0 || size > 3) refuse("{}: expected one to three numbers, not {}", name, repr_of(value));
  if (size < 0) axes[0] = count_from(value, name);
  for (Py_ssize_t i = 0; i < size; ++i) axes[i] = count_from(value[i], name);
  return axes;
}

}  // namespace

/// Validates the arguments of one call and keeps them alive.
class Callable::Call {
 public:
  using Options = std::initializer_list<std::pair<std::string_view, nb::handle*>>;

  Call(const Callable& callable, nb::handle given_workgroups, const nb::dict& keywords, nb::handle queue,
       Options options)
      : queue_(queue) {
    if (!queue.is_none()) stream = nb::cast<std::optional<uintptr_t>>(queue.attr("stream"));
    nb::handle given_timeout = nb::none();
    arguments.reserve(keywords.size());
    held_.reserve(keywords.size());
    for (const auto [key, value] : keywords) {
      const auto name = nb::cast<std::string_view>(key);
      const auto parameter = callable.parameters_.find(name);
      const auto* option = std::ranges::find(options, name, &Options::value_type::first);
      if (name == "workgroups" && given_workgroups.is_none()) {
        given_workgroups = value;
      } else if (parameter != callable.parameters_.end()) {
        add(parameter->first, parameter->second, value);
      } else if (callable.aggregates_.contains(name)) {
        add_parts(callable, name, value);
      } else if (name == "workgroups") {
        refuse("workgroups is given twice");
      } else if (name == "timeout") {
        given_timeout = value;
      } else if (option != options.end()) {
        *option->second = value;
      } else {
        add_other(callable, name, value);
      }
    }
    const auto [x, y, z] = axes_from(given_workgroups, "workgroups", 1);
    workgroups = {x, y, z};
    double seconds = 0;
    if (given_timeout.is_none()) return;
    if (!nb::try_cast(given_timeout, seconds))
      refuse("timeout: expected seconds, not {}", repr_of(given_timeout));
    timeout.emplace(seconds);
  }

  /// Synchronises with the stream and stops using it, for work that cannot be queued.
  void leave_stream() {
    if (std::exchange(stream, std::nullopt)) queue_.attr("wait")();
  }

  /// Leaks the arrays. A cancelled dispatch keeps running on a GPU, so its memory must never be reused.
  void hold_for_ever() {
    static auto& kept = *new std::list<std::vector<Array>>;
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    kept.push_back(std::move(held_));
  }

  bool must_wait() const { return stream && (timeout || queue_.attr("is_mixed").is(Py_True)); }

  Workgroups workgroups;
  std::vector<Argument> arguments;
  std::optional<std::chrono::duration<double>> timeout;
  std::optional<uintptr_t> stream;

 private:
  void add(const std::string& name, const Parameter& parameter, nb::handle value) {
    arguments.push_back({name, parameter.buffer_for(value, stream, held_)});
  }

  /// Handles a key of the form "GROUP:BINDING", or the name of a binding that the entry point does not use.
  void add_other(const Callable& callable, std::string_view target, nb::handle value) {
    const auto used =
        callable.parameters_.find(callable.module_.binding(target, callable.kernel_.entry_point()).name);
    if (used != callable.parameters_.end()) add(used->first, used->second, value);
  }

  /// Handles a list for an HLSL array of resources, or a dict for a struct of them.
  void add_parts(const Callable& callable, std::string_view name, nb::handle value) {
    const auto aggregate = callable.aggregates_.find(name);
    if (aggregate == callable.aggregates_.end()) return add_other(callable, name, value);
    const size_t length = aggregate->second;
    if (length == 0) {
      if (!PyDict_Check(value.ptr()))
        refuse("'{}' is a struct of resources, so expected a dict, not a {}", name, type_name_of(value));
      for (const auto [key, part] : nb::borrow<nb::dict>(value))
        add_parts(callable, fmt::format("{}.{}", name, nb::str(key).c_str()), part);
      return;
    }
    const bool is_list = PyList_Check(value.ptr()) || PyTuple_Check(value.ptr());
    if (!is_list || nb::len(value) != length) {
      refuse("'{}' is an array of resources, so expected a list of {}, not {}", name, length,
             is_list ? fmt::format("of {}", nb::len(value)) : "a " + type_name_of(value));
    }
    for (size_t i = 0; i < length; ++i)
      add_parts(callable, fmt::format("{}[{}]", name, i), nb::object(value[i]));
  }

  nb::handle queue_;
  std::vector<Array> held_;
};

Callable::Callable(const Device& device, const Module& module, Kernel kernel)
    : module_(module), kernel_(std::move(kernel)) {
  for (const uint32_t index : kernel_.entry_point().bindings) {
    const Binding& binding = module_.bindings()[index];
    parameters_.try_emplace(binding.name, binding, device);
  }
  for (const Binding& binding : module_.bindings()) {
    const std::string& name = binding.name;
    for (size_t end = name.find_first_of(".["); end != std::string::npos;
         end = name.find_first_of(".[", end + 1)) {
      size_t& length = aggregates_[name.substr(0, end)];
      if (name[end] == '[') length = std::max<size_t>(length, std::strtoul(&name[end + 1], nullptr, 10) + 1);
    }
  }
  // A struct's other members may be a binding of its own name.
  for (const Binding& binding : module_.bindings()) aggregates_.erase(binding.name);
}

void Callable::dispatch(nb::handle workgroups, const nb::dict& keywords, nb::handle queue) const {
  nb::handle given_threads = nb::none();
  Call call(*this, workgroups, keywords, queue, {{"threads", &given_threads}});
  const uint32_t threads = given_threads.is_none() ? 0 : count_from(given_threads, "threads");
  if (call.must_wait()) call.leave_stream();
  without_gil([&](std::atomic<bool>* flag) {
    try {
      kernel_.dispatch(
          call.workgroups, call.arguments,
          {.threads = threads, .timeout = call.timeout, .stop_flag = flag, .stream = call.stream});
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::Cancelled && !queue.is_none()) call.hold_for_ever();
      throw;
    }
  });
}

CheckReport Callable::check(nb::handle workgroups, const nb::dict& keywords, nb::handle queue,
                            nb::handle schedules, nb::handle baseline, nb::handle log) const {
  nb::handle threads = nb::none();
  Call call(*this, workgroups, keywords, queue,
            {{"threads", &threads}, {"schedules", &schedules}, {"baseline", &baseline}, {"log", &log}});
  CheckOptions options{.timeout = call.timeout,
                       .threads = threads.is_none() ? 0 : count_from(threads, "threads"),
                       .schedules = schedules.is_none() ? 0 : count_from(schedules, "schedules")};
  if (!baseline.is_none()) options.baseline = path_from(baseline, "baseline");
  if (!log.is_none() && !nb::isinstance<CheckLog>(log))
    refuse("log: expected a CheckLog, not {}", repr_of(log));
  call.leave_stream();
  CheckReport report;
  without_gil([&](std::atomic<bool>* flag) {
    options.stop_flag = flag;
    report = kernel_.check(call.workgroups, call.arguments, options);
  });
  if (!log.is_none()) nb::cast<const CheckLog&>(log).add(report);
  return report;
}

PackedTrace Callable::trace(nb::handle workgroups, nb::handle invocation, const nb::dict& keywords,
                            nb::handle queue) const {
  nb::handle threads;
  nb::handle line = nb::none();
  Call call(*this, workgroups, keywords, queue,
            {{"threads", &threads}, {"invocation", &invocation}, {"line", &line}});
  TraceOptions options{.invocation = axes_from(invocation, "invocation", 0),
                       .line = line.is_none() ? 0 : count_from(line, "line"),
                       .timeout = call.timeout};
  call.leave_stream();
  PackedTrace lines;
  without_gil([&](std::atomic<bool>* flag) {
    options.stop_flag = flag;
    kernel_.trace(call.workgroups, call.arguments, options, [&](const TraceLine& next) {
      if (lines.size() == kMostTraceLines)
        refuse("the trace passes the limit of {} lines; narrow it with line=", kMostTraceLines);
      lines.add(next);
    });
  });
  return lines;
}

}  // namespace lanework::python
