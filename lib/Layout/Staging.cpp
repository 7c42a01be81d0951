//===- Staging.cpp - A conversion through shared memory -------------------===//
//
// A position has three parts. The lowest bits are *fixed*: they count the
// elements of the widest access, or of a bank's word. The next choose among the
// banks, and the rest the row. A phase has no conflict if its lanes, where they
// differ beyond the fixed bits, also differ in their banks.
//
//===----------------------------------------------------------------------===//

#include "smem/Layout/Staging.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace smem;

/// How many bits it takes to count accesses of `bits` in one row of banks.
static int getPhaseLog(unsigned bits) {
  return static_cast<int>(Log2_32(kBankRowBits / std::max(bits, kBankBits)));
}

uint32_t smem::getPhaseMask(const LinearMap &lanes, unsigned bits) {
  return lanes((uint32_t{1} << getPhaseLog(bits)) - 1);
}

/// Adds bits of `available` to `vector` until it has `bits`.
static void extend(LinearMap &vector, uint32_t available, unsigned elementBits,
                   unsigned bits) {
  for (uint32_t bit : LinearMap::fromMask(available & ~vector.getMask()))
    if (elementBits << vector.size() < bits)
      vector.push_back(bit);
}

/// Widens the accesses of one side by bits of `available`, as far as the other
/// side, whose phases have `otherPhase`, can still avoid conflicts.
static LinearMap widen(LinearMap vector, uint32_t available,
                       uint32_t otherPhase, unsigned elementBits) {
  for (uint32_t candidates : {available & otherPhase, available}) {
    for (uint32_t bit : LinearMap::fromMask(candidates & ~vector.getMask())) {
      unsigned bits = elementBits << (vector.size() + 1);
      if (bits <= kMaxAccessBits &&
          popcount(otherPhase & ~vector.getMask() & ~bit) <= getPhaseLog(bits))
        vector.push_back(bit);
    }
  }
  return vector;
}

/// Gives each bit of `staged` a position. Once the banks have run out, a bit of
/// the loads' phases also takes the bank of one that only stores have.
static LinearMap swizzle(LinearMap fixed, uint32_t staged, uint32_t storePhase,
                         uint32_t loadPhase, unsigned elementBits) {
  extend(fixed, staged, elementBits, kBankBits);
  uint32_t rest = staged & ~fixed.getMask();
  LinearMap positions(bit_width(staged), 0);
  unsigned next = 0;
  auto place = [&](uint32_t bit) -> uint32_t & {
    return positions[countr_zero(bit)] = uint32_t{1} << next++;
  };
  for (uint32_t bit : fixed)
    place(bit);
  for (uint32_t bit : LinearMap::fromMask(rest & storePhase))
    place(bit);
  LinearMap partners = LinearMap::fromMask(rest & storePhase & ~loadPhase);
  for (uint32_t bit : LinearMap::fromMask(rest & loadPhase & ~storePhase)) {
    bool isRow = elementBits << next >= kBankRowBits;
    uint32_t bank = isRow ? positions(partners.pop_back_val()) : 0;
    place(bit) ^= bank;
  }
  for (uint32_t bit : LinearMap::fromMask(rest & ~storePhase & ~loadPhase))
    place(bit);
  return positions;
}

Staging smem::planStaging(const TileLayout &from, const TileLayout &to,
                          unsigned elementBits, unsigned maxPasses) {
  Staging plan;
  plan.crossesBlocks = !staysWithin(from.blocks, to.blocks);
  uint32_t stored = from.registers.getMask();
  uint32_t loaded = to.registers.getMask();

  // Two threads must not write to one byte.
  unsigned bits = PowerOf2Ceil(elementBits);
  while (bits << from.registers.size() < 8)
    bits *= 2;
  plan.elementBits = bits;

  // Each register that both sides have could halve the scratch. It goes into
  // the accesses only if both keep it in their first word, or if neither side
  // can widen without it.
  LinearMap common;
  for (auto [ours, theirs] : zip(from.registers, to.registers))
    if (ours == theirs && bits << common.size() < kBankBits)
      common.push_back(ours);
    else
      break;
  int own = std::max(popcount(stored & ~loaded), popcount(loaded & ~stored));
  // Less than a row of banks is not worth a further pass.
  int others = popcount(from.getBlockMask() & ~(stored & loaded));
  unsigned wanted =
      std::max({kMaxAccessBits >> own, kBankRowBits >> others, 8U});
  extend(common, stored & loaded, bits,
         plan.crossesBlocks ? kMaxAccessBits
                            : std::min(wanted, kMaxAccessBits));
  uint32_t repeated =
      plan.crossesBlocks ? 0 : stored & loaded & ~common.getMask();
  while (1U << popcount(repeated) > maxPasses)
    repeated &= repeated - 1;
  plan.passes = LinearMap::fromMask(repeated);
  uint32_t staged = from.getBlockMask() & ~repeated;
  plan.bytes = (int64_t{bits} << popcount(staged)) / 8;

  auto getPhase = [&](const TileLayout &layout, const LinearMap &vector) {
    return getPhaseMask(layout.lanes, bits << vector.size()) & staged;
  };
  LinearMap bytes = common;
  extend(bytes, stored, bits, 8);
  LinearMap stores = widen(bytes, stored & staged, getPhase(to, common), bits);
  LinearMap loads =
      widen(common, loaded & staged, getPhase(from, common), bits);
  auto count = [&](const LinearMap &store, const LinearMap &load) {
    return (from.registers.getNumInputs() >> store.size()) +
           (to.registers.getNumInputs() >> load.size());
  };
  bool widensLoads =
      bytes == common && count(common, loads) < count(stores, common);
  plan.store.vector = widensLoads ? common : stores;
  plan.load.vector = widensLoads ? loads : common;

  plan.store.accesses =
      LinearMap::fromMask(stored & ~repeated & ~plan.store.vector.getMask());
  plan.load.accesses =
      LinearMap::fromMask(loaded & ~repeated & ~plan.load.vector.getMask());
  plan.positions = swizzle(widensLoads ? loads : stores, staged,
                           getPhase(from, plan.store.vector),
                           getPhase(to, plan.load.vector), bits);
  return plan;
}
