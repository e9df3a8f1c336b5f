"""report.html: one page with no script, which asks nothing of the network."""

import re
from collections.abc import Mapping
from pathlib import PurePath

from jinja2 import Environment, PackageLoader, StrictUndefined

from gradwire.reporting import answers, caveats
from gradwire.reporting.blocks import Figure, Section, Table
from gradwire.reporting.records import Record
from gradwire.reporting.study import Study
from gradwire.reporting.table_formats import FORMATS
from gradwire.words import counted, listed

_templates = Environment(
    loader=PackageLoader("gradwire.reporting"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"code_spans": re.compile("`([^`]+)`").split, "listed": listed}
_templates.tests |= {
    "figure": lambda block: isinstance(block, Figure),
    "table": lambda block: isinstance(block, Table),
}


def render(study: Study, body: Section, files: Mapping[Table | Figure, str]) -> str:
    """`files` says where tables and figures are also saved, without their endings."""
    has_rivals = len(study.groups) > 1 or any(len(group.runs) > 1 for group in study.groups)
    verdicts = {
        one: found for one in study.scenarios if has_rivals and (found := answers.answers(one))
    }
    return _templates.get_template("report.html").render(
        title=study.plan.title or _subject(study),
        scope=_scope(study),
        notes=study.plan.notes,
        missing=caveats.missing(study),
        outcome=answers.outcome(study.started[0]) if study.started and not has_rivals else [],
        verdicts=verdicts,
        tally=answers.tally(verdicts.values()),
        rule=answers.RULE if any(len(group.completed) > 1 for group in study.groups) else "",
        remarks=list(caveats.remarks(study)),
        body=body,
        files=files,
        table_formats=list(FORMATS),
    )


def _subject(study: Study) -> str:
    names = study.frameworks
    who = counted(len(names), "framework") if len(names) > 1 else listed(names)
    models = dict.fromkeys(run.settings.get("model.name") for run in study.started)
    sources = dict.fromkeys(map(_source, study.started))
    what = " on ".join(filter(None, (listed(filter(None, some), 3) for some in (models, sources))))
    return ": ".join(filter(None, (who, what))) or study.folder.resolve().name


def _source(run: Record) -> str:
    """Until a run ends, only its settings name its data."""
    source = run.summary["data"]["source"] if run.summary else run.settings.get("data.path")
    return PurePath(source or "synthetic flows").name.strip("?")  # "???": the sites' own files


def _scope(study: Study) -> str:
    seeds = sorted({run.seed for run in study.runs if run.seed is not None})
    parts = [
        "" if study.lone_run else counted(len(study.runs), "run"),
        f"seed {seeds[0]}" if len(seeds) == 1 else counted(len(seeds), "seed") * bool(seeds),
        *(f"{axis} = {value}" for axis, value in study.fixed.items()),
        f"varying {listed(study.axes)}" if study.axes else "",
    ]
    return " · ".join(filter(None, parts))
