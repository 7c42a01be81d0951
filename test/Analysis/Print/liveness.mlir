// RUN: smem-opt %s --smem-print-analysis=of=liveness --verify-diagnostics -o /dev/null

!tile = memref<64xf32, 3>

func.func @gap(%x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !tile
  %t = gpu.thread_id x
  // expected-remark @below {{live: [%a]}}
  memref.store %x, %a[%t] : !tile
  // expected-remark @below {{live: [%a]}}
  %u = memref.load %a[%t] : !tile
  // expected-remark @below {{live: []}}
  gpu.barrier
  // expected-remark @below {{a complete overwrite of %a starts here}}
  // expected-remark @below {{live: [%a]}}
  memref.store %x, %a[%t] : !tile
  // expected-remark @below {{live: [%a]}}
  %v = memref.load %a[%t] : !tile
  // expected-remark @below {{live: []}}
  gpu.barrier
  return
}

// Half of the old contents survive the second store, and may be read.
func.func @no_gap(%x: f32, %i: index) attributes {gpu.kernel, gpu.known_block_size = array<i32: 32, 1, 1>} {
  %a = memref.alloc() : !tile
  %t = gpu.thread_id x
  // expected-remark @below {{live: [%a]}}
  memref.store %x, %a[%t] : !tile
  // expected-remark @below {{live: [%a]}}
  gpu.barrier
  // expected-remark @below {{live: [%a]}}
  memref.store %x, %a[%t] : !tile
  // expected-remark @below {{live: [%a]}}
  %v = memref.load %a[%i] : !tile
  return
}

func.func @loop_carried(%n: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c1 = arith.constant 1 : index
  %first = memref.alloc() : !tile
  // expected-remark @below {{live: [%first]}}
  memref.store %x, %first[%c1] : !tile
  %last = scf.for %i = %c1 to %n step %c1
      iter_args(%old = %first) -> !tile {
    // expected-remark @below {{live: [%old]}}
    %v = memref.load %old[%c1] : !tile
    %next = memref.alloc() : !tile
    // expected-remark @below {{live: [%next]}}
    memref.store %v, %next[%c1] : !tile
    scf.yield %next : !tile
  }
  // expected-remark @below {{live: []}}
  gpu.barrier
  return
}

func.func @groups(%in: memref<64xf32>, %i: index) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  // expected-remark @below {{live: [%a (in flight)]}}
  %ca = nvgpu.device_async_copy %in[%i], %a[%i], 1 : memref<64xf32> to !tile
  // expected-remark @below {{live: [%a (in flight)]}}
  %ga = nvgpu.device_async_create_group %ca
  // expected-remark @below {{live: [%a (in flight), %b (in flight)]}}
  %cb = nvgpu.device_async_copy %in[%i], %b[%i], 1 : memref<64xf32> to !tile
  // expected-remark @below {{live: [%a (in flight), %b (in flight)]}}
  %gb = nvgpu.device_async_create_group %cb
  // expected-remark @below {{live: [%a (in flight), %b (in flight)]}}
  nvgpu.device_async_wait %ga {numGroups = 1 : i32}
  // expected-remark @below {{live: [%b (in flight)]}}
  gpu.barrier
  // expected-remark @below {{live: [%b (in flight)]}}
  nvgpu.device_async_wait %gb
  // expected-remark @below {{live: []}}
  gpu.barrier
  return
}

func.func @escape() attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !tile
  // expected-remark @below {{live: []}}
  gpu.barrier
  // expected-remark @below {{live: [%a]}}
  %address = memref.extract_aligned_pointer_as_index %a : !tile -> index
  // expected-remark @below {{live: [%a]}}
  gpu.barrier
  return
}
