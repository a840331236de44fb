#include "front/hlsl/unity.h"

#include <algorithm>
#include <set>

#include "base/diagnostic.h"
#include "front/hlsl/types.h"

namespace lanework::hlsl {
namespace {

/// The rest of a line, as words that blanks part. `A = 1` is one word.
std::vector<std::string> words_of(Lexer& line) {
  std::vector<std::string> words;
  for (Lexeme token; !(token = line.next_on_line()).is_end();) {
    if (token.text == ";") continue;
    const bool starts_word =
        words.empty() || (token.follows_blank && token.text != "=" && !words.back().ends_with('='));
    if (starts_word) words.emplace_back();
    const bool is_value = token.text == "=" || words.back().find('=') != std::string::npos;
    if (token.is_stray || (starts_word ? !token.is_name() : !is_value))
      throw CompileError(token.span, "expected MACRO or MACRO=VALUE, found " + describe(token));
    words.back() += token.text;
  }
  return words;
}

struct Pragma {
  std::string_view kernel;  ///< Empty for a `multi_compile`.
  std::vector<std::string> words;
};

void read_pragmas(PlacedText file, Spellings& spellings, std::vector<Pragma>& pragmas) {
  if (file.text.find("kernel") == std::string_view::npos) return;
  Lexer lexer(file.text, file.begin, spellings);
  for (Lexeme token; !(token = lexer.next()).is_end();) {
    if (!token.starts_line || token.text != "#" || lexer.next_on_line().text != "pragma") continue;
    const std::string_view word = lexer.next_on_line().text;
    const std::string_view kernel = word == "kernel" ? lexer.next_on_line().text : "";
    if (!kernel.empty() || word.starts_with("multi_compile")) pragmas.push_back({kernel, words_of(lexer)});
  }
}

Defines defines_in(const std::vector<std::string>& words) {
  Defines defines;
  for (const std::string& word : words) {
    const size_t sign = word.find('=');
    defines[word.substr(0, sign)] = sign == std::string::npos ? "1" : word.substr(sign + 1);
  }
  return defines;
}

}  // namespace

std::vector<KernelGroup> kernel_groups(const std::vector<PlacedText>& files, const Defines& given,
                                       Spellings& spellings) {
  std::vector<Pragma> pragmas;
  for (const PlacedText file : files) read_pragmas(file, spellings, pragmas);
  std::vector<KernelGroup> groups;
  std::map<Defines, size_t> numbers;
  std::set<std::string_view> named;
  Defines common = given;
  for (const auto& [kernel, words] : pragmas) {
    if (kernel.empty()) {
      const bool is_chosen =
          std::ranges::any_of(words, [&](const auto& word) { return given.contains(word); });
      if (!is_chosen && !words.empty() && words[0].find_first_not_of('_') != std::string::npos)
        common.merge(defines_in({words[0]}));
    } else if (named.insert(kernel).second) {
      const auto [known, is_new] = numbers.try_emplace(defines_in(words), groups.size());
      if (is_new) groups.push_back({known->first});
      groups[known->second].kernels.push_back(kernel);
    }
  }
  if (groups.empty()) return {{given}};
  for (KernelGroup& group : groups) group.defines.insert(common.begin(), common.end());
  return groups;
}

Defines unity_macros() {
  Defines macros{{"SHADER_API_D3D11", "1"}, {"SHADER_API_DESKTOP", "1"},  {"SHADER_STAGE_COMPUTE", "1"},
                 {"SHADER_TARGET", "50"},   {"UNITY_COMPILER_HLSL", "1"}, {"UNITY_VERSION", "60000000"}};
  for (uint32_t rows = 0; rows <= 4; ++rows) {
    for (uint32_t columns = rows == 0 ? 0 : 1; columns <= 4; ++columns) {
      for (const std::string_view name : {"half", "fixed"})
        macros[spell(name, {rows, columns})] = spell("float", {rows, columns});
    }
  }
  return macros;
}

}  // namespace lanework::hlsl
