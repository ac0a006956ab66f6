"""Tables and recordings in, a `Dataset` out."""

from accentsep.data.dataset import Dataset
from accentsep.data.loading import load
from accentsep.data.rows import Rows, load_rows

__all__ = ["Dataset", "Rows", "load", "load_rows"]
