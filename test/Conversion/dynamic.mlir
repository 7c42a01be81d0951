// The author's dynamic memory, beside an arena or without one.

// RUN: smem-opt %s --split-input-file --smem-pipeline=target=sm_90 \
// RUN:   | FileCheck %s --implicit-check-not=gpu.dynamic_shared_memory

// It keeps its alignment, and the arena records what a launch must add.
// CHECK: memref.global @__smem_kernel {{.*}}alignment = 128 {{.*}}smem.size = 80128 :
// CHECK: arith.constant 80128
gpu.module @kernels {
  memref.global @dyn : memref<0xf32, 3> {alignment = 128 : i64}
  gpu.func @kernel(%f: f32) workgroup(%a : memref<20001xf32, 3>) kernel {
    %t = gpu.thread_id x
    %g = memref.get_global @dyn : memref<0xf32, 3>
    %address = memref.extract_aligned_pointer_as_index %g : memref<0xf32, 3> -> index
    %d = memref.reinterpret_cast %g to offset: [0], sizes: [64], strides: [1] : memref<0xf32, 3> to memref<64xf32, 3>
    memref.store %f, %d[%t] : memref<64xf32, 3>
    memref.store %f, %a[%t] : memref<20001xf32, 3>
    gpu.return
  }
}

// -----

// Stock lowering would put it on the scratch of the reduction.
// CHECK: memref.global @__smem : memref<0xi8
// CHECK: memref.get_global @__smem
module attributes {gpu.container_module} {
gpu.module @kernels {
  gpu.func @kernel(%o: memref<64xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %s = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %d = memref.view %s[%c0][] : memref<?xi8, #gpu.address_space<workgroup>> to memref<64xf32, #gpu.address_space<workgroup>>
    %v = memref.load %o[%t] : memref<64xf32>
    memref.store %v, %d[%t] : memref<64xf32, #gpu.address_space<workgroup>>
    %r = gpu.all_reduce add %v uniform {} : (f32) -> f32
    %w = memref.load %d[%t] : memref<64xf32, #gpu.address_space<workgroup>>
    %x = arith.addf %r, %w : f32
    memref.store %x, %o[%t] : memref<64xf32>
    gpu.return
  }
}
}
