#pragma once

#include <initializer_list>
#include <memory>
#include <memory_resource>
#include <span>
#include <type_traits>

namespace lanework {

/// A list that lives in an arena.
template <typename T>
using List = std::span<const T>;

/// Holds the nodes of a tree and frees them at once, so that no destructor recurses down a long chain.
class Arena {
 public:
  template <typename T>
  T* make(const T& node) {
    return copy(&node, 1);
  }
  template <typename Range>
  List<typename Range::value_type> list(const Range& items) {
    return {copy(items.data(), items.size()), items.size()};
  }
  template <typename T>
  List<T> list(std::initializer_list<T> items) {
    return {copy(items.begin(), items.size()), items.size()};
  }

 private:
  template <typename T>
  T* copy(const T* items, size_t count) {
    static_assert(std::is_trivially_destructible_v<T>);
    if (count == 0) return nullptr;
    T* copies = std::pmr::polymorphic_allocator<T>(&memory_).allocate(count);
    std::uninitialized_copy_n(items, count, copies);
    return copies;
  }

  std::pmr::monotonic_buffer_resource memory_;
};

}  // namespace lanework
