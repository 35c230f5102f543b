//! Two keys with one name are one object, which has the key of whichever apply came last.

use std::collections::BTreeMap;

use rollout_wire::{Resource, State, Text, short_hash};

use super::{Cluster, Reconciled, object::Identity};

impl Cluster {
    /// Crossplane's order is random. It matters only for a new key that names a live object, so only
    /// such a one comes either first or last. Without admission, as in a plan, it always wins.
    pub(super) fn in_some_order<'d>(&self, desired: &'d State) -> Vec<&'d (Text, Resource)> {
        let mut order: Vec<&(Text, Resource)> = desired.resources.iter().collect();
        order.sort_by_cached_key(|(key, resource)| {
            let is_new = !self.objects.contains_key(key);
            let named = is_new && !resource.body().meta("name").is_empty();
            let body = named.then(|| self.with_identity(key, resource.body()).ok()).flatten();
            let holder = body.and_then(|body| self.key_of(&Identity::of(&body)));
            let coin = || short_hash(&[&format!("{} {key}", self.reconciles)], 1).as_str() < "8";
            holder.map_or(1, |_| if self.has_admission && coin() { 0 } else { 2 })
        });
        order
    }

    fn key_of(&self, identity: &Identity) -> Option<Text> {
        let mut objects = self.objects.iter();
        objects.find(|(_, object)| object.identity == *identity).map(|(key, _)| key.clone())
    }

    pub(super) fn take_namesake(&mut self, key: &Text, identity: &Identity) {
        if !self.objects.contains_key(key)
            && let Some(mut object) = self.key_of(identity).and_then(|it| self.objects.remove(&it))
        {
            object.applied = None;
            self.objects.insert(key.clone(), object);
        }
    }

    /// Each object's UID, with its key.
    pub(super) fn uids(&self) -> impl Iterator<Item = (Text, Text)> {
        self.objects.iter().map(|(key, object)| (object.live.meta("uid"), key.clone()))
    }

    pub(super) fn note_moves(&self, mut before: Vec<(Text, Text)>, outcome: &mut Reconciled) {
        before.retain(|(uid, key)| !uid.is_empty() && !self.objects.contains_key(key));
        if !before.is_empty() {
            let now: BTreeMap<Text, Text> = self.uids().collect();
            let moved = |(uid, from): (Text, Text)| Some((from, now.get(&uid)?.clone()));
            outcome.moved = before.into_iter().filter_map(moved).collect();
        }
    }
}
