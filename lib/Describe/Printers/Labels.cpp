//===- Labels.cpp - What the printers call a buffer -----------------------===//

#include "Labels.h"

#include "smem/Describe/Description.h"
#include "smem/Report/Files.h"

#include "mlir/IR/AsmState.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace smem;

/// Null for a global, scratch or a frame.
static Value getValueOf(const FunctionAnalysis &analysis, unsigned alias) {
  const BufferUses &uses = analysis.uses;
  if (alias >= uses.buffers.size())
    return uses.aliases.getAll()[alias].value;
  const Buffer &buffer = uses.buffers[alias];
  return buffer.site ? buffer.site->value
                     : analysis.model.getParameters(
                           analysis.function.op)[buffer.parameter];
}

static std::string nameWithoutValue(const Buffer &buffer) {
  Operation *op = buffer.site->op;
  if (buffer.callee)
    return "the frame of @" + getFunctionName(buffer.callee->op).str();
  if (buffer.site->kind == Site::Kind::Global)
    return "@" + getFunctionName(op).str();
  return ("the scratch of " + op->getName().getStringRef()).str();
}

Labels::Labels(const FunctionAnalysis &analysis,
               ArrayRef<std::string> selection)
    : analysis(analysis), selection(selection) {
  const BufferUses &uses = analysis.uses;
  // MLIR forgets the names of values, and a report finds them in the source.
  report::Report report{{report::Arena()}};
  std::vector<report::Buffer> &named = report.kernels[0].buffers;
  for (unsigned alias : llvm::seq(uses.aliases.getAll().size())) {
    Value value = getValueOf(analysis, alias);
    Location loc = value ? value.getLoc() : uses.buffers[alias].site->loc;
    entries.push_back({loc});
    report::Buffer &buffer = named.emplace_back();
    buffer.location = describeLocation(loc);
    if (!value)
      buffer.name = nameWithoutValue(uses.buffers[alias]);
    else if (auto name = loc->findInstanceOf<NameLoc>())
      buffer.name = "%" + name.getName().str();
    else if (isa<BlockArgument>(value))
      buffer.kind = report::Kind::Attribution;
    else if (value.getDefiningOp()->getNumResults() != 1)
      buffer.kind = report::Kind::Scratch;
  }
  report::addSourceText(report);

  llvm::StringMap<unsigned> counts;
  for (const report::Buffer &buffer : named)
    ++counts[buffer.name];
  std::optional<AsmState> printed;
  for (auto [alias, entry, buffer] : llvm::enumerate(entries, named)) {
    entry.name = buffer.name;
    entry.line = buffer.location.empty() ? 0 : buffer.location.front().line;
    if (entry.name.empty()) {
      if (!printed)
        printed.emplace(analysis.function.op,
                        OpPrintingFlags().assumeVerified());
      llvm::raw_string_ostream stream(entry.name);
      Value value = getValueOf(analysis, alias);
      if (analysis.function.op->isAncestor(
              value.getParentBlock()->getParentOp()))
        value.printAsOperand(stream, *printed);
      else
        value.printAsOperand(stream, OpPrintingFlags().assumeVerified());
    }
    entry.label = entry.name;
    if (entry.line != 0 && (buffer.name.empty() || counts[buffer.name] > 1))
      entry.label += " (line " + std::to_string(entry.line) + ")";
  }
}

std::string Labels::join(ArrayRef<unsigned> aliases) const {
  return llvm::join(
      llvm::map_range(aliases, [&](unsigned alias) { return (*this)[alias]; }),
      ", ");
}

Location Labels::getNodeLoc(unsigned node) const {
  const Node &at = analysis.graph[node];
  return (at.op ? at.op : at.block->getParentOp())->getLoc();
}

bool Labels::matches(unsigned buffer, StringRef word) const {
  const Entry &entry = entries[buffer];
  if (unsigned line = 0; llvm::to_integer(word, line, 10))
    return line == entry.line;
  return word.trim().ltrim("%@") == StringRef(entry.name).ltrim("%@");
}

bool Labels::isSelected(unsigned alias) const {
  return selection.empty() ||
         llvm::any_of(analysis.uses.getBuffers(alias), [&](unsigned buffer) {
           return llvm::any_of(selection, [&](StringRef word) {
             return matches(buffer, word);
           });
         });
}

LogicalResult smem::checkSelection(const PrintRequest &request, Location loc) {
  SmallVector<StringRef> missing(request.buffers.begin(),
                                 request.buffers.end());
  for (const Function *function :
       request.module.getFunctions().getInTextOrder()) {
    if (missing.empty())
      break;
    const FunctionAnalysis &analysis = request.module.get(*function);
    Labels labels(analysis, {});
    for (unsigned buffer : llvm::seq(analysis.uses.buffers.size()))
      llvm::erase_if(missing, [&](StringRef word) {
        return labels.matches(buffer, word);
      });
  }
  if (missing.empty())
    return success();
  return emitError(loc) << "no buffer has the name or the line '"
                        << missing.front().str()
                        << "'; of=aliases lists the buffers";
}
