"""The hash by which a lock knows a recipe."""

from pathlib import Path

from orchestrator.config import routes
from orchestrator.config.context import Context
from orchestrator.host import tree
from orchestrator.packages import contents

_BUILDS_AS = {
    # The base differs from the first release's only in where plain Conan downloads from.
    "9bea300f66e74dc7ccdd4919dd4be2ca319166bb484c128e2b87ae2eadda5906": (
        "b8f7ef20079e42f4bb77decd3035a20cbe3815bb790ced72aea5decdd075a24e"
    ),
    # These have gained only options or architectures, and build as before without them.
    "2e2df7acd745c30b31a015c5aa8597b8cc5b335d1707832325ba1f5dffd88a5a": (  # acl
        "5c452f29fda91d614f6617171cbe0664bf8c3ad6c467e11b525fcf3ab0c02fef"
    ),
    "af2d1e75ebce0ed85b9e70eaa87bc4e3929531c0f290a8fd87486997cc25ffb6": (  # onnxruntime
        "4bde989fc53a788cff71dfa7b162d61a5f27acc5c2c92381d4bd8a89b494def3"
    ),
    "c2eceff4dce85c0667202f2de6ff3a0f8d1d140c9fc3144c75db673ae05f5610": (  # pthreadpool
        "84c000bfb952fbdf222fa94e128d2b475f79af968c1ce349d11d32bfb65aab9f"
    ),
}


def of_folder(name: str, folder: Path, context: Context) -> str:
    """Conan builds in test_package/, which is no part of a revision. Nor are the base's routes."""
    left_out = ("test_package", *[routes.FOLDER] * (name == "crossarm-base"))
    files = {str(n): folder / n for n in tree.walk(folder) if n.parts[0] not in left_out}
    sha256 = contents.of_files(files, name, context)
    return _BUILDS_AS.get(sha256, sha256)
