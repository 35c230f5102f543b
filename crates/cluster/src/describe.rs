//! Rollouts for people. All text from the cluster is made printable, and kept to one line.

use comfy_table::{Table, presets::NOTHING};
use rollout_core::kube::{
    ledger::RolloutState,
    offer::{Offer, Purpose},
};
use rollout_plan::{Failure, printable, printable_json};

use crate::{Rollout, rollout::Group};

const NONE: &str = "-";

fn line(text: &str) -> String {
    printable(&text.replace('\n', "\\n"))
}

fn laid_out<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table
        .load_preset(NOTHING)
        .set_header(header)
        .add_rows(rows.map(|row| row.map(|cell| line(&cell))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt() + "\n"
}

pub fn json(value: &impl serde::Serialize) -> Result<String, Failure> {
    Ok(printable_json(&serde_json::to_string_pretty(value).map_err(Failure::failed)?) + "\n")
}

pub fn table(rollouts: &[Rollout]) -> String {
    let row = |rollout: &Rollout| {
        let sum = |count: fn(&Group) -> usize| rollout.groups.iter().map(count).sum::<usize>();
        let count = |text: String| if rollout.groups.is_empty() { NONE.to_owned() } else { text };
        let stages =
            rollout.groups.iter().filter_map(|it| Some(format!("{} {}", it.name, it.stage?)));
        let stages = Some(stages.collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty());
        [
            rollout.namespace.as_deref().unwrap_or(NONE).to_owned(),
            rollout.title(),
            state(rollout).to_owned(),
            stages.unwrap_or(NONE.to_owned()),
            count(format!("{}/{}", sum(|it| it.updated), sum(|it| it.total))),
            count(sum(|it| it.in_flight).to_string()),
            count(sum(|it| it.failed).to_string()),
            awaited(rollout),
        ]
    };
    let header =
        ["NAMESPACE", "NAME", "STATE", "STAGE", "UPDATED", "IN FLIGHT", "FAILED", "WAITS FOR"];
    laid_out(header, rollouts.iter().map(row))
}

/// Its row, its members, the function's own report, and each token.
pub fn details(rollout: &Rollout) -> String {
    let members = rollout.groups.iter().flat_map(|group| {
        group.members.iter().map(|member| {
            let [base, target] =
                [&member.base, &member.target].map(|it| it.as_deref().unwrap_or(NONE));
            [&*group.name, &member.key, &format!("{:?}", member.state), base, target]
                .map(str::to_owned)
        })
    });
    let mut blocks = vec![table(std::slice::from_ref(rollout))];
    blocks.extend(
        (!rollout.groups.is_empty())
            .then(|| laid_out(["GROUP", "MEMBER", "STATE", "BASE", "TARGET"], members)),
    );
    let offers = rollout.offers.iter().map(|it| [it.token.clone(), offer(it)]);
    blocks.extend((!rollout.offers.is_empty()).then(|| laid_out(["TOKEN", "WOULD"], offers)));
    blocks.extend(rollout.message.iter().map(|message| line(message.trim_end()) + "\n"));
    blocks.join("\n")
}

pub(crate) fn state(rollout: &Rollout) -> &'static str {
    match rollout.state {
        _ if rollout.synced == Some(false) => "NotSynced",
        Some(state) => state.into(),
        None => NONE,
    }
}

fn awaited(rollout: &Rollout) -> String {
    let checks: Vec<&str> =
        rollout.groups.iter().flat_map(|it| &it.running_checks).map(|it| &**it).collect();
    match (rollout.defect, rollout.offers.iter().find(|it| it.is_awaited()), rollout.state) {
        (Some(defect), ..) => format!("a repair: {defect}"),
        (_, Some(first), _) if first.purpose == Purpose::SkipWindows => {
            format!("a window, for {}", keys(first))
        }
        (_, Some(first), _) => format!("a token to {}", offer(first)),
        (_, _, Some(RolloutState::Soaking)) if !checks.is_empty() => {
            format!("check {}", checks.join(", "))
        }
        (_, _, Some(RolloutState::Soaking)) => "a soak".to_owned(),
        (_, _, Some(RolloutState::Suspended)) => "resume".to_owned(),
        (_, _, Some(RolloutState::Waiting)) => "its resources".to_owned(),
        (_, _, Some(RolloutState::Released) | None) if rollout.failing => {
            "its failing resources".to_owned()
        }
        (_, _, Some(RolloutState::Released) | None) => NONE.to_owned(),
        (
            _,
            _,
            Some(RolloutState::AwaitingApproval | RolloutState::RolledBack | RolloutState::Paused),
        ) => "an edit".to_owned(),
    }
}

/// What the tokens will do, after the function's own account of all that waits.
pub fn prospect(rollout: &Rollout, chosen: &[&Offer]) -> String {
    let title = rollout.title();
    let report = rollout.message.iter().map(|it| format!("{title} reports: {}", it.trim_end()));
    let effects = chosen.iter().map(|it| format!("{title}: this will {}", offer(it)));
    let rest = "All that waits behind that goes on too.".to_owned();
    report.chain(effects).chain([rest]).map(|it| line(&it) + "\n").collect()
}

/// What giving the token would do.
pub fn offer(offer: &Offer) -> String {
    let (keys, group) = (keys(offer), offer.group.as_deref().unwrap_or_default());
    line(&match offer.purpose {
        Purpose::LoseData => format!("LOSE THE DATA of {keys}"),
        Purpose::AcceptFailures => format!("go on although {keys} is not healthy"),
        Purpose::AcceptChecks => format!("go on although check {keys} has failed"),
        Purpose::ApproveStage => format!("approve the stage of {keys}"),
        Purpose::SkipWindows => format!("change {keys} outside the windows"),
        Purpose::RetryChecks => format!("start these checks again: {keys}"),
        Purpose::RetryRevision => "try the revision again".to_owned(),
        Purpose::SkipGates => format!("skip all gates of {group}"),
    })
}

fn keys(offer: &Offer) -> String {
    match offer.count.saturating_sub(offer.keys.len()) {
        0 => offer.keys.join(", "),
        more => format!("{} and {more} more", offer.keys.join(", ")),
    }
}
