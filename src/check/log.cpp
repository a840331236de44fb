// CheckLog.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "base/file.h"
#include "base/wording.h"
#include "check/baseline.h"
#include "check/sarif.h"
#include "lanework/lanework.h"

namespace lanework {
namespace {

using Acceptance = Finding::Acceptance;

/// Lets one process at a time update the files of a folder, as the workers of a test run may.
class FolderLock {
 public:
  explicit FolderLock(const std::string& file)
      : descriptor_(open(std::filesystem::absolute(file).parent_path().c_str(), O_RDONLY | O_CLOEXEC)) {
    flock(descriptor_, LOCK_EX);
  }
  FolderLock(const FolderLock&) = delete;
  ~FolderLock() { close(descriptor_); }

 private:
  int descriptor_;
};

}  // namespace

struct CheckLog::State {
  struct Kernel {
    std::string shader;
    std::string entry;
    uint64_t text_hash;

    auto operator<=>(const Kernel&) const = default;
  };
  /// Sorted by place.
  using Key = std::tuple<Kernel, std::string, uint32_t, uint32_t, std::string, std::string,
                         std::vector<std::string>, uint32_t, Acceptance>;

  /// Returns whether it is new.
  bool add(const Kernel& kernel, const Finding& finding) {
    const auto& [variable, code, ordinal] = finding.fingerprint;
    const Key key{kernel,   finding.file, finding.line, finding.column,    finding.kind,
                  variable, code,         ordinal,      finding.acceptance};
    return findings.try_emplace(key, finding).second;
  }

  void require_finished(const std::string& path) const {
    if (!are_all_finished)
      throw Error(Error::Kind::Cancelled,
                  fmt::format("'{}' is not written, since a check did not finish", path));
  }

  std::mutex mutex;
  std::set<Kernel> kernels;
  std::map<Key, Finding> findings;
  bool are_all_finished = true;
};

CheckLog::CheckLog() : state_(std::make_shared<State>()) {}

std::vector<Finding> CheckLog::add(const CheckReport& report) const {
  const std::scoped_lock lock(state_->mutex);
  const State::Kernel& kernel =
      *state_->kernels.insert({report.shader, report.entry, report.text_hash}).first;
  state_->are_all_finished &= report.finished;
  std::vector<Finding> fresh;
  for (const Finding& finding : report.findings) {
    if (state_->add(kernel, finding)) fresh.push_back(finding);
  }
  for (const Finding& finding : report.past_limit) state_->add(kernel, finding);
  for (const Finding& finding : report.accepted) state_->add(kernel, finding);
  return fresh;
}

bool CheckLog::has_errors() const {
  const std::scoped_lock lock(state_->mutex);
  return std::ranges::any_of(state_->findings, [](const auto& known) {
    return known.second.is_error && known.second.acceptance == Acceptance::None;
  });
}

std::string CheckLog::summary() const {
  const std::scoped_lock lock(state_->mutex);
  uint64_t errors = 0;
  uint64_t warnings = 0;
  uint64_t accepted = 0;
  for (const auto& [key, finding] : state_->findings)
    ++(finding.acceptance != Acceptance::None ? accepted : finding.is_error ? errors : warnings);
  if (state_->findings.empty()) return {};
  return fmt::format("{} and {}{}", counted(errors, "error"), counted(warnings, "warning"),
                     accepted == 0 ? "" : fmt::format("; {} accepted", accepted));
}

void CheckLog::write_baseline(const std::string& path, OldEntries old) const {
  const std::scoped_lock lock(state_->mutex);
  state_->require_finished(path);
  AtomicFile::check(path);
  const FolderLock folder_lock(path);
  check::Baseline baseline = check::Baseline::read_or_start(path);
  for (const auto& [shader, entry, text_hash] : state_->kernels) {
    if (old == OldEntries::Replace) baseline.retire(shader, entry);
  }
  for (const auto& [key, finding] : state_->findings) {
    const auto& [shader, entry, text_hash] = std::get<State::Kernel>(key);
    if (finding.acceptance != Acceptance::Comment) baseline.record(shader, entry, finding);
  }
  baseline.write();
}

void CheckLog::write_sarif(const std::string& path) const {
  const std::scoped_lock lock(state_->mutex);
  state_->require_finished(path);
  std::vector<const Finding*> findings;
  for (const auto& [key, finding] : state_->findings) findings.push_back(&finding);
  AtomicFile file(path);
  file.write(check::sarif_of(findings));
  file.commit();
}

}  // namespace lanework
