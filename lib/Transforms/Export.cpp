//===- Export.cpp - Write allocation problems as CSV ----------------------===//

#include "Allocate.h"

#include "smem/Report/Files.h"
#include "smem/Solver/Csv.h"

#include "mlir/IR/SymbolTable.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace smem;

/// The names of the symbols around a function and its own, as a file may have
/// them. The pass may run on several modules at once.
static std::string getStem(Operation *function) {
  constexpr size_t kMaxLength = 200;
  SmallVector<std::string> names;
  for (Operation *op = function; op; op = op->getParentOp()) {
    if (auto name =
            op->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName()))
      names.push_back(name.str());
    else if (op == function)
      names.push_back(op->getName().stripDialect().str());
  }
  for (std::string &name : names)
    for (char &c : name)
      c = llvm::isAlnum(c) ? c : '_';
  return StringRef(llvm::join(llvm::reverse(names), "."))
      .take_back(kMaxLength)
      .str();
}

/// Leaves out the buffers that belong to callers.
static solver::Table makeTable(ArrayRef<Buffer> buffers,
                               const solver::Problem &problem) {
  solver::Problem local;
  std::vector<std::string> ids;
  std::vector<unsigned> indices;
  for (auto [buffer, entry] : llvm::zip(buffers, problem.buffers)) {
    indices.push_back(ids.size());
    if (!buffer.isLocal)
      continue;
    std::string id =
        (buffer.callee ? "frame" : "buffer") + std::to_string(ids.size());
    if (auto place = buffer.site->loc->findInstanceOf<FileLineColLoc>())
      id += "_line" + std::to_string(place.getLine());
    ids.push_back(id);
    local.buffers.push_back(entry);
  }
  for (auto [a, b] : problem.conflicts)
    if (buffers[a].isLocal && buffers[b].isLocal)
      local.conflicts.emplace_back(std::minmax(indices[a], indices[b]));
  return solver::makeTable(std::move(local), std::move(ids));
}

static llvm::Error write(StringRef folder, StringRef name,
                         const solver::Table &table) {
  SmallString<128> path = folder;
  llvm::sys::path::append(path, name + ".csv");
  if (std::error_code error = llvm::sys::fs::create_directories(folder))
    return llvm::createFileError(folder, error);
  if (std::error_code error =
          report::writeFile(path.str().str(), solver::writeCsv(table)))
    return llvm::createFileError(path, error);
  return llvm::Error::success();
}

LogicalResult smem::exportProblems(const ModuleAnalysis &module,
                                   AllocationOptions options,
                                   StringRef folder) {
  options.keepsProblems = true;
  FailureOr<Allocation> allocation = placeSmallest(module, options);
  if (failed(allocation))
    return failure();
  // Some file systems do not tell letter cases apart.
  llvm::StringMap<unsigned> numUses;
  for (const Function *function : module.getFunctions().getCalleesFirst()) {
    solver::Table table = makeTable(module.get(*function).uses.buffers,
                                    allocation->at(function).problem);
    if (table.rows.empty() && !function->isRoot)
      continue;
    std::string name = getStem(function->op);
    if (unsigned count = ++numUses[StringRef(name).lower()]; count > 1)
      name += "-" + std::to_string(count);
    if (llvm::Error error = write(folder, name, table))
      return emitError(function->op->getLoc())
             << "cannot export this function's problem: "
             << llvm::toString(std::move(error));
  }
  return success();
}
