"""Steps that draw templates."""

from dataclasses import replace
from typing import get_args

from . import program as p
from . import templates as t
from .engines import Engines
from .steps import Scope, Step, Steps
from .values import MAX_SIZE, THREADS, Number, Type


class TemplateSteps:
    def __init__(self, steps: Steps, engines: Engines, is_amd: bool) -> None:
        self.steps = steps
        self.engines = engines
        self.is_amd = is_amd
        self.carved_bytes = 0

    def choose(self) -> Step:
        """A step that draws templates of one kind, wherever they can stand."""
        g = self.steps
        kinds = [self.rows, self.slots, self.padded, self.edge_tile]
        kinds += [self.overwrite] * 5 + [self.carving] * 3 + [self.pipeline] * 4
        kinds += [self.agreement] * 2
        if not self.is_amd:
            kinds += [self.late_store_wait, self.staging, self.staging]
        draw = g.pick(kinds)

        def step(scope: Scope) -> None:
            if not g.is_whole(scope) or not scope.may_allocate:
                return g.phase(scope)
            template = draw(scope, g.chance(0.5))
            inner = scope.nested(repeats=template.trips is not None)
            self.use_other_buffer(inner)
            g.maybe_step(inner, 0.3)
            template.inner.append(inner.block)
            scope.add(template)

        return step

    def use_other_buffer(self, scope: Scope) -> None:
        """One that would fit into what a template leaves free."""
        g = self.steps
        type = Type(THREADS * g.pick((1, 1, 2)), "i32")
        selected: list[p.Storage] = ["lesser", "greater"]
        ref = g.alloc(scope, type, g.pick(selected) if g.chance(0.1) else None)
        g.write(scope, ref, 0)
        g.read(scope, ref)

    def trips(self, *constants: int) -> Number:
        g = self.steps
        if g.chance(0.5):
            return Number("constant", g.pick(constants or (2, 3)), 8)
        return Number(g.pick(("argument", "block")), g.pick((0, 0, 1)), 8)

    def rows(self, scope: Scope, near_miss: bool) -> p.Template:
        g = self.steps
        lives: list[t.Life] = [g.pick(("early", "late")), "across"]
        lives += [g.pick(get_args(t.Life)) for _ in range(g.pick((0, 0, 1, 2)))]
        g.random.shuffle(lives)
        return t.Rows(
            [], near_miss, None, tuple(lives), g.pick(("matrix", "flat", "subview"))
        )

    def slots(self, scope: Scope, near_miss: bool) -> p.Template:
        return t.Slots([], near_miss, self.trips(), self.steps.pick((2, 3)))

    def padded(self, scope: Scope, near_miss: bool) -> p.Template:
        g = self.steps
        return t.Padded([], near_miss, self.trips(), g.pick((1, 4)), g.chance(0.5))

    def edge_tile(self, scope: Scope, near_miss: bool) -> p.Template:
        return t.EdgeTile([], near_miss, self.trips(), self.steps.chance(0.5))

    def overwrite(self, scope: Scope, near_miss: bool) -> p.Template:
        writers = [w for w in get_args(t.Writer) if w not in ("matrix", "gather")]
        writers += ["gather"] * 4 if self.is_amd else ["matrix"]
        return t.Overwrite([], near_miss, self.trips(), self.steps.pick(writers))

    def carving(self, scope: Scope, near_miss: bool) -> p.Template:
        g = self.steps
        stages, base = g.pick((1, 1, 2, 3)), None
        if g.chance(0.6):
            base = len(g.dynamic) * MAX_SIZE + self.carved_bytes
            self.carved_bytes += (stages + 1) * THREADS * 4
        common = g.pick((4, THREADS // 2, THREADS, *[0] * (0 if near_miss else 4)))
        rounds = Number(g.pick(("constant", "argument")), g.pick((0, 1)), 8)
        if rounds.source == "constant":
            rounds = replace(rounds, shift=rounds.shift + stages)
        return t.Carving(
            [], near_miss, None, base, stages, rounds, common, g.chance(0.3)
        )

    def pipeline(self, scope: Scope, near_miss: bool) -> p.Template:
        g = self.steps
        engines: list[t.Engine] = ["gather"] if self.is_amd else ["dma"]
        # Only the body of a launch can see the tensor map that its host makes.
        if not self.is_amd and not scope.in_callee:
            engines += ["tma"] * 3
        if not self.is_amd and (near_miss or scope.depth == 0):
            engines += ["cp.async"]
        return t.Pipeline(
            [],
            near_miss,
            None,
            g.pick(engines),
            stages=g.pick((2, 2, 3, 4)),
            tiles=self.trips(3, 4, 5, 6),
            prologue=g.pick(("unrolled", "loop")),
            peeled=g.chance(0.3),
            counters=g.chance(0.35),
            invalidates=scope.depth > 0 or g.chance(0.3),
        )

    def late_store_wait(self, scope: Scope, near_miss: bool) -> p.Template:
        if scope.in_callee or not self.engines.places:
            return self.pipeline(scope, near_miss)
        return t.LateStoreWait([], near_miss, self.trips(), self.engines.places.pop())

    def staging(self, scope: Scope, near_miss: bool) -> p.Template:
        g = self.steps
        return t.Staging(
            [],
            near_miss,
            None,
            rounds=g.pick((1, 2, 3)),
            concurrent=g.chance(0.6),
            flaw=g.pick(("goes on", "too few waits")),
        )

    def agreement(self, scope: Scope, near_miss: bool) -> p.Template:
        g = self.steps
        is_loop = g.chance(0.5)
        trips = Number("block", g.pick((0, 1)), 4 if is_loop else 2)
        return t.Agreement(
            [],
            near_miss,
            None if near_miss else trips,
            g.pick(("memory", "callee", "reduction")),
            "for" if is_loop else "if",
        )
