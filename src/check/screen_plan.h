// What an instrumented kernel expects of the code that runs it.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "check/findings.h"

namespace lanework::check {

/// Why a workgroup is suspect. These are bits.
enum Suspicion : uint32_t {
  kOfWorkgroup = 1,  ///< Interpreting the workgroup alone shows the finding, if there is one.
  kOfDispatch = 2,   ///< Only interpreting the whole dispatch does.
  kNotFinite = 4,    ///< It has computed a float that is not finite, perhaps from another such.
};

/// The kernel's own buffers are followed by the settings, the table, and then the planes of shadow memory.
/// All of those hold u32s, and the last two start zeroed.
struct ScreenPlan {
  /// The words of the settings. The first guard's word follows them.
  enum Setting : uint32_t {
    kIdsPerWorkgroup,
    /// The table has two words for each 2^shift workgroups: their suspicions, and whether one has ended.
    kTableShift,
    kSettings
  };

  /// A test in the kernel. It raises a suspicion only if a bit of its word in the settings is set.
  struct Guard {
    Findings::Key key;
    /// For a race: the lines that the other access may be on. Bit `i % any_line` stands for the i-th.
    std::vector<uint32_t> other_lines;
    bool is_of_buffer = false;  ///< Set for a race on one.
  };

  /// Shadow memory with a word for each `granule` bytes of a buffer.
  struct Plane {
    uint32_t slot;
    uint32_t granule;
    bool tells_coverage = false;  ///< Whether a word is nonzero exactly if its bytes were written.
  };

  std::vector<Guard> guards;
  std::vector<Plane> planes;
  uint32_t any_line = 0;  ///< The bit of a guard's word that stands for accesses on several lines.
  uint32_t most_ids = 0;  ///< How many ids the workgroups of a dispatch can share among them.
  /// Whether it uses what an atomic on a buffer gives, so that a workgroup's course depends on the others'.
  bool takes_tickets = false;
  std::deque<std::string> names;  ///< Those that the guards' keys view.
};

}  // namespace lanework::check
