#include "check/shadow.h"

#include <algorithm>
#include <bit>

#include "base/diagnostic.h"
#include "base/limits.h"

namespace lanework::check {
namespace {

constexpr uint64_t kMostSeconds = 1 << 15;

static_assert(sizeof(Record) == 8 && limits::kInstructions <= 1 << 20 &&
              limits::kWorkgroupInvocations <= 1 << 10);

}  // namespace

void Clock::step() {
  if (now_ == UINT32_MAX)
    throw CompileError({}, "the dispatch passes the checker's limit of 2^32 workgroups and barriers");
  ++now_;
  is_used_ = false;
}

void Clock::begin_workgroup(uint64_t number) {
  step();
  if (remembers_ && number != 0 && (runs_.empty() || runs_.back().length != now_ - start_))
    runs_.push_back({start_, now_ - start_, workgroup_});
  start_ = now_;
  workgroup_ = number;
}

void Clock::pass_barrier() {
  if (is_used_) step();
}

uint64_t Clock::workgroup_at(uint32_t time) const {
  if (time >= start_) return workgroup_;
  const Run& run = *(std::ranges::upper_bound(runs_, time, {}, &Run::start) - 1);
  return run.workgroup + (time - run.start) / run.length;
}

void Shadow::prepare(Use use) {
  Record*& records = layers_[static_cast<size_t>(use)];
  if (records) return;
  allocations_.push_back(runtime::allocate_on_host(granules_ * sizeof(Record)));
  records = static_cast<Record*>(allocations_.back()->address());
  if (use != Use::Write)
    seconds_[static_cast<size_t>(use)].resize(std::min(std::bit_ceil(granules_), kMostSeconds));
}

}  // namespace lanework::check
