//! Finds the tags that an EC2 instance shows in its metadata. Their keys become parts of a URL
//! there, so EC2 takes fewer characters in them.

use rollout_wire::{Document, FieldPath, Segment, Value};

use super::{
    aws_kinds::{self, TAGS},
    kind::{Kind, LabelMap, under_for_provider},
};
use crate::input::Cloud;

/// Whether a map's tags appear in an instance's metadata.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exposure {
    No,
    /// They do if the resource uses a certain one of the XR's launch templates. The tags that the
    /// layers add are corrected to be safe, and the resource's own are not.
    Perhaps,
    Yes,
}

/// What the `instanceMetadataTags` of an Instance or a `LaunchTemplate` says, if it is set.
pub fn is_enabled(body: &Document) -> Option<bool> {
    ["forProvider", "initProvider"].into_iter().find_map(|part| {
        let options = match body.at(&["spec", part, "metadataOptions"])? {
            Value::List(wrapper) => wrapper.maps().next()?,
            other => other.as_map()?.clone(),
        };
        Some(options.text(&["instanceMetadataTags"])? == "enabled")
    })
}

/// `by_template` says that one of the XR's launch templates enables it. A `SpotInstanceRequest` has
/// the setting too, but its tags stay on the request.
pub fn exposure(
    kind: &Kind,
    map: &LabelMap,
    body: &Document,
    by_template: bool,
    reaches_children: bool,
) -> Exposure {
    let has = |field| body.at(&["spec", "forProvider", field]).is_some_and(|it| !it.is_null());
    let may_inherit = || by_template && (has("launchTemplate") || has("mixedInstancesPolicy"));
    if kind.is(Cloud::Aws, "ec2", "Instance") && map.is_at(&TAGS) {
        return match is_enabled(body) {
            Some(true) => Exposure::Yes,
            None if may_inherit() => Exposure::Perhaps,
            _ => Exposure::No,
        };
    }
    let propagates = reaches_children && aws_kinds::tag_list(kind, map).is_some();
    if propagates && may_inherit() { Exposure::Perhaps } else { Exposure::No }
}

/// Each item of a `LaunchTemplate`'s `tagSpecifications` on its own, where they differ in exposure.
pub fn by_item(kind: &Kind, map: &LabelMap, body: &Document) -> Option<Vec<(FieldPath, Exposure)>> {
    let applies = kind.is(Cloud::Aws, "ec2", "LaunchTemplate")
        && map.path == under_for_provider("tagSpecifications[*].tags")
        && is_enabled(body) == Some(true);
    if !applies {
        return None;
    }
    let items = body.list(&["spec", "forProvider", "tagSpecifications"]).items().ok()?;
    let place = |(at, item): (usize, &Value)| {
        let index =
            |it: &Segment| if *it == Segment::Wildcard { Segment::Index(at) } else { it.clone() };
        let path: Vec<_> = map.path.segments().iter().map(index).collect();
        let is_instance = item.as_map().is_some_and(|it| it.str(&["resourceType"]) == "instance");
        (path.into(), if is_instance { Exposure::Yes } else { Exposure::No })
    };
    Some(items.iter().enumerate().map(place).collect())
}
