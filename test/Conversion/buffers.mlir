// RUN: smem-opt %s --smem-pipeline=target=sm_80 -o %t
// RUN: FileCheck %s < %t --implicit-check-not=memref.alloc --implicit-check-not=dealloc \
// RUN:   --implicit-check-not="workgroup(" --implicit-check-not=keep_alive
// RUN: mlir-opt %t --gpu-lower-to-nvvm-pipeline="cubin-chip=sm_80 cubin-features=+ptx80 cubin-format=isa" \
// RUN:   | FileCheck %s --check-prefix=PTX --implicit-check-not=malloc

// PTX-DAG: .shared .align 16 .b8 __smem_kinds_part2[148]
// PTX-DAG: .extern .shared .align 64 .b8 __smem_large[]

#shared = #gpu.address_space<workgroup>
!t = memref<64xf32, #shared>
!padded = memref<4x8xf32, strided<[9, 1], offset: 2>, 3>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    // CHECK: memref.global "private" @__smem_kinds : {{.*}} = uninitialized {alignment = 64 : i64, smem.arena}
    // CHECK: gpu.func @kinds({{.*}}) private({{.*}}) kernel {{.*}}smem.lowered
    gpu.func @kinds(%out: memref<64xf32>, %n: index)
        workgroup(%a: !t {llvm.align = 64 : i64}) private(%p: memref<1xf32, #gpu.address_space<private>>) kernel {
      %t = gpu.thread_id x
      // CHECK: memref.reinterpret_cast {{.*}} offset: [2], sizes: [4, 8], strides: [9, 1]
      %b = memref.alloca() : !padded
      %rows = affine.min affine_map<()[s] -> (s, 16)>()[%n]
      // CHECK: %[[ROWS:.*]] = affine.min
      // CHECK: memref.view {{.*}}[%[[ROWS]]]
      // CHECK-NEXT: memref.memory_space_cast
      %c = smem.alloc(%rows) : memref<?xf32, #shared>
      %x = memref.load %out[%t] : memref<64xf32>
      memref.store %x, %a[%t] : !t
      memref.store %x, %b[%t, %t] : !padded
      memref.store %x, %c[%t] : memref<?xf32, #shared>
      gpu.barrier
      %y = memref.load %b[%n, %n] : !padded
      memref.store %y, %out[%t] : memref<64xf32>
      smem.keep_alive %a : !t
      smem.dealloc %c : memref<?xf32, #shared>
      gpu.return
    }

    // The author's dynamic memory moves to the end of a dynamic arena.
    // CHECK: memref.global @__smem_large : memref<0xi8, {{.*}}> {alignment = 64 : i64, smem.arena, smem.size = 65536 : i64}
    // CHECK: %[[END:.*]] = arith.constant 65536 : index
    // CHECK-NEXT: memref.view %{{.*}}[%[[END]]]
    gpu.func @large(%x: i8, %n: index) kernel {
      %a = memref.alloc() : memref<65530xi8, #shared>
      %own = gpu.dynamic_shared_memory : memref<?xi8, #shared>
      memref.store %x, %a[%n] : memref<65530xi8, #shared>
      memref.store %x, %own[%n] : memref<?xi8, #shared>
      gpu.return
    }
  }

  // CHECK-LABEL: func @host
  func.func @host(%x: i8, %n: index, %out: memref<64xf32>) {
    %bytes = arith.constant 100 : i32
    // CHECK: %[[TOTAL:.*]] = arith.constant 65636 : i32
    // CHECK: gpu.launch_func {{.*}} dynamic_shared_memory_size %[[TOTAL]]
    gpu.launch_func @kernels::@large blocks in (%n, %n, %n) threads in (%n, %n, %n)
        dynamic_shared_memory_size %bytes args(%x : i8, %n : index)

    %promoted = memref.alloc() : !t
    // CHECK: gpu.launch
    // CHECK-NEXT: memref.get_global @__smem : memref<256xi8,
    // CHECK-NEXT: memref.get_global @__smem_part1 : memref<256xi8,
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
        threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) workgroup(%a: !t) {
      %y = memref.load %out[%tx] : memref<64xf32>
      memref.store %y, %a[%tx] : !t
      memref.store %y, %promoted[%tx] : !t
      gpu.barrier
      %z = memref.load %a[%n] : !t
      memref.store %z, %out[%tx] : memref<64xf32>
      gpu.terminator
    }
    memref.dealloc %promoted : !t
    return
  }
}
