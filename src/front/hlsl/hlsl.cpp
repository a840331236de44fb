#include "front/hlsl/hlsl.h"

#include "front/hlsl/parser.h"
#include "front/hlsl/translator.h"

namespace lanework::hlsl {
namespace {

void check_wave_size(const Survey::Entry& entry, uint32_t subgroup_size) {
  const auto [least, most] = entry.wave_sizes;
  if (subgroup_size == 1 || (subgroup_size >= least && subgroup_size <= most)) return;
  throw Fault(entry.wave_span, "this entry point cannot run in waves of {}", subgroup_size)
      .note("on cpu and interp, the subgroup size can be set to {}", least);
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
    check_wave_size(entry, request.subgroup_size);
    const Plan plan{survey_, entry, survey_.reached_from(entry), request.purpose};
    ir::Module kernel(source_);
    Translator(syntax_, kernel, &plan).run();
    return kernel;
  }

  ir::Terms terms() const override { return {"group", "thread", "groupshared memory"}; }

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
