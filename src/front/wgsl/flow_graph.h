// The dependency graph that the uniformity analysis builds for each function.
#pragma once

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <unordered_map>
#include <vector>

#include "base/source.h"

namespace lanework::wgsl {

/// A node stands for a value, or for the control flow at some point. It is uniform if all its dependencies
/// are.
class FlowGraph {
 public:
  using Node = uint32_t;
  static constexpr Node kNone = -1;

  enum class Role : uint8_t {
    Plain,
    Condition,
    // The remaining roles are sources of non-uniformity.
    Input,
    Memory,
    Result,
    Written,
  };

  Node add(std::initializer_list<Node> sources = {}, Role role = Role::Plain, Span span = {});
  /// Makes `node` depend on `source`, unless that is kNone.
  void depend(Node node, Node source);

  Node size() const { return static_cast<Node>(nodes_.size()); }
  Role role(Node node) const { return nodes_[node].role; }
  Span span(Node node) const { return nodes_[node].span; }
  bool varies(Node node) const { return role(node) >= Role::Input; }

  /// Returns `start` and its transitive dependencies in breadth-first order, skipping the nodes that have
  /// been visited since the last `forget`.
  std::vector<Node> reach(Node start);
  /// Returns a node's parent in the search tree of `reach`, or kNone for the start node.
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

/// Tracks the current node of each function-scope variable during a walk of structured control flow, as in
/// on-the-fly SSA construction. An undo log makes the cost of a branch or loop proportional to its
/// assignments rather than to the number of variables.
class Variables {
 public:
  using Node = FlowGraph::Node;
  using Id = uint32_t;

  /// A control-flow merge point, with a phi node for each variable that changed on the way there.
  class Join {
    friend Variables;
    size_t seen_ = 0;  ///< The number of log entries that have been merged so far.
    bool reached_ = false;
    std::unordered_map<Id, Node> merged_;
  };

  explicit Variables(FlowGraph& graph) : graph_(graph) {}

  Node read(Id variable) { return in_loops(variable, held(variable), loops_.size()); }
  /// Assigns to a variable. `value` must be newly created, since a node's age tells which loops it is inside.
  void write(Id variable, Node value);

  size_t mark() const { return log_.size(); }
  /// Restores every variable to the node that it held at `mark`.
  void rewind(size_t mark);

  Join open() const;
  void arrive(Join& join);
  /// Continues the walk after the join: each changed variable takes its phi node.
  void resume(Join& join);

  void enter_loop() { loops_.push_back({graph_.size()}); }
  /// Ends a loop's body. Adds the back edges if `repeats`, and continues the walk at the loop's exit.
  void leave_loop(Join& exit, bool repeats);

 private:
  struct Change {
    Id variable;
    Node before;
  };
  struct Loop {
    Node first;  ///< Nodes with lower numbers were created before the loop.
    std::unordered_map<Id, Node> at_start;
  };

  Node& held(Id variable) { return held_.try_emplace(variable, FlowGraph::kNone).first->second; }
  Node in_loops(Id variable, Node value, size_t depth);
  void add_phis(Join& join);

  FlowGraph& graph_;
  std::unordered_map<Id, Node> held_;
  std::vector<Change> log_;
  std::vector<Loop> loops_;
};

}  // namespace lanework::wgsl
