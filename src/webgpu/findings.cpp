#include "check/checker.h"
#include "check/watch.h"
#include "webgpu/capabilities.h"
#include "webgpu/watch.h"

namespace lanework::webgpu {
namespace {

const std::string& entry_of(const Code& code) {
  return code.recipe.program->interface().entries[code.recipe.entry].name;
}

}  // namespace

void prepare_check(Code& code, const check::Watch& watch) try {
  code.checker = std::make_shared<check::Checker>(
      check::Checker::Setup{.make_kernel = [&code] { return code.kernel(); },
                            .entry = entry_of(code),
                            .subgroup_size = code.recipe.options.subgroup_size,
                            .cache = code.recipe.cache(),
                            .client = check::Client::Program,
                            .baseline = watch.baseline,
                            .schedules = watch.schedules});
} catch (const CompileError& error) {
  throw Refusal{render(error.diagnostic, *code.recipe.source)};
}

void run_checked(const Code& code, const runtime::Dispatch& dispatch, const check::Watch& watch) {
  const auto [x, y, z] = dispatch.workgroups;
  for (const Finding& finding : watch.log.add(code.checker->check(dispatch)))
    fmt::print(stderr, "{}\nnote: in a dispatch of '{}' with {},{},{} workgroups\n\n", finding.text,
               entry_of(code), x, y, z);
}

}  // namespace lanework::webgpu
