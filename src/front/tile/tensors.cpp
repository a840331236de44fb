#include "front/tile/tensors.h"

#include <utility>

#include "front/tile/tile.h"
#include "front/tile/views.h"
#include "ir/tiles.h"

namespace lanework::tile {

using ir::Op;
using ir::Value;

void Tensors::declare(std::string_view name, Scalar type, Scalar storage, uint32_t rank, bool is_writable) {
  ir::Module& module = builder_.module();
  Input& input = inputs_.emplace_back(Input{module.keep(std::string(name)), type});
  // These loads get their pointers and their place once every input is known.
  for (uint32_t axis = 0; axis < std::max(rank, 1U); ++axis)
    input.sizes.push_back(
        module.add_result(module.make_inst(Op::Load, {}), ir::scalar_type(rank == 0 ? type : Scalar::U32)));
  if (rank == 0) return;
  input.buffer = module.add_variable({.name = input.name,
                                      .space = ir::Space::Storage,
                                      .type = module.types.array(ir::scalar_type(storage), 0),
                                      .writable = is_writable,
                                      .binding = static_cast<uint32_t>(module.buffers().size()),
                                      .is_partitioned = true});
}

void Tensors::declare_view(size_t tensor, const ir::Values& place) {
  const Input& whole = inputs_[tensor];
  const auto wide = [&](Value* value) { return Term(builder_, value).to(Scalar::I64); };
  Input view{whole.name, whole.type, whole.buffer};
  view.first = (whole.first ? wide(place[0]) + Term(builder_, whole.first) : wide(place[0])).value();
  for (size_t axis = 0, rank = place.size() / 2; axis < rank; ++axis) {
    const Term extent(builder_, place[1 + axis]);
    view.sizes.push_back(choose(extent < 0, extent.like(0), extent).bits().value());
    view.strides.push_back(wide(place[1 + rank + axis]).value());
  }
  view.buffer->is_partitioned = false;
  inputs_.push_back(std::move(view));
}

void Tensors::finish() {
  std::erase_if(inputs_, [](const Input& input) { return input.first != nullptr; });
  if (inputs_.empty()) return;
  ir::Module& module = builder_.module();
  std::vector<ir::Member> members;
  for (const Input& input : inputs_) {
    members.push_back({std::string(input.name), input.sizes.size() == 1
                                                    ? input.sizes[0]->type
                                                    : ir::vector_type(Scalar::U32, input.sizes.size())});
  }
  const ir::Variable* sizes =
      module.add_variable({.name = kSizesName,
                           .space = ir::Space::Uniform,
                           .type = module.types.structure("Sizes", std::move(members)),
                           .writable = false,
                           .binding = static_cast<uint32_t>(module.buffers().size())});
  ir::Block& body = module.entry().body;
  const std::vector<ir::Inst*> rest = std::exchange(body.insts, {});
  ir::Builder start(module, body);
  for (uint32_t i = 0; i < inputs_.size(); ++i) {
    Value* member = start.access(sizes->pointer, start.u32(i));
    for (uint32_t axis = 0; const Value* size : inputs_[i].sizes) {
      size->def->operands = {inputs_[i].sizes.size() == 1 ? member : start.access(member, start.u32(axis++))};
      body.insts.push_back(size->def);
    }
  }
  body.insts.insert(body.insts.end(), rest.begin(), rest.end());
}

/// `place` has the operands that follow the data.
Value* Tensors::access(Op op, const Input& tensor, Term data, const ir::Values& place, Value*& token) {
  const Scalar storage = tensor.buffer->type->scalar;
  const ir::Type* type = with_scalar(data.value()->type, storage);
  const bool is_load = op == Op::LoadTile || op == Op::Gather;
  // A fill that the storage cannot hold exactly is put in after the load.
  Value* fill = before_repeating(data.value());
  const bool is_zero = fill->is_constant() && fill->bits() == 0;
  const bool fills_later = is_load && storage != tensor.type && !is_zero;

  ir::Values operands{
      tensor.buffer->pointer, token,
      is_load && storage != tensor.type ? builder_.module().constant(storage, 0) : data.to(storage).value()};
  operands.insert(operands.end(), place.begin(), place.end());
  ir::Inst* made = builder_.append(op, std::move(operands));
  Value* loaded = is_load ? builder_.module().add_result(made, type) : nullptr;
  token = builder_.module().add_result(made, ir::token_type());
  if (!is_load) return nullptr;
  const Term widened = Term(builder_, loaded).to(tensor.type);
  if (!fills_later) return widened.value();
  const Term mask = op == Op::Gather ? Term(builder_, place[1])
                                     : mask_of_view(builder_, std::span(place).subspan(1), type->shape);
  return choose(mask, widened, data).value();
}

Value* Tensors::by_tiles(Op op, const Input& tensor, Term data, std::span<Value* const> index,
                         Value*& token) {
  const std::vector<uint32_t>& shape = data.value()->type->shape;
  ir::Values place(1 + 2 * shape.size());
  Term stride(builder_, builder_.module().constant(Scalar::I64, 1));
  place[0] = tensor.first;
  for (size_t axis = shape.size(); axis-- != 0;) {
    const bool is_dense = !tensor.first && axis + 1 == shape.size();
    if (tensor.first) stride = Term(builder_, tensor.strides[axis]);
    const Term position = Term(builder_, index[axis]).bits();
    const Term extent(builder_, tensor.sizes[axis]);
    const Term start = (shape[axis] == 1 ? position : position * shape[axis]).to(Scalar::I64);
    place[0] = (is_dense ? start : start * stride + Term(builder_, place[0])).value();
    place[1 + 2 * axis] = count_inside(position, shape[axis], shape[axis], extent).value();
    place[2 + 2 * axis] = stride.value();
    if (axis != 0 && !tensor.first)
      stride = is_dense ? extent.to(Scalar::I64) : stride * extent.to(Scalar::I64);
  }
  return access(op, tensor, data, place, token);
}

Value* Tensors::by_offsets(Op op, const Input& tensor, Term data, Term offsets, Term mask, Value*& token) {
  return access(op, tensor, data, {offsets.to(Scalar::I64).value(), mask.value()}, token);
}

}  // namespace lanework::tile
