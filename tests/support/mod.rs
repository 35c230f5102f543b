//! Starts servers on loopback and calls them. The benchmarks use this too.

#![allow(dead_code, reason = "each test and benchmark uses a part")]

#[path = "../../src/testing/encode.rs"]
pub mod encode;
pub mod grpc;
pub mod process;
pub mod stalls;
#[path = "../../src/testing/structs.rs"]
pub mod structs;

#[allow(clippy::pedantic, clippy::enum_variant_names, reason = "generated")]
pub mod proto {
    include!(concat!(env!("OUT_DIR"), "/apiextensions.r#fn.proto.v1.rs"));
}

pub const BINARY: &str = env!("CARGO_BIN_EXE_function-rollout");
pub const TLS_DIR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/tls");
pub const API_VERSION: &str = "rollout.fn.crossplane.io/v1beta1";
