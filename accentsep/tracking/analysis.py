"""An analysis in MLflow: a parent run, and a child for each stage, so that it can resume."""

import json
from collections.abc import Mapping
from typing import Any

from accentsep.report.summary import Summary
from accentsep.tracking import runs
from accentsep.tracking.store import Store

_ANALYSIS_TAG = "accentsep.analysis"
_STAGE_TAG = "accentsep.stage"
_SECTION_FILE = "section.json"


class AnalysisRuns:
    def __init__(self, store: Store, key: str, title: str, tags: Mapping[str, str]) -> None:
        """Find the run of the analysis with this key, or start it."""
        self.store, self._tags = store, tags
        found = store.find(None, f"tags.`{_ANALYSIS_TAG}` = '{key}'")
        self.parent = found[0] if found else runs.start(store, title, {**tags, _ANALYSIS_TAG: key})
        self._finished = {}
        for run in runs.children(store, self.parent):
            if run.info.status == "FINISHED":
                self._finished[run.data.tags.get(_STAGE_TAG)] = run.info.run_id
            else:
                runs.discard(store, run)

    def stored(self, stage: str) -> dict[str, Any] | None:
        """The report's section for a stage that an earlier command finished."""
        if (run_id := self._finished.get(stage)) is None:
            return None
        content = runs.read_file(self.store, run_id, _SECTION_FILE)
        return None if content is None else json.loads(content) | {"run_id": run_id}

    def record(self, stage: str, result: Summary, section: dict[str, Any], started: int) -> str:
        result.files[_SECTION_FILE] = json.dumps(section).encode()
        tags = {**self._tags, _STAGE_TAG: stage}
        return runs.record(self.store, result, tags, self.parent, started).info.run_id
