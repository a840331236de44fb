// The tracer for tile kernels. It shows the result of each operation, and what each store wrote.
#include <fmt/format.h>

#include "check/names.h"
#include "check/tracer.h"
#include "ir/tiles.h"
#include "runtime/interp/tile_machine.h"

namespace lanework::check {
namespace {

using interp::TileValue;

constexpr uint32_t kShownElements = 4;

/// The first few of `count` elements, where `number_of` gives each one's number in the tile.
template <typename NumberOf>
TraceLine::Value summary_of(const TileValue& tile, bool is_scalar, size_t count, NumberOf number_of) {
  TraceLine::Value all;
  for (uint32_t i = 0; i < std::min<size_t>(count, kShownElements); ++i) {
    const TraceLine::Value one = value_of(tile.scalar(), tile[number_of(i)]);
    all.text.append(i == 0 ? "" : ", ").append(one.text);
    all.scalars.push_back(one.scalars[0]);
  }
  if (!is_scalar) all.text = fmt::format("[{}{}]", all.text, count > kShownElements ? ", ..." : "");
  return all;
}

class TileTracer final : public interp::TileObserver {
 public:
  TileTracer(const ir::Module& module, const TraceOptions& options,
             const std::function<void(const TraceLine&)>& take)
      : module_(module), options_(options), take_(take) {}

  bool begin_block(Id id) override {
    end_line();
    if (is_watching_ && !options_.runs_whole_dispatch) return false;
    is_watching_ = id == options_.invocation;
    return true;
  }

  void after(const ir::Inst& inst, std::span<const TileValue> operands,
             std::span<const TileValue> /*results*/,
             std::span<const interp::ElementAccess> elements) override {
    if (!is_watching_) return;
    if (inst.op == ir::Op::Name) {
      show(inst, "value", std::string(inst.result()->name),
           summary_of(operands[0], !is_tile(inst.result()), operands[0].count(), std::identity()));
    } else if (ir::TileAccess::is_one(inst) && !ir::TileAccess(inst).gives_values() && !elements.empty() &&
               !writes_log(inst)) {
      show(inst, "write",
           fmt::format("{}[{}{}]", ir::TileAccess(inst).buffer().name, elements[0].offset,
                       elements.size() > 1 ? ", ..." : ""),
           summary_of(operands[2], elements.size() == 1, elements.size(),
                      [&](uint32_t i) { return elements[i].number; }));
    }
  }

  void end_line() {
    if (source_line_ != 0 && (options_.line == 0 || options_.line == line_.line)) {
      line_.text = text_of(line_, *module_.source, module_.source->line(source_line_));
      take_(line_);
    }
    line_ = {};
    source_line_ = 0;
  }

 private:
  bool writes_log(const ir::Inst& access) const {
    return module_.log && &ir::TileAccess(access).buffer() == module_.buffers().back();
  }

  void show(const ir::Inst& inst, std::string_view kind, std::string name, TraceLine::Value value) {
    const uint32_t number = module_.source->line_of(inst.origin.span.begin);
    if (number != source_line_ || inst.id <= last_id_) {  // An earlier instruction starts a new iteration.
      end_line();
      const Position place = module_.source->position_of_line(source_line_ = number);
      line_ = {std::string(place.file), place.line, std::string(module_.entry().name)};
    }
    last_id_ = inst.id;
    value.kind = kind;
    value.name = std::move(name);
    line_.values.push_back(std::move(value));
  }

  const ir::Module& module_;
  const TraceOptions& options_;
  const std::function<void(const TraceLine&)>& take_;
  bool is_watching_ = false;
  TraceLine line_;
  uint32_t source_line_ = 0;
  uint32_t last_id_ = 0;
};

}  // namespace

runtime::Outcome trace_tiles(const ir::Module& module, const runtime::Dispatch& dispatch,
                             const TraceOptions& options, const std::function<void(const TraceLine&)>& take) {
  TileTracer tracer(module, options, take);
  const runtime::Outcome outcome = interp::run_tiles(module, dispatch, tracer);
  tracer.end_line();
  return outcome;
}

}  // namespace lanework::check
