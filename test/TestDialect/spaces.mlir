// An op's own cost, scratch and choice of memory.

// RUN: smem-foreign-opt %s --smem-assign-spaces=capacity=4096 --smem-verify | FileCheck %s

// The table stays, and the data comes in beside the scratch.
// CHECK-LABEL: @room
// CHECK-SAME: ns_before = 3.200000e+02
// CHECK: smem.copy_start %arg1
// CHECK: foreign.convolve %arg0, {{.*}} : memref<256xf32>, memref<256xf32, 1>
func.func @room(%table: memref<256xf32>, %data: memref<256xf32> {llvm.noalias}) {
  foreign.convolve %table, %data flops 0 scratch 3072 : memref<256xf32>, memref<256xf32>
  foreign.convolve %table, %data flops 0 scratch 3072 : memref<256xf32>, memref<256xf32>
  return
}

// CHECK-LABEL: @no_room
// CHECK-NOT: smem.copy_start
func.func @no_room(%table: memref<256xf32>, %data: memref<256xf32> {llvm.noalias}) {
  foreign.convolve %table, %data flops 0 scratch 3088 : memref<256xf32>, memref<256xf32>
  foreign.convolve %table, %data flops 0 scratch 3088 : memref<256xf32>, memref<256xf32>
  return
}

// Its arithmetic hides its accesses.
// CHECK-LABEL: @no_gain
// CHECK-SAME: ns_before = 1.000000e+03
// CHECK-NOT: smem.copy_start
func.func @no_gain(%table: memref<256xf32>, %data: memref<256xf32> {llvm.noalias}) {
  foreign.convolve %table, %data flops 1024000 scratch 16 : memref<256xf32>, memref<256xf32>
  return
}

// A loop that says so carries its buffer in fast memory.
// CHECK-LABEL: @carried
// CHECK: foreign.repeat 4(%{{.*}}) : (memref<256xf32, 1>) -> memref<256xf32, 1>
func.func @carried(%table: memref<256xf32>) {
  %data = memref.alloc() : memref<256xf32>
  %last = foreign.repeat 4 (%data) : (memref<256xf32>) -> memref<256xf32> {
  ^bb0(%i: index, %own: memref<256xf32>):
    foreign.convolve %table, %own flops 0 scratch 16 : memref<256xf32>, memref<256xf32>
    foreign.yield %own : memref<256xf32>
  }
  return
}
