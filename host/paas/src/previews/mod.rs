//! Keeps a Service's Previews in step with what happens in its repository.

mod reaper;

use paas_kinds::{PreviewSpec, PreviewStatus, PullRequest, branch_preview, pull_request_preview};
use serde_json::json;
use setpoint_engine::{Caller, Delete, Document, Edit, Engine, Error, Precondition, Write};
use setpoint_model::ObjectKey;

pub use reaper::reap;

use crate::objects::{Service, Typed};

const PREVIEWS: &str = "previews";

type Preview = Typed<PreviewSpec, PreviewStatus>;

/// What was done, if anything.
type Done = Result<Option<String>, Error>;

#[derive(Clone)]
pub struct Pull {
    /// The branch that it would be merged into.
    pub base: String,
    pub commit: String,
    pub request: PullRequest,
}

pub struct Previews<'a> {
    engine: &'a Engine,
    caller: &'a Caller,
    service: &'a Service,
}

impl<'a> Previews<'a> {
    pub fn of(engine: &'a Engine, caller: &'a Caller, service: &'a Service) -> Self {
        Self {
            engine,
            caller,
            service,
        }
    }

    /// Without a commit, the copy follows the branch by itself.
    pub async fn pushed(&self, branch: &str, commit: Option<&str>) -> Done {
        let is_wanted = (self.service.spec.previews.as_ref()).is_some_and(|wanted| wanted.branches);
        self.edit(&branch_preview(self.service.name(), branch), |stored| {
            (is_wanted || stored.is_some()).then(|| PreviewSpec {
                service: self.service.name().into(),
                branch: Some(branch.into()),
                commit: commit.map(String::from),
                ..PreviewSpec::default()
            })
        })
        .await
    }

    pub async fn branch_deleted(&self, branch: &str) -> Done {
        let name = branch_preview(self.service.name(), branch);
        let Some(preview) = self.find(&name)? else {
            return Ok(None);
        };
        let key = &preview.entry.key;
        self.engine
            .delete(self.caller, key, &Delete::default())
            .await?;
        Ok(Some(format!("preview {name} is deleted")))
    }

    pub async fn pull_request(&self, pull: Pull, is_into_own_branch: bool) -> Done {
        let settings = self.service.spec.previews.as_ref();
        let is_wanted = is_into_own_branch && settings.is_some_and(|wanted| wanted.pull_requests);
        // Within one second, a closing is the later.
        let order = |request: &PullRequest| (request.updated_at, request.closed);
        let name = pull_request_preview(self.service.name(), pull.request.number);
        self.edit(&name, |stored| {
            let known = stored.and_then(|stored| stored.pull_request.as_ref());
            let is_news = known.is_none_or(|known| order(known) <= order(&pull.request));
            (is_news && (is_wanted || stored.is_some())).then(|| PreviewSpec {
                service: self.service.name().into(),
                commit: Some(pull.commit.clone()),
                pull_request: Some(pull.request.clone()),
                approved_commit: stored.and_then(|stored| stored.approved_commit.clone()),
                ..PreviewSpec::default()
            })
        })
        .await
    }

    fn find(&self, name: &str) -> Result<Option<Preview>, Error> {
        let key = ObjectKey::new(PREVIEWS, self.service.namespace(), name);
        match Preview::find(self.engine, &key)? {
            Some(other) if other.spec.service != self.service.name() => Err(Error::Conflict(
                format!("Preview {name:?} is of another Service: delete it"),
            )),
            found => Ok(found),
        }
    }

    async fn edit(
        &self,
        name: &str,
        next: impl Fn(Option<&PreviewSpec>) -> Option<PreviewSpec>,
    ) -> Done {
        let kind = self.engine.catalog().kind(PREVIEWS)?.clone();
        loop {
            let stored = self.find(name)?;
            let Some(spec) = next(stored.as_ref().map(|stored| &stored.spec)) else {
                return Ok(None);
            };
            let put = Edit::PutSpec(Document::Value(json!(spec)));
            let write = Write {
                precondition: stored.map_or(Precondition::Absent, |stored| {
                    Precondition::AtOneOf(vec![stored.entry.revision])
                }),
                ..Write::new(&kind, self.service.namespace(), name, put)
            };
            match self.engine.write(self.caller, write).await {
                Err(Error::PreconditionFailed(_)) => {}
                written => {
                    return Ok(Some(format!(
                        "preview {name} is {}",
                        written?.outcome.as_str()
                    )));
                }
            }
        }
    }
}
