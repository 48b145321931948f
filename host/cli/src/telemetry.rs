//! Where the server's log and its traces go.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};

use opentelemetry::KeyValue;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{OTEL_EXPORTER_OTLP_ENDPOINT, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT};
use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::resource::EnvResourceDetector;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData};
use tracing_subscriber::EnvFilter;
use url::Url;

use crate::Error;

/// Dropping it sends the spans that are still waiting.
pub struct Telemetry(Option<SdkTracerProvider>);

/// `SETPOINT_LOG` chooses what is logged, such as `debug` or `setpoint_engine=trace`.
pub fn start(otlp_endpoint: Option<&Url>) -> Result<Telemetry, Error> {
    // rmcp logs every mistake and hang-up of a client as an error.
    let filter = EnvFilter::try_from_env("SETPOINT_LOG")
        .unwrap_or_else(|_| "warn,setpoint=info,rmcp=off".into());
    let is_terminal = std::io::stderr().is_terminal();
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_ansi(is_terminal)
        .with_writer(std::io::stderr)
        // Its report of a log that cannot be written would go to that log, and panic.
        .log_internal_errors(false)
        .init();
    let is_configured = [
        OTEL_EXPORTER_OTLP_ENDPOINT,
        OTEL_EXPORTER_OTLP_TRACES_ENDPOINT,
    ]
    .into_iter()
    .any(|name| variable(name).is_some());
    let provider = (otlp_endpoint.is_some() || is_configured).then(|| export(otlp_endpoint));
    Ok(Telemetry(provider.transpose()?))
}

/// The exporter reads the standard `OTEL_*` variables itself.
fn export(endpoint: Option<&Url>) -> Result<SdkTracerProvider, Error> {
    #[expect(
        deprecated,
        reason = "the exporter's client takes its provider only from the process's default"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut exporter = SpanExporter::builder().with_http();
    if let Some(base) = endpoint {
        let base = base.as_str().trim_end_matches('/');
        exporter = exporter.with_endpoint(format!("{base}/v1/traces"));
    }
    let exporter = Exporter {
        inner: exporter.build().map_err(Error::cannot("export traces"))?,
        is_failing: AtomicBool::new(false),
    };
    let mut resource = Resource::builder()
        .with_service_name("setpoint")
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
        .with_detector(Box::new(EnvResourceDetector::new()));
    if let Some(name) = variable("OTEL_SERVICE_NAME") {
        resource = resource.with_service_name(name);
    }
    let provider = SdkTracerProvider::builder()
        .with_batch_exporter(exporter)
        .with_resource(resource.build())
        .build();
    setpoint_telemetry::start_tracing(provider.tracer("setpoint"));
    Ok(provider)
}

/// Logs when exports begin to fail, which the SDK keeps to itself.
#[derive(Debug)]
struct Exporter {
    inner: SpanExporter,
    is_failing: AtomicBool,
}

impl opentelemetry_sdk::trace::SpanExporter for Exporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let exported = self.inner.export(batch).await;
        let was_failing = self.is_failing.swap(exported.is_err(), Ordering::Relaxed);
        if let Err(error) = &exported
            && !was_failing
        {
            tracing::warn!("spans are dropped until the collector takes them: {error}");
        }
        exported
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.inner.set_resource(resource);
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Reads `--otlp-endpoint`.
pub fn endpoint(text: &str) -> Result<Url, String> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| "expected a URL, such as http://localhost:4318".into())
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.0.as_ref().map(SdkTracerProvider::shutdown) {
            tracing::warn!("the last spans were not exported: {error}");
        }
    }
}
