//===- LiveAliases.h - Backward liveness of aliases -------------*- C++ -*-===//
//
// A dense, backward analysis. Lattice: a set of aliases. Join: union.
// Transfer: the client's. Each adds the aliases that a step uses, and removes
// those that it defines. Binding a live phi is a use of its source.
//
//                          live before the op
//     %a = alloc           b
//     br ^next(%a)         a, b
//   ^next(%p):
//     load %p[%i]          p, b
//     load %b[%i]          b
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_VERIFY_LIVEALIASES_H
#define SMEM_LIB_VERIFY_LIVEALIASES_H

#include "Program.h"

namespace smem::verify {

class LiveAliases {
public:
  /// `getLiveBefore` takes a step, and what is live after it.
  LiveAliases(Program &program,
              function_ref<Set(const Step &, Set)> getLiveBefore)
      : sets(program.sets), liveIn(program.nodes.size()) {
    for (bool changed = true; std::exchange(changed, false);) {
      for (size_t index = program.nodes.size(); index-- > 0;) {
        Set live = getAfter(program.nodes[index]);
        for (const Step &step : llvm::reverse(program.nodes[index].steps))
          live = getLiveBefore(step, live);
        changed |= std::exchange(liveIn[index], live) != live;
      }
    }
  }

  Set getBefore(unsigned node) const { return liveIn[node]; }
  Set getAfter(const Program::Node &node) const {
    Set live = 0;
    for (unsigned successor : node.successors)
      live = sets.unite(live, liveIn[successor]);
    return live;
  }

private:
  Sets &sets;
  std::vector<Set> liveIn;
};

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_LIVEALIASES_H
