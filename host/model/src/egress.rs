//! Which addresses may be reached on a tenant's behalf.

use std::net::IpAddr;
use std::sync::LazyLock;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

/// Ranges that lead to this machine, its own network or a cloud's metadata service.
static PRIVATE: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    [
        "0.0.0.0/8",
        "10.0.0.0/8",
        "100.64.0.0/10",
        "127.0.0.0/8",
        "169.254.0.0/16",
        "172.16.0.0/12",
        "192.0.0.0/24",
        "192.168.0.0/16",
        "198.18.0.0/15",
        "224.0.0.0/3",
        "::/96",
        "64:ff9b::/32",
        "2002::/16",
        "fc00::/7",
        "fe80::/9",
        "ff00::/8",
    ]
    .iter()
    .map(|range| range.parse().expect("a valid range"))
    .collect()
});

/// The one rule for workloads, git fetches and webhooks: public addresses, and the private
/// ranges that an administrator allows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Egress {
    pub allowed: Vec<IpNet>,
}

impl Egress {
    pub fn private_ranges() -> &'static [IpNet] {
        &PRIVATE
    }

    pub fn permits(&self, address: IpAddr) -> bool {
        let address = address.to_canonical();
        let within = |ranges: &[IpNet]| ranges.iter().any(|range| range.contains(&address));
        !within(&PRIVATE) || within(&self.allowed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_addresses_need_an_allowance_in_either_notation() {
        let closed = Egress::default();
        let open = Egress {
            allowed: vec!["127.0.0.0/8".parse().unwrap()],
        };
        for address in ["127.0.0.1", "::ffff:127.0.0.1"] {
            assert!(!closed.permits(address.parse().unwrap()));
            assert!(open.permits(address.parse().unwrap()));
        }
        assert!(!open.permits("::1".parse().unwrap()));
        assert!(closed.permits("203.0.113.9".parse().unwrap()));
    }
}
