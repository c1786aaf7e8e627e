"""crossarm worker"""

from typing import Annotated

import typer

from orchestrator.build.worker import Service, find_distccd, serve, toolchains
from orchestrator.cli import building, options, output
from orchestrator.cli.context import make_context
from orchestrator.host import sharing

Listen = Annotated[
    str, typer.Option("--listen", metavar="ADDRESS", help="The one IP address to listen on.")
]
Allow = Annotated[
    list[str],
    typer.Option("--allow", metavar="NETWORK", help="Clients' address or network. Repeatable."),
]
Port = Annotated[
    int | None,
    typer.Option("--port", metavar="N", min=1, max=65535, help="Default: distcc's, 3632."),
]


def worker(
    listen: Listen,
    allow: Allow,
    port: Port = None,
    target: options.Targets = None,
    cell: options.Cells = None,
    jobs: options.Jobs = None,
    locked: options.Locked = False,
    offline: options.Offline = False,
) -> None:
    """Compile for other machines with this project's toolchain, until stopped.

    It prints its entry for their CROSSARM_WORKERS. Use it only on a network that you trust.

    Example: crossarm worker --listen 192.168.1.20 --allow 192.168.1.0/24
    """
    context = make_context(offline=offline)
    slots = min(jobs or context.settings.jobs(), sharing.MOST_SLOTS)
    service = Service.parse(listen, port or sharing.WORKER_PORT, allow, slots)
    choice = building.choose(context, target, cell, locked=locked)
    distccd = find_distccd(context.cache)
    context = context.following_lock_of(choice.manifest.folder)
    served = toolchains(building.plans(choice, context), context)

    def announce() -> None:
        names = ", ".join(each.prefix.name for each in served)
        output.message(f"Serving {names} to {', '.join(map(str, service.clients))}")
        output.result(service.setting)

    serve(distccd, service, served, announce, output.message, context.cache)
