//! The gate that keeps data, and what `preventRemoval` has matched, until a person lets it go.

use rollout_base::fault::{Fault, quote, some_of};

use super::{Decision, Reason, stops::token};
use crate::{
    assess::{
        Assessment,
        protection::{Loss, Need},
    },
    common::id::ResourceId,
    kube::names,
};

/// The token that lets go of all the data that is held now.
pub struct Consent {
    pub token: String,
    /// The annotation has it. It takes effect once the objects' labels show that.
    pub is_given: bool,
}

pub fn gate(
    assessment: &Assessment,
    half_replaced: &[ResourceId],
    decisions: &mut [Decision],
) -> Result<Option<Consent>, Fault> {
    let Assessment { resources, protection, controls, .. } = assessment;
    let needing = |need| protection.losses.iter().filter(move |loss| loss.need == need);
    if needing(Need::Undoing).next().is_some() {
        let message = format!(
            "{} would be deleted or replaced; undo the change, or for a rename add an entry to moved, or \
             annotate each live object with {}: \"true\"",
            some_of(needing(Need::Undoing).map(|loss| quote(&resources[loss.id].key)), 10),
            names::ALLOW_DELETION
        );
        return Err(Fault::new("preventRemoval", message));
    }

    let is_own = |loss: &&Loss| !matches!(loss.need, Need::Nothing | Need::EarlierStep);
    for Loss { id, .. } in protection.losses.iter().filter(is_own) {
        decisions[*id] = Decision::Wait(decisions[*id].action(), Reason::Protected);
    }
    let copies = protection.copies.iter().filter(|id| half_replaced.binary_search(id).is_err());
    for id in copies.chain(&protection.bystanders) {
        let decision = &mut decisions[*id];
        *decision =
            Decision::Wait(decision.action(), decision.reason().unwrap_or(Reason::BesideProtected));
    }

    let occasion = |loss: &Loss| {
        format!("{} {} {:?}", resources[loss.id].key, loss.name, loss.guard.held_since)
    };
    let occasions: Vec<String> = needing(Need::Token).map(occasion).collect();
    let parts: Vec<&str> =
        [&*controls.salt].into_iter().chain(occasions.iter().map(String::as_str)).collect();
    let token = needing(Need::Token).next().map(|_| token("data", "remove", &parts));
    Ok(token.map(|token| Consent { is_given: controls.has(&token), token }))
}
