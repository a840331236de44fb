#include "front/wgsl/flow_graph.h"

#include <algorithm>
#include <span>
#include <utility>

namespace lanework::wgsl {

using Node = FlowGraph::Node;

Node FlowGraph::add(std::initializer_list<Node> sources, Role role, Span span) {
  const Node node = size();
  nodes_.push_back({span, role});
  for (const Node source : sources) depend(node, source);
  return node;
}

void FlowGraph::depend(Node node, Node source) {
  if (source == kNone) return;
  edges_.push_back({source, nodes_[node].first_edge});
  nodes_[node].first_edge = edges_.size() - 1;
}

std::vector<Node> FlowGraph::reach(Node start) {
  std::vector<Node> reached;
  const auto visit = [&](Node node, Node from) {
    if (std::exchange(nodes_[node].search, search_) == search_) return;
    nodes_[node].came_from = from;
    reached.push_back(node);
  };
  visit(start, kNone);
  for (size_t i = 0; i < reached.size(); ++i) {
    const Node node = reached[i];
    for (uint32_t edge = nodes_[node].first_edge; edge != kNone; edge = edges_[edge].next)
      visit(edges_[edge].source, node);
  }
  return reached;
}

void Variables::write(Id variable, Node value) {
  log_.push_back({variable, std::exchange(held(variable), value)});
}

/// Returns the node that a read of `variable` sees inside `depth` loops. A value from before a loop is
/// replaced by the loop header's phi node, which is created on demand.
Node Variables::in_loops(Id variable, Node value, size_t depth) {
  if (depth == 0 || value >= loops_[depth - 1].first) return value;
  const auto [start, is_new] = loops_[depth - 1].at_start.try_emplace(variable);
  if (is_new) start->second = graph_.add({in_loops(variable, value, depth - 1)});
  return start->second;
}

void Variables::rewind(size_t mark) {
  std::unordered_map<Id, Node> earliest;
  for (const Change& change : std::span(log_).subspan(mark))
    earliest.try_emplace(change.variable, change.before);
  for (const auto& [variable, value] : earliest) {
    if (held(variable) != value) write(variable, value);
  }
}

Variables::Join Variables::open() const {
  Join join;
  join.seen_ = log_.size();
  return join;
}

/// Creates a phi node for each variable that has changed for the first time since the join was opened. On all
/// earlier incoming edges, that variable still had its old value.
void Variables::add_phis(Join& join) {
  for (; join.seen_ < log_.size(); ++join.seen_) {
    const auto [variable, before] = log_[join.seen_];
    const auto [merged, is_new] = join.merged_.try_emplace(variable);
    if (is_new)
      merged->second =
          graph_.add({join.reached_ ? in_loops(variable, before, loops_.size()) : FlowGraph::kNone});
  }
}

void Variables::arrive(Join& join) {
  std::vector<Id> changed;
  for (const Change& change : std::span(log_).subspan(join.seen_)) changed.push_back(change.variable);
  std::ranges::sort(changed);
  changed.erase(std::unique(changed.begin(), changed.end()), changed.end());
  add_phis(join);
  for (const Id variable : changed) graph_.depend(join.merged_[variable], read(variable));
  join.reached_ = true;
}

void Variables::resume(Join& join) {
  add_phis(join);
  for (const auto& [variable, merged] : join.merged_) write(variable, merged);
}

void Variables::leave_loop(Join& exit, bool repeats) {
  add_phis(exit);
  if (repeats) {
    for (const auto& [variable, start] : loops_.back().at_start) graph_.depend(start, read(variable));
  }
  loops_.pop_back();
  resume(exit);
}

}  // namespace lanework::wgsl
