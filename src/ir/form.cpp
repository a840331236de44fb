#include "ir/form.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace lanework::ir {
namespace {

struct NamedForm {
  std::string_view name;
  Form form;
};

// A set comes before its members, so that it is printed in their place.
constexpr std::array kNamedForms = std::to_array<NamedForm>({
    {"lowered", form::kLowered},
    {"tiles", form::kTiles},
    {"unaligned_buffers", form::kUnalignedBuffers},
    {"inlined", form::kInlined},
    {"desugared", form::kDesugared},
    {"places", form::kPlaces},
    {"scalarized", form::kScalarized},
    {"native_conversions", form::kNativeConversions},
    {"signed_indices", form::kSignedIndices},
    {"expanded_math", form::kExpandedMath},
    {"linear_ids", form::kLinearIds},
    {"interleaved_variables", form::kInterleavedVariables},
    {"interleaved_vectors", form::kInterleavedVectors},
    {"packed_workgroups", form::kPackedWorkgroups},
    {"explicit_zeroing", form::kExplicitZeroing},
    {"uniform_barriers", form::kUniformBarriers},
    {"native_scalars", form::kNativeScalars},
    {"specialized_calls", form::kSpecializedCalls},
    {"computed_workgroup_index", form::kComputedWorkgroupIndex},
    {"weak_compare_exchange", form::kWeakCompareExchange},
    {"inputs_in_entry", form::kInputsInEntry},
    {"hidden_constants", form::kHiddenConstants},
    {"hlsl_inputs", form::kHlslInputs},
    {"explicit_bounds", form::kExplicitBounds},
    {"byte_addresses", form::kByteAddresses},
    {"hlsl_arithmetic", form::kHlslArithmetic},
});

}  // namespace

std::string describe_form(Form form) {
  std::string text;
  for (const NamedForm& named : kNamedForms) {
    if ((form & named.form) != named.form) continue;
    text.append(text.empty() ? "" : ", ").append(named.name);
    form &= ~named.form;
  }
  return text;
}

std::optional<Form> find_form(std::string_view name) {
  const auto* found = std::ranges::find(kNamedForms, name, &NamedForm::name);
  return found != kNamedForms.end() ? std::optional(found->form) : std::nullopt;
}

void require_form(Form form, std::string_view user, Form needs, Form forbids) {
  if (const Form missing = needs & ~form)
    internal_error(fmt::format("{} runs too early: it needs the form {}", user, describe_form(missing)));
  if (const Form excess = forbids & form)
    internal_error(fmt::format("{} runs too late: it cannot take the form {}", user, describe_form(excess)));
}

}  // namespace lanework::ir
