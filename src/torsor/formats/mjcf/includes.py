"""An MJCF file's tags, with each <include> replaced by the tags of its file. All keep their own file and line."""

import os

from torsor.core.errors import FileError
from torsor.core.files import path_text, read_bytes
from torsor.formats.source import Source
from torsor.formats.xml import MAX_BYTES, MAX_ELEMENTS, Element, read_xml


def read_named(tag: Element, path: str) -> Element:
    """The root of the file that a tag names."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device might never end
        raise tag.error(f"<{tag.tag}> names {path}, which is no ordinary file")
    try:
        data = read_bytes(path, limit=MAX_BYTES)
    except FileError as error:
        raise tag.error(f"<{tag.tag}> {error}") from None
    return read_xml(Source(path), data)


def file_name(tag: Element) -> str:
    return tag.text("file").replace("\\", "/")


def expand_includes(root: Element) -> list[Source]:
    """Change the tree in place, and give the files that it now comes from.

    A file can be included only once, so no chain of includes loops, and none multiplies the tags.
    """
    sources, count = {os.path.realpath(root.source.path): root.source}, 0
    pending = [root]
    while pending:
        parent = pending.pop()
        waiting, parent.children = parent.children[::-1], []
        while waiting:
            child, count = waiting.pop(), count + 1
            if count > MAX_ELEMENTS:
                raise child.error(f"with its includes the model has more tags than the limit of {MAX_ELEMENTS:,}")
            if child.tag != "include":
                parent.children.append(child)
                continue
            path = _included_path(child, root.source.path)
            if (real := os.path.realpath(path)) in sources:
                raise child.error(f"{path} is already part of the model; a file can be included only once")
            included = read_named(child, path)
            sources[real] = included.source
            waiting += included.children[::-1]
        pending += parent.children[::-1]
    return list(sources.values())


def _included_path(include: Element, main: str) -> str:
    """Beside the main file, or else beside the file that includes it."""
    paths = [path_text(os.path.join(os.path.dirname(file), file_name(include))) for file in (main, include.source.path)]
    return next(filter(os.path.exists, paths), paths[0])
