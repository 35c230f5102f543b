//! Puts together the XRs whose plans read the same, but for their own names.

use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, MatchKind};
use rollout_base::fault::some_of;
use rollout_wire::short_hash;

use super::{
    Shown,
    lines::{Mark, Report, Section},
};
use crate::{Failure, plan::Plan, words::counted};

const NAMES_SHOWN: usize = 20;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Likeness {
    sort: Sort,
    /// Of all that the report says.
    digest: String,
}

/// What most needs a reader comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sort {
    Failed,
    Incomplete,
    Changed,
    Unchanged,
}

pub struct Group<'s> {
    pub first: &'s Shown,
    others: Vec<&'s str>,
}

impl Likeness {
    pub fn of(plan: &Plan, report: &Report) -> Result<Self, Failure> {
        let sort = match () {
            () if plan.fatal.is_some() => Sort::Failed,
            () if plan.incomplete => Sort::Incomplete,
            () if plan.changes.is_empty() && plan.lost_outputs.is_empty() => Sort::Unchanged,
            () => Sort::Changed,
        };
        let of_objects = plan.changes.iter().map(|change| &*change.name);
        let names =
            plan.xr_names.iter().map(|it| &**it).chain(of_objects).filter(|it| !it.is_empty());
        let names = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(names);
        let names = names.map_err(Failure::failed)?;
        let mut parts = vec![report.headline.clone()];
        for section in report.sections() {
            let lines = section.lines.iter();
            parts.push(section.title.clone());
            parts.extend(lines.map(|it| format!("{}{}", it.mark as u8, without(&names, &it.text))));
        }
        // Two XRs may give the same names to different keys.
        parts.extend(plan.changes.iter().map(|change| change.key.clone()));
        let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
        Ok(Self { sort, digest: short_hash(&parts, 32) })
    }
}

/// The text with a blank for each name that stands as a word.
fn without(names: &AhoCorasick, text: &str) -> String {
    let is_in_word = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
    let mut blanked = String::new();
    names.replace_all_with(text, &mut blanked, |found, name, out| {
        let (before, after) = (&text.as_bytes()[..found.start()], &text.as_bytes()[found.end()..]);
        out.push_str(if is_in_word(before.last()) || is_in_word(after.first()) {
            name
        } else {
            "\n"
        });
        true
    });
    blanked
}

/// Within a sort, the larger groups come first.
pub fn of(shown: &[Shown]) -> Vec<Group<'_>> {
    let (mut groups, mut positions) = (Vec::<Group>::new(), BTreeMap::new());
    for plan in shown {
        let at = *positions.entry(&plan.likeness).or_insert(groups.len());
        match groups.get_mut(at) {
            Some(group) => group.others.push(&plan.report.xr),
            None => groups.push(Group { first: plan, others: Vec::new() }),
        }
    }
    groups.sort_by_key(|group| (group.first.likeness.sort, std::cmp::Reverse(group.others.len())));
    groups
}

/// Such as "200 XRs: 20 with changes, 180 unchanged". It holds nothing that a user wrote.
pub fn headline(groups: &[Group]) -> String {
    let size = |group: &Group| 1 + group.others.len();
    let sorts =
        groups.chunk_by(|a, b| a.first.likeness.sort == b.first.likeness.sort).map(|alike| {
            let (count, sort) =
                (alike.iter().map(size).sum::<usize>(), alike[0].first.likeness.sort);
            match sort {
                Sort::Failed => format!("{count} failed"),
                Sort::Incomplete => format!("{count} incomplete"),
                Sort::Changed if alike.len() > 1 => {
                    format!("{count} with changes, in {} ways", alike.len())
                }
                Sort::Changed => format!("{count} with changes"),
                Sort::Unchanged => format!("{count} unchanged"),
            }
        });
    let total = counted(groups.iter().map(size).sum(), "XR");
    format!("{total}: {}", sorts.collect::<Vec<_>>().join("; "))
}

impl Group<'_> {
    pub fn title(&self) -> String {
        match self.others.len() {
            0 => self.first.report.xr.clone(),
            others => format!("{} and {others} like it", self.first.report.xr),
        }
    }

    pub fn others(&self) -> Section {
        let names = (!self.others.is_empty()).then(|| some_of(&self.others, NAMES_SHOWN));
        Section::new("The same for", Mark::None, names)
    }
}
