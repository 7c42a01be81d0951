// With no target given, the module and the kernel still tell what they can run.

// RUN: smem-opt --split-input-file --verify-diagnostics --inline --smem-pipeline %s

gpu.module @m [#nvvm.target] {
  gpu.func @k() kernel {
    // expected-error @+1 {{has a layout for warps of 64 lanes, but a warp has 32}}
    %i = smem.indices dim 0 layout #smem.mfma<warps = [1, 1], size = 16> tile [16, 16] : vector<4xindex>
    vector.print %i : vector<4xindex>
    gpu.return
  }
}

// -----

#l = #smem.cluster<blocks = [2, 1], split = [2, 1], order = [1, 0], parent = #smem.mma<warps = [1, 1]>>
gpu.module @m {
  gpu.func @k() kernel {
    // expected-error @+1 {{so its kernel needs a 'known_cluster_size'}}
    %i = smem.indices dim 0 layout #l tile [32, 8] : vector<4xindex>
    vector.print %i : vector<4xindex>
    gpu.return
  }
}

// -----

// Once it is inlined, a group may run a callee's op.
func.func private @callee(%v: i32, %m: memref<i32>) {
  %old = smem.atomic_rmw addi %v, %m[] : memref<i32>
  return
}
func.func @groups(%v: i32, %m: memref<i32>) {
  smem.concurrent [32] {
  ^bb0(%thread: index):
    func.call @callee(%v, %m) : (i32, memref<i32>) -> ()
  }
  return
}
