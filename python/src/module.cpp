// lanework._core: the C++ API, much as it is. The package's Python gives it the form that users see.
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "call.h"
#include "interrupt.h"
#include "python.h"

namespace lanework::python {
namespace {

using namespace nb::literals;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

const char* class_for(Error::Kind kind) {
  switch (kind) {
    case Error::Kind::InvalidKernel: return "CompileError";
    case Error::Kind::Cancelled: return "CancelledError";
    case Error::Kind::InvalidCall: return "ArgumentError";
    case Error::Kind::Unavailable: return "UnavailableError";
    default: return "Error";
  }
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A message may quote a source that is not UTF-8.
    const std::string_view text = error.what();
    const nb::object message = nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
    PyErr_SetObject(helper("lanework._errors", class_for(error.kind())).ptr(), message.ptr());
  }
}

std::string string_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

Format format_named(std::string_view name) {
  if (name == "cuda") return Format::Cuda;
  if (name == "ir") return Format::Ir;
  if (name == "asm") return Format::Asm;
  refuse("cannot export to '{}'; expected 'cuda', 'ir' or 'asm'", name);
}

void bind_module(nb::module_& core) {
  nb::class_<KernelOptions>(core, "KernelOptions")
      .def(nb::init<std::string, std::map<std::string, double>, bool, uint32_t, uint32_t, bool>(), "entry"_a,
           "overrides"_a, "strict"_a, "subgroup_size"_a, "lanes"_a, "cache"_a);
  nb::class_<Module>(core, "Module")
      .def_static("from_wgsl",
                  [](const nb::bytes& text, std::string name) {
                    std::string copy = string_of(text);
                    const nb::gil_scoped_release released;
                    return Module::from_wgsl(std::move(copy), std::move(name));
                  })
      .def_static("load",
                  [](const nb::bytes& path) {
                    const std::string copy = string_of(path);
                    const nb::gil_scoped_release released;
                    return Module::load(copy);
                  })
      .def_prop_ro("text", &Module::text)
      .def_prop_ro("entry_points", &Module::entry_points)
      .def_prop_ro("bindings", &Module::bindings)
      .def_prop_ro("overrides", &Module::overrides)
      .def_prop_ro("warnings", &Module::warnings)
      .def(
          "emit",
          [](const Module& module, std::string_view to, const KernelOptions& options) {
            return module.emit(format_named(to), options);
          },
          WithoutGil())
      .def("explain", &Module::explain, WithoutGil());
}

void bind_kernel(nb::module_& core) {
  nb::class_<Device>(core, "Device")
      .def(nb::init<std::string_view>(), WithoutGil())
      .def_static("names", &Device::names)
      .def("description", &Device::description, WithoutGil());
  const auto any = [](const char* name) { return nb::arg(name).none(); };
  nb::class_<Callable>(core, "Callable")
      .def("__init__",
           [](Callable* self, const Device& device, const Module& module, const KernelOptions& options) {
             const nb::gil_scoped_release released;
             new (self) Callable(device, module, options);
           })
      .def_prop_ro(
          "entry_point", [](const Callable& self) { return self.kernel().entry_point(); },
          nb::rv_policy::move)
      .def_prop_ro("workgroup_size", [](const Callable& self) { return self.kernel().workgroup_size(); })
      .def("dispatch", &Callable::dispatch, any("workgroups"), "keywords"_a, any("queue"))
      .def(
          "check",
          [](const Callable& self, nb::handle workgroups, const nb::dict& keywords, nb::handle queue) {
            CheckReport report = self.check(workgroups, keywords, queue);
            return nb::make_tuple(std::move(report.findings), report.omitted, report.finished);
          },
          any("workgroups"), "keywords"_a, any("queue"))
      .def("trace", &Callable::trace, any("workgroups"), any("invocation"), "keywords"_a, any("queue"));
}

}  // namespace
}  // namespace lanework::python

NB_MODULE(_core, core) {
  namespace python = lanework::python;
  // Kernels are kept in globals and caches, which Python need not free as it ends.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(python::translate);
  python::Interruptible::find_main_thread();
  core.attr("version") = lanework::version();
  python::bind_records(core);
  python::bind_module(core);
  python::bind_kernel(core);
}
