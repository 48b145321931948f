//! Route: the internal kind that puts a Service on the gateway.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{DomainStatus, Ingress};

/// Where the traffic for the host names goes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RouteSpec {
    /// The Deploy that takes the traffic.
    pub deploy: String,
    /// It is reached only by name, from inside the machine.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub private: bool,
    /// The only ports that are reached by name. Any when absent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<u16>,
    /// The Instances that share it, while they are healthy.
    pub instances: Vec<String>,
    /// Files to serve in place of Instances.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub site: Option<Site>,
    /// Where the Instances are, if they are reached by name on a cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<crate::RoutePlacement>,
    /// A second Deploy, which takes a share of the traffic.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canary: Option<RouteCanary>,
    #[serde(flatten)]
    pub ingress: Ingress,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Site {
    /// The Build that holds the files.
    pub build: String,
    /// Their folder, from the repository's root.
    pub dir: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteCanary {
    /// The Deploy.
    pub deploy: String,
    /// Its Instances. While none is healthy, the other Deploy takes their share.
    #[serde(default)]
    pub instances: Vec<String>,
    /// Files to serve in place of Instances.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub site: Option<Site>,
    /// Its share of the requests, in percent.
    #[schemars(range(max = 100))]
    pub weight: u32,
    /// Requests with the same value of this header go to the same Deploy. always and never choose it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<String>,
    /// The same for a cookie, which a client that lacks it is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cookie: Option<String>,
    /// The share of its answers, from 0 to 1, that may be 500 or more. Past it, it gets no more requests.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 1))]
    pub max_error_rate: Option<f64>,
    /// How many requests it answers before it is judged. 20 when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_requests: Option<u32>,
}

/// Where the gateway serves it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RouteStatus {
    /// The public URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The custom domains, and their certificates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub domains: Vec<DomainStatus>,
    /// Present once the canary is past its threshold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breach: Option<Breach>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Breach {
    /// The canary's Deploy.
    pub deploy: String,
    /// How many of its requests failed.
    pub message: String,
}
