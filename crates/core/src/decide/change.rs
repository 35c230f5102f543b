//! Tells a group's present change from the ones before it, by its members' records.
//!
//! Nothing is written when a change begins or ends. Each member that a change admits notes the
//! change's number and its scope, and that is compared with what is outdated now.

use rollout_wire::short_hash;

use crate::{
    assess::{Health, NamedChange, Standing, Tracked},
    kube::record::{Admission, Scope},
};

/// A member, as this module needs it.
#[derive(Clone, Copy)]
pub struct Recorded<'a> {
    pub key: &'a str,
    pub tracked: &'a Tracked,
    pub admission: Option<&'a Admission>,
    /// Its revision has yet to pass a soak or an approval, whichever change brought it.
    pub is_on_trial: bool,
}

impl Recorded<'_> {
    pub fn is_outdated(&self) -> bool {
        self.tracked.standing == Standing::Outdated
    }

    /// Whether that change has sent it an update.
    pub fn was_updated_by(&self, change: u32) -> bool {
        self.admission.is_some_and(|it| it.change == change && it.scope.is_some())
    }

    /// The stage that admitted it. A repair has none.
    pub fn stage(&self) -> Option<usize> {
        self.admission?.stage
    }

    pub fn was_created(&self) -> bool {
        self.admission.is_some_and(|it| it.scope.is_none())
    }

    pub fn has_passed(&self) -> bool {
        self.tracked.progress.is_some_and(|progress| progress.passed)
    }

    /// The revision that the present change gives it.
    fn target(&self) -> &str {
        self.tracked
            .wanted_revision
            .as_ref()
            .or(self.tracked.live_revision.as_ref())
            .map_or("", |it| it)
    }

    /// Its three bits of a Bloom filter.
    fn bits(&self) -> u128 {
        let hash = u32::from_str_radix(&short_hash(&[self.key, self.target()], 6), 16).unwrap_or(0);
        [0, 8, 16].into_iter().fold(0, |bits, shift| bits | 1 << ((hash >> shift) % u128::BITS))
    }
}

#[derive(Default)]
pub struct GroupChange {
    pub number: u32,
    /// The first change since the group last finished.
    since: u32,
    /// How many live members it touches.
    pub size: usize,
    digest: String,
    /// The digest is given, and so stays the same while members come and go.
    is_named: bool,
    is_finished: bool,
    /// Every member that it touches, and that has a base, returns to that.
    is_rollback: bool,
}

impl GroupChange {
    /// A change may finish with as many as `tolerated` failures.
    pub fn of(members: &[Recorded], tolerated: usize, named: Option<&NamedChange>) -> Self {
        let updates =
            members.iter().filter_map(|member| member.admission).filter(|it| it.scope.is_some());
        let latest = updates.max_by_key(|admission| admission.change);
        let (number, since) = latest.map_or((0, 0), |latest| (latest.change, latest.since));
        let mut change = Self {
            number,
            since,
            digest: named.map(|it| it.name.to_string()).unwrap_or_default(),
            is_named: named.is_some(),
            ..Self::default()
        };
        change.is_finished = number == 0 || change.has_finished(members, tolerated);
        let has_outdated = members.iter().any(Recorded::is_outdated);
        if !has_outdated && change.is_finished {
            return change;
        }
        if number > 0 {
            change.measure(members);
        }
        if has_outdated && (number == 0 || !change.goes_on(members)) {
            change.number = number.max(named.map_or(0, |it| it.last_number)).saturating_add(1);
            change.since = if change.is_finished { change.number } else { since };
            change.measure(members);
        }
        change.is_finished = false;
        let mut based = change
            .touched(members)
            .filter_map(|it| Some((change.base(it)?, it.target())))
            .peekable();
        let is_rollback = based.peek().is_some() && based.all(|(base, target)| base == target);
        drop(based);
        Self { is_rollback, ..change }
    }

    fn touched<'m, 'a>(
        &self,
        members: &'m [Recorded<'a>],
    ) -> impl Iterator<Item = &'m Recorded<'a>> + use<'m, 'a> {
        let number = self.number;
        members.iter().filter(move |member| member.is_outdated() || member.was_updated_by(number))
    }

    fn measure(&mut self, members: &[Recorded]) {
        let parts: Vec<&str> = self.touched(members).flat_map(|it| [it.key, it.target()]).collect();
        self.size = parts.len() / 2;
        if !self.is_named {
            self.digest = short_hash(&parts, 10);
        }
    }

    /// Whether the outdated members are those that this change had left. It may have lost some, to
    /// a scale-down or a deletion, and is still the same change.
    fn goes_on(&self, members: &[Recorded]) -> bool {
        let updated = || members.iter().filter(|member| member.was_updated_by(self.number));
        let scopes = || updated().filter_map(|member| member.admission?.scope.as_ref());
        let left =
            scopes().fold(0, |all, scope| all | u128::from_str_radix(&scope.left, 16).unwrap_or(0));
        let were_left =
            || members.iter().filter(|it| it.is_outdated()).all(|it| it.bits() & !left == 0);
        !updated().any(Recorded::is_outdated)
            && (scopes().any(|scope| scope.digest == self.digest)
                || !self.is_named && scopes().all(|scope| self.size < scope.size) && were_left())
    }

    /// The revision that the member had when its group last finished.
    fn base<'a>(&self, member: &Recorded<'a>) -> Option<&'a str> {
        match member.admission.filter(|admission| admission.change >= self.since) {
            Some(admission) => admission.base.as_deref(),
            None => member.tracked.live_revision.as_deref(),
        }
    }

    /// A member that was created meanwhile has no base, and goes back with the others.
    pub fn rolls_back(&self, member: &Recorded) -> bool {
        self.base(member).map_or(self.is_rollback, |base| base == member.target())
    }

    /// A hash that no other change has, also not the same one made again.
    pub fn fingerprint(&self, members: &[Recorded], salt: &[&str], digits: usize) -> String {
        let number = self.number.to_string();
        let bases = self
            .touched(members)
            .filter(|_| !self.is_named)
            .map(|member| self.base(member).unwrap_or_default());
        let parts: Vec<&str> =
            salt.iter().copied().chain([&*number, &self.digest]).chain(bases).collect();
        short_hash(&parts, digits)
    }

    /// The scope to note while these members are still to be updated.
    pub fn scope<'m, 'a: 'm>(&self, left: impl Iterator<Item = &'m Recorded<'a>>) -> Scope {
        let mut left = left.filter(|member| member.is_outdated());
        let mut bits = 0;
        while let Some(member) = left.next().filter(|_| bits != u128::MAX) {
            bits |= member.bits();
        }
        Scope { size: self.size, digest: self.digest.clone(), left: format!("{bits:x}") }
    }

    /// For a member that appears at the wanted revision unasked. `None` unless a change is under way.
    pub fn newcomer(&self) -> Option<Admission> {
        (!self.is_finished).then(|| Admission {
            change: self.number,
            since: self.since,
            ..Admission::default()
        })
    }

    pub fn admit(&self, member: &Recorded, scope: &Scope) -> Admission {
        let is_creation = member.tracked.standing == Standing::Missing;
        let base =
            if is_creation { self.is_finished.then(|| member.target()) } else { self.base(member) };
        Admission {
            change: self.number,
            since: self.since,
            base: base.map(str::to_owned),
            scope: (!is_creation).then(|| scope.clone()),
            ..Admission::default()
        }
    }

    fn has_finished(&self, members: &[Recorded], tolerated: usize) -> bool {
        let number = self.number;
        let updated = || members.iter().filter(|member| member.was_updated_by(number));
        let admissions = || updated().filter_map(|member| member.admission);
        // A named change gives all members one revision. One that has joined since has no record.
        let given = updated().find_map(|it| it.tracked.live_revision.as_ref());
        let given = given.filter(|_| self.is_named);
        // A scale-down may have taken the members that were updated last.
        let has_reached_all = admissions()
            .any(|it| it.scope.as_ref().is_some_and(|scope| scope.left == "0"))
            || members.iter().all(|member| {
                member.tracked.standing == Standing::Missing
                    || member.admission.is_some_and(|it| it.change >= number)
                    || given.is_some() && member.tracked.live_revision.as_ref() == given
            });
        // A member that was made after this change had finished is on trial for the next one.
        let keeps_it_open = |member: &Recorded| {
            member.is_on_trial && member.admission.is_some_and(|it| it.since <= number)
        };
        has_reached_all
            && !updated().any(|member| matches!(member.tracked.health, Health::InFlight { .. }))
            && updated().filter(|member| member.tracked.health == Health::Failed).count()
                <= tolerated
            && !members.iter().any(keeps_it_open)
    }
}
