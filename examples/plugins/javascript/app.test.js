import assert from "node:assert/strict";
import { test } from "node:test";

import { review } from "./app.js";

const verdict = (spec) =>
  review.review({ object: JSON.stringify({ spec }), settings: JSON.stringify({ fromReplicas: 2 }) });

test("many replicas without a health check are denied at its field", () => {
  assert.equal(verdict({ replicas: 2 }).val?.[0].path, "spec.healthCheck.path");
});

test("one replica, or a health check, is allowed", () => {
  assert.equal(verdict({}).tag, "allow");
  assert.equal(verdict({ replicas: 2, healthCheck: { path: "/" } }).tag, "allow");
});
