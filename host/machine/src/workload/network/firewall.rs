//! Turns the zones into nftables rules: a chain for each profile, and a map from each workload to its chain.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, SocketAddrV4};

use setpoint_model::Egress;

use super::zones::{Member, Table};
use crate::protocol::{Destination, NetworkRule};

/// All but the workloads that the rules depend on.
#[derive(Clone, Default, PartialEq)]
pub struct Basis {
    pub egress: Egress,
    pub mirrors: BTreeSet<SocketAddrV4>,
    pub own: Vec<IpAddr>,
    pub version: u64,
}

/// A namespace, and those of its rules on the way out that are about a workload.
type Profile = (String, Vec<usize>);

/// What the kernel has.
#[derive(Clone, Default)]
pub struct Firewall {
    pub basis: Basis,
    chains: BTreeMap<Profile, usize>,
    /// Also those that have left since the last full load, whose addresses nothing has.
    members: BTreeMap<Ipv4Addr, usize>,
}

fn profile(table: &Table, member: &Member) -> Profile {
    let mut rules = table.rules_about(&member.ns, &member.owner);
    rules.retain(|(_, rule)| rule.only_to.is_some() || !rule.allow_to.is_empty());
    let places = rules.into_iter().map(|(place, _)| place);
    (member.ns.clone(), places.collect())
}

impl Firewall {
    /// What should be loaded, and the script that gets there, which is empty if it is.
    pub fn plan(loaded: Option<&Self>, basis: Basis, table: &Table) -> (Self, String) {
        let loaded = loaded.filter(|loaded| loaded.basis == basis);
        let extended = loaded.and_then(|loaded| loaded.clone().extend(table));
        extended.unwrap_or_else(|| Self::whole(basis, table))
    }

    /// Most starts only add a member, which is far quicker than a full load.
    fn extend(mut self, table: &Table) -> Option<(Self, String)> {
        let mut added = Vec::new();
        for (address, member) in &table.members {
            let chain = *self.chains.get(&profile(table, member))?;
            match self.members.insert(*address, chain) {
                None => added.push(element((address, &chain))),
                Some(old) if old == chain => {}
                Some(_) => return None,
            }
        }
        let script =
            include_str!("../../../assets/member.nft").replace("{members}", &added.join(", "));
        Some((
            self,
            if added.is_empty() {
                String::new()
            } else {
                script
            },
        ))
    }

    fn whole(basis: Basis, table: &Table) -> (Self, String) {
        let mut firewall = Self {
            basis,
            ..Self::default()
        };
        let (mut chains, mut shared) = (String::new(), BTreeMap::new());
        for (address, member) in &table.members {
            let (profile, next) = (profile(table, member), firewall.chains.len());
            let chain = firewall.chains.entry(profile.clone()).or_insert_with(|| {
                // Many profiles may have one rule, whose chains are written once.
                let mut numbers = Vec::new();
                for place in profile.1 {
                    let next = shared.len();
                    let number = shared.entry((&member.ns, place)).or_insert_with(|| {
                        chains += &rule_chains(next, &table.rules[&member.ns][place]);
                        next
                    });
                    numbers.push(*number);
                }
                chains += &profile_chain(next, table, member, &numbers);
                next
            });
            firewall.members.insert(*address, *chain);
        }
        let Basis {
            egress,
            mirrors,
            own,
            ..
        } = &firewall.basis;
        let [private, allowed] = [Egress::private_ranges(), &egress.allowed].map(|ranges| {
            let v4 = ranges.iter().filter(|range| range.addr().is_ipv4());
            elements(v4.map(|range| range.trunc().to_string()))
        });
        let own = own.iter().filter(|it| it.is_ipv4()).map(IpAddr::to_string);
        let mirrors = (mirrors.iter()).map(|it| format!("{} . {}", it.ip(), it.port()));
        let script = include_str!("../../../assets/hub.nft")
            .replace("{private}", &private)
            .replace("{allowed}", &allowed)
            .replace("{own}", &elements(own))
            .replace("{mirrors}", &elements(mirrors))
            .replace("{members}", &elements(firewall.members.iter().map(element)))
            .replace("{chains}", &chains);
        (firewall, script)
    }
}

fn element((address, chain): (&Ipv4Addr, &usize)) -> String {
    format!("{address} : goto profile{chain}")
}

fn elements(items: impl Iterator<Item = String>) -> String {
    match Vec::from_iter(items).join(", ") {
        none if none.is_empty() => none,
        all => format!("elements = {{ {all} }}"),
    }
}

/// No name that a tenant chose gets into the script, only numbers and addresses.
fn profile_chain(number: usize, table: &Table, member: &Member, rules: &[usize]) -> String {
    let lets_in = |rule: &NetworkRule| {
        let mut namespaces = rule.allow_from.iter().map(|peer| peer.namespace.as_ref());
        namespaces.any(|ns| ns.is_none_or(|ns| *ns == member.ns))
    };
    let hosts = (table.rules.iter()).filter(|(_, rules)| rules.iter().any(lets_in));
    let namespaces = hosts.map(|(ns, _)| ns).chain([&member.ns]);
    let zones = BTreeSet::from_iter(namespaces.filter_map(|ns| table.range(ns)));
    let jumps = |chain: &str| {
        let each = rules.iter().map(|rule| format!("jump {chain}{rule}\n"));
        String::from_iter(each)
    };
    let lookups = match table.is_sealed(member) {
        true => "goto refuse",
        false => "accept",
    };
    include_str!("../../../assets/profile.nft")
        .replace("{number}", &number.to_string())
        .replace("{zones}", &Vec::from_iter(zones).join(", "))
        .replace("{lookups}", lookups)
        .replace("{only}", &jumps("only"))
        .replace("{host}", &jumps("host"))
        .replace("{ranges}", &jumps("ranges"))
}

fn rule_chains(number: usize, rule: &NetworkRule) -> String {
    let (host, ranges): (Vec<_>, _) = rule.allow_to.iter().partition(|to| to.range.is_none());
    let only = match &rule.only_to {
        Some(only) => matches(only, "return"),
        None => "return".into(),
    };
    include_str!("../../../assets/rule.nft")
        .replace("{number}", &number.to_string())
        .replace("{only}", &only)
        .replace("{host}", &matches(host, "accept"))
        .replace("{ranges}", &matches(ranges, "accept"))
}

fn matches<'a>(destinations: impl IntoIterator<Item = &'a Destination>, verdict: &str) -> String {
    let line = |Destination { range, ports }: &Destination| {
        let range = match range {
            None => "@host".into(),
            Some(range) if range.addr().is_ipv4() => range.trunc().to_string(),
            // Workloads have no IPv6.
            Some(_) => return None,
        };
        let ports = Vec::from_iter(ports.iter().map(u16::to_string)).join(", ");
        Some(match ports.is_empty() {
            true => format!("ip daddr {range} {verdict}\n"),
            false => format!(
                "ip daddr {range} meta l4proto {{ tcp, udp }} th dport {{ {ports} }} {verdict}\n"
            ),
        })
    };
    destinations.into_iter().filter_map(line).collect()
}
