// What needs a small window to show. test_data.py checks the format against NumPy itself.
#include "cli/npy_format.h"

#include <gtest/gtest.h>

#include <random>
#include <sstream>

#include "host/npy_header.h"

namespace lanework::cli::npy {
namespace {

TEST(NpyReader, GivesFortranOrderInCOrderThroughAnyWindow) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    Array array{.dtype = {'u', 4}, .shape = std::vector<uint64_t>(1 + random() % 4)};
    for (uint64_t& size : array.shape) size = 1 + random() % 5;

    std::vector<uint32_t> expected(array.items());
    std::vector<uint32_t> stored(array.items());
    for (uint32_t item = 0; item < expected.size(); ++item) {
      uint64_t place = 0;
      for (uint64_t axis = array.shape.size(), rest = item; axis-- > 0; rest /= array.shape[axis]) {
        place = place * array.shape[axis] + rest % array.shape[axis];
      }
      stored[place] = expected[item] = random();
    }
    std::string bytes = host::npy_header(array);
    bytes.replace(bytes.find("False"), 5, "True ");
    bytes.append(reinterpret_cast<const char*>(stored.data()), array.bytes());

    std::istringstream file(bytes);
    std::vector<uint32_t> got(array.items());
    Reader(file, 1 + random() % 100).read(std::as_writable_bytes(std::span(got)));
    ASSERT_EQ(got, expected) << round;
  }
}

}  // namespace
}  // namespace lanework::cli::npy
