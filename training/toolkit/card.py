"""The model card of a trained bundle. It quotes none of the training texts."""

from collections.abc import Sequence

from models.manifest import Manifest
from training.corpora import find
from training.dataset import Dataset
from training.toolkit.scoreboard import Table
from training.toolkit.tasks import goals_of


def citation(corpus: str) -> str:
    found = find(corpus)
    return f"{found.title} ({found.credit}; licence: {found.licence})"


def context_fields(manifest: Manifest) -> list[str]:
    contexts = [part.options for part in manifest.parts.values() if part.kind == "context"]
    return sorted({field for options in contexts for field in (*options["categories"], *options["counts"])})


def model_card(
    manifest: Manifest, pool: Dataset, source: str, encoder: str | None, table: Table, notes: Sequence[str] = ()
) -> str:
    totals = goals_of(pool).sum(0)
    labels = ", ".join(f"{label} ({total:,.0f})" for label, total in zip(pool.labels, totals, strict=True))
    facts = {
        "Trained on": f"{len(pool):,} rows of {source}",
        "Task": pool.task,
        "Labels": pool.labels[0] if pool.task == "regression" else labels,
        "Offensive": ", ".join(manifest.offensive) or "none",
        "Context": ", ".join(context_fields(manifest)) or "none",
        "Encoder": encoder,
    }
    listed = "\n".join(f"- {name}: {fact}" for name, fact in facts.items() if fact)
    return "\n\n".join([f"# {manifest.name}", listed, str(table), *notes]) + "\n"
