//===- Passes.td - The pass for Triton's IR ----------------*- tablegen -*-===//

#ifndef SMEM_TRITON_PASSES_TD
#define SMEM_TRITON_PASSES_TD

include "mlir/Pass/PassBase.td"

def SmemTritonReplan : Pass<"smem-triton-replan", "::mlir::ModuleOp"> {
  let summary = "Place the buffers of a Triton module in fewer bytes";
  let description = [{
    Takes Triton's IR in generic form, just after Triton's allocation pass.
    Rewrites `allocation.offset` and `ttg.shared`, and adds the barriers and
    proxy fences that the new reuse of bytes needs.

    Triton's own passes for barriers and fences run later, and still synchronise
    Triton's original placement. So two buffers that keep their relative
    position get no barrier from this pass. An added barrier or fence could make
    Triton omit one of its own after a wait. If the pass adds any, it therefore
    also adds one after such waits.

    If Triton has also placed the module's tensor memory, the pass rewrites those
    offsets and `ttg.tensor_memory_size` too, and adds the waits and barriers that
    they need.

    A module that would gain nothing is left unchanged, and a module that
    exceeds the limit is not an error. A buffer that cannot be proven safe to
    move keeps its offset, with a remark that says why.
  }];
  let dependentDialects = ["::mlir::gpu::GPUDialect"];
  let options = [
    Option<"objective", "objective", "std::string", [{"bytes"}],
           "bytes (default) for the fewest bytes, or occupancy to change the "
           "module only if it then fits or gains a resident block">,
    Option<"target", "target", "std::string", [{""}],
           "The GPU, for objective=occupancy. Default: the module's "
           "ttg.target">,
    Option<"capacity", "capacity", "std::string", [{""}],
           "A limit in bytes, for objective=occupancy, which replaces the "
           "target's limit">,
    Option<"effort", "effort", "unsigned", "1",
           "Scales the budget of the searches, which counts work and never "
           "time. 0 turns them off. Default: 1">,
    Option<"barrier", "barrier", "std::string", [{"gpu.barrier"}],
           "The op to add: gpu.barrier (default), or ttg.barrier for Triton "
           "3.7 and later. none is unsafe: it adds no barrier or fence, and "
           "skips the verifier">,
  ];
}

#endif // SMEM_TRITON_PASSES_TD
