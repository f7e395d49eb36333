"""Measure a model on a labelled file or a public corpus: scores with intervals on stdout, and one HTML report.

With --audit it measures instead all that the model card reports, on the corpora under --data.
A row that cannot be used is named on stderr, the rest are measured, and the exit status is 1.
"""

import logging
import sys
from pathlib import Path
from typing import Annotated, Literal, Self

import orjson
from pydantic import Field, model_validator

from models.options import ModelOptions
from schemas.errors import TamizError
from schemas.tables import file_name
from stream_app.settings import CommandSettings, Positional
from training.labelled.options import LabelledFile

log = logging.getLogger(__name__)


class Settings(CommandSettings, ModelOptions, LabelledFile):
    file: Annotated[Path | None, Positional] = Field(
        None, description="Labelled posts as CSV, TSV, xlsx, Parquet or JSON Lines; - is stdin."
    )
    corpus: str | None = Field(None, description="Instead of a file: a corpus under --data, such as offendes.")
    data: Path | None = Field(None, description="The folder of the public corpora.")
    split: Literal["test", "validation"] = Field(
        "test", description="The corpus's official test, or the tenth of its training rows that training holds out."
    )
    positive: tuple[str, ...] = Field(
        (),
        description="The model's labels that count as offensive when the gold's labels are not its own. "
        "Default: all but NO, or a trained bundle's offensive labels.",
    )
    compare: Path | None = Field(None, description="A second bundle to measure on the same posts, with the difference.")
    sample: int | None = Field(None, ge=1, description="Use at most this many posts of the file or of each corpus.")
    json_: bool = Field(False, description="Print the results as JSON.")
    report: Path | None = Field(
        None, description="Where the report goes. Default: tamiz-report.html, or tamiz-audit.md and tamiz-audit.json."
    )
    html: bool = Field(True, description="Write the HTML report, which quotes the posts of the worst mistakes.")
    audit: bool = Field(False, description="Measure accuracy, calibration, evasion and fairness for the model card.")
    cases: Path | None = Field(None, description="For --audit: a file of cases, each with text, expect and kind.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.file, self.corpus, self.audit))) != 1:
            raise ValueError("give one of: a labelled FILE, --corpus NAME --data DIR, or --audit --data DIR")
        if not self.file and not self.data:
            raise ValueError("--corpus and --audit need --data, the folder of the corpora")
        if self.cases and not self.audit:
            raise ValueError("--cases needs --audit")
        if self.compare and self.audit:
            raise ValueError("--compare needs a FILE or --corpus; audit each bundle by itself")
        return self


def run(settings: Settings) -> int:
    return _audit(settings) if settings.audit else _evaluate(settings)


def _evaluate(settings: Settings) -> int:
    from models.classifier import Classifier
    from training.corpora import find, load_held_out
    from training.dataset import sample_rows
    from training.evaluation.report import html_report
    from training.evaluation.scoring import Evaluation
    from training.labelled.reader import read_labelled

    report = _writable(settings.report or Path("tamiz-report.html"), settings) if settings.html else None
    classifier = Classifier(settings)
    other = Classifier(settings.model_copy(update={"model": settings.compare})) if settings.compare else None
    manifest, uses_context = classifier.manifest, classifier.uses_context or bool(other and other.uses_context)
    if settings.file:
        options = settings.model_copy(update={"task": settings.task or manifest.task})
        rows, skipped = read_labelled(settings.file, options, manifest.labels, uses_context)
        source, positive = file_name(settings.file), settings.positive
    else:
        assert settings.corpus and settings.data
        corpus = find(settings.corpus)
        rows, skipped = load_held_out(settings.corpus, settings.data, settings.split), []
        source = f"{corpus.title}, {settings.split} split"
        positive = settings.positive or (corpus.positive if set(corpus.positive) <= set(manifest.labels) else ())
    evaluation = Evaluation.of(classifier, rows.take(sample_rows(len(rows), settings.sample)), positive)
    against = evaluation.against(Evaluation.of(other, evaluation.rows, positive)) if other else None
    tables = evaluation.tables() + ([against] if against else [])

    heading = f"Model {manifest.name} {manifest.version}, profile {settings.profile}, on {source}: "
    heading += f"{len(evaluation.rows):,} posts" + f", and {len(skipped):,} left out" * bool(skipped)
    if settings.json_:
        model = {"name": manifest.name, "version": manifest.version, "profile": settings.profile}
        left_out = [{"row": row.number, "reason": row.reason} for row in skipped]
        summary = {"model": model, "source": source, **evaluation.summary(), "skipped": left_out}
        _show(_json(summary | ({"compared": against.rows} if against else {})))
    else:
        _show("\n\n".join([heading, *(table.plain() for table in tables)]))
    if report:
        _write(report, html_report(evaluation, heading, tables))
    return 1 if skipped else 0


def _audit(settings: Settings) -> int:
    from training.evaluation.audit import audit

    assert settings.data
    report = settings.report or Path("tamiz-audit.md")
    tables, figures = (_writable(report.parent / (report.stem + suffix), settings) for suffix in (".md", ".json"))
    result = audit(settings, settings.data, settings.split, settings.cases, settings.sample)
    _write(tables, result.markdown())
    _write(figures, _json(result.summary()))
    _show(_json(result.summary()) if settings.json_ else result.markdown())
    return 0


def _writable(path: Path, settings: Settings) -> Path:
    """Checked before the scoring, which may take minutes."""
    if path.is_dir():
        raise TamizError(f"{path} is a folder; --report names a file")
    if path.exists() and any(
        source and source.exists() and path.samefile(source) for source in (settings.file, settings.cases)
    ):
        raise TamizError(f"the report would overwrite {path}; choose another --report")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", errors="replace")
    log.info("Wrote %s", path)


def _show(text: str) -> None:
    sys.stdout.buffer.write(f"{text}\n".encode(errors="replace"))
    sys.stdout.buffer.flush()


def _json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()
