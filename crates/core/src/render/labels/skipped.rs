//! Warns of the resources that should have got labels, and did not, or that lost their group's.

use std::collections::BTreeMap;

use rollout_base::{
    fault::{clip, quote, some_of},
    limits::{Budget, Exhausted},
};
use rollout_wire::{FieldPath, Text};

use super::kind::{Kind, Maps, show_kind};
use crate::kube::names;

const KEYS_SHOWN: usize = 5;

#[derive(Default)]
pub struct Skipped {
    /// The keys of the resources, by the reason and its fix.
    by_reason: BTreeMap<String, Vec<Text>>,
    without_membership: Vec<Text>,
}

impl Skipped {
    /// Notes the resource if its kind's maps are not known. `has_path` says that the input names one.
    pub fn check_kind(
        &mut self,
        key: &Text,
        kind: &Kind,
        has_path: bool,
        budget: &Budget,
    ) -> Result<(), Exhausted> {
        let shown = || show_kind(&kind.api_version, &kind.name);
        let reason = match kind.maps {
            Maps::Unlisted if !has_path => format!(
                "the built-in table lacks {}; set labels.discover, or add it to labels.paths or \
                 labels.except",
                shown()
            ),
            Maps::Undiscoverable if !has_path => format!(
                "labels.discover needs Crossplane 2.2 or newer; if {} has labels, name them in \
                 labels.paths",
                shown()
            ),
            Maps::NoSchema => format!(
                "Crossplane has no schema for {}, so a live one is not changed either; if its CRD \
                 is installed, restart Crossplane",
                shown()
            ),
            _ => return Ok(()),
        };
        self.add(key, reason, budget)
    }

    pub fn missing_parent(
        &mut self,
        key: &Text,
        path: &FieldPath,
        budget: &Budget,
    ) -> Result<(), Exhausted> {
        let reason = format!(
            "the block that holds {} is missing, and may be a list in this API version; add it, if \
             only empty",
            clip(&path.to_string(), 160)
        );
        self.add(key, reason, budget)
    }

    pub fn lost_membership(&mut self, key: &Text) {
        self.without_membership.push(key.clone());
    }

    fn add(&mut self, key: &Text, reason: String, budget: &Budget) -> Result<(), Exhausted> {
        budget.spend_on_bytes(reason.len())?;
        self.by_reason.entry(reason).or_default().push(key.clone());
        Ok(())
    }

    pub fn warnings(self) -> impl Iterator<Item = String> {
        let shown = |keys: &[Text]| some_of(keys.iter().map(|key| quote(key)), KEYS_SHOWN);
        let lost = (!self.without_membership.is_empty()).then(|| {
            format!(
                "labels.paths takes the label {} from {}, and without it a member that leaves may \
                 escape its group's pacing and preventRemoval; give metadata.labels rules: kubernetes",
                names::GROUP,
                shown(&self.without_membership)
            )
        });
        let skipped = self.by_reason.into_iter().map(move |(reason, keys)| {
            let verb = if keys.len() == 1 { "is" } else { "are" };
            format!("{} {verb} not labelled: {reason}", shown(&keys))
        });
        skipped.chain(lost)
    }
}
