//! The operations under `/v1`. The routes, and the table in the manual, are made from this.

use futures::future::BoxFuture;
use http::Method;

use crate::call::Call;
use crate::reply::Result;
use crate::{absent, deploys, groups, owners, services, values};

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
