// Any text must give a CompileError that can be shown, or kernels that verify.
#include <cstddef>
#include <cstdint>

#include "front/wgsl/wgsl.h"
#include "ir/verifier.h"

namespace lanework {
namespace {

void compile(const std::shared_ptr<const Source>& source) {
  const auto program = wgsl::read(source);
  for (const Diagnostic& warning : program->warnings()) render(warning, *source);

  const ir::Interface& interface = program->interface();
  ir::OverrideValues values;
  for (uint32_t i = 0; i < interface.overrides.size(); ++i) {
    const ir::OverrideInfo& info = interface.overrides[i];
    const size_t value = (source->text().size() + i) % 4;  // Arbitrary, and sometimes the default.
    if (value < 3 || !info.has_default) values[i] = {info.type, bits_of(info.type, value)};
  }
  for (uint32_t i = 0; i < interface.entries.size(); ++i) {
    try {
      ir::verify(program->make_kernel(i, values), "the WGSL front end");
    } catch (const CompileError& error) {
      render(error.diagnostic, *source);
    }
  }
}

}  // namespace
}  // namespace lanework

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto source = std::make_shared<const lanework::Source>("fuzz.wgsl", std::string(data, data + size));
  try {
    lanework::compile(source);
  } catch (const lanework::CompileError& error) {
    render(error.diagnostic, *source);
  }
  return 0;
}
