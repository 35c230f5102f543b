//! Files of composed resources: what is observed, and what steps that are not run compose.

use std::{collections::BTreeMap, path::Path};

use crate::{
    cli::{Failure, manifests, steps},
    fault::quote,
    input::{Form, Input},
    kube::{
        names,
        recognize::{is_generated_usage, native_rollout_kind},
    },
    wire::{Document, Text, Value},
};

#[derive(Default)]
pub struct Composed {
    pub by_key: BTreeMap<Text, Document>,
    /// The XR, if it is among them.
    pub xr: Option<Document>,
}

impl Composed {
    /// Render's own documents are passed over.
    pub(in crate::cli) fn read(path: Option<&Path>, xr: &Document) -> Result<Self, Failure> {
        let mut found = Self::default();
        for manifest in path.map(manifests::read_all).transpose()?.unwrap_or_default() {
            for node in manifest.objects()? {
                let object = Document::from(&node.to_json());
                if object.group_kind() == xr.group_kind() && object.meta("name") == xr.meta("name")
                {
                    found.xr = Some(object);
                    continue;
                }
                if steps::group(node) == "render.crossplane.io" {
                    continue;
                }
                let key = object.annotation(names::RESOURCE_KEY).unwrap_or_default();
                let mistake = if key.is_empty() {
                    format!("this resource has no key; add the annotation {}", names::RESOURCE_KEY)
                } else if found.by_key.insert(key.clone(), object).is_some() {
                    format!("a second resource has the key {}; keep one", quote(&key))
                } else {
                    continue;
                };
                return Err(manifest.failure(node.position, &mistake));
            }
        }
        Ok(found)
    }

    /// The XR's UID, as its resources have it.
    pub fn owner_uid(&self, xr: &Document) -> Option<Text> {
        let (name, kind) = (xr.meta("name"), xr.type_meta().1);
        let is_xr = |owner: &Document| {
            matches!(owner.get("controller"), Some(Value::Bool(true)))
                && owner.text(&["name"]).as_ref() == Some(&name)
                && owner.type_meta().1 == kind
        };
        let owners = |object: &Document| object.list(&["metadata", "ownerReferences"]).maps();
        self.by_key.values().flat_map(owners).find(is_xr)?.text(&["uid"])
    }

    /// Whether this is the output of `crossplane render`, and a step of ours may have withheld
    /// something from it.
    pub fn may_lack_withheld(&self, xr: &Document) -> bool {
        let is_rendered = self.xr.is_some() || self.owner_uid(xr).is_some();
        is_rendered && !self.xr.as_ref().is_some_and(|xr| xr.condition_is_true("Sequenced"))
    }

    /// Those that come from a cluster, but without the record of who set which field.
    pub fn lacking_managed_fields(&self) -> impl Iterator<Item = &Text> {
        let lacks = |object: &Document| {
            !object.meta("resourceVersion").is_empty()
                && object.at(&["metadata", "managedFields"]).is_none()
        };
        self.by_key.iter().filter(move |(_, object)| lacks(object)).map(|(key, _)| key)
    }
}

pub fn composes(input: &Input, key: &str, body: &Document) -> bool {
    let group = body.label(names::GROUP);
    let entry_name = native_rollout_kind(key, body).unwrap_or(key);
    input.resources.iter().any(|entry| entry.name == key)
        || input
            .groups
            .iter()
            .any(|g| matches!(g.form, Form::Replicated(_)) && Some(&g.name) == group.as_ref())
        || input.rollout_kinds.iter().any(|entry| entry.name == entry_name)
        || input.usages.is_some() && is_generated_usage(body)
}
