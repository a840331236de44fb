#include "random/screening.h"

#include <algorithm>
#include <regex>

#include "check/inspector.h"
#include "check/screen.h"
#include "front/hlsl/hlsl.h"
#include "front/wgsl/wgsl.h"
#include "random/compare.h"

namespace lanework::random {
namespace {

using check::Findings;
using check::Kind;

constexpr size_t kMostFindings = 40;

/// A round's buffers, fresh for one run.
struct Run {
  Run(const ir::Module& kernel, const Round& round) : contents(round.inputs) {
    for (const ir::Variable* buffer : kernel.buffers()) {
      test::Bytes& bytes = contents.at(std::string(buffer->name));
      buffers.push_back({bytes.data(), bytes.size()});
    }
    dispatch = {.workgroups = {round.workgroups.x, round.workgroups.y, round.workgroups.z},
                .buffers = buffers,
                .cancelled = &cancelled};
  }

  test::Buffers contents;
  std::vector<runtime::BoundBuffer> buffers;
  std::atomic<bool> cancelled = false;
  runtime::Dispatch dispatch;
};

std::string missed_in(const std::string& text) {
  const std::unique_ptr<ir::Program> program = test::is_hlsl(text)
                                                   ? hlsl::read(hlsl::preprocess("k", text, {}))
                                                   : wgsl::read(std::make_shared<Source>("k", text));
  const uint32_t subgroup_size = subgroup_size_of(text);
  const auto make = [&] { return program->make_kernel(0, {}, {.subgroup_size = subgroup_size}); };
  const ir::Module kernel = make();
  const check::Screen quick(make(), {}, subgroup_size, runtime::no_cache);
  std::optional<check::Screen> exact;
  for (const Round& round : rounds_of(text)) {
    if (!round.views.empty()) continue;
    const std::set<Findings::Key> none;
    Findings findings(none);
    check::inspect(kernel, Run(kernel, round).dispatch, {.subgroup_size = subgroup_size}, findings);
    std::set<Findings::Key> all;
    for (const Findings::Entry& entry : findings.entries()) all.insert(entry.key);
    // After a race or a skipped barrier, the two may compute different values.
    const auto is_disorder = [](const Findings::Key& key) {
      return key.kind == Kind::Race || key.kind == Kind::DivergentBarrier;
    };
    const bool has_disorder = std::ranges::any_of(all, is_disorder);

    for (size_t i = 0; i < std::min(findings.entries().size(), kMostFindings); ++i) {
      const Findings::Entry& entry = findings.entries()[i];
      if (entry.key.kind == Kind::Unwritten || has_disorder != is_disorder(entry.key)) continue;
      std::set<Findings::Key> others = all;
      std::erase_if(others, [&](const Findings::Key& key) { return key == entry.key || is_disorder(key); });
      const uint32_t suspicions = quick.run(Run(kernel, round).dispatch, others, {}).suspicions;
      bool is_suspected = (suspicions & ~check::kNotFinite) != 0;
      if (entry.key.kind == Kind::Nan) {
        if (!exact)
          exact.emplace(make(), check::Instrumentation{.locates_nans = true}, subgroup_size,
                        runtime::no_cache);
        is_suspected = (suspicions & check::kNotFinite) != 0 &&
                       exact->run(Run(kernel, round).dispatch, others, {}).suspicions != 0;
      }
      if (!is_suspected) return "the screen misses " + finish(entry, *kernel.source, {}).text;
      if (has_disorder) break;
    }
  }
  return {};
}

}  // namespace

std::string missed_by_screen(const std::string& source) {
  if (std::string missed = missed_in(source); !missed.empty()) return missed;
  const std::regex barrier(R"((workgroup|storage)Barrier\(\);)");
  const std::vector<std::smatch> barriers(std::sregex_iterator(source.begin(), source.end(), barrier), {});
  if (barriers.empty()) return {};
  const std::smatch& dropped = barriers[source.size() % barriers.size()];
  return missed_in(std::string(source).erase(dropped.position(), dropped.length()));
}

}  // namespace lanework::random
