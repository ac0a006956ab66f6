"""Figures and the HTML page. The only importer of matplotlib."""
