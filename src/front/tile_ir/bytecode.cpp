#include "front/tile_ir/bytecode.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/limits.h"
#include "base/unicode.h"
#include "front/tile_ir/cursor.h"

namespace lanework::tile_ir {
namespace {

constexpr std::string_view kMagic{"\x7fTileIR\0", 8};
constexpr uint32_t kMajor = 13;
constexpr uint32_t kOldestMinor = 1;
constexpr uint32_t kNewestMinor = 3;

enum Section : uint8_t {
  kEnd,
  kStrings,
  kFunctions,
  kDebug,
  kConstants,
  kTypes,
  kGlobals,
  kProducer,
  kSections
};
constexpr uint8_t kIsAligned = 0x80;

enum class AttributeTag : uint8_t {
  Integer = 1,
  Float,
  Bool,
  Type,
  String,
  Array,
  Elements,
  DivisibleBy,
  SameElements,
  Dictionary,
  Hints,
  Bounded,
};
enum DebugTag : uint8_t { kLocation = 4, kCallSite = 6 };
enum FunctionFlags : uint8_t { kIsEntry = 2, kHasHints = 4 };

/// A count, an offset for each item, and then the items.
template <typename Offset>
std::vector<Cursor> read_table(Cursor in) {
  if (in.at_end()) return {};
  std::vector<uint64_t> starts(in.count());
  if (starts.empty()) return {};
  in.align(sizeof(Offset));
  for (uint64_t& start : starts) start = in.fixed<Offset>();
  if (!std::ranges::is_sorted(starts)) in.fail("a table's offsets are out of order");
  in.take(starts[0]);
  std::vector<Cursor> items;
  for (size_t i = 1; i < starts.size(); ++i) items.push_back(in.take(starts[i] - starts[i - 1]));
  items.push_back(in);
  return items;
}

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) {
    Cursor in(bytes);
    read_header(in);
    const std::array<Cursor, kSections> sections = read_sections(in);
    strings_ = read_table<uint32_t>(sections[kStrings]);
    constants_ = read_table<uint64_t>(sections[kConstants]);
    type_table_ = read_table<uint32_t>(sections[kTypes]);
    types_.resize(type_table_.size());
    read_debug_info(sections[kDebug]);
    Cursor globals = sections[kGlobals];
    for (size_t left = globals.at_end() ? 0 : globals.count(); left != 0; --left) read_global(globals);
    Cursor functions = sections[kFunctions];
    for (size_t left = functions.at_end() ? 0 : functions.count(); left != 0; --left)
      read_function(functions);
  }

  Bytecode result;

 private:
  void read_header(Cursor& in) {
    if (in.at_end() || !kMagic.starts_with(in.rest().substr(0, kMagic.size())))
      throw DecodingError("this is no Tile IR bytecode: it does not start with \\x7fTileIR");
    in.take(kMagic.size());
    const uint32_t major = in.byte();
    minor_ = in.byte();
    in.fixed<uint16_t>();
    if (major != kMajor || minor_ < kOldestMinor || minor_ > kNewestMinor) {
      throw DecodingError(fmt::format(
          "the bytecode has version {}.{}, but lanework reads {}.{} to {}.{}; export it for one of those",
          major, minor_, kMajor, kOldestMinor, kMajor, kNewestMinor));
    }
  }

  static std::array<Cursor, kSections> read_sections(Cursor& in) {
    std::array<Cursor, kSections> sections;
    for (uint8_t header = in.byte(); header != kEnd; header = in.byte()) {
      const uint8_t id = header & ~kIsAligned;
      if (id >= kSections || !sections[id].at_end()) in.fail("section {} is unknown or repeated", id);
      const uint64_t size = in.varint();
      if ((header & kIsAligned) != 0) in.align(in.varint());
      sections[id] = in.take(size);
    }
    return sections;
  }

  std::string_view string(Cursor& in) const {
    const Cursor item = in.item_of(strings_, "string");
    for (std::string_view rest = item.rest(); !rest.empty();) {
      const size_t length = lanework::decode(rest).length;
      if (length == 0) item.fail("a string is not UTF-8");
      rest.remove_prefix(length);
    }
    return item.rest();
  }

  // Types. They are decoded when they are first used, since one may refer to a later one.

  const Type* type(Cursor& in, uint32_t depth = 0) {
    constexpr uint32_t kDeepest = 6;
    const Cursor& encoded = in.item_of(type_table_, "type");
    if (depth == kDeepest) in.fail("a type contains itself");
    const Type*& known = types_[&encoded - type_table_.data()];
    if (!known) known = &result.types.emplace_back(decode_type(encoded, depth + 1));
    return known;
  }

  Type decode_type(Cursor in, uint32_t depth) {
    const uint64_t tag = in.varint();
    if (tag > Type::kI4) in.fail("there is no kind of type {}", tag);
    Type made{.kind = static_cast<Type::Kind>(tag)};
    if (made.is_tiled_view()) return decode_tiled_view(made.kind, in, depth);
    if (made.kind == Type::kFunction) {
      made.parameters.resize(in.count());
      for (const Type*& parameter : made.parameters) parameter = type(in, depth);
    } else if (made.kind >= Type::kPointer && made.kind <= Type::kTensorView) {
      made.inner = type(in, depth);
      if (!made.inner->is_number() && (made.kind != Type::kTile || made.inner->kind != Type::kPointer))
        in.fail("a type's element is no number");
      if (made.kind != Type::kPointer) made.shape = in.list<int64_t>();
      if (made.kind == Type::kTensorView) made.strides = in.list<int64_t>();
      if (made.kind == Type::kTensorView && made.strides.size() != made.shape.size())
        in.fail("a tensor view lacks a stride for each axis");
    }
    return made;
  }

  Type decode_tiled_view(Type::Kind kind, Cursor& in, uint32_t depth) {
    const bool has_flags = minor_ >= 3;
    const bool is_flagged_as_padded = has_flags && (in.varint() & 1) != 0;
    Type view{.kind = kind, .shape = in.list<int32_t>()};
    view.strides = kind == Type::kStridedView ? in.list<int32_t>() : view.shape;
    view.inner = type(in, depth);
    std::vector<int64_t> in_order(view.shape.size());
    std::iota(in_order.begin(), in_order.end(), 0);
    view.axes = kind == Type::kGatherScatterView ? in_order : in.list<int32_t>();
    if (kind == Type::kGatherScatterView) view.sparse_axis = in.varint();
    if (has_flags ? is_flagged_as_padded : in.varint() != 0)
      view.padding = static_cast<Type::Padding>(in.byte());

    const size_t rank = view.shape.size();
    const bool is_sound = view.inner->kind == Type::kTensorView && view.inner->shape.size() == rank &&
                          rank <= limits::kTileAxes && view.strides.size() == rank &&
                          std::ranges::all_of(view.strides, [](int64_t step) { return step > 0; }) &&
                          std::ranges::is_permutation(view.axes, in_order) &&
                          (kind != Type::kGatherScatterView || view.sparse_axis < rank) &&
                          view.padding <= Type::Padding::NegativeInfinity;
    if (!is_sound) in.fail("a view does not match its tensor");
    return view;
  }

  // Attributes.

  Attribute attribute(Cursor& in, uint32_t depth = 0) {
    if (depth == limits::kNesting) in.fail("attributes nest too deeply");
    switch (const auto tag = static_cast<AttributeTag>(in.varint())) {
      case AttributeTag::Integer: return type(in), Attribute{Attribute::kNumber, in.varint()};
      case AttributeTag::Float: {
        const Type::Kind kind = type(in)->kind;
        const bool is_a_byte = kind == Type::kE4M3 || kind == Type::kE5M2 || kind > Type::kToken;
        return {Attribute::kNumber, is_a_byte ? in.byte() : static_cast<uint64_t>(in.zigzag())};
      }
      case AttributeTag::Bool: return {Attribute::kNumber, in.byte()};
      case AttributeTag::DivisibleBy: return with_optional_pair(in, {Attribute::kDivisibleBy, in.varint()});
      case AttributeTag::Bounded: return with_optional_pair(in, {Attribute::kBounded});
      case AttributeTag::SameElements:
        return {.kind = Attribute::kSameElements, .groups = in.list<int64_t>()};
      case AttributeTag::Elements: in.varint(); [[fallthrough]];
      case AttributeTag::Type:
      case AttributeTag::String: return in.varint(), Attribute{};
      case AttributeTag::Array:
        for (size_t left = in.count(); left != 0; --left) attribute(in, depth + 1);
        return {};
      case AttributeTag::Dictionary:
      case AttributeTag::Hints: return skip_dictionary(in, depth), Attribute{};
      default: in.fail("there is no kind of attribute {}", static_cast<int>(tag));
    }
  }

  static Attribute with_optional_pair(Cursor& in, Attribute made) {
    const uint8_t present = in.byte();
    if ((present & 1) != 0) made.first = in.zigzag();
    if ((present & 2) != 0) made.second = in.zigzag();
    return made;
  }

  void skip_dictionary(Cursor& in, uint32_t depth) {
    for (size_t left = in.count(); left != 0; --left) {
      string(in);
      attribute(in, depth + 1);
    }
  }

  // Locations.

  void read_debug_info(Cursor in) {
    if (in.at_end()) return;
    first_locations_.resize(in.count());
    in.align(4);
    for (uint32_t& first : first_locations_) first = in.fixed<uint32_t>();
    locations_.resize(in.count());
    in.align(8);
    for (uint64_t& location : locations_) location = in.fixed<uint64_t>();
    debug_table_ = read_table<uint32_t>(in);
  }

  /// The location of the next operation. For an inlined call it is the place in the callee.
  Location next_location() {
    uint64_t id = next_location_ < locations_.size() ? locations_[next_location_++] : 0;
    for (uint32_t depth = 0; id != 0 && id <= debug_table_.size() && depth < limits::kNesting; ++depth) {
      Cursor in = debug_table_[id - 1];
      const uint64_t tag = in.varint();
      if (tag != kCallSite && tag != kLocation) break;
      id = in.varint();
      if (tag == kLocation)
        return {string(in), static_cast<uint32_t>(in.varint()), static_cast<uint32_t>(in.varint())};
    }
    return {};
  }

  // Code.

  std::string_view constant(Cursor& in) const {
    Cursor item = in.item_of(constants_, "constant");
    return item.take(item.varint()).rest();
  }

  void read_global(Cursor& in) {
    result.globals.push_back({string(in), type(in), constant(in)});
    // Its alignment, and from 13.3 its visibility and whether it is constant.
    for (int left = minor_ >= 3 ? 3 : 1; left != 0; --left) in.varint();
  }

  void read_function(Cursor& in) {
    Function function{.name = string(in)};
    if (function.name.empty()) in.fail("a function has no name");
    const Type* signature = type(in);
    if (signature->kind != Type::kFunction) in.fail("a function has no function type");
    const uint8_t flags = in.byte();
    const uint64_t debug_index = in.varint();
    if ((flags & kIsEntry) != 0 && (flags & kHasHints) != 0) attribute(in);
    Cursor code = in.take(in.varint());
    if ((flags & kIsEntry) == 0) return;  // No operation can call it.

    next_location_ = debug_index - 1 < first_locations_.size() ? first_locations_[debug_index - 1] : SIZE_MAX;
    function_ = &function;
    visible_.clear();
    function.location = next_location();
    function.body.parameters = define(signature->parameters, in);
    while (!code.at_end()) function.body.operations.push_back(operation(code, 0));
    result.entries.push_back(std::move(function));
  }

  std::vector<ValueId> define(const std::vector<const Type*>& types, const Cursor& in) {
    if ((work_ += 1 + types.size()) > limits::kInstructions)
      in.fail("it passes the limit of {} operations and values", limits::kInstructions);
    std::vector<ValueId> ids;
    for (const Type* defined : types) {
      visible_.push_back(ids.emplace_back(function_->types.size()));
      function_->types.push_back(defined);
    }
    return ids;
  }

  void read_types(Cursor& in, size_t count, std::vector<const Type*>& types) {
    for (; count != 0; --count) types.push_back(type(in));
  }

  Operation operation(Cursor& in, uint32_t depth) {
    const uint64_t opcode = in.varint();
    const OperationInfo* info = find_operation(opcode);
    if (!info) in.fail("there is no operation {}", opcode);
    Operation made{.opcode = info->opcode, .location = next_location()};
    std::vector<const Type*> results;
    for (std::string_view rest = info->encoding; !rest.empty(); rest.remove_prefix(1)) {
      bool is_present = true;
      if (rest[0] == '?' || rest[0] == '+') {
        const uint32_t number = rest[1] - '0';
        is_present = rest[0] == '+' ? minor_ >= number : (made.flags >> number & 1) != 0;
        rest.remove_prefix(2);
      }
      if (rest[0] == 'e') made.numbers.push_back(is_present ? in.byte() : 0);
      if (rest[0] == 'o' || rest[0] == 'O') made.operands.emplace_back();
      if (rest[0] == 'r' || rest[0] == 'R') read_types(in, rest[0] == 'r' ? 1 : in.count(), results);
      if (is_present) field(rest[0], in, made, depth);
    }
    made.results = define(results, in);
    return made;
  }

  void field(char kind, Cursor& in, Operation& made, uint32_t depth) {
    const bool is_list = kind == 'A' || kind == 'O' || kind == 'B';
    for (size_t left = is_list ? in.count() : 1; left != 0; --left) {
      switch (kind) {
        case 'f': made.flags = in.varint(); break;
        case 'i': made.numbers.push_back(in.varint()); break;
        case 's': made.bytes = string(in); break;
        case 'c': made.bytes = constant(in); break;
        case 'l': made.list = in.list<int32_t>(); break;
        case 'a':
        case 'A': made.attributes.push_back(attribute(in)); break;
        case 'h': skip_dictionary(in, 0); break;
        case 'o':
        case 'O': made.operands.back().push_back(in.item_of(visible_, "value")); break;
        case 'B': made.regions.push_back(region(in, depth + 1)); break;
        default: break;
      }
    }
  }

  Block region(Cursor& in, uint32_t depth) {
    if (depth == limits::kNesting) in.fail("regions nest more than {} deep", limits::kNesting);
    const uint64_t blocks = in.varint();
    if (blocks > 1) in.fail("a region has {} blocks", blocks);
    Block block;
    if (blocks == 0) return block;
    const size_t outer = visible_.size();
    std::vector<const Type*> parameters;
    read_types(in, in.count(), parameters);
    block.parameters = define(parameters, in);
    for (size_t left = in.count(); left != 0; --left) block.operations.push_back(operation(in, depth));
    visible_.resize(outer);
    return block;
  }

  uint32_t minor_ = 0;
  std::vector<Cursor> strings_;
  std::vector<Cursor> constants_;
  std::vector<Cursor> type_table_;
  std::vector<const Type*> types_;
  std::vector<Cursor> debug_table_;
  std::vector<uint32_t> first_locations_;  ///< For each function, its first index into `locations_`.
  std::vector<uint64_t> locations_;        ///< Indices into `debug_table_`, counted from 1.
  size_t next_location_ = 0;
  Function* function_ = nullptr;
  std::vector<ValueId> visible_;  ///< By the bytecode's numbers.
  uint64_t work_ = 0;
};

}  // namespace

Bytecode decode(std::string_view bytes) { return std::move(Decoder(bytes).result); }

}  // namespace lanework::tile_ir
