// What a target or a launch cannot give is an error when the kernel is planned.

// RUN: smem-opt --split-input-file --verify-diagnostics --smem-pipeline=target=sm_80 %s

#part = #smem.mma<warps = [1, 1]>
#rows = #smem.cluster<blocks = [2, 1], split = [2, 1], order = [1, 0], parent = #part>
#columns = #smem.cluster<blocks = [1, 2], split = [1, 2], order = [1, 0], parent = #part>
func.func @cluster(%a: vector<8xf32>) {
  // expected-error @+1 {{has a layout over the blocks of a cluster, which needs sm_90 or later}}
  %b = smem.convert_layout %a from #rows to #columns tile [32, 16] : vector<8xf32> -> vector<8xf32>
  return
}

// -----

func.func @bulk(%a: vector<4xf32>, %m: memref<16x8xf32>, %i: index) {
  // expected-error @+1 {{makes a bulk copy, which needs sm_90 or later}}
  smem.store_async %a, %m[%i, %i] layout #smem.mma<warps = [1, 1]> tile [16, 8]
      alignment 16 bulk : vector<4xf32>, memref<16x8xf32>
  return
}

// -----

func.func @lanes() {
  // expected-error @+1 {{has a layout for warps of 64 lanes, but a warp has 32}}
  %i = smem.indices dim 0 layout #smem.mfma<warps = [1, 1], size = 16> tile [16, 16] : vector<4xindex>
  return
}

// -----

func.func private @callee() {
  // expected-error @+1 {{has a layout for 32 threads, but the block has 64}}
  %i = smem.indices dim 0 layout #smem.mma<warps = [1, 1]> tile [16, 8] : vector<4xindex>
  return
}
func.func @host() {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%x, %y, %z) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%i, %j, %k) in (%bx = %c64, %by = %c1, %bz = %c1) {
    func.call @callee() : () -> ()
    gpu.terminator
  }
  return
}

// -----

func.func private @callee(%v: i32, %m: memref<i32>) {
  // expected-note @+1 {{for this op; inline the callee}}
  %old = smem.atomic_rmw addi %v, %m[] : memref<i32>
  return
}
func.func @groups(%v: i32, %m: memref<i32>) {
  smem.concurrent [32] {
  ^bb0(%thread: index):
    // expected-error @+1 {{this call is made by a group of threads, but its callee needs the whole block}}
    func.call @callee(%v, %m) : (i32, memref<i32>) -> ()
  }
  return
}

// -----

gpu.module @m {
  gpu.func @mixed() kernel {
    %i = smem.indices dim 0 layout #smem.mma<warps = [1, 1]> tile [16, 8] : vector<4xindex>
    // expected-error @+1 {{has a layout for 64 threads, but the block has 32}}
    %j = smem.indices dim 0 layout #smem.mma<warps = [2, 1]> tile [32, 8] : vector<4xindex>
    gpu.return
  }
}
