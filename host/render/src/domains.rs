//! Custom domains, which are the names in a Service's `domains`.

use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_store::Entry;

use crate::call::{Call, Sort, document, name_of};
use crate::listing::Listing;
use crate::reply::{Refusal, Reply, Result};
use crate::rules::{item_id, items};
use crate::services::service_id;

const FILTERS: &[(&str, &str)] = &[
    ("name", "/name"),
    ("domainType", "/domainType"),
    ("verificationStatus", "/verificationStatus"),
];

fn normal(name: &str) -> String {
    name.trim().trim_end_matches('.').to_ascii_lowercase()
}

/// By name.
async fn show_all(call: &Call, service: &Entry) -> Result<Vec<Value>> {
    let object = document(service);
    let mut names = items(&object["spec"]["domains"]);
    names.sort_by_key(Value::to_string);
    let history = call.engine().history(&call.caller, &service.key).await?;
    let statuses = items(&object["status"]["domains"]);
    let show = |name: &Value| {
        let listing = history.iter().rev().take_while(|version| {
            let spec = version.object.content.get("spec");
            spec.is_some_and(|spec| items(&spec["domains"]).contains(name))
        });
        let status = statuses.iter().find(|status| status["name"] == *name);
        let status = status.unwrap_or(&Value::Null);
        let is_served = status["phase"] == "Local" || status["expiresAt"].is_string();
        let text = name.as_str().unwrap_or_default();
        json!({
            "id": item_id("cdm", service, name),
            "name": name,
            "domainType": if psl::domain_str(text) == Some(text) { "apex" } else { "subdomain" },
            "publicSuffix": psl::suffix_str(text).unwrap_or_default(),
            "redirectForName": "",
            "verificationStatus": if is_served { "verified" } else { "unverified" },
            "createdAt": listing.last().map_or(service.at, |version| version.time),
            "server": {"id": service_id(service), "name": name_of(service)},
            "phase": status["phase"],
            "message": status["message"],
        })
    };
    Ok(names.iter().map(show).collect())
}

async fn show(call: &Call, service: &Entry, id_or_name: &str) -> Result<Value> {
    let (mut all, given) = (
        show_all(call, service).await?.into_iter(),
        normal(id_or_name),
    );
    let found = all.find(|domain| domain["id"] == given || domain["name"] == given);
    found.ok_or_else(|| Refusal::not_found(id_or_name))
}

pub async fn list(mut call: Call) -> Result {
    let listing = Listing::new(&mut call.query, Some("customDomain"), FILTERS)?;
    let all = show_all(&call, &*call.subject(Sort::SERVICE).await?).await?;
    let placed = |domain: Value| (domain["name"].to_string(), domain.into());
    listing.of(all.into_iter().map(placed))
}

pub async fn get(call: Call) -> Result {
    let service = call.subject(Sort::SERVICE).await?;
    Reply::ok(show(&call, &service, &call.params[1]).await?)
}

pub async fn create(call: Call) -> Result {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Asked {
        name: String,
    }
    let service = call.subject(Sort::SERVICE).await?;
    let name = normal(&call.json::<Asked>()?.name);
    let changed = call.edit(&service, |draft| {
        let mut names = items(&draft.object["spec"]["domains"]);
        if names.contains(&json!(name)) {
            return Err(Refusal::conflict(format!("the service has {name} already")));
        }
        names.push(json!(name));
        draft.patch(&json!({"domains": names}));
        Ok(())
    });
    let changed =
        changed
            .await
            .map_err(|refusal| match refusal.message.contains("is in use by") {
                true => Refusal::conflict(refusal.message),
                false => refusal,
            })?;
    Reply::created(Value::from(vec![show(&call, &changed, &name).await?]))
}

pub async fn delete(call: Call) -> Result {
    let service = call.subject(Sort::SERVICE).await?;
    let domain = show(&call, &service, &call.params[1]).await?;
    let changed = call.edit(&service, |draft| {
        let mut names = items(&draft.object["spec"]["domains"]);
        names.retain(|name| *name != domain["name"]);
        draft.patch(&json!({"domains": Some(names).filter(|names| !names.is_empty())}));
        Ok(())
    });
    changed.await.map(|_| Reply::DELETED)
}

/// The gateway keeps trying by itself, so this only tells of a name that it will not serve.
pub async fn verify(call: Call) -> Result {
    let service = call.subject(Sort::SERVICE).await?;
    match show(&call, &service, &call.params[1]).await? {
        domain if domain["phase"] == "Refused" => Err(Refusal::conflict(
            domain["message"].as_str().unwrap_or_default(),
        )),
        _ => Ok(Reply::ACCEPTED),
    }
}
