//===- Interfaces.td - How ops describe themselves ---------*- tablegen -*-===//

#ifndef SMEM_DIALECT_INTERFACES_TD
#define SMEM_DIALECT_INTERFACES_TD

include "mlir/IR/OpBase.td"

class Smem_OpInterface<string name> : OpInterface<name> {
  let cppNamespace = "::smem";
}

def BufferTypeInterface : TypeInterface<"BufferTypeInterface"> {
  let cppNamespace = "::smem";
  let description = [{
    A type other than `memref` whose values refer to a buffer. An op that has
    an `Allocate` effect on such a result makes a buffer.
  }];
  let methods = [
    InterfaceMethod<"The memory space of the buffer.",
      "::mlir::Attribute", "getBufferSpace">,
    InterfaceMethod<"The bytes of a buffer of this type, if the type tells.",
      "std::optional<int64_t>", "getBufferSize">,
    InterfaceMethod<"The alignment of a buffer that declares none.",
      "int64_t", "getDefaultAlignment", (ins), "", "return 16;">,
    InterfaceMethod<[{
        Makes a value of this type from `bytes`, the buffer's place in the
        arena as a `memref<SIZExi8>`. The default is an unrealized cast.
      }],
      "::mlir::Value", "materializeBuffer",
      (ins "::mlir::OpBuilder &":$builder, "::mlir::Location":$loc,
           "::mlir::Value":$bytes), "",
      "return ::smem::castUnrealized(builder, loc, $_type, bytes);">,
  ];
}

def BufferEffectsOpInterface : Smem_OpInterface<"BufferEffectsOpInterface"> {
  let description = [{
    Says all that an op does to buffers before it returns, in place of its
    memory effects. Needed only where MLIR's own interfaces cannot say it.
  }];
  let methods = [
    InterfaceMethod<"Appends the effects.", "void", "getBufferEffects",
      (ins "::llvm::SmallVectorImpl<::smem::BufferEffect> &":$effects)>,
  ];
}

def ScratchOpInterface : Smem_OpInterface<"ScratchOpInterface"> {
  let description = [{
    An op that needs memory of its own while it runs. The op synchronises its
    own use of it. The reuse of its bytes before and after the op is planned.
  }];
  let methods = [
    InterfaceMethod<"Appends the buffers that the op still needs.",
      "void", "getScratch",
      (ins "::llvm::SmallVectorImpl<::smem::Scratch> &":$scratch)>,
    InterfaceMethod<[{
        Hands the op its scratch in the planned space: one `memref<SIZExi8>`
        for each such entry of `getScratch`. The op may keep them as operands,
        or replace and erase itself. Either way it asks for them no more.
      }],
      "void", "attachScratch",
      (ins "::mlir::OpBuilder &":$builder, "::mlir::ValueRange":$bytes)>,
  ];
}

def BlockOpInterface : Smem_OpInterface<"BlockOpInterface"> {
  let description = [{
    An op that all threads of a block run together, and that lowers itself. It
    must implement `ScratchOpInterface` too. `smem-lower` calls its
    `attachScratch` even if it needs no scratch, and the op must then be gone.
  }];
  let methods = [
    InterfaceMethod<"The threads that it is made for.",
      "::smem::BlockShape", "getBlockShape">,
  ];
}

def AlignmentOpInterface : Smem_OpInterface<"AlignmentOpInterface"> {
  let description = [{
    An op that needs its buffers aligned. An alignment on a buffer that the op
    itself allocates is that buffer's declared one, and replaces the default.
  }];
  let methods = [
    InterfaceMethod<"Appends the requirements.", "void", "getAlignments",
      (ins "::llvm::SmallVectorImpl<::smem::Alignment> &":$alignments)>,
  ];
}

def AsyncOpInterface : Smem_OpInterface<"AsyncOpInterface"> {
  let description = [{
    An op that starts, groups or waits for accesses which go on after it
    returns.
  }];
  let methods = [
    InterfaceMethod<"Appends the events, in the order in which they happen.",
      "void", "getAsyncEvents",
      (ins "::llvm::SmallVectorImpl<::smem::AsyncEvent> &":$events)>,
  ];
}

def SyncOpInterface : Smem_OpInterface<"SyncOpInterface"> {
  let description = [{
    An op that orders memory accesses or threads. Its own accesses, if it has
    any, may come on either side.
  }];
  let methods = [
    InterfaceMethod<"What the op orders.", "::smem::Sync", "getSync">,
  ];
}

def UniformityOpInterface : Smem_OpInterface<"UniformityOpInterface"> {
  let description = [{
    Says whether the threads of a block agree on an op's results or, for an op
    with `RegionBranchOpInterface`, on the regions that it runs. Without it,
    they are taken to differ.
  }];
  let methods = [
    InterfaceMethod<"How the op treats threads.",
      "::smem::Uniformity", "getUniformity">,
  ];
}

def ConcurrentOpInterface : Smem_OpInterface<"ConcurrentOpInterface"> {
  let description = [{
    An op that runs each of its regions once, all at the same time, each on a
    group of threads of its own. A barrier in a region is that group's. The op
    orders nothing itself, on entry or on exit.
  }];
  let methods = [
    InterfaceMethod<"The operands that are the leading arguments of a region.",
      "::mlir::ValueRange", "getCaptures", (ins "::mlir::Region &":$region), "",
      "return {};">,
    InterfaceMethod<[{
        The number of threads that run a region, if its last argument counts
        them from 0.
      }],
      "std::optional<int64_t>", "getGroupSize",
      (ins "::mlir::Region &":$region), "", "return std::nullopt;">,
  ];
}

def CostOpInterface : Smem_OpInterface<"CostOpInterface"> {
  let description = [{
    Gives `smem-assign-spaces` the cost of an op, with all that its regions do,
    in place of an estimate.
  }];
  let methods = [
    InterfaceMethod<"For one run by one thread.", "::smem::OpCost", "getCost">,
  ];
}

def SpaceOpInterface : Smem_OpInterface<"SpaceOpInterface"> {
  let description = [{
    Says which buffers of an op may move between fast and slow memory. Without
    it, only those of upstream's loads, stores, copies and `linalg` ops do. A loop or
    branch that passes a buffer on needs it, and so do its terminators.
  }];
  let methods = [
    InterfaceMethod<"Whether the op works with this memref in either memory.",
      "bool", "takesEitherSpace", (ins "::mlir::OpOperand &":$operand)>,
  ];
}

#endif // SMEM_DIALECT_INTERFACES_TD
