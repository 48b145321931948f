"""A policy that refuses a Service whose env holds a secret as plain text."""

import json
from fnmatch import fnmatchcase
from typing import Any

from wit_world import exports
from wit_world.exports.review import (
    Request,
    Verdict,
    Verdict_Allow,
    Verdict_Deny,
    Violation,
)
from wit_world.imports.types import Description

SETTINGS_SCHEMA: dict[str, Any] = {
    "type": "object",
    "required": ["names"],
    "properties": {
        "names": {
            "description": "Patterns for the variables that are secret, such as *_TOKEN.",
            "type": "array",
            "items": {"type": "string"},
        },
    },
}


class Review(exports.Review):
    def describe(self) -> Description:
        return Description(settings_schema=json.dumps(SETTINGS_SCHEMA))

    def check(self, settings: str) -> list[Violation]:
        return [
            Violation(f"names[{index}]", "must be in upper case, as names are when compared")
            for index, pattern in enumerate(json.loads(settings)["names"])
            if pattern != pattern.upper()
        ]

    def review(self, request: Request) -> Verdict:
        patterns: list[str] = json.loads(request.settings)["names"]
        env: dict[str, Any] = json.loads(request.object).get("spec", {}).get("env", {})
        violations = [
            Violation(f"spec.env.{name}", "looks like a secret: use a secretRef")
            for name, value in env.items()
            if isinstance(value, str) and any(fnmatchcase(name.upper(), one) for one in patterns)
        ]
        return Verdict_Deny(violations) if violations else Verdict_Allow()
