#include "back/text/namer.h"

#include <gtest/gtest.h>

#include <random>
#include <regex>
#include <set>

namespace lanework::text {
namespace {

bool is_keyword(std::string_view name) { return name == "int"; }

TEST(Namer, KeepsNamesThatAreFree) {
  Namer namer(is_keyword);
  EXPECT_EQ(namer.fresh("row"), "row");
  EXPECT_EQ(namer.fresh("mm_Asub"), "mm_Asub");
  EXPECT_EQ(namer.fresh(""), "v1");
}

TEST(Namer, NumbersThoseThatAreTaken) {
  Namer namer(is_keyword);
  EXPECT_EQ(namer.fresh("int"), "int_1");
  EXPECT_EQ(namer.fresh("x_1"), "x_1");
  EXPECT_EQ(namer.fresh("x"), "x");
  EXPECT_EQ(namer.fresh("x"), "x_2");
  EXPECT_EQ(namer.fresh("x_2"), "x_2_1");
}

TEST(Namer, AnyHintsGiveDistinctPortableNames) {
  const std::vector<std::string> pieces{"int", "v", "_", "1", "2", "é", "."};
  const std::regex portable("[A-Za-z](_?[A-Za-z0-9])*");
  std::mt19937 random(1);
  Namer namer(is_keyword);
  std::set<std::string> seen{"int"};
  for (int i = 0; i < 2000; ++i) {
    std::string hint;
    for (auto count = random() % 5; count > 0; --count) hint += pieces[random() % pieces.size()];
    const std::string name = namer.fresh(hint);
    EXPECT_TRUE(std::regex_match(name, portable)) << name;
    EXPECT_TRUE(seen.insert(name).second) << name;
  }
}

}  // namespace
}  // namespace lanework::text
