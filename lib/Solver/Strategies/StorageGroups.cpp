//===- StorageGroups.cpp - Hand whole blocks from buffer to buffer --------===//
//
// The method of PyTorch's Static Runtime. In the order of their starts, buffers
// join the group that became free last, or else found one. Each group gets a
// block as large as its largest member, so sizes do not affect who shares.
//
//===----------------------------------------------------------------------===//

#include "Greedy/Fit.h"
#include "Strategy.h"

using namespace smem::solver;

namespace {
class Groups {
public:
  explicit Groups(const Instance &instance)
      : instance(instance), groupOf(instance.size(), kNone) {}

  void acquire(unsigned buffer) {
    for (unsigned other : instance.getListedConflicts(buffer))
      if (groupOf[other] != kNone)
        groups[groupOf[other]].barredFor = buffer;
    // A block is aligned for its strictest member, which must do for the rest.
    int64_t alignment = instance[buffer].alignment;
    auto found = std::find_if(free.rbegin(), free.rend(), [&](unsigned index) {
      const Group &group = groups[index];
      return group.barredFor != buffer && (group.alignment % alignment == 0 ||
                                           alignment % group.alignment == 0);
    });
    if (found == free.rend()) {
      groupOf[buffer] = groups.size();
      groups.emplace_back();
    } else {
      groupOf[buffer] = *found;
      free.erase(std::next(found).base());
    }
    Group &group = groups[groupOf[buffer]];
    group.size = std::max(group.size, instance[buffer].size);
    group.alignment = std::max(group.alignment, alignment);
  }

  void release(unsigned buffer) { free.push_back(groupOf[buffer]); }

  Offsets layOut() const {
    Stack stack(instance);
    Offsets blocks;
    for (const Group &group : groups)
      blocks.push_back(stack.push(group.size, group.alignment));
    Offsets offsets = instance.getInitialOffsets();
    for (unsigned i : instance.getMovable())
      offsets[i] = blocks[groupOf[i]];
    return offsets;
  }

private:
  static constexpr unsigned kNone = ~0U;

  struct Group {
    int64_t size = 0;
    int64_t alignment = 1;
    /// The last buffer that was found to conflict with a member.
    unsigned barredFor = kNone;
  };

  const Instance &instance;
  std::vector<Group> groups;
  std::vector<unsigned> groupOf;
  std::vector<unsigned> free;
};
} // namespace

void smem::solver::runStorageGroups(const Instance &instance, const Options &,
                                    Incumbent &best) {
  Groups groups(instance);
  for (const Event &event : instance.getEvents()) {
    const Buffer &buffer = instance[event.buffer];
    if (buffer.pinnedOffset)
      continue;
    if (event.isStart && event.interval == 0)
      groups.acquire(event.buffer);
    if (!event.isStart && event.interval + size_t{1} == buffer.lifetime.size())
      groups.release(event.buffer);
  }
  for (unsigned i : instance.getMovable()) {
    if (instance[i].lifetime.empty()) {
      groups.acquire(i);
      groups.release(i);
    }
  }
  best.offer(groups.layOut());
}
