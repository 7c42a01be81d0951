"""Takes programs through the planner, the verifier and the runner."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from . import batch
from .batch import Outcome
from .print_program import to_mlir
from .program import Program


@dataclass(frozen=True)
class Variant:
    """One way to plan."""

    allocate: str
    # With hazards=all the author's barriers are left out, for the pass to restore.
    all_hazards: bool = False

    @property
    def passes(self) -> str:
        hazards = "{hazards=all}" if self.all_hazards else ""
        return f"smem-allocate{{{self.allocate}}},smem-insert-barriers{hazards}"

    def source(self, program: Program) -> str:
        return to_mlir(program, with_barriers=not self.all_hazards)


AUTO, NO_REUSE = Variant("strategy=auto"), Variant("strategy=no-reuse")
RIVALS = ("exact", "coloring", "best-fit", "hill-climb", "storage-groups")
STRATEGIES = (AUTO, *(Variant(f"strategy={name}") for name in RIVALS), NO_REUSE)
# The programs are small, so it takes this target's few bytes a block to make
# sharing win a block for some and not for others.
OCCUPANCY = Variant("objective=occupancy target=sm_75")
ALL_HAZARDS = Variant("strategy=auto", all_hazards=True)
# One seed in this many also gets each of OCCUPANCY, ALL_HAZARDS and lowering.
SHARE = 5


@dataclass
class Trial:
    """A program under one variant."""

    seed: int
    program: Program
    variant: Variant
    lower: bool = False
    plan: str = ""
    failure: "Failure | None" = None


@dataclass(frozen=True)
class Failure:
    stage: str
    # Runs the failed step alone, for its diagnostics.
    explain: Callable[[], str] = field(compare=False)


def trials_for(seed: int, program: Program) -> list[Trial]:
    turn = seed % SHARE
    extra = {1: [OCCUPANCY], 2: [ALL_HAZARDS]}.get(turn, [])
    return [
        Trial(seed, program, variant, lower=turn == 0 and variant == AUTO)
        for variant in (*STRATEGIES, *extra)
    ]


def arena_size(plan: str) -> int:
    """The kernel's, which is the largest."""
    return max(map(int, re.findall(r"smem\.arena_size = (\d+)", plan)))


def placement(plan: str) -> str:
    """The plan without what cannot change a run."""
    return re.sub(r", smem\.(lower_bound = \d+ : i64|target = \"\w+\")", "", plan)


Tool = Callable[[Sequence[str]], list[Outcome]]


class Checker:
    """Each step skips the trials that have failed, and does equal work once."""

    def __init__(self, trials: list[Trial], run_seed: int) -> None:
        self.trials = trials
        self.run_seed = run_seed
        self.counts: Counter[str] = Counter()

    def alive(self) -> list[Trial]:
        return [trial for trial in self.trials if not trial.failure]

    def step(
        self, stage: str, tool: Tool, jobs: list[tuple[Trial, str]]
    ) -> list[tuple[Trial, str]]:
        """Gives each trial's text to the tool, and returns the outputs that came."""
        texts = list(dict.fromkeys(text for _, text in jobs))
        outcomes = dict(zip(texts, tool(texts), strict=True))
        self.counts[stage] += len(texts)

        def failure(text: str) -> Failure:
            status = outcomes[text].status
            return Failure(f"{stage}: {status}", lambda: tool([text])[0].diagnostics)

        for trial, text in jobs:
            if not outcomes[text].ok:
                trial.failure = failure(text)
        return [(t, outcomes[text].output) for t, text in jobs if not t.failure]

    def transform(
        self, stage: str, passes: str, jobs: list[tuple[Trial, str]]
    ) -> list[tuple[Trial, str]]:
        return self.step(stage, lambda texts: batch.transform(passes, texts), jobs)

    def execute(
        self, stage: str, jobs: list[tuple[Trial, str]]
    ) -> list[tuple[Trial, str]]:
        return self.step(stage, lambda texts: batch.execute(texts, self.run_seed), jobs)

    def plan(self) -> None:
        sources: dict[tuple[Program, bool], str] = {}
        planned: set[str] = set()
        for variant in dict.fromkeys(trial.variant for trial in self.trials):
            jobs = []
            for trial in self.trials:
                if trial.variant == variant:
                    key = trial.program, variant.all_hazards
                    if key not in sources:
                        sources[key] = variant.source(trial.program)
                    jobs.append((trial, sources[key]))
            for trial, plan in self.transform("plan", variant.passes, jobs):
                trial.plan = plan
            new = [t for t, _ in jobs if t.plan and t.plan not in planned]
            planned.update(trial.plan for trial in new)
            self.verify_and_plan_again(variant, new)

    def verify_and_plan_again(self, variant: Variant, trials: list[Trial]) -> None:
        passes = f"smem-verify,{variant.passes}"
        jobs = [(trial, trial.plan) for trial in trials]
        for trial, again in self.transform("verify", passes, jobs):
            if again != trial.plan:
                trial.failure = Failure(
                    "idempotence", lambda: "error: the plan changed"
                )

    def compare_sizes(self) -> None:
        sizes = {(t.program, t.variant): arena_size(t.plan) for t in self.alive()}
        for trial in self.alive():
            least = sizes.get((trial.program, AUTO), 0)
            if trial.variant in STRATEGIES and arena_size(trial.plan) < least:
                trial.failure = Failure("size", lambda: "error: auto needs more bytes")

    def run(self) -> None:
        """Requires of each plan the outputs of its program without reuse.

        A program that is lowered, or has no such plan, is also run unplanned.
        """
        covered = {t.program for t in self.alive() if t.variant == NO_REUSE}
        unplanned = [
            (t, to_mlir(t.program))
            for t in self.alive()
            if t.lower or t.program not in covered
        ]
        originals = self.execute("run unplanned", unplanned)
        plans = [(t, placement(t.plan)) for t in self.alive()]
        digests = self.execute("run annotated", plans)
        references = [(t, digest) for t, digest in digests if t.variant == NO_REUSE]
        expected = {t.program: digest for t, digest in references + originals}
        to_lower = [(t, t.plan) for t in self.alive() if t.lower]
        lowered = self.transform("lower", "smem-lower", to_lower)
        for trial, digest in digests + self.execute("run lowered", lowered):
            if digest != expected.get(trial.program, digest):
                trial.failure = Failure("compare", lambda: "error: the outputs differ")

    def count_reuse(self) -> None:
        plans = {(t.program, t.variant): t.plan for t in self.alive()}
        for (program, variant), plan in plans.items():
            if variant == AUTO and (apart := plans.get((program, NO_REUSE))):
                self.counts["with reuse"] += arena_size(plan) < arena_size(apart)
                self.counts["with inserted barriers"] += "smem.inserted" in plan
                self.counts["bytes with reuse"] += arena_size(plan)
                self.counts["bytes without"] += arena_size(apart)


def check(trials: list[Trial], run_seed: int) -> Counter[str]:
    """Sets the plan and any failure of each trial, and counts what was done."""
    checker = Checker(trials, run_seed)
    checker.plan()
    checker.compare_sizes()
    checker.run()
    checker.count_reuse()
    return checker.counts
