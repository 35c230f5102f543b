//! Gives a token, and suspends and resumes.

use rollout_base::fault::quote;
use rollout_core::{
    fleet::{COMPOSITION_LABEL, LEDGER_PREFIX},
    kube::{
        ledger::CLUSTER_SCOPED,
        names,
        offer::{Offer, Purpose},
    },
};
use rollout_plan::{Failure, Live};
use serde_json::Value as Json;

use crate::{Connection, Found, Rollout, describe, find::REVISION};

/// Which token to give.
pub enum Choice {
    /// The only one that something waits for. If nobody is asked, that may not be the loss of data.
    Awaited {
        is_confirmed: bool,
    },
    Named(String),
    /// Those that skip all gates.
    Emergency,
}

pub fn choose<'r>(rollout: &'r Rollout, choice: &Choice) -> Result<Vec<&'r Offer>, Failure> {
    let is_chosen = |offer: &&Offer| match choice {
        Choice::Awaited { .. } => offer.is_awaited(),
        Choice::Named(token) => offer.token == *token,
        Choice::Emergency => !offer.is_awaited(),
    };
    let (chosen, title): (Vec<&Offer>, _) =
        (rollout.offers.iter().filter(is_chosen).collect(), rollout.title());
    let listed = || {
        chosen
            .iter()
            .map(|it| format!("\n  --token {} would {}", it.token, describe::offer(it)))
            .collect::<Vec<_>>()
            .concat()
    };
    let why = match (choice, &chosen[..]) {
        (Choice::Named(token), []) => format!("{title} has no use for the token {}", quote(token)),
        (Choice::Emergency, []) => format!("{title} has no gate ahead"),
        (_, []) => format!("{title} waits for no token; its state is {}", describe::state(rollout)),
        (Choice::Awaited { .. }, [_, _, ..]) => {
            format!("{title} waits for several tokens; name one:{}", listed())
        }
        (Choice::Awaited { is_confirmed: false }, [only]) if only.purpose == Purpose::LoseData => {
            format!("--yes loses no data unless the token is named:{}", listed())
        }
        _ => return Ok(chosen),
    };
    Err(Failure::Failed(why))
}

/// Those that the annotation has, and that have yet to take effect.
pub(crate) fn given(found: &Found) -> impl Iterator<Item = &Offer> {
    let annotation =
        found.subject["metadata"]["annotations"][names::APPROVE].as_str().unwrap_or_default();
    found
        .rollout
        .offers
        .iter()
        .filter(move |it| annotation.split(',').any(|token| token.trim() == it.token))
}

pub fn approve(connection: &Connection, found: &Found, chosen: &[&Offer]) -> Result<(), Failure> {
    let earlier = given(found).filter(|offer| !chosen.contains(offer));
    let tokens: Vec<&str> = earlier.chain(chosen.iter().copied()).map(|it| &*it.token).collect();
    connection.annotate(&found.subject, names::APPROVE, Some(&tokens.join(",")))
}

/// A Fleet's annotation goes on its ledger too, which outlasts the revision.
pub fn set_suspended(
    connection: &Connection,
    found: &Found,
    is_suspended: bool,
) -> Result<(), Failure> {
    let mut objects = vec![found.subject.clone()];
    if found.rollout.revision.is_some() {
        let composition = &found.rollout.name;
        objects.extend(connection.get(
            CLUSTER_SCOPED,
            "",
            &format!("{LEDGER_PREFIX}{composition}"),
        )?);
        if !is_suspended {
            let revisions =
                connection.list(REVISION, "", &format!("{COMPOSITION_LABEL}={composition}"))?;
            let has_it = |it: &Json| it["metadata"]["annotations"][names::SUSPEND].is_string();
            objects.extend(revisions.into_iter().filter(has_it));
        }
    }
    let value = is_suspended.then_some("true");
    objects.iter().try_for_each(|object| connection.annotate(object, names::SUSPEND, value))
}
