//! The gate of `preventRemoval`.

use rollout_base::fault::{Fault, quote, some_of};

use crate::{assess::Facts, kube::names};

pub fn guard(resources: &[Facts]) -> Result<(), Fault> {
    let mut endangered = resources.iter().filter(|facts| facts.is_endangered).peekable();
    if endangered.peek().is_none() {
        return Ok(());
    }
    let message = format!(
        "{} would be deleted or replaced; undo the change, or annotate each live object with {}: \"true\"",
        some_of(endangered.map(|facts| quote(&facts.key)), 10),
        names::ALLOW_DELETION
    );
    Err(Fault::new("preventRemoval", message))
}
