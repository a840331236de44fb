// Gives each binding its space and number.
#include <algorithm>
#include <map>
#include <set>

#include "base/parse_number.h"
#include "front/hlsl/translator.h"

namespace lanework::hlsl {
namespace {

/// Parses the number after a prefix, such as the 3 of `t3` or `space3`.
uint32_t number_after(std::string_view prefix, const ast::Name& word, std::string_view what) {
  const bool has_prefix =
      word.text.starts_with(prefix) || (prefix.size() == 1 && (word.text[0] | 0x20) == prefix[0]);
  const auto number = has_prefix ? parse_number<uint32_t>(word.text.substr(prefix.size())) : std::nullopt;
  if (!number) throw Fault(word.span, "expected {}, such as '{}0', found '{}'", what, prefix, word.text);
  return *number;
}

std::string_view holder_of(char register_class, const ir::BindingInfo& info) {
  if (register_class == 'b') return "a constant buffer";
  if (register_class == 's') return "a sampler";
  if (info.space == ir::Space::Handle)
    return info.writable ? "a texture that can be written" : "a read-only texture";
  return info.writable ? "a buffer that can be written" : "a read-only buffer";
}

/// The registers that are taken, by class and space.
class Banks {
 public:
  void take(const Survey::Binding& binding) { bank_of(binding).taken.insert(binding.info.binding); }
  void take_lowest_free(Survey::Binding& binding) {
    Bank& bank = bank_of(binding);
    while (bank.taken.contains(bank.next)) ++bank.next;
    binding.info.binding = bank.next++;
  }

 private:
  struct Bank {
    std::set<uint32_t> taken;
    uint32_t next = 0;
  };

  Bank& bank_of(const Survey::Binding& binding) {
    return banks_[{binding.register_class, binding.info.group}];
  }

  std::map<std::pair<char, uint32_t>, Bank> banks_;
};

}  // namespace

std::optional<uint32_t> packed_offset(const ast::Annotations& annotations) {
  if (!annotations.row) return std::nullopt;
  const uint64_t row = uint64_t{kRowBytes} * number_after("c", annotations.row, "a row");
  const ast::Name& component = annotations.component;
  const size_t position = component ? std::string_view("xyzwrgba").find(component.text) : 0;
  if (component.text.size() > 1 || position == std::string_view::npos)
    throw Fault(component.span, "expected 'x', 'y', 'z' or 'w', found '{}'", component.text);
  return std::min(row, kConstantBufferBytes) + position % 4 * 4;
}

bool Translator::read_register(const Site& site, char register_class, ir::BindingInfo& info) {
  const ast::Annotations& given = *site.decl.annotations;
  const ast::Attribute* attribute = find_attribute(site.decl, "binding");
  if (attribute) {
    if (attribute->arguments.empty() || attribute->arguments.size() > 2)
      throw Fault(attribute->span, "'vk::binding' takes a binding, and perhaps a set");
    info.binding = whole_number(*attribute->arguments[0], "a binding", 0);
    if (attribute->arguments.size() == 2) info.group = whole_number(*attribute->arguments[1], "a set", 0);
  }
  if (given.slot) {
    info.binding = number_after({&register_class, 1}, given.slot,
                                fmt::format("a register for {}", holder_of(register_class, info)));
    info.group = 0;
  }
  if (given.space) info.group = number_after("space", given.space, "a space");
  info.binding += site.position;
  return attribute || given.slot;
}

/// A resource without an explicit register takes the lowest free one of its class. As in DXC, `$Globals` is
/// assigned first.
void Translator::assign_registers() {
  Banks banks;
  std::vector<size_t> order;
  for (size_t i = 0; i < resources_.size(); ++i)
    resources_[i].has_register ? banks.take(survey_.bindings[i]) : order.push_back(i);
  std::ranges::stable_partition(order, [&](size_t i) { return resources_[i].id == ast::kGlobalsId; });
  for (const size_t i : order) banks.take_lowest_free(survey_.bindings[i]);
}

/// Adds what follows from how the buffers are used: their counters, and the alignment of a byte-address
/// buffer. An array of u16 may have an odd length, and 64-bit atomics need 8 bytes.
void Translator::finish_bindings() {
  Banks banks;
  for (const Survey::Binding& binding : survey_.bindings) banks.take(binding);
  for (uint32_t i = 0; i < resources_.size(); ++i) {
    ir::BindingInfo& info = survey_.bindings[i].info;
    const uint8_t access_kinds = survey_.entities[resources_[i].id].access_kinds;
    if (info.reflected->is_untyped && (is_of_halves(access_kinds) || (access_kinds & kWideScalars) != 0)) {
      lanework::Type adjusted = *info.reflected;
      adjusted.align = is_of_halves(access_kinds) ? 2 : access_kinds & kWideAtomics ? 8 : 4;
      if (access_kinds & kWideScalars) adjusted.widest_scalar = 8;
      info.reflected = std::make_shared<lanework::Type>(std::move(adjusted));
    }
    if ((access_kinds & kCounter) == 0 || !resources_[i].counter) continue;
    Survey::Binding counter{.id = resources_[i].id,
                            .register_class = 'u',
                            .info = {.name = info.name + "_counter",
                                     .group = info.group,
                                     .writable = true,
                                     .reflected = layouts_.reflect(
                                         layouts_.of(types_.numeric(Scalar::U32), Packing::Tight, false))},
                            .counter_of = i};
    while (!binding_names_.try_emplace(counter.info.name).second) counter.info.name += '_';
    banks.take_lowest_free(counter);
    survey_.bindings.push_back(std::move(counter));
  }
}

}  // namespace lanework::hlsl
