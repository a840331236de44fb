#include "front/hlsl/hlsl.h"

#include <unordered_map>

#include "base/limits.h"
#include "front/hlsl/parser.h"
#include "front/hlsl/translator.h"

namespace lanework::hlsl {
namespace {

void check_shape(const Survey::Entry& entry, uint32_t subgroup_size) {
  const auto [x, y, z] = entry.workgroup_size;
  if (static_cast<double>(x) * y * z > limits::kWorkgroupInvocations) {
    throw Fault(entry.workgroup_span, "a group of {} x {} x {} passes the limit of {} threads", x, y, z,
                limits::kWorkgroupInvocations);
  }
  const auto [least, most] = entry.wave_sizes;
  if (subgroup_size == 1 || (subgroup_size >= least && subgroup_size <= most)) return;
  throw Fault(entry.wave_span, "this entry point cannot run in waves of {}", subgroup_size)
      .note("on cpu and interp, the subgroup size can be set to {}", least);
}

struct MemoryUse {
  uint64_t bytes = 0;
  uint64_t largest = 0;
  Span largest_span;

  void add(const ir::Type* type, Span span) {
    bytes += type->size;
    if (type->size > largest) std::tie(largest, largest_span) = std::pair(type->size, span);
  }
};

void check_memory(const ir::Module& kernel) {
  MemoryUse shared;
  MemoryUse own;
  for (const ir::Variable* variable : kernel.variables) {
    if (!variable->is_buffer())
      (variable->space == ir::Space::Workgroup ? shared : own).add(variable->type, variable->span);
  }
  const uint64_t statics = own.bytes;
  std::unordered_map<const ir::Function*, uint64_t> stacks;
  for (const ir::Function* function : kernel.functions) {
    uint64_t callees = 0;
    own.bytes = 0;
    ir::walk(function->body, [&](const ir::Inst& inst) {
      if (inst.callee) callees = std::max(callees, stacks[inst.callee]);
      if (inst.op == ir::Op::Declare) own.add(inst.result()->type->element, inst.origin.span);
    });
    stacks[function] = own.bytes + callees;
  }
  const ir::Function& entry = kernel.entry();
  own.bytes = statics + stacks[&entry];
  const auto check = [&](const MemoryUse& use, uint64_t limit, std::string_view what) {
    if (use.bytes <= limit) return;
    throw Fault(entry.span, "'{}' needs {} bytes of {}; the limit is {} KiB", entry.name, use.bytes, what,
                limit >> 10)
        .label(use.largest_span, "the largest variable takes {}", use.largest);
  };
  check(shared, limits::kWorkgroupBytes, "groupshared memory");
  check(own, limits::kPrivateBytes, "private memory for each thread");
}

class Program final : public ir::Program {
 public:
  explicit Program(Preprocessed text)
      : source_(std::move(text.source)),
        spellings_(std::move(text.spellings)),
        warnings_(std::move(text.warnings)) {
    parse(std::move(text.tokens), syntax_);
    ir::Module unused(source_);
    Translator translator(syntax_, unused, nullptr);
    translator.run();
    survey_ = std::move(translator.survey());
    interface_ = survey_.interface();
    std::ranges::move(translator.warnings(), std::back_inserter(warnings_));
  }

  const ir::Interface& interface() const override { return interface_; }
  const std::vector<Diagnostic>& warnings() const override { return warnings_; }

  ir::Module kernel_of(uint32_t index, const ir::OverrideValues& /*values*/,
                       const ir::Request& request) const override {
    const Survey::Entry& entry = survey_.entries.at(index);
    check_shape(entry, request.subgroup_size);
    const Plan plan{survey_, entry, survey_.reached_from(entry), request.purpose};
    ir::Module kernel(source_);
    Translator(syntax_, kernel, &plan).run();
    check_memory(kernel);
    return kernel;
  }

 private:
  std::shared_ptr<const Source> source_;
  std::shared_ptr<const void> spellings_;
  std::vector<Diagnostic> warnings_;
  ast::Unit syntax_;
  Survey survey_;
  ir::Interface interface_;
};

}  // namespace

std::unique_ptr<ir::Program> read(Preprocessed text) { return std::make_unique<Program>(std::move(text)); }

}  // namespace lanework::hlsl
