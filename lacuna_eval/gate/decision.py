"""The gate's decision, as a record for an auditor and as JUnit XML."""

import datetime
from collections.abc import Sequence
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pydantic import BaseModel, Field

from lacuna_eval.formats.results import (
    ModelInfo,
    Protocol,
    ReleaseInfo,
    Verdict,
    read_results,
    results_file,
)
from lacuna_eval.gate.policy import load_policy
from lacuna_eval.gate.rules import Finding, parse_rule
from lacuna_eval.io.hashing import hash_file, hash_json
from lacuna_eval.io.hub import model_folder
from lacuna_eval.io.packages import library_versions

GATE = "lacuna gate"


class PolicyInfo(BaseModel):
    name: str
    rules: list[str] = Field(description="The policy's, and those of --require.")
    hash: str = Field(description="Of the rules.")


class Decision(BaseModel):
    made_by: Literal["lacuna gate"] = "lacuna gate"
    format_version: Literal[1] = 1
    passed: bool
    time: datetime.datetime
    findings: list[Finding]
    policy: PolicyInfo
    results_sha256: str
    checked_model_hash: str | None = Field(description="Of --model; null if none was checked.")
    model: ModelInfo
    release: ReleaseInfo
    protocol: Protocol
    verdict: Verdict
    versions: dict[str, str] = Field(description="Of the libraries that scored the model.")
    gate_version: str


def decide(
    path: Path,
    policy: str,
    required: Sequence[str],
    model: Path | None,
    trusted: bool = False,
) -> Decision:
    """Hold results to a policy and to any further rules."""
    results = read_results(path)
    rules = load_policy(policy, results.metrics, results.is_of_request)
    rules += [parse_rule(text, results.metrics) for text in required]
    findings, model_hash = [rule.judge(results) for rule in rules], None
    if model:
        from lacuna_eval.models.local.user_model import hash_of_folder  # slow to import

        model_hash = hash_of_folder(model_folder(model, trusted), trusted)
        scored = results.model.hash[:16] if results.model.hash else "a black box"
        findings.append(
            Finding(
                rule="the results are for these weights, config and tokenizer",
                passed=model_hash == results.model.hash,
                figure=f"the model is {model_hash[:16]}, and the results are for {scored}",
            )
        )
    texts = list(map(str, rules))
    return Decision(
        passed=all(finding.passed for finding in findings),
        time=datetime.datetime.now(datetime.UTC).replace(microsecond=0),
        findings=findings,
        policy=PolicyInfo(name=Path(policy).name, rules=texts, hash=hash_json(texts)[:16]),
        results_sha256=hash_file(results_file(path)),
        checked_model_hash=model_hash,
        gate_version=library_versions()["lacuna-eval"],
        **{
            key: getattr(results, key)
            for key in ("model", "release", "protocol", "verdict", "versions")
        },
    )


def as_junit(decision: Decision) -> str:
    failures = sum(not finding.passed for finding in decision.findings)
    counts = {"tests": str(len(decision.findings)), "failures": str(failures), "errors": "0"}
    suites = Element("testsuites", name=GATE)
    suite = SubElement(suites, "testsuite", counts, name=GATE)
    for finding in decision.findings:
        case = SubElement(suite, "testcase", classname="lacuna.gate", name=finding.rule)
        if not finding.passed:
            SubElement(case, "failure", message=finding.figure)
        SubElement(case, "system-out").text = finding.figure
    indent(suites)
    return tostring(suites, "unicode", xml_declaration=True)
