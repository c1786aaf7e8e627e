"""The rendered files of a project and its environment, with all that nested builds need."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from orchestrator.build import install
from orchestrator.config.context import Context
from orchestrator.host import environment
from orchestrator.host.digest import digest
from orchestrator.host.errors import CrossarmError
from orchestrator.run import redirector
from orchestrator.run.launcher import Needs, launcher_for_build
from orchestrator.toolchain import ccache, files, native, programs, render
from orchestrator.toolchain.files import Files
from orchestrator.toolchain.wrappers import Setup


def for_nested_builds(setup: Setup, folder: Path, context: Context) -> Setup:
    """With a compiler for this machine, and a way for any program to start the board's. Most
    projects need neither, so a build goes on where the compiler cannot be had."""
    try:
        own = install.build_machine(context).toolchain
    except CrossarmError as error:
        why = error.message.partition("\n")[0]
        context.progress.warning(
            "nested builds have no compiler for this machine, and the board's programs start only "
            f'through "$CROSSARM_RUN": {why}'
        )
        return setup
    setup = replace(setup, native_tools=native.install(own, context))
    if not setup.is_cross:
        return setup
    library, site = redirector.compiled(own, context), render.nested_site(setup, folder)
    arch, run_script = setup.contract.abi.arch, folder / render.RUN_SCRIPT

    def fill(nested: Path) -> None:
        files.write({render.AUTOCONF_SITE: site}, nested)
        copy = shutil.copyfile(library, nested / render.REDIRECTOR)
        redirector.write_settings(copy, arch, run_script, run_script)

    nested = context.cache.folder("aids", f"nested-{digest(library, site, arch, run_script)}")
    context.cache.filled(nested, "the files of nested builds", context.progress, fill)
    return replace(setup, nested_folder=nested)


def rendered(
    setup: Setup, folder: Path, context: Context, cache_variables: Mapping[str, str] | None = None
) -> Files:
    needs = Needs(starts_programs=bool(setup.nested_folder))  # one generator may start another
    launcher = launcher_for_build(setup, context, staged=False, needs=needs)
    return render.project_files(setup, folder, launcher.prefix, cache_variables)


def missing_tools(setup: Setup, context: Context) -> Files:
    has_libraries = setup.dependencies.packages or setup.toolchain.board_root
    if has_libraries and not environment.find_program("pkg-config"):
        return {"bin/pkg-config": files.Link(programs.pkg_config(context))}
    return {}


def build_environment(
    setup: Setup, folder: Path, context: Context, *, uses_make: bool, uses_ninja: bool
) -> dict[str, str]:
    path_first = render.path_folders(setup, folder)
    if uses_make:
        path_first.append(programs.make(context).parent)
    env = ccache.without_outer_caches(
        environment.for_builds(path_first, context.settings.variables)
    )
    env |= render.build_variables(setup, folder)
    nested = render.nested_variables(setup)
    if "LD_PRELOAD" in nested and env.get("LD_PRELOAD"):
        nested["LD_PRELOAD"] = f"{env['LD_PRELOAD']}:{nested['LD_PRELOAD']}"
    env |= nested
    if nested:  # a generator's sanitizer would object to the preloaded library
        env["ASAN_OPTIONS"] = f"verify_asan_link_order=0:{env.get('ASAN_OPTIONS', '')}"
    if setup.native_tools:  # a plain `cc` works where this machine has none
        env["PATH"] += f":{setup.native_tools}"
    env["CMAKE_POLICY_VERSION_MINIMUM"] = "3.5"  # or CMake 4 refuses older projects
    if uses_ninja:  # they pass -MD, which spares ccache a preprocessor's run of its own
        env.setdefault("CCACHE_DEPEND", "1")
    return env
