// The error for a kernel that does not fit says what stands in the way.
// RUN: not smem-opt %s --split-input-file --smem-allocate=capacity=1024 2>&1 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,PLAIN
// RUN: not smem-opt %s --split-input-file \
// RUN:   --smem-allocate='capacity=1024 spill=true' 2>&1 | FileCheck %s

// PLAIN: error: {{.*}}each element of type 'i4' is counted as a byte, so packing
// PLAIN-SAME: spill=true would
gpu.module @packed {
  gpu.func @kernel(%i: index, %x: i4) kernel {
    %a = memref.alloc() : memref<2048xi4, 3>
    memref.store %x, %a[%i] : memref<2048xi4, 3>
    gpu.return
  }
}

// -----

// CHECK: error: {{.*}}; spilling cannot help, since 2048 bytes must stay in shared memory{{$}}
// CHECK: note: {{.*}}because 'nvgpu.device_async_copy' accesses it asynchronously
gpu.module @asynchronous {
  gpu.func @kernel(%in: memref<512xf32>, %i: index) kernel {
    %a = memref.alloc() : memref<512xf32, 3>
    %copy = nvgpu.device_async_copy %in[%i], %a[%i], 4
        : memref<512xf32> to memref<512xf32, 3>
    %group = nvgpu.device_async_create_group %copy
    nvgpu.device_async_wait %group
    gpu.return
  }
}
