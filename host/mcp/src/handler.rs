//! What rmcp calls. There is one handler for each session, and one for each request outside any.

use std::collections::HashMap;
use std::sync::LazyLock;

use http::request::Parts;
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation,
    ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
    ReadResourceRequestParams, ReadResourceResponse, ResourceUpdatedNotificationParam,
    ServerConfig, SubscribeRequestParams, SubscriptionFilter, UnsubscribeRequestParams,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use setpoint_api::Problem;
use setpoint_engine::Unsupported;
use setpoint_model::kinds::{DEFINITIONS, Verb};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use crate::door::{Arrival, SESSION, Visit};
use crate::resources;
use crate::subscription::{self, Subscription};
use crate::tools::{Progress, Tool};

type Context = RequestContext<RoleServer>;

static SERVER: LazyLock<Value> = LazyLock::new(|| {
    setpoint_documents::from_yaml(include_bytes!("server.yaml")).expect("the file is YAML")
});

#[derive(Default)]
pub struct Handler {
    /// By URI. They end with the session.
    subscriptions: Mutex<HashMap<String, AbortOnDropHandle<()>>>,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = typed(SERVER["capabilities"].clone());
        let mut info = ServerConfig::new(capabilities.expect("the file has capabilities"));
        info.server_info = Implementation::new("setpoint", env!("CARGO_PKG_VERSION"));
        info.instructions = SERVER["instructions"].as_str().map(Into::into);
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(Tool::offered(given(
            &context,
        )?)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let visit: &Visit = given(&context)?;
        let tool = Tool::named(&request.name).ok_or_else(|| {
            let offered: Vec<_> = Tool::offered(visit).into_iter().map(|it| it.name).collect();
            let mut why = format!("there is no such tool: choose from {}", offered.join(", "));
            why.extend(Unsupported::explain(&request.name).map(|instead| format!(". {instead}")));
            ErrorData::invalid_params(why, None)
        })?;
        let arguments = Value::Object(request.arguments.unwrap_or_default()).to_string();
        let progress = Progress::to(context.peer.clone(), context.meta.get_progress_token());
        let calling = Box::pin(tool.call(visit, &arguments, &progress));
        let reply = context.ct.run_until_cancelled(calling).await;
        let reply =
            reply.ok_or_else(|| ErrorData::internal_error("the call was cancelled", None))?;
        let value = reply.json.parse().map_err(internal)?;
        let result = if reply.is_error {
            CallToolResult::structured_error
        } else {
            CallToolResult::structured
        };
        Ok(result(value).into())
    }

    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        let cursor = request.and_then(|request| request.cursor);
        let page = resources::list(given(&context)?, cursor.as_deref()).await;
        typed(page.map_err(refusal)?)
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        typed(SERVER["resourceTemplates"].clone()).map(ListResourceTemplatesResult::with_all_items)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let text = resources::read(given(&context)?, &request.uri)
            .await
            .map_err(refusal)?;
        let contents = json!([{"uri": request.uri, "mimeType": "application/json", "text": text}]);
        typed::<rmcp::model::ReadResourceResult>(json!({"contents": contents})).map(Into::into)
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut watching = JoinSet::new();
        for uri in context.accepted().resource_subscriptions.iter().flatten() {
            let mut subscription = open(context.request_context(), uri)?;
            let (sink, uri) = (context.sink().clone(), uri.clone());
            watching.spawn(async move {
                while subscription.changed().await?
                    && sink.notify_resource_updated(&uri).await.is_ok()
                {}
                Ok::<_, Problem>(())
            });
        }
        let Visit { api, caller, .. } = given(context.request_context())?;
        tokio::select! {
            () = context.cancelled() => Ok(()),
            error = api.engine.lapsed(caller, Verb::Get, DEFINITIONS, "") => Err(refusal(error.into())),
            Some(ended) = watching.join_next() => ended.map_err(internal)?.map_err(refusal),
        }
    }

    async fn subscribe(
        &self,
        request: SubscribeRequestParams,
        context: Context,
    ) -> Result<(), ErrorData> {
        if !parts(&context)?.headers.contains_key(SESSION) {
            let why = "resources/subscribe needs a session: initialize first, and send its Mcp-Session-Id";
            return Err(ErrorData::invalid_request(why, None));
        }
        let mut subscription = open(&context, &request.uri)?;
        let mut all = self.subscriptions.lock();
        all.retain(|uri, task| !task.is_finished() && *uri != request.uri);
        subscription::check_count(all.len() + 1)?;
        let (peer, updated) = (
            context.peer.clone(),
            ResourceUpdatedNotificationParam::new(&request.uri),
        );
        let task = tokio::spawn(async move {
            while matches!(subscription.changed().await, Ok(true)) {
                // It fails while the session has no stream open, which a later one may mend.
                _ = peer.notify_resource_updated(updated.clone()).await;
            }
        });
        all.insert(request.uri, AbortOnDropHandle::new(task));
        Ok(())
    }

    async fn unsubscribe(
        &self,
        request: UnsubscribeRequestParams,
        _: Context,
    ) -> Result<(), ErrorData> {
        self.subscriptions.lock().remove(&request.uri);
        Ok(())
    }
}

fn open(context: &Context, uri: &str) -> Result<Subscription, ErrorData> {
    let Arrival(since) = given(context)?;
    Subscription::open(given(context)?, uri, *since).map_err(refusal)
}

fn parts(context: &Context) -> Result<&Parts, ErrorData> {
    (context.extensions.get()).ok_or_else(|| internal("the request did not come over HTTP"))
}

/// What the door put in the request.
fn given<T: Send + Sync + 'static>(context: &Context) -> Result<&T, ErrorData> {
    (parts(context)?.extensions.get()).ok_or_else(|| internal("the request has no caller"))
}

fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value).map_err(internal)
}

fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

/// Outside a tool's result, a problem is a JSON-RPC error.
pub fn refusal(problem: Problem) -> ErrorData {
    let data = Some(problem.to_json());
    match problem.status.as_u16() {
        404 => ErrorData::resource_not_found(problem.detail, data),
        500.. => ErrorData::internal_error(problem.detail, data),
        _ => ErrorData::invalid_params(problem.detail, data),
    }
}
