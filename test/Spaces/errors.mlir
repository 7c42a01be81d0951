// RUN: smem-opt --split-input-file --verify-diagnostics --smem-assign-spaces=capacity=1024 %s

// expected-error @+1 {{the buffers that are pinned to fast memory do not fit: they need 1200 bytes, and there are 1024}}
func.func @too_many(%x: f32, %y: memref<148xf32>) {
  // expected-note @+1 {{608 bytes are pinned here}}
  %a = memref.alloc() {smem.memory = "fast"} : memref<152xf32>
  // expected-note @+1 {{592 bytes are pinned here}}
  %b = memref.alloc() : memref<148xf32, 1>
  %later = memref.alloc() {smem.memory = "fast"} : memref<148xf32>
  linalg.fill ins(%x : f32) outs(%a : memref<152xf32>)
  linalg.fill ins(%x : f32) outs(%b : memref<148xf32, 1>)
  smem.keep_alive %a, %b : memref<152xf32>, memref<148xf32, 1>
  memref.copy %y, %later : memref<148xf32> to memref<148xf32>
  return
}

// -----

// expected-error @+1 {{cannot be pinned to fast memory: arguments and globals stay where they are}}
func.func @argument(%a: memref<4xf32> {smem.memory = "fast"}) {
  return
}

// -----

func.func private @external(memref<4xf32>)
func.func @forbidden() {
  // expected-error @+1 {{cannot be pinned to fast memory: an op needs it where it is}}
  %a = memref.alloc() {smem.memory = "fast"} : memref<4xf32>
  // expected-note @+1 {{this one}}
  call @external(%a) : (memref<4xf32>) -> ()
  return
}

// -----

func.func @both(%c: i1) {
  %a = memref.alloc() {smem.memory = "fast"} : memref<4xf32>
  // expected-error @+1 {{shares a value with one that is pinned to the other memory}}
  %b = memref.alloc() {smem.memory = "slow"} : memref<4xf32>
  %either = arith.select %c, %a, %b : memref<4xf32>
  return
}

// -----

func.func @type() {
  // expected-error @+1 {{cannot be pinned to slow memory: its type says otherwise}}
  %a = memref.alloc() {smem.memory = "slow"} : memref<4xf32, 1>
  return
}

// -----

// expected-error @+1 {{'smem.memory' must be "fast" or "slow", but is "quick"}}
func.func @word(%a: memref<4xf32> {smem.memory = "quick"}) {
  return
}

// -----

// expected-error @+1 {{the arguments in fast memory take more than its 1024 bytes}}
func.func @arguments(%a: memref<512xf32, 1>) {
  return
}

// -----

func.func @apart() {
  %a = smem.alloc() pinned 0 : memref<4xf32, 1>
  %b = smem.alloc() pinned 32 : memref<4xf32, 1>
  // expected-error @+1 {{pinned just after the one before it}}
  %all = smem.join %a, %b : memref<4xf32, 1>, memref<4xf32, 1> to memref<8xf32, 1>
  return
}

// -----

// expected-error @+1 {{an argument in fast memory needs a static shape}}
func.func @dynamic(%a: memref<?xf32, 1>) {
  return
}

// -----

func.func @parallel() {
  scf.forall (%i) in (2) {
    // expected-error @+1 {{cannot be pinned to fast memory: only buffers of a function that nothing calls move}}
    %a = memref.alloc() {smem.memory = "fast"} : memref<4xf32>
  }
  return
}
