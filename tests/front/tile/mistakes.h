// Each line with a comment must fail to compile, with that message.
#include "lanework/tile.h"

namespace lanework::tile {

inline void make_mistakes() {
  const auto matrix = output<float, 2>("matrix");
  const auto numbers = iota<4, 8>();
  const auto floats = astype<float>(numbers);

  iota<6>();                                    // extents must be powers of two
  numbers + iota<8, 4>();                       // shapes do not broadcast
  numbers + floats;                             // element types differ
  numbers * 0.5;                                // a fraction beside a tile of integers
  (numbers < 1) + (numbers < 2);                // take tiles of bool
  broadcast<4, 4>(numbers);                     // does not broadcast to that shape
  reshape<64>(numbers);                         // another number of elements
  sum<2>(numbers);                              // expected an axis
  matmul(floats, floats);                       // of m by k and k by n
  matrix.extent<2>();                           // no such axis
  load<8>(matrix, {0});                         // as many axes as the tensor
  store(matrix, {0}, floats);                   // as many axes as the tensor
  gather(matrix, iota<2>(), true, floats);      // must broadcast to the offsets
  Variable(iota<8>()) = numbers;                // does not fit the variable's shape
  store(input<float, 2>("x"), {0, 0}, floats);  // no matching function
}

}  // namespace lanework::tile
