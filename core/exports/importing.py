"""Opening a .rulemine file from elsewhere. It is here, above `core.rules`, because the check tries an export."""

from typing import IO

from core.rules import archive
from core.rules.ruleset import RuleSet
from core.weka import report as weka_report


def import_ruleset(file: IO[bytes]) -> RuleSet:
    """Return the rule set in a file, or raise `invalid_ruleset` unless it can be served and exported."""
    ruleset = archive.read_untrusted(file)
    if ruleset.info.kind == "weka_apriori":
        # Only the report knows which of the `params` and `details` it reads.
        with archive.faults_as_invalid_ruleset():
            for _ in weka_report.write(ruleset):
                pass
    return ruleset
