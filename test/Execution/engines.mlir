// mbarriers, TMA stores and loads to LDS, each used rightly and wrongly.

// RUN: not smem-run --split-input-file %s 2>&1 | FileCheck %s --implicit-check-not=bad-input

// An mbarrier orders what threads wrote before they arrived.
// CHECK: part 0: clean
!mbarrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
!tile = memref<64xi32, 3>
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c64 = arith.constant 64 : index
    %t = gpu.thread_id x
    %j = affine.apply affine_map<(t) -> (63 - t)>(%t)
    %v = arith.index_cast %t : index to i32
    %first = arith.cmpi eq, %t, %c0 : index
    %full = nvgpu.mbarrier.create -> !mbarrier
    nvgpu.mbarrier.init %full[%c0], %c64, predicate = %first : !mbarrier
    gpu.barrier
    %a = memref.alloc() : !tile
    memref.store %v, %a[%t] : !tile
    %token = nvgpu.mbarrier.arrive %full[%c0] : !mbarrier -> !nvgpu.mbarrier.token
    scf.while : () -> () {
      %done = nvgpu.mbarrier.test.wait %full[%c0], %token : !mbarrier, !nvgpu.mbarrier.token
      %true = arith.constant true
      %again = arith.xori %done, %true : i1
      scf.condition(%again)
    } do {
      scf.yield
    }
    %r = memref.load %a[%j] : !tile
    gpu.return
  }
}

// -----

// CHECK: error: {{race|uninitialized}}: {{.*}} uses an mbarrier
// CHECK: part 1: finding
!mbarrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c64 = arith.constant 64 : index
    %t = gpu.thread_id x
    %first = arith.cmpi eq, %t, %c0 : index
    %full = nvgpu.mbarrier.create -> !mbarrier
    nvgpu.mbarrier.init %full[%c0], %c64, predicate = %first : !mbarrier
    %token = nvgpu.mbarrier.arrive %full[%c0] : !mbarrier -> !nvgpu.mbarrier.token
    gpu.return
  }
}

// -----

// Its bytes are free once it is invalidated, and not before.
// CHECK: part 2: clean
!mbarrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
!tile = memref<64xi32, 3>
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, smem.arena_size = 256} {
    %c0 = arith.constant 0 : index
    %c64 = arith.constant 64 : index
    %t = gpu.thread_id x
    %v = arith.index_cast %t : index to i32
    %first = arith.cmpi eq, %t, %c0 : index
    %full = nvgpu.mbarrier.create {smem.offset = 0, smem.size = 8} -> !mbarrier
    nvgpu.mbarrier.init %full[%c0], %c64, predicate = %first : !mbarrier
    gpu.barrier
    %token = nvgpu.mbarrier.arrive %full[%c0] : !mbarrier -> !nvgpu.mbarrier.token
    gpu.barrier
    scf.if %first {
      %address = nvgpu.mbarrier.get %full[%c0] : !mbarrier -> i32
      %pointer = llvm.inttoptr %address : i32 to !llvm.ptr<3>
      nvvm.mbarrier.inval %pointer : !llvm.ptr<3>
    }
    gpu.barrier
    %a = memref.alloc() {smem.offset = 0, smem.size = 256} : !tile
    memref.store %v, %a[%t] : !tile
    gpu.return
  }
}

// -----

// CHECK: note: an op that writes it is still in flight
// CHECK: part 3: finding
!mbarrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
!tile = memref<64xi32, 3>
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, smem.arena_size = 256} {
    %c0 = arith.constant 0 : index
    %c64 = arith.constant 64 : index
    %t = gpu.thread_id x
    %v = arith.index_cast %t : index to i32
    %first = arith.cmpi eq, %t, %c0 : index
    %full = nvgpu.mbarrier.create {smem.offset = 0, smem.size = 8} -> !mbarrier
    nvgpu.mbarrier.init %full[%c0], %c64, predicate = %first : !mbarrier
    gpu.barrier
    %a = memref.alloc() {smem.offset = 0, smem.size = 256} : !tile
    memref.store %v, %a[%t] : !tile
    gpu.return
  }
}

// -----

// The invalidation must come after every use.
// CHECK: error: {{race|uninitialized}}:
// CHECK: part 4: finding
!mbarrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c64 = arith.constant 64 : index
    %t = gpu.thread_id x
    %first = arith.cmpi eq, %t, %c0 : index
    %full = nvgpu.mbarrier.create -> !mbarrier
    nvgpu.mbarrier.init %full[%c0], %c64, predicate = %first : !mbarrier
    gpu.barrier
    %token = nvgpu.mbarrier.arrive %full[%c0] : !mbarrier -> !nvgpu.mbarrier.token
    scf.if %first {
      %address = nvgpu.mbarrier.get %full[%c0] : !mbarrier -> i32
      %pointer = llvm.inttoptr %address : i32 to !llvm.ptr<3>
      nvvm.mbarrier.inval %pointer : !llvm.ptr<3>
    }
    gpu.return
  }
}

// -----

// The swizzle moves the first 16 bytes of row 1 one piece along. The lower half
// of the box is outside the tensor.
// CHECK: part 5: clean
!box = memref<8x32xi32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !box, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
func.func @host(%data: memref<8x32xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %any = memref.cast %data : memref<8x32xi32> to memref<*xi32>
  %map = nvgpu.tma.create.descriptor %any box[%c8, %c32] : memref<*xi32> -> !map
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%t, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) workgroup(%a : !box) {
    %zero = arith.constant 0 : i32
    %mark = arith.constant 99 : i32
    linalg.fill ins(%zero : i32) outs(%a : !box)
    memref.store %mark, %a[%c1, %c0] : !box
    nvgpu.tma.async.store %a to %map[%c0, %c4] : !box -> !map
    nvvm.cp.async.bulk.commit.group
    nvvm.cp.async.bulk.wait_group 0
    memref.store %zero, %a[%c1, %c0] : !box
    %c5 = arith.constant 5 : index
    %stored = memref.load %data[%c5, %c4] : memref<8x32xi32>
    %stored_ok = arith.cmpi eq, %stored, %mark : i32
    cf.assert %stored_ok, "stored"
    gpu.terminator
  }
  return
}

// -----

// CHECK: note: an op that reads it is still in flight
// CHECK: part 6: finding
!box = memref<8x32xi32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !box, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
func.func @host(%data: memref<8x32xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %any = memref.cast %data : memref<8x32xi32> to memref<*xi32>
  %map = nvgpu.tma.create.descriptor %any box[%c8, %c32] : memref<*xi32> -> !map
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%t, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) workgroup(%a : !box) {
    %zero = arith.constant 0 : i32
    %mark = arith.constant 99 : i32
    linalg.fill ins(%zero : i32) outs(%a : !box)
    memref.store %mark, %a[%c1, %c0] : !box
    nvgpu.tma.async.store %a to %map[%c0, %c4] : !box -> !map
    nvvm.cp.async.bulk.commit.group
    nvvm.cp.async.bulk.wait_group 1
    memref.store %zero, %a[%c1, %c0] : !box
    %c5 = arith.constant 5 : index
    %stored = memref.load %data[%c5, %c4] : memref<8x32xi32>
    %stored_ok = arith.cmpi eq, %stored, %mark : i32
    cf.assert %stored_ok, "stored"
    gpu.terminator
  }
  return
}

// -----

// CHECK: part 7: clean
gpu.module @m {
  gpu.func @k(%in: memref<64xi32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %j = affine.apply affine_map<(t) -> (63 - t)>(%t)
    %a = memref.alloc() : memref<64xi32, #gpu.address_space<workgroup>>
    amdgpu.gather_to_lds %in[%j], %a[%c0]
        : i32, memref<64xi32>, memref<64xi32, #gpu.address_space<workgroup>>
    amdgpu.memory_counter_wait load(0)
    amdgpu.lds_barrier
    %gathered = memref.load %a[%j] : memref<64xi32, #gpu.address_space<workgroup>>
    %source = memref.load %in[%t] : memref<64xi32>
    %gathered_ok = arith.cmpi eq, %gathered, %source : i32
    cf.assert %gathered_ok, "gathered"
    gpu.return
  }
}

// -----

// CHECK: note: an op that writes it is still in flight
// CHECK: part 8: finding
gpu.module @m {
  gpu.func @k(%in: memref<64xi32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %j = affine.apply affine_map<(t) -> (63 - t)>(%t)
    %a = memref.alloc() : memref<64xi32, #gpu.address_space<workgroup>>
    amdgpu.gather_to_lds %in[%j], %a[%c0]
        : i32, memref<64xi32>, memref<64xi32, #gpu.address_space<workgroup>>
    amdgpu.memory_counter_wait load(1)
    amdgpu.lds_barrier
    %gathered = memref.load %a[%j] : memref<64xi32, #gpu.address_space<workgroup>>
    %source = memref.load %in[%t] : memref<64xi32>
    %gathered_ok = arith.cmpi eq, %gathered, %source : i32
    cf.assert %gathered_ok, "gathered"
    gpu.return
  }
}

// -----

// A cp.async needs addresses that are multiples of its size.
// CHECK: misaligned: {{.*}} 4 past a multiple of 16
gpu.module @kernels {
  gpu.func @kernel(%o: memref<64xf32>) workgroup(%a : memref<64xf32, 3>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %k = nvgpu.device_async_copy %o[%c0], %a[%c1], 4 : memref<64xf32> to memref<64xf32, 3>
    %g = nvgpu.device_async_create_group %k
    nvgpu.device_async_wait %g
    gpu.return
  }
}
