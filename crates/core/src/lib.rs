//! The function without its transport. It is synchronous, does no I/O, and reads no clock.
//!
//! [`Function`] is all that a server needs. The modules are public for `plan` and `validate`.

pub mod assess;
pub mod call;
pub mod common;
mod decide;
pub mod fleet;
mod function;
pub mod input;
pub mod kube;
pub mod memory;
pub mod pipeline;
pub mod render;
pub mod respond;
mod step;

pub use function::Function;
