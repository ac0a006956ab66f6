"""Text to numbers, a column at a time, in either convention for the decimal mark."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MINUS = "\N{MINUS SIGN}"
UNITS = "%|k?Hz|dB|m?s|sec|[mc]m|k?g|Bark|mel"
NO_VALUE = ("", "?", "-", ".", "na", "n/a", "#n/a", "nan", "null", "none", "--undefined--")
"""What programs write, in any case, where a number is missing. Only "" is a missing label."""

_EXPONENT = "([eE][-+]?[0-9]+)?"
_NUMBER = f"[-+{MINUS}]?([0-9]+([.,][0-9]+)*\\.?|[.,][0-9]+){_EXPONENT}"
_GAP = "[ '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}]"
_SPACED = f"[-+{MINUS}]?[1-9][0-9]{{0,2}}({_GAP}[0-9]{{3}})+([.,][0-9]+)?"
_DRESSED = f"[($€£<>]?({_NUMBER}|{_SPACED})([-)]|{_GAP}?({UNITS}))?"
_EITHER_WAY = "^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_NUMBER_PATTERN = re.compile(f"{_NUMBER}|{_SPACED}")


def looks_numeric(cell: str) -> bool:
    return _NUMBER_PATTERN.fullmatch(cell) is not None


def value_or_text(cell: str) -> float | str:
    try:
        return float(cell.replace(",", ".")) if looks_numeric(cell) else cell
    except ValueError:
        return cell


def respell(cells: Sequence[str], known: Sequence[str]) -> list[str]:
    """The cells, with "2.0" as the known "2", where each side writes that number in one way."""
    ways = Counter(map(value_or_text, [*set(cells), *known]))
    spelling = {value_or_text(name): name for name in known}
    values = map(value_or_text, cells)
    return [spelling.get(v, c) if ways[v] == 2 else c for c, v in zip(cells, values, strict=True)]


def count_numeric(cells: pa.Array) -> int:
    """How many cells are meant as numbers, counting unreadable ones such as "12 Hz" or "(3)"."""
    return pc.match_substring_regex(cells, f"^{_DRESSED}$", ignore_case=True).true_count


def is_ambiguous(cell: str) -> bool:
    """Whether the cell is like 1,234: a thousand or so to some writers, one or so to others."""
    return re.match(_EITHER_WAY, cell) is not None


def decimal_mark(sample: Iterable[str]) -> str | None:
    """The mark that most of the telling cells use, or None if no cell tells."""
    votes = {".": 0, ",": 0}
    for written in sample:
        cell = re.sub(_GAP, "", written)
        if looks_numeric(cell) and not is_ambiguous(cell):
            marks = re.findall("[.,]", cell)
            if marks and marks.count(marks[-1]) == 1:
                votes[marks[-1]] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def parse(cells: pa.Array, mark: str | None) -> np.ndarray:
    """The nearest float64 to each cell, and NaN where a cell is no number under `mark`."""
    if mark != ",":
        try:
            return _floats(cells)
        except pa.ArrowInvalid:
            pass
    point, thousands = (",", ".") if mark == "," else (".", ",")
    cells = pc.replace_substring(cells, MINUS, "-")
    spaced = pc.match_substring_regex(cells, f"^{_SPACED}$")
    if spaced.true_count:
        cells = pc.if_else(spaced, pc.replace_substring_regex(cells, _GAP, ""), cells)
    forms = [f"([0-9]+[{point}]?[0-9]*|[{point}][0-9]+){_EXPONENT}"]
    lead, triple = "[1-9][0-9]{0,2}", f"([{thousands}][0-9]{{3}})"
    forms += [f"{lead}{triple}+[{point}][0-9]+", f"{lead}{triple}{{2,}}"]
    # Among decimals, a lone 1,234 is as likely a slip of the finger as a thousands mark.
    if mark == "." and not pc.match_substring(cells, ".").true_count:
        forms.append(lead + triple)
    valid = pc.match_substring_regex(cells, f"^[-+]?({'|'.join(forms)})$")
    cells = pc.replace_substring(pc.replace_substring(cells, thousands, ""), point, ".")
    return _floats(pc.if_else(valid, cells, None))


def _floats(cells: pa.Array) -> np.ndarray:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
