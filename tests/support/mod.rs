//! Starts servers on loopback and calls them. The benchmarks use this too.

#![allow(dead_code, reason = "each test and benchmark uses a part")]

pub mod grpc;
pub mod process;
pub mod stalls;

pub const BINARY: &str = env!("CARGO_BIN_EXE_function-rollout");
pub const TLS_DIR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/tls");
pub const API_VERSION: &str = "rollout.fn.crossplane.io/v1beta1";
