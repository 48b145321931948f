//! What every function of every capability does: find its scope, keep to the rate, and mask its failure.

use std::sync::Arc;

use setpoint_engine::{Failure, Scope};
use setpoint_sandbox::Guest;
use setpoint_sandbox::wit::types;
use wasmtime::component::{ComponentNamedList, Lift, LinkerInstance, Lower};

pub(crate) fn define<Args, Answer, Work>(
    linker: &mut LinkerInstance<'_, Guest>,
    name: &str,
    run: impl Fn(Arc<Scope>, Args) -> Work + Send + Sync + 'static,
) -> wasmtime::Result<()>
where
    Args: ComponentNamedList + Lift + Send + 'static,
    Answer: Lower + Send + 'static,
    Work: Future<Output = Result<Answer, Failure>> + Send + 'static,
{
    let run = Arc::new(run);
    linker.func_wrap_async(name, move |store, args: Args| {
        let scope = store
            .data()
            .scope()
            .and_then(|scope| scope.clone().downcast::<Scope>().ok());
        let run = run.clone();
        Box::new(async move {
            let scope = scope.ok_or_else(|| {
                wasmtime::Error::msg("a capability can be used only on behalf of an object")
            })?;
            let answer = match scope.pace().await {
                Ok(()) => run(scope.clone(), args).await,
                Err(failure) => Err(failure),
            };
            Ok((answer.map_err(|failure| types::Failure {
                reason: failure.reason,
                message: scope.redact(failure.message),
            }),))
        })
    })
}
