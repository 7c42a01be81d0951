// RUN: smem-opt %s --smem-print-analysis=of=interference --verify-diagnostics -o /dev/null

!tile = memref<64xf32, 3>

func.func @in_turn(%i: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !tile
  // expected-remark @below {{%b may share bytes with %a}}
  %b = memref.alloc() : !tile
  memref.store %x, %a[%i] : !tile
  %v = memref.load %a[%i] : !tile
  memref.store %v, %b[%i] : !tile
  return
}

func.func @partial_write(%n: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : !tile
  // expected-remark @below {{%b interferes with %a: both are live at one op}}
  %b = memref.alloc() : !tile
  scf.for %i = %c1 to %n step %c1 {
    // expected-note @below {{this write is not proven to replace all of %a}}
    memref.store %x, %a[%i] : !tile
    // expected-note @below {{%a is read here, in a later iteration}}
    %v = memref.load %a[%c1] : !tile
    // expected-note @below {{both are live here}}
    memref.store %v, %b[%i] : !tile
  }
  return
}

func.func @divergent_arms(%n: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %some = arith.cmpi ult, %t, %n : index
  %a = memref.alloc() : !tile
  // expected-remark @below {{%b interferes with %a: both are live in one divergent region, where threads may be at different ops}}
  %b = memref.alloc() : !tile
  // expected-note @below {{threads may diverge here}}
  scf.if %some {
    // expected-note @below {{%a is live here}}
    memref.store %x, %a[%t] : !tile
  } else {
    // expected-note @below {{%b is live here}}
    memref.store %x, %b[%t] : !tile
  }
  return
}

func.func @uniform_phi(%all: i1, %i: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !tile
  // expected-remark @below {{%b may share bytes with %a}}
  %b = memref.alloc() : !tile
  %p = scf.if %all -> !tile {
    scf.yield %a : !tile
  } else {
    scf.yield %b : !tile
  }
  memref.store %x, %p[%i] : !tile
  return
}

func.func @divergent_phi(%n: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %some = arith.cmpi ult, %t, %n : index
  %a = memref.alloc() : !tile
  // expected-remark @below {{%b interferes with %a: one phi may hold both at once}}
  %b = memref.alloc() : !tile
  // expected-note @below {{threads may disagree on %p}}
  %p = scf.if %some -> !tile {
    scf.yield %a : !tile
  } else {
    scf.yield %b : !tile
  }
  memref.store %x, %p[%t] : !tile
  return
}

func.func @in_flight(%in: memref<64xf32>, %tag: memref<1xi32>, %i: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !tile
  // expected-remark @below {{%b interferes with %a: both are live at one op}}
  %b = memref.alloc() : !tile
  // expected-note @below {{an asynchronous access to %a starts here, and may still be in flight; on some path, no wait is known to end it}}
  memref.dma_start %in[%i], %a[%i], %i, %tag[%i] : memref<64xf32>, !tile, memref<1xi32>
  // expected-note @below {{both are live here}}
  memref.store %x, %b[%i] : !tile
  return
}

func.func @escaped(%i: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !tile
  // expected-remark @below {{%b interferes with %a: both are live at one op}}
  %b = memref.alloc() : !tile
  // expected-note @below {{the address of %a escapes here, so it is live to the end}}
  %address = memref.extract_aligned_pointer_as_index %a : !tile -> index
  // expected-note @below {{both are live here}}
  memref.store %x, %b[%i] : !tile
  return
}

func.func @concurrent(%x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !tile
  // expected-remark @below {{%b interferes with %a: groups of threads that run at the same time may need both}}
  %b = memref.alloc() : !tile
  // expected-note @below {{the regions of this op run at the same time}}
  smem.concurrent [32, 32] {
  ^bb0(%i: index):
    memref.store %x, %a[%i] : !tile
  }, {
  ^bb0(%i: index):
    memref.store %x, %b[%i] : !tile
  }
  return
}

func.func @select(%all: i1, %i: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !tile
  // expected-remark @below {{%b interferes with %a: one op accesses both}}
  %b = memref.alloc() : !tile
  // expected-note @below {{through this value, which may refer to either}}
  %either = arith.select %all, %a, %b : !tile
  // expected-note @below {{this op}}
  memref.store %x, %either[%i] : !tile
  return
}

// Moving the read would not help.
func.func @escape_before_read(%i: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !tile
  // expected-remark @below {{%b interferes with %a: both are live at one op}}
  %b = memref.alloc() : !tile
  // expected-note @below {{the address of %a escapes here, so it is live to the end}}
  %address = memref.extract_aligned_pointer_as_index %a : !tile -> index
  // expected-note @below {{both are live here}}
  memref.store %x, %b[%i] : !tile
  %v = memref.load %a[%i] : !tile
  return
}

func.func private @opaque(!tile)
func.func private @finish()

func.func private @helper(%given: !tile) {
  // expected-note @below {{this op is unknown, so it may go on using %a; if it does not, mark it 'smem.synchronous'}}
  call @opaque(%given) : (!tile) -> ()
  return
}

// The copy is nearer, but it has ended.
func.func @unknown_op_in_callee(%in: memref<64xf32>, %i: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !tile
  // expected-remark @below {{%b interferes with %a: both are live at one op}}
  %b = memref.alloc() : !tile
  // expected-note @below {{this call may leave an access to %a in flight}}
  call @helper(%a) : (!tile) -> ()
  %copy = nvgpu.device_async_copy %in[%i], %a[%i], 1 : memref<64xf32> to !tile
  %group = nvgpu.device_async_create_group %copy
  nvgpu.device_async_wait %group
  // expected-note @below {{both are live here}}
  memref.store %x, %b[%i] : !tile
  call @finish() : () -> ()
  return
}

// The first copy has a wait, and the write in one arm cannot reach the other.
func.func @near_misses(%in: memref<64xf32>, %all: i1, %i: index, %x: f32) attributes {gpu.kernel} {
  %a = memref.alloc() : !tile
  // expected-remark @below {{%b interferes with %a: both are live at one op}}
  %b = memref.alloc() : !tile
  // expected-remark @below {{%c interferes with %a: both are live at one op}}
  // expected-remark @below {{%c interferes with %b: both are live at one op}}
  %c = memref.alloc() : !tile
  memref.store %x, %c[%i] : !tile
  // expected-note @below {{an asynchronous access to %a starts here, and may still be in flight}}
  // expected-note @below {{both are live here}}
  %copy = nvgpu.device_async_copy %in[%i], %a[%i], 1 : memref<64xf32> to !tile
  %group = nvgpu.device_async_create_group %copy
  // expected-note @below {{both are live here}}
  memref.store %x, %b[%i] : !tile
  nvgpu.device_async_wait %group
  scf.if %all {
    memref.store %x, %c[%i] : !tile
  } else {
    gpu.barrier
    // expected-note @below {{%c is read here}}
    %v = memref.load %c[%i] : !tile
  }
  %late = nvgpu.device_async_copy %in[%i], %a[%i], 1 : memref<64xf32> to !tile
  return
}
