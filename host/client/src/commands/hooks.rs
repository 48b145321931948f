use ring::rand::{SystemRandom, generate};
use serde_json::json;

use crate::Error;
use crate::api::{ApiPath, Client};
use crate::selection::Place;
use crate::terminal::{note, report};

#[derive(Debug, clap::Args)]
pub struct Hooks {
    service: String,
    #[command(flatten)]
    place: Place,
}

impl Hooks {
    pub async fn run(self) -> Result<(), Error> {
        let client = Client::connect(&self.place.connection)?;
        let (namespace, name) = (self.place.namespace(), &self.service);
        let service = ApiPath::namespaced(namespace, "services").join(name);
        let uid = client.get(&service).await?["metadata"]["uid"].take();
        let (push, deploy, secret) = (new_key()?, new_key()?, format!("{name}.hooks"));
        let owner =
            json!({"apiVersion": "setpoint/v1", "kind": "Service", "name": name, "uid": uid});
        let keys = json!({
            "metadata": {"name": secret, "ownerReferences": [owner]},
            "spec": {"data": {"push": push, "deploy": deploy}},
        });
        client
            .put(
                &ApiPath::namespaced(namespace, "secrets").join(&secret),
                &keys,
            )
            .await?;
        let key = |key| json!({"name": secret, "key": key});
        let hooks = json!({"push": key("push"), "deploy": key("deploy")});
        client
            .patch(&service, &json!({"spec": {"hooks": hooks}}))
            .await?;

        note("These keys are shown once, and earlier ones no longer work.");
        let base = format!("{}hooks/{namespace}/{name}", client.url());
        report(&format!("Webhook URL: {base}/git"));
        report(&format!("Webhook secret: {push}"));
        report(&format!("Deploy hook: {base}/deploy?key={deploy}"));
        Ok(())
    }
}

fn new_key() -> Result<String, Error> {
    let random = generate(&SystemRandom::new())
        .map_err(|_| Error::Failed("the system gives no random numbers".into()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(random.expose())))
}
