//! The ledger as a call finds it.
//!
//! It is taken out of the request first, so that no selector, rule or expression can meet it.

use std::borrow::Cow;

use rollout_base::limits::{Budget, Exhausted};
use rollout_wire::{Document, Request, Resource, State};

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
}

impl Memory {
    /// Returns the request without the ledger, which is still to be [read](Self::read).
    pub fn take_from(request: &Request) -> (Cow<'_, Request>, Self) {
        let [live, sent] = [&request.observed, &request.desired].map(|it| it.get(names::LEDGER));
        if live.is_none() && sent.is_none() {
            return (Cow::Borrowed(request), Self::default());
        }
        let mut rest = request.clone();
        for State { resources, .. } in [&mut rest.observed, &mut rest.desired] {
            resources.retain(|(key, _)| key != names::LEDGER);
        }
        // A function that copies all that is observed sends the live one, which has a creation time.
        let earlier = sent.filter(|sent| sent.body().meta("creationTimestamp").is_empty()).cloned();
        (
            Cow::Owned(rest),
            Self { live: live.map(|it| it.body().clone()), earlier, ..Self::default() },
        )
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
