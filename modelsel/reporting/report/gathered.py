"""`document`: a user's own tables and plots, gathered in one file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from modelsel.display import Result, Table
from modelsel.errors import ModelselError
from modelsel.files import PathLike
from modelsel.reporting.report.blocks import drawn
from modelsel.reporting.report.document import Block, Document, Section
from modelsel.reporting.report.report import image_format, write


@runtime_checkable
class Drawing(Protocol):
    """matplotlib's Axes or Figure."""

    def get_figure(self, root: bool) -> Any: ...


def document(sections: Mapping[str, Any], path: PathLike, *, title: str = "Results") -> Path:
    """Write results, tables, plots and paragraphs to one Word file or web page.

    Tables and figures are numbered in order, and a figure's caption is its section's heading.

    Parameters
    ----------
    sections : dict
        From each heading to what stands under it, alone or in a list: any result or its
        `table()`, a plot, or text.
    path
        Ends in ``.docx`` or ``.html``.
    title : str
        The document's heading.

    Returns
    -------
    pathlib.Path
        The file that was written.

    Examples
    --------
    >>> import modelsel as ms
    >>> found = ms.effects(ms.glm("AHD ~ Sex + Age", ms.datasets.heart()))
    >>> ms.document({"Risk differences": [found, found.plot()]}, "heart.docx").name
    'heart.docx'
    """
    images = image_format(path)
    if not (isinstance(sections, Mapping) and sections):
        raise ModelselError(
            'ms.document needs headings with their contents, as in {"Model": [fit, fit.plot()]}.'
        )
    done = []
    for heading, given in sections.items():
        items = given if isinstance(given, list | tuple) else [given]
        done.append(Section(str(heading), tuple(_block(x, str(heading), images) for x in items)))
    return write(Document.of(str(title), done), path)


def _block(item: Any, heading: str, images: str) -> Block:
    if isinstance(item, str | Table):
        return item
    if isinstance(item, Result):
        return item.table()
    if not isinstance(item, Drawing):
        raise ModelselError(
            f"Under {heading!r} is a {type(item).__name__}, which a document cannot hold: give a "
            "result, a plot or text, or make a table of a frame with ms.Table.from_frame."
        )
    return drawn(images, item, heading, heading)
