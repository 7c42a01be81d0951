//===- Shuffles.cpp - A conversion within each warp -----------------------===//

#include "smem/Layout/Shuffles.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;
using namespace smem;

bool smem::staysInWarp(const TileLayout &from, const TileLayout &to) {
  return staysWithin(from.warps, to.warps) &&
         staysWithin(from.blocks, to.blocks);
}

Shuffles smem::planShuffles(const TileLayout &from, const TileLayout &to) {
  Shuffles plan;
  LinearMap holders = to.getHolders();
  plan.laneByHolder = from.lanes.locateAfter(holders);
  plan.sourceRegister = from.registers.locateAfter(to.registers);
  plan.laneByRegister = from.lanes.locateAfter(to.registers);
  plan.staysInThread = staysWithin(from.lanes, to.lanes);

  // A sender's bit that only tells copies apart is free to say which register
  // the receiver wants.
  uint32_t laneMask = from.lanes.getNumInputs() - 1;
  uint32_t wanted = holders.locate(from.registers.getMask());
  uint32_t free = from.lanes.getIgnoredInputs();
  LinearMap spare = LinearMap::fromMask(free & ~wanted);
  LinearMap crossing =
      LinearMap::fromMask(to.registers.locate(from.lanes.getMask()));
  for (uint32_t holderBit : LinearMap::fromMask(wanted)) {
    uint32_t sent = from.registers.locate(holders(holderBit));
    uint32_t &lane = plan.laneByHolder[countr_zero(holderBit)];
    if ((holderBit & laneMask) == 0) {
      plan.swapsBefore.push_back({sent, holderBit});
      continue;
    }
    if (holderBit & free) {
      lane = holderBit;
    } else if (!spare.empty()) {
      lane = spare.pop_back_val();
    } else if (!crossing.empty()) {
      uint32_t received = crossing.pop_back_val();
      lane = plan.laneByRegister(received);
      plan.sourceRegister[countr_zero(received)] = sent;
      plan.swapsAfter.push_back({received, holderBit});
    } else {
      plan.choices.push_back({sent, holderBit});
      continue;
    }
    plan.swapsBefore.push_back({sent, lane});
  }
  return plan;
}
