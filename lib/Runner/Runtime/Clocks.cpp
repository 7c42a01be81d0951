//===- Clocks.cpp - Which accesses barriers have ordered ------------------===//

#include "Runtime/Clocks.h"

#include <algorithm>

using namespace smem::runner;

static void raise(Clocks::Knowledge &knowledge, size_t thread, uint32_t time) {
  if (knowledge.size() <= thread)
    knowledge.resize(thread + 1);
  knowledge[thread] = std::max(knowledge[thread], time);
}

static void merge(Clocks::Knowledge &knowledge, const Clocks::Knowledge &more) {
  for (size_t thread = more.size(); thread-- > 0;)
    raise(knowledge, thread, more[thread]);
}

Clocks::Clocks(uint32_t threads)
    : times(threads, 1), known(threads, std::make_shared<Knowledge>()) {}

uint32_t Clocks::addAgent() {
  times.push_back(1);
  known.push_back(std::make_shared<Knowledge>());
  return times.size() - 1;
}

void Clocks::arrive(uint32_t thread, Pool &pool) {
  if (pool.lastMerged != known[thread]) {
    pool.lastMerged = known[thread];
    merge(pool.knowledge, *known[thread]);
  }
  raise(pool.knowledge, thread, times[thread]++);
}

void Clocks::observe(uint32_t thread, const Knowledge &pool) {
  auto knowledge = std::make_shared<Knowledge>(*known[thread]);
  merge(*knowledge, pool);
  known[thread] = std::move(knowledge);
}
