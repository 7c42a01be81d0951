//===- Banks.cpp - Count bank conflicts -----------------------------------===//

#include "Runtime/Banks.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

static constexpr uint64_t kBanks = 32;
static constexpr uint64_t kWordBytes = 4;
/// A wider access takes several instructions.
static constexpr uint64_t kMaxAccessBytes = 16;
/// Charged for each lane's part in a phase, until that is complete.
static constexpr uint64_t kBankRecordBytes = 16;

Banks::Banks(Monitor &monitor, ConflictCounts &counts)
    : monitor(monitor), counts(counts),
      threads(monitor.launch.getClusterThreads()) {}

void Banks::record(Actor actor, uint32_t path, uint64_t position) {
  uint64_t bytes =
      std::clamp<uint64_t>(llvm::PowerOf2Ceil(monitor.getPoint(actor).size),
                           kWordBytes, kMaxAccessBytes);
  uint32_t lanes = kBanks * kWordBytes / bytes;
  Thread &thread = threads[actor.thread];
  Key key{actor.point, path,
          actor.thread - monitor.getLocalId(actor.thread) % lanes,
          thread.barriers, thread.runs[{actor.point, path}]++};
  Phase &phase = open[key];
  phase.push_back(position);
  if (failed(monitor.spendBytes(actor, kBankRecordBytes)) ||
      phase.size() < lanes)
    return;
  count(actor.point, phase);
  monitor.refundBytes(lanes * kBankRecordBytes);
  open.erase(key);
}

void Banks::passBarrier(uint32_t thread) {
  ++threads[thread].barriers;
  threads[thread].runs.clear();
}

void Banks::count(uint32_t point, const Phase &phase) {
  uint64_t size = monitor.program.points[point].size;
  for (uint64_t done = 0; done < size; done += kMaxAccessBytes) {
    uint64_t end = std::min(size, done + kMaxAccessBytes);
    SmallVector<uint64_t, 2 * kBanks> words;
    for (uint64_t start : phase)
      llvm::append_range(words,
                         llvm::seq_inclusive((start + done) / kWordBytes,
                                             (start + end - 1) / kWordBytes));
    llvm::sort(words);
    words.erase(llvm::unique(words), words.end());
    std::array<uint64_t, kBanks> turns = {};
    for (uint64_t word : words)
      ++turns[word % kBanks];
    if (uint64_t most = *llvm::max_element(turns); most > 1)
      counts[point] += most - 1;
  }
}

void Banks::finish() {
  for (const auto &[key, phase] : open)
    count(std::get<0>(key), phase);
  open.clear();
}

uint64_t runner::reportConflicts(const Program &program,
                                 const ConflictCounts &counts) {
  llvm::MapVector<Location, uint64_t> places;
  for (auto [point, count] : counts)
    places[program.points[point].loc] += count;
  for (auto [loc, count] : places)
    emitRemark(loc) << count
                    << (count == 1 ? " bank conflict" : " bank conflicts");
  return llvm::sum_of(llvm::make_second_range(counts), uint64_t{0});
}
