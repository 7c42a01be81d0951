//===- Naming.h - Which values reach which buffers --------------*- C++ -*-===//

#ifndef SMEM_LIB_VERIFY_NAMING_H
#define SMEM_LIB_VERIFY_NAMING_H

#include "Program.h"

namespace smem::verify {

/// Makes the buffers and the names of a program.
class Naming {
public:
  Naming(Context &context, Program &program);

  /// The name through which `value` reaches buffers, if any.
  Name resolve(Value value);
  /// The name of a value that merges others, if it is one.
  Name getMerge(Value value) const;
  /// The own name of the buffer of `site`.
  Name getOwn(const Site &site);
  Name getShared(unsigned index);

  /// Records that `target` may be bound to what `source` refers to, and returns
  /// the name of that.
  /// With `isOnlySource`, nothing else is passed to `target` on the same path.
  Name addFlow(Value source, Value target, bool isOnlySource = false);
  void addFlow(Name source, Name target);
  /// Records that a uniform select makes one of the `binds`.
  void addChoice(ArrayRef<std::pair<Name, Name>> binds);
  /// Gives each merge the buffers and the doubts of its sources.
  void finish();

  Name getKey(Value value);
  /// The name of `value` as a key, if it is followed.
  Name findKey(Value value) const;
  /// A key that only matches itself.
  Name getKey(Operation *op);

  /// The arguments or results that are set by the jumps to `node`.
  static ValueRange getTargets(const Function::Node &node);
  /// The conditions under which `op` runs.
  SmallVector<std::pair<Value, bool>> getConditions(Operation *op) const;
  /// The operands to whose buffers `result` may refer.
  SmallVector<Value, 2> getSources(mlir::OpResult result) const;

private:
  Name addName(NameInfo::Kind kind);
  Name addBuffer(Port port, Location loc, std::optional<Site> site);
  bool mayLeaveGroup(Value value) const;
  bool inherit(Name source, Name target);
  void addMerge(Value value);
  void addResults(Operation *op);
  void findKeys();

  Context &context;
  Model &model;
  Program &program;
  const Function &function;
  DenseMap<std::pair<Operation *, unsigned>, Name> ownNames;
  DenseMap<Value, Name> views, keys;
  std::map<int64_t, Name> constantKeys;
  DenseMap<Operation *, Name> opKeys;
  DenseMap<Name, SmallVector<Name, 1>> flows;
};

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_NAMING_H
