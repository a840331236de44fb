#include "passes/neighbours.h"

#include "passes/affine.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace lanework::passes {
namespace {

using namespace ir;

/// Limits the number and size of open groups, to keep the search linear.
constexpr size_t kMostOpen = 128;

/// Whether two accesses of one invocation must keep their order.
bool conflict(const Neighbour& a, const Neighbour& b) {
  const Inst& x = *a.inst;
  const Inst& y = *b.inst;
  if ((x.op == Op::Read && y.op == Op::Read) || !may_share_memory(*x.place.variable, *y.place.variable))
    return false;
  if (x.is(kAtomic) || y.is(kAtomic) || a.root != b.root || !are_indexed_alike(x.place, y.place)) return true;
  // Indices this far apart might alias by wrapping.
  const bool is_far = std::abs(a.begin() - b.begin()) > INT32_MAX;
  return is_far || (a.begin() < b.end() && b.begin() < a.end());
}

class Search {
 public:
  explicit Search(const KindOfAccess& kind_of) : kind_of_(kind_of) {}

  std::vector<Neighbours> run(const Block& block) && {
    for (size_t order = 0; order < block.insts.size(); ++order) {
      Inst& inst = *block.insts[order];
      if (is_access(inst)) {
        const auto [root, addend] = as_offset(inst.operands[0]);
        visit({&inst, root, addend, order});
      } else if (inst.is(kConstruct) || inst.is(kEffect) || inst.is(kTerminator)) {
        close_if(
            [&](const Open& open) { return !inst.place.variable || inst.place.variable == open.variable(); });
      }
    }
    return std::move(found_);
  }

 private:
  using Key = std::tuple<Op, uint32_t, uint32_t, uint32_t, uint32_t>;

  struct Open {
    Neighbours members;
    std::vector<Neighbour> passed;  ///< The writes that another read would have to be hoisted above.

    const Variable* variable() const { return members[0].inst->place.variable; }
    bool reads() const { return members[0].inst->op == Op::Read; }
    void pass(const Neighbour& write) {
      if (reads() && may_share_memory(*variable(), *write.inst->place.variable)) passed.push_back(write);
    }
  };

  std::optional<Key> key_of(const Neighbour& access) const {
    const Inst& inst = *access.inst;
    const std::optional<uint32_t> kind = inst.is(kAtomic) ? std::nullopt : kind_of_(access);
    if (!kind) return std::nullopt;
    return Key{inst.op, inst.place.variable->id, inst.place.scale, access.root->id, *kind};
  }

  void visit(const Neighbour& access) {
    const std::optional<Key> key = key_of(access);
    const auto own = key ? open_.find(*key) : open_.end();
    const Open* joined = own == open_.end() ? nullptr : &own->second;
    const auto conflicts = [&](const Neighbour& other) { return conflict(access, other); };
    close_if([&, has_too_many = open_.size() > kMostOpen](const Open& open) {
      if (has_too_many || open.members.size() + open.passed.size() >= kMostOpen) return true;
      if (open.reads()) return &open == joined && std::ranges::any_of(open.passed, conflicts);
      return std::ranges::any_of(open.members, conflicts);
    });
    if (access.inst->op != Op::Read) {
      for (auto& [_, open] : open_) open.pass(access);
    }
    if (key) join(*key, access);
  }

  void join(const Key& key, const Neighbour& access) {
    Open& own = open_[key];
    own.members.push_back(access);
    if (own.members.size() > 1) return;
    // Writes in groups that are still open may yet be sunk below this read.
    for (const auto& [_, open] : open_) {
      if (open.reads()) continue;
      for (const Neighbour& write : open.members) own.pass(write);
    }
  }

  template <typename Test>
  void close_if(Test test) {
    std::erase_if(open_, [&](auto& entry) {
      if (!test(entry.second)) return false;
      std::ranges::stable_sort(found_.emplace_back(entry.second.members), {}, &Neighbour::begin);
      return true;
    });
  }

  const KindOfAccess& kind_of_;
  std::map<Key, Open> open_;
  std::vector<Neighbours> found_;
};

}  // namespace

std::vector<Neighbours> find_neighbours(const Block& block, const KindOfAccess& kind_of) {
  return Search(kind_of).run(block);
}

bool may_share_memory(const Variable& a, const Variable& b) {
  return &a == &b || (a.is_buffer() && b.is_buffer() && !a.is_invariant() && !b.is_invariant());
}

bool are_indexed_alike(const Place& a, const Place& b) {
  const bool start_together =
      a.variable == b.variable || (a.variable->alias && a.variable->alias == b.variable->alias);
  return start_together && a.scale == b.scale;
}

}  // namespace lanework::passes
