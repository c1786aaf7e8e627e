"""Installing a pin into the cache, whether its packages are conda-forge's or Debian's."""

from collections.abc import Callable
from pathlib import Path

from orchestrator.config import pins
from orchestrator.config.context import Context
from orchestrator.config.pins import Pin
from orchestrator.toolchain import conda, debs, guest


def install(pin: Pin, context: Context) -> Path:
    """The prefix that holds the pin's packages."""
    prefix = context.cache.folder("tools", f"{pin.name}-{pin.digest}")
    if in_image := context.cache.preinstalled_copy(prefix):
        return in_image
    return context.cache.filled(
        prefix, pin.name, context.progress, lambda _: _installer(pin)(pin, prefix, context)
    )


def fetch(pin: Pin, context: Context) -> list[Path]:
    if pin.is_debian:
        return debs.fetch(pin, context)
    return [conda.fetch(path, sha256, context) for path, sha256 in pin.packages.items()]


def _installer(pin: Pin) -> Callable[[Pin, Path, Context], None]:
    if not pin.is_debian:
        return conda.install
    if pin.name in pins.KERNELS.values():
        return guest.install_kernel
    if pin.name == pins.BUSYBOX:
        return guest.install_busybox
    return guest.install_userland if pin.name.startswith(pins.USERLAND) else debs.install_programs
