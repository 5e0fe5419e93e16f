from harness import Example, Prediction
from harness.benchmark import open_metric
from harness.statistics import GroupTotals, estimate


def scores(metric, pairs):
    """The values for pairs of an output and its gold. `metric` can be a name."""
    metric = open_metric(metric, {}) if isinstance(metric, str) else metric
    examples = [Example(str(n), "", gold, str(n)) for n, (_, gold) in enumerate(pairs)]
    tallies = metric.tally(examples, [Prediction(output) for output, _ in pairs])
    names = sorted({name for tally in tallies for name in tally})
    totals = GroupTotals.of([example.group for example in examples], tallies, names)
    return {name: score.value for name, score in estimate(totals, metric.measures()).items()}
