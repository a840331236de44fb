// Temporary: stands in for the parts that this build lacks.
#include "front/wgsl/wgsl.h"
#include "lanework/error.h"
#include "passes/lower.h"
#include "runtime/backend.h"

namespace lanework {

#if !HAS_WGSL
std::unique_ptr<ir::Program> wgsl::read(std::shared_ptr<const Source>) {
  throw Error(Error::Kind::Unavailable, "this build has no WGSL front end");
}
#endif

#if !HAS_PASSES
void passes::lower_for_gpu(ir::Module&, const ir::CompileOptions&) {
  throw Error(Error::Kind::Unavailable, "this build has no passes");
}
#endif

#if !HAS_CPU
std::shared_ptr<runtime::Backend> runtime::open_cpu() {
  throw Error(Error::Kind::Unavailable, "this build has no cpu device");
}
std::string runtime::cpu_assembly(ir::Module, const ir::CompileOptions&) { return open_cpu()->description(); }
#endif

}  // namespace lanework
