// RUN: smem-opt --split-input-file --smem-pipeline=target=sm_90 %s | FileCheck %s
// RUN: smem-opt --split-input-file --smem-pipeline=target=gfx942 %s | FileCheck %s

// An affine ring that does not start at byte 0. The launch passes no size.
// CHECK-LABEL: func.func @host
// CHECK-NOT: dynamic_shared_memory_size
// CHECK: smem.arena_size = 512 :
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
func.func @host(%io: memref<64xf32>, %n: index, %m: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c768 = arith.constant 768 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             dynamic_shared_memory_size %m {
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    affine.for %i = 0 to %n {
      %shift = affine.apply affine_map<(i) -> (256 + (i mod 2) * 256)>(%i)
      %a = memref.view %pool[%shift][] : !pool to !row
      memref.store %x, %a[%t] : !row
      gpu.barrier
    }
    %b = memref.view %pool[%c768][] : !pool to !row
    memref.store %x, %b[%t] : !row
    gpu.terminator
  }
  return
}

// -----

// A ring in 32-bit arithmetic.
// CHECK-LABEL: func.func @host
// CHECK: smem.arena_size = 512 :
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
func.func @host(%io: memref<64xf32>, %n: index, %m: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c768 = arith.constant 768 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             dynamic_shared_memory_size %m {
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %eight = arith.constant 8 : i32
    scf.for %i = %zero to %m step %one : i32 {
      %next = arith.addi %i, %one : i32
      %slot = arith.andi %next, %one : i32
      %bytes = arith.shli %slot, %eight : i32
      %shift = arith.index_cast %bytes : i32 to index
      %a = memref.view %pool[%shift][] : !pool to !row
      memref.store %x, %a[%t] : !row
      gpu.barrier
    }
    %b = memref.view %pool[%c768][] : !pool to !row
    memref.store %x, %b[%t] : !row
    gpu.terminator
  }
  return
}

// -----

// The shift depends on the thread.
// CHECK-LABEL: func.func @host
// CHECK: smem.arena_size = 508 :
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
func.func @host(%io: memref<64xf32>, %n: index, %m: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c768 = arith.constant 768 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             dynamic_shared_memory_size %m {
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    scf.for %i = %c0 to %n step %c1 {
      %four = arith.constant 4 : index
      %shift = arith.muli %t, %four : index
      %a = memref.view %pool[%shift][] : !pool to !row
      memref.store %x, %a[%t] : !row
      gpu.barrier
    }
    %b = memref.view %pool[%c768][] : !pool to !row
    memref.store %x, %b[%t] : !row
    gpu.terminator
  }
  return
}

// -----

// An attribution of the launch.
// CHECK-LABEL: func.func @host
// CHECK: smem.arena_size = 512 :
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<1024xi8, #gpu.address_space<workgroup>>
func.func @host(%io: memref<64xf32>, %n: index, %m: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c768 = arith.constant 768 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             workgroup(%pool: !pool) {
    %x = memref.load %io[%t] : memref<64xf32>
    affine.for %i = 0 to %n {
      %shift = affine.apply affine_map<(i) -> (256 + (i mod 2) * 256)>(%i)
      %a = memref.view %pool[%shift][] : !pool to !row
      memref.store %x, %a[%t] : !row
      gpu.barrier
    }
    %b = memref.view %pool[%c768][] : !pool to !row
    memref.store %x, %b[%t] : !row
    gpu.terminator
  }
  return
}

// -----

// An allocation that the launch captures.
// CHECK-LABEL: func.func @host
// CHECK: smem.arena_size = 512 :
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<1024xi8, #gpu.address_space<workgroup>>
func.func @host(%io: memref<64xf32>, %n: index, %m: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c768 = arith.constant 768 : index
  %pool = memref.alloc() : !pool
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %x = memref.load %io[%t] : memref<64xf32>
    affine.for %i = 0 to %n {
      %shift = affine.apply affine_map<(i) -> (256 + (i mod 2) * 256)>(%i)
      %a = memref.view %pool[%shift][] : !pool to !row
      memref.store %x, %a[%t] : !row
      gpu.barrier
    }
    %b = memref.view %pool[%c768][] : !pool to !row
    memref.store %x, %b[%t] : !row
    gpu.terminator
  }
  return
}
