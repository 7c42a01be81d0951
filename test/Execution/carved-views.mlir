// RUN: not smem-run --split-input-file %s > %t.out 2> %t.err
// RUN: FileCheck %s < %t.out
// RUN: FileCheck %s --check-prefix=ERR < %t.err
// In each kernel, a plan moves a ring and one more view out of their pool.

// Views that move together still see each other's data.
// CHECK: part 0: clean
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, smem.arena_size = 1024} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c512 = arith.constant 512 : index
    %c1024 = arith.constant 1024 : index
    %c1536 = arith.constant 1536 : index
    %t = gpu.thread_id x
    %pool = memref.alloc() : memref<2048xi8, 3>
    scf.for %i = %c0 to %c2 step %c1 {
      %shift = affine.apply affine_map<(i) -> (512 + (i mod 2) * 512)>(%i)
      %slot = memref.view %pool[%shift][] {smem.offset = 0, smem.size = 1024}
          : memref<2048xi8, 3> to memref<64xindex, 3>
      memref.store %t, %slot[%t] : memref<64xindex, 3>
    }
    %view = memref.view %pool[%c1024][] {smem.offset = 512, smem.size = 512}
        : memref<2048xi8, 3> to memref<64xindex, 3>
    %v = memref.load %view[%t] : memref<64xindex, 3>
    memref.dealloc %pool : memref<2048xi8, 3>
    gpu.return
  }
}

// -----

// Views that part do not.
// CHECK: part 1: finding
// ERR: error: uninitialized
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, smem.arena_size = 1536} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c512 = arith.constant 512 : index
    %c1024 = arith.constant 1024 : index
    %c1536 = arith.constant 1536 : index
    %t = gpu.thread_id x
    %pool = memref.alloc() : memref<2048xi8, 3>
    scf.for %i = %c0 to %c2 step %c1 {
      %shift = affine.apply affine_map<(i) -> (512 + (i mod 2) * 512)>(%i)
      %slot = memref.view %pool[%shift][] {smem.offset = 0, smem.size = 1024}
          : memref<2048xi8, 3> to memref<64xindex, 3>
      memref.store %t, %slot[%t] : memref<64xindex, 3>
    }
    %view = memref.view %pool[%c1024][] {smem.offset = 1024, smem.size = 512}
        : memref<2048xi8, 3> to memref<64xindex, 3>
    %v = memref.load %view[%t] : memref<64xindex, 3>
    memref.dealloc %pool : memref<2048xi8, 3>
    gpu.return
  }
}

// -----

// The view takes the bytes of slot 0.
// CHECK: part 2: clean
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, smem.arena_size = 1024} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c512 = arith.constant 512 : index
    %c1024 = arith.constant 1024 : index
    %c1536 = arith.constant 1536 : index
    %t = gpu.thread_id x
    %pool = memref.alloc() : memref<2048xi8, 3>
    scf.for %i = %c0 to %c2 step %c1 {
      %shift = affine.apply affine_map<(i) -> (512 + (i mod 2) * 512)>(%i)
      %slot = memref.view %pool[%shift][] {smem.offset = 0, smem.size = 1024}
          : memref<2048xi8, 3> to memref<64xindex, 3>
      memref.store %t, %slot[%t] : memref<64xindex, 3>
    }
    %view = memref.view %pool[%c1536][] {smem.offset = 0, smem.size = 512}
        : memref<2048xi8, 3> to memref<64xindex, 3>
    memref.store %t, %view[%t] : memref<64xindex, 3>
    %v = memref.load %view[%t] : memref<64xindex, 3>
    memref.dealloc %pool : memref<2048xi8, 3>
    gpu.return
  }
}

// -----

// The same, but slot 0 is still needed.
// CHECK: part 3: finding
// ERR: error: overwritten
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, smem.arena_size = 1024} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c512 = arith.constant 512 : index
    %c1024 = arith.constant 1024 : index
    %c1536 = arith.constant 1536 : index
    %t = gpu.thread_id x
    %pool = memref.alloc() : memref<2048xi8, 3>
    scf.for %i = %c0 to %c2 step %c1 {
      %shift = affine.apply affine_map<(i) -> (512 + (i mod 2) * 512)>(%i)
      %slot = memref.view %pool[%shift][] {smem.offset = 0, smem.size = 1024}
          : memref<2048xi8, 3> to memref<64xindex, 3>
      memref.store %t, %slot[%t] : memref<64xindex, 3>
    }
    %view = memref.view %pool[%c1536][] {smem.offset = 0, smem.size = 512}
        : memref<2048xi8, 3> to memref<64xindex, 3>
    memref.store %t, %view[%t] : memref<64xindex, 3>
    %first = memref.view %pool[%c512][] {smem.offset = 0, smem.size = 512}
        : memref<2048xi8, 3> to memref<64xindex, 3>
    %v = memref.load %first[%t] : memref<64xindex, 3>
    memref.dealloc %pool : memref<2048xi8, 3>
    gpu.return
  }
}
