"""report.html: one file with its styles, scripts and data inside, which works offline."""

import base64
from functools import cache
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fusion_sim.experiment import Comparison, Design, Run, Sweep
from fusion_sim.report import (
    design_words,
    page_data,
    requirement_tables,
    story,
    tables,
    wording,
)
from fusion_sim.report.composition import forgetting_of
from fusion_sim.report.summary_json import jsonable

_EVENTS = 150  # per target


def run_page(run: Run, tasking: bytes | None = None) -> bytes:
    """A time slider tied to the map, the beliefs, the set and each sensor's evidence."""
    stories = [(story.heading(each), *story.story(run, each, _EVENTS)) for each in run.timelines]
    strategy = page_data.strategy_of(run)
    return render(
        "run.html",
        run,
        page_data.of_run(run),
        stories=stories,
        tasking=tasking,
        leaves_one_out=strategy.set_rule == "leave_one_out",
        forgetting=forgetting_of(run, strategy),
        total_conflicts=story.total_conflicts(run),
        tables=[tables.targets(run), tables.reports(run)],
    )


def comparison_page(comparison: Comparison, declared: bytes | None = None) -> bytes:
    """The verdict, the ranking, curves to toggle, and how to replay the worst runs."""
    metrics = wording.in_order(comparison.metrics["metric"])
    of_classes = [name for name in metrics if name != "any_lost"]
    # What decides the ranking comes first, where a narrow screen shows it.
    deciding = [name for name in ("time_to_single", wording.promised(metrics)) if name in metrics]
    ranked_by = list(dict.fromkeys([*deciding, *metrics]))
    names = list(tables.labels(comparison))
    return render(
        "comparison.html",
        comparison,
        page_data.of_comparison(comparison),
        declared=declared,
        verdict=tables.verdict(comparison),
        kept=comparison.promise.set_index("strategy")["verdict"][names[0]] == "kept",
        ranking=tables.ranking(comparison, ranked_by),
        promise=tables.promise(comparison),
        on_votes=tables.on_votes(comparison),
        classes=[tables.by_class(comparison, name, of_classes) for name in names],
        tables=[tables.differences(comparison), tables.sensors(comparison)],
        confusions=[
            tables.confusion(comparison, name) for name in names if name in comparison.confusion
        ],
        strangers=any("(none of these)" in counts for counts in comparison.confusion.values()),
        worst=[table for name in names if (table := tables.worst_under(comparison, name)).rows],
        reports=tables.reports(comparison),
    )


def sweep_page(sweep: Sweep, heat_maps: bytes | None) -> bytes:
    """Curves with strategies to toggle, a PNG of the heat maps if there are any, and the table."""
    return render(
        "sweep.html",
        sweep,
        page_data.of_sweep(sweep),
        heat_maps=heat_maps,
        points=tables.points(sweep, wording.in_order(sweep.table["metric"])),
    )


def design_page(design: Design, pictures: dict[str, bytes]) -> bytes:
    """The recommendation, then the PNG `pictures` and the tables behind it."""
    return render(
        "design.html",
        design,
        {},
        passed=design.best is not None,
        recommendation=design_words.recommendation(design),
        reasons=list(design_words.reasons(design)),
        pictures=pictures,
        tables=design_words.tables(design),
    )


def render(
    template: str,
    result: Run | Comparison | Sweep | Design,
    data: dict[str, object],
    **parts: object,
) -> bytes:
    if isinstance(result, Design):
        parts["subtitle"] = design_words.subtitle(result)
    else:
        parts["subtitle"], parts["composition"] = (
            tables.subtitle(result),
            tables.composition(result),
        )
        parts["requirements"] = requirement_tables.of_result(result)
    page = _environment().get_template(template)
    return page.render(
        name=result.scenario.name,
        description=result.scenario.description,
        notes=result.notes,
        version=version("fusion-sim"),
        data=jsonable(data),
        **parts,
    ).encode()


@cache
def _environment() -> Environment:
    loader = PackageLoader("fusion_sim.report")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.globals["inline"] = lambda name: Markup(loader.get_source(environment, name)[0])
    environment.filters.update(seconds=wording.seconds, counted=wording.counted)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
