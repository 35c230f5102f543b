//! Files of composed resources: what is observed, and what steps that are not run compose.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use rollout_base::fault::quote;
use rollout_core::{
    input::Input,
    kube::{
        names,
        recognize::{is_generated_usage, native_rollout_kind},
    },
};
use rollout_wire::{Document, Text, Value};

use crate::{
    Failure,
    files::{manifests, steps},
};

#[derive(Default)]
pub struct ResourceFile {
    pub by_key: BTreeMap<Text, Document>,
    /// The XR, if it is among them.
    pub xr: Option<Document>,
}

impl ResourceFile {
    /// Render's own documents are passed over, and so are the XR's claim and what a composed XR
    /// composes.
    pub fn read(path: Option<&Path>, xr: &Document) -> Result<Self, Failure> {
        let manifests = path.map(manifests::read_all).transpose()?.unwrap_or_default();
        let (mut found, mut objects) = (Self::default(), Vec::new());
        let claim = xr.map(&["spec", "claimRef"]).unwrap_or_default();
        for manifest in &manifests {
            for node in manifest.objects()? {
                let object = Document::from(&node.to_json());
                // A composed XR of the same kind has the claim's labels too, and a key.
                let is_named = object.meta("name") == xr.meta("name")
                    || has_same_claim(&object, xr)
                        && object.annotation(names::RESOURCE_KEY).is_none();
                if object.group_kind() == xr.group_kind() && is_named {
                    found.xr = Some(object);
                } else if steps::group(node) != "render.crossplane.io"
                    && !refers_to(&claim, &object)
                {
                    objects.push((manifest, node, object));
                }
            }
        }
        let identity = |it: &Document| (it.group_kind(), it.meta("name"));
        let composed: BTreeSet<_> = objects.iter().map(|(.., object)| identity(object)).collect();
        for (manifest, node, object) in objects {
            let owner = controller(&object).unwrap_or_default();
            if !composed.contains(&(owner.group_kind(), owner.text(&["name"]).unwrap_or_default()))
            {
                let key = object.annotation(names::RESOURCE_KEY).unwrap_or_default();
                let mistake = if key.is_empty() && object.group_kind() == xr.group_kind() {
                    let [live, planned] = [&object, xr].map(|it| quote(&it.meta("name")));
                    format!("this is the XR {live}, and the plan is for {planned}; give that one")
                } else if key.is_empty() {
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

    /// The name and the UID that the XR has in the cluster, where a claim's XR has a random name.
    pub fn owner(&self, xr: &Document) -> Option<(Text, Text)> {
        let of_live = self.xr.iter().map(|live| (live.meta("name"), live.meta("uid")));
        let owner = |object: &Document| {
            let owner = controller(object).filter(|it| it.type_meta().1 == xr.type_meta().1)?;
            let name = owner.text(&["name"])?;
            (name == xr.meta("name") || has_same_claim(object, xr))
                .then_some((name, owner.text(&["uid"])?))
        };
        self.by_key.values().filter_map(owner).chain(of_live).next()
    }

    /// Whether this is the output of `crossplane render`, and a step of ours may have withheld
    /// something from it.
    pub fn may_lack_withheld(&self, xr: &Document) -> bool {
        let is_rendered = self.owner(xr).is_some();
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

fn controller(object: &Document) -> Option<Document> {
    let mut owners = object.list(&["metadata", "ownerReferences"]).maps();
    owners.find(|owner| matches!(owner.get("controller"), Some(Value::Bool(true))))
}

fn has_same_claim(object: &Document, xr: &Document) -> bool {
    names::CLAIM.iter().all(|key| xr.label(key).is_some() && object.label(key) == xr.label(key))
}

fn refers_to(reference: &Document, object: &Document) -> bool {
    reference.group_kind() == object.group_kind()
        && reference.text(&["name"]) == Some(object.meta("name"))
}

pub fn composes(input: &Input, key: &str, body: &Document) -> bool {
    let group = body.label(names::GROUP);
    let entry_name = native_rollout_kind(key, body).unwrap_or(key);
    input.resources.iter().any(|entry| entry.name == key)
        || input.groups.iter().any(|g| g.replicated().is_some() && Some(&g.name) == group.as_ref())
        || input.rollout_kinds.iter().any(|entry| entry.name == entry_name)
        || names::is_own_key(key)
        || input.usages.is_some() && is_generated_usage(body)
}
