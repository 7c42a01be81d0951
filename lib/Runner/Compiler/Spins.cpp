//===- Spins.cpp - Find the loops that wait for other threads -------------===//

#include "Compiler/Compiler.h"

#include "mlir/Analysis/CFGLoopInfo.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Dominance.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

/// Null unless `op` reads atomically.
static Value getAtomicAddress(Operation *op) {
  if (auto update = dyn_cast<LLVM::AtomicRMWOp>(op))
    return update.getPtr();
  auto load = dyn_cast<LLVM::LoadOp>(op);
  if (load && (isAtomic(load.getLoc()) ||
               load.getOrdering() != LLVM::AtomicOrdering::not_atomic))
    return load.getAddr();
  return nullptr;
}

/// Visits each edge into `block`, with the values that it passes.
static void
forEachEntry(Block *block,
             function_ref<void(Operation *, SuccessorOperands)> visit) {
  for (BlockOperand &edge : block->getUses())
    visit(edge.getOwner(), cast<BranchOpInterface>(edge.getOwner())
                               .getSuccessorOperands(edge.getOperandNumber()));
}

/// The atomic reads, within `loop` or not, on whose results it ends.
static SmallVector<Operation *> findPolls(CFGLoop &loop) {
  SetVector<Value> values;
  for (Block *block : loop.blocks())
    if (block->getNumSuccessors() > 1 &&
        !llvm::all_of(block->getSuccessors(),
                      [&](Block *next) { return loop.contains(next); }))
      values.insert(block->getTerminator()->getOperand(0));
  SmallVector<Operation *> polls;
  for (size_t done = 0; done != values.size(); ++done) {
    Operation *source = values[done].getDefiningOp();
    if (auto argument = dyn_cast<BlockArgument>(values[done]))
      forEachEntry(argument.getOwner(),
                   [&](Operation *, const SuccessorOperands &passed) {
                     values.insert(passed[argument.getArgNumber()]);
                   });
    else if (getAtomicAddress(source))
      polls.push_back(source);
    else if (isMemoryEffectFree(source))
      values.insert_range(source->getOperands());
  }
  return polls;
}

static bool fitsWord(Type type) {
  return isa<LLVM::LLVMPointerType>(type) ||
         (type.isIntOrFloat() && type.getIntOrFloatBitWidth() <= 64);
}

static void markIterations(Emitter &emitter, CFGLoop &loop, Location loc) {
  constexpr unsigned kMaxCarried = 3;
  Block *header = loop.getHeader();
  bool isWhole = header->getNumArguments() <= kMaxCarried &&
                 llvm::all_of(header->getArgumentTypes(), fitsWord);
  SmallVector<Value> words;
  if (isWhole)
    llvm::append_range(words, header->getArguments());
  words.insert(words.begin(), header->addArgument(emitter.getI64Type(), loc));
  forEachEntry(header, [&](Operation *branch, SuccessorOperands passed) {
    emitter.moveTo(branch);
    passed.append(emitter.getWord(loop.contains(branch->getBlock())));
  });
  emitter.setInsertionPointToStart(header);
  emitter.setLoc(loc);
  emitter.call(Hook::Spin, words, isWhole);
}

static void markSpinsIn(Emitter &emitter, Region &body) {
  if (!llvm::hasNItemsOrMore(body, 2) ||
      llvm::none_of(body.getOps(),
                    [](Operation &op) { return bool(getAtomicAddress(&op)); }))
    return;
  DominanceInfo dominance;
  CFGLoopInfo loops(dominance.getDomTree(&body));
  SetVector<Operation *> allPolls;
  for (CFGLoop *loop : loops.getLoopsInPreorder()) {
    SmallVector<Operation *> polls = findPolls(*loop);
    auto *inside = llvm::find_if(
        polls, [&](Operation *op) { return loop->contains(op->getBlock()); });
    if (inside == polls.end())
      continue;
    markIterations(emitter, *loop, (*inside)->getLoc());
    allPolls.insert_range(polls);
  }
  for (Operation *poll : allPolls) {
    emitter.moveTo(poll);
    emitter.setInsertionPointAfter(poll);
    emitter.call(Hook::Acquire, getAtomicAddress(poll));
  }
}

void runner::markSpins(Emitter &emitter, ModuleOp module) {
  for (auto function : module.getOps<LLVM::LLVMFuncOp>())
    markSpinsIn(emitter, function.getBody());
}
