"""`mopo`: multi-objective prompt optimisation, by evolution with NSGA-II."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from pydantic import PositiveInt

from harness import Candidate, Job, UserError, unknown
from harness_plugins.recipes.search.mopo import selection
from harness_plugins.recipes.search.mopo.instructions import FIRST_INSTRUCTIONS, Instructions
from harness_plugins.recipes.search.mopo.operators import Offspring, Operators, placeholders_in
from harness_plugins.recipes.search.recipe import (
    Finalists,
    Plan,
    SearchOptions,
    SearchRecipe,
    Texts,
)
from harness_plugins.recipes.search.writer import WriterOptions, unquoted, writer_for

FORMAT, INSTRUCTIONS_FILE = 1, "instructions.json"


class MopoOptions(SearchOptions, WriterOptions):
    search_examples: PositiveInt = 100
    generations: PositiveInt = 10
    population: PositiveInt = 10
    offspring: PositiveInt = 12
    seeds: Texts | None = None
    setting: str | None = None


class Mopo(SearchRecipe):
    Options = MopoOptions
    options: MopoOptions
    lever = "prompt"
    libraries = ("pymoo",)
    round_names = ("generation", "generations")
    may_quote_data = False

    def __init__(self, job: Job, options: MopoOptions) -> None:
        super().__init__(job, options)
        if not (prompts := self.tryout.handles.prompts):
            raise UserError(f"This task shows {job.model} no prompt that could be reworded.")
        self._setting = options.setting or next(iter(prompts))
        if self._setting not in prompts:
            raise unknown("setting", self._setting, prompts)
        present, *usual = prompts[self._setting]
        self._placeholders = placeholders_in(present)
        given = [seed.replace("\\n", "\n").strip() for seed in options.seeds or ()]
        for seed in given:
            if not seed or placeholders_in(seed) != self._placeholders:
                needed = ", ".join(sorted(self._placeholders)) or "none"
                raise UserError(f"The seed {seed!r} must have the prompt's placeholders: {needed}.")
        usual = [seed for seed in usual if placeholders_in(seed) == self._placeholders]
        self._seeds = list(dict.fromkeys([present, *(usual if options.seeds is None else given)]))
        if too_long := [seed for seed in self._seeds if not self._fits(seed)]:
            raise UserError(f"The seed {too_long[0]!r} overruns the context of {job.model}.")
        self._writer = writer_for(options, self.tryout.client)
        self._instructions = Instructions(self.rng)
        self._by_prompt: dict[str, Candidate] = {}

    def plan(self) -> Plan:
        options, each = self.options, self.calls_for(self.searched)
        finalists = len(self._seeds) + max(options.population, len(self.objectives)) + 1
        return Plan(
            before=len(self._seeds) * each,
            each_round=options.offspring * (1 + each) + len(FIRST_INSTRUCTIONS),
            rounds=options.generations,
            after=finalists * self.calls_for(self.held_out),
        )

    def begin(self) -> None:
        for number, seed in enumerate(self._seeds):
            self._add(seed, f"seed{number}" if number else self.start.name, "seed", ())
        self._population = self._survivors(self._seeds)
        self.report("The best seed", self._best())

    def run_round(self, number: int) -> None:
        operators, count = Operators(self._instructions, self.rng), self.options.offspring
        first = (number - 1) * count
        solved = self._writer.solve(
            [operators.offspring(self._population, first + n) for n in range(count)]
        )
        children: list[Offspring] = [found.output for found, _ in solved]
        admitted = [self._admitted(child) for child in children]
        self._population = self._survivors([*self._population, *filter(None, admitted)])
        for child, prompt in zip(children, admitted, strict=True):
            if child.instruction:
                child.instruction.offspring += 1
                child.instruction.survivors += prompt in self._population
        self._evolve_instructions()
        self.report(f"Generation {number}", self._best())

    def finalists(self) -> Finalists:
        prompts = list(self._by_prompt)
        front = [prompts[at] for at in selection.pareto_front(self._fitnesses_of(prompts))]
        for prompt in front:
            self.record(self._by_prompt[prompt].model_copy(update={"on_front": True}))
        written = {"format": FORMAT, "instructions": list(map(asdict, self._instructions.all))}
        (self.folder / INSTRUCTIONS_FILE).write_text(json.dumps(written, indent=1), "utf-8")
        others = [self._by_prompt[prompt] for prompt in (*self._survivors(front), *self._seeds)]
        return Finalists(self._best(), others)

    def _admitted(self, child: Offspring) -> str | None:
        """Score the child and return its prompt, or count why it is unusable and return None."""
        if not (prompt := child.prompt) or not prompt.strip():
            self.counts["empty_rewrite"] += 1
        elif placeholders_in(prompt) != self._placeholders:
            self.counts["lost_placeholder"] += 1
        elif prompt in self._by_prompt:
            self.counts["repeated_prompt"] += 1
        elif not self._fits(prompt):
            self.counts["too_long"] += 1
        else:
            self.counts["new_prompts"] += 1
            self._add(prompt, str(self.counts["new_prompts"]), child.origin, child.parents)
            return prompt
        return None

    def _fits(self, prompt: str) -> bool:
        return self.fits(Candidate(name="", task_settings={self._setting: prompt}))

    def _add(self, prompt: str, name: str, origin: str, parents: Sequence[str]) -> None:
        candidate = Candidate(
            name=name,
            origin=origin,
            parents=tuple(self._by_prompt[parent].name for parent in parents),
            task_settings={self._setting: prompt},
        )
        self._by_prompt[prompt] = self.record(self.scored(candidate))

    def _evolve_instructions(self) -> None:
        layer = self._instructions
        parents = [layer.active(kind)[0] for kind in FIRST_INSTRUCTIONS]
        replies = self._writer.replies(list(map(layer.rewriting, parents)))
        for parent, reply in zip(parents, replies, strict=True):
            layer.add("" if reply.cut_off else unquoted(reply.text), parent)

    def _survivors(self, prompts: Sequence[str]) -> list[str]:
        seed = self.rng.getrandbits(32)
        chosen = selection.survivors(self._fitnesses_of(prompts), self.options.population, seed)
        return [prompts[at] for at in chosen]

    def _fitnesses_of(self, prompts: Sequence[str]) -> list[list[float]]:
        return [self.fitnesses(self._by_prompt[prompt]) for prompt in prompts]

    def _best(self) -> Candidate:
        return max(self._by_prompt.values(), key=self.mean_fitness)
