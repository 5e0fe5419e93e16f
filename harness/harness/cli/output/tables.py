"""Results for people. `JsonLines` has the same methods, for programs."""

from harness.cli.output import adaptations, comparisons, listing, runs, studies
from harness.cli.output.printer import Printer


class Tables(Printer):
    run = runs.print_run
    comparison = comparisons.print_comparison
    adaptation = adaptations.print_adaptation
    plan = studies.print_plan
    study = studies.print_study
    entries = listing.print_entries

    def ratings_imported(self, new: int) -> None:
        self.say(f"{new} ratings were new.")
