// A plan is not called least where a conservative assumption costs bytes.
// RUN: smem-opt %s --smem-report=output=- -o /dev/null | FileCheck %s
// RUN: smem-opt %s --smem-report='format=json output=-' -o /dev/null \
// RUN:   | FileCheck %s --check-prefix=JSON
// RUN: smem-opt %s --smem-allocate --remarks-filter=smem -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK

// JSON: "proven_least": false
// JSON: "assumption": "escape",
// JSON-NEXT: "op": "memref.extract_aligned_pointer_as_index",
// JSON: "bytes_without": 256,

// REMARK: Function=escape {{.*}}bytes are lost to an address that escapes{{.*}}bytes_without=256
// REMARK: Function=escape {{.*}}the arena is not proven least

!tile = memref<64xf32, 3>

func.func private @start(!tile)
func.func private @finish()

// CHECK-LABEL: kernel escape
// CHECK-NEXT: bytes 512, not proven least
// CHECK: doubt 256 bytes without an address that escapes: memref.extract_aligned_pointer_as_index at
func.func @escape(%in: memref<64xf32>, %n: index, %x: f32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  %address = memref.extract_aligned_pointer_as_index %a : !tile -> index
  memref.store %x, %b[%t] : !tile
  return
}

// The two buffers are live together in any case.
// CHECK-LABEL: kernel harmless_escape
// CHECK-NEXT: bytes 512, proven least
// CHECK-NOT: lost to doubt
func.func @harmless_escape(%in: memref<64xf32>, %n: index, %x: f32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  %address = memref.extract_aligned_pointer_as_index %a : !tile -> index
  memref.copy %a, %b : !tile to !tile
  return
}

// CHECK-LABEL: kernel unknown_op
// CHECK-NEXT: bytes 512, not proven least
// CHECK: doubt 256 bytes without an unknown op: func.call at
func.func @unknown_op(%in: memref<64xf32>, %n: index, %x: f32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  func.call @start(%a) : (!tile) -> ()
  gpu.barrier
  memref.store %x, %b[%t] : !tile
  gpu.barrier
  func.call @finish() : () -> ()
  return
}

// CHECK-LABEL: kernel no_wait
// CHECK-NEXT: bytes 512, not proven least
// CHECK: doubt 256 bytes without an access with no known wait: memref.dma_start at
func.func @no_wait(%in: memref<64xf32>, %n: index, %x: f32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  %tag = memref.alloca() : memref<1xi32>
  memref.dma_start %in[%t], %a[%t], %n, %tag[%t] : memref<64xf32>, !tile, memref<1xi32>
  memref.store %x, %b[%t] : !tile
  return
}

// CHECK-LABEL: kernel overwrite
// CHECK-NEXT: bytes 512, not proven least
// CHECK: doubt 256 bytes without an overwrite that is not proven: memref.store at
func.func @overwrite(%in: memref<64xf32>, %n: index, %x: f32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  %c1 = arith.constant 1 : index
  %own = arith.xori %t, %n : index
  scf.for %i = %c1 to %n step %c1 {
    memref.store %x, %a[%own] : !tile
    %u = memref.load %a[%t] : !tile
    memref.store %x, %b[%t] : !tile
  }
  return
}

// One element is certainly not the whole buffer.
// CHECK-LABEL: kernel one_element
// CHECK-NEXT: bytes 512, proven least
func.func @one_element(%in: memref<64xf32>, %n: index, %x: f32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    memref.store %x, %a[%n] : !tile
    %u = memref.load %a[%t] : !tile
    memref.store %x, %b[%t] : !tile
  }
  return
}

// CHECK-LABEL: kernel block_size
// CHECK-NEXT: bytes 512, not proven least
// CHECK: doubt 256 bytes without an overwrite with no known block size: memref.store at
func.func @block_size(%in: memref<64xf32>, %n: index, %x: f32)
    attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    memref.store %x, %a[%t] : !tile
    %u = memref.load %a[%t] : !tile
    memref.store %x, %b[%t] : !tile
  }
  return
}

// CHECK-LABEL: kernel divergence
// CHECK-NEXT: bytes 512, not proven least
// CHECK: doubt 256 bytes without threads that may diverge: scf.if at
func.func @divergence(%in: memref<64xf32>, %n: index, %x: f32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  %v = memref.load %in[%t] : memref<64xf32>
  %c = arith.cmpf olt, %v, %x : f32
  scf.if %c {
    memref.store %x, %a[%t] : !tile
    memref.store %x, %b[%t] : !tile
  }
  return
}

// CHECK-LABEL: kernel waiting
// CHECK-NEXT: bytes 512, not proven least
// CHECK: doubt 256 bytes without threads that may be waiting: func.call at
func.func @waiting(%in: memref<64xf32>, %n: index, %x: f32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  func.call @finish() : () -> ()
  memref.store %x, %a[%t] : !tile
  memref.store %x, %b[%t] : !tile
  func.call @finish() : () -> ()
  return
}

// CHECK-LABEL: kernel callers
// CHECK-NEXT: bytes 512, not proven least
// CHECK: doubt 256 bytes without callers outside the module: func.func at
func.func @callers(%in: memref<64xf32>, %n: index, %x: f32)
    attributes {gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  memref.store %x, %a[%t] : !tile
  memref.store %x, %b[%t] : !tile
  return
}

// Either assumption alone keeps the buffers apart.
// CHECK-LABEL: kernel both
// CHECK-NEXT: bytes 512, not proven least
// CHECK: doubt 256 bytes without an address that escapes and the other doubts
// CHECK: doubt 256 bytes without callers outside the module and the other doubts
func.func @both(%in: memref<64xf32>, %n: index, %x: f32)
    attributes {gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  %address = memref.extract_aligned_pointer_as_index %a : !tile -> index
  memref.store %x, %a[%t] : !tile
  memref.store %x, %b[%t] : !tile
  return
}
