"""The loader inside a logged model. Beside it lies accentsep's code, zipped into one upload."""

import shutil
import sys
import tempfile
from pathlib import Path

if "accentsep" not in sys.modules:
    _code = tempfile.TemporaryDirectory(prefix="accentsep-code-")
    shutil.unpack_archive(Path(__file__).with_name("accentsep.zip"), _code.name)
    sys.path.insert(0, _code.name)

from accentsep.models.pyfunc import _load_pyfunc  # noqa: F401
