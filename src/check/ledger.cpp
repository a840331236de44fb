#include "check/ledger.h"

#include <algorithm>

namespace lanework::check {
namespace {

using Acceptance = Finding::Acceptance;

constexpr uint32_t kMostOfAKind = 20;

}  // namespace

Ledger::Ledger(const ir::Module& kernel, std::string entry, Client client,
               std::shared_ptr<const Baseline> baseline)
    : source_(*kernel.source),
      entry_(std::move(entry)),
      text_hash_(std::hash<std::string_view>()(source_.text())),
      are_blocks_(kernel.has_tiles()),
      counts_repeats_(client == Client::Tester),
      baseline_(std::move(baseline)),
      comments_(source_, are_blocks_) {}

const Ledger::Verdict& Ledger::verdict_on(const Findings::Entry& entry) {
  const Findings::Key& key = entry.key;
  if (const auto known = verdicts_.find(key); known != verdicts_.end()) return known->second;
  const uint32_t shown = source_.line_of(entry.description->span.begin);
  const std::vector<uint32_t> lines = key.kind == Kind::Race && key.line != key.detail
                                          ? std::vector{key.line, key.detail}
                                          : std::vector{shown};
  Finding finding{.kind = std::string(kKindNames[static_cast<size_t>(key.kind)])};
  auto& [variable, code, ordinal] = finding.fingerprint;
  variable = key.variable;
  for (const uint32_t line : lines) code.emplace_back(comments_.code_on(line));

  Acceptance acceptance = Acceptance::Comment;
  if (std::ranges::none_of(lines, [&](uint32_t line) { return comments_.accept(line, key.kind); })) {
    ordinal = ++alike_[{key.kind, variable, {code.begin(), code.end()}}];
    acceptance = baseline_ && baseline_->accepts(source_.name(), entry_, finding) ? Acceptance::Baseline
                                                                                  : Acceptance::None;
  }
  return verdicts_[key] = {finding.fingerprint, acceptance};
}

bool Ledger::would_settle(const Findings::Entry& entry) {
  return verdict_on(entry).acceptance != Acceptance::None || !counts_repeats_;
}

void Ledger::take(const Findings::Entry& entry, bool is_count_partial) {
  Finding& finding = taken_.emplace_back(finish(entry, source_, {are_blocks_, is_count_partial}));
  finding.fingerprint = verdict_on(entry).fingerprint;
  finding.acceptance = verdict_on(entry).acceptance;
  taken_keys_.insert(entry.key);
  if (would_settle(entry)) settled_.insert(entry.key);
}

void Ledger::take_settled(const Findings& findings) {
  for (const Findings::Entry& entry : findings.entries()) {
    if (would_settle(entry)) take(entry, /*is_count_partial=*/true);
  }
}

void Ledger::take_all(const Findings& findings) {
  for (const Findings::Entry& entry : findings.entries()) {
    if (!taken_keys_.contains(entry.key)) take(entry, /*is_count_partial=*/false);
  }
}

CheckReport Ledger::close() {
  CheckReport report{.shader = source_.name(), .entry = entry_, .text_hash = text_hash_};
  taken_keys_.clear();
  std::ranges::stable_partition(taken_, &Finding::is_error);
  std::map<std::string, uint32_t> counts;
  for (Finding& finding : std::exchange(taken_, {})) {
    (finding.acceptance != Acceptance::None  ? report.accepted
     : counts[finding.kind]++ < kMostOfAKind ? report.findings
                                             : report.past_limit)
        .push_back(std::move(finding));
  }
  report.omitted = report.past_limit.size();
  return report;
}

}  // namespace lanework::check
