// RUN: smem-opt %s --smem-triton-replan --split-input-file --verify-diagnostics

// expected-error @below {{this module has no 'ttg.shared', so it is not Triton's IR just after its allocation pass}}
module {}

// -----

// expected-error @below {{'ttg.shared' must be an integer from 0 to 2^31 - 1, but is -1 : i32}}
module attributes {ttg.shared = -1 : i32} {}

// -----

module attributes {ttg.shared = 16 : i32} {
  "tt.func"() ({
    // expected-error @below {{'allocation.offset' must be an integer from 0 to 2^31 - 1, but is "0"}}
    "tt.scan"() {allocation.offset = "0"} : () -> ()
  }) : () -> ()
}

// -----

module attributes {ttg.shared = 16 : i32} {
  "tt.func"() ({
    // expected-error @below {{this buffer ends at byte 24, but 'ttg.shared' is 16}}
    "tt.scan"() {allocation.offset = 8, allocation.size = 16} : () -> ()
  }) : () -> ()
}

// -----

module attributes {ttg.shared = 16 : i32} {
  "tt.func"() ({
    // expected-error @below {{this buffer has offset 8, but must be aligned to 16}}
    "tt.scan"() {allocation.offset = 8, allocation.alignment = 16} : () -> ()
  }) : () -> ()
}

// -----

module attributes {ttg.shared = 16 : i32} {
  "tt.func"() ({
    // expected-error @below {{alignment must be a power of two up to 2^40, but is 0}}
    "tt.scan"() {allocation.offset = 0, allocation.alignment = 0} : () -> ()
  }) : () -> ()
}

// -----

module attributes {ttg.shared = 16 : i32} {
  // expected-error @below {{this buffer is not within the body of a 'tt.func'}}
  "tt.scan"() {allocation.offset = 0} : () -> ()
}

// -----

module attributes {ttg.shared = 16 : i32} {
  "tt.func"() ({
    // expected-error @below {{'ttg.local_alloc' does not have the form that Triton gives it}}
    "ttg.local_alloc"() {allocation.offset = 0} : () -> ()
  }) : () -> ()
}

// -----

module attributes {ttg.shared = 16 : i32} {
  "tt.func"() ({
    // expected-error @below {{'ttg.warp_specialize' does not have the form that Triton gives it}}
    "ttg.warp_specialize"() : () -> ()
  }) : () -> ()
}

// -----

// expected-error @below {{undefined symbol alias id 'shared'}}
"tt.func"() {type = !ttg.memdesc<4xi8, #shared>} : () -> ()

// -----

#a = #ttg.list<[1000000, 1000000, 1000000, 1000000, 1000000, 1000000, 1000000, 1000000]>
#b = #ttg.list<[#a, #a, #a, #a, #a, #a, #a, #a, #a, #a, #a, #a, #a, #a, #a, #a]>
#c = #ttg.list<[#b, #b, #b, #b, #b, #b, #b, #b, #b, #b, #b, #b, #b, #b, #b, #b]>
// expected-error @below {{with its aliases spelt out, this is longer than the limit of 65536 characters}}
#d = #ttg.list<[#c, #c, #c, #c]>
