//! Crossplane applies in a random order, and an error or a restart can stop it anywhere.

use rollout_wire::{Text, short_hash};

/// Which applies land before a reconcile is aborted.
#[derive(Clone, Debug)]
pub enum Interruption {
    /// About half of them, chosen by this seed.
    AtRandom(u64),
    /// All but this key's.
    Before(Text),
    /// Only this key's.
    After(Text),
}

impl Interruption {
    pub(super) fn lets_land(&self, key: &Text) -> bool {
        match self {
            Self::AtRandom(seed) => short_hash(&[&format!("{seed} {key}")], 1).as_str() < "8",
            Self::Before(last) => key != last,
            Self::After(first) => key == first,
        }
    }
}
