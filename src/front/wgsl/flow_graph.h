// What the uniformity analysis builds for a function: a graph of what depends on what.
#pragma once

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <unordered_map>
#include <vector>

#include "base/source.h"

namespace lanework::wgsl {

/// A node is a value, or the control flow at some point. It is uniform if all that it depends on is.
class FlowGraph {
 public:
  using Node = uint32_t;
  static constexpr Node kNone = -1;

  enum class Role : uint8_t {
    Plain,
    Condition,
    // The rest may differ between invocations.
    Input,
    Memory,
    Result,
    Written,
  };

  Node add(std::initializer_list<Node> sources = {}, Role role = Role::Plain, Span span = {});
  /// Ignores kNone.
  void depend(Node node, Node source);

  Node size() const { return static_cast<Node>(nodes_.size()); }
  Role role(Node node) const { return nodes_[node].role; }
  Span span(Node node) const { return nodes_[node].span; }
  bool varies(Node node) const { return role(node) >= Role::Input; }

  /// What a node depends on, nearest first, less whatever was reached since `forget`.
  std::vector<Node> reach(Node start);
  /// The node through which `reach` came to another; kNone for its start.
  Node came_from(Node node) const { return nodes_[node].came_from; }
  void forget() { ++search_; }

 private:
  struct Entry {
    Span span;
    Role role;
    uint32_t first_edge = kNone;
    uint32_t search = 0;
    Node came_from = kNone;
  };
  struct Edge {
    Node source;
    uint32_t next;
  };

  std::deque<Entry> nodes_;
  std::deque<Edge> edges_;
  uint32_t search_ = 1;
};

/// The node that each function variable holds, as a walk goes through structured control flow. Branches and
/// loops cost in proportion to what they assign, however many variables there are.
class Variables {
 public:
  using Node = FlowGraph::Node;
  using Id = uint32_t;

  /// A point where paths meet.
  class Join {
    friend Variables;
    size_t seen_ = 0;  ///< How much of the log the arrivals so far have taken in.
    bool reached_ = false;
    std::unordered_map<Id, Node> merged_;
  };

  explicit Variables(FlowGraph& graph) : graph_(graph) {}

  Node read(Id variable) { return in_loops(variable, held(variable), loops_.size()); }
  /// The node must be new.
  void write(Id variable, Node value);

  size_t mark() const { return log_.size(); }
  /// Gives every variable what it held at a mark.
  void rewind(size_t mark);

  Join open() const;
  void arrive(Join& join);
  /// Goes on from the join.
  void resume(Join& join);

  void enter_loop() { loops_.push_back({graph_.size()}); }
  /// Called at the end of the loop's body; goes on from its exit.
  void leave_loop(Join& exit, bool repeats);

 private:
  struct Change {
    Id variable;
    Node before;
  };
  struct Loop {
    Node first;  ///< Older nodes come from before the loop.
    std::unordered_map<Id, Node> at_start;
  };

  Node& held(Id variable) { return held_.try_emplace(variable, FlowGraph::kNone).first->second; }
  Node in_loops(Id variable, Node value, size_t depth);
  void take_in(Join& join);

  FlowGraph& graph_;
  std::unordered_map<Id, Node> held_;
  std::vector<Change> log_;
  std::vector<Loop> loops_;
};

}  // namespace lanework::wgsl
