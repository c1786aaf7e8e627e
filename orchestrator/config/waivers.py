"""Waivers: findings that the user has judged and accepted, each with a reason."""

from dataclasses import dataclass, field

from orchestrator.config.document import Node, Place

AUDIT_KEYS = ("strict", "waivers")


@dataclass(frozen=True)
class Waiver:
    rule: str
    file: str
    """A glob over the names in findings; without a slash, it may match in any folder."""
    reason: str
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True)
class AuditSettings:
    waivers: tuple[Waiver, ...] = ()
    strict: bool = False


def read_waivers(node: Node) -> tuple[Waiver, ...]:
    """A list of `{rule, file, reason}`."""
    keys = ("rule", "file", "reason")
    entries = (item.fields(keys, required=keys) for item in node.items())
    return tuple(
        Waiver(
            entry["rule"].text(), entry["file"].text(), entry["reason"].text(), entry["rule"].place
        )
        for entry in entries
    )


def read_audit(node: Node) -> AuditSettings:
    fields = node.fields(AUDIT_KEYS)
    return AuditSettings(
        waivers=read_waivers(fields["waivers"]) if "waivers" in fields else (),
        strict="strict" in fields and fields["strict"].boolean(),
    )
