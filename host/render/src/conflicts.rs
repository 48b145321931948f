//! The status of a conflict. Render declares 409 for few operations, and its SDK reads no status that is not declared.

use http::{Method, StatusCode};

use crate::operations::Operation;

const WITH_409: [(Method, &str); 7] = [
    (Method::POST, "/registrycredentials"),
    (Method::PATCH, "/registrycredentials/{registryCredentialId}"),
    (Method::POST, "/services"),
    (Method::PATCH, "/services/{serviceId}"),
    (Method::PUT, "/services/{serviceId}/spec"),
    (Method::POST, "/services/{serviceId}/deploys"),
    (Method::POST, "/services/{serviceId}/custom-domains"),
];

/// A DELETE below one of these has no 400 either.
const WITHOUT_400: [&str; 4] = ["/blueprints", "/disks", "/registrycredentials", "/services"];

impl Operation {
    pub fn status_of_conflict(&self) -> StatusCode {
        if WITH_409.contains(&(self.method.clone(), self.path)) {
            StatusCode::CONFLICT
        } else if self.method == Method::DELETE
            && WITHOUT_400.iter().any(|start| self.path.starts_with(start))
        {
            StatusCode::FORBIDDEN
        } else {
            StatusCode::BAD_REQUEST
        }
    }
}
