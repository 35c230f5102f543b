//! What the XR tells a person to do.

use rollout_core::kube::names;
use rollout_simulate::Cluster;
use rollout_wire::Document;

use super::spelling;

/// An offer to lose data.
pub struct Offer {
    pub token: String,
    /// Of the part that says what would be lost. The keys are among them.
    pub words: Vec<String>,
    /// The message counts further keys, and doesn't name them.
    pub has_more: bool,
}

fn messages(xr: &Document) -> Vec<String> {
    xr.conditions().map(|it| it.field("message").to_owned()).collect()
}

fn tokens_in(message: &str) -> impl Iterator<Item = String> {
    let words = message.split(' ');
    let lists = words.filter_map(|word| word.strip_prefix(names::APPROVE)?.strip_prefix('='));
    lists.flat_map(|list| list.split(',')).map(str::to_owned)
}

/// The tokens in the commands that the XR's conditions give, but for an emergency's.
pub fn asked_tokens(xr: &Document) -> Vec<String> {
    let messages = messages(xr);
    messages.iter().flat_map(|it| tokens_in(it)).filter(|token| !token.contains("-all-")).collect()
}

pub fn offers(xr: &Document) -> Vec<Offer> {
    let offer = |text: &str| {
        let (harms, command) = text.split_once(';').unwrap();
        Offer {
            token: tokens_in(command).next().unwrap(),
            words: harms.split([' ', ',']).map(spelling::plain).collect(),
            has_more: harms.contains(" more "),
        }
    };
    messages(xr).iter().flat_map(|it| it.split("data would be lost: ").skip(1)).map(offer).collect()
}

/// The keys that the XR's commands, or a Fatal result of `preventRemoval`, say to annotate with
/// `allow-deletion`. Resources are named after their keys.
pub fn asked_deletions(xr: &Document, fatal: Option<&str>) -> Vec<String> {
    let messages = messages(xr);
    let commands = messages.iter().flat_map(|it| it.split("kubectl annotate ").skip(1));
    let commands = commands.filter_map(|it| Some(it.split_once("--overwrite")?.0));
    let named = commands.filter(|it| it.contains(names::ALLOW_DELETION));
    let refused = fatal.and_then(|it| it.split_once(" would be deleted or replaced"));
    let quoted = refused.into_iter().flat_map(|(keys, _)| keys.split('"').skip(1).step_by(2));
    named.filter_map(|it| it.split(' ').nth(1)).chain(quoted).map(str::to_owned).collect()
}

pub fn allow_deletion(cluster: &mut Cluster, key: &str) {
    let path = ["metadata", "annotations", names::ALLOW_DELETION];
    cluster.update_as(
        "kubectl",
        &spelling::live(cluster, &spelling::plain(key)),
        &path,
        &"true".into(),
    );
}
