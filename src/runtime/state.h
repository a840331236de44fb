// What stands behind the public handles.
#pragma once

#include <memory>
#include <new>
#include <string>
#include <system_error>
#include <vector>

#include "base/diagnostic.h"
#include "ir/program.h"
#include "lanework/lanework.h"
#include "runtime/backend.h"

namespace lanework {

struct Device::State {
  std::string name;
  std::shared_ptr<runtime::Backend> backend;
};

struct Buffer::State {
  std::shared_ptr<const Device::State> device;
  uint64_t size = 0;
  std::unique_ptr<runtime::Memory> memory;
};

struct Module::State {
  std::shared_ptr<const Source> source;
  std::unique_ptr<ir::Program> program;
  std::vector<EntryPoint> entry_points;
  std::vector<Binding> bindings;
  std::vector<Override> overrides;
  std::vector<std::string> warnings;
};

namespace runtime {

[[noreturn]] inline void refuse(const std::string& message) {
  throw Error(Error::Kind::InvalidCall, message);
}

/// Does some work on a source, and lets nothing but an Error out.
template <typename Work>
auto reporting_errors(const Source& source, Work&& work) {
  try {
    return work();
  } catch (const CompileError& error) {
    throw Error(Error::Kind::InvalidKernel, render(error.diagnostic, source));
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw Error(Error::Kind::Unavailable, "out of memory while working on '" + source.name() + "'");
  } catch (const std::system_error& error) {
    throw Error(Error::Kind::Unavailable, error.what());
  } catch (const std::exception& error) {
    throw Error(Error::Kind::Internal,
                std::string("internal error: ") + error.what() + "; this is a bug in lanework");
  }
}

}  // namespace runtime
}  // namespace lanework
