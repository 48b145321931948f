//! A driver that keeps `spec.text`, `spec.times` over, in the file at `spec.path`, and lists the folder in its status.

use setpoint_sdk::prelude::*;

#[derive(Deserialize)]
struct Spec {
    path: String,
    text: String,
    times: Option<usize>,
}

impl Spec {
    fn contents(&self) -> String {
        self.text.repeat(self.times.unwrap_or(1))
    }
}

struct Files;

#[driver]
impl Driver for Files {
    type Seen = Option<String>;

    fn observe(request: &Drive) -> Result<Observation<Self::Seen>, Failure> {
        let spec: Spec = request.object.spec.parse()?;
        let text = files::read(&spec.path)?.map(|bytes| String::from_utf8_lossy(&bytes).into());
        let names = Vec::from_iter(files::list_dir("")?.into_iter().map(|entry| entry.name));
        Ok(Observation {
            status: json!({"names": names}),
            poll_after_ms: Some(200),
            ..Observation::new(Identity::Local, text.is_some(), text)
        })
    }

    fn plan(request: &Drive, observation: &Observation<Self::Seen>) -> Result<Proposal, Failure> {
        let wanted = request.object.spec.parse::<Spec>()?.contents();
        Ok(match &observation.seen {
            None => Action::Create.into(),
            Some(text) => Proposal::update(Change::between("text", text, wanted)),
        })
    }

    fn apply(request: &Drive, _: &Observation<Self::Seen>) -> Result<Option<String>, Failure> {
        let spec: Spec = request.object.spec.parse()?;
        files::write(&spec.path, spec.contents().as_bytes())?;
        Ok(None)
    }

    fn delete(request: &Drive) -> Result<(), Failure> {
        files::remove(&request.object.spec.parse::<Spec>()?.path)
    }
}
