//===- Aliases.h - Which values refer to which buffers ----------*- C++ -*-===//

#ifndef SMEM_LIB_VERIFY_ALIASES_H
#define SMEM_LIB_VERIFY_ALIASES_H

#include "Program.h"

namespace smem::verify {

/// Makes the buffers and the aliases of a program.
class AliasResolver {
public:
  AliasResolver(Context &context, Program &program);

  /// The alias through which `value` reaches buffers, if any.
  Alias resolve(Value value);
  /// The alias of `value`, if that is a phi.
  Alias getPhi(Value value) const;
  /// The own alias of the buffer of `site`.
  Alias getOwn(const Site &site);
  Alias getShared(unsigned index);

  /// Records that `target` may be bound to what `source` refers to, and returns
  /// the alias of that. With `isOnlySource`, nothing else is passed to `target`
  /// on the same path.
  Alias addFlow(Value source, Value target, bool isOnlySource = false);
  void addFlow(Alias source, Alias target);
  /// Records that a uniform select makes one of the `binds`.
  void addChoice(ArrayRef<std::pair<Alias, Alias>> binds);
  /// Gives each phi the buffers and the flags of its sources.
  void finish();

  Alias getKey(Value value);
  /// The alias of `value` as a key, if it is followed.
  Alias findKey(Value value) const;
  /// A key that only matches itself.
  Alias getKey(Operation *op);

  /// The arguments or results that are set by the jumps to `node`.
  static ValueRange getTargets(const Function::Node &node);
  /// The conditions under which `op` runs.
  SmallVector<std::pair<Value, bool>> getConditions(Operation *op) const;
  /// The operands to whose buffers `result` may refer.
  SmallVector<Value, 2> getSources(mlir::OpResult result) const;

private:
  Alias addAlias(AliasInfo::Kind kind);
  Alias addBuffer(Port port, Location loc, std::optional<Site> site);
  bool mayLeaveGroup(Value value) const;
  bool inherit(Alias source, Alias target);
  void addPhi(Value value);
  void addResults(Operation *op);
  void findKeys();

  Context &context;
  Model &model;
  Program &program;
  const Function &function;
  DenseMap<std::pair<Operation *, unsigned>, Alias> ownAliases;
  DenseMap<Value, Alias> views, keys;
  std::map<int64_t, Alias> constantKeys;
  DenseMap<Operation *, Alias> opKeys;
  DenseMap<Alias, SmallVector<Alias, 1>> flows;
};

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_ALIASES_H
