#include "front/tile/recording.h"

#include "ir/clone.h"
#include "ir/printer.h"

namespace lanework::tile {
namespace {

void drop_names(ir::Block& block, ir::Substitution& values) {
  for (ir::Inst* inst : block.insts) {
    values.apply(inst->operands);
    if (inst->op == ir::Op::Name) values.set(inst->result(), inst->operands[0]);
    for (ir::Block& inner : inst->blocks) drop_names(inner, values);
  }
  std::erase_if(block.insts, [](const ir::Inst* inst) { return inst->op == ir::Op::Name; });
}

class Recording final : public ir::Program {
 public:
  explicit Recording(ir::Module recorded)
      : recorded_(std::make_shared<ir::Module>(std::move(recorded))),
        text_(ir::print(*recorded_, ir::SourceLines::Shown)) {
    ir::EntryInfo& entry = interface_.entries.emplace_back(
        ir::EntryInfo{.name = std::string(recorded_->entry().name), .workgroup_size = {1, 1, 1}});
    for (const ir::Variable* buffer : recorded_->buffers()) {
      entry.bindings.push_back(buffer->binding);
      interface_.bindings.push_back(
          {std::string(buffer->name), 0, buffer->binding, buffer->space, buffer->writable, buffer->type});
    }
  }

  const ir::Interface& interface() const override { return interface_; }
  const std::vector<Diagnostic>& warnings() const override { return warnings_; }
  std::string_view binary() const override { return text_; }

 private:
  ir::Module kernel_of(uint32_t /*entry*/, const ir::OverrideValues& /*values*/,
                       const ir::Request& request) const override {
    ir::Module kernel = copy_of(*recorded_);
    kernel.original = recorded_;
    if (ir::Substitution values; request.purpose != ir::Purpose::Tracing)
      drop_names(kernel.entry().body, values);
    return kernel;
  }

  std::shared_ptr<const ir::Module> recorded_;
  std::string text_;
  ir::Interface interface_;
  std::vector<Diagnostic> warnings_;
};

}  // namespace

ir::Loaded program_of(ir::Module recorded) {
  std::shared_ptr<const Source> source = recorded.source;
  return {std::move(source), std::make_unique<Recording>(std::move(recorded))};
}

}  // namespace lanework::tile
