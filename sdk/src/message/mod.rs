//! What the host and an adapter say to each other.

/// Declares messages. Every field has a default, so either side may be older than the other, and a hidden
/// field makes each literal end in `..Default::default()`, so a new field breaks no adapter's source.
macro_rules! messages {
    ($($(#[$meta:meta])* pub struct $name:ident { $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default)]
        pub struct $name {
            $($(#[$field_meta])* pub $field: $type,)*
            #[doc(hidden)]
            #[serde(skip)]
            pub _more: (),
        }
    )*};
}

mod baseline;
mod project;
mod proposal;
mod run;
mod source;

pub use baseline::*;
pub use project::*;
pub use proposal::*;
pub use run::*;
pub use source::*;
