"""Takes programs through the planner, the verifier, the runner and the assembler."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations

from ..assembly_layout import find_faults
from ..tools import ToolError
from . import batch
from . import program as p
from .batch import Outcome
from .print_program import to_mlir
from .refusals import find_refusal
from .values import THREADS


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

    def source(self, program: p.Program) -> str:
        return to_mlir(program, with_barriers=not self.all_hazards)


AUTO = Variant("strategy=auto")
RIVALS = ("exact", "coloring", "best-fit", "hill-climb", "storage-groups", "no-reuse")
STRATEGIES = (AUTO, *(Variant(f"strategy={name}") for name in RIVALS))
# The programs are small, so it takes this target's few bytes a block to make
# sharing win a block for some and not for others.
OCCUPANCY = Variant("objective=occupancy target=sm_75")
ALL_HAZARDS = Variant("strategy=auto", all_hazards=True)
# One seed in four is also planned in one of these ways. So many seeds in a row take
# the same, since each way costs a start of smem-opt.
OTHERS = (*STRATEGIES[1:], OCCUPANCY, ALL_HAZARDS)
OTHERS_SHARE, SEEDS_IN_A_ROW = 4, 25
# One seed in so many has its lowered code checked for races, and is assembled. Dynamic
# memory has more ways to be laid out wrongly.
CHECKED_SHARE, ASSEMBLED_SHARE, ASSEMBLED_SHARE_IF_DYNAMIC = 10, 40, 8


@dataclass(frozen=True)
class Failure:
    stage: str
    # Runs the failed step alone, for its diagnostics.
    explain: Callable[[], str] = field(compare=False)


@dataclass
class Trial:
    """A program under one variant. Only its plan for its own target is lowered."""

    seed: int
    program: p.Program
    variant: Variant
    plan: str = ""
    failure: Failure | None = None
    refused: bool = False

    @property
    def lowers(self) -> bool:
        return self.variant == for_target(self.program)

    def fail(self, stage: str, message: str) -> None:
        self.failure = self.failure or Failure(stage, lambda: f"error: {message}")


def for_target(program: p.Program) -> Variant:
    return Variant(f"target={program.target}")


def has_storage(program: p.Program, *kinds: p.Storage) -> bool:
    return any(
        isinstance(s, p.Alloc) and s.storage in kinds for s in program.kernel.body
    )


def trials_for(seed: int, program: p.Program) -> list[Trial]:
    variants = [for_target(program)]
    if seed % OTHERS_SHARE == 1:
        other = OTHERS[seed // SEEDS_IN_A_ROW % len(OTHERS)]
        # It might not fit that target.
        too_large = program.threads != THREADS or has_storage(program, "large")
        variants.append(ALL_HAZARDS if other == OCCUPANCY and too_large else other)
    return [Trial(seed, program, variant) for variant in variants]


def is_assembled(trial: Trial) -> bool:
    is_dynamic = has_storage(trial.program, "dynamic", "large")
    share = ASSEMBLED_SHARE_IF_DYNAMIC if is_dynamic else ASSEMBLED_SHARE
    # What stock MLIR cannot lower, planned or not. The last needs ROCm's libraries.
    beyond = [r"memref\.dma_start", r"func\.func .*!nvgpu\.mbarrier"]
    beyond += [r"gpu\.subgroup_id", r"vector\.create_mask"]
    beyond += [r"gpu\.block_dim"] * (trial.program.target == "gfx942")
    return trial.seed % share == 0 and not re.search("|".join(beyond), trial.plan)


PLACE = re.compile(r"smem\.offset = (\d+) : i64, smem\.size = (\d+)")
FUNCTION_START = re.compile(r"(?=(?:gpu|func)\.func )")


def arena_size(plan: str) -> int:
    """The kernel's, which is the largest."""
    return max(map(int, re.findall(r"smem\.arena_size = (\d+)", plan)))


def reuses_bytes(plan: str) -> bool:
    return any(
        max(int(a), int(b)) < min(int(a) + int(a_size), int(b) + int(b_size))
        for function in FUNCTION_START.split(plan)
        for (a, a_size), (b, b_size) in combinations(PLACE.findall(function), 2)
    )


def placement(plan: str) -> str:
    """The plan without what cannot change a run."""
    return re.sub(r", smem\.(lower_bound = \d+ : i64|target = \"\w+\")", "", plan)


Tool = Callable[[Sequence[str]], list[Outcome]]
Jobs = list[tuple[Trial, str]]


class Checker:
    """Each step skips the trials that have ended, and does equal work once."""

    def __init__(self, trials: list[Trial], run_seed: int) -> None:
        self.trials = trials
        self.run_seed = run_seed
        self.counts: Counter[str] = Counter()
        self.expected: dict[p.Program, str] = {}

    def alive(self) -> list[Trial]:
        return [t for t in self.trials if not t.failure and not t.refused]

    def step(self, stage: str, tool: Tool, jobs: Jobs) -> Jobs:
        """Gives each trial's text to the tool, and returns the outputs that came."""
        jobs = [(t, text) for t, text in jobs if not t.failure]
        texts = list(dict.fromkeys(text for _, text in jobs))
        outcomes = dict(zip(texts, tool(texts), strict=True))
        self.counts[stage] += len(texts)

        def explain(text: str) -> str:
            return outcomes[text].diagnostics or tool([text])[0].diagnostics

        for trial, text in jobs:
            status = outcomes[text].status
            if status == "error" and stage in ("plan", "lower"):
                self.note_refusal(trial, explain(text))
            if status != "ok" and not trial.refused:
                trial.failure = Failure(f"{stage}: {status}", partial(explain, text))
        return [(t, outcomes[text].output) for t, text in jobs if outcomes[text].ok]

    def note_refusal(self, trial: Trial, diagnostics: str) -> None:
        if reason := find_refusal(
            trial.program, trial.variant.all_hazards, diagnostics
        ):
            trial.refused = True
            self.counts[f"refused, {reason}"] += 1

    def transform(self, stage: str, passes: str, jobs: Jobs) -> Jobs:
        return self.step(stage, partial(batch.transform, passes), jobs)

    def execute(self, stage: str, jobs: Jobs, *options: str) -> None:
        """Requires of each text the outputs that its program gave first."""
        tool = partial(batch.execute, seed=self.run_seed, options=options)
        for trial, digest in self.step(stage, tool, jobs):
            if self.expected.setdefault(trial.program, digest) != digest:
                trial.fail(stage, "the outputs differ")

    def plan(self) -> None:
        for variant in dict.fromkeys(trial.variant for trial in self.trials):
            jobs = [
                (t, variant.source(t.program))
                for t in self.alive()
                if t.variant == variant
            ]
            plans = self.transform("plan", variant.passes, jobs)
            for trial, plan in plans:
                trial.plan = plan
            passes = f"smem-verify,{variant.passes}"
            for trial, again in self.transform("verify", passes, plans):
                if again != trial.plan:
                    trial.fail("idempotence", "the plan changed")

    def compare_sizes(self) -> None:
        """Without a target, a pool may stay beside the arena, which is then smaller.

        So only plans that place as many buffers are compared.
        """

        def get_key(trial: Trial) -> tuple[object, int]:
            return trial.program, trial.plan.count("smem.offset")

        least = {get_key(t): arena_size(t.plan) for t in self.alive() if t.lowers}
        for t in self.alive():
            if t.variant in STRATEGIES and arena_size(t.plan) < least.get(
                get_key(t), 0
            ):
                t.fail("size", "auto needs more bytes")

    def check_lowered(self) -> None:
        plans = [(t, t.plan) for t in self.alive() if t.lowers]
        lowered = self.transform("lower", "smem-lower", plans)
        checked = [(t, text) for t, text in lowered if t.seed % CHECKED_SHARE == 0]
        self.execute("run lowered", checked)
        self.execute("run optimised", lowered, "--optimize")
        for trial, text in lowered:
            if trial.failure or not is_assembled(trial):
                continue
            self.counts["assemble"] += 1
            try:
                for fault in find_faults(text, trial.program.target):
                    trial.fail("assemble", f"{fault.kind.value}: {fault.message}")
            except ToolError as error:
                trial.fail("assemble", " ".join(str(error).splitlines()[:2]))

    def check(self) -> None:
        self.execute("run unplanned", [(t, to_mlir(t.program)) for t in self.trials])
        self.plan()
        self.compare_sizes()
        for trial in self.alive():
            if trial.lowers:
                self.counts["with reuse"] += reuses_bytes(trial.plan)
                self.counts["with inserted barriers"] += "smem.inserted" in trial.plan
        self.execute("run annotated", [(t, placement(t.plan)) for t in self.alive()])
        self.check_lowered()


def check(trials: list[Trial], run_seed: int) -> Counter[str]:
    """Sets the plan and any failure of each trial, and counts what was done."""
    checker = Checker(trials, run_seed)
    checker.check()
    return checker.counts
