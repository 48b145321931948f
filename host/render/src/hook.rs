//! A deploy hook at Render's address, which is outside `/v1` and takes the Service's key in place of a token.

use std::sync::Arc;

use http::HeaderMap;
use serde_json::json;

use crate::Render;
use crate::call::Sort;
use crate::query::Query;
use crate::reply::{Reply, Result};

impl Render {
    pub(crate) async fn deploy_by_hook(
        self: Arc<Self>,
        id: String,
        mut query: Query,
        headers: HeaderMap,
    ) -> Result {
        let (key, commit) = (query.one::<String>("key")?, query.one("ref")?);
        query.finish()?;
        let digits = id.split_once('-').map_or("", |(_, digits)| digits);
        let store = self.engine.store();
        let service = self.index.find(store, Sort::SERVICE.resource, digits).await;
        // With no Service, the refusal is the one for a wrong key.
        let place = service.map(|it| (it.key.namespace().into(), it.key.name().into()));
        let (place, key) = (place.unwrap_or_default(), key.unwrap_or_default());
        let deploy = setpoint_paas::deploy_by_hook(&self.engine, place, &key, commit, &headers);
        let deploy = Box::pin(deploy).await?;
        Reply::ok(json!({"deploy": {"id": Sort::DEPLOY.id(&deploy)}}))
    }
}
