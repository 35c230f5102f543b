//! The rules of one map: each cloud's, with the exceptions that its services make.

use rollout_wire::{Document, Segment, Value};

use super::{
    kind::{Kind, LabelMap},
    syntax::{AzureKeys, Syntax},
    table::{self, Listing},
    tag_list::TagList,
};
use crate::{
    input::{Cloud, LabelRules},
    kube::names,
};

const GCP_PROVIDER_LABELS: &[&str] = &["goog-terraform-provisioned"];
const AWS_PROVIDER_TAGS: &[&str] =
    &["crossplane-kind", "crossplane-name", "crossplane-providerconfig"];

const TAGS: [&str; 3] = ["spec", "forProvider", "tags"];
const TAG: [&str; 3] = ["spec", "forProvider", "tag"];
const VOLUME_TAGS: [&str; 3] = ["spec", "forProvider", "volumeTags"];
const BLOCK_DEVICES: [&str; 2] = ["rootBlockDevice", "ebsBlockDevice"];

#[derive(Clone, Copy)]
pub struct Profile {
    /// For the labels that the layers add.
    pub added: Syntax,
    /// For those that the resource has itself.
    pub own: Syntax,
    /// How many there may be, besides the provider's.
    pub limit: usize,
    /// The keys that the provider adds.
    pub providers_keys: &'static [&'static str],
    /// The labels are a list, and not a map.
    pub list: Option<TagList>,
    /// A change replaces the resource, by the table of a cloud that is not enabled.
    pub immutable: bool,
    /// Picks the keys that this function writes and reads back, which no layer or edit may touch.
    pub is_ours: Option<fn(&str) -> bool>,
}

impl Profile {
    pub fn of(kind: &Kind, map: &LabelMap) -> Self {
        let rules = map.rules.unwrap_or(match kind.cloud.filter(|_| kind.is_enabled) {
            None | Some(Cloud::Gcp) => LabelRules::Gcp,
            // Their tags may hold spaces, for which the API server would refuse the resource.
            Some(Cloud::Aws | Cloud::Azure) if map.is_object_labels() => LabelRules::Kubernetes,
            Some(cloud) => cloud.into(),
        });
        let mut profile = Self::by(rules, kind, map);
        if kind.is_enabled || map.rules.is_some() {
            profile.list = tag_list(kind, map);
        }
        let disabled_cloud = kind.cloud.filter(|_| !kind.is_enabled);
        let listed =
            disabled_cloud.and_then(|cloud| match table::find(cloud, &kind.service, &kind.name) {
                Listing::Maps(maps) => maps.into_iter().find(|known| known.path == map.path),
                Listing::Unlisted | Listing::NoFields => None,
            });
        profile.immutable = listed.as_ref().is_some_and(|listed| listed.immutable);
        if map.is_object_labels() {
            // Under GCP's rules, sparing a member's labels would change the revisions of live groups.
            profile.is_ours =
                Some(if rules == LabelRules::Gcp { names::is_mark } else { is_mark_or_membership });
        }
        // Rules that nobody chose must not rewrite what is valid where it is.
        profile.own = match disabled_cloud.filter(|cloud| *cloud != Cloud::Gcp) {
            _ if map.rules.is_some() => profile.own,
            _ if map.is_object_labels() => Syntax::KubernetesValues,
            Some(cloud) if listed.is_some() => Self::by(cloud.into(), kind, map).own,
            Some(_) => Syntax::Any,
            None => profile.own,
        };
        profile
    }

    fn by(rules: LabelRules, kind: &Kind, map: &LabelMap) -> Self {
        let is_same_cloud = kind.cloud.map(LabelRules::from) == Some(rules);
        let (service, name) = if is_same_cloud { (&*kind.service, &*kind.name) } else { ("", "") };
        let is_tagged_by_provider =
            kind.cloud == Some(Cloud::Aws) && map.is_at(&TAGS) && tag_list(kind, map).is_none();
        let providers_keys = if is_tagged_by_provider { AWS_PROVIDER_TAGS } else { &[] };
        let plain = |syntax, limit| Self {
            added: syntax,
            own: syntax,
            limit,
            providers_keys,
            list: None,
            immutable: false,
            is_ours: None,
        };
        match rules {
            LabelRules::Gcp => Self {
                providers_keys: GCP_PROVIDER_LABELS,
                // GCP's 64, less the provider's one.
                ..plain(Syntax::Gcp, if service == "dataproc" { 32 } else { 63 })
            },
            LabelRules::Aws => {
                let is_object =
                    matches!((service, name), ("s3", "Object" | "ObjectCopy" | "BucketObject"));
                let limit = if is_object { 10 } else { 50 } - providers_keys.len();
                // Some services take more than the portable characters, and the author knows which.
                Self { own: Syntax::AwsAnyCharacter, ..plain(Syntax::Aws, limit) }
            }
            LabelRules::Azure => {
                plain(Syntax::Azure(azure_keys(service, name)), azure_limit(service, name))
            }
            LabelRules::Kubernetes => plain(Syntax::Kubernetes, usize::MAX),
            LabelRules::None => plain(Syntax::Any, usize::MAX),
        }
    }
}

fn is_mark_or_membership(key: &str) -> bool {
    names::is_mark(key) || [names::GROUP, names::INDEX].contains(&key)
}

fn azure_keys(service: &str, kind: &str) -> AzureKeys {
    let is_dns = || {
        let kind = kind.strip_prefix("Private").unwrap_or(kind);
        kind == "DNSZone" || kind.starts_with("DNS") && kind.ends_with("Record")
    };
    match (service, kind) {
        ("storage", "Account") => AzureKeys::StorageAccount,
        ("network", "TrafficManagerProfile") => AzureKeys::TrafficManager,
        ("network", "FrontDoor") => AzureKeys::FrontDoor,
        ("network" | "cdn", _) if kind.starts_with("Frontdoor") => AzureKeys::FrontDoor,
        ("network", _) if is_dns() => AzureKeys::Dns,
        _ => AzureKeys::Usual,
    }
}

fn azure_limit(service: &str, kind: &str) -> usize {
    match (service, kind) {
        ("automation" | "cdn", _)
        | ("network", "DNSZone" | "DNSARecord" | "PrivateDNSZone" | "PrivateDNSARecord")
        | ("operationalinsights", "LogAnalyticsSavedSearch") => 15,
        _ => 50,
    }
}

fn tag_list(kind: &Kind, map: &LabelMap) -> Option<TagList> {
    match (kind.cloud?, &*kind.service, &*kind.name) {
        (Cloud::Aws, "autoscaling", "AutoscalingGroup") if map.is_at(&TAG) => Some(TagList::Typed),
        (Cloud::Aws, "autoscaling", "AutoscalingGroup") if map.is_at(&TAGS) => {
            Some(TagList::Strings)
        }
        _ => None,
    }
}

/// Whether the map must stay empty, because the resource uses another that excludes it.
pub fn is_excluded(kind: &Kind, map: &LabelMap, body: &Document) -> bool {
    if kind.cloud != Some(Cloud::Aws) || !kind.is_enabled {
        return false;
    }
    let field = |name: &str| body.at(&["spec", "forProvider", name]).filter(|it| !it.is_null());
    match (&*kind.service, &*kind.name) {
        // Only the oldest version has `tags`, and there it replaces `tag`.
        ("autoscaling", "AutoscalingGroup") => {
            map.is_at(if field("tags").is_some() { &TAG } else { &TAGS })
        }
        // The provider refuses `volumeTags` beside the tags of a block device.
        ("ec2", "Instance" | "SpotInstanceRequest") => match map.path.segments() {
            _ if map.is_at(&VOLUME_TAGS) => !uses_volume_tags(field),
            [_, _, Segment::Field(block), ..] => {
                BLOCK_DEVICES.contains(&&**block) && uses_volume_tags(field)
            }
            _ => false,
        },
        _ => false,
    }
}

/// Whichever holds tags already is used. An empty map only breaks the tie.
fn uses_volume_tags(field: impl Fn(&str) -> Option<Value>) -> bool {
    let mut devices = Vec::new();
    for block in BLOCK_DEVICES.into_iter().filter_map(&field) {
        match block {
            Value::List(list) => devices.extend(list.maps()),
            other => devices.extend(other.as_map().cloned()),
        }
    }
    let has_tags = |device: &Document| device.map(&["tags"]).is_some_and(|tags| !tags.is_empty());
    match field("volumeTags") {
        None => devices.is_empty(),
        Some(Value::Map(tags)) if tags.is_empty() => !devices.iter().any(has_tags),
        Some(_) => true,
    }
}
