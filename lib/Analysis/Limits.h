//===- Limits.h - The largest input that is analysed ------------*- C++ -*-===//

#ifndef SMEM_LIB_ANALYSIS_LIMITS_H
#define SMEM_LIB_ANALYSIS_LIMITS_H

#include <cstddef>
#include <cstdint>

namespace smem {

// Input beyond these is refused with an error. Most are for one function.

/// Regions within regions, and loops of blocks within loops.
inline constexpr unsigned kMaxNesting = 2048;
inline constexpr size_t kMaxBuffers = 100'000;
/// Pairs of a value and a buffer that it may refer to.
inline constexpr size_t kMaxAliases = size_t(1) << 22;
/// Pairs of a node and an alias with an access in flight there.
inline constexpr size_t kMaxInFlight = size_t(1) << 21;
/// Pairs of a callee and a buffer that a root places, in the whole module.
inline constexpr size_t kMaxPassedDown = size_t(1) << 17;

// Input beyond these gets a coarser plan, which is still safe.

/// Combinations of thread ids and iterations, for the address of one access.
inline constexpr int64_t kMaxPoints = int64_t(1) << 20;
/// The same, to find the parts that it reaches.
inline constexpr int64_t kMaxPartPoints = int64_t(1) << 16;
/// Points times operations, over all proofs of complete overwrites.
inline constexpr int64_t kMaxProofWork = int64_t(1) << 26;
/// Cases in one proof with Presburger sets.
inline constexpr size_t kMaxCases = 512;
/// Cases in all proofs about the edge tiles of a function.
inline constexpr int64_t kMaxEdgeCases = 8192;
/// Writes to one edge tile.
inline constexpr size_t kMaxEdgeWrites = 64;
/// Slots of a ring whose keys are followed.
inline constexpr int64_t kMaxSlots = 16;
/// Parts of one buffer, and accesses to a buffer that has parts.
inline constexpr int64_t kMaxParts = 32;
inline constexpr size_t kMaxDividedAccesses = 512;
/// Loops and branches around a write, through which an overwrite is followed.
inline constexpr unsigned kMaxWriteLevels = 8;
/// Calls within calls, through which an overwrite is followed.
inline constexpr unsigned kMaxOverwriteCalls = 8;
/// Pairs of buffers that interfere although their lifetimes do not intersect.
inline constexpr size_t kMaxConflicts = size_t(1) << 22;

// Input beyond these is judged more coarsely, and so may be refused.

/// Mbarriers whose waits are told apart. Any signal may end a wait on another.
inline constexpr size_t kMaxChannels = 64;

/// Phis in divergent code through which an old instance is followed.
inline constexpr size_t kMaxDivergentPhis = 64;

/// Proofs about run-time values, such as trip counts, cover those up to this.
inline constexpr int64_t kMaxSymbol = int64_t(1) << 28;

} // namespace smem

#endif // SMEM_LIB_ANALYSIS_LIMITS_H
