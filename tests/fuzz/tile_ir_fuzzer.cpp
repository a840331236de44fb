// Any bytes must give an Error, or kernels that verify before and after their tiles are distributed.
#include <cstddef>
#include <cstdint>

#include "base/diagnostic.h"
#include "front/tile_ir/tile_ir.h"
#include "ir/verifier.h"
#include "lanework/error.h"
#include "passes/tile/passes.h"

namespace lanework {
namespace {

void compile(const ir::Loaded& loaded) {
  for (uint32_t i = 0; i < loaded.program->interface().entries.size(); ++i) {
    for (const passes::TileTarget& target : {passes::kTilesOnGpu, passes::tiles_on_cpu(8, 16)}) {
      try {
        ir::Module kernel = loaded.program->make_kernel(i, {});
        speculate_on_quotients(kernel, target);
        ir::verify(kernel, "speculate_on_quotients");
        distribute_tiles(kernel, target);
        ir::verify(kernel, "distribute_tiles");
      } catch (const CompileError& error) {
        render(error.diagnostic, *loaded.source);
      }
    }
  }
}

}  // namespace
}  // namespace lanework

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    lanework::compile(lanework::tile_ir::read(std::string(data, data + size), "fuzz.tileirbc", {}));
  } catch (const lanework::Error& error) {
    if (error.kind() != lanework::Error::Kind::InvalidKernel) throw;
  }
  return 0;
}
