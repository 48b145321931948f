//! Keeps a zone and its records on a PowerDNS server.

use std::collections::{BTreeMap, BTreeSet};

use setpoint_sdk::prelude::*;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    server: String,
    api_key_ref: KeyRef,
    name: String,
    records: Vec<Record>,
}

#[derive(Deserialize)]
struct KeyRef {
    name: String,
    key: String,
}

#[derive(Deserialize)]
struct Record {
    name: String,
    r#type: String,
    ttl: u32,
    values: BTreeSet<String>,
}

/// A zone as the API has it.
#[derive(Default, Serialize, Deserialize)]
struct Zone {
    name: String,
    serial: u64,
    rrsets: Vec<RecordSet>,
}

#[derive(Serialize, Deserialize)]
struct RecordSet {
    name: String,
    r#type: String,
    ttl: u32,
    records: Vec<Content>,
}

#[derive(Serialize, Deserialize)]
struct Content {
    content: String,
    disabled: bool,
}

/// The time to live and the values, by full name and type.
type Records = BTreeMap<(String, String), (u32, BTreeSet<String>)>;

impl Spec {
    fn request(&self, method: &str, zone: Option<&str>) -> Result<http::Request, Failure> {
        let mut url = format!("{}/api/v1/servers/localhost/zones", self.server);
        if let Some(zone) = zone {
            url = format!("{url}/{}", http::segment(zone)?);
        }
        let key = SecretRef::new(&self.api_key_ref.name, &self.api_key_ref.key);
        Ok(http::Request::new(method, url).header("x-api-key", key))
    }

    fn records(&self) -> Records {
        let entry = |record: &Record| {
            let name = match record.name.as_str() {
                "@" => self.name.clone(),
                name => format!("{name}.{}", self.name),
            };
            (
                (name, record.r#type.clone()),
                (record.ttl, record.values.clone()),
            )
        };
        self.records.iter().map(entry).collect()
    }
}

impl Zone {
    fn records(&self) -> Records {
        let entry = |set: &RecordSet| {
            let served = set.records.iter().filter(|record| !record.disabled);
            let values = served.map(|record| record.content.clone()).collect();
            ((set.name.clone(), set.r#type.clone()), (set.ttl, values))
        };
        let sets = self.rrsets.iter().filter(|set| set.r#type != "SOA");
        sets.map(entry).collect()
    }
}

/// Each record set that is not as wanted: as a change to show, and as an edit for the API.
fn differences(spec: &Spec, zone: &Zone) -> (Vec<Change>, Vec<Value>) {
    let (seen, wanted) = (zone.records(), spec.records());
    let difference = |key @ (name, r#type): &(String, String)| {
        let change = Change::between(&format!("{name} {type}"), seen.get(key), wanted.get(key))?;
        // A set that is replaced by no records is deleted.
        let (ttl, values) = wanted.get(key).cloned().unwrap_or_default();
        let records = Vec::from_iter(values.iter().map(|value| json!({"content": value})));
        let edit = json!({"name": name, "type": r#type, "ttl": ttl, "records": records, "changetype": "REPLACE"});
        Some((change, edit))
    };
    let keys: BTreeSet<_> = seen.keys().chain(wanted.keys()).collect();
    keys.into_iter().filter_map(difference).unzip()
}

struct PowerDns;

#[driver]
impl Driver for PowerDns {
    type Seen = Zone;

    fn observe(request: &Drive) -> Result<Observation<Zone>, Failure> {
        let spec: Spec = request.object.spec.parse()?;
        let name = request.external_id.as_ref().unwrap_or(&spec.name);
        let response = spec.request("GET", Some(name))?.send()?;
        if response.status == 404 {
            return Ok(Observation {
                external_id: Some(spec.name),
                ..Observation::new(Identity::Searchable, false, Zone::default())
            });
        }
        let zone: Zone = response.success()?.json()?;
        Ok(Observation {
            external_id: Some(zone.name.to_lowercase()),
            status: json!({"serial": zone.serial}),
            ..Observation::new(Identity::Searchable, true, zone)
        })
    }

    fn plan(request: &Drive, observation: &Observation<Zone>) -> Result<Proposal, Failure> {
        let spec: Spec = request.object.spec.parse()?;
        let (changes, _) = differences(&spec, &observation.seen);
        let renamed = Change::between("name", &observation.external_id, &spec.name);
        Ok(match renamed {
            _ if !observation.exists => Proposal {
                action: Action::Create,
                changes,
            },
            Some(change) => Proposal {
                action: Action::Replace,
                changes: vec![change],
            },
            None => Proposal::update(changes),
        })
    }

    fn apply(request: &Drive, observation: &Observation<Zone>) -> Result<Option<String>, Failure> {
        let spec: Spec = request.object.spec.parse()?;
        let (_, edits) = differences(&spec, &observation.seen);
        let call = if observation.exists {
            spec.request("PATCH", Some(&spec.name))?
                .json(&json!({"rrsets": edits}))
        } else {
            spec.request("POST", None)?
                .json(&json!({"name": spec.name, "kind": "Native", "rrsets": edits}))
        };
        call.send()?.success()?;
        Ok(None)
    }

    fn delete(request: &Drive) -> Result<(), Failure> {
        let spec: Spec = request.object.spec.parse()?;
        let name = request.external_id.as_ref().unwrap_or(&spec.name);
        match spec.request("DELETE", Some(name))?.send()? {
            response if response.status == 404 => Ok(()),
            response => response.success().map(drop),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_record_is_a_change_and_the_soa_is_not() {
        let set = |r#type| json!({"name": "a.example.", "type": r#type, "ttl": 60, "records": [{"content": "x", "disabled": false}]});
        let zone = json!({"name": "a.example.", "serial": 1, "rrsets": [set("SOA"), set("TXT")]});
        http::mock(move |_| Ok(http::Response::new(200, &zone)));
        let spec = json!({"server": "https://dns.example", "apiKeyRef": {"name": "a", "key": "b"}, "name": "a.example.", "records": []});
        let mut request = Drive::default();
        request.object.spec = spec.into();

        let proposal = PowerDns::plan(&request, &PowerDns::observe(&request).unwrap()).unwrap();
        assert_eq!(proposal.action, Action::Update);
        assert_eq!(proposal.changes.len(), 1);
        assert_eq!(proposal.changes[0].path, "a.example. TXT");
    }
}
