#include "sw/ir/view.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "sw/ir/builder.h"
#include "tests/support/errors.h"

namespace systole {
namespace {

using test::refuses;
using testing::ElementsAre;

Sizes addresses_of(const View& view) {
  Sizes addresses{view.offset};
  for (const Axis& axis : view.axes) {
    Sizes more;
    for (const uint64_t address : addresses) {
      for (uint64_t i = 0; i < axis.size; ++i) more.push_back(address + i * axis.stride);
    }
    addresses = more;
  }
  return addresses;
}

/// Any strides at all, so also ones that overlap or run diagonally.
View random_view(std::mt19937& random) {
  View view{.offset = random() % 3 == 0 ? random() % 7 : 0};
  for (size_t axes = random() % 4; axes > 0; --axes) {
    view.shape.push_back(1 + random() % 6);
    view.axes.push_back({view.shape.back(), Sizes{0, 1, 1, 2, 3, 4, 6, 12}[random() % 8]});
  }
  view.axes = merged(view.axes);
  return view;
}

TEST(View, ACompositionNamesTheSameElements) {
  std::mt19937 random(1);
  int composed = 0;
  for (int round = 0; round < 20000; ++round) {
    const View place = random_view(random);
    const View view = random_view(random);
    if (view.offset + view.span() > place.elements()) continue;
    const std::optional<View> both = compose(view, place);
    if (!both) continue;
    composed += view.elements() > 1 && place.axes.size() > 1 ? 1 : 0;
    Sizes wanted = addresses_of(view);
    for (uint64_t& address : wanted) address = addresses_of(place)[address];
    ASSERT_EQ(addresses_of(*both), wanted) << describe(view) << " of " << describe(place);
  }
  EXPECT_GT(composed, 500);
}

TEST(View, AnInverseUndoesATranspose) {
  const View transposed{0, 0, {{3, 1}, {5, 6}, {2, 3}}, {3, 5, 2}};
  ASSERT_TRUE(transposed.covers(30));
  EXPECT_EQ(compose(transposed, inverse(transposed)), whole_view(0, {3, 5, 2}));
  EXPECT_FALSE((View{0, 0, {{15, 0}, {2, 1}}, {30}}.covers(30)));
}

TEST(Builder, ViewsAddNoNodeUnlessTheyCutAcrossAnAxis) {
  GraphBuilder builder;
  const View x = builder.add({.shape = {2, 3}, .origin = Origin::input});
  const View flat = GraphBuilder::reshape(builder.transpose(x, {1, 0}), {6});
  EXPECT_THAT(addresses_of(builder.slice(flat, 0, 2, 4)), ElementsAre(1, 4, 2, 5));
  EXPECT_THAT(addresses_of(builder.broadcast(builder.slice(x, 1, 2, 1), {2, 2})),
              ElementsAre(2, 2, 5, 5));
  EXPECT_TRUE(builder.graph.nodes.empty());

  EXPECT_EQ(describe(builder.slice(flat, 0, 1, 4)), "t1[1 + 4x1] as 4");
  EXPECT_EQ(describe(builder.graph), ": t1[0 + 6x1] as 6 = copy(t0[0 + 3x1 + 2x3] as 6)\n");
}

TEST(Builder, RefusesSizesThatDisagree) {
  GraphBuilder builder;
  const View x = builder.add({.shape = {2, 3}, .origin = Origin::input});
  EXPECT_THAT([&] { builder.product(x, x); }, refuses("2 x 3 and 2 x 3"));
  EXPECT_THAT([&] { GraphBuilder::reshape(x, {4}); }, refuses("2 x 3 and 4"));
  EXPECT_THAT([&] { builder.slice(x, 1, 2, 2); }, refuses("past"));
  EXPECT_THAT([&] { builder.apply(Function::add, {x, builder.ramp(2)}); }, refuses("broadcast"));
  EXPECT_THAT([&] { builder.add({.shape = {1 << 30, 1 << 30}}); }, refuses("2^56"));
}

}  // namespace
}  // namespace systole
