//! What labelling knows of a kind.

use rollout_base::fault::{Fault, clip};
use rollout_wire::{Document, FieldPath, Segment, Text};

use super::{
    discover,
    table::{self, Listing},
};
use crate::{
    call::Call,
    input::{Cloud, LabelRules, Labels, ProviderGroup},
};

pub const FOR_PROVIDER: [Segment; 2] =
    [Segment::Field(Text::from_static("spec")), Segment::Field(Text::from_static("forProvider"))];

/// A place for labels in a resource.
#[derive(Clone, Debug)]
pub struct LabelMap {
    pub path: FieldPath,
    /// As `labels.paths` names them.
    pub rules: Option<LabelRules>,
    /// It labels something that the resource creates.
    pub is_child: bool,
    pub immutable: bool,
    pub ensure: bool,
}

impl LabelMap {
    pub fn own(path: FieldPath) -> Self {
        Self { path, rules: None, is_child: false, immutable: false, ensure: false }
    }

    pub fn is_at(&self, keys: &[&str]) -> bool {
        let segments = self.path.segments();
        let is_key = |(segment, key): (&Segment, &&str)| matches!(segment, Segment::Field(field) if field == key);
        segments.len() == keys.len() && segments.iter().zip(keys).all(is_key)
    }

    pub fn is_object_labels(&self) -> bool {
        self.is_at(&["metadata", "labels"])
    }

    /// Whether it is the labels of the object, or of a template or a manifest inside it.
    pub fn ends_in_object_labels(&self) -> bool {
        matches!(self.path.segments(), [.., Segment::Field(a), Segment::Field(b)] if a == "metadata" && b == "labels")
    }

    pub fn is_in_metadata(&self) -> bool {
        matches!(self.path.segments(), [Segment::Field(top), ..] if top == "metadata")
    }
}

/// A path as the tables write it, such as `disk[*].labels`.
pub fn under_for_provider(path: &'static str) -> FieldPath {
    let mut segments = Vec::with_capacity(6);
    segments.extend(FOR_PROVIDER);
    for field in path.split('.') {
        let list = field.strip_suffix("[*]");
        segments.push(Segment::Field(Text::from_static(list.unwrap_or(field))));
        segments.extend(list.map(|_| Segment::Wildcard));
    }
    segments.into()
}

/// A kind's label maps.
pub enum Maps {
    Known(Vec<LabelMap>),
    /// The table lacks the kind, and `discover` is off.
    Unlisted,
    /// Crossplane is too old to be asked for a schema.
    Undiscoverable,
    /// Crossplane has not answered yet.
    Unfetched,
    /// It answered without a schema, as it does for a while after a CRD is installed.
    NoSchema,
    /// Whether to ask could not be computed.
    Undecided(Fault),
}

pub struct Kind {
    pub api_version: Text,
    pub name: Text,
    /// Whose provider has it, enabled or not.
    pub cloud: Option<Cloud>,
    /// Empty unless a table covers its provider.
    pub service: Text,
    pub maps: Maps,
    /// Some version of it may wrap blocks in lists.
    pub may_wrap_blocks: bool,
}

impl Kind {
    pub fn of(
        body: &Document,
        settings: &Labels,
        discover: &Result<bool, Fault>,
        call: &mut Call,
    ) -> Result<Self, Fault> {
        let ((api_version, name), group) = (body.type_meta(), body.group_kind().group);
        let mut kind = Self {
            api_version,
            name,
            cloud: Cloud::of_group(&group),
            service: Text::new(),
            maps: Maps::Known(Vec::new()),
            may_wrap_blocks: false,
        };
        let Some(ProviderGroup { cloud, service, is_namespaced }) = ProviderGroup::parse(&group)
        else {
            return Ok(kind);
        };
        // Azure's ResourceGroup is in the provider's own group.
        kind.service = service.map_or(Text::from_static(cloud.name()), |it| group.slice_ref(it));
        kind.may_wrap_blocks = service.is_some() && !is_namespaced;
        // The provider's own group also has kinds such as `ClusterProviderConfig` and `StoreConfig`.
        let is_configuration =
            service.is_none() && (cloud != Cloud::Azure || kind.name.contains("Config"));
        if !settings.enables(cloud) || is_configuration {
            return Ok(kind);
        }
        kind.maps = match (table::find(cloud, &kind.service, &kind.name), discover) {
            (Listing::Maps(maps), _) => Maps::Known(maps),
            (_, Err(fault)) => Maps::Undecided(fault.clone()),
            (Listing::Unlisted, Ok(false)) => Maps::Unlisted,
            (Listing::NoFields, Ok(false)) => return Ok(kind),
            // A newer provider may have given labels to a kind that had none.
            (listing, Ok(true)) => {
                match (discover::maps(call, cloud, &kind.api_version, &kind.name)?, listing) {
                    (Maps::Undiscoverable, Listing::NoFields) => return Ok(kind),
                    (maps, _) => maps,
                }
            }
        };
        Ok(kind)
    }

    pub fn is(&self, cloud: Cloud, service: &str, name: &str) -> bool {
        self.cloud == Some(cloud) && self.service == service && self.name == name
    }

    /// Whether a missing block on the way to `map` may be created, as a map.
    pub fn may_create_blocks(&self, map: &LabelMap, body: &Document) -> bool {
        // Cloud SQL's `settings` needs a tier, and only a clone goes without the block.
        let is_clone = self.is(Cloud::Gcp, "sql", "DatabaseInstance")
            && body.at(&["spec", "forProvider", "clone"]).is_some_and(|it| !it.is_null());
        // Of the built-in maps' blocks, only the first version makes lists.
        let is_known_map = || {
            matches!(&self.maps, Maps::Known(maps) if maps.iter().any(|it| it.path == map.path))
                && !self.api_version.ends_with("/v1beta1")
        };
        !is_clone && (!self.may_wrap_blocks || is_known_map())
    }
}

pub fn show_kind(api_version: &str, kind: &str) -> String {
    format!("{} of {}", clip(kind, 80), clip(api_version, 160))
}
