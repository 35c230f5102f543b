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
    files::{
        manifests::{self, Manifest},
        steps,
        yaml::Node,
    },
};

/// Files of composed resources, which may be those of many XRs.
pub struct Listing {
    pub name: String,
    manifests: Vec<Manifest>,
    /// The file and the position of each object, under each name that its XR may go by.
    by_owner: BTreeMap<String, BTreeSet<(usize, usize)>>,
    /// About the first composed resource that names no XR.
    ownerless: Option<Failure>,
}

/// What such files have for one XR.
#[derive(Default)]
pub struct ResourceFile {
    pub by_key: BTreeMap<Text, Document>,
    /// The XR, if it is among them.
    pub xr: Option<Document>,
}

type Listed<'m> = (&'m Manifest, &'m Node, Document);

impl Listing {
    pub fn read(path: &Path) -> Result<Self, Failure> {
        Self::of(path.display().to_string(), manifests::read_all(path)?)
    }

    pub fn of(name: String, manifests: Vec<Manifest>) -> Result<Self, Failure> {
        let (mut by_owner, mut ownerless) = (BTreeMap::<_, BTreeSet<_>>::new(), None);
        for (file, manifest) in manifests.iter().enumerate() {
            for (at, node) in manifest.objects()?.iter().enumerate() {
                let metadata = node.get("metadata").map(Node::to_json);
                let object = Document::from(&serde_json::json!({"metadata": metadata}));
                let owner = controller(&object).and_then(|owner| owner.text(&["name"]));
                let owners: Vec<Text> =
                    owner.into_iter().chain(object.label(names::COMPOSITE)).collect();
                if owners.is_empty() && object.annotation(names::RESOURCE_KEY).is_some() {
                    let message = format!(
                        "this resource names none of the XRs; add the label {}",
                        names::COMPOSITE
                    );
                    ownerless.get_or_insert_with(|| manifest.failure(node.position, &message));
                }
                for name in owners.into_iter().map(String::from).chain(own_names(&object)) {
                    by_owner.entry(name).or_default().insert((file, at));
                }
            }
        }
        Ok(Self { name, manifests, by_owner, ownerless })
    }

    /// Takes every object for the XR's.
    pub fn whole(&self, xr: &Document) -> Result<ResourceFile, Failure> {
        let mut listed = Vec::new();
        for manifest in &self.manifests {
            let nodes = manifest.objects()?.iter();
            listed.extend(nodes.map(|node| (manifest, node, Document::from(&node.to_json()))));
        }
        ResourceFile::of(listed, xr)
    }

    /// Takes only the objects that name the XR as theirs.
    pub fn part_of(&self, xr: &Document) -> Result<ResourceFile, Failure> {
        self.ownerless.clone().map_or(Ok(()), Err)?;
        let places = own_names(xr).filter_map(|name| self.by_owner.get(&name)).flatten();
        let mut listed = Vec::new();
        for &(file, at) in places.collect::<BTreeSet<_>>() {
            let manifest = &self.manifests[file];
            let node = &manifest.objects()?[at];
            let object = Document::from(&node.to_json());
            listed.extend(belongs_to(&object, xr).then_some((manifest, node, object)));
        }
        ResourceFile::of(listed, xr)
    }
}

/// Its name, and that of its claim.
fn own_names(object: &Document) -> impl Iterator<Item = String> {
    let [name, namespace] = names::CLAIM.map(|label| object.label(label));
    let claim = name.zip(namespace).map(|(name, namespace)| format!("{namespace}/{name}"));
    claim.into_iter().chain([object.meta("name").into()])
}

fn is_the_xr(object: &Document, xr: &Document) -> bool {
    // A composed XR of the same kind has the claim's labels too, and a key.
    let is_named = object.meta("name") == xr.meta("name")
        || has_same_claim(object, xr) && object.annotation(names::RESOURCE_KEY).is_none();
    object.group_kind() == xr.group_kind() && is_named
}

fn belongs_to(object: &Document, xr: &Document) -> bool {
    let namespaces = [object, xr].map(|it| it.meta("namespace"));
    let is_near = namespaces[0] == namespaces[1] || namespaces.iter().any(Text::is_empty);
    let is_named = |name| name == Some(xr.meta("name")) || has_same_claim(object, xr);
    let is_composed = match controller(object) {
        Some(owner) => owner.group_kind() == xr.group_kind() && is_named(owner.text(&["name"])),
        None => is_named(object.label(names::COMPOSITE)),
    };
    let has_key = object.annotation(names::RESOURCE_KEY).is_some();
    is_near && (is_the_xr(object, xr) || is_composed && has_key)
}

impl ResourceFile {
    /// Render's own documents are passed over, and so are the XR's claim and what a composed XR
    /// composes.
    fn of(listed: Vec<Listed>, xr: &Document) -> Result<Self, Failure> {
        let (mut found, mut objects) = (Self::default(), Vec::new());
        let claim = xr.map(&["spec", "claimRef"]).unwrap_or_default();
        for (manifest, node, object) in listed {
            if is_the_xr(&object, xr) {
                found.xr = Some(object);
            } else if steps::group(node) != "render.crossplane.io" && !refers_to(&claim, &object) {
                objects.push((manifest, node, object));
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
