// RUN: smem-opt --split-input-file --verify-diagnostics --allow-unregistered-dialect %s

#l = #smem.blocked<per_thread = [2], lanes = [32], warps = [4], order = [0]>
func.func @share() {
  // expected-error @+1 {{has a layout that gives each thread 4 elements, but its result has 2}}
  %i = smem.indices dim 0 layout #l tile [512] : vector<2xindex>
  return
}

// -----

#l = #smem.blocked<per_thread = [2], lanes = [32], warps = [4], order = [0]>
func.func @rank() {
  // expected-error @+1 {{has a tile of rank 2, but a layout of rank 1}}
  %i = smem.indices dim 0 layout #l tile [16, 16] : vector<2xindex>
  return
}

// -----

#l = #smem.blocked<per_thread = [2], lanes = [32], warps = [4], order = [0]>
func.func @extent() {
  // expected-error @+1 {{'tile' takes powers of two, but has 200}}
  %i = smem.indices dim 0 layout #l tile [200] : vector<2xindex>
  return
}

// -----

#l = #smem.blocked<per_thread = [2], lanes = [32], warps = [4], order = [0]>
func.func @dimension() {
  // expected-error @+1 {{has dim -1, but a tile of rank 1}}
  %i = smem.indices dim -1 layout #l tile [256] : vector<2xindex>
  return
}

// -----

#l = #smem.blocked<per_thread = [2], lanes = [32], warps = [4], order = [0]>
func.func @registers() {
  // expected-error @+1 {{has a layout with 2^11 registers, which is over the limit of 1024}}
  %i = smem.indices dim 0 layout #l tile [262144] : vector<2048xindex>
  return
}

// -----

gpu.module @m {
  gpu.func @block() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error @+1 {{has a layout for 128 threads, but the block has 64}}
    %i = smem.indices dim 0 layout #smem.mma<warps = [2, 2]> tile [32, 16] : vector<4xindex>
    gpu.return
  }
}

// -----

func.func @group() {
  smem.concurrent [64] {
  ^bb0(%thread: index):
    // expected-error @+1 {{has a layout for 128 threads, but the group has 64}}
    %i = smem.indices dim 0 layout #smem.mma<warps = [2, 2]> tile [32, 16] : vector<4xindex>
  }
  return
}

// -----

func.func @warps(%a: vector<4xf32>) {
  // expected-error @+1 {{converts from a layout with 4 warps to one with 2}}
  %b = smem.convert_layout %a from #smem.mma<warps = [2, 2]> to #smem.mma<warps = [2, 1]>
      tile [32, 16] : vector<4xf32> -> vector<8xf32>
  return
}

// -----

#l = #smem.linear<registers = [], lanes = [[1], [2], [4], [8], [32]], warps = []>
func.func @gap() {
  // expected-error @+1 {{has a layout in which no thread holds index 16 of dimension 0}}
  %i = smem.indices dim 0 layout #l tile [64] : vector<1xindex>
  return
}

// -----

// expected-error @+1 {{a warp has 32 or 64 lanes, but this layout has 2^4}}
#l = #smem.blocked<per_thread = [2], lanes = [16], warps = [4], order = [0]>

// -----

// expected-error @+1 {{'order' must name each of the 2 dimensions once}}
#l = #smem.blocked<per_thread = [1, 1], lanes = [4, 8], warps = [1, 1], order = [0, 0]>

// -----

// expected-error @+1 {{'warps' needs 2 entries, but has 1}}
#l = #smem.blocked<per_thread = [1, 1], lanes = [4, 8], warps = [1], order = [1, 0]>

// -----

// expected-error @+1 {{'size' is 16 or 32}}
#l = #smem.mfma<warps = [2, 2], size = 8>

// -----

// expected-error @+1 {{'dim' is 2, but the parent has rank 2}}
#l = #smem.slice<dim = 2, parent = #smem.mma<warps = [2, 2]>>

// -----

// expected-error @+1 {{wgmma takes operand 1 from shared memory}}
#l = #smem.dot_operand<index = 1, k_width = 2, parent = #smem.mma<warps = [4, 1], wgmma_n = 8>>

// -----

#l = #smem.mma<warps = [1, 1]>
func.func @reduced_share(%a: vector<4xf32>) {
  // expected-error @+1 {{has a layout that gives each thread 2 elements, but its result has 4}}
  %b = smem.reduce %a layout #l tile [16, 8] axis 1 : vector<4xf32> -> vector<4xf32> {
  ^bb0(%x: f32, %y: f32):
    smem.yield %x : f32
  }
  return
}

// -----

#l = #smem.mma<warps = [1, 1]>
func.func @arguments(%a: vector<4xf32>) {
  // expected-error @+1 {{needs a combiner with the arguments 'f32', 'f32'}}
  %b = smem.scan %a layout #l tile [16, 8] axis 1 : vector<4xf32> -> vector<4xf32> {
  ^bb0(%x: f32):
    smem.yield %x : f32
  }
  return
}

// -----

#l = #smem.mma<warps = [1, 1]>
func.func @effects(%a: vector<4xf32>, %m: memref<f32>) {
  %b = smem.scan %a layout #l tile [16, 8] axis 1 : vector<4xf32> -> vector<4xf32> {
  ^bb0(%x: f32, %y: f32):
    // expected-error @+1 {{cannot be in a combiner, which only computes}}
    memref.store %x, %m[] : memref<f32>
    smem.yield %x : f32
  }
  return
}

// -----

#l = #smem.mma<warps = [1, 1]>
func.func @outside(%a: vector<4xf32>, %m: memref<16x4xf32>, %i: index) {
  // expected-error @+1 {{stores outside 'memref<16x4xf32>' in dimension 1}}
  smem.store_async %a, %m[%i, %i] layout #l tile [16, 8] : vector<4xf32>, memref<16x4xf32>
  return
}

// -----

#l = #smem.mma<warps = [1, 1]>
func.func @space(%a: vector<4xf32>, %m: memref<16x8xf32, 3>, %i: index) {
  // expected-error @+1 {{stores to global memory, but is given}}
  smem.store_async %a, %m[%i, %i] layout #l tile [16, 8] : vector<4xf32>, memref<16x8xf32, 3>
  return
}

// -----

func.func @kind(%v: f32, %m: memref<f32>) {
  // expected-error @+1 {{cannot apply 'addi' to 'f32'}}
  %old = smem.atomic_rmw addi %v, %m[] : memref<f32>
  return
}
