// The versions of a kernel that exist so far, and the policy for compiling more.
#pragma once

#include <atomic>
#include <bitset>
#include <list>
#include <memory>
#include <mutex>

#include "runtime/cpu/compile.h"
#include "runtime/cpu/schedule/schedule.h"

namespace lanework::cpu {

enum class Specializing : uint8_t { Never, WhenHot, Always };

/// Reads LANEWORK_SPECIALIZE. Throws an Error for a wrong value.
Specializing specializing_from_environment();

/// All of it may be used from several threads at once.
class Versions : public std::enable_shared_from_this<Versions> {
 public:
  /// The dispatches that agree on some of the words that matter.
  struct Family {
    std::vector<uint32_t> values;
    std::bitset<kMostKnownWords> is_fixed;
    double seconds = 0;  ///< Spent in code that was not specialised.
    uint32_t dispatches = 0;
    bool has_edges = false;  ///< Whether one of them needed the general version.
    bool is_tried = false;   ///< From then on the values never change.
    bool is_compiling = false;
    std::optional<Version> usual;
    std::optional<Version> fallback;
    WorkgroupTimeEstimate pace;
  };

  /// What one dispatch runs.
  struct Choice {
    const Version* usual;
    const Version* fallback;  ///< Null if it is that of `shared_fallback`.
    WorkgroupTimeEstimate* pace;
    Family* family;  ///< Null unless it is still to be specialised.
  };

  /// Compiles the usual version or a draft at once.
  Versions(std::unique_ptr<VersionCompiler> compiler, Specializing policy, Drafting& drafting);

  Choice choose(std::span<const runtime::BoundBuffer> buffers);
  /// The general version that is not specialised. The first call compiles it.
  const Version& shared_fallback();
  /// Counts a dispatch that has ended. If that makes its family hot, another thread specialises the kernel.
  /// Returns whether such dispatches may yet get a better version.
  bool note(Family& family, double seconds, bool had_edges);
  /// The usual version that is not specialised. If there is only a draft, the first call compiles it.
  const Version& shared_usual();
  /// How much longer the draft may run before a dispatch waits for the usual version.
  double seconds_left_for_draft() const;
  /// Counts time spent in the draft. Once that is hot, another thread compiles the usual version.
  void note_draft(double seconds);

 private:
  bool compile_in_background(std::function<void()> compile);
  Family* family_of(std::span<const uint32_t> values);
  void specialize(Family& family);

  const std::unique_ptr<VersionCompiler> compiler_;
  const Specializing policy_;
  const Version first_;
  WorkgroupTimeEstimate pace_;

  std::atomic<const Version*> unspecialised_ = &first_;
  std::atomic<double> seconds_in_draft_ = 0;
  std::atomic<bool> is_replacing_draft_ = false;
  std::mutex usual_mutex_;
  std::optional<Version> usual_;  ///< Only if the first version is a draft.

  std::mutex fallback_mutex_;
  std::optional<Version> fallback_;

  std::mutex mutex_;  ///< For the families.
  std::list<Family> families_;
  uint32_t tried_ = 0;
};

}  // namespace lanework::cpu
