import shlex
import sys

from orchestrator.audit.findings import Severity
from tests.support.fixtures import Example
from tests.support.python_packages import SHELL

APP = SHELL + "package app 1.0 py3-none-any 'Requires-Dist: core<2'; "
PACK = f"""
cd $OUT
for info in *.dist-info; do
    {shlex.quote(sys.executable)} -Sm zipfile -c ${{info%.dist-info}}-py3-none-any.whl $info
done
"""

EXAMPLES = (
    Example(
        "a release that is ruled out",
        {},
        APP + "package core 2.0 py3-none-any; " + PACK,
        finds=Severity.ERROR,
        says="app 1.0 requires core<2",
        paths="*.whl",
    ),
    Example(
        "it is installed already", {}, APP + "package core 2.0 py3-none-any", finds=Severity.WARNING
    ),
    Example("a release that suits", {}, APP + "package core 1.9 py3-none-any"),
)
