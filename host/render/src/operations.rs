//! The operations under `/v1`. The routes, and the table in the manual, are made from this.

use futures::future::BoxFuture;
use http::Method;

use crate::call::Call;
use crate::reply::Result;
use crate::{
    absent, blueprints, credentials, deploys, disks, domains, events, groups, jobs, logs, metrics,
    owners, previews, projects, rules, services, values, webhooks,
};

#[derive(Clone)]
pub struct Operation {
    pub method: Method,
    pub path: &'static str,
    /// Its handler takes the query's parameters, and refuses those that are left.
    pub takes_query: bool,
    pub run: fn(Call) -> BoxFuture<'static, Result>,
}

/// A path that ends in `?` takes a query.
macro_rules! operations {
    ($($method:ident $path:literal $handler:expr;)*) => {
        vec![$(Operation {
            method: Method::$method,
            path: $path.trim_end_matches('?'),
            takes_query: $path.ends_with('?'),
            run: |call| Box::pin($handler(call)),
        }),*]
    };
}

pub fn all() -> Vec<Operation> {
    operations! {
        GET "/users" owners::user;
        GET "/owners?" owners::list;
        GET "/owners/{ownerId}" owners::get;
        GET "/owners/{ownerId}/members" owners::members;

        GET "/blueprints?" blueprints::list;
        POST "/blueprints/validate" blueprints::validate;
        GET "/blueprints/{blueprintId}" blueprints::get;
        PATCH "/blueprints/{blueprintId}" blueprints::update;
        DELETE "/blueprints/{blueprintId}" blueprints::disconnect;
        GET "/blueprints/{blueprintId}/syncs?" blueprints::syncs;

        GET "/services?" services::list;
        POST "/services" services::create;
        GET "/services/{serviceId}" services::get;
        PATCH "/services/{serviceId}" services::update;
        DELETE "/services/{serviceId}" services::delete;
        GET "/services/{serviceId}/spec" services::get_spec;
        PUT "/services/{serviceId}/spec" services::put_spec;
        GET "/services/{serviceId}/watch?" services::watch;
        POST "/services/{serviceId}/suspend" services::suspend;
        POST "/services/{serviceId}/resume" services::resume;
        POST "/services/{serviceId}/scale" services::scale;
        PUT "/services/{serviceId}/autoscaling" services::autoscale;
        DELETE "/services/{serviceId}/autoscaling" services::stop_autoscaling;
        GET "/services/{serviceId}/instances" services::instances;

        GET "/deploys/{deployId}" deploys::get;
        GET "/services/{serviceId}/deploys?" deploys::list;
        POST "/services/{serviceId}/deploys" deploys::create;
        GET "/services/{serviceId}/deploys/{deployId}" deploys::get;
        POST "/services/{serviceId}/deploys/{deployId}/cancel" deploys::cancel;
        POST "/services/{serviceId}/rollback" deploys::roll_back;
        POST "/services/{serviceId}/restart" deploys::restart;

        GET "/services/{serviceId}/env-vars?" values::list;
        PUT "/services/{serviceId}/env-vars" values::replace;
        GET "/services/{serviceId}/env-vars/{envVarKey}" values::get;
        PUT "/services/{serviceId}/env-vars/{envVarKey}" values::put;
        DELETE "/services/{serviceId}/env-vars/{envVarKey}" values::delete;
        GET "/services/{serviceId}/secret-files?" values::list;
        PUT "/services/{serviceId}/secret-files" values::replace;
        GET "/services/{serviceId}/secret-files/{secretFileName}" values::get;
        PUT "/services/{serviceId}/secret-files/{secretFileName}" values::put;
        DELETE "/services/{serviceId}/secret-files/{secretFileName}" values::delete;

        GET "/services/{serviceId}/headers?" rules::list;
        POST "/services/{serviceId}/headers" rules::add;
        PUT "/services/{serviceId}/headers" rules::replace;
        DELETE "/services/{serviceId}/headers/{headerId}" rules::delete;
        GET "/services/{serviceId}/routes?" rules::list;
        POST "/services/{serviceId}/routes" rules::add;
        PUT "/services/{serviceId}/routes" rules::replace;
        DELETE "/services/{serviceId}/routes/{routeId}" rules::delete;
        PATCH "/services/{serviceId}/routes" rules::reorder;
        PATCH "/services/{serviceId}/routes/{routeId}" rules::reorder;
        GET "/services/{serviceId}/custom-domains?" domains::list;
        POST "/services/{serviceId}/custom-domains" domains::create;
        GET "/services/{serviceId}/custom-domains/{customDomainIdOrName}" domains::get;
        DELETE "/services/{serviceId}/custom-domains/{customDomainIdOrName}" domains::delete;
        POST "/services/{serviceId}/custom-domains/{customDomainIdOrName}/verify" domains::verify;

        POST "/services/{serviceId}/preview" previews::create;
        GET "/services/{serviceId}/jobs?" jobs::list;
        POST "/services/{serviceId}/jobs" jobs::create;
        GET "/services/{serviceId}/jobs/{jobId}" jobs::get;
        POST "/services/{serviceId}/jobs/{jobId}/cancel" jobs::cancel;
        POST "/cron-jobs/{cronJobId}/runs" jobs::run;
        DELETE "/cron-jobs/{cronJobId}/runs" jobs::cancel_run;

        GET "/disks?" disks::list;
        POST "/disks" disks::create;
        GET "/disks/{diskId}" disks::get;
        PATCH "/disks/{diskId}" disks::update;
        DELETE "/disks/{diskId}" disks::delete;

        GET "/registrycredentials?" credentials::list;
        POST "/registrycredentials" credentials::create;
        GET "/registrycredentials/{registryCredentialId}" credentials::get;
        PATCH "/registrycredentials/{registryCredentialId}" credentials::update;
        DELETE "/registrycredentials/{registryCredentialId}" credentials::delete;

        GET "/projects?" projects::list;
        POST "/projects" projects::create;
        GET "/projects/{projectId}" projects::get;
        PATCH "/projects/{projectId}" projects::rename;
        DELETE "/projects/{projectId}" projects::delete;
        GET "/environments?" projects::list_environments;
        POST "/environments" projects::create_environment;
        GET "/environments/{environmentId}" projects::get_environment;
        PATCH "/environments/{environmentId}" projects::update_environment;
        DELETE "/environments/{environmentId}" projects::delete_environment;
        POST "/environments/{environmentId}/resources" projects::add_resources;
        DELETE "/environments/{environmentId}/resources?" projects::remove_resources;

        GET "/services/{serviceId}/events?" events::list;
        GET "/events/{eventId}" events::get;
        GET "/owners/{ownerId}/audit-logs?" events::audit::list;
        GET "/webhooks?" webhooks::list;
        POST "/webhooks" webhooks::create;
        GET "/webhooks/{webhookId}" webhooks::get;
        PATCH "/webhooks/{webhookId}" webhooks::update;
        DELETE "/webhooks/{webhookId}" webhooks::delete;
        GET "/webhooks/{webhookId}/events?" webhooks::attempts;

        GET "/logs?" logs::list;
        GET "/logs/subscribe?" logs::subscribe;
        GET "/logs/values?" logs::values;
        GET "/logs/streams/owner/{ownerId}" logs::streams::get_owners;
        PUT "/logs/streams/owner/{ownerId}" logs::streams::put_owners;
        DELETE "/logs/streams/owner/{ownerId}" logs::streams::delete_owners;
        GET "/logs/streams/resource?" logs::streams::list;
        GET "/logs/streams/resource/{resourceId}" logs::streams::get;
        PUT "/logs/streams/resource/{resourceId}" logs::streams::put;
        DELETE "/logs/streams/resource/{resourceId}" logs::streams::delete;

        GET "/metrics/cpu?" metrics::get;
        GET "/metrics/cpu-limit?" metrics::get;
        GET "/metrics/cpu-target?" metrics::get;
        GET "/metrics/memory?" metrics::get;
        GET "/metrics/memory-limit?" metrics::get;
        GET "/metrics/memory-target?" metrics::get;
        GET "/metrics/http-requests?" metrics::get;
        GET "/metrics/http-latency?" metrics::get;
        GET "/metrics/bandwidth?" metrics::get;
        GET "/metrics/bandwidth-sources?" metrics::get;
        GET "/metrics/disk-usage?" metrics::get;
        GET "/metrics/disk-capacity?" metrics::get;
        GET "/metrics/instance-count?" metrics::get;

        GET "/env-groups?" groups::list;
        POST "/env-groups" groups::create;
        GET "/env-groups/{envGroupId}" groups::get;
        PATCH "/env-groups/{envGroupId}" groups::rename;
        DELETE "/env-groups/{envGroupId}" groups::delete;
        POST "/env-groups/{envGroupId}/services/{serviceId}" groups::link;
        DELETE "/env-groups/{envGroupId}/services/{serviceId}" groups::unlink;
        GET "/env-groups/{envGroupId}/env-vars/{envVarKey}" values::get;
        PUT "/env-groups/{envGroupId}/env-vars/{envVarKey}" values::put;
        DELETE "/env-groups/{envGroupId}/env-vars/{envVarKey}" values::delete;
        GET "/env-groups/{envGroupId}/secret-files/{secretFileName}" values::get;
        PUT "/env-groups/{envGroupId}/secret-files/{secretFileName}" values::put;
        DELETE "/env-groups/{envGroupId}/secret-files/{secretFileName}" values::delete;

        GET "/{*other}?" absent::answer;
        POST "/{*other}?" absent::answer;
        PUT "/{*other}?" absent::answer;
        PATCH "/{*other}?" absent::answer;
        DELETE "/{*other}?" absent::answer;
    }
}
