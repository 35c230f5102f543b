//! The resources of an XR that have a say in another one's tags.

use rollout_wire::Document;

use super::instance_metadata;
use crate::{
    input::{Cloud, ProviderGroup},
    render::Roster,
};

#[derive(Default)]
pub struct Neighbours {
    /// A `LaunchTemplate` shows its instances' tags in their metadata.
    pub has_exposing_template: bool,
    pub group_tags: Vec<Document>,
}

impl Neighbours {
    pub fn of(roster: &Roster) -> Self {
        let mut found = Self::default();
        for (_, resource) in roster.iter() {
            let Some(body) = resource.wanted_body() else { continue };
            let (group, kind) = body.group_and_kind();
            let group = ProviderGroup::parse(group).filter(|it| it.cloud == Cloud::Aws);
            match (group.and_then(|it| it.service), kind) {
                (Some("ec2"), "LaunchTemplate") => {
                    found.has_exposing_template |=
                        instance_metadata::is_enabled(body) == Some(true);
                }
                (Some("autoscaling"), "GroupTag") => found.group_tags.push(body.clone()),
                _ => {}
            }
        }
        found
    }
}
