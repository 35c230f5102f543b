//! Compiled inputs, kept between calls. A hit and a miss give the same response.

use std::sync::Arc;

use quick_cache::{Weighter, sync::Cache};
use rollout_base::{
    fault::{Fault, join_some},
    limits,
    limits::MIB,
};
use rollout_wire::{Document, digest};

use super::Input;

const CAPACITY_BYTES: u64 = 32 * MIB as u64;
const FAULTS_SHOWN: usize = 8;

pub type Compiled = Result<Arc<Input>, Fault>;

/// An input's digest, which ignores the map order that Go shuffles from call to call.
pub type Key = [u8; 32];

pub struct InputCache(Cache<Key, (Compiled, u64), ByMemory>);

#[derive(Clone)]
struct ByMemory;

impl Weighter<Key, (Compiled, u64)> for ByMemory {
    fn weight(&self, _: &Key, (_, bytes): &(Compiled, u64)) -> u64 {
        *bytes
    }
}

impl Default for InputCache {
    fn default() -> Self {
        // The crate makes one shard for every 32 items, and an entry must fit in its shard.
        Self(Cache::with_weighter(32, CAPACITY_BYTES, ByMemory))
    }
}

impl InputCache {
    /// The input, if it is compiled already.
    pub fn peek(&self, input: &Document) -> Option<Compiled> {
        self.0.get(&Input::key(input).ok()?).map(|(compiled, _)| compiled)
    }

    pub fn get(&self, input: &Document) -> Compiled {
        let key = Input::key(input)?;
        if let Some((compiled, _)) = self.0.get(&key) {
            return compiled;
        }
        let json = input.to_json().map_err(|error| Fault::new("input", error))?;
        let compiled = Input::compile(json).map(Arc::new);
        let compiled =
            compiled.map_err(|faults| Fault::new("", join_some(faults, FAULTS_SHOWN, "\n")));
        // Generous guesses: a regex keeps growing its own cache after it is compiled.
        let cost = compiled.as_ref().map_or(0, |input| input.cost);
        let bytes = 32 * 1024 + 16 * input.wire_len() + 8 * cost;
        self.0.insert(key, (compiled.clone(), bytes as u64));
        compiled
    }
}

impl Input {
    /// The key of an input that is within the limits on size and depth.
    pub fn key(input: &Document) -> Result<Key, Fault> {
        if input.wire_len() > limits::INPUT_BYTES {
            let limit = limits::INPUT_BYTES / MIB;
            return Err(Fault::new(
                "input",
                format!("is over the limit of {limit} MiB; split the step"),
            ));
        }
        digest(input).map_err(|error| Fault::new("input", error))
    }
}
