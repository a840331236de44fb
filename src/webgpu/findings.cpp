#include <cstdio>
#include <set>
#include <tuple>

#include "check/checker.h"
#include "webgpu/capabilities.h"
#include "webgpu/shutdown.h"
#include "webgpu/watch.h"

namespace lanework::webgpu {

void run_checked(const Code& code, const runtime::Dispatch& dispatch, Settings::Check mode) {
  static auto& reported = *new std::set<std::tuple<size_t, std::string, uint32_t, uint32_t, std::string>>;
  const CheckReport report =
      check::check(code.kernel(), code.recipe.options.subgroup_size, dispatch, nullptr);
  if (report.has_errors() && mode == Settings::Check::Fail) fail_at_exit();
  for (const Finding& finding : report.findings) {
    const size_t shader = std::hash<std::string_view>()(code.recipe.source->text());
    if (!reported.emplace(shader, finding.kind, finding.line, finding.column, finding.variable).second)
      continue;
    const auto [x, y, z] = dispatch.workgroups;
    fmt::print(stderr, "{}\nnote: in a dispatch of '{}' with {},{},{} workgroups\n\n", finding.text,
               code.recipe.program->interface().entries[code.recipe.entry].name, x, y, z);
  }
}

}  // namespace lanework::webgpu
