from collections import defaultdict
from collections.abc import Iterator

from orchestrator.audit import wording
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.binary.elf.stamps import identity, link_stamp
from orchestrator.binary.loader.modules import Module

EXPLANATION = """
When crossarm links your code, it records which build of each dependency the link saw: a recipe's
package id, or a prebuilt library's build id. Another build under the same file name may have other
options, another version or another ABI, which names alone do not show.

It is an error when the library that the loader finds is not the recorded one. Build again, so that
the program and its libraries come from one build. If the swap is meant, list the new library under
prebuilt, where its contract is checked.

A prebuilt library without a build id cannot be told from another build of it.
"""


def check(subject: Subject) -> Iterator[Finding]:
    users: dict[tuple[Module, str], list[Module]] = defaultdict(list)
    for process in subject.processes:
        for user in process.modules:
            linked = link_stamp(user.elf)
            for soname, expected in linked.needs if linked else ():
                found = process.by_needed_name.get(soname)
                if isinstance(found, Module) and identity(found.elf) != expected:
                    users[found, expected].append(user)
    for (library, expected), modules in users.items():
        rows = [("linked with", expected), ("found", identity(library.elf) or "no identity")]
        yield RULE.finding(
            [library, *modules],
            f"{library.name} is not the build that "
            f"{wording.files_that(modules, 'was', 'were')} linked with",
            evidence=wording.columns(rows),
            fix="run crossarm build again; to use another build, list it under prebuilt",
        )


RULE = Rule(
    "swapped-library",
    Severity.ERROR,
    "A library is another build than the one that its user was linked with",
    EXPLANATION,
    check,
)
