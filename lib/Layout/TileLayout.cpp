//===- TileLayout.cpp - Who holds each element of a tile ------------------===//

#include "smem/Layout/TileLayout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace smem;

static uint32_t takeLowest(uint32_t &mask) {
  uint32_t lowest = mask & -mask;
  mask ^= lowest;
  return lowest;
}

LinearMap LinearMap::fromMask(uint32_t mask) {
  LinearMap map;
  while (mask != 0)
    map.push_back(takeLowest(mask));
  return map;
}

uint32_t LinearMap::operator()(uint32_t input) const {
  uint32_t image = 0;
  for (auto [bit, column] : enumerate(*this))
    if (input >> bit & 1)
      image ^= column;
  return image;
}

LinearMap LinearMap::after(const LinearMap &inner) const {
  LinearMap composed;
  for (uint32_t column : inner)
    composed.push_back((*this)(column));
  return composed;
}

uint32_t LinearMap::getMask() const {
  return accumulate(*this, uint32_t{0}, std::bit_or<>());
}

uint32_t LinearMap::getIgnoredInputs() const {
  return (getNumInputs() - 1) & ~locate(getMask());
}

uint32_t LinearMap::locate(uint32_t image) const {
  uint32_t input = 0;
  for (auto [bit, column] : enumerate(*this))
    if ((column & image) != 0)
      input |= uint32_t{1} << bit;
  return input;
}

LinearMap LinearMap::locateAfter(const LinearMap &inner) const {
  LinearMap composed;
  for (uint32_t column : inner)
    composed.push_back(locate(column));
  return composed;
}

LinearMap TileLayout::getThreads() const {
  LinearMap threads = lanes;
  threads.append(warps);
  return threads;
}

LinearMap TileLayout::getHolders() const {
  LinearMap holders = getThreads();
  holders.append(blocks);
  return holders;
}

uint32_t TileLayout::getBlockMask() const {
  return registers.getMask() | lanes.getMask() | warps.getMask();
}

TileLayout TileLayout::without(uint32_t bits) const {
  TileLayout rest = *this;
  for (LinearMap *level :
       {&rest.registers, &rest.lanes, &rest.warps, &rest.blocks})
    for (uint32_t &column : *level)
      column &= ~bits;
  llvm::erase(rest.registers, 0U);
  return rest;
}

bool smem::staysWithin(const LinearMap &from, const LinearMap &to) {
  return equal(from, to,
               [](uint32_t had, uint32_t has) { return !had || had == has; });
}

uint32_t smem::getDimensionMask(ArrayRef<int64_t> shape, size_t dim) {
  return (shape[dim] - 1) * product_of(shape.drop_front(dim + 1));
}

LayoutBuilder::LayoutBuilder(ArrayRef<int64_t> shape) {
  for (size_t dim = 0; dim < shape.size(); ++dim)
    unused.push_back(getDimensionMask(shape, dim));
}

void LayoutBuilder::spread(LinearMap &level, size_t dim, int64_t count) {
  for (; count > 1; count /= 2)
    level.push_back(takeLowest(unused[dim]));
}

void LayoutBuilder::copy(LinearMap &level, int64_t count) {
  level.append(Log2_64(count), 0);
}

TileLayout LayoutBuilder::finish(ArrayRef<int64_t> order) {
  for (int64_t dim : order)
    layout.registers.append(LinearMap::fromMask(std::exchange(unused[dim], 0)));
  return layout;
}
