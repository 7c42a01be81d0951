// A transform script that plans the payload's shared memory for sm_90.
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%payload: !transform.any_op) {
    %modules = transform.structured.match ops{["gpu.module"]} in %payload
        : (!transform.any_op) -> !transform.any_op
    transform.apply_registered_pass "smem-pipeline"
        with options = {"target" = "sm_90"} to %modules
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
