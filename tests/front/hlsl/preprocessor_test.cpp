#include "front/hlsl/preprocessor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <fstream>
#include <ranges>

#include "lanework/error.h"
#include "support/scratch_folder.h"

namespace lanework::hlsl {
namespace {

/// The tokens with a blank between each two, or the error.
std::string expand(std::string text, const PreprocessorOptions& options = {}) try {
  const Preprocessed result = preprocess("k.hlsl", std::move(text), options);
  std::string joined;
  for (const Token& token : result.variants[0].tokens)
    joined.append(joined.empty() || token.text.empty() ? "" : " ").append(token.text);
  return joined;
} catch (const Error& error) {
  return error.what();
}

std::string headline(std::string text, const PreprocessorOptions& options = {}) {
  const std::string message = expand(std::move(text), options);
  return message.substr(0, message.find('\n'));
}

/// An error at the token `here`, as a later stage would report it.
std::string blame(std::string text, const PreprocessorOptions& options = {}) {
  const Preprocessed result = preprocess("k.hlsl", std::move(text), options);
  const auto token = std::ranges::find(result.variants[0].tokens, "here", &Token::text);
  return render({.span = token->span, .message = "no"}, *result.source);
}

std::string repeat(std::string_view text, size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

TEST(Lexer, TakesTheLongestPunctuation) {
  EXPECT_EQ(expand("a>>=b<<c+++d::e!=f&&g"), "a >>= b << c ++ + d :: e != f && g");
}

TEST(Lexer, KeepsSwizzlesApartFromNumbers) {
  EXPECT_EQ(expand("1.xx 1.0f.xxx 1..rr 0x10.xx 2u.xx"), "1 . xx 1.0f . xxx 1. . rr 0x10 . xx 2u . xx");
  EXPECT_EQ(expand("1.f .5h 1.e-3 0x1.8p+3f 0xe+1 1.#INF"), "1.f .5h 1.e-3 0x1.8p+3f 0xe + 1 1.#INF");
}

TEST(Lexer, JoinsContinuedLinesAnywhere) {
  EXPECT_EQ(expand("fl\\\noat a +\\ \r\n= 1; // and \\\n this\n/\\\n* that */ __LINE__"), "float a += 1 ; 6");
}

TEST(Lexer, AllowsAnyBytesInComments) {
  EXPECT_EQ(expand("// \xa9 1999 \u2028 x\f y\n/* it's /* */ a __LINE__"), "a 2");
  EXPECT_EQ(headline("a \xa9"), "k.hlsl:1:3: error: the source is not valid UTF-8");
}

TEST(Macros, AreRescannedButNeverWithinThemselves) {
  EXPECT_EQ(expand("#define a a b\n#define b a c\na"), "a a c");
  EXPECT_EQ(expand("#define f(x) x * g\n#define g(x) f(x)\nf(2)(9)"), "2 * 9 * g");
  EXPECT_EQ(expand("#define id(x) x\n#define s id(s) + 1\nid(id(s))"), "s + 1");
  EXPECT_EQ(expand("#define open(x) x\n#define m open(m\nm)"), "m");
}

TEST(Macros, TakeArgumentsOnlyBeforeAParenthesis) {
  EXPECT_EQ(expand("#define f(x) [x]\n#define g (x)\nf + f\n((1, 2)) g f() f"),
            "f + [ ( 1 , 2 ) ] ( x ) [ ] f");
  EXPECT_EQ(expand("#define f(x) x\nf(\n#ifdef f\n1\n#undef f\n#else\n2\n#endif\n) f(3)"), "1 f ( 3 )");
}

TEST(Macros, PasteWithoutExpanding) {
  const std::string macros = "#define N 4\n#define cat(a, b, c) a ## b ## c\n#define xcat(a, b) cat(a, b,)\n";
  EXPECT_EQ(expand(macros + "cat(float, N,) xcat(float, N) cat(,,) x cat(,,y) cat(1 2,, 3 4) cat(<,<,=)"),
            "floatN float4 x y 1 23 4 <<=");
  EXPECT_EQ(expand(macros + "cat(N,,) cat(x,c,at)(1, f)"), "4 1f");
}

TEST(Macros, Quote) {
  EXPECT_EQ(expand("#define N 4\n#define q(x) #x\n#define xq(x) q(x)\nq( N  +\n\"a\\n\" ) xq(-N) q()"),
            R"("N + \"a\\n\"" "-4" "")");
}

TEST(Macros, MayBeVariadic) {
  EXPECT_EQ(expand("#define f(a, ...) a(__VA_ARGS__)\nf(g) f(g, 1, (2, 3))"), "g ( ) g ( 1 , ( 2 , 3 ) )");
  EXPECT_EQ(expand("#define f(a, ...) g(a, ## __VA_ARGS__)\nf(1) f(1, 2)"), "g ( 1 ) g ( 1 , 2 )");
}

TEST(Macros, ComeFromTheCallerAndTheCompiler) {
  EXPECT_EQ(expand("N twice(3) __SHADER_TARGET_MAJOR __HLSL_VERSION __FILE__ __COUNTER__ __COUNTER__",
                   {.defines = {{"N", "1 + 2"}, {"twice(x)", "2 * x"}, {"__HLSL_VERSION", "2018"}}}),
            "1 + 2 2 * 3 6 2018 \"k.hlsl\" 0 1");
  EXPECT_EQ(expand("", {.defines = {{"2x", ""}}}), "cannot define '2x': it is not a name");
  EXPECT_EQ(expand("", {.defines = {{"x", "1\n2"}}}), "cannot define 'x': its value must be one line");
}

TEST(Macros, WarnOnlyOfANewMeaning) {
  const Preprocessed result =
      preprocess("k.hlsl", "#define A 1\n#define B 2", {.defines = {{"A", "1"}, {"B", "1"}}});
  ASSERT_EQ(result.warnings.size(), 1);
  EXPECT_EQ(render(result.warnings[0], *result.source),
            R"(k.hlsl:2:9: warning: this gives the macro 'B' a new meaning
    2 | #define B 2
      |         ^
<definitions>:2:9: note: it was defined here
    2 | #define B 1
      |         ^)");
}

TEST(Conditions, FollowTheArithmeticOfC) {
  for (const char* truth : {"1 + 2 * 3 == 7",
                            "-7 / 2 == -3 && -7 % 2 == -1",
                            "-1 > 0u",
                            "-1 < 0",
                            "(1 ? -1 : 0u) > 0",
                            "010 == 8",
                            "0xffffffffffffffff == -1",
                            "1 << 40 > 1",
                            "-8 >> 1 == -4",
                            "(6 & 3 | 8 ^ 1) == 11",
                            "!unknown && true",
                            "1 || 1 / 0",
                            "!(0 && 1 % 0)",
                            "0 ? 1 / 0 : 1",
                            "defined A && defined(A) && !defined B",
                            "HAS_A",
                            "A == 2",
                            "'a' == 97",
                            "~0 == -1",
                            "(-0x7fffffffffffffff - 1) / -1 < 0",
                            "2 >= 2 && 2 <= 2 && 1 != 2"}) {
    EXPECT_EQ(
        expand(fmt::format("#define A 2\n#define HAS_A defined(A)\n#if {}\ny\n#else\nn\n#endif", truth)), "y")
        << truth;
  }
}

TEST(Conditions, SkipAllButTheirOwnNesting) {
  EXPECT_EQ(
      expand(
          "#if 0\ndon't @\n#bad\n#if 1 / 0\n#else\nx\n#endif\n#elif 1\na\n#elif 1 / 0\nb\n#else\nc\n#endif"),
      "a");
}

TEST(Pragmas, SetThePackingOrderFromThereOn) {
  const Preprocessed result = preprocess(
      "k.hlsl",
      "#pragma kernel main\na\n#pragma pack_matrix(row_major)\nb _Pragma(\"pack_matrix(column_major)\") c");
  ASSERT_EQ(result.variants[0].tokens.size(), 4);
  EXPECT_EQ(result.variants[0].tokens[0].packs_row_major, std::nullopt);
  EXPECT_EQ(result.variants[0].tokens[1].packs_row_major, true);
  EXPECT_EQ(result.variants[0].tokens[2].packs_row_major, false);
}

TEST(Includes, AreFoundBesideTheIncluderAndThenAtTheTop) {
  const PreprocessorOptions options{
      .includes = {{"lib/a.h", "#include \"b.h\"\n#include <c.h>\n#include \"../b.h\""},
                   {"lib/b.h", "inner"},
                   {"b.h", "outer"},
                   {"c.h", "__FILE__"}}};
  EXPECT_EQ(expand("#include \"lib\\a.h\"\n#define H <b.h>\n#include H\nend", options),
            "inner \"c.h\" outer outer end");
}

TEST(Includes, AreSearchedForInFoldersAndInAnyCase) {
  const test::ScratchFolder folder;
  for (const char* path : {"own/a.h", "one/a.h", "one/Lib/B.h", "two/c.h", "two/C.H", "two/lib/b.h"}) {
    std::filesystem::create_directories((folder.path() / path).parent_path());
    std::ofstream(folder.path() / path) << '"' << path << '"';
  }
  const PreprocessorOptions options{.folder = folder.path() / "own",
                                    .search_folders = {folder.path() / "one", folder.path() / "two"}};
  const auto include = [&](std::string_view path) {
    return headline(fmt::format("#include <{}>", path), options);
  };
  EXPECT_EQ(include("a.h"), "\"own/a.h\"");
  EXPECT_EQ(include("A.H"), "\"own/a.h\"");
  EXPECT_EQ(include("LIB\\b.h"), "\"one/Lib/B.h\"");
  EXPECT_EQ(include("lib/b.h"), "\"two/lib/b.h\"") << "an exact match comes first";
  EXPECT_EQ(include("c.h"), "\"two/c.h\"");
  for (const char* part : {"error: ", "two/c.h", "two/C.H"})
    EXPECT_NE(include("C.h").find(part), std::string::npos) << include("C.h");
}

TEST(Unity, GivesEachKernelItsMacros) {
  const Preprocessed result = preprocess(
      "k.compute",
      "#pragma kernel a N=1 FAST\n#pragma kernel b\n#pragma multi_compile LOW HIGH\n#include \"c.hlsl\"\n"
      "N FAST LOW half2 SHADER_STAGE_COMPUTE",
      {.includes = {{"c.hlsl", "#pragma kernel c\n#pragma kernel d N = 4"}}});
  std::vector<std::string> variants;
  for (const auto& [kernels, tokens] : result.variants) {
    variants.push_back(fmt::format("{}: {}", fmt::join(kernels, " "),
                                   fmt::join(tokens | std::views::transform(&Token::text), " ")));
  }
  EXPECT_EQ(variants, (std::vector<std::string>{"a: 1 1 1 float2 1 ", "b c: N FAST 1 float2 1 ",
                                                "d: 4 FAST 1 float2 1 "}));
}

TEST(Unity, ReportsAFaultThatItMeetsAmongThePragmas) {
  EXPECT_EQ(headline("#include \"c.h\"", {.includes = {{"c.h", "\n#pragma kernel a N=1 f(x)"}}}),
            "c.h:2:23: error: expected MACRO or MACRO=VALUE, found '('");
  EXPECT_NE(headline("#pragma kernel a\n/*").find(":2:1: error: "), std::string::npos);
}

TEST(Includes, AreSkippedOnlyWhenGuarded) {
  const std::string twice = "#include \"a.h\"\n#include \"./a.h\"\n";
  EXPECT_EQ(expand(twice, {.includes = {{"a.h", "#pragma once\na"}}}), "a");
  EXPECT_EQ(expand(twice + "#undef A\n" + twice, {.includes = {{"a.h", "#ifndef A\n#define A\na\n#endif"}}}),
            "a a");
  EXPECT_EQ(expand(twice, {.includes = {{"a.h", "#ifndef A\n#define A\na\n#else\nb\n#endif"}}}), "a b");
  EXPECT_EQ(expand(twice, {.includes = {{"a.h", "#ifndef A\n#define A\n#endif\nb"}}}), "b b");
  const std::string large = "#ifndef A\n#define A\na\n#endif //" + std::string(1 << 20, '.');
  EXPECT_EQ(expand(repeat(twice, 20), {.includes = {{"a.h", large}}}), "a");
}

TEST(Includes, NeedAFolder) {
  EXPECT_EQ(expand("#include \"" __FILE__ "\"").find("error: cannot find"), strlen("k.hlsl:1:1: "));
  EXPECT_EQ(expand("#include \"a.h\""), R"(k.hlsl:1:1: error: cannot find 'a.h'
    1 | #include "a.h"
      | ^~~~~~~~~~~~~~
note: source that is given as text includes no file unless the caller names a folder)");
}

TEST(Places, AreToldThroughMacrosAndIncludes) {
  const PreprocessorOptions options{
      .includes = {{"a.h", "\n#include \"b.h\""},
                   {"b.h", "#define IN here\n#define OUT(x) x + IN\ny = OUT(1);"}}};
  EXPECT_EQ(blame("\r\n\r\n#include \"a.h\"\r", options), R"(b.h:3:5: error: no
    3 | y = OUT(1);
      |     ^~~~~~
b.h:2:9: note: in the expansion of this macro
    2 | #define OUT(x) x + IN
      |         ^~~
note: included from a.h:2
note: included from k.hlsl:3)");
  EXPECT_EQ(blame("#define F(x) x\nF(1 +\n  here)"),
            "k.hlsl:3:3: error: no\n    3 |   here)\n      |   ^~~~");
}

TEST(Places, FollowLineDirectives) {
  EXPECT_EQ(blame("#line 40 \"a.slang\"\n\n#line 7\n\nhere"),
            "a.slang:8:1: error: no\n    8 | here\n      | ^~~~");
  EXPECT_EQ(expand("# 12 \"b\" 1\r\n__LINE__ __FILE__\n#line 3"), "12 \"b\"");
}

TEST(Faults, AreNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"/* a", "1:1: error: this comment is never closed"},
      {"a \"b", "1:3: error: this quotation is never closed"},
      {"a @", "1:3: error: unexpected '@'"},
      {"a #if", "1:3: error: unexpected '#'; a directive must start its line"},
      {"#defien A", "1:1: error: unknown directive 'defien'; did you mean 'define'?"},
      {"#define", "1:8: error: expected the name of a macro, found the end of the line"},
      {"#define f(a b)", "1:13: error: expected ',' or ')', found 'b'"},
      {"#define f(a,)", "1:13: error: expected the name of a parameter, found ')'"},
      {"#define f(a, a)", "1:14: error: the macro has two parameters called 'a'"},
      {"#define f(a) #b", "1:15: error: expected a parameter of the macro after '#', found 'b'"},
      {"#define f a ##", "1:13: error: '##' needs a token on each side"},
      {"#define f(a) a ## +\nf(1)", "2:1: error: '##' cannot make one token of '1' and '+'"},
      {"#define f(a)\nf(1, 2)", "2:1: error: the macro 'f' takes 1 argument, not 2"},
      {"#define f(a)\nf(1", "2:1: error: the arguments of the macro 'f' are never closed"},
      {"#ifdef A", "1:1: error: this '#ifdef' has no '#endif'"},
      {"#endif", "1:1: error: this '#endif' has no '#if'"},
      {"#if 1\n#else\n#elif 1", "3:1: error: '#elif' cannot follow '#else'"},
      {"#if", "1:4: error: expected an integer expression, found the end of the line"},
      {"#if 1 = 1", "1:7: error: expected an operator, found '='"},
      {"#if 1.5", "1:5: error: '#if' takes integers of up to 64 bits, and '1.5' is not one"},
      {"#if 1 / 0", "1:7: error: the condition divides by zero"},
      {"#if F(1)", "1:5: error: 'F' is not a macro that takes arguments"},
      {"#include a.h", "1:1: error: expected \"FILE\" or <FILE> after '#include'"},
      {"#line x", "1:7: error: expected a line number, found 'x'"},
      {"#pragma pack_matrix(rows)",
       "1:9: error: expected 'pack_matrix(row_major)' or 'pack_matrix(column_major)'"},
      {"#error N isn't set", "1:1: error: #error N isn't set"},
  };
  for (const auto& [text, message] : cases) EXPECT_EQ(headline(text), std::string("k.hlsl:") + message);
}

TEST(Limits, StopAnIncludeCycle) {
  const std::string message = expand("#include \"a.h\"", {.includes = {{"a.h", "#include \"a.h\""}}});
  EXPECT_TRUE(message.starts_with("a.h:1:1: error: includes are nested deeper than the limit of 256"))
      << message;
  EXPECT_TRUE(message.ends_with("'a.h' includes itself; '#pragma once' at its top would end the cycle"));
}

TEST(Limits, StopIncludesThatMultiply) {
  PreprocessorOptions options{.includes = {{"40", ""}, {"large", std::string(9 << 20, ' ')}}};
  for (int i = 0; i < 40; ++i)
    options.includes[std::to_string(i)] = repeat(fmt::format("#include <{}>\n", i + 1), 2);
  EXPECT_TRUE(
      headline("#include <0>", options).ends_with("files are included more than the limit of 10000 times"));
  EXPECT_EQ(headline(repeat("#include <large>\n", 2), options),
            "k.hlsl:2:1: error: with what it includes, the source is larger than the limit of 16 MiB");
}

TEST(Limits, StopMacrosThatExplode) {
  std::string doubling = "#define m0\n";
  for (int i = 0; i < 60; ++i) doubling += fmt::format("#define m{} m{} m{}\n", i + 1, i, i);
  const std::string nest = repeat("f(", 60) + "a" + repeat(")", 60);
  for (const std::string& text :
       {doubling + "m60", "#define f(x) x x\n" + nest, "#define g(x) x ## x\n#define f(x) g(x)\n" + nest}) {
    EXPECT_TRUE(headline(text).ends_with("error: macros expand to more than the limit of 16 MiB"));
  }
}

TEST(Limits, StopDeepNestingButNotLongChains) {
  EXPECT_TRUE(headline("#define f(x) x\n" + repeat("f(", 300) + repeat(")", 300))
                  .ends_with("macros are nested deeper than the limit of 256"));
  for (const char* opening : {"(", "!", "1 ? "})
    EXPECT_TRUE(headline("#if " + repeat(opening, 100'000)).ends_with("nested deeper than the limit of 256"));
  std::string chain = "#define m0 a\n";
  for (int i = 0; i < 50'000; ++i) chain += fmt::format("#define m{} m{}\n", i + 1, i);
  EXPECT_EQ(expand(chain + "#if 1" + repeat(" + 1", 50'000) + "\nm50000\n#endif"), "a");
}

}  // namespace
}  // namespace lanework::hlsl
