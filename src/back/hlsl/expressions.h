#pragma once

#include <span>
#include <string>
#include <vector>

#include "back/hlsl/declarations.h"
#include "back/text/expressions.h"

namespace lanework::hlsl::back {

class Expressions final : public text::Expressions {
 public:
  Expressions(text::Names& names, Declarations& declarations)
      : text::Expressions(names), declarations_(declarations) {}

 private:
  std::string constant(const ir::Constant& constant) override { return declarations_.constant(constant); }
  Text operation(const text::Expr& expr) override;

  std::vector<Text> typed_operands_of(const text::Expr& expr);
  Text construct(const text::Expr& expr);
  Text cast(const ir::Type* type, const text::Expr& operand);
  Text bitcast(const text::Expr& expr);
  Text logic(const text::Expr& expr);
  Text conditional(const text::Expr& expr);
  Text on_buffer(const text::Expr& expr);
  Text on_texture(const text::Expr& expr);
  /// `rest` are the operands after the coordinates and the layer.
  Text sample(const text::Expr& expr, Text location, std::span<text::Expr* const> rest);

  Declarations& declarations_;
};

}  // namespace lanework::hlsl::back
