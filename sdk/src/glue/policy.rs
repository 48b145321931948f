//! The `policy` world.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::Description;
pub use crate::bindings::policy::exports::setpoint::plugin::review::{Guest, Request};
use crate::failure::{parse, read};
use crate::{Failure, Lazy, Review, Verdict, Violation};

/// One instance serves all the Policies that name its plugin, in one namespace.
const KEPT_SETTINGS: usize = 64;

pub type Answer = Result<Verdict, Failure>;

/// What a policy may return.
pub trait IntoAnswer {
    fn into_answer(self) -> Answer;
}

impl IntoAnswer for Verdict {
    fn into_answer(self) -> Answer {
        Ok(self)
    }
}

impl IntoAnswer for Answer {
    fn into_answer(self) -> Answer {
        self
    }
}

pub fn describe<S: JsonSchema, O, A>(_policy: fn(Review<S, O>) -> A) -> Description {
    super::description::<S>()
}

pub fn check<S: DeserializeOwned, O, A>(
    _policy: fn(Review<S, O>) -> A,
    text: &str,
) -> Vec<Violation> {
    parse::<S>(text).err().into_iter().collect()
}

pub fn review<S: DeserializeOwned + 'static, O: DeserializeOwned, A: IntoAnswer>(
    policy: fn(Review<S, O>) -> A,
    request: Request,
) -> Answer {
    policy(Review {
        operation: request.operation,
        object: read("the object", &request.object)?,
        old_object: request.old_object.map(Lazy::from_text),
        user: request.user,
        settings: settings(request.settings)?,
        required: request
            .required
            .into_iter()
            .map(super::function::provided)
            .collect::<Result<_, _>>()?,
    })
    .into_answer()
}

/// An instance that the host reuses reads each Policy's settings once.
fn settings<S: DeserializeOwned + 'static>(text: String) -> Result<Rc<S>, Failure> {
    thread_local! {
        static KEPT: RefCell<Vec<(String, Rc<dyn Any>)>> = const { RefCell::new(Vec::new()) };
    }
    KEPT.with_borrow_mut(|kept| {
        if let Some((_, settings)) = kept.iter().rfind(|(known, _)| *known == text)
            && let Ok(settings) = settings.clone().downcast()
        {
            return Ok(settings);
        }
        let settings: Rc<S> = Rc::new(parse(&text).map_err(|Violation { path, message }| {
            let message = format!("cannot read the Policy's settings, at {path:?}: {message}");
            Failure::new("InvalidDocument", message)
        })?);
        if kept.len() == KEPT_SETTINGS {
            kept.remove(0);
        }
        kept.push((text, settings.clone()));
        Ok(settings)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn the_settings_of_several_policies_are_each_read_once() {
        let first = settings::<u8>("1".into()).unwrap();
        assert_eq!(*settings::<u8>("2".into()).unwrap(), 2);
        assert!(Rc::ptr_eq(&first, &settings("1".into()).unwrap()));
        assert!(settings::<u8>("[]".into()).is_err());
    }

    #[test]
    fn unreadable_settings_name_their_field() {
        let violation = parse::<BTreeMap<String, Vec<u8>>>(r#"{"a": [1, true]}"#).unwrap_err();
        assert_eq!(violation.path, "a[1]");
        assert!(violation.message.ends_with("expected u8"));
    }
}
