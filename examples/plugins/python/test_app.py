import json
import unittest
from typing import Any

from app import Review
from wit_world.exports.review import (
    Operation,
    Request,
    User,
    Verdict,
    Verdict_Allow,
    Verdict_Deny,
)


def verdict(env: dict[str, Any]) -> Verdict:
    request = Request(
        operation=Operation.CREATE,
        object=json.dumps({"spec": {"env": env}}),
        old_object=None,
        user=User(name="tenant", groups=[], admin=False, minted_by=[]),
        settings=json.dumps({"names": ["*_TOKEN"]}),
        required=[],
    )
    return Review().review(request)


class PlainSecrets(unittest.TestCase):
    def test_a_secret_as_text_is_denied_at_its_field(self) -> None:
        denial = verdict({"PORT": "80", "api_token": "abc"})
        assert isinstance(denial, Verdict_Deny)
        self.assertEqual([one.path for one in denial.value], ["spec.env.api_token"])

    def test_a_secret_by_reference_is_allowed(self) -> None:
        reference = {"secretRef": {"name": "api", "key": "token"}}
        self.assertEqual(verdict({"API_TOKEN": reference}), Verdict_Allow())
