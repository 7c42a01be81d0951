//===- SmemDialect.h - The smem dialect and its ops -------------*- C++ -*-===//

#ifndef SMEM_DIALECT_SMEMDIALECT_H
#define SMEM_DIALECT_SMEMDIALECT_H

#include "smem/Dialect/Interfaces.h"
#include "smem/Dialect/Layouts.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Dialect.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "smem/Dialect/SmemDialect.h.inc"

#define GET_OP_CLASSES
#include "smem/Dialect/SmemOps.h.inc"

#endif // SMEM_DIALECT_SMEMDIALECT_H
