"""Python packages for the audit's tests: the sources of modules, and metadata around them."""

import base64
import hashlib
import zipfile

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.sources import WheelFile

SUFFIX = ".cpython-313-aarch64-linux-gnu.so"
TAG = "cp313-cp313-manylinux_2_28_aarch64"
"""Both are for the Python of `fixtures.TARGET`."""

SOURCES = {
    "module.c": """
        void *PyModule_Create2(void);
        void *INIT(void) { return PyModule_Create2(); }
        """,
    # What import_array() leaves in a module, by the release of NumPy's headers.
    "numpy.c": """
        void *PyModule_Create2(void), *PyImport_ImportModule(const char *);
        void *PyObject_GetAttrString(void *, const char *), PyErr_Format(void *, const char *, ...);
        unsigned (**PyCapsule_GetPointer(void *, const char *))(void);
        static void import_array(void) {
            void *numpy = PyImport_ImportModule("numpy.core._multiarray_umath");
        #ifdef OLDEST
            if (!numpy) numpy = PyImport_ImportModule("numpy._core._multiarray_umath");
        #endif
            unsigned (**api)(void) = PyCapsule_GetPointer(
                PyObject_GetAttrString(numpy, "_ARRAY_API"), 0);
            if (api[0]() != 9) PyErr_Format(0, "module compiled against ABI version 0x%x", 9);
        #ifdef OLDEST
            if (api[211]() < 18) PyErr_Format(0, "C-API version 0x%x (NumPy " OLDEST ") ", 18);
        #else
            if (api[211]() < 16) PyErr_Format(0, "module compiled against API version 0x%x", 16);
        #endif
        }
        #ifdef OPTIONAL
        void to_array(void) { import_array(); }
        void *INIT(void) { return PyModule_Create2(); }
        #else
        void *INIT(void) { import_array(); return PyModule_Create2(); }
        #endif
        """,
}

SHELL = f"""
SUFFIX={SUFFIX} TAG={TAG}
module() {{
    file=$1; base=${{1##*/}}; shift; mkdir -p "$(dirname "$OUT/$file")"
    library "$file" -DINIT=PyInit_${{base%%.*}} "$@"
}}
package() {{
    info=$1-$2.dist-info; mkdir "$OUT/$info"
    printf 'Name: %s\\nVersion: %s\\n%s\\n' "$1" "$2" "$4" >"$OUT/$info/METADATA"
    echo "Tag: $3" >"$OUT/$info/WHEEL"
    find "$OUT" -path "$OUT/$1[./]*" -printf '%P,,\\n' >"$OUT/$info/RECORD"
}}
"""
"""For an `Example`: `module FILE ARGS`, and `package NAME VERSION TAG [HEADER]`, which installs the
files that are named after it."""


def wheel(folder, name, files=None, *headers, version="1.0", tag=TAG, stated_tag=None):
    """`files` holds each member's text, or the path of its content."""
    info = f"{name}-{version}.dist-info"
    members = {
        member: content.encode() if isinstance(content, str) else content.read_bytes()
        for member, content in (files or {}).items()
    }
    metadata = ("Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *headers, "")
    members[f"{info}/METADATA"] = "\n".join(metadata).encode()
    members[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {stated_tag or tag}\n".encode()
    )
    rows = [f"{member},sha256={_hash(data)},{len(data)}\n" for member, data in members.items()]
    members[f"{info}/RECORD"] = "".join((*rows, f"{info}/RECORD,,\n")).encode()
    path = folder / f"{name}-{version}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in members.items():
            archive.writestr(member, data)
    return path


def install(prefix, *wheels, series="3.13"):
    """Returns its site-packages."""
    site = prefix / f"lib/python{series}/site-packages"
    places = {"purelib": site, "platlib": site, "data": prefix, "scripts": prefix / "bin"}
    scheme = {name: str(path) for name, path in places.items()}
    for path in wheels:
        destination = SchemeDictionaryDestination(
            scheme, "/usr/bin/python3", "posix", overwrite_existing=True
        )
        with WheelFile.open(path) as source:
            installer.install(source, destination, {})
    return site


def _hash(data):
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
