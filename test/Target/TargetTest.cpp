//===- TargetTest.cpp - The table of targets ------------------------------===//

#include "smem/Target/Target.h"

#include <gtest/gtest.h>

using namespace smem;

TEST(Target, LooksUpNamesWithFeatureSuffixes) {
  for (const Target &target : getTargets())
    EXPECT_EQ(lookupTarget(target.name), &target);
  EXPECT_EQ(lookupTarget("sm_90a")->name, "sm_90");
  EXPECT_EQ(lookupTarget("sm_100f")->name, "sm_100");
  EXPECT_EQ(lookupTarget("gfx90a:sramecc+:xnack-")->name, "gfx90a");
  EXPECT_EQ(lookupTarget("gfx1250-strict")->name, "gfx1250");
  for (const char *name : {"", "sm_", "sm_8", "sm_800", "sm_90x", "SM_80",
                           "gfx90", "gfx942a", "gfx942:"})
    EXPECT_EQ(lookupTarget(name), nullptr) << name;
}

TEST(Target, HasTheStaticLimitOfItsVendor) {
  for (const Target &target : getTargets())
    EXPECT_EQ(target.staticBytesPerBlock,
              target.vendor == Vendor::Nvidia ? 49152 : target.bytesPerBlock);
  EXPECT_EQ(lookupTarget("sm_80")->bytesPerBlock, 163 * 1024);
  EXPECT_EQ(lookupTarget("sm_90")->bytesPerBlock, 227 * 1024);
  EXPECT_EQ(lookupTarget("gfx1100")->bytesPerBlock, 64 * 1024);
}

TEST(Target, RoundsToAGranuleThatIsNoPowerOfTwo) {
  const Target &target = *lookupTarget("gfx950");
  EXPECT_EQ(getResidentBlocks(target, 53760), 3);
  EXPECT_EQ(getResidentBlocks(target, 53761), 2);
}

TEST(Target, LimitsAmdBlocksByThreadsAndRegisters) {
  const Target &cdna = *lookupTarget("gfx942");
  EXPECT_EQ(getResidentBlocks(cdna, 0, {257}), 6);
  EXPECT_EQ(getResidentBlocks(cdna, 0, {256, 128}), 4);
  EXPECT_EQ(getResidentBlocks(cdna, 0, {256, 129}), 3);
  EXPECT_EQ(getResidentBlocks(cdna, 0, {std::nullopt, 512}), 4);
  const Target &rdna = *lookupTarget("gfx1100");
  EXPECT_EQ(getResidentBlocks(rdna, 0, {128, 96}), 16);
  EXPECT_EQ(getResidentBlocks(rdna, 0, {128, 97}), 12);
}

TEST(Target, GivesNoAmdBarrierToABlockOfOneWave) {
  for (const char *name : {"gfx90a", "gfx942", "gfx950"}) {
    const Target &cdna = *lookupTarget(name);
    EXPECT_EQ(getResidentBlocks(cdna, 2048, {64}), 32) << name;
    EXPECT_EQ(getResidentBlocks(cdna, 2048, {65}), 16) << name;
    EXPECT_EQ(getResidentBlocks(cdna, 0), 32) << name;
  }
  EXPECT_EQ(getResidentBlocks(*lookupTarget("gfx942"), 2049, {64}), 25);
  EXPECT_EQ(getResidentBlocks(*lookupTarget("gfx1100"), 2048, {32}), 64);
  EXPECT_EQ(getResidentBlocks(*lookupTarget("gfx1100"), 2048, {33}), 32);
  EXPECT_EQ(getResidentBlocks(*lookupTarget("sm_86"), 0, {32}), 16);
}

TEST(Target, HoldsNoBlockThatCannotLaunch) {
  for (const Target &target : getTargets()) {
    EXPECT_GE(getResidentBlocks(target, target.bytesPerBlock), 1);
    for (int64_t bytes : {int64_t{-1}, target.bytesPerBlock + 1, INT64_MAX})
      EXPECT_EQ(getResidentBlocks(target, bytes), 0);
    for (int64_t threads : {int64_t{0}, int64_t{1025}, INT64_MAX})
      EXPECT_EQ(getResidentBlocks(target, 0, {threads}), 0);
    for (int64_t registers :
         {int64_t{-1}, target.registers.maxPerThread + 1, INT64_MAX})
      EXPECT_EQ(getResidentBlocks(target, 0, {32, registers}), 0);
  }
}

TEST(Target, MaxBytesIsTheLastSizeThatKeepsTheBlocks) {
  for (const Target &target : getTargets()) {
    for (int64_t blocks = 1; blocks <= target.blocksPerProcessor; ++blocks) {
      int64_t bytes = getMaxBytes(target, blocks);
      EXPECT_GE(getResidentBlocks(target, bytes), blocks) << target.name;
      EXPECT_LT(getResidentBlocks(target, bytes + 1), blocks) << target.name;
    }
    EXPECT_EQ(getMaxBytes(target, 0), target.bytesPerBlock);
  }
  EXPECT_LT(getMaxBytes(*lookupTarget("sm_80"), 165), 0);
}

TEST(Target, ColumnsOfTensorMemoryLimitTheBlocks) {
  const Target &target = *lookupTarget("sm_100");
  auto getBlocks = [&](int64_t bytes, int64_t columns) {
    return getResidentBlocks(target, bytes, {128, std::nullopt, columns});
  };
  EXPECT_EQ(getBlocks(1024, 128), 4);
  EXPECT_EQ(getBlocks(100'000, 128), 2);
  EXPECT_EQ(getBlocks(1024, 544), 0);
}
