// Bad input and input beyond a limit end in an error, not a crash or a hang.

// RUN: %{python} %S/Inputs/expect_exit.py 2 smem-run --split-input-file --max-steps=3000000 %s 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=clean --implicit-check-not=finding
// RUN: echo -n | %{python} %S/Inputs/expect_exit.py 2 smem-run -
// RUN: echo -n | %{python} %S/Inputs/expect_exit.py 2 smem-run --split-input-file -

gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: cannot run 'vendor.magic'
    "vendor.magic"() : () -> ()
    gpu.return
  }
}

// -----

// CHECK: error: cannot run 'func.call': "abort" has no body
gpu.module @m {
  func.func private @abort()
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    func.call @abort() : () -> ()
    gpu.return
  }
}

// -----

// CHECK: error: cannot run 'llvm.inline_asm'
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    llvm.inline_asm "nop", "" : () -> ()
    gpu.return
  }
}

// -----

// CHECK: error: cannot run 'arith.constant' on 'vector<100000xi32>'
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %wide = arith.constant dense<0> : vector<100000xi32>
    gpu.return
  }
}

// -----

// CHECK: error: the kernel is still running at the limit of 3000000 steps
gpu.module @m {
  gpu.func @k(%flag: i1) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    cf.br ^again
  ^again:
    cf.cond_br %flag, ^again, ^done
  ^done:
    gpu.return
  }
}

// -----

// CHECK: error: the kernel is still running at the limit of 3000000 steps
gpu.module @m {
  gpu.func @k(%flag: i1) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    scf.while : () -> () {
      scf.condition(%flag)
    } do {
      gpu.barrier
      scf.yield
    }
    gpu.return
  }
}

// -----

// CHECK: error: calls are nested beyond the limit of 256
gpu.module @m {
  func.func @f() {
    func.call @f() : () -> ()
    return
  }
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    func.call @f() : () -> ()
    gpu.return
  }
}

// -----

// CHECK: error: the kernel has a plan, but this buffer has no offset
!tile = memref<64xi32, 3>
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, smem.arena_size = 256} {
    %a = memref.alloc() : !tile
    gpu.return
  }
}

// -----

// CHECK: error: a shared buffer must have 0 to 2^30 bytes
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %a = memref.alloc() : memref<4000000000xi8, 3>
    gpu.return
  }
}

// -----

// CHECK: error: the buffers of one block or cluster, with their shadow, are over the limit
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %own = memref.alloca() : memref<4000000000xi8>
    gpu.return
  }
}

// -----

// CHECK: error: cannot make argument 0 {{.*}}: it is over the limit of 1 GiB
gpu.module @m {
  gpu.func @k(%huge: memref<1000000000x1000000000xf32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    gpu.barrier
    gpu.return
  }
}

// -----

// CHECK: error: cannot make argument 0 {{.*}}: only numbers, memrefs and
gpu.module @m {
  gpu.func @k(%pointer: !llvm.ptr) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    gpu.barrier
    gpu.return
  }
}

// -----

// CHECK: error: the block size must be from 1 to 1024 in all, but is 64, 64, 1
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 64, 1>} {
    gpu.barrier
    gpu.return
  }
}

// -----

// CHECK: error: the block size is not known: give it with --block
gpu.module @m {
  gpu.func @k() kernel {
    gpu.return
  }
}

// -----

// CHECK: error: there is no kernel to run
module {}

// -----

// CHECK: error: expected operation name in quotes
}

// -----

// CHECK: error: cannot run 'memref.alloc' {{.*}} unless the data layout gives an index 64 bits
gpu.module @m attributes {dlti.dl_spec = #dlti.dl_spec<index = 32>} {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %a = memref.alloc() : memref<4xindex, 3>
    gpu.return
  }
}
