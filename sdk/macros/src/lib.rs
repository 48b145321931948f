//! The attributes that export a plugin. Use them through `setpoint_sdk::prelude`.

use proc_macro::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::parse::Nothing;
use syn::{ItemFn, ItemImpl, parse_macro_input};

/// Exports `fn(Review<Settings>) -> Verdict` as the component's policy. It may also return
/// `Result<Verdict, Failure>`.
#[proc_macro_attribute]
pub fn policy(arguments: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as Nothing);
    let item = parse_macro_input!(item as ItemFn);
    let name = &item.sig.ident;
    let guest = quote! {
        impl __glue::policy::Guest for __Plugin {
            fn describe() -> __glue::Description {
                __glue::policy::describe(#name)
            }
            fn check(settings: ::std::string::String) -> ::std::vec::Vec<::setpoint_sdk::Violation> {
                __glue::policy::check(#name, &settings)
            }
            fn review(request: __glue::policy::Request) -> __glue::policy::Answer {
                __glue::policy::review(#name, request)
            }
        }
    };
    export(&item, "policy", guest)
}

/// Exports `fn(Compose<Input>) -> Result<Composed, Failure>` as the component's function.
#[proc_macro_attribute]
pub fn function(arguments: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as Nothing);
    let item = parse_macro_input!(item as ItemFn);
    let name = &item.sig.ident;
    let guest = quote! {
        impl __glue::function::Guest for __Plugin {
            fn describe() -> __glue::Description {
                __glue::function::describe(#name)
            }
            fn compose(request: __glue::function::Request) -> __glue::function::Answer {
                __glue::function::compose(#name, request)
            }
        }
    };
    export(&item, "function", guest)
}

/// Exports an `impl Driver` as the component's driver.
#[proc_macro_attribute]
pub fn driver(arguments: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as Nothing);
    let item = parse_macro_input!(item as ItemImpl);
    let driver = &item.self_ty;
    export(
        &item,
        "driver",
        quote! { type __Plugin = __glue::driver::Exported<#driver>; },
    )
}

/// Exports `fn(Run<Input>) -> Result<Output, Failure>` as the component's action. One that may wait returns
/// `Progress<Output>`. `#[action(check = NAME)]` names a `fn(Run<Input>) -> Result<Preview, Failure>` that is called
/// before any step runs; without one, the action is taken to be unsafe to repeat.
#[proc_macro_attribute]
pub fn action(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut check: syn::Path = syn::parse_quote!(__glue::action::unchecked);
    let parser = syn::meta::parser(|argument| {
        if !argument.path.is_ident("check") {
            return Err(argument.error("expected `check = NAME`"));
        }
        let name: syn::Ident = argument.value()?.parse()?;
        check = name.into();
        Ok(())
    });
    parse_macro_input!(arguments with parser);
    let item = parse_macro_input!(item as ItemFn);
    let name = &item.sig.ident;
    let guest = quote! {
        impl __glue::action::Guest for __Plugin {
            fn describe() -> __glue::Description {
                __glue::action::describe(#name)
            }
            fn check(request: __glue::action::Request) -> __glue::action::Checked {
                __glue::action::check(#name, #check, request)
            }
            fn run(request: __glue::action::Request) -> __glue::action::Answer {
                __glue::action::run(#name, request)
            }
        }
    };
    export(&item, "action", guest)
}

/// The item as written, and its world's exports. These exist only on wasm32, so that the same
/// crate is tested natively.
fn export(item: &impl ToTokens, world: &str, guest: impl ToTokens) -> TokenStream {
    let plugin = (world != "driver").then(|| quote! { struct __Plugin; });
    let export = format_ident!("export_{world}");
    quote! {
        #item

        #[allow(dead_code, unsafe_code)]
        const _: () = {
            use ::setpoint_sdk::__glue;
            #plugin
            #guest
            #[cfg(target_arch = "wasm32")]
            __glue::#export!(__Plugin);
        };
    }
    .into()
}
