#include "front/hlsl/hlsl.h"

#include <algorithm>
#include <deque>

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

bool are_alike(const lanework::Type& a, const lanework::Type& b) {
  const auto same_member = [](const auto& x, const auto& y) {
    return x.name == y.name && x.offset == y.offset && x.type->name == y.type->name &&
           x.type->size == y.type->size;
  };
  return a.name == b.name && a.size == b.size && a.align == b.align && a.widest_scalar == b.widest_scalar &&
         std::ranges::equal(a.members, b.members, same_member) &&
         (!a.element || are_alike(*a.element, *b.element));
}

bool are_alike(const ir::BindingInfo& a, const ir::BindingInfo& b) {
  return a.name == b.name && a.group == b.group && a.binding == b.binding &&
         are_alike(*a.reflected, *b.reflected);
}

/// Finds an item among the first `shared` of a list, or else appends it. Returns its index.
template <typename Item, typename Same>
uint32_t share(std::vector<Item>& items, size_t shared, const Item& item, Same same) {
  for (uint32_t i = 0; i < shared; ++i) {
    if (same(items[i], item)) return i;
  }
  items.push_back(item);
  return items.size() - 1;
}

class Program final : public ir::Program {
 public:
  explicit Program(Preprocessed text)
      : source_(std::move(text.source)),
        spellings_(std::move(text.spellings)),
        warnings_(std::move(text.warnings)) {
    for (Variant& variant : text.variants) add(std::move(variant), text.kernel_spans);
    std::vector<const Fault*> refusals;
    for (const auto& [part, index] : entries_) {
      if (const Fault* refusal = part->survey.refusal_of(part->survey.entries[index]))
        refusals.push_back(refusal);
    }
    if (!refusals.empty() && refusals.size() == entries_.size()) throw Fault(*refusals[0]);
    for (const Fault* refusal : refusals) {
      Diagnostic& warning = warnings_.emplace_back(refusal->diagnostic);
      warning.severity = Severity::Warning;
      warning.notes.emplace_back("an entry point that reaches this cannot run");
    }
  }

  const ir::Interface& interface() const override { return interface_; }
  const std::vector<Diagnostic>& warnings() const override { return warnings_; }

  ir::Module kernel_of(uint32_t index, const ir::OverrideValues& values,
                       const ir::Request& request) const override {
    const auto [part, position] = entries_.at(index);
    ir::OverrideValues own;
    for (uint32_t i = 0; i < part->overrides.size(); ++i) {
      if (values.contains(part->overrides[i])) own[i] = values.at(part->overrides[i]);
    }
    const Input input{part->syntax, part->kernels, own};
    // An override may change a type or a template's argument, so the source is checked again with its value.
    const std::optional<Survey> overridden =
        own.empty() ? std::nullopt : std::optional(survey_of(input, nullptr));
    const Survey& survey = overridden ? *overridden : part->survey;
    const Survey::Entry& entry = survey.entries.at(position);
    const auto same = [](const auto& a, const auto& b) { return are_alike(a.info, b.info); };
    if (overridden && !std::ranges::equal(survey.bindings, part->survey.bindings, same))
      throw Fault(survey.entities[entry.id].name.span,
                  "a specialisation constant cannot change a binding's layout");
    if (const Fault* refusal = survey.refusal_of(entry)) throw Fault(*refusal);
    check_wave_size(entry, request.subgroup_size);
    const Plan plan{survey, entry, survey.reached_from(entry), request.purpose};
    ir::Module kernel(source_);
    Translator(input, kernel, &plan).run();
    return kernel;
  }

  ir::Terms terms() const override { return {"group", "thread", "groupshared memory"}; }

 private:
  /// A variant that has been checked.
  struct Part {
    std::vector<std::string_view> kernels;
    ast::Unit syntax;
    Survey survey;
    std::vector<uint32_t> overrides;  ///< The index in the interface of each of the survey's.
  };

  Survey survey_of(const Input& input, std::vector<Diagnostic>* warnings) const {
    ir::Module unused(source_);
    Translator translator(input, unused, nullptr);
    translator.run();
    if (warnings) std::ranges::move(translator.warnings(), std::back_inserter(*warnings));
    return std::move(translator.survey());
  }

  /// Adds a variant's entry points. It shares the bindings and overrides that earlier ones have alike.
  void add(Variant variant, std::map<std::string_view, Span>& kernel_spans) {
    Part& part = parts_.emplace_back();
    part.kernels = std::move(variant.kernels);
    parse(std::move(variant.tokens), part.syntax);
    part.survey = survey_of({part.syntax, part.kernels, {}}, &warnings_);
    ir::Interface own = part.survey.interface();
    for (const std::string_view kernel : part.kernels) {
      if (std::ranges::count(own.entries, kernel, &ir::EntryInfo::name) == 0)
        throw Fault(kernel_spans[kernel],
                    "'#pragma kernel' names '{}', but no such function has 'numthreads'", kernel);
    }
    std::vector<uint32_t> bindings;
    for (const size_t shared = interface_.bindings.size(); const ir::BindingInfo& info : own.bindings)
      bindings.push_back(share(interface_.bindings, shared, info,
                               [](const auto& a, const auto& b) { return are_alike(a, b); }));
    for (const size_t shared = interface_.overrides.size(); const ir::OverrideInfo& info : own.overrides) {
      part.overrides.push_back(share(interface_.overrides, shared, info, [](const auto& a, const auto& b) {
        return a.name == b.name && a.type == b.type;
      }));
    }
    for (uint32_t i = 0; i < own.entries.size(); ++i) {
      ir::EntryInfo& entry = own.entries[i];
      if (std::ranges::count(interface_.entries, entry.name, &ir::EntryInfo::name) != 0) continue;
      for (uint32_t& index : entry.bindings) index = bindings[index];
      for (uint32_t& index : entry.overrides) index = part.overrides[index];
      interface_.entries.push_back(std::move(entry));
      entries_.emplace_back(&part, i);
    }
  }

  std::shared_ptr<const Source> source_;
  std::shared_ptr<const void> spellings_;
  std::vector<Diagnostic> warnings_;
  std::deque<Part> parts_;
  std::vector<std::pair<const Part*, uint32_t>> entries_;  ///< Each with its index in that part.
  ir::Interface interface_;
};

}  // namespace

std::unique_ptr<ir::Program> read(Preprocessed text) { return std::make_unique<Program>(std::move(text)); }

}  // namespace lanework::hlsl
