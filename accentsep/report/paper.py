"""The folder of a report's figures and tables, for use in papers."""

from collections.abc import Mapping
from pathlib import Path

from accentsep.errors import InputError
from accentsep.report.page import Section
from accentsep.runtime.files import Output, write_whole

CAPTIONS = "captions.txt"
_HEADING = "Figures and tables from accentsep analyze"


def paper_files(sections: Mapping[str, Section]) -> dict[str, bytes]:
    """By name, with a list of their captions."""
    files = {
        f"{stage}-{name}": content
        for stage, section in sections.items()
        for name, content in section.files().items()
    }
    lines = [
        f"{stage}-{each['name']}.{kind}: {' '.join(each['caption'].split())}"
        for stage, section in sections.items()
        for kind, group in (("svg", section.plots), ("csv", section.tables))
        for each in group
        if kind in each
    ]
    return {CAPTIONS: "\n".join([_HEADING, *lines, ""]).encode(), **files}


class PaperFolder:
    """Beside the report. As with `Output`, making one checks that nobody's files are at risk."""

    def __init__(self, report: Path) -> None:
        self.path = report.with_name(f"{report.stem}-files")
        self._captions = Output(self.path / CAPTIONS, "a list of captions", _is_captions)
        if self.path.exists() and not self._captions.path.exists() and any(self.path.iterdir()):
            raise InputError(
                f"{self.path} is where the report's figures go, but accentsep did not make it; "
                "choose another `output`, or move that folder"
            )

    def write(self, files: Mapping[str, bytes]) -> None:
        """Also remove what an earlier report left, which could pass for part of this one."""
        if self._captions.path.exists():
            lines = self._captions.path.read_text(encoding="utf-8").splitlines()
            listed = {line.partition(": ")[0] for line in lines}
            twins = {name.replace(".svg", ".pdf").replace(".csv", ".tex") for name in listed}
            for file in self.path.iterdir():
                if file.name in listed | twins:
                    file.unlink()
        for name, content in files.items():
            write_whole(self.path / name, content)


def _is_captions(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_HEADING)) == _HEADING.encode()
