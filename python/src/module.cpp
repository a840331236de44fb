// lanework._core: a thin binding of the C++ API. The package's Python code builds the public interface on it.
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "base/process_exit.h"
#include "call.h"
#include "check/watch.h"
#include "interrupt.h"
#include "ops.h"
#include "records.h"
#include "sampler.h"

namespace lanework::python {
namespace {

using namespace nb::literals;
using Texts = std::map<std::string, std::string>;
using Unlocked = nb::call_guard<WithoutGil>;

const char* class_for(Error::Kind kind) {
  switch (kind) {
    case Error::Kind::InvalidKernel: return "CompileError";
    case Error::Kind::Cancelled: return "CancelledError";
    case Error::Kind::InvalidCall: return "ArgumentError";
    case Error::Kind::Unavailable: return "UnavailableError";
    case Error::Kind::FailedAssertion: return "KernelAssertionError";
    default: return "Error";
  }
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyErr_SetObject(helper("lanework._errors", class_for(error.kind())).ptr(), as_text(error.what()).ptr());
  }
}

std::string string_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

std::vector<std::string> strings_of(const std::vector<nb::bytes>& paths) {
  std::vector<std::string> strings(paths.size());
  std::ranges::transform(paths, strings.begin(), string_of);
  return strings;
}

KernelOptions assuming(KernelOptions options, Texts formats, const nb::dict& samplers,
                       std::vector<std::string> mipmapped) {
  options.formats = std::move(formats);
  options.mipmapped = std::move(mipmapped);
  for (const auto [name, sampler] : samplers) options.samplers[nb::str(name).c_str()] = sampler_from(sampler);
  return options;
}

Format format_named(std::string_view name) {
  if (name == "wgsl") return Format::Wgsl;
  if (name == "hlsl") return Format::Hlsl;
  if (name == "cuda") return Format::Cuda;
  if (name == "ir") return Format::Ir;
  if (name == "asm") return Format::Asm;
  refuse("cannot export to '{}'; expected 'wgsl', 'hlsl', 'cuda', 'ir' or 'asm'", name);
}

void bind_module(nb::module_& core) {
  nb::class_<KernelOptions>(core, "KernelOptions")
      .def(nb::init<std::string, std::map<std::string, double>, bool, uint32_t, uint32_t, bool>(), "entry"_a,
           "overrides"_a, "strict"_a, "subgroup_size"_a, "lanes"_a, "cache"_a)
      .def("assuming", assuming);
  nb::class_<Extent>(core, "Extent").def(nb::init<uintptr_t, uint64_t>());

  nb::class_<Module>(core, "Module")
      .def_static(
          "from_wgsl",
          [](const nb::bytes& text, const std::string& name) {
            return abandonable([copy = string_of(text), name] { return Module::from_wgsl(copy, name); });
          })
      .def_static(
          "from_hlsl",
          [](const nb::bytes& text, const std::string& name, Texts defines,
             const std::vector<nb::bytes>& folders, Texts includes) {
            HlslOptions options{std::move(defines), std::nullopt, std::move(includes), strings_of(folders)};
            if (!folders.empty()) options.include_folder = options.search_folders.front();
            return abandonable(
                [copy = string_of(text), name, options] { return Module::from_hlsl(copy, name, options); });
          },
          "text"_a, "name"_a, "defines"_a, "folders"_a, "includes"_a)
      .def_static("from_tile_ir",
                  [](const nb::bytes& bytecode, const std::string& name, const Texts& sources) {
                    return abandonable([copy = string_of(bytecode), name, sources] {
                      return Module::from_tile_ir(copy, name, sources);
                    });
                  })
      .def_static("load",
                  [](const nb::bytes& path, const Texts& defines, const std::vector<nb::bytes>& folders,
                     std::string_view language) {
                    std::optional<Language> told;
                    if (!language.empty()) told = language == "hlsl" ? Language::Hlsl : Language::Wgsl;
                    return abandonable([copy = string_of(path), defines, search = strings_of(folders), told] {
                      return Module::load(copy, defines, search, told);
                    });
                  })
      .def_prop_ro("language",
                   [](const Module& module) -> std::optional<std::string_view> {
                     if (!module.language()) return std::nullopt;
                     return module.language() == Language::Hlsl ? "hlsl" : "wgsl";
                   })
      .def_prop_ro("text", &Module::text)
      .def_prop_ro("includes", &Module::includes)
      .def_prop_ro("entry_points",
                   [](const Module& module) {
                     return tuple_of(module.entry_points(),
                                     [&](const EntryPoint& entry) { return to_python(entry, module); });
                   })
      .def_prop_ro("bindings", [](const Module& module) { return tuple_of(module.bindings()); })
      .def_prop_ro("overrides", [](const Module& module) { return tuple_of(module.overrides()); })
      .def_prop_ro("warnings", [](const Module& module) { return tuple_of(module.warnings(), as_text); })
      .def("emit",
           [](const Module& module, std::string_view to, const KernelOptions& options) {
             return abandonable([=, format = format_named(to)] { return module.emit(format, options); });
           })
      .def("explain", [](const Module& module, const KernelOptions& options) {
        return to_python(abandonable([=] { return module.explain(options); }));
      });
}

void bind_log(nb::module_& core) {
  nb::class_<CheckLog>(core, "CheckLog", "Gathers the findings of any number of checks, without repeats.")
      .def(nb::init<>())
      .def_prop_ro("has_errors", &CheckLog::has_errors)
      .def("__str__", &CheckLog::summary)
      .def("write_baseline",
           [](const CheckLog& log, nb::handle path) { log.write_baseline(path_from(path, "path")); })
      .def("write_sarif",
           [](const CheckLog& log, nb::handle path) { log.write_sarif(path_from(path, "path")); });
  core.def("watch", []() -> nb::object {
    const check::Watch* watch = check::Watch::of_process();
    if (!watch) return nb::none();
    on_exit([](int status, void*) { check::Watch::at_exit(status); }, nullptr);
    const nb::object baseline =
        watch->baseline_path ? nb::object(nb::bytes(watch->baseline_path->c_str())) : nb::none();
    return nb::make_tuple(watch->schedules, baseline, CheckLog(watch->log));
  });
}

void bind_kernel(nb::module_& core) {
  nb::class_<Device>(core, "Device")
      .def(nb::init<std::string_view>(), Unlocked())
      .def_static("names", &Device::names)
      .def("description", &Device::description, Unlocked());
  const auto any = [](const char* name) { return nb::arg(name).none(); };
  nb::class_<Callable>(core, "Callable")
      .def("__init__",
           [](Callable* self, const Device& device, const Module& module, const KernelOptions& options) {
             new (self)
                 Callable(device, module, abandonable([=] { return Kernel(device, module, options); }));
           })
      .def_prop_ro("entry", [](const Callable& self) { return self.kernel().entry_point().name; })
      .def_prop_ro("workgroup_size", [](const Callable& self) { return self.kernel().workgroup_size(); })
      .def("dispatch", &Callable::dispatch, any("workgroups"), "keywords"_a, any("queue"))
      .def(
          "check",
          [](const Callable& self, nb::handle workgroups, const nb::dict& keywords, nb::handle queue,
             nb::handle schedules, nb::handle baseline, nb::handle log) {
            const CheckReport report = self.check(workgroups, keywords, queue, schedules, baseline, log);
            return nb::make_tuple(tuple_of(report.findings), tuple_of(report.accepted), report.omitted,
                                  report.finished);
          },
          any("workgroups"), "keywords"_a, any("queue"), any("schedules"), any("baseline"), any("log"))
      .def("trace", &Callable::trace, any("workgroups"), any("invocation"), "keywords"_a, any("queue"));
  nb::class_<PackedTrace>(core, "PackedTrace")
      .def("__len__", &PackedTrace::size)
      .def("field", &PackedTrace::field);
}

}  // namespace
}  // namespace lanework::python

NB_MODULE(_core, core) {
  namespace python = lanework::python;
  // Kernels are kept in globals and caches, which Python may not free at shutdown.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(python::translate);
  python::Interruptible::find_main_thread();
  // By the time `exit` runs, Python is finalised and nothing needs a compilation's result, so wait only
  // briefly.
  lanework::limit_exit_delay(std::chrono::seconds(1));
  Py_AddPendingCall([](void*) { return lanework::watch_for_exit(), 0; }, nullptr);
  core.attr("version") = lanework::version();
  python::bind_module(core);
  python::bind_log(core);
  python::bind_kernel(core);
  python::bind_ops(core);
}
