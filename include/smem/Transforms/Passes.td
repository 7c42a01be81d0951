//===- Passes.td - The passes of the pipeline --------------*- tablegen -*-===//

#ifndef SMEM_TRANSFORMS_PASSES_TD
#define SMEM_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar limitOptions = [
  Option<"target", "target", "std::string", [{""}],
         "The GPU whose limit applies, such as sm_90 or gfx942. Default: the "
         "targets of the gpu.module">,
  Option<"capacity", "capacity", "std::string", [{""}],
         "A limit in bytes, which replaces the target's limit">,
];

defvar planningOptions = limitOptions # [
  Option<"space", "space", "std::string", [{"workgroup"}],
         "The memory space to plan: workgroup (default), private, global, a "
         "number or an attribute">,
  Option<"strategy", "strategy", "std::string", [{"auto"}],
         "The solver's strategy. With no-reuse, buffers overlap only if you "
         "pin them onto each other. Default: auto">,
  Option<"objective", "objective", "std::string", [{"bytes"}],
         "What to optimise before the number of barriers: bytes (default) for "
         "the smallest arena, or occupancy for the most resident blocks, "
         "which needs a target or a capacity">,
  Option<"effort", "effort", "unsigned", "1",
         "Scales the budget of the searches, which counts work and never "
         "time. 0 turns them off. Default: 1">,
  Option<"registers", "registers", "unsigned", "0",
         "The registers per thread, used to count resident blocks. Default: "
         "0, for unknown">,
  Option<"overwrites", "overwrites", "bool", "true",
         "Free a buffer between its last read and a proven complete "
         "overwrite. Default: true">,
];

defvar depthOptions = [
  Option<"maxStages", "max-stages", "unsigned", "4",
         "The most stages that multi-buffering gives a buffer, up to 32. "
         "Default: 4">,
  Option<"minBlocks", "min-blocks", "unsigned", "1",
         "The resident blocks that multi-buffering leaves room for. More than "
         "1 needs a target. Default: 1">,
];

def SmemMultiBuffer : Pass<"smem-multi-buffer"> {
  let summary = "Load the tiles of later iterations early, as deep as fits";
  let description = [{
    Finds the loops that fill a workgroup buffer from global memory, pass a
    barrier, and compute. It gives each such buffer a ring of several stages,
    makes the fill asynchronous, and starts it in an earlier iteration. It then
    removes the barriers that the loop no longer needs.

    Each buffer gets a depth of its own. Of the depths with which
    `smem-allocate` would fit the kernel, the pass takes those that keep the
    most bytes in flight. `smem.stages` on an allocation fixes its depth. With
    no target and no capacity, the limit is 48 KiB.

    A buffer that keeps one stage gets a remark with the reason. On an error,
    the pass leaves the IR unchanged. Run `smem-pipeline` after it, with the
    same target and capacity.
  }];
  let options = limitOptions # depthOptions;
}

def SmemAllocate : Pass<"smem-allocate"> {
  let summary = "Give every shared-memory buffer an offset";
  let description = [{
    Annotates each buffer with `smem.offset` and `smem.size`, and each kernel
    with `smem.arena_size` and `smem.lower_bound`. Buffers that are never live
    at the same time may overlap, so the plan is not safe until
    `smem-insert-barriers` has run. The pass assumes that the kernel has no race
    of its own. On an error, it leaves the IR unchanged.

    The limit comes from `capacity`, or else from `target`, or else from the
    targets of the `gpu.module`. With none of them, there is no limit.

    `space=private`, which is the same as `space=5`, also plans private
    attributions. To plan several memory spaces, lower each one before you plan
    the next.

    `export` writes one file, `MODULE.FUNCTION.csv`, for each kernel and each
    callee with buffers, even if a kernel does not fit. The id of each row
    includes the source line of its buffer.

    `smem-pipeline` takes the same options. It runs this pass,
    `smem-insert-barriers`, `smem-verify` and `smem-lower`.
  }];
  let options = planningOptions # [
    Option<"exportFolder", "export", "std::string", [{""}],
           "A folder in which to write each function's placement problem, as "
           "CSV for smem-solve">,
    Option<"spill", "spill", "bool", "false",
           "If a kernel does not fit, move some of its buffers to global "
           "memory. Default: false">,
    Option<"multiBuffer", "multi-buffer", "bool", "false",
           "First do what smem-multi-buffer does. Default: false">,
  ] # depthOptions;
}

def SmemInsertBarriers : Pass<"smem-insert-barriers"> {
  let summary = "Add the barriers that the reuse of bytes needs";
  let description = [{
    Adds a `gpu.barrier` wherever the plan lets one buffer reuse the bytes of
    another with no barrier in between. Where the bytes pass to TMA or wgmma, it
    also adds a proxy fence. Where the kernel never waits for an asynchronous
    copy whose bytes are reused, it adds that wait. Each added op is marked
    `smem.inserted`.

    Do not run `gpu-eliminate-barriers` between this pass and `smem-lower`,
    because it assumes that the buffers do not overlap.
  }];
  let options = [
    Option<"hazards", "hazards", "std::string", [{"hand-overs"}],
           "hand-overs (default) orders only the reuse of bytes by another "
           "buffer; all also orders the accesses within each buffer">,
  ];
}

def SmemVerify : Pass<"smem-verify"> {
  let summary = "Check an annotated plan, whoever made it";
  let description = [{
    Fails if a buffer may be read after another buffer has overwritten it, if
    bytes are reused without a barrier or while an asynchronous access to them
    is in flight, or if a buffer is misaligned or outside the arena. The pass
    shares no analysis with the allocator. It skips functions that are already
    lowered. It does not change the IR, unless `replan` is given.
  }];
  let options = [
    Option<"replan", "replan", "std::string", /*default=*/"",
           "Options of smem-allocate with which to plan again, conservatively, "
           "if the plan is not accepted; smem-pipeline passes its own">,
  ];
}

def SmemLower : Pass<"smem-lower"> {
  let summary = "Replace the buffers by views of the arena";
  let description = [{
    Verifies the plan, creates each kernel's arena, and replaces every buffer by
    a view of that arena. The arena is static if it fits the target's limit for
    static shared memory, and is then cut into a global for each set of buffers
    that overlap. A larger arena gets its size at each launch. A callee gets the
    memory for its buffers as extra arguments, unless all calls would pass the
    same bytes.
    `smem.concurrent` becomes branches on the thread id, with named barriers.
  }];
  let options = [
    Option<"copies", "copies", "std::string", [{"start"}],
           "How to lower a copy for a scratchpad: start (default) or wait "
           "puts a memref.copy at that point; dma uses memref.dma_start if "
           "both sides are contiguous">,
  ];
}

def SmemPrintAnalysis : Pass<"smem-print-analysis"> {
  let summary = "Print one analysis as remarks on the IR";
  let description = [{
    Shows what the planner has found, and changes nothing. Use it to learn why
    two buffers do not share their bytes, or to check the description of an op
    of your own. The remarks go to the standard error, and their wording may
    change between releases.

    `of=hazards` is about the offsets that the IR carries, or else about those
    that `smem-allocate` would give. It prints the first hazard of each kind
    between two buffers. `of=interference` refuses a function with more than
    10,000 pairs of buffers, unless `buffers` selects fewer.
  }];
  let options = [
    Option<"of", "of", "std::string", [{"interference"}],
           "The analysis: aliases, uniformity, liveness, interference (the default) or hazards">,
    ListOption<"buffers", "buffers", "std::string",
           "Speak only of these buffers, given by name or by line, such as a,b or 12. One buffer selects all of its pairs">,
    Option<"target", "target", "std::string", [{""}],
           "The GPU, as for smem-allocate">,
    Option<"space", "space", "std::string", [{"workgroup"}],
           "The memory space, as for smem-allocate">,
    Option<"overwrites", "overwrites", "bool", "true",
           "Whether complete overwrites end old contents, as for smem-allocate">,
    Option<"hazards", "hazards", "std::string", [{"hand-overs"}],
           "With all, of=hazards also prints the hazards within each buffer">,
  ];
}

def SmemAssignSpaces : Pass<"smem-assign-spaces"> {
  let summary = "Move buffers between fast and slow memory, and schedule the copies";
  let description = [{
    In a bufferized function, the pass brings buffers into a scratchpad and
    overlaps the copies with other ops. It assumes that arguments may overlap,
    unless `llvm.noalias` or `memref.distinct_objects` declares them distinct.
    In a GPU kernel that does not fit, it moves workgroup buffers to a workspace
    in global memory.

    The result has the same annotations as after `smem-allocate`, and already
    has its barriers. On an error, the pass leaves the IR unchanged.

    A prefetch is a copy into fast memory, and an eviction is a copy back. The
    overlap of a copy is the time of the ops between its start and its wait,
    divided by the time of the copy itself.
  }];
  let options = [
    Option<"target", "target", "std::string", [{""}],
           "The GPU whose limit applies, such as sm_86. Default: the targets "
           "of the gpu.module">,
    Option<"capacity", "capacity", "std::string", [{""}],
           "The size of the fast memory in bytes, which replaces the target's "
           "limit">,
    Option<"space", "space", "std::string", [{""}],
           "The memory space of the fast memory. Default: workgroup if there "
           "is a target or a kernel, and otherwise 1">,
    Option<"strategy", "strategy", "std::string", [{"auto"}],
           "auto (default), or pin to keep each buffer in one memory for its "
           "whole lifetime">,
    Option<"effort", "effort", "unsigned", "1",
           "Scales the budget of the search. With 0, only the greedy passes "
           "run. Default: 1">,
    Option<"machine", "machine", "std::string", [{""}],
           "The figures for the cost model: npu, dsp or gpu. Default: gpu for "
           "kernels, and otherwise npu">,
    Option<"computeRate", "compute-rate", "double", "0",
           "Operations per nanosecond. Default: the machine's">,
    Option<"slowBandwidth", "slow-bandwidth", "double", "0",
           "The slow memory's bytes per nanosecond. Default: the machine's">,
    Option<"fastBandwidth", "fast-bandwidth", "double", "0",
           "The fast memory's bytes per nanosecond. Default: the machine's">,
    Option<"copyLatency", "copy-latency", "double", "-1",
           "The latency of each copy, in nanoseconds. Default: the machine's">,
    Option<"leastOverlap", "least-overlap", "double", "0",
           "The smallest overlap that a copy may have. Default: 0">,
    Option<"preferredOverlap", "preferred-overlap", "double", "1.5",
           "The overlap to choose among equally fast schedules. Default: 1.5">,
    Option<"greatestOverlap", "greatest-overlap", "double", "16",
           "A copy spans no more ops than it needs to reach this overlap. "
           "Default: 16">,
    Option<"leastUse", "least-use", "double", "0.25",
           "Copy a buffer only if its ops access at least this share of the "
           "copied bytes. Default: 0.25">,
    Option<"maxPrefetches", "max-prefetches", "unsigned", "16",
           "How many prefetches may be in flight at once. Default: 16">,
    Option<"maxEvictions", "max-evictions", "unsigned", "16",
           "How many evictions may be in flight at once. Default: 16">,
    Option<"fifo", "fifo", "bool", "false",
           "Copies must end in the order in which they started. Default: "
           "false">,
    Option<"slices", "slices", "unsigned", "4",
           "The most slices into which a prefetch is divided when there is no "
           "room to start all of it early. Default: 4">,
    Option<"repack", "repack", "bool", "true",
           "Search for a tighter packing when buffers fail to fit only "
           "because of fragmentation. Default: true">,
    Option<"windows", "windows", "bool", "true",
           "Split a linalg op so that the first rows of a slow operand can be "
           "prefetched. Default: true">,
    Option<"keepWeights", "keep-weights", "bool", "false",
           "Keep constants in fast memory between calls. Calls must not run "
           "concurrently, and must all pass the same constants. Default: "
           "false">,
    Option<"loops", "loops", "bool", "true",
           "Prefetch for the next iteration of a loop, and give identical "
           "layers one common schedule. Default: true">,
    Option<"split", "split", "bool", "true",
           "Split a buffer that would remain slow, together with the linalg "
           "ops that use it. Default: true">,
    Option<"replaceCopies", "replace-copies", "bool", "true",
           "Make the function's own copies between the two memories "
           "asynchronous. Default: true">,
  ];
}

defvar hostOptions = [
  Option<"manageOutputs", "manage-outputs", "bool", "false",
         "Place the results in a second slab, instead of on the heap. "
         "Default: false">,
  Option<"copyResults", "copy-results", "bool", "true",
         "Copy a result that may be one of several buffers, or that a loop "
         "allocates, so that the original buffers can go in the slab. "
         "Default: true">,
  Option<"reuse", "reuse", "bool", "true",
         "Let buffers share bytes. false is the same as strategy=no-reuse. "
         "Default: true">,
  Option<"strategy", "strategy", "std::string", [{"auto"}],
         "The solver's strategy. Default: auto">,
  Option<"effort", "effort", "unsigned", "1",
         "Scales the budget of the searches, which counts work and never "
         "time. 0 turns them off. Default: 1">,
  Option<"report", "report", "std::string", [{""}],
         "A .txt, .json or .html file in which to write a report on the plan">,
];

def SmemPlanHost : Pass<"smem-plan-host", "::mlir::ModuleOp"> {
  let summary = "Place the intermediate buffers of CPU functions in one slab";
  let description = [{
    Inlines calls, and gives each remaining bufferized function a slab of memory
    as its last argument. The function's intermediate buffers become views of
    that slab. A buffer that cannot go in the slab remains on the heap, with a
    warning. The pass verifies its plan, and its output has only upstream ops.
    On an error, it leaves the IR unchanged.
  }];
  let options = hostOptions;
}

def SmemHostPipeline : Pass<"smem-host-pipeline", "::mlir::ModuleOp"> {
  let summary = "Bufferize CPU functions, and place their buffers in one slab";
  let description = [{
    If the module has tensors, the pass lowers TOSA to `linalg`, rewrites the
    ops so that they need less memory, and runs stock bufferization. It then
    plans as `smem-plan-host` does. A public function does not write to its
    tensor arguments, unless they are marked `bufferization.writable`.
  }];
  let options = hostOptions # [
    Option<"fuse", "fuse", "bool", "false",
           "Fuse elementwise ops on tensors first, with the stock pass, even "
           "if the slab grows. Default: false">,
    Option<"rewrite", "rewrite", "bool", "true",
           "Fuse, tile and run ops in place, if that gives a smaller slab. "
           "Default: true">,
  ];
}

def SmemReport : Pass<"smem-report"> {
  let summary = "Show where the shared memory went, and how to use less";
  let description = [{
    Describes the plan that the IR carries, which may also be Triton's. If any
    kernel has no plan, the pass describes the plan that `smem-allocate` would
    make with the same options. It does not change the IR, and a kernel that
    does not fit is not an error. It must run before `smem-lower`.

    When the IR carries a plan, `space` defaults to the space of that plan, and
    `target` and `capacity` replace the recorded ones. `strategy` and
    `objective` then have no effect, and give a warning.

    To protect source code, `output` may not end in `.mlir` or `.mlirbc`. It
    also may not be a file that the IR's locations name, or the input or output
    of `smem-opt`.
  }];
  let options = [
    Option<"format", "format", "std::string", [{""}],
           "text, json or html. Default: the format that the extension of "
           "output implies, or else text">,
    Option<"output", "output", "std::string", [{""}],
           "A file, which is replaced whole, or - for the standard output. "
           "Default: the standard error">,
  ] # planningOptions;
}

#endif // SMEM_TRANSFORMS_PASSES_TD
