//! Approvals and Runs, whose status the host writes together with what it keeps sealed beside them.

use jiff::Timestamp;
use setpoint_documents::MAX_BYTES;
use setpoint_model::kinds::{RUNS, is_approval};
use setpoint_model::{Object, ObjectKey, Report};
use setpoint_store::Entry;

use super::{Action, Stage};
use crate::{Error, Kind};

impl Stage<'_> {
    /// Stages a new object that the host makes for the author. No policy judges it.
    pub fn open_record(
        &mut self,
        kind: &Kind,
        key: &ObjectKey,
        mut object: Object,
        report: Report,
        sealed: Box<[u8]>,
    ) -> Result<(), Error> {
        self.begin(kind, key, &mut object)?;
        object.metadata.generation = object.metadata.generation.next();
        object.status = Some(report.into_status(&object, Timestamp::now()));
        let mut change = self.change(key, None, &mut object, Action::Created);
        if change.draft.as_str().len() > MAX_BYTES {
            return Err(Error::TooLarge(format!(
                "the {} would be over the limit of {MAX_BYTES} bytes: write less at once",
                kind.name()
            )));
        }
        change.flags.new_generation = true;
        change.sealed = Some(sealed);
        self.push(change, &object, Action::Created, &[]);
        Ok(())
    }

    /// Stages the next status, unless it is the present one. A record that is finished has nothing sealed.
    pub fn update_record(
        &mut self,
        entry: &Entry,
        report: Report,
        sealed: Option<Box<[u8]>>,
        action: Action,
    ) {
        let mut object = entry.object();
        let status = Some(report.into_status(&object, Timestamp::now()));
        if status != object.status {
            object.status = status;
            let mut change = self.change(&entry.key, Some(entry), &mut object, action);
            change.sealed = sealed;
            self.push(change, &object, action, &[]);
        }
    }

    pub(super) fn check_record_finished(&self, kind: &Kind, entry: &Entry) -> Result<(), Error> {
        let ending = match entry.key.resource() {
            RUNS => "cancel",
            resource if is_approval(resource) => "reject",
            _ => return Ok(()),
        };
        if entry.sealed.is_some() && self.author.caller().is_some() {
            return Err(Error::Conflict(format!(
                "{} is not finished: {ending} it first",
                kind.describe(&entry.key)
            )));
        }
        Ok(())
    }
}
