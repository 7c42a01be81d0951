//===- Passes.td - The passes of the pipeline --------------*- tablegen -*-===//

#ifndef SMEM_TRANSFORMS_PASSES_TD
#define SMEM_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar planningOptions = [
  Option<"target", "target", "std::string", [{""}],
         "The GPU whose limit applies, such as sm_90 or gfx942">,
  Option<"capacity", "capacity", "std::string", [{""}],
         "The limit in bytes, in place of the target's">,
  Option<"space", "space", "std::string", [{"workgroup"}],
         "The memory space to plan: a name, a number or an attribute">,
  Option<"strategy", "strategy", "std::string", [{"auto"}],
         "How to place buffers; no-reuse turns sharing off">,
  Option<"objective", "objective", "std::string", [{"bytes"}],
         "bytes, or occupancy: share only to fit or to gain a resident block">,
  Option<"effort", "effort", "unsigned", "1",
         "Scales the budget of the searches; 0 turns them off">,
  Option<"registers", "registers", "unsigned", "0",
         "Registers per thread, for objective=occupancy; 0 if unknown">,
  Option<"overwrites", "overwrites", "bool", "true",
         "Free a buffer between its last read and a complete overwrite">,
];

def SmemAllocate : Pass<"smem-allocate"> {
  let summary = "Give every shared-memory buffer an offset";
  let description = [{
    Annotates each buffer with `smem.offset` and `smem.size`, and each kernel
    with `smem.arena_size` and `smem.lower_bound`. Buffers that are never live
    together may overlap, so the plan is only safe once `smem-insert-barriers`
    has run. The kernel is assumed to have no race of its own.

    On an error the IR is left as it was.
  }];
  let options = planningOptions # [
    Option<"exportFolder", "export", "std::string", [{""}],
           "A folder for each function's problem, as CSV for smem-solve">,
  ];
}

def SmemInsertBarriers : Pass<"smem-insert-barriers"> {
  let summary = "Synchronise every hand-over of bytes between buffers";
  let description = [{
    Adds a `gpu.barrier`, marked `smem.inserted`, wherever the annotated plan
    lets bytes pass from one buffer to another without one, and a proxy fence
    where they pass to TMA or wgmma. `gpu-eliminate-barriers` must not run
    between this pass and `smem-lower`: it takes the buffers for distinct.
  }];
  let options = [
    Option<"hazards", "hazards", "std::string", [{"hand-overs"}],
           "hand-overs, or all: also order the accesses within each buffer">,
  ];
}

def SmemVerify : Pass<"smem-verify"> {
  let summary = "Check an annotated plan, whoever made it";
  let description = [{
    Fails if a buffer may be read after another has overwritten it, if bytes
    change hands without a barrier or under an access in flight, or if a buffer
    is misaligned or outside the arena. It shares no analysis with the
    allocator, changes nothing, and skips functions that are already lowered.
  }];
}

def SmemLower : Pass<"smem-lower"> {
  let summary = "Replace the buffers by views of one arena";
  let description = [{
    The arena is a static global up to the target's static limit. Above it, it
    is sized at each launch. A callee gets its frame as an extra argument.
    `smem.concurrent` becomes branches on the thread id, with named barriers.
  }];
}

def SmemReport : Pass<"smem-report"> {
  let summary = "Tell where the shared memory went, and what would free it";
  let description = [{
    Describes the plan that the IR carries, also one of Triton's. Given IR
    without a plan, it describes the one that `smem-allocate` would make with
    the same options. It changes nothing, and a kernel that does not fit is no
    error. It must run before `smem-lower`.
  }];
  let options = [
    Option<"format", "format", "std::string", [{""}],
           "text, json or html; else by the output's extension, or text">,
    Option<"output", "output", "std::string", [{""}],
           "A file, or - for the standard output; else the standard error">,
  ] # planningOptions;
}

#endif // SMEM_TRANSFORMS_PASSES_TD
