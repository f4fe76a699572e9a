#include "tb/os/fingerprint.h"

#include <gtest/gtest.h>

namespace systole {
namespace {

TEST(Fingerprint, DependsOnWhereThePartsEnd) {
  EXPECT_NE(Fingerprint().add("ab").add("c").hex(), Fingerprint().add("a").add("bc").hex());
}

}  // namespace
}  // namespace systole
