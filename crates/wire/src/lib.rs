//! The protocol's messages, and a lazy view of the JSON objects inside them.

mod caller;
mod digest;
mod document;
mod encode;
mod fields;
mod json;
mod object;
mod outline;
mod path;
mod request;
mod response;
mod sorted;
mod state;
mod value;
mod writer;

pub use caller::SecretData;
pub use digest::{digest, hex, short_hash};
pub use document::{Document, Entry, WriteError};
pub use fields::Malformed;
pub use json::{Unreadable, parse_json};
pub use object::{GroupKind, ObjectCondition};
pub use path::{FieldPath, Segment};
pub use request::Request;
pub use response::Response;
pub use sorted::key_order;
pub use state::{Resource, State};
pub use value::{List, Text, Value, whole_number};
pub use writer::{At, Writer};

/// The versions of the service, newest first.
pub const SERVICES: [&str; 2] = [
    "apiextensions.fn.proto.v1.FunctionRunnerService",
    "apiextensions.fn.proto.v1beta1.FunctionRunnerService",
];

/// Both versions of the protocol, for gRPC reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// Types that prost generates. Only the small ones, which hold no Struct, serve requests.
#[allow(clippy::pedantic, clippy::enum_variant_names, reason = "generated")]
pub mod proto {
    include!(concat!(env!("OUT_DIR"), "/apiextensions.r#fn.proto.v1.rs"));
}

#[cfg(test)]
mod tests;
