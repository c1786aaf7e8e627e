"""A sysroot in the cache, from whichever source the manifest names."""

from orchestrator.contract.sysroot import Sysroot
from orchestrator.host.progress import Progress
from orchestrator.packages.sysroot import from_copy, from_packages
from orchestrator.project.sysroots import CopiedRoot, PackageRoot


def install(root: PackageRoot | CopiedRoot, progress: Progress, *, update: bool = False) -> Sysroot:
    """Repositories are read only the first time, or on `update`."""
    if isinstance(root, CopiedRoot):
        return from_copy.install(root, progress)
    return from_packages.install(root, progress, update=update)
