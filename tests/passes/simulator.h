// Runs what the GPU passes leave, so that they can be tested where there is no GPU.
#pragma once

#include <array>
#include <cstdint>

#include "ir/module.h"
#include "support/fenced_kernel.h"

namespace lanework::test {

/// The buffers, by name, after a dispatch of `workgroups` that takes `blocks` of the lowered module's.
///
/// It throws at what a GPU would not survive: an access outside its variable or misaligned, or a barrier that
/// some threads miss and then do more. Workgroup memory starts as noise. A subgroup operation gives something
/// that depends on which lanes are active, but not WGSL's value, so results can be compared only with each
/// other.
Buffers simulate(const ir::Module& module, Buffers buffers, std::array<uint32_t, 3> workgroups,
                 std::array<uint32_t, 3> blocks, const Views& views = {});

/// The memory of a binding.
std::span<std::byte> memory_of(std::string_view name, Buffers& buffers, const Views& views);

}  // namespace lanework::test
