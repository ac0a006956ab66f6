"""What `features` wrote."""

from typing import TYPE_CHECKING

from accentsep.data.sheet import quote
from accentsep.report.summary import Summary
from accentsep.runtime.console import count, listing

if TYPE_CHECKING:
    from accentsep.commands.features import FeaturesResult


def summarise(result: "FeaturesResult") -> Summary:
    distinct = result.metadata.nunique().drop("file")
    kept = listing(f"{quote(name)} ({count(size, 'value')})" for name, size in distinct.items())
    findings = [
        f"Wrote {count(result.rows, 'row')} of {count(len(result.features), 'feature')} to "
        f"{result.output}: {'; '.join(each.describe() for each in result.sets)}.",
        f"The table also has {kept}." if kept else "The table has no labels.",
    ]
    return Summary("Features", [*findings, *result.notes])
