// No buffer is read after another has overwritten it.
//
// Each plan is right as it stands. It becomes wrong when the buffers at #apart
// move to offset 0 and the lines that end in "needed" are left out.
//
// RUN: smem-opt %s --allow-unregistered-dialect --smem-verify -o /dev/null
// RUN: sed -e 's/^#apart = .*/#apart = 0/' -e 's|.* // needed$||' %s \
// RUN:   | not smem-opt --allow-unregistered-dialect --smem-verify 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=error:

#apart = 64
!tile = memref<16xf32, 3>

func.func @dead_write(%v: f32, %i: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = #apart, smem.size = 64} : !tile
  memref.store %v, %a[%i] : !tile
  gpu.barrier
  memref.store %v, %b[%i] : !tile
  gpu.barrier
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
  smem.keep_alive %a : !tile
  return
}

// %c shares with both, once they are dead.
func.func @select(%v: f32, %i: index, %flag: i1)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 128, smem.size = 64} : !tile
  %c = memref.alloc() {smem.offset = #apart, smem.size = 64} : !tile
  %d = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  memref.store %v, %a[%i] : !tile
  memref.store %v, %b[%i] : !tile
  %pick = arith.select %flag, %a, %b : !tile
  gpu.barrier
  memref.store %v, %c[%i] : !tile
  gpu.barrier
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
  smem.keep_alive %pick : !tile
  gpu.barrier
  memref.store %v, %d[%i] : !tile
  return
}

func.func @read_every_trip(%v: f32, %i: index, %n: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = #apart, smem.size = 64} : !tile
  %after = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  memref.store %v, %a[%i] : !tile
  scf.for %k = %i to %n step %i {
    gpu.barrier
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
    smem.keep_alive %a : !tile
    gpu.barrier
    memref.store %v, %b[%i] : !tile
  }
  gpu.barrier
  memref.store %v, %after[%i] : !tile
  return
}

func.func @other_arm(%v: f32, %i: index, %flag: i1)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %c = memref.alloc() {smem.offset = #apart, smem.size = 64} : !tile
  memref.store %v, %a[%i] : !tile
  gpu.barrier
  cf.cond_br %flag, ^first, ^second
^first:
  memref.store %v, %b[%i] : !tile
  return
^second:
  memref.store %v, %c[%i] : !tile
  gpu.barrier
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
  smem.keep_alive %a : !tile
  return
}

func.func @view(%v: f32, %i: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = #apart, smem.size = 64} : !tile
  %half = memref.subview %a[0] [8] [1] : !tile to memref<8xf32, strided<[1]>, 3>
  memref.store %v, %half[%i] : memref<8xf32, strided<[1]>, 3>
  gpu.barrier
  memref.store %v, %b[%i] : !tile
  gpu.barrier
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 32), which another buffer may have overwritten
  smem.keep_alive %half : memref<8xf32, strided<[1]>, 3>
  return
}

func.func @one_op(%v: f32, %i: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = #apart, smem.size = 64} : !tile
  memref.store %v, %a[%i] : !tile
  gpu.barrier
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'memref.copy' uses two buffers at once that share bytes [0, 64)
  memref.copy %a, %b : !tile to !tile
  return
}

func.func @unknown_op(%v: f32, %i: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = #apart, smem.size = 64} : !tile
  memref.store %v, %a[%i] : !tile
  gpu.barrier
  "other.op"(%b) : (!tile) -> ()
  gpu.barrier
  // CHECK: :[[@LINE+2]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
  // CHECK: note: 'other.op' writes them
  smem.keep_alive %a : !tile
  return
}

func.func @unknown_region(%v: f32, %i: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = #apart, smem.size = 64} : !tile
  "other.op"(%a) ({
  ^bb0(%inner: !tile):
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'memref.store' writes bytes [0, 64) while an access to another buffer may be in flight
    memref.store %v, %b[%i] : !tile
    "other.yield"() : () -> ()
  }) : (!tile) -> ()
  return
}

func.func @escape(%v: f32, %i: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = #apart, smem.size = 64} : !tile
  %before = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  memref.store %v, %before[%i] : !tile
  gpu.barrier
  %address = memref.extract_aligned_pointer_as_index %a : !tile -> index
  memref.dealloc %a : !tile
  gpu.barrier
  // CHECK: :[[@LINE+2]]:{{[0-9]+}}: error: 'memref.store' writes bytes [0, 64) after the address of another buffer there escaped
  // CHECK: note: it escapes through 'memref.extract_aligned_pointer_as_index'
  memref.store %v, %b[%i] : !tile
  return
}

func.func @escape_in_every_trip(%v: f32, %i: index, %n: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  scf.for %k = %i to %n step %i {
    %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
    // CHECK: :[[@LINE+2]]:{{[0-9]+}}: error: {{.*}} escaped
    // CHECK: note: they are two instances of one allocation
    %address = memref.extract_aligned_pointer_as_index %a : !tile -> index
    memref.dealloc %a : !tile // needed
    gpu.barrier
  }
  return
}

// The result is one buffer or the other, so the two may share.
func.func @merged(%v: f32, %i: index, %flag: i1)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %c = memref.alloc() {smem.offset = #apart, smem.size = 64} : !tile
  %pick = scf.if %flag -> !tile {
    memref.store %v, %a[%i] : !tile
    scf.yield %a : !tile
  } else {
    memref.store %v, %b[%i] : !tile
    scf.yield %b : !tile
  }
  memref.store %v, %pick[%i] : !tile
  gpu.barrier
  memref.store %v, %c[%i] : !tile
  gpu.barrier
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
  smem.keep_alive %pick : !tile
  return
}

func.func @carried_and_replaced(%v: f32, %i: index, %n: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %first = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  memref.store %v, %first[%i] : !tile
  %last = scf.for %k = %i to %n step %i iter_args(%current = %first) -> !tile {
    %next = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64) with no barrier since
    smem.keep_alive %current : !tile
    gpu.barrier // needed
    memref.store %v, %next[%i] : !tile
    scf.yield %next : !tile
  }
  smem.keep_alive %last : !tile
  return
}

func.func @swapped(%v: f32, %i: index, %n: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = #apart, smem.size = 64} : !tile
  memref.store %v, %a[%i] : !tile
  %last:2 = scf.for %k = %i to %n step %i
      iter_args(%from = %a, %to = %b) -> (!tile, !tile) {
    gpu.barrier
    memref.store %v, %to[%i] : !tile
    gpu.barrier
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
    smem.keep_alive %from : !tile
    scf.yield %to, %from : !tile, !tile
  }
  return
}

func.func @block_to_itself(%v: f32, %i: index, %flag: i1)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = #apart, smem.size = 64} : !tile
  memref.store %v, %a[%i] : !tile
  cf.br ^again(%a : !tile)
^again(%current: !tile):
  gpu.barrier
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
  smem.keep_alive %current : !tile
  gpu.barrier
  memref.store %v, %b[%i] : !tile
  cf.cond_br %flag, ^again(%current : !tile), ^end
^end:
  return
}

// The threads that leave the loop all pass %b on, so %a is dead on that path.
func.func @dead_on_one_arm(%v: f32, %flag: i1)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %x = gpu.thread_id x
  %a = memref.alloc() {smem.offset = 64, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %c = memref.alloc() {smem.offset = #apart, smem.size = 64} : !tile
  memref.store %v, %a[%x] : !tile
  memref.store %v, %b[%x] : !tile
  gpu.barrier
  cf.cond_br %flag, ^join(%a : !tile), ^loop(%x : index)
^loop(%i: index):
  memref.store %v, %c[%x] : !tile
  %one = arith.constant 1 : index
  %next = arith.shrui %i, %one : index
  %again = arith.cmpi ugt, %next, %one : index
  cf.cond_br %again, ^loop(%next : index), ^join(%b : !tile)
^join(%pick: !tile):
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'memref.load' reads bytes [0, 64), which another buffer may have overwritten
  %read = memref.load %pick[%x] : !tile
  return
}

// %p may be other memory than %a. Its overwrite still serves the reads through %p.
func.func @overwrite_of_uncertain_phi(%v: f32, %flag: i1)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %x = gpu.thread_id x
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %first = memref.distinct_objects %a : !tile
  memref.store %v, %a[%x] : !tile
  gpu.barrier
  memref.store %v, %b[%x] : !tile
  gpu.barrier
  cf.br ^next(%first : !tile)
^next(%p: !tile):
  memref.store %v, %p[%x] : !tile // needed
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'memref.load' reads bytes [0, 64), which another buffer may have overwritten
  %read = memref.load %p[%x] : !tile
  return
}
