"""Draws a program from a seed: its GPU, its choice of steps, and its kernel."""

from . import program as p
from .engines import Engines
from .protocols import Protocols
from .repair import repair
from .steps import Scope, Step, Steps
from .template_steps import TemplateSteps
from .values import MAX_SIZE, THREADS, WARPGROUP, Number


class Generator(Steps):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.engines, self.protocols = Engines(self), Protocols(self)
        # On AMD's GPUs the block is one wave, whose halves cannot wait for each other.
        self.is_amd = self.chance(0.1)
        self.has_dynamic_memory = self.chance(0.15)
        self.has_protocols = not self.is_amd and self.chance(0.5)
        if not self.is_amd and self.chance(0.025):
            self.threads = WARPGROUP
        self.templates = TemplateSteps(self, self.engines, self.is_amd)
        self.has_templates = self.threads == THREADS and self.chance(0.45)
        self.choose_steps()

    def choose_steps(self) -> None:
        simple = [self.view, self.select, self.update, self.copy, self.keep_alive]
        simple += [self.phase_in_halves, self.lookup]
        self.simple_steps += [self.phase] * 4 + self.random.sample(simple, 3)
        self.simple_steps += [self.distinct] * self.chance(0.15)
        self.simple_steps += [self.dynamic_again] * self.has_dynamic_memory
        nesting: list[Step] = [self.branch, self.loop, self.loop, self.graph, self.call]
        if self.is_amd:
            self.nesting_steps += [self.engines.gathers] * 2
        else:
            nesting += [self.copy_groups, self.pipeline, self.dma, self.tma]
            nesting += [self.concurrent, self.engines.tile_stores]
        if self.has_protocols:
            waits = self.protocols
            options: list[Step] = [waits.handshake] * 2 + [waits.turns, waits.ring]
            self.nesting_steps += self.random.sample(options, 2)
        self.nesting_steps += self.random.sample(
            nesting, 3 if self.nesting_steps else 4
        )
        if self.has_dynamic_memory and not self.is_amd and self.chance(0.4):
            self.nesting_steps.append(self.tma)

    def kernel_buffers(self, scope: Scope) -> None:
        """Buffers that are there from the start, so that only contents free them."""
        kinds: list[p.Storage] = ["alloc", "alloc", "alloca", "attribution", "global"]
        for _ in range(self.pick((0, 1, 2, 3, 4))):
            storage = self.pick(kinds)
            ref = self.alloc(scope, self.type(), storage)
            if storage == "global":
                self.globals.append(ref)
        if self.chance(0.05):
            self.alloc(scope, self.type(), "pinned")
        for number in range(self.pick((1, 1, 2)) * self.has_dynamic_memory):
            ref = self.ref(self.type())
            self.allocated.add(ref)
            self.dynamic.append(ref)
            scope.add(p.Alloc(ref, "dynamic", offset=number * MAX_SIZE))
        # Only on NVIDIA's GPUs can an arena be too large to be static.
        if not self.is_amd and self.chance(0.4 if self.dynamic else 0.02):
            self.write(scope, self.alloc(scope, self.type(), "large"))

    def place_template(self, scope: Scope) -> None:
        """With less code around it, a template more often decides the arena's size."""
        self.budget = self.random.randint(0, 4)
        self.nesting_steps += [self.templates.choose()] * 2
        self.maybe_step(scope, 0.3)
        step = self.templates.choose()
        if self.chance(0.2):
            body = scope.nested(repeats=True)
            step(body)
            scope.add(p.Loop([body.block], Number("constant", 2, 4)))
        else:
            step(scope)

    def program(self) -> p.Program:
        scope = Scope(team=self.threads)
        self.kernel_buffers(scope)
        if self.threads == WARPGROUP:
            self.maybe_step(scope, 0.7)
            self.engines.multiply(scope)
        if self.has_templates:
            self.place_template(scope)
        while self.budget > 0:
            self.step(scope)
            if self.chance(0.01):
                scope.add(p.Mention(self.alloc(scope, self.type()), "escape"))
                self.write(scope, scope.refs[-1])
        if self.chance(0.1):
            condition = self.condition()
            arms = [self.fill(scope.nested(condition.number.varies)) for _ in range(2)]
            scope.add(p.Exit(arms, condition))
        elif self.has_protocols and self.chance(0.08):
            self.protocols.handshake(scope, is_last=True)
        launch = self.chance(0.7 if self.templates.carved_bytes else 0.1)
        program = p.Program(scope.block, launch, self.chance(0.5))
        program.rows, program.threads = self.pick((1, 1, 1, 4)), self.threads
        program.target = "gfx942" if self.is_amd else "sm_90a"
        return program


def generate(seed: int) -> p.Program:
    program = Generator(seed).program()
    repair(program)
    return program
