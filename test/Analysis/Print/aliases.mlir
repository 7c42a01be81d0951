// RUN: smem-opt %s --smem-print-analysis=of=aliases --verify-diagnostics -o /dev/null

!tile = memref<64xf32, 3>

func.func @views(%c: i1, %i: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  // expected-remark @below {{%a is a buffer of 256 bytes, aligned to 16}}
  %a = memref.alloc() : !tile
  // expected-remark @below {{%b is a buffer of 256 bytes, aligned to 128}}
  %b = memref.alloc() {alignment = 128} : !tile
  // expected-remark @below {{refers to %a, %b}}
  %either = arith.select %c, %a, %b : !tile
  // expected-remark @below {{refers to %a, %b}}
  %cast = memref.cast %either : !tile to memref<?xf32, 3>
  memref.store %x, %cast[%i] : memref<?xf32, 3>
  // expected-remark @below {{the address of %b escapes}}
  %address = memref.extract_aligned_pointer_as_index %b : !tile -> index
  return
}

func.func @loop_carried(%n: index) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c1 = arith.constant 1 : index
  // expected-remark @below {{%first is a buffer of 256 bytes, aligned to 16}}
  %first = memref.alloc() : !tile
  // expected-remark @below {{%last is a phi that holds one of %first, %next}}
  %last = scf.for %i = %c1 to %n step %c1
      // expected-remark @below {{%old is a phi that holds one of %first, %next}}
      iter_args(%old = %first) -> !tile {
    // expected-remark @below {{%next is a buffer of 256 bytes, aligned to 16}}
    %next = memref.alloc() : !tile
    scf.yield %next : !tile
  }
  return
}

// expected-remark @below {{%given is a parameter, which may be any buffer of a caller}}
func.func private @callee(%given: !tile) -> !tile {
  // expected-remark @below {{%own is a buffer of 32 bytes, aligned to 16}}
  %own = memref.alloc() : memref<8xf32, 3>
  return %given : !tile
}

func.func @caller() attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  // expected-remark @below {{%a is a buffer of 256 bytes, aligned to 16}}
  %a = memref.alloc() : !tile
  // expected-remark @below {{the frame of @callee is a buffer, aligned to 16}}
  // expected-remark @below {{%same is a phi that holds %a}}
  %same = call @callee(%a) : (!tile) -> !tile
  return
}
