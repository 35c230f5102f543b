//! What an XR's composed resources show of a change to it.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::{fault::clip, limits};
use rollout_wire::{Document, Text};

use super::{
    check,
    ledger::Ledger,
    names,
    recognize::{is_composite, is_owned_by, machinery},
    reports::Reports,
};

#[derive(Default)]
pub struct Sight {
    /// The first that reports a failure.
    pub failed: Option<String>,
    /// The first that is missing, or has yet to report on its spec.
    pub pending: Option<String>,
    /// When a token last overruled a stop in a rollout among them.
    pub overruled: Option<i64>,
}

/// By `apiVersion` and `kind`. The namespace is empty unless the XR has none, and names one.
type References = BTreeMap<(Text, Text), BTreeSet<(Text, Text)>>;

/// Gives the objects of an `apiVersion` and `kind` that may be the XR's, once they are known.
pub type Finder<'f, 'a> = &'f mut dyn FnMut(&(Text, Text)) -> Option<&'a [Document]>;

/// The namespaces and names of an XR's resources. A Secret has no status to look at.
pub fn references(xr: &Document) -> References {
    let all = machinery(xr).list(&["resourceRefs"]);
    let mut by_kind = References::new();
    for reference in all.maps().filter(|it| !it.group_kind().is("", "Secret")) {
        let namespace = reference.text(&["namespace"]).unwrap_or_default();
        let address = reference.text(&["name"]).map(|name| (namespace, name));
        by_kind.entry(reference.type_meta()).or_default().extend(address);
    }
    by_kind
}

impl Sight {
    /// Looks at the XR's resources, and at those of the XRs among them. Each level takes a round of
    /// look-ups, and Crossplane allows no more rounds. `None` until all are answered.
    pub fn of(xr: &Document, find: Finder) -> Option<Self> {
        let mut sight = Self::default();
        let nested = sight.add_level(&[xr], limits::FLEET_LOOKUPS, find)?;
        sight.add_level(&nested, limits::FLEET_NESTED_KINDS, find)?;
        Some(sight)
    }

    /// Returns the nested XRs. Only those that are Synced are sure to refer to kinds that exist.
    fn add_level<'a>(
        &mut self,
        xrs: &[&Document],
        most_kinds: usize,
        find: Finder<'_, 'a>,
    ) -> Option<Vec<&'a Document>> {
        let references: Vec<_> = xrs.iter().map(|xr| references(xr)).collect();
        let kinds: BTreeSet<_> = references.iter().flat_map(References::keys).collect();
        // Every kind is asked for before any answer is missed.
        let answers: Vec<_> =
            kinds.into_iter().take(most_kinds).map(|kind| Some((kind, find(kind)?))).collect();
        let answers: BTreeMap<_, _> = answers.into_iter().collect::<Option<_>>()?;
        let mut nested = Vec::new();
        for (xr, references) in xrs.iter().zip(&references) {
            for (kind, addresses) in references {
                let Some(found) = answers.get(kind) else { continue };
                let own = self.add(xr, &kind.1, addresses.clone(), found);
                nested.extend(
                    own.into_iter().filter(|it| is_composite(it) && it.condition_is_true("Synced")),
                );
            }
        }
        Some(nested)
    }

    /// Takes in the objects of one kind, and returns those that are the XR's.
    fn add<'a>(
        &mut self,
        xr: &Document,
        kind: &str,
        mut unseen: BTreeSet<(Text, Text)>,
        found: &'a [Document],
    ) -> Vec<&'a Document> {
        let named = |name: &str| format!("{kind} {}", clip(name, 80));
        let mut is_own = |it: &Document| {
            is_owned_by(it, xr)
                && [it.meta("namespace"), Text::default()]
                    .into_iter()
                    .any(|namespace| unseen.remove(&(namespace, it.meta("name"))))
        };
        let own: Vec<_> = found.iter().filter(|it| is_own(it)).collect();
        // The XR's `Sequenced` tells of its checks, and knows which failures are final.
        let is_check = |it: &Document| {
            check::name_in(it.str(&["metadata", "annotations", names::RESOURCE_KEY])).is_some()
        };
        let own: Vec<_> = own.into_iter().filter(|it| !is_check(it)).collect();
        for resource in &own {
            let reports = Reports::read(resource);
            let is_behind =
                reports.synced_generation < reports.generation || reports.is_reconcile_paused;
            if !is_behind && !reports.failures.is_empty() {
                self.failed.get_or_insert_with(|| named(&resource.meta("name")));
            } else if is_behind || reports.activity.and(reports.own_rollout).is_err() {
                self.pending.get_or_insert_with(|| named(&resource.meta("name")));
            }
            if resource.label(names::LEDGER).is_some() {
                self.overruled =
                    self.overruled.max(Ledger::read(resource).ok().and_then(|it| it.overruled));
            }
        }
        self.pending = self.pending.take().or(unseen.first().map(|(_, name)| named(name)));
        own
    }
}

#[cfg(test)]
mod tests {
    use rollout_testkit::yaml;

    use super::*;

    #[test]
    fn namesakes_in_two_namespaces_are_both_judged() {
        let reference =
            |namespace| format!("{{apiVersion: x/v1, kind: K, name: w, namespace: {namespace}}}");
        let xr = format!(
            "{{metadata: {{uid: u}}, spec: {{crossplane: {{resourceRefs: [{}, {}]}}}}}}",
            reference("a"),
            reference("b")
        );
        let found = [("a", "True"), ("b", "False")].map(|(namespace, synced)| {
            Document::from(&yaml(&format!(
                "{{metadata: {{name: w, namespace: {namespace}, ownerReferences: [{{uid: u}}]}},
                  status: {{conditions: [{{type: Synced, status: '{synced}'}}]}}}}"
            )))
        });
        let sight = Sight::of(&Document::from(&yaml(&xr)), &mut |_| Some(&found)).unwrap();
        assert_eq!((sight.failed.as_deref(), sight.pending), (Some("K w"), None));
    }
}
