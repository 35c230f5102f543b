//! The ledger and the checks, as a call finds them.
//!
//! They are taken out of the request first, so that no selector, rule or expression can meet them.

use std::{borrow::Cow, collections::BTreeMap};

use rollout_base::limits::{Budget, Exhausted};
use rollout_wire::{Document, Request, Resource, State, Text};

use crate::kube::{
    ledger::{Defect, Ledger},
    names,
};

#[derive(Default)]
pub struct Memory {
    /// Empty if the live one can't be read.
    pub ledger: Ledger,
    pub defect: Option<Defect>,
    pub live: Option<Document>,
    /// What earlier steps of ours have written.
    pub earlier: Option<Resource>,
    /// By key, those of every step of ours.
    pub live_checks: BTreeMap<Text, Document>,
    pub earlier_checks: Vec<(Text, Resource)>,
}

impl Memory {
    /// Returns the request without them. The ledger is still to be [read](Self::read).
    pub fn take_from(request: &Request) -> (Cow<'_, Request>, Self) {
        let [live, sent] = [&request.observed, &request.desired].map(|it| it.get(names::LEDGER));
        let [live_checks, mut earlier_checks] =
            [&request.observed, &request.desired].map(|state| {
                let checks =
                    state.resources.iter().filter(|(key, _)| key.starts_with(names::CHECK_PREFIX));
                checks.cloned().collect::<Vec<_>>()
            });
        if live.is_none() && sent.is_none() && live_checks.is_empty() && earlier_checks.is_empty() {
            return (Cow::Borrowed(request), Self::default());
        }
        let mut rest = request.clone();
        for State { resources, .. } in [&mut rest.observed, &mut rest.desired] {
            resources.retain(|(key, _)| !names::is_own_key(key));
        }
        // A function that copies all that is observed sends the live one, which has a creation time.
        let is_ours = |sent: &Resource| sent.body().meta("creationTimestamp").is_empty();
        earlier_checks.retain(|(_, sent)| is_ours(sent));
        let memory = Self {
            live: live.map(|it| it.body().clone()),
            earlier: sent.filter(|sent| is_ours(sent)).cloned(),
            live_checks: live_checks
                .into_iter()
                .map(|(key, it)| (key, it.body().clone()))
                .collect(),
            earlier_checks,
            ..Self::default()
        };
        (Cow::Owned(rest), memory)
    }

    pub fn read(&mut self, budget: &Budget) -> Result<(), Exhausted> {
        let Some(live) = &self.live else {
            self.defect = Some(Defect::Missing);
            return Ok(());
        };
        budget.spend(live.wire_len() / 2)?;
        (self.ledger, self.defect) = match Ledger::read(live) {
            Ok(ledger) => (ledger, live.is_being_deleted().then_some(Defect::Terminating)),
            Err(defect) => (Ledger::default(), Some(defect)),
        };
        Ok(())
    }

    /// Whether the live ledger must stay as it is, for someone to repair or delete.
    pub fn is_unreadable(&self) -> bool {
        matches!(self.defect, Some(Defect::Corrupt | Defect::Newer))
    }
}
