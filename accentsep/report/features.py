"""What `features` wrote."""

from typing import TYPE_CHECKING

from accentsep.audit import names
from accentsep.data.sheet import quote
from accentsep.report.summary import Summary
from accentsep.runtime.console import count, listing

if TYPE_CHECKING:
    from accentsep.commands.features import FeaturesResult


def summarise(result: "FeaturesResult") -> Summary:
    about = result.metadata.drop(columns="file")
    about = about[[name for name in about if not (names.is_start(name) or names.is_end(name))]]
    kept = listing(_values(name, cells.unique().tolist()) for name, cells in about.items())
    findings = [
        f"Wrote {count(result.rows, 'row')} of {count(len(result.features), 'feature')} to "
        f"{result.output}: {'; '.join(each.describe() for each in result.sets)}.",
        f"The table also has {kept}." if kept else "The table has no labels.",
        *result.notes,
    ]
    if [each.name for each in result.sets] == ["mfcc"]:
        findings.append(
            "For speech, --extract mfcc encoder adds the layers of a pretrained model, which tell "
            "the accents or emotions of new speakers apart far better than MFCCs do."
        )
    return Summary("Features", findings)


def _values(name: str, values: list[str]) -> str:
    may_be_label = len(values) <= 50 and not (names.is_speaker(name) or name == "group")
    shown = f": {listing(sorted(values), 10)}" if may_be_label else ""
    return f"{quote(name)} ({count(len(values), 'value')}{shown})"
