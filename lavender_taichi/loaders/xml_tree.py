"""XML files as trees that remember their lines, whatever the editor that saved them."""

import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from lavender_taichi.core.errors import ModelError, ModelWarning
from lavender_taichi.core.files import decode, is_file
from lavender_taichi.core.paths import Folders, SearchPath

MAX_BYTES = 64 * 2**20
MAX_ELEMENTS = 200_000

# Published models put `--` in comments and text before the declaration, which strict XML forbids.
_COMMENT_OR_DECLARATION = re.compile(r"<!--.*?(?:-->|\Z)|<\?xml\s.*?(?:\?>|\Z)", re.DOTALL)

# They also run one attribute into the next.
_VALUE = re.compile(r"""(=\s*(?:"[^"<]*"|'[^'<]*'))(?=(\w)?)""")


@dataclass(eq=False)
class Element:
    tag: str
    attributes: dict[str, str]
    path: Path
    line: int
    children: list["Element"] = field(default_factory=list, repr=False)

    @property
    def source(self) -> str:
        name = f' name="{self.attributes["name"]}"' if "name" in self.attributes else ""
        return f"{self.path}:{self.line}: <{self.tag}{name}>"

    def error(self, problem: str) -> ModelError:
        return ModelError(f"{self.source}: {problem}")

    def warn(self, message: str) -> None:
        warnings.warn(f"{self.source}: {message}", ModelWarning, stacklevel=2)

    def find_all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    def grandchildren(self, tag: str) -> list["Element"]:
        """The contents of all of its children of one kind."""
        return [grandchild for child in self.find_all(tag) for grandchild in child.children]


class XmlReader:
    """Reads the files of one model, which share a search path and the limits on size."""

    def __init__(self, assets: Folders = ()) -> None:
        self.search = SearchPath(assets)
        self._bytes = 0
        self._elements = 0

    def read(self, path: Path) -> Element:
        text = _COMMENT_OR_DECLARATION.sub(_only_newlines, self._text(path))
        text = _VALUE.sub(lambda match: match[1] + " " * bool(match[2]), text)
        parser = expat.ParserCreate()
        document = Element("", {}, path, 0)
        open_elements = [document]

        def start(tag: str, attributes: dict[str, str]) -> None:
            element = Element(tag, attributes, path, parser.CurrentLineNumber)
            self._elements += 1
            if self._elements > MAX_ELEMENTS:
                raise element.error(f"a model may have at most {MAX_ELEMENTS:,} elements")
            open_elements[-1].children.append(element)
            open_elements.append(element)

        def refuse_declaration(*_: object) -> None:
            raise ModelError(
                f"{path}:{parser.CurrentLineNumber}: entity and attribute declarations are not "
                "allowed: write the values out, or use <include> and <default>"
            )

        parser.StartElementHandler = start
        parser.EndElementHandler = lambda _: open_elements.pop()
        parser.EntityDeclHandler = parser.AttlistDeclHandler = refuse_declaration
        try:
            parser.Parse(text, True)
        except expat.ExpatError as error:
            inside = open_elements[-1]
            where = f", inside <{inside.tag}> of line {inside.line}" if inside.tag else ""
            problem = expat.ErrorString(error.code)
            raise ModelError(f"{path}:{error.lineno}: malformed XML: {problem}{where}") from None
        return document.children[0]

    def _text(self, path: Path) -> str:
        if not is_file(path):
            raise ModelError(f"there is no model file at {path}")
        try:
            self._bytes += path.stat().st_size
            if self._bytes > MAX_BYTES:
                raise ModelError(f"{path}: a model may have at most {MAX_BYTES >> 20} MiB of XML")
            return decode(path.read_bytes())
        except OSError as error:
            raise ModelError(f"{path}: cannot be read: {error}") from None


def _only_newlines(match: re.Match[str]) -> str:
    text = match[0]
    return "\n" * text.count("\n") if text.endswith(("-->", "?>")) else text
