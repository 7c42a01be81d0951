"""Triton kernels of the kinds that run out of shared memory.

Sizes are taken to be multiples of the tile unless a mask says otherwise. Triton reads
annotations as the types of a kernel's parameters, so most have none.
"""

import triton
import triton.language as tl


@triton.jit
def tile(base, row, col, stride, R: tl.constexpr, C: tl.constexpr):
    """Pointers to the R x C tile at (row, col) of a row-major matrix."""
    return (
        base
        + (row + tl.arange(0, R))[:, None] * stride
        + (col + tl.arange(0, C))[None, :]
    )


@triton.jit
def matmul(a, b, c, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """C = A B, one output tile per program."""
    m, n = tl.program_id(0) * BM, tl.program_id(1) * BN
    acc = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        acc = tl.dot(
            tl.load(tile(a, m, k, K, BM, BK)), tl.load(tile(b, k, n, N, BK, BN)), acc
        )
    tl.store(tile(c, m, n, N, BM, BN), acc.to(tl.float16))


@triton.jit
def matmul_persistent(
    a, b, bias, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    """C = relu(A B + bias); each program strides over the output tiles."""
    across = N // BN
    for t in tl.range(
        tl.program_id(0), (M // BM) * across, tl.num_programs(0), flatten=True
    ):
        m, n = (t // across) * BM, (t % across) * BN
        acc = tl.zeros((BM, BN), tl.float32)
        for k in range(0, K, BK):
            acc = tl.dot(
                tl.load(tile(a, m, k, K, BM, BK)),
                tl.load(tile(b, k, n, N, BK, BN)),
                acc,
            )
        acc += tl.load(bias + n + tl.arange(0, BN))[None, :]
        tl.store(tile(c, m, n, N, BM, BN), tl.maximum(acc, 0.0).to(tl.float16))


@triton.jit
def matmul_tma(
    a,
    b,
    c,
    M,
    N,
    K,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    SPECIALIZE: tl.constexpr,
):
    """Persistent C = A B^T through tensor descriptors, optionally warp-specialized."""
    da = tl.make_tensor_descriptor(a, [M, K], [K, 1], [BM, BK])
    db = tl.make_tensor_descriptor(b, [N, K], [K, 1], [BN, BK])
    dc = tl.make_tensor_descriptor(c, [M, N], [N, 1], [BM, BN])
    across = N // BN
    for t in tl.range(
        tl.program_id(0),
        (M // BM) * across,
        tl.num_programs(0),
        flatten=True,
        warp_specialize=SPECIALIZE,
    ):
        m, n = (t // across) * BM, (t % across) * BN
        acc = tl.zeros((BM, BN), tl.float32)
        for k in range(0, K, BK):
            acc = tl.dot(da.load([m, k]), db.load([n, k]).T, acc)
        dc.store([m, n], acc.to(tl.float16))


@triton.jit
def matmul_split_k(
    a, b, c, done, N, K, span, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    """Split-K product; the last program to finish a tile resets its counter."""
    m, n, first = tl.program_id(0) * BM, tl.program_id(1) * BN, tl.program_id(2) * span
    acc = tl.zeros((BM, BN), tl.float32)
    for k in range(first, first + span, BK):
        acc = tl.dot(
            tl.load(tile(a, m, k, K, BM, BK)), tl.load(tile(b, k, n, N, BK, BN)), acc
        )
    tl.atomic_add(tile(c, m, n, N, BM, BN), acc, sem="relaxed")
    counter = done + tl.program_id(0) * tl.num_programs(1) + tl.program_id(1)
    if tl.atomic_add(counter, 1) == tl.num_programs(2) - 1:
        tl.store(counter, 0)


@triton.jit
def matmul_int4(
    a, packed, scales, c, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    """Half-precision activations times 4-bit weights with one scale per K tile."""
    m, n = tl.program_id(0) * BM, tl.program_id(1) * BN
    acc = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        pairs = tl.load(tile(packed, k // 2, n, N, BK // 2, BN))
        w = tl.join(pairs & 15, pairs >> 4).permute(0, 2, 1).reshape(BK, BN)
        scale = tl.load(scales + (k // BK) * N + n + tl.arange(0, BN))
        w = (w.to(tl.float16) - 8.0) * scale[None, :]
        acc = tl.dot(tl.load(tile(a, m, k, K, BM, BK)), w, acc)
    tl.store(tile(c, m, n, N, BM, BN), acc.to(tl.float16))


@triton.jit
def swiglu(
    x, w_gate, w_up, y, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    """Y = silu(X Wg) * (X Wu), both products in one loop."""
    m, n = tl.program_id(0) * BM, tl.program_id(1) * BN
    gate = tl.zeros((BM, BN), tl.float32)
    up = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        xs = tl.load(tile(x, m, k, K, BM, BK))
        gate = tl.dot(xs, tl.load(tile(w_gate, k, n, N, BK, BN)), gate)
        up = tl.dot(xs, tl.load(tile(w_up, k, n, N, BK, BN)), up)
    tl.store(tile(y, m, n, N, BM, BN), (gate * tl.sigmoid(gate) * up).to(tl.bfloat16))


@triton.jit
def softmax_step(score, values, top, total, acc):
    """Fold one block of scores and values into a running softmax."""
    new_top = tl.maximum(top, tl.max(score, 1))
    weight = tl.exp2(score - new_top[:, None])
    shrink = tl.exp2(top - new_top)
    acc = tl.dot(weight.to(values.dtype), values, acc * shrink[:, None])
    return new_top, total * shrink + tl.sum(weight, 1), acc


@triton.jit
def attention_forward(
    q, k, v, out, lse, scale, T, BM: tl.constexpr, BN: tl.constexpr, D: tl.constexpr
):
    """Causal attention: an unmasked loop, then a masked loop over the diagonal."""
    m, head = tl.program_id(0) * BM, tl.program_id(1) * T
    rows = m + tl.arange(0, BM)
    qs = tl.load(tile(q, head + m, 0, D, BM, D))
    top, total = tl.full((BM,), -1e30, tl.float32), tl.zeros((BM,), tl.float32)
    acc = tl.zeros((BM, D), tl.float32)
    for n in range(0, m, BN):
        score = tl.dot(qs, tl.load(tile(k, head + n, 0, D, BN, D)).T) * scale
        top, total, acc = softmax_step(
            score, tl.load(tile(v, head + n, 0, D, BN, D)), top, total, acc
        )
    for n in range(m, m + BM, BN):
        score = tl.dot(qs, tl.load(tile(k, head + n, 0, D, BN, D)).T) * scale
        score = tl.where(rows[:, None] >= (n + tl.arange(0, BN))[None, :], score, -1e30)
        top, total, acc = softmax_step(
            score, tl.load(tile(v, head + n, 0, D, BN, D)), top, total, acc
        )
    tl.store(lse + head + rows, top + tl.log2(total))
    tl.store(tile(out, head + m, 0, D, BM, D), (acc / total[:, None]).to(tl.float16))


@triton.jit
def attention_backward(
    q,
    k,
    v,
    do,
    lse,
    delta,
    dq,
    dk,
    dv,
    scale,
    T,
    BIG: tl.constexpr,
    SMALL: tl.constexpr,
    D: tl.constexpr,
):
    """Causal attention gradients: one loop for dK and dV, a second for dQ."""
    at, head = tl.program_id(0) * BIG, tl.program_id(1) * T
    own = at + tl.arange(0, BIG)
    ks, vs = (
        tl.load(tile(k, head + at, 0, D, BIG, D)),
        tl.load(tile(v, head + at, 0, D, BIG, D)),
    )
    gk, gv = tl.zeros((BIG, D), tl.float32), tl.zeros((BIG, D), tl.float32)
    for m in range(at, T, SMALL):
        other = m + tl.arange(0, SMALL)
        qm, gm = (
            tl.load(tile(q, head + m, 0, D, SMALL, D)),
            tl.load(tile(do, head + m, 0, D, SMALL, D)),
        )
        p = tl.exp2(tl.dot(ks, qm.T) * scale - tl.load(lse + head + other)[None, :])
        p = tl.where(other[None, :] >= own[:, None], p, 0.0)
        gv = tl.dot(p.to(tl.float16), gm, gv)
        ds = p * (tl.dot(vs, gm.T) - tl.load(delta + head + other)[None, :])
        gk = tl.dot(ds.to(tl.float16), qm, gk)
    tl.store(tile(dk, head + at, 0, D, BIG, D), (gk * scale).to(tl.float16))
    tl.store(tile(dv, head + at, 0, D, BIG, D), gv.to(tl.float16))
    qs, gs = (
        tl.load(tile(q, head + at, 0, D, BIG, D)),
        tl.load(tile(do, head + at, 0, D, BIG, D)),
    )
    row_lse, row_delta = tl.load(lse + head + own), tl.load(delta + head + own)
    gq = tl.zeros((BIG, D), tl.float32)
    for n in range(0, at + BIG, SMALL):
        kn, vn = (
            tl.load(tile(k, head + n, 0, D, SMALL, D)),
            tl.load(tile(v, head + n, 0, D, SMALL, D)),
        )
        w = tl.exp2(tl.dot(qs, kn.T) * scale - row_lse[:, None])
        w = tl.where(own[:, None] >= (n + tl.arange(0, SMALL))[None, :], w, 0.0)
        gq = tl.dot(
            (w * (tl.dot(gs, vn.T) - row_delta[:, None])).to(tl.float16), kn, gq
        )
    tl.store(tile(dq, head + at, 0, D, BIG, D), (gq * scale).to(tl.float16))


@triton.jit
def decode_split_kv(
    q,
    k,
    v,
    pages,
    part,
    part_lse,
    scale,
    span,
    G: tl.constexpr,
    BN: tl.constexpr,
    D: tl.constexpr,
):
    """Grouped-query decoding over one split of a paged key/value cache."""
    group, split = tl.program_id(0), tl.program_id(1)
    qs = tl.load(tile(q, group * G, 0, D, G, D))
    top, total = tl.full((G,), -1e30, tl.float32), tl.zeros((G,), tl.float32)
    acc = tl.zeros((G, D), tl.float32)
    for n in range(split * span, (split + 1) * span, BN):
        where = (
            tl.load(pages + n + tl.arange(0, BN))[:, None] * D
            + tl.arange(0, D)[None, :]
        )
        top, total, acc = softmax_step(
            tl.dot(qs, tl.load(k + where).T) * scale,
            tl.load(v + where),
            top,
            total,
            acc,
        )
    slot = (group * tl.num_programs(1) + split) * G
    tl.store(tile(part, slot, 0, D, G, D), acc / total[:, None])
    tl.store(part_lse + slot + tl.arange(0, G), top + tl.log2(total))


@triton.jit
def linear_attention_forward(
    q, k, v, out, T, C: tl.constexpr, DK: tl.constexpr, DV: tl.constexpr
):
    """Chunked causal linear attention with the state kept across chunks."""
    head = tl.program_id(0) * T
    causal = tl.arange(0, C)[:, None] >= tl.arange(0, C)[None, :]
    state = tl.zeros((DK, DV), tl.float32)
    for t in range(head, head + T, C):
        qs, ks = tl.load(tile(q, t, 0, DK, C, DK)), tl.load(tile(k, t, 0, DK, C, DK))
        vs = tl.load(tile(v, t, 0, DV, C, DV))
        inner = tl.where(causal, tl.dot(qs, ks.T), 0.0).to(tl.bfloat16)
        tl.store(
            tile(out, t, 0, DV, C, DV),
            tl.dot(inner, vs, tl.dot(qs, state.to(tl.bfloat16))).to(tl.bfloat16),
        )
        state = tl.dot(ks.T, vs, state)


@triton.jit
def chunk_scan(
    x, b, c, dt, states, out, rate, C: tl.constexpr, P: tl.constexpr, S: tl.constexpr
):
    """State-space output of a chunk: decayed incoming state plus its own part."""
    chunk = tl.program_id(0)
    step = tl.load(dt + chunk * C + tl.arange(0, C))
    decay = tl.cumsum(step * rate, 0)
    cs, bs = (
        tl.load(tile(c, chunk * C, 0, S, C, S)),
        tl.load(tile(b, chunk * C, 0, S, C, S)),
    )
    acc = (
        tl.dot(cs, tl.load(tile(states, chunk * S, 0, P, S, P)).to(tl.bfloat16))
        * tl.exp(decay)[:, None]
    )
    mix = tl.dot(cs, bs.T) * tl.exp(decay[:, None] - decay[None, :]) * step[None, :]
    mix = tl.where(tl.arange(0, C)[:, None] >= tl.arange(0, C)[None, :], mix, 0.0)
    acc = tl.dot(mix.to(tl.bfloat16), tl.load(tile(x, chunk * C, 0, P, C, P)), acc)
    tl.store(tile(out, chunk * C, 0, P, C, P), acc.to(tl.bfloat16))


@triton.jit
def layer_norm_backward(x, dy, w, dx, dw, M, R: tl.constexpr, N: tl.constexpr):
    """Layer-norm input gradient and a partial weight gradient."""
    gain = tl.load(w + tl.arange(0, N)).to(tl.float32)
    gw = tl.zeros((N,), tl.float32)
    for m in range(tl.program_id(0) * R, M, tl.num_programs(0) * R):
        xs, gs = (
            tl.load(tile(x, m, 0, N, R, N)).to(tl.float32),
            tl.load(tile(dy, m, 0, N, R, N)).to(tl.float32),
        )
        xs -= tl.sum(xs, 1)[:, None] / N
        inv = tl.rsqrt(tl.sum(xs * xs, 1) / N + 1e-5)[:, None]
        unit, g = xs * inv, gs * gain[None, :]
        g = (
            g - tl.sum(g, 1)[:, None] / N - unit * tl.sum(g * unit, 1)[:, None] / N
        ) * inv
        tl.store(tile(dx, m, 0, N, R, N), g.to(tl.float16))
        gw += tl.sum(gs * unit, 0)
    tl.store(dw + tl.program_id(0) * N + tl.arange(0, N), gw)


@triton.jit
def radix_histogram(keys, starts, count, shift, B: tl.constexpr, BINS: tl.constexpr):
    """Histogram of one radix digit, turned into exclusive bucket starts."""
    bins = tl.zeros((BINS,), tl.int32)
    for i in range(tl.program_id(0) * B, count, tl.num_programs(0) * B):
        bins += tl.histogram(
            (tl.load(keys + i + tl.arange(0, B)) >> shift) & (BINS - 1), BINS
        )
    tl.store(
        starts + tl.program_id(0) * BINS + tl.arange(0, BINS), tl.cumsum(bins, 0) - bins
    )


@triton.jit
def route_top_k(logits, out, R: tl.constexpr, E: tl.constexpr, TOP: tl.constexpr):
    """Softmax over the TOP largest of E router logits."""
    row = tl.program_id(0) * R
    best = tl.topk(tl.load(tile(logits, row, 0, E, R, E)), TOP)
    weight = tl.exp(best - tl.max(best, 1)[:, None])
    tl.store(tile(out, row, 0, TOP, R, TOP), weight / tl.sum(weight, 1)[:, None])


@triton.jit(noinline=True)
def project_tile(x, w, y, row, K, B: tl.constexpr):
    """One B x B tile of X W, compiled as a separate function."""
    acc = tl.zeros((B, B), tl.float32)
    for k in range(0, K, B):
        acc = tl.dot(
            tl.load(tile(x, row, k, K, B, B)), tl.load(tile(w, k, 0, B, B, B)), acc
        )
    tl.store(tile(y, row, 0, B, B, B), acc.to(tl.float16))


@triton.jit
def call_projections(x, wq, wk, q, k, score, K, B: tl.constexpr):
    """Two out-of-line projections followed by their product."""
    row = tl.program_id(0) * B
    project_tile(x, wq, q, row, K, B)
    project_tile(x, wk, k, row, K, B)
    tl.debug_barrier()
    product = tl.dot(
        tl.load(tile(q, row, 0, B, B, B)), tl.load(tile(k, row, 0, B, B, B)).T
    )
    tl.store(tile(score, row, 0, B, B, B), product)


@triton.jit
def branch_experts(
    x,
    dense,
    down,
    up,
    kind,
    y,
    E,
    BM: tl.constexpr,
    D: tl.constexpr,
    RANK: tl.constexpr,
):
    """Sum of experts, each either a dense matrix or a low-rank pair."""
    m = tl.program_id(0) * BM
    xs = tl.load(tile(x, m, 0, D, BM, D))
    acc = tl.zeros((BM, D), tl.float32)
    for e in range(E):
        if tl.load(kind + e) == 0:
            acc = tl.dot(xs, tl.load(tile(dense, e * D, 0, D, D, D)), acc)
        else:
            thin = tl.dot(xs, tl.load(tile(down, e * D, 0, RANK, D, RANK))).to(
                tl.float16
            )
            acc = tl.dot(thin, tl.load(tile(up, e * RANK, 0, D, RANK, D)), acc)
    tl.store(tile(y, m, 0, D, BM, D), acc.to(tl.float16))


@triton.jit
def work_queue(
    a, b, c, ticket, tiles, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    """Matrix product whose programs draw tiles from an atomic counter."""
    t = tl.atomic_add(ticket, 1)
    while t < tiles:
        m, n = (t // (N // BN)) * BM, (t % (N // BN)) * BN
        acc = tl.zeros((BM, BN), tl.float32)
        for k in range(0, K, BK):
            acc = tl.dot(
                tl.load(tile(a, m, k, K, BM, BK)),
                tl.load(tile(b, k, n, N, BK, BN)),
                acc,
            )
        tl.store(tile(c, m, n, N, BM, BN), acc.to(tl.float16))
        t = tl.atomic_add(ticket, 1)
