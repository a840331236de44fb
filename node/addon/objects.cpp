#include "objects.h"

#include <cstdlib>
#include <utility>

namespace lanework::node {
namespace {

/// The approximate native size of a typical object, such as an encoder or a bind group.
constexpr int64_t kUsualBytes = 512;
constexpr int64_t kNotableBytes = 64 << 10;

}  // namespace

void Object::set_label(WGPUStringView text) const {
  if (const auto set = pointer_.get_deleter().kind->set_label) set(pointer_.get(), text);
}

uint32_t Objects::add(Object object) {
  if (!object) return 0;
  if (vacant_.empty()) {
    slots_.emplace_back();
    vacant_.push_back(static_cast<uint32_t>(slots_.size() - 1));
  }
  const uint32_t number = vacant_.back();
  vacant_.pop_back();
  slots_[number].object = std::move(object);
  growth_ += kUsualBytes;
  return number;
}

void Objects::remove(uint32_t number) {
  set_contents(number, 0);
  growth_ -= kUsualBytes;
  slots_[number].object = {};
  vacant_.push_back(number);
}

const Object& Objects::operator[](uint32_t number) const {
  if (number >= slots_.size() || !slots_[number].object) throw Misuse{"the handle stands for nothing"};
  return slots_[number].object;
}

void Objects::set_contents(uint32_t number, int64_t bytes) {
  static_cast<void>((*this)[number]);
  growth_ += bytes - std::exchange(slots_[number].contents, bytes);
}

int64_t Objects::take_growth() { return std::abs(growth_) < kNotableBytes ? 0 : std::exchange(growth_, 0); }

}  // namespace lanework::node
