// DEFINE: %{example} = %{root}/examples/triton-matmul.mlir

// RUN: smem-opt %{example} --smem-triton-replan --smem-verify | FileCheck %s --check-prefix=GAIN
// RUN: smem-opt %{example} --smem-triton-replan --allow-unregistered-dialect \
// RUN:   | FileCheck %s --check-prefix=GAIN
// GAIN: ttg.shared = 16384 : i32
// GAIN-COUNT-3: gpu.barrier {smem.inserted}
// GAIN-NOT: smem.inserted

// RUN: smem-opt %{example} --smem-triton-replan=barrier=ttg.barrier --smem-verify \
// RUN:   | FileCheck %s --check-prefix=NEWER
// NEWER-COUNT-3: "ttg.barrier"() <{addrSpace = 1 : i32}> {smem.inserted}

// RUN: smem-opt %{example} --smem-verify 2>&1 | FileCheck %s --check-prefix=OWN
// OWN: remark: this placement is Triton's own

// RUN: not smem-opt %{example} --smem-allocate 2>&1 | FileCheck %s --check-prefix=OTHER
// OTHER: error: another compiler has placed this module's buffers; use smem-triton-replan

// RUN: not smem-opt %{example} --smem-triton-replan=objective=speed 2>&1 \
// RUN:   | FileCheck %s --check-prefix=OBJECTIVE
// OBJECTIVE: error: unknown objective 'speed'; use one of bytes, occupancy

// RUN: not smem-opt %{example} --smem-triton-replan=barrier=yes 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BARRIER
// BARRIER: error: unknown barrier 'yes'; use one of gpu.barrier, ttg.barrier, none

// RUN: %if plugin %{ mlir-opt %{example} --load-dialect-plugin=%{plugin} --load-pass-plugin=%{plugin} \
// RUN:   --pass-pipeline='builtin.module(smem-triton-replan)' | FileCheck %s --check-prefix=GAIN %}

// Aliases are spelt out, and all else stays as it is written.
// RUN: smem-opt %s | FileCheck %s
#blocked = #ttg.blocked<{order = [1, 0]}>
#smem = #ttg.shared_memory
!pointer = !tt.ptr<f16>

// CHECK: a = #ttg.slice<{dim = -1, scale = 0.5, parent = #ttg.blocked<{order = [1, 0]}>}>
// CHECK-SAME: b = !ttg.memdesc<2x0x4x!tt.ptr<f16>, #ttg.padded_shared<[32:+4] {name = "#smem"}>, #ttg.shared_memory, mutable>
// CHECK-SAME: c = !tt.tensordesc<tensor<8xf16, #ttg.blocked<{order = [1, 0]}>>>
"tt.func"() {
  a = #ttg.slice<{dim = -1, scale = 0.5, parent = #blocked}>,
  b = !ttg.memdesc<2x0x4x!pointer, #ttg.padded_shared<[32:+4] {name = "#smem"}>, #smem, mutable>,
  c = !tt.tensordesc<tensor<8xf16, #blocked>>
} : () -> ()
