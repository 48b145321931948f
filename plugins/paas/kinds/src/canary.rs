//! Trying a new Deploy beside the live one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A header's or a cookie's name.
const TOKEN: &str = "^[A-Za-z0-9_.-]{1,64}$";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.maxErrorRate) || !has(self.minRequests)", "message": "minRequests only delays the verdict of maxErrorRate; set that too, or remove this"},
    {"rule": "!has(self.promote) || !has(self.reject) || self.promote != self.reject", "message": "promote and reject name the same Deploy; keep one"},
]))]
pub struct CanarySettings {
    /// The new Deploy's share of the requests, in percent. 100 promotes it.
    #[schemars(range(max = 100))]
    pub weight: u32,
    /// Requests with the same value of this header go to the same Deploy. always and never choose the new one or the live one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(TOKEN))]
    pub header: Option<String>,
    /// The same for a cookie, which a client that lacks it is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(TOKEN))]
    pub cookie: Option<String>,
    /// The share of its answers, from 0 to 1, that may be 500 or more. Past it, the new Deploy fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 1))]
    pub max_error_rate: Option<f64>,
    /// How many requests it answers before it is judged. 20 when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1_000_000))]
    pub min_requests: Option<u32>,
    /// Promotes it once it has had its share for this long without failing.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 31_536_000))]
    pub promote_after_seconds: Option<u32>,
    /// Promotes the Deploy of this name. Later ones are tried as before.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub promote: Option<String>,
    /// Cancels the Deploy of this name, so that the live one has all the traffic again.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub reject: Option<String>,
}
