"""Finding licences: their texts among files, and their names in recipes."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from orchestrator.config.recipes import Recipe
from orchestrator.host import private_files, tree
from orchestrator.host.progress import Progress
from orchestrator.host.text import decode

_WORD = r"(?i:(un)?licen[cs]es?|copying|copyright|notices?|third.?party.?notices)"
_PLAINLY = re.compile(rf"{_WORD}([.-].*)?")
# Programs have such words in their files' names too, but not in capitals or on a text.
_LOOSELY = re.compile(rf"(.*[-_ ])?{_WORD}([\W\d_].*)?")
_TEXTS = (".md", ".rst", ".txt")
_CODE = (".a", ".c", ".cc", ".cmake", ".cpp", ".h", ".hpp", ".py", ".pyc", ".sh", ".so")
_CREDITS = re.compile(r"(?i)(authors|contributors|credits|patents|readme)(\.md|\.txt)?")
_NAME_OF_A_KEY = re.compile(r"(?i)[-_. ](key|token|serial|secret|password)\b")
_LARGEST = 16 << 20
_NO_LICENCE = "no licence text"

_TERMS = re.compile(
    r"(?i)copyright|©|\(c\) \d|permission|warrant(y|ies)|redistribut|public\s+domain|liabilit"
    r"|rights\s+reserved|licen[cs]ed\s+under|terms\s+(of|and)|SPDX-License|this\s+(software|product)"
    r"|(public|MIT|BSD|Apache|software)\s+licen[cs]e|licen[cs]e\s+(agreement|text)"
)
_NAME_OF_TERMS = re.compile(
    r"(?i)(MIT|BSD|ISC|zlib|[AL]?GPL|Apache|[ME]PL|OFL|BSL|CC0?)(v?[\d.-].*)?"
)
_UNLOCKS = re.compile(
    r"(?i:\b(key|serial( number)?|sign(ature)?|token|password|(activation|unlock) code))"
    r"""["']?[ \t]*[:=>]\s*["']?(?=[\w+/-]*[^\W_][\d-])[\w+/-]{8,}"""
    r"|(?<![\w/=-])(?=[A-Z-]*\d)(?=[\d-]*[A-Z])[A-Z\d]{4,8}(-[A-Z\d]{4,8}){2,}(?![\w-])"
    r"|-----BEGIN (?!PGP)"
)
_PROSE = re.compile(r"(?!.*(\w=|[A-Za-z0-9+/]{24}))(\w{1,16}|.*[^\W\d]{2}\s+[\w(].*)", re.DOTALL)


def among(root: Path, names: Iterable[Path], progress: Progress | None = None) -> dict[str, Path]:
    """The licence texts among the files that are named as licences are, or lie in such a folder."""
    return _texts(root, filter(_sounds_like_a_licence, names), progress)


def at_top_of(folder: Path, progress: Progress | None = None) -> dict[str, Path]:
    paths = list(folder.glob("*"))
    collections = [each for each in paths if each.name.lower() in ("licenses", "licences")]
    paths += (path for each in collections for path in each.rglob("*"))
    return among(folder, (path.relative_to(folder) for path in sorted(paths)), progress)


def all_under(folder: Path, progress: Progress | None = None) -> dict[str, Path]:
    """A recipe may have put a source file there, for the terms at its top."""
    return _texts(folder, tree.walk(folder) if folder.is_dir() else (), progress)


def _sounds_like_a_licence(path: Path) -> bool:
    if path.suffix in _CODE:
        return False
    is_text = path.name.partition(".")[0].isupper() or path.suffix.lower() in _TEXTS
    is_named = is_text and bool(_LOOSELY.fullmatch(path.name))
    return is_named or any(map(_PLAINLY.fullmatch, path.parts[-3:]))


def _texts(root: Path, names: Iterable[Path], progress: Progress | None) -> dict[str, Path]:
    sifted = private_files.sift(root, (name for name in names if (root / name).is_file()))
    others = {name: _NO_LICENCE for name in sifted.kept if not _is_a_licence(root / name)}
    if progress:
        remedy = "to ship one, list it by itself under data"
        private_files.report(sifted.left_out | others, "the licences", progress, remedy)
    return {str(name): root / name for name in sifted.kept if name not in others}


def _is_a_licence(path: Path) -> bool:
    """Terms for people to read. What unlocks a vendor's library is called a licence too."""
    if path.stat().st_size > _LARGEST or _NAME_OF_A_KEY.search(path.name):
        return False
    if (content := path.read_bytes()).startswith(b"%PDF-"):
        return bool(_LOOSELY.fullmatch(path.name)) or "eula" in path.name.lower()
    text = decode(content).strip()
    if "\0" in text or _UNLOCKS.search(text):
        return False
    is_record = text.startswith(("{", "[", "<?xml")) and not text.startswith("{\\rtf")
    if _TERMS.search(text) and (not is_record or len(_TERMS.findall(text)) > 2):
        return True
    # A short notice, such as the licence's name alone, has only its file's name to show for it.
    stem = path.stem if path.suffix.lower() in _TEXTS else path.name
    is_named = any(each.fullmatch(stem) for each in (_CREDITS, _NAME_OF_TERMS)) or (
        bool(_LOOSELY.fullmatch(stem)) and ("." not in stem or stem.partition(".")[0].isupper())
    )
    return is_named and not is_record and any(p.fullmatch(text) for p in (_PROSE, _NAME_OF_TERMS))


def declared_by(recipe: Recipe) -> str:
    """Conan's attribute `license`: a name, or several that all apply."""
    with suppress(SyntaxError, ValueError, TypeError):
        module = ast.parse((recipe.folder / "conanfile.py").read_bytes())
        classes = (each for each in module.body if isinstance(each, ast.ClassDef))
        for statement in (line for each in classes for line in each.body):
            match statement:
                case ast.Assign(targets=[ast.Name(id="license")], value=value):
                    names = ast.literal_eval(value)
                    return names if isinstance(names, str) else " AND ".join(names)
    return ""
