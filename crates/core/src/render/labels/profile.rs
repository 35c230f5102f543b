//! The rules of one map: each cloud's, with the exceptions that its services make.

use super::{
    aws_kinds::{self, TAGS},
    instance_metadata::Exposure,
    kind::{Kind, LabelMap},
    syntax::{AwsRules, AzureKeys, Syntax},
    table::{self, Listing},
    tag_list::TagList,
};
use crate::input::{Cloud, LabelRules};

const GCP_PROVIDER_LABELS: &[&str] = &["goog-terraform-provisioned"];
const AWS_PROVIDER_TAGS: &[&str] =
    &["crossplane-kind", "crossplane-name", "crossplane-providerconfig"];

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
    /// The map is `metadata.labels`, where no layer or edit may touch the labels that we read back.
    pub has_marks: bool,
}

impl Profile {
    pub fn of(kind: &Kind, map: &LabelMap, exposure: Exposure) -> Self {
        let rules = map.rules.unwrap_or_else(|| default_rules(kind, map));
        let list = aws_kinds::tag_list(kind, map);
        let is_same_cloud = kind.cloud.map(LabelRules::from) == Some(rules);
        let (service, name) = if is_same_cloud { (&*kind.service, &*kind.name) } else { ("", "") };
        let is_tagged_by_provider =
            kind.cloud == Some(Cloud::Aws) && map.is_at(&TAGS) && list.is_none();
        let providers_keys = if is_tagged_by_provider { AWS_PROVIDER_TAGS } else { &[] };
        let plain = |syntax, limit| Self {
            added: syntax,
            own: syntax,
            limit,
            providers_keys,
            list,
            has_marks: map.is_object_labels(),
        };
        match rules {
            LabelRules::Gcp => Self {
                providers_keys: GCP_PROVIDER_LABELS,
                // GCP's 64, less the provider's one.
                ..plain(Syntax::Gcp, if service == "dataproc" { 32 } else { 63 })
            },
            LabelRules::Aws => {
                let limit = aws_kinds::limit(service, name) - providers_keys.len();
                let rules = aws_kinds::rules(service, name);
                let added = AwsRules { is_exposed: exposure != Exposure::No, ..rules };
                let own =
                    AwsRules { is_exposed: exposure == Exposure::Yes, ..rules.for_own_tags() };
                Self { own: Syntax::Aws(own), ..plain(Syntax::Aws(added), limit) }
            }
            LabelRules::Azure => {
                plain(Syntax::Azure(azure_keys(service, name)), azure_limit(service, name))
            }
            LabelRules::Kubernetes => plain(Syntax::Kubernetes, usize::MAX),
            LabelRules::None => plain(Syntax::Any, usize::MAX),
        }
    }
}

fn default_rules(kind: &Kind, map: &LabelMap) -> LabelRules {
    match kind.cloud {
        _ if map.is_object_labels() => LabelRules::Kubernetes,
        Some(cloud) => cloud.into(),
        None if map.ends_in_object_labels() => LabelRules::Kubernetes,
        None => LabelRules::None,
    }
}

/// The table is asked again, since a path can name a built-in map of a cloud that is not enabled.
pub fn is_listed_as_immutable(kind: &Kind, map: &LabelMap) -> bool {
    match kind.cloud.map(|cloud| table::find(cloud, &kind.service, &kind.name)) {
        Some(Listing::Maps(maps)) => maps.iter().any(|it| it.path == map.path && it.immutable),
        _ => false,
    }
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
