"""docs/results.md and its charts: the stored results, set into results.md.in."""

import math
from pathlib import Path
from string import Template

from benchmarks.comparison import plan, published
from benchmarks.comparison.plan import MODELS
from benchmarks.comparison.verdicts import seed_range, verdict
from benchmarks.tables import table
from seq2seq import plots
from seq2seq.course import evidence
from seq2seq.course.evidence import Results

DOCS = Path("docs")


def write_report(results: Results) -> None:
    charts = {
        "models": evidence.scores(*MODELS, results=results),
        "ablations": evidence.ablations(*plan.BASELINES, results=results),
        "depth": evidence.depth(results),
        "rates": evidence.rates(*plan.FAMILIES, results=results),
    }
    for name, chart in charts.items():
        plots.save(chart, DOCS / "results" / f"{name}.png")
    (DOCS / "results.md").write_text(report(results), "utf-8")


def report(results: Results) -> str:
    parts = (progress, models, ablations, seeds, depth, findings, rates, lagged, versions)
    page = Template(Path(__file__).with_name("results.md.in").read_text("utf-8"))
    return page.substitute({part.__name__: part(results) for part in parts})


def progress(results: Results) -> str:
    names = {*MODELS, *published.ABLATIONS, *published.DEEP, *map(plan.lagging, plan.LAGGED)}
    names |= {name for model in plan.BASELINES for name in plan.by_seed(model)}
    if missing := len(names - results.keys()):
        return f"**{missing} of the {len(names)} runs have no result yet**, and are marked so."
    return f"All {len(names)} runs have a result."


def models(results: Results) -> str:
    speeds, rows = results.get("speed", {}).get("tokens_per_second", {}), []
    for name in MODELS:
        result = results.get(name, {})
        size = _number(result.get("parameters", math.nan) / 1e6, "{:.1f}M")
        ours = [size, _number(speeds.get(name), "{:,}"), _bleu(name, results)]
        theirs = [_number(score, "{:.2f}") for score in published.MODELS.get(name, (None, None))]
        rows.append([f"`{name}`", *ours, _number(result.get("chrf")), *theirs])
    header = ["Model", "Parameters", "Tokens/s", "BLEU", "chrF", "WMT'14 En→De", "WMT'14 En→Fr"]
    return table(header, rows)


def ablations(results: Results) -> str:
    header, rows = [""], []
    for model in plan.BASELINES:
        header += [f"`{model}`", "WMT'14 En→Fr"]
    for change, label in {"": "whole", **evidence.ABLATIONS}.items():
        names = [evidence.ablated(m, change) if change else m for m in plan.BASELINES]
        rows.append(
            [label, *(c for n in names for c in (_bleu(n, results), published.ABLATIONS[n]))]
        )
    return table(header, rows)


def seeds(results: Results) -> str:
    rows = [
        [f"`{model}`", *(_bleu(name, results) for name in plan.by_seed(model))]
        + [_number(seed_range(model, results))]
        for model in plan.BASELINES
    ]
    return table(["BLEU", *(f"Seed {seed}" for seed in plan.SEEDS), "Range"], rows)


def depth(results: Results) -> str:
    rows = []
    for name, theirs in published.DEEP.items():
        curves = results.get(name, {}).get("curves", [])
        ratios = [row["grad_norm_ratio"] for row in curves if "grad_norm_ratio" in row]
        last = _number(ratios[-1] if ratios else None, "{:.2g}")
        rows.append([_label(name), _bleu(name, results), last, theirs])
    return table(["Encoder", "Primer BLEU", "Last grad-norm ratio", "WMT'14 En→De"], rows)


def findings(results: Results) -> str:
    rows = []
    for better, worse in published.FINDINGS:
        first, second = (results.get(name, {}).get("bleu", math.nan) for name in (better, worse))
        cells = [_number(first - second, "{:+z.1f}"), verdict(better, worse, results)]
        rows.append([f"{_label(better)} beats {_label(worse)}", *cells])
    return table(["In the papers", "Our gap in BLEU", "Our run"], rows)


def rates(results: Results) -> str:
    searches = {family: evidence.rate_trials(family, results) for family in plan.FAMILIES}
    tried, rows = sorted({rate for losses in searches.values() for rate in losses}), []
    for family, losses in searches.items():
        cells = {r: "diverged" if math.isinf(loss) else f"{loss:.3f}" for r, loss in losses.items()}
        if not plan.rates_to_try(losses):
            cells[plan.best_rate(losses)] = f"**{cells[plan.best_rate(losses)]}**"
        names = ", ".join(f"`{model}`" for model in (family, *plan.FAMILIES[family]))
        rows.append([names, *(cells.get(rate, "") for rate in tried)])
    return table(["Family", *(f"{rate:g}" for rate in tried)], rows)


def lagged(results: Results) -> str:
    forms = {
        "learning_rate": "{:g}",
        "validation_loss": "{:.2f}",
        "validation_bleu": "{:.1f}",
        "bleu": "{:.1f}",
    }
    rows = []
    for model in plan.LAGGED:
        pair = [results.get(name, {}) for name in (plan.lagging(model), model)]
        cells = [[_number(run.get(key), form) for run in pair] for key, form in forms.items()]
        rows.append([f"`{model}`", *map(" → ".join, cells)])
    return table(["Model", "Rate", "Validation loss", "Validation BLEU", "Test BLEU"], rows)


def versions(results: Results) -> str:
    def used(package: str) -> str:
        return " and ".join(sorted({result["versions"][package] for result in results.values()}))

    names = {"tensorflow": "TensorFlow", "keras": "Keras", "sacrebleu": "sacreBLEU"}
    return ", ".join(f"{name} {used(package)}" for package, name in names.items())


def _bleu(name: str, results: Results) -> str:
    if name not in results:
        return "not run"
    if "diverged" in results[name]:
        return "diverged"
    return "{bleu:.1f} ± {bleu_interval:.1f}".format(**results[name])


def _label(name: str) -> str:
    model, _, change = name.partition("_")
    if model == "deep":
        return "{} {} layers".format(*change.split("-"))
    return f"`{model}`" + (f" ({evidence.ABLATIONS[change]})" if change else "")


def _number(value: float | None, form: str = "{:.1f}") -> str:
    return "" if value is None or math.isnan(value) else form.format(value)
