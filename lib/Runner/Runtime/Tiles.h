//===- Tiles.h - TMA and wgmma ----------------------------------*- C++ -*-===//

#ifndef SMEM_LIB_RUNNER_RUNTIME_TILES_H
#define SMEM_LIB_RUNNER_RUNTIME_TILES_H

#include "Runtime/MBarriers.h"

#include <map>

namespace smem::runner {

/// Gives these ops the meaning that the `nvgpu` dialect describes. Each
/// accesses its whole tile until its wait.
class Tiles {
public:
  Tiles(Monitor &monitor, Memory &memory, Shadow &shadow, Transfers &transfers,
        MBarriers &mbarriers);

  void pushDimension(int64_t extent, int64_t stride);
  void defineTensorMap(Actor actor, uint64_t map, Address start);

  void pushCoordinate(int32_t coordinate) { coordinates.push_back(coordinate); }
  void load(Actor actor, uint64_t map, Address target, Address mbarrier);
  void store(Actor actor, uint64_t map, Address source);

  uint64_t multiply(Actor actor, Address left, Address right,
                    uint64_t accumulator);
  void storeAccumulator(Actor actor, uint64_t accumulator, Address target,
                        uint64_t rowBytes);

private:
  using Bytes = SmallVector<char, 0>;

  /// What a tensor map describes.
  struct Tensor {
    Address start = 0;
    int64_t elementSize = 0;
    SmallVector<int64_t> shape;
    SmallVector<int64_t> strides;
  };

  /// Room for a tile that lies within bounds at `address`.
  FailureOr<Bytes> makeRoom(Actor actor, const Tile &tile, Address address);
  FailureOr<Bytes> readOperand(Actor actor, const Tile &tile, Address address);
  /// Visits each element of the box that lies within the tensor, with its place
  /// in the tile. It uses the coordinates up.
  LogicalResult forEachElement(Actor actor, uint64_t map,
                               function_ref<void(char *, int64_t)> visit);
  std::vector<float> getFragment(uint64_t accumulator, size_t size) const;

  Monitor &monitor;
  Memory &memory;
  Shadow &shadow;
  Transfers &transfers;
  MBarriers &mbarriers;
  Tensor nextTensor;
  std::map<uint64_t, Tensor> tensors;
  SmallVector<int64_t> coordinates;
  /// One thread's share of each accumulator.
  std::vector<std::vector<float>> fragments = {{}};
};

} // namespace smem::runner

#endif // SMEM_LIB_RUNNER_RUNTIME_TILES_H
