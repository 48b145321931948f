//! The `policy` world.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::Description;
pub use crate::bindings::policy::exports::setpoint::plugin::review::{Guest, Request};
use crate::failure::read;
use crate::{Failure, Lazy, Review, Verdict};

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

pub fn describe<S: JsonSchema, A>(_policy: fn(Review<S>) -> A) -> Description {
    super::description::<S>()
}

pub fn review<S: DeserializeOwned + 'static, A: IntoAnswer>(
    policy: fn(Review<S>) -> A,
    request: Request,
) -> Answer {
    policy(Review {
        operation: request.operation,
        object: read("the object", &request.object)?,
        old_object: request.old_object.map(Lazy::from_text),
        user: request.user,
        settings: settings(request.settings)?,
    })
    .into_answer()
}

/// An instance that the host reuses reads its settings once.
fn settings<S: DeserializeOwned + 'static>(text: String) -> Result<Rc<S>, Failure> {
    thread_local! {
        static LAST: RefCell<Option<(String, Rc<dyn Any>)>> = const { RefCell::new(None) };
    }
    LAST.with_borrow_mut(|last| {
        if let Some((known, settings)) = last
            && *known == text
            && let Ok(settings) = settings.clone().downcast()
        {
            return Ok(settings);
        }
        let settings: Rc<S> = Rc::new(read("the Policy's settings", &text)?);
        *last = Some((text, settings.clone()));
        Ok(settings)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_read_again_only_when_their_text_changes() {
        let first = settings::<u8>("1".into()).unwrap();
        assert!(Rc::ptr_eq(&first, &settings("1".into()).unwrap()));
        assert_eq!(*settings::<u8>("2".into()).unwrap(), 2);
        assert!(settings::<u8>("[]".into()).is_err());
    }
}
