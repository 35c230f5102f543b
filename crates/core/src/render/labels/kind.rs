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
    pub is_enabled: bool,
    pub service: Text,
    pub maps: Maps,
    /// Some version of it wraps blocks in lists, so a missing block can't be created as a map.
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
            cloud: None,
            is_enabled: false,
            service: Text::new(),
            maps: Maps::Known(Vec::new()),
            may_wrap_blocks: false,
        };
        let Some(ProviderGroup { cloud, service, is_namespaced }) = ProviderGroup::parse(&group)
        else {
            return Ok(kind);
        };
        kind.cloud = Some(cloud);
        kind.is_enabled = settings.enables(cloud);
        // Azure's ResourceGroup is in the provider's own group.
        kind.service = service.map_or(Text::from_static(cloud.name()), |it| group.slice_ref(it));
        kind.may_wrap_blocks = kind.is_enabled && service.is_some() && !is_namespaced;
        // The provider's own group also has kinds such as `ClusterProviderConfig` and `StoreConfig`.
        let is_configuration =
            service.is_none() && (cloud != Cloud::Azure || kind.name.contains("Config"));
        if !kind.is_enabled || is_configuration {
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
}

pub fn show_kind(api_version: &str, kind: &str) -> String {
    format!("{} of {}", clip(kind, 80), clip(api_version, 160))
}
