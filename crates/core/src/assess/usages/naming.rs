//! The keys and names of Usages. They equal function-sequencer's wherever its own work, or a
//! migration would replace live Usages. They are a stored format (docs/formats.md).

use std::collections::{BTreeMap, HashMap, HashSet};

use rollout_wire::{Text, short_hash};

use super::{
    Pair,
    usage::{Ends, Usage},
};
use crate::{common::id::ResourceId, render::Roster};

const MAX_NAME_BYTES: usize = 63;
const HASH_DIGITS: usize = 6;
/// Keys that a pair tries: the plain one, and then those with a hash.
const KEY_ATTEMPTS: usize = 4;

/// The key and the name of each Usage. With `has_moves`, a live one may be under any key.
pub fn assign<'u>(
    roster: &Roster,
    usages: &'u [Usage],
    has_moves: bool,
) -> Vec<(Text, Text, &'u Usage)> {
    let by_ends = if has_moves { keys_by_ends(roster) } else { BTreeMap::new() };
    // Whatever is live keeps its key and its name, so those are settled first.
    let mut keys = HashSet::with_capacity(usages.len());
    let mut names = Names(HashMap::with_capacity(usages.len()));
    let (mut assigned, mut new) = (Vec::with_capacity(usages.len()), Vec::new());
    for usage in usages {
        let own_keys = (0..KEY_ATTEMPTS).map(|attempt| key(roster, usage.pair, attempt));
        let existing = own_keys.chain(by_ends.get(&usage.pair).cloned()).find_map(|key| {
            let resource = &roster[roster.find(&key)?];
            let object = resource.live.or(resource.wanted_body())?;
            let is_ours = resource.is_own_usage || !resource.is_wanted();
            let name = usage.name_if_same(object).filter(|_| is_ours)?;
            keys.insert(key.clone()).then_some((key, name))
        });
        match existing {
            Some((key, name)) => assigned.push((key, names.keep(usage, name), usage)),
            None => new.push(usage),
        }
    }
    for usage in new {
        let is_free = |key: &Text| {
            let resource = roster.find(key).map(|at| &roster[at]);
            !keys.contains(key)
                && resource.is_none_or(|resource| {
                    !resource.is_wanted()
                        && resource.live.is_none_or(|live| usage.can_replace(live))
                })
        };
        // Each taken key belongs to a resource or a Usage, so this ends.
        let key = (0..usize::MAX)
            .map(|attempt| key(roster, usage.pair, attempt))
            .find(is_free)
            .unwrap_or_default();
        keys.insert(key.clone());
        assigned.push((key, names.fresh(usage), usage));
    }
    assigned
}

fn keys_by_ends(roster: &Roster) -> BTreeMap<Pair, Text> {
    let ends = Ends::of_roster(roster);
    let end = |usage, field| ends.find(usage, field).map(ResourceId);
    let usages = roster.resources.iter().filter(|it| it.is_own_usage);
    usages
        .filter_map(|it| Some(((end(it.live?, "by")?, end(it.live?, "of")?), it.key.clone())))
        .collect()
}

fn key(roster: &Roster, (by, of): Pair, attempt: usize) -> Text {
    let (by, of) = (&roster[by].key, &roster[of].key);
    if attempt == 0 {
        return [by, "-", of, "-usage"].concat().into();
    }
    format!("{by}-{of}-{}-usage", short_hash(&[by, of, &attempt.to_string()], HASH_DIGITS)).into()
}

/// The pairs that could have this key.
pub fn pairs_of_key<'r>(roster: &'r Roster, usage_key: &'r str) -> impl Iterator<Item = Pair> + 'r {
    let plain = usage_key.strip_suffix("-usage");
    let hashed = plain.and_then(|plain| plain.rsplit_once('-')).map(|(joined, _)| joined);
    let splits = plain.into_iter().chain(hashed).flat_map(|joined| {
        joined.match_indices('-').map(move |(at, _)| (&joined[..at], &joined[at + 1..]))
    });
    splits.filter_map(|(by, of)| roster.find(by).zip(roster.find(of))).filter(move |pair| {
        (0..KEY_ATTEMPTS).any(|attempt| key(roster, *pair, attempt) == usage_key)
    })
}

/// The Usage that has each name, by namespace.
struct Names<'u>(HashMap<(Text, &'u str), &'u Usage>);

impl<'u> Names<'u> {
    fn keep(&mut self, usage: &'u Usage, name: Text) -> Text {
        if name.ends_with("-dependency") && self.claim(usage, &name) {
            name
        } else {
            self.fresh(usage)
        }
    }

    fn fresh(&mut self, usage: &'u Usage) -> Text {
        let Usage { by, of, .. } = usage;
        let stem =
            format!("{}-{}-{}-{}", by.kind.kind, by.name, of.kind.kind, of.name).to_lowercase();
        let mut hash = short_hash(&[&stem], HASH_DIGITS);
        for attempt in 1_usize.. {
            let name = valid_name(&stem, &hash);
            if self.claim(usage, &name) {
                return name;
            }
            let ends = [&*by.kind.group, &of.kind.group, &by.namespace, &of.namespace];
            hash = short_hash(&[&stem, &ends.join("/"), &attempt.to_string()], HASH_DIGITS);
        }
        Text::new()
    }

    /// Two Usages may share a name only if they join the same two objects.
    fn claim(&mut self, usage: &'u Usage, name: &Text) -> bool {
        let holder = *self.0.entry((name.clone(), &usage.namespace)).or_insert(usage);
        let ends = |usage: &'u Usage| {
            [&usage.by, &usage.of].map(|end| (&end.kind, &end.namespace, &end.name))
        };
        holder.pair == usage.pair || ends(holder) == ends(usage)
    }
}

fn valid_name(stem: &str, hash: &str) -> Text {
    let name = joined(stem, hash);
    let is_label = |label: &str| {
        let is_edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        label.starts_with(is_edge)
            && label.ends_with(is_edge)
            && label.chars().all(|c| is_edge(c) || c == '-')
    };
    if name.split('.').all(is_label) {
        return name.into();
    }
    let corrected = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let corrected = corrected.trim_start_matches('-');
    joined(if corrected.is_empty() { "usage" } else { corrected }, hash).into()
}

fn joined(stem: &str, hash: &str) -> String {
    let tail = format!("{hash}-dependency");
    let room = MAX_NAME_BYTES - tail.len() - 1;
    if stem.len() <= room {
        return format!("{stem}-{tail}");
    }
    let start = &stem[..stem.floor_char_boundary(room)];
    format!("{start}{}{tail}", if start.ends_with('-') { "" } else { "-" })
}
