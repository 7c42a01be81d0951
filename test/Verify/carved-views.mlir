// RUN: smem-opt --split-input-file --smem-verify --verify-diagnostics %s -o /dev/null

// A ring of three slots fits its piece.
gpu.module @m {
  gpu.func @k(%n: index) kernel attributes {smem.arena_size = 1024} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c256 = arith.constant 256 : index
    %ring = memref.alloc() {smem.carved = array<i64: 0, 0>, smem.offset = 0, smem.size = 768}
        : memref<768xi8, 3>
    scf.for %i = %c0 to %n step %c1 {
      %slot = arith.remui %i, %c3 : index
      %shift = arith.muli %slot, %c256 : index
      %a = memref.view %ring[%shift][] : memref<768xi8, 3> to memref<64xf32, 3>
    }
    gpu.return
  }
}

// -----

// One of four does not.
gpu.module @m {
  gpu.func @k(%n: index) kernel attributes {smem.arena_size = 1024} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c256 = arith.constant 256 : index
    // expected-note @below {{the piece}}
    %ring = memref.alloc() {smem.carved = array<i64: 0, 0>, smem.offset = 0, smem.size = 768}
        : memref<768xi8, 3>
    scf.for %i = %c0 to %n step %c1 {
      %slot = arith.remui %i, %c4 : index
      %shift = arith.muli %slot, %c256 : index
      // expected-error @below {{this view may leave the piece of its pool that it was given}}
      %a = memref.view %ring[%shift][] : memref<768xi8, 3> to memref<64xf32, 3>
    }
    gpu.return
  }
}

// -----

// Nor does a counter that wraps after four.
gpu.module @m {
  gpu.func @k(%n: index) kernel attributes {smem.arena_size = 1024} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c256 = arith.constant 256 : index
    // expected-note @below {{the piece}}
    %ring = memref.alloc() {smem.carved = array<i64: 0, 0>, smem.offset = 0, smem.size = 768}
        : memref<768xi8, 3>
    scf.for %i = %c0 to %n step %c1 iter_args(%slot = %c0) -> index {
      %shift = arith.muli %slot, %c256 : index
      // expected-error @below {{this view may leave the piece of its pool that it was given}}
      %a = memref.view %ring[%shift][] : memref<768xi8, 3> to memref<64xf32, 3>
      %more = arith.addi %slot, %c1 : index
      %wraps = arith.cmpi eq, %more, %c4 : index
      %next = arith.select %wraps, %c0, %more : index
      scf.yield %next : index
    }
    gpu.return
  }
}

// -----

// A shift that may be negative.
gpu.module @m {
  gpu.func @k(%n: index) kernel attributes {smem.arena_size = 1024} {
    %c256 = arith.constant 256 : index
    // expected-note @below {{the piece}}
    %ring = memref.alloc() {smem.carved = array<i64: 0, 0>, smem.offset = 0, smem.size = 768}
        : memref<768xi8, 3>
    %shift = arith.remsi %n, %c256 : index
    // expected-error @below {{this view may leave the piece of its pool that it was given}}
    %a = memref.view %ring[%shift][] : memref<768xi8, 3> to memref<64xf32, 3>
    gpu.return
  }
}

// -----

// Two views had four bytes in common.
gpu.module @m {
  gpu.func @k(%n: index) kernel attributes {smem.arena_size = 1024} {
    %c0 = arith.constant 0 : index
    %low = memref.alloc() {smem.carved = array<i64: 0, 0>, smem.offset = 0, smem.size = 256}
        : memref<256xi8, 3>
    %high = memref.alloc() {smem.carved = array<i64: 0, 252>, smem.offset = 256, smem.size = 256}
        : memref<256xi8, 3>
    // expected-note @below {{the other view}}
    %a = memref.view %low[%c0][] : memref<256xi8, 3> to memref<64xf32, 3>
    // expected-error @below {{this view overlapped another at byte 252 of their pool}}
    %b = memref.view %high[%c0][] : memref<256xi8, 3> to memref<64xf32, 3>
    gpu.return
  }
}

// -----

// These come from different pools.
gpu.module @m {
  gpu.func @k(%n: index) kernel attributes {smem.arena_size = 1024} {
    %c0 = arith.constant 0 : index
    %low = memref.alloc() {smem.carved = array<i64: 0, 0>, smem.offset = 0, smem.size = 256}
        : memref<256xi8, 3>
    %high = memref.alloc() {smem.carved = array<i64: 1, 252>, smem.offset = 256, smem.size = 256}
        : memref<256xi8, 3>
    %a = memref.view %low[%c0][] : memref<256xi8, 3> to memref<64xf32, 3>
    %b = memref.view %high[%c0][] : memref<256xi8, 3> to memref<64xf32, 3>
    gpu.return
  }
}

// -----

// A name of the dynamic memory was left behind.
gpu.module @m {
  gpu.func @k(%n: index) kernel attributes {smem.arena_size = 1024} {
    %c0 = arith.constant 0 : index
    %low = memref.alloc() {smem.carved = array<i64: 0, 0>, smem.offset = 0, smem.size = 256}
        : memref<256xi8, 3>
    %a = memref.view %low[%c0][] : memref<256xi8, 3> to memref<64xf32, 3>
    // expected-error @below {{this takes dynamic shared memory, whose views have moved}}
    %pool = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    gpu.return
  }
}
