//! One call, or an XR under the simulator.

mod case;
mod world;

pub use case::*;
pub use world::*;
