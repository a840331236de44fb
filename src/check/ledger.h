#pragma once

#include <tuple>

#include "check/baseline.h"
#include "check/comments.h"
#include "check/coverage.h"

namespace lanework::check {

/// Turns one kernel's findings into reports, and decides which are accepted. A finding is *settled* once
/// nothing more needs to be known of it: if it is accepted, or if a Program has been told of it.
class Ledger {
 public:
  /// `baseline` may be null. Throws a CompileError for a wrong `lanework-ignore` comment.
  Ledger(const ir::Module& kernel, std::string entry, Client client,
         std::shared_ptr<const Baseline> baseline);

  const std::set<Findings::Key>& settled() const { return settled_; }
  /// From now on every finding is settled by its first occurrence, as for a Program.
  void stop_counting() { counts_repeats_ = false; }
  /// Whether `take_settled` would take it.
  bool would_settle(const Findings::Entry& entry);

  /// Takes only those findings of a partial run that are settled by it.
  void take_settled(const Findings& findings);
  void take_all(const Findings& findings);
  /// Returns what has been taken since the last call.
  CheckReport close();

 private:
  struct Verdict {
    Finding::Fingerprint fingerprint;
    Finding::Acceptance acceptance;
  };

  const Verdict& verdict_on(const Findings::Entry& entry);
  void take(const Findings::Entry& entry, bool is_count_partial);

  const Source& source_;
  std::string entry_;
  uint64_t text_hash_;
  bool are_blocks_;
  bool counts_repeats_;
  std::shared_ptr<const Baseline> baseline_;
  Comments comments_;
  std::map<Findings::Key, Verdict> verdicts_;
  std::map<std::tuple<Kind, std::string, std::multiset<std::string>>, uint32_t> alike_;
  std::set<Findings::Key> settled_;
  std::vector<Finding> taken_;
  std::set<Findings::Key> taken_keys_;
};

}  // namespace lanework::check
