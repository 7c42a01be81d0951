// An arena is cut into globals wherever no buffer spans the cut.

// RUN: smem-opt %s --split-input-file --smem-lower | FileCheck %s

!row = memref<64xf32, 3>

// %a and %c overlap only through %b. %d begins where %c ends.
// CHECK: memref.global "private" @__smem_chain : memref<512xi8, 3> {{.*}}smem.arena
// CHECK-NEXT: memref.global "private" @__smem_chain_part1 : memref<256xi8, 3> {{.*}}smem.arena
// CHECK-NEXT: gpu.func @chain{{.*}}smem.arena_size = 768
// CHECK-NEXT: %[[FIRST:.*]] = memref.get_global @__smem_chain :
// CHECK-NEXT: %[[SECOND:.*]] = memref.get_global @__smem_chain_part1 :
// CHECK: memref.view %[[FIRST]][%c0]
// CHECK: memref.view %[[FIRST]][%c128]
// CHECK: memref.view %[[FIRST]][%c256]
// CHECK: memref.view %[[SECOND]][%c0
gpu.module @kernels {
  gpu.func @chain() kernel attributes {smem.arena_size = 768} {
    %a = memref.alloc() {smem.offset = 0, smem.size = 256} : !row
    %b = memref.alloc() {smem.offset = 128, smem.size = 256} : !row
    %c = memref.alloc() {smem.offset = 256, smem.size = 256} : !row
    %d = memref.alloc() {smem.offset = 512, smem.size = 256} : !row
    gpu.return
  }
}

// -----

!row = memref<64xf32, 3>

// A cut at byte 256 would leave %c at byte 256 of a global, and not aligned.
// CHECK: memref.global "private" @__smem_aligned : memref<768xi8, 3> {{.*}}alignment = 512
// CHECK-NEXT: gpu.func @aligned
gpu.module @kernels {
  gpu.func @aligned() kernel attributes {smem.arena_size = 768} {
    %a = memref.alloc() {smem.offset = 0, smem.size = 256} : !row
    %b = memref.alloc() {smem.offset = 256, smem.size = 512} : memref<128xf32, 3>
    %c = memref.alloc() {alignment = 512, smem.offset = 512, smem.size = 256} : !row
    gpu.return
  }
}

// -----

!row = memref<64xf32, 3>

// A pinned buffer keeps its offset from the first global.
// CHECK: memref.global "private" @__smem_pinned : memref<512xi8, 3>
// CHECK-NEXT: memref.global "private" @__smem_pinned_part1 : memref<256xi8, 3>
// CHECK: %[[FIRST:.*]] = memref.get_global @__smem_pinned :
// CHECK: memref.view %[[FIRST]][%c256]
gpu.module @kernels {
  gpu.func @pinned() kernel attributes {smem.arena_size = 768} {
    %a = memref.alloc() {smem.offset = 0, smem.size = 256} : !row
    %b = memref.alloc() {smem.offset = 256, smem.pinned_offset = 256, smem.size = 256} : !row
    %c = memref.alloc() {smem.offset = 512, smem.size = 256} : !row
    %empty = memref.alloc() {smem.offset = 768, smem.size = 0} : memref<0xf32, 3>
    gpu.return
  }
}

// -----

// With the short part first, these would take 272 bytes.
// CHECK: memref.global "private" @__smem_room : memref<256xi8, 3>
// CHECK-NEXT: memref.global "private" @__smem_room_part1 : memref<4xi8, 3>
// CHECK: memref.global "private" @__smem_no_room : memref<260xi8, 3>
// CHECK-NEXT: gpu.func @no_room
gpu.module @kernels {
  gpu.func @room() kernel attributes {smem.arena_size = 260, smem.target = 272} {
    %a = memref.alloc() {smem.offset = 0, smem.size = 256} : memref<64xf32, 3>
    %b = memref.alloc() {smem.offset = 256, smem.size = 4} : memref<1xf32, 3>
    gpu.return
  }
  gpu.func @no_room() kernel attributes {smem.arena_size = 260, smem.target = 271} {
    %a = memref.alloc() {smem.offset = 0, smem.size = 256} : memref<64xf32, 3>
    %b = memref.alloc() {smem.offset = 256, smem.size = 4} : memref<1xf32, 3>
    gpu.return
  }
}

// -----

// All dynamic memory is one object.
// CHECK: memref.global @__smem_dynamic : memref<0xi8, 3> {{.*}}smem.size = 65536
// CHECK-NEXT: gpu.func @dynamic
gpu.module @kernels {
  gpu.func @dynamic() kernel attributes {smem.arena_size = 65536} {
    %a = memref.alloc() {smem.offset = 0, smem.size = 32768} : memref<32768xi8, 3>
    %b = memref.alloc() {smem.offset = 32768, smem.size = 32768} : memref<32768xi8, 3>
    gpu.return
  }
}

// -----

!row = memref<64xf32, 3>

gpu.module @kernels {
  // A frame is cut too. Its one call lets the callee name the globals.
  // CHECK: func private @once()
  // CHECK-NEXT: memref.get_global @__smem_kernel :
  // CHECK: memref.get_global @__smem_kernel_part1 :
  func.func private @once() attributes {smem.arena_size = 512} {
    %a = memref.alloc() {smem.offset = 0, smem.size = 256} : !row
    %b = memref.alloc() {smem.offset = 256, smem.size = 256} : !row
    return
  }

  // Its calls pass different bytes of one global.
  // CHECK: func private @twice(%[[FRAME:.*]]: memref<256xi8,
  // CHECK-NOT: memref.get_global
  // CHECK: memref.view %[[FRAME]]
  func.func private @twice() attributes {smem.arena_size = 256} {
    %a = memref.alloc() {smem.offset = 0, smem.size = 256} : !row
    return
  }

  // CHECK: memref.global "private" @__smem_kernel_part2 : memref<384xi8,
  // CHECK-NEXT: gpu.func @kernel
  gpu.func @kernel() kernel attributes {smem.arena_size = 896} {
    func.call @once() {smem.offset = 0, smem.size = 512} : () -> ()
    func.call @twice() {smem.offset = 512, smem.size = 256} : () -> ()
    gpu.barrier
    func.call @twice() {smem.offset = 640, smem.size = 256} : () -> ()
    gpu.return
  }
}

// -----

// Only the kernel names parts that must be declared in order.
// CHECK: func private @callee(
// CHECK-NOT: memref.get_global
// CHECK: memref.global "private" @__smem_kernel_part1 : memref<4xi8, 3>
gpu.module @kernels {
  func.func private @callee() attributes {smem.arena_size = 4} {
    %a = memref.alloc() {smem.offset = 0, smem.size = 4} : memref<1xf32, 3>
    return
  }

  gpu.func @kernel() kernel attributes {smem.arena_size = 260} {
    %a = memref.alloc() {smem.offset = 0, smem.size = 256} : memref<64xf32, 3>
    func.call @callee() {smem.offset = 256, smem.size = 4} : () -> ()
    gpu.return
  }
}
