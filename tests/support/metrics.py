from harness import Example, Prediction
from harness.registry.resolve import find_metric
from harness.stats import GroupTotals, estimate


def open_metric(name, settings, prefix=""):
    metric_class = find_metric(name)
    return metric_class(metric_class.Options.from_settings(settings, prefix))


def scores(metric, pairs):
    """The values for pairs of an output and its gold. `metric` can be a name."""
    metric = open_metric(metric, {}) if isinstance(metric, str) else metric
    examples = [Example(str(n), "", gold, str(n)) for n, (_, gold) in enumerate(pairs)]
    tallies = metric.tally(examples, [Prediction(output) for output, _ in pairs])
    totals = GroupTotals.each(tallies).summed_by([example.group for example in examples])
    return {name: score.value for name, score in estimate(totals, metric.measures()).items()}
