"""Reads Praat's TextGrids, in any of their formats, with Praat itself."""

from pathlib import Path

import parselmouth
from parselmouth.praat import call

from accentsep.errors import InputError
from accentsep.runtime.console import listing


def read_tier(recording: Path, tier: str) -> list[tuple[float, float, str]]:
    """Start, end and text of the labelled intervals in the TextGrid beside a recording."""
    names = [recording.with_suffix(suffix) for suffix in (".TextGrid", ".textgrid")]
    file = next((name for name in names if name.is_file()), None)
    if file is None:
        raise InputError(f"{names[0]} does not exist; put it beside its recording, or drop `tier`")
    try:
        grid = parselmouth.read(str(file))
    except parselmouth.PraatError:
        grid = None
    if not isinstance(grid, parselmouth.TextGrid):
        raise InputError(f"{file} cannot be read as a TextGrid; save it again from Praat")
    tiers = {
        call(grid, "Get tier name", number): number
        for number in range(1, call(grid, "Get number of tiers") + 1)
        if call(grid, "Is interval tier", number)
    }
    if tier not in tiers:
        choices = listing(map(repr, tiers))
        raise InputError(f"{file} has no interval tier {tier!r}; give `tier` one of {choices}")
    asked = ("Get start time of interval", "Get end time of interval", "Get label of interval")
    intervals = (
        [call(grid, question, tiers[tier], number + 1) for question in asked]
        for number in range(call(grid, "Get number of intervals", tiers[tier]))
    )
    return [(start, end, text.strip()) for start, end, text in intervals if text.strip()]
