#include "runtime/cpu/versions.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <thread>

#include "base/environment.h"
#include "base/process_exit.h"
#include "runtime/cpu/cores.h"
#include "runtime/cpu/workers.h"

namespace lanework::cpu {
namespace {

constexpr uint32_t kMostSpecialized = 16;
constexpr size_t kMostFamilies = 24;
/// The running time that makes a family hot. It doubles with each version, up to about the time of a
/// compilation, so that compiling never takes much longer than running has.
constexpr double kLeastHotSeconds = 0.004;
constexpr double kMostHotSeconds = 0.064;
/// The running times after which a draft is replaced in the background, and after which a dispatch waits for
/// that.
constexpr double kHotDraftSeconds = 0.008;
constexpr double kMostDraftSeconds = 0.04;
/// The thread that compiles may be one of OpenMP's, with a small stack.
constexpr uint64_t kCompilersStack = 6 << 20;

/// The process that is compiling in the background, if it is this one or a parent from before a fork. There
/// is one such compilation at a time, so that they take at most one core from the dispatches.
std::atomic<pid_t> busy_process = 0;

/// When the latest draft was made. Its burst may go on, and then needs every core.
std::atomic<std::chrono::steady_clock::time_point> latest_draft;

bool is_in_burst() {
  return std::chrono::steady_clock::now() - latest_draft.load() < std::chrono::milliseconds(100);
}

std::bitset<kMostKnownWords> agreement(const Versions::Family& family, std::span<const uint32_t> values) {
  std::bitset<kMostKnownWords> agrees;
  for (size_t i = 0; i < values.size(); ++i) agrees[i] = family.values[i] == values[i];
  return agrees & family.is_fixed;
}

}  // namespace

Specializing specializing_from_environment() {
  return environment_choice("LANEWORK_SPECIALIZE", {"never", "hot", "always"}, Specializing::WhenHot);
}

Versions::Versions(std::unique_ptr<VersionCompiler> compiler, Specializing policy, Drafting& drafting)
    : compiler_(std::move(compiler)), policy_(policy), first_(compiler_->first(drafting)) {
  if (!first_.is_draft) return;
  latest_draft = std::chrono::steady_clock::now();
  // A dispatch cannot stop to change versions while its workgroups wait for each other.
  if (first_.layout.may_wait != 0) shared_usual();
}

Versions::Choice Versions::choose(std::span<const runtime::BoundBuffer> buffers) {
  const Version* unspecialised = unspecialised_.load(std::memory_order_acquire);
  const std::vector<passes::UniformWord>& words = first_.words_that_matter;
  if (words.empty() || policy_ == Specializing::Never) return {unspecialised, nullptr, &pace_, nullptr};
  std::array<uint32_t, kMostKnownWords> values;
  for (size_t i = 0; i < words.size(); ++i)
    std::memcpy(&values[i], static_cast<const std::byte*>(buffers[words[i].slot].address) + words[i].offset,
                4);

  std::unique_lock lock(mutex_);
  Family* family = family_of(std::span(values).first(words.size()));
  if (!family) return {unspecialised, nullptr, &pace_, nullptr};
  if (policy_ == Specializing::Always && !family->is_tried && tried_ < kMostSpecialized) {
    family->is_tried = family->has_edges = true;
    ++tried_;
    lock.unlock();
    specialize(*family);
    lock.lock();
  }
  if (!family->usual) return {unspecialised, nullptr, &family->pace, family};
  return {&*family->usual, family->fallback ? &*family->fallback : nullptr, &family->pace, nullptr};
}

// Once the families are too many, the closest one gives up the words in which it differs. So a length that
// grows at every dispatch stops counting, and the strides beside it can still become constants.
Versions::Family* Versions::family_of(std::span<const uint32_t> values) {
  Family* closest = nullptr;
  size_t most_words = 0;
  for (Family& family : families_) {
    const std::bitset agrees = agreement(family, values);
    if (agrees == family.is_fixed) return &family;
    if (family.is_tried || (closest && agrees.count() <= most_words)) continue;
    closest = &family;
    most_words = agrees.count();
  }
  if (families_.size() < kMostFamilies) {
    closest = &families_.emplace_back();
    most_words = 0;
    closest->pace.note(pace_.seconds());
  }
  if (!closest) return nullptr;
  if (most_words != 0) {
    closest->is_fixed = agreement(*closest, values);
  } else {
    closest->values.assign(values.begin(), values.end());
    closest->is_fixed = ~std::bitset<kMostKnownWords>() >> (kMostKnownWords - values.size());
    closest->seconds = closest->dispatches = 0;
  }
  return closest;
}

const Version& Versions::shared_fallback() {
  const std::scoped_lock lock(fallback_mutex_);
  if (!fallback_) run_with_stack(kCompilersStack, [&] { fallback_.emplace(compiler_->fallback({})); });
  return *fallback_;
}

bool Versions::note(Family& family, double seconds, bool had_edges) {
  const std::scoped_lock lock(mutex_);
  if (family.is_tried || tried_ == kMostSpecialized) return family.is_compiling;
  family.seconds += seconds;
  family.has_edges |= had_edges;
  pace_.note(family.pace.seconds());
  const double hot = std::min(std::ldexp(kLeastHotSeconds, static_cast<int>(tried_)), kMostHotSeconds);
  if (++family.dispatches == 1 || family.seconds <= hot) return true;
  family.is_tried = family.is_compiling = compile_in_background([this, &family] { specialize(family); });
  tried_ += family.is_tried ? 1 : 0;
  return true;
}

const Version& Versions::shared_usual() {
  const std::scoped_lock lock(usual_mutex_);
  if (unspecialised_.load()->is_draft) {
    run_with_stack(kCompilersStack, [&] { usual_.emplace(compiler_->usual({})); });
    unspecialised_ = &*usual_;
  }
  return *unspecialised_;
}

double Versions::seconds_left_for_draft() const { return kMostDraftSeconds - seconds_in_draft_; }

void Versions::note_draft(double seconds) {
  if ((seconds_in_draft_ += seconds) > kHotDraftSeconds && !is_replacing_draft_.exchange(true))
    is_replacing_draft_ = compile_in_background([this] { shared_usual(); });
}

/// Returns whether it has started.
bool Versions::compile_in_background(std::function<void()> compile) {
  const pid_t own = getpid();
  if (is_exiting() || is_in_burst() || busy_process.exchange(own) == own) return false;
  try {
    std::thread([self = shared_from_this(), work = std::move(compile)] {
      unpin_this_thread();
      try {
        work();
      } catch (...) {  // NOLINT(bugprone-empty-catch): the code that exists goes on running.
      }
      const std::scoped_lock lock(self->mutex_);
      for (Family& family : self->families_) family.is_compiling = false;
      busy_process = 0;
    }).detach();
    return true;
  } catch (const std::system_error&) {
    busy_process = 0;
    return false;
  }
}

void Versions::specialize(Family& family) {
  const ExitDelay delay;
  std::vector<passes::KnownWord> known;
  for (size_t i = 0; i < family.values.size(); ++i) {
    if (family.is_fixed[i]) known.push_back({first_.words_that_matter[i], family.values[i]});
  }
  Version usual = compiler_->usual(known);
  std::optional<Version> fallback;
  if (usual.layout.is_fast != 0 && family.has_edges) fallback.emplace(compiler_->fallback(known));
  const std::scoped_lock lock(mutex_);
  family.usual.emplace(std::move(usual));
  family.fallback = std::move(fallback);
}

}  // namespace lanework::cpu
