//! Warns of the resources that should have got labels, and did not.

use std::collections::BTreeMap;

use super::kind::{Kind, Maps, show_kind};
use crate::{
    fault::{clip, quote, some_of},
    limits::{Budget, Exhausted},
    wire::{FieldPath, Text},
};

const KEYS_SHOWN: usize = 5;

/// The keys of the resources, by the reason and its fix.
#[derive(Default)]
pub struct Skipped(BTreeMap<String, Vec<Text>>);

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

    fn add(&mut self, key: &Text, reason: String, budget: &Budget) -> Result<(), Exhausted> {
        budget.spend_on_bytes(reason.len())?;
        self.0.entry(reason).or_default().push(key.clone());
        Ok(())
    }

    pub fn warnings(self) -> impl Iterator<Item = String> {
        self.0.into_iter().map(|(reason, keys)| {
            let verb = if keys.len() == 1 { "is" } else { "are" };
            let keys = some_of(keys.iter().map(|key| quote(key)), KEYS_SHOWN);
            format!("{keys} {verb} not labelled: {reason}")
        })
    }
}
