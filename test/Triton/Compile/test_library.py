"""The kernels of a public library, fla-core, compiled with the fewest bytes.

The test takes a selection, or with SMEM_ALL_KERNELS=1 all of them as well, each for one
target. For the figures of that, run pytest with -s.
"""

from collections import Counter
from dataclasses import replace

import pytest
from compiling import Subject, stop_at
from fla_kernels import KERNELS, guess_cases

from mlir_smem import SmemWarning
from mlir_smem.triton import enable, explain

pytestmark = pytest.mark.filterwarnings("error::mlir_smem.SmemWarning")

SELECTION = {
    "sm80": [
        "common.chunk_o.chunk_fwd_kernel_o",
        "common.chunk_h.chunk_fwd_kernel_h",
        "gla.chunk.chunk_gla_fwd_A_kernel_intra_sub_inter",
    ],
    "sm90": [
        "common.chunk_delta_h.chunk_gated_delta_rule_fwd_kernel_h_blockdim64",
        "common.chunk_o.chunk_bwd_kernel_dv",
        "delta_rule.fused_recurrent.fused_recurrent_delta_rule_fwd_kernel",
        "deltaformer.parallel.parallel_deltaformer_fwd_kernel",
        "gdn2.chunk_fwd_wy.chunk_gdn2_fwd_kernel_wy",
        "gsa.chunk_fwd.chunk_gsa_fwd_kernel_inter",
    ],
    "sm100": [
        "attn.parallel.parallel_attn_bwd_kernel_dq",
        "common.chunk_h.chunk_fwd_kernel_h",
        "nsa.parallel.parallel_nsa_bwd_kernel_dq",
        "parallax.parallel.parallel_parallax_fwd_kernel",
    ],
    "gfx942": [
        "abc.chunk.chunk_abc_fwd_kernel_K",
        "attn.parallel.parallel_attn_bwd_kernel_dkv",
        "common.chunk_h.chunk_fwd_kernel_h",
        "gated_oja_rule.chunk_o.chunk_oja_fwd_inter",
        "gla.chunk.chunk_gla_fwd_A_kernel_intra_sub_inter",
        "precond_kda.chunk_bwd.chunk_precond_kda_bwd_kernel_dAv",
        "stickbreaking_attn.parallel.parallel_stickbreaking_attn_fwd_kernel",
    ],
}
"""All of these must compile, and those for gfx942 must gain."""

ROTATION = ["sm90", "sm100", "gfx942", "sm90", "sm100", "gfx942", "sm80"]


def compiles(case):
    try:
        case.compile()
    except Exception:
        return False
    return True


def compile_first_guess(name, target):
    """The case and its kernel, or nothing if Triton itself rejects every guess."""
    for case in guess_cases(name, target):
        try:
            with enable(objective="bytes", fit=False):
                return case, case.compile()
        except Exception as error:
            if isinstance(error, SmemWarning) or compiles(case):
                raise
    return None


def check(kernel):
    """Returns the explanation."""
    before, after = kernel.metadata.smem["triton_bytes"], kernel.metadata.shared
    assert after <= before
    found = explain(kernel)
    assert (found.triton_bytes, found.bytes) == (before, after)
    assert found.barriers_added == kernel.metadata.smem["barriers_added"]
    assert all(buffer.offset + buffer.size <= after for buffer in found.buffers)
    return found


def test_the_kernels_are_found():
    assert len(KERNELS) >= 340
    assert sum("dot(" in function.src for function, _ in KERNELS.values()) >= 200


@pytest.mark.parametrize(
    ("target", "name"), [(t, name) for t, names in SELECTION.items() for name in names]
)
def test_a_kernel_is_no_larger_than_without_us(target, name):
    with stop_at("plan"):
        compiled = compile_first_guess(name, target)
        assert compiled, "Triton rejects every guessed signature"
    subject = Subject(*compiled)
    found = check(compiled[1])
    assert found.triton_bytes == subject.compile_stock("plan").metadata.shared
    assert not found.reasons
    if target == "gfx942":
        assert found.bytes < found.triton_bytes
    if found.bytes < found.triton_bytes:
        subject.check_order()


@pytest.mark.all_kernels
@pytest.mark.usefixtures("no_machine_code")
@pytest.mark.parametrize("target", dict.fromkeys(ROTATION))
def test_every_kernel_that_triton_compiles_is_no_larger(target):
    names = [n for i, n in enumerate(KERNELS) if ROTATION[i % len(ROTATION)] == target]
    found = {}
    for name in names:
        print(name, end=": ", flush=True)
        if not (compiled := compile_first_guess(name, target)):
            print("left out")
            continue
        one = found[name] = check(compiled[1])
        print(f"{one.triton_bytes} -> {one.bytes}, {one.barriers_added} barriers")

    gains = [one.triton_bytes - one.bytes for one in found.values()]
    print(
        f"{target}: {len(found)} of {len(names)} compile, "
        f"{sum(map(bool, gains))} gain, {sum(gains)} bytes saved, "
        f"{sum(one.barriers_added for one in found.values())} barriers added"
    )
    reasons = Counter(why.message for one in found.values() for why in one.reasons)
    for message, count in reasons.most_common():
        print(f"{count:5} {message}")
    assert len(found) >= 0.85 * len(names)


LIMITS = {"sm86": 101376, "gfx942": 65536}


def measure_or_none(case):
    try:
        return case.measure()
    except Exception:
        return None


def list_oversized(name, target):
    """The deepest of configurations that differ only in stages comes first. If it takes
    under half of the limit, the others are passed over."""
    guesses = (replace(case, target=target) for case in guess_cases(name, "sm80"))
    first = next((case for case in guesses if measure_or_none(case) is not None), None)
    small = []
    for config in sorted(KERNELS[name][1], key=lambda c: -c.get("num_stages", 0)):
        rest = config | {"num_stages": 0}
        if first and rest not in small:
            case = replace(first, config=first.config | config)
            size = measure_or_none(case)
            if size is not None and size < LIMITS[target] / 2:
                small.append(rest)
            elif size is not None and size > LIMITS[target]:
                yield case, size


@pytest.mark.all_kernels
@pytest.mark.parametrize("target", LIMITS)
def test_nearly_all_oversized_configurations_are_fitted(target):
    fits = Counter()
    for name in KERNELS:
        for case, before in list_oversized(name, target):
            with enable():
                after = case.measure()
            fits[after <= LIMITS[target]] += 1
            print(name, case.options, before, after, flush=True)
    print(f"{target}: {fits[True]} of {fits.total()} fit")
    assert fits[True] >= 0.95 * fits.total() > 0
