//! Where AWS's services and kinds depart from its general rules for tags.

use rollout_wire::{Document, Segment, Value};

use super::{
    kind::{Kind, LabelMap},
    syntax::{AwsCharacters, AwsRules},
    tag_list::TagList,
};
use crate::{input::Cloud, kube::names};

pub const TAGS: [&str; 3] = ["spec", "forProvider", "tags"];
const TAG: [&str; 3] = ["spec", "forProvider", "tag"];
const VOLUME_TAGS: [&str; 3] = ["spec", "forProvider", "volumeTags"];
const BLOCK_DEVICES: [&str; 2] = ["rootBlockDevice", "ebsBlockDevice"];

/// The characters and lengths are those of each service's API model, in botocore 1.45.
pub fn rules(service: &str, kind: &str) -> AwsRules {
    use AwsCharacters::{Ascii, AsciiWithoutAt, AsciiWithoutAtOrSpace, Usual};
    let (keys, values) = match service {
        "amplify" | "detective" | "dlm" | "guardduty" | "rum" | "signer" => {
            (AsciiWithoutAtOrSpace, Usual)
        }
        "appflow" => (AsciiWithoutAtOrSpace, Ascii),
        "appsync" | "datasync" => (AsciiWithoutAt, Ascii),
        "bedrock" | "bedrockagent" | "bedrockagentcore" | "dsql" | "emrserverless"
        | "rolesanywhere" => (Ascii, Ascii),
        "imagebuilder" => (Ascii, Usual),
        _ => (Usual, Usual),
    };
    let needs_value = matches!(
        service,
        "cloudformation"
            | "cloudtrail"
            | "elasticbeanstalk"
            | "inspector"
            | "keyspaces"
            | "mwaa"
            | "scheduler"
            | "servicecatalog"
    );
    AwsRules {
        keys,
        values,
        needs_value,
        shorter_by: usize::from(service == "workspaces"),
        // IAM's other kinds, such as a Policy, tell case apart.
        ignores_case: service == "iam" && matches!(kind, "Role" | "ServiceLinkedRole" | "User"),
        is_exposed: false,
    }
}

/// How many tags there may be, with the provider's.
pub fn limit(service: &str, kind: &str) -> usize {
    match (service, kind) {
        ("s3", "Object" | "ObjectCopy" | "BucketObject") => 10,
        _ => 50,
    }
}

pub fn tag_list(kind: &Kind, map: &LabelMap) -> Option<TagList> {
    match (kind.cloud?, &*kind.service, &*kind.name) {
        (Cloud::Aws, "autoscaling", "AutoscalingGroup") if map.is_at(&TAG) => Some(TagList::Typed),
        (Cloud::Aws, "autoscaling", "AutoscalingGroup") if map.is_at(&TAGS) => {
            Some(TagList::Strings)
        }
        _ => None,
    }
}

/// Whether a list of tags would take away the one that a `GroupTag` puts on this group.
pub fn is_left_to(group_tags: &[Document], body: &Document, live: Option<&Document>) -> bool {
    let has_list = [TAG, TAGS].iter().any(|path| body.at(path).is_some_and(|it| !it.is_null()));
    let objects = || [Some(body), live].into_iter().flatten();
    let is_meant_by = |group_tag: &Document| {
        let fields = group_tag.map(&["spec", "forProvider"]).unwrap_or_default();
        match (fields.text(&["autoscalingGroupName"]), fields.map(&["autoscalingGroupNameRef"])) {
            (Some(name), _) => objects().any(|it| {
                it.annotation(names::EXTERNAL_NAME).unwrap_or_else(|| it.meta("name")) == name
            }),
            (None, Some(reference)) => {
                objects().any(|it| it.meta("name") == reference.str(&["name"]))
            }
            // A selector may match labels that Crossplane has yet to add.
            (None, None) => true,
        }
    };
    !has_list && group_tags.iter().any(is_meant_by)
}

/// Whether the map must stay empty, because the resource uses another that excludes it.
pub fn is_excluded(kind: &Kind, map: &LabelMap, body: &Document) -> bool {
    if kind.cloud != Some(Cloud::Aws) {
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
