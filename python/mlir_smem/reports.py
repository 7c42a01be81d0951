"""Where the memory went, as text, JSON or a page. See docs/kernels.md."""

from __future__ import annotations

import html
import os
import weakref
from pathlib import Path
from typing import TYPE_CHECKING

from mlir_smem.errors import InputError

if TYPE_CHECKING:
    from mlir_smem import _core

_FORMATS = {".txt": "text", ".json": "json", ".html": "html", ".htm": "html"}


class Report:
    """Print it for a table. A notebook draws it."""

    def __init__(self, described: _core.Report) -> None:
        # Triton can keep a script's globals alive past the interpreter's end, where
        # the compiled part would report its object as a leak.
        self._described = described
        weakref.finalize(self, vars(self).clear)

    @property
    def fits(self) -> bool:
        """Whether each kernel that has a limit is within it."""
        return self._described.fits

    def to_json(self) -> str:
        return self._described.render("json")

    def to_html(self) -> str:
        return self._described.render("html")

    def save(self, path: str | os.PathLike[str]) -> None:
        """In the format that the extension names. An old file is replaced whole."""
        file = Path(path)
        if file.suffix.lower() not in _FORMATS:
            raise InputError(f"{file} must end in one of {', '.join(_FORMATS)}")
        form = _FORMATS[file.suffix.lower()]
        if number := self._described.save(os.fsencode(file), form):
            raise OSError(number, os.strerror(number), str(file))

    def __str__(self) -> str:
        return self._described.render("text").removesuffix("\n")

    __repr__ = __str__

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and names apart from the notebook's.
        return (
            '<iframe sandbox="allow-scripts" title="smem report" '
            'style="width: 100%; height: 720px; border: 0" '
            f'srcdoc="{html.escape(self.to_html())}"></iframe>'
        )
