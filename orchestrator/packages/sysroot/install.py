"""A sysroot in the cache, from whichever source the manifest names."""

from orchestrator.config.context import Context
from orchestrator.config.lock import Entry
from orchestrator.config.sysroots import CopiedRoot, PackageRoot
from orchestrator.contract.dependencies import Sysroot
from orchestrator.packages.sysroot import from_copy, from_packages


def install(
    root: PackageRoot | CopiedRoot,
    context: Context,
    *,
    update: bool = False,
    user: str | None = None,
) -> Sysroot:
    """Repositories are read only the first time, or on `update`. `user` is the label of the target
    whose packages the lock may hold."""
    if isinstance(root, CopiedRoot):
        return from_copy.install(root, context)
    return from_packages.install(root, user, context, update=update)


def identify(
    root: PackageRoot | CopiedRoot, user: str, context: Context, *, update: bool = False
) -> Entry:
    """What `install` would be made of. No package is downloaded."""
    if isinstance(root, CopiedRoot):
        return from_copy.identify(root, context)
    return from_packages.identify(root, user, context, update=update)
