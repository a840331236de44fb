// Any text must give an error that can be shown, or kernels that verify. What follows a null character is the
// file "a.h", and no real file is read.
#include <cstddef>
#include <cstdint>

#include "front/hlsl/hlsl.h"
#include "ir/verifier.h"
#include "lanework/error.h"

namespace lanework {
namespace {

void compile(hlsl::Preprocessed text) {
  const std::shared_ptr<const Source> source = text.source;
  try {
    const auto program = hlsl::read(std::move(text));
    for (const Diagnostic& warning : program->warnings()) render(warning, *source);
    for (uint32_t i = 0; i < program->interface().entries.size(); ++i)
      ir::verify(program->make_kernel(i, {}), "the HLSL front end");
  } catch (const CompileError& error) {
    render(error.diagnostic, *source);
  }
}

}  // namespace
}  // namespace lanework

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string input(data, data + size);
  const size_t null = input.find('\0');
  const std::string header = null == std::string::npos ? "" : input.substr(null + 1);
  try {
    lanework::compile(
        lanework::hlsl::preprocess("fuzz.hlsl", input.substr(0, null), {.includes = {{"a.h", header}}}));
  } catch (const lanework::Error& error) {
    if (error.kind() != lanework::Error::Kind::InvalidKernel) throw;
  }
  return 0;
}
