"""A workbook's hyperlinks, pictures and merged cells, which openpyxl's streaming reader skips."""

import io
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from search.sources.files import Archive, File
from search.sources.tables.grid import Attachments

RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
# A sheet that has none of these needs no second reading.
SIGNS = re.compile(rb"[<:](hyperlink |drawing |mergeCell |f[ >])| vm=")
FORMULA = re.compile(r'(HYPERLINK|IMAGE|DISPIMG)\(\s*"([^"]+)"\s*[,;)]')
EMU_PER_POINT = 12_700
DEFAULT_ROW_POINTS = 15
# A floating picture that starts this far down a row only pokes into it from the next.
LOWEST_START = 2 / 3


class SheetParts(NamedTuple):
    attachments: Attachments
    # By row: the columns that hold a picture in place of text.
    picture_cells: dict[int, list[int]]
    # By row: each column that is merged downwards from there, with its last row.
    merged: dict[int, list[tuple[int, int]]]
    uncomputed: list[str]


class WorkbookParts:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        targets = self._targets("xl/workbook.xml")
        self._sheet_paths = {
            sheet.attrib["name"]: targets[sheet.attrib[f"{RELATION}id"]]
            for sheet in self._all("xl/workbook.xml", "sheet")
        }

    def sheet(self, title: str) -> SheetParts:
        path = self._sheet_paths[title]
        targets, heights = self._targets(path), dict[int, float]()
        links: dict[tuple[int, int], str] = {}
        in_cells, floating = list[tuple[int, int, str]](), list[tuple[int, int, str]]()
        merged, uncomputed = defaultdict(list), []
        for tag, element in self._elements(path):
            if tag == "row" and "ht" in element.attrib:
                heights[int(element.get("r", 0))] = float(element.attrib["ht"])
            elif tag == "c" and (held := self._held_by(element)):
                row, column = coordinate_to_tuple(element.attrib["r"])
                if held[0] == "HYPERLINK":
                    links[row, column - 1] = held[1]
                else:
                    in_cells.append((row, column - 1, held[1]))
            elif tag == "c" and element.findtext("{*}f") and element.get("t") != "str":
                uncomputed += [] if element.findtext("{*}v") else [element.get("r", "")]
            elif tag == "hyperlink" and (target := targets.get(element.get(f"{RELATION}id", ""))):
                row, column = coordinate_to_tuple(element.attrib["ref"].partition(":")[0])
                links[row, column - 1] = target
            elif tag == "mergeCell":
                left, top, _, bottom = (
                    edge or 0 for edge in range_boundaries(element.attrib["ref"])
                )
                merged[top].append((left - 1, bottom))
            elif tag == "drawing":
                floating += self._floating(targets[element.attrib[f"{RELATION}id"]], heights)

        pictures, files, picture_cells = defaultdict(list), {}, defaultdict(list)
        for row, column, picture in sorted(in_cells + floating):
            for covered in range(row, dict(merged.get(row, ())).get(column, row) + 1):
                pictures[covered].append(picture)
            if self._archive.find(picture):
                files[picture] = File(self._archive, picture)
        for row, column, _ in in_cells:
            picture_cells[row].append(column)
        return SheetParts(Attachments(links, pictures, files), picture_cells, merged, uncomputed)

    def _elements(self, path: str) -> Iterator[tuple[str, Element]]:
        with self._archive.open(path) as stream:
            data = stream.read()
        if SIGNS.search(data):
            for _, element in ElementTree.iterparse(io.BytesIO(data)):
                yield (tag := element.tag.rpartition("}")[2]), element
                if tag == "row":
                    element.clear()

    def _held_by(self, cell: Element) -> tuple[str, str] | None:
        """The kind and the target of the cell's link or picture, if it has one."""
        if picture := self._placed_pictures.get(int(cell.get("vm", 0))):
            return "IMAGE", picture
        if formula := FORMULA.search(cell.findtext("{*}f") or ""):
            return formula[1], self._wps_pictures.get(formula[2], formula[2])
        return None

    def _floating(self, path: str, heights: dict[int, float]) -> Iterator[tuple[int, int, str]]:
        targets = self._targets(path)
        for anchor in self._root(path):
            row = int(anchor.findtext("{*}from/{*}row", "0")) + 1
            offset = int(anchor.findtext("{*}from/{*}rowOff", "0")) / EMU_PER_POINT
            row += offset > LOWEST_START * heights.get(row, DEFAULT_ROW_POINTS)
            column = int(anchor.findtext("{*}from/{*}col", "0"))
            for blip in anchor.iterfind(".//{*}pic/{*}blipFill/{*}blip"):
                yield (
                    row,
                    column,
                    targets[blip.get(f"{RELATION}embed") or blip.attrib[f"{RELATION}link"]],
                )

    @cached_property
    def _placed_pictures(self) -> dict[int, str]:
        """Excel's pictures in cells, by a cell's `vm`. Each of these lists indexes the next."""
        folder = "xl/richData"
        metadata = self._root("xl/metadata.xml")
        rich_values = [int(one.attrib["i"]) for one in metadata.iterfind(".//{*}rvb")]
        values = self._all(f"{folder}/rdrichvalue.xml", "rv")
        structures = self._all(f"{folder}/rdrichvaluestructure.xml", "s")
        lists = {
            "_rvRel:LocalImageIdentifier": self._related(f"{folder}/richValueRel.xml", "rel"),
            "WebImageIdentifier": self._related(f"{folder}/rdRichValueWebImage.xml", "address"),
        }
        pictures = {}
        for number, record in enumerate(metadata.iterfind("{*}valueMetadata/{*}bk/{*}rc"), 1):
            value = values[rich_values[int(record.attrib["v"])]]
            for key, field in zip(structures[int(value.attrib["s"])], value, strict=False):
                if (name := key.get("n", "")) in lists:
                    pictures[number] = lists[name][int(field.text or 0)]
        return pictures

    @cached_property
    def _wps_pictures(self) -> dict[str, str]:
        """WPS Office's pictures in cells, by the name that its DISPIMG formula gives."""
        path = "xl/cellimages.xml"
        names = [one.attrib["name"] for one in self._all(path, "cNvPr")]
        return dict(zip(names, self._related(path, "blip", "embed"), strict=False))

    def _related(self, path: str, tag: str, attribute: str = "id") -> list[str]:
        targets = self._targets(path)
        return [targets[one.attrib[RELATION + attribute]] for one in self._all(path, tag)]

    def _targets(self, path: str) -> dict[str, str]:
        """By id, the other parts and the outside addresses that a part refers to."""
        folder, name = posixpath.split(path)
        targets = {}
        for relation in self._all(f"{folder}/_rels/{name}.rels", "Relationship"):
            target = relation.attrib["Target"]
            if relation.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
            elif not target.lower().startswith("http"):
                target = unquote(target.removeprefix("file://"))
            targets[relation.attrib["Id"]] = target
        return targets

    def _all(self, path: str, tag: str) -> list[Element]:
        return self._root(path).findall(f".//{{*}}{tag}")

    def _root(self, path: str) -> Element:
        """A part that the workbook lacks is empty."""
        if not self._archive.find(path):
            return Element("")
        with self._archive.open(path) as stream:
            return ElementTree.parse(stream).getroot()
