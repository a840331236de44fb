#include "front/tile/program.h"

#include "front/tile/lower.h"
#include "front/tile/tensors.h"

namespace lanework::tile {
namespace {

class TileProgram final : public ir::Program {
 public:
  explicit TileProgram(Graph graph) : graph_(std::move(graph)) {
    ir::EntryInfo& entry = interface_.entries.emplace_back(ir::EntryInfo{.name = graph_.name});
    for (const ir::Variable& buffer : buffers_of(graph_, types_)) {
      entry.bindings.push_back(buffer.binding);
      interface_.bindings.push_back(
          {std::string(buffer.name), 0, buffer.binding, buffer.space, buffer.writable, buffer.type});
    }
  }

  const ir::Interface& interface() const override { return interface_; }
  const std::vector<Diagnostic>& warnings() const override { return warnings_; }

 private:
  ir::Module kernel_of(uint32_t /*entry*/, const ir::OverrideValues& /*values*/,
                       const ir::Request& request) const override {
    ir::Module kernel = lower(graph_, request);
    kernel.barriers = ir::Barriers::Uniform;
    return kernel;
  }

  ir::Terms terms() const override { return {.workgroup_memory = "workgroup memory for its tiles"}; }

  Graph graph_;
  ir::TypeTable types_;
  ir::Interface interface_;
  std::vector<Diagnostic> warnings_;
};

}  // namespace

std::unique_ptr<ir::Program> program_of(Graph graph) {
  return std::make_unique<TileProgram>(std::move(graph));
}

}  // namespace lanework::tile
