//! Warns of the resources that should have got labels, and did not.

use std::collections::BTreeMap;

use rollout_base::{
    fault::{clip, quote, some_of},
    limits::{Budget, Exhausted},
};
use rollout_wire::{FieldPath, Text};

use super::kind::{Kind, Maps, show_kind};

const KEYS_SHOWN: usize = 5;

#[derive(Default)]
pub struct Skipped {
    /// The keys of the resources, by the reason and its fix.
    by_reason: BTreeMap<String, Vec<Text>>,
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
            "the block that holds {} is missing, and its form can't be guessed; add it, if only empty",
            clip(&path.to_string(), 160)
        );
        self.add(key, reason, budget)
    }

    pub fn left_to_group_tag(&mut self, key: &Text, budget: &Budget) -> Result<(), Exhausted> {
        let reason = "a list of tags would remove the one of its GroupTag; move that tag into \
                      spec.forProvider.tag";
        self.add(key, reason.into(), budget)
    }

    fn add(&mut self, key: &Text, reason: String, budget: &Budget) -> Result<(), Exhausted> {
        budget.spend_on_bytes(reason.len())?;
        self.by_reason.entry(reason).or_default().push(key.clone());
        Ok(())
    }

    pub fn warnings(self) -> impl Iterator<Item = String> {
        let shown = |keys: &[Text]| some_of(keys.iter().map(|key| quote(key)), KEYS_SHOWN);
        self.by_reason.into_iter().map(move |(reason, keys)| {
            let verb = if keys.len() == 1 { "is" } else { "are" };
            format!("{} {verb} not labelled: {reason}", shown(&keys))
        })
    }
}
