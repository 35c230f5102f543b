//! What an XR's composed resources show of a change to it.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::clip;
use rollout_wire::{Document, Text};

use super::{ledger::Ledger, names, recognize::is_owned_by, reports::Reports};

#[derive(Default)]
pub struct Sight {
    /// The first that reports a failure.
    pub failed: Option<String>,
    /// The first that is missing, or has yet to report on its spec.
    pub pending: Option<String>,
    /// When a token last overruled a stop in the XR's own rollout.
    pub overruled: Option<i64>,
}

/// The names of an XR's resources, by `apiVersion` and `kind`. A Secret has no status to look at.
pub fn references(machinery: &Document) -> BTreeMap<(Text, Text), BTreeSet<Text>> {
    let mut by_kind: BTreeMap<_, BTreeSet<Text>> = BTreeMap::new();
    for reference in
        machinery.list(&["resourceRefs"]).maps().filter(|it| !it.group_kind().is("", "Secret"))
    {
        by_kind.entry(reference.type_meta()).or_default().extend(reference.text(&["name"]));
    }
    by_kind
}

impl Sight {
    /// Takes in the objects of one kind that may be the XR's, of which it refers to `unseen`.
    pub fn add(
        &mut self,
        xr: &Document,
        kind: &str,
        mut unseen: BTreeSet<Text>,
        found: &[Document],
    ) {
        let named = |name: &str| format!("{kind} {}", clip(name, 80));
        for resource in
            found.iter().filter(|it| is_owned_by(it, xr) && unseen.remove(&it.meta("name")))
        {
            let reports = Reports::read(resource);
            let is_behind =
                reports.synced_generation < reports.generation || reports.is_reconcile_paused;
            if !is_behind && !reports.failures.is_empty() {
                self.failed.get_or_insert_with(|| named(&resource.meta("name")));
            } else if is_behind || reports.activity.and(reports.own_rollout).is_err() {
                self.pending.get_or_insert_with(|| named(&resource.meta("name")));
            }
            if resource.label(names::LEDGER).is_some() {
                self.overruled = Ledger::read(resource).ok().and_then(|ledger| ledger.overruled);
            }
        }
        self.pending = self.pending.take().or(unseen.first().map(|name| named(name)));
    }
}
