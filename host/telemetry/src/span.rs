//! Spans. Until tracing is started, each is an empty option.
//!
//! A span holds names and outcomes. An error's text can quote a secret, so a failure is one fixed word.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use futures::future::Either;
use opentelemetry::context::{FutureExt, WithContext};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{SpanKind, Status, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracer;

const TRACEPARENT: &str = "traceparent";
/// A name is traced before admission has checked its length.
const MAX_VALUE_CHARS: usize = 600;

static TRACER: OnceLock<SdkTracer> = OnceLock::new();

/// Only the first call counts.
pub fn start_tracing(tracer: SdkTracer) {
    _ = TRACER.set(tracer);
}

/// It ends when it and the futures [`Self::within`] it are dropped.
pub struct Span(Option<Box<Context>>);

impl Span {
    /// A request, as part of its caller's trace if that sent a `traceparent`.
    pub fn request<'a>(name: &'static str, parent: impl FnOnce() -> Option<&'a str>) -> Self {
        Self::start(name, SpanKind::Server, || Some(context_of(parent())))
    }

    /// Later work that a traced write has caused, or a new trace.
    pub fn resume(name: &'static str, traceparent: Option<&str>) -> Self {
        Self::start(name, SpanKind::Internal, || Some(context_of(traceparent)))
    }

    /// A part of whatever is being traced now, if anything is.
    pub fn child(name: &'static str) -> Self {
        Self::start(name, SpanKind::Internal, || {
            Some(Context::current()).filter(Context::has_active_span)
        })
    }

    fn start(name: &'static str, kind: SpanKind, parent: impl FnOnce() -> Option<Context>) -> Self {
        Self(TRACER.get().and_then(|tracer| {
            let parent = parent()?;
            let builder = tracer.span_builder(name).with_kind(kind);
            let span = builder.start_with_context(tracer, &parent);
            Some(Box::new(parent.with_span(span)))
        }))
    }

    /// The value is formatted only if the span is recorded.
    #[must_use]
    pub fn with(self, key: &'static str, value: impl Display) -> Self {
        self.set(key, value);
        self
    }

    pub fn set(&self, key: &'static str, value: impl Display) {
        if let Some(context) = self.recorded() {
            let text: String = value.to_string().chars().take(MAX_VALUE_CHARS).collect();
            let attribute = KeyValue::new(key, text);
            context.span().set_attribute(attribute);
        }
    }

    pub fn set_number(&self, key: &'static str, value: i64) {
        if let Some(context) = self.recorded() {
            context.span().set_attribute(KeyValue::new(key, value));
        }
    }

    pub fn fail(&self, reason: &'static str) {
        if let Some(context) = self.recorded() {
            context.span().set_status(Status::error(reason));
        }
    }

    /// Names another cause than its parent.
    pub fn link(&self, traceparent: &str) {
        if let Some(context) = self.recorded() {
            let other = context_of(Some(traceparent)).span().span_context().clone();
            context.span().add_link(other, Vec::new());
        }
    }

    /// What [`Self::resume`] takes. An unsampled span has one too, so that what follows is unsampled as well.
    pub fn traceparent(&self) -> Option<Arc<str>> {
        let context = self.0.as_ref()?;
        let mut carrier = HashMap::new();
        TraceContextPropagator::new().inject_context(context, &mut carrier);
        carrier.remove(TRACEPARENT).map(Arc::from)
    }

    /// Makes this the parent of the spans that the future starts.
    pub fn within<F: Future>(&self, future: F) -> Either<WithContext<F>, F> {
        match &self.0 {
            Some(context) => Either::Left(future.with_context(Context::clone(context))),
            None => Either::Right(future),
        }
    }

    fn recorded(&self) -> Option<&Context> {
        self.0
            .as_deref()
            .filter(|context| context.span().is_recording())
    }
}

/// A malformed `traceparent` is as none.
fn context_of(traceparent: Option<&str>) -> Context {
    let header = traceparent.map(|text| (TRACEPARENT.to_owned(), text.to_owned()));
    let carrier: HashMap<_, _> = header.into_iter().collect();
    TraceContextPropagator::new().extract_with_context(&Context::new(), &carrier)
}
