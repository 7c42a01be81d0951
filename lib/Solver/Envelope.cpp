//===- Envelope.cpp - A problem without windows or ties -------------------===//

#include "Envelope.h"

#include "Subproblem.h"

using namespace smem::solver;

static void addMember(Buffer &holder, std::vector<Window> &pieces,
                      const Buffer &member) {
  holder.size = std::max(holder.size, member.size);
  holder.alignment = getCommonMultiple(holder.alignment, member.alignment);
  if (member.pinnedOffset)
    holder.pinnedOffset = member.pinnedOffset;
  if (!holder.hint)
    holder.hint = member.hint;
  if (member.size == 0)
    return;
  for (Interval interval : member.lifetime)
    pieces.push_back({interval, {0, member.size}});
  pieces.insert(pieces.end(), member.windows.begin(), member.windows.end());
}

Envelope::Envelope(const Problem &original) {
  problem.capacity = original.capacity;
  DisjointSets ties = getTies(original);
  std::vector<std::vector<Window>> pieces;
  for (unsigned i = 0; i < original.buffers.size(); ++i) {
    unsigned leader = ties.find(i);
    holders.push_back(leader == i ? pieces.size() : holders[leader]);
    if (leader == i) {
      problem.buffers.emplace_back();
      pieces.emplace_back();
    }
    addMember(problem.buffers[holders[i]], pieces[holders[i]],
              original.buffers[i]);
  }

  bytes.resize(pieces.size());
  for (size_t i = 0; i < pieces.size(); ++i) {
    std::sort(pieces[i].begin(), pieces[i].end(),
              [](const Window &a, const Window &b) {
                return a.time.lower < b.time.lower;
              });
    for (const Window &piece : pieces[i]) {
      problem.buffers[i].lifetime.push_back(piece.time);
      bytes[i].push_back(piece.bytes);
    }
  }
  for (auto [a, b] : original.conflicts)
    if (original.buffers[a].size > 0 && original.buffers[b].size > 0)
      problem.conflicts.emplace_back(holders[a], holders[b]);
}
