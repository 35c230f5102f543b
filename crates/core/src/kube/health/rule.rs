//! What makes a kind ready or failed, and how that is read from an object.

use rollout_wire::{Document, Value};

use super::{
    UNSEEN, Verdict,
    conditions::is_stale,
    require,
    sign::{Path, Sign, Test},
};

/// A sign, and words that complete "which …": for a need if it is missing, for a failure if it shows.
pub type Clause = (Sign, &'static str);

/// One that says nothing but its kinds makes them ready once they exist.
#[derive(Clone, Copy)]
pub struct Rule {
    pub kinds: &'static [&'static str],
    /// All must show for it to be ready.
    pub needs: &'static [Clause],
    /// Any of them is a failure.
    pub failures: &'static [Clause],
    /// What it needs that no sign can say.
    test: Option<Test>,
    /// An object that shows this gets no status, and is ready once it exists.
    pub(super) exemption: Option<Sign>,
    /// Fields of the status that tell one failure from the next, where the failure is a bare value.
    attempt: &'static [Path],
    /// `status.observedGeneration` stays behind while the present spec fails.
    stamps_only_success: bool,
    /// The rule only adds failures, and `Ready=True` decides the rest.
    has_default_readiness: bool,
}

pub struct Failure {
    why: &'static str,
    /// It changes only when the failure is reported anew.
    pub report: Value,
    /// It stands even if `status.observedGeneration` is behind.
    pub overrides_status: bool,
}

pub const fn kinds(kinds: &'static [&'static str]) -> Rule {
    Rule {
        kinds,
        needs: &[],
        failures: &[],
        test: None,
        exemption: None,
        attempt: &[],
        stamps_only_success: false,
        has_default_readiness: false,
    }
}

impl Rule {
    pub(super) const fn need(self, needs: &'static [Clause]) -> Self {
        Self { needs, ..self }
    }

    pub(super) const fn fail_on(self, failures: &'static [Clause]) -> Self {
        Self { failures, ..self }
    }

    pub(super) const fn pass(self, test: Test) -> Self {
        Self { test: Some(test), ..self }
    }

    pub(super) const fn unless(self, exemption: Sign) -> Self {
        Self { exemption: Some(exemption), ..self }
    }

    pub(super) const fn name_attempts_by(self, attempt: &'static [Path]) -> Self {
        Self { attempt, ..self }
    }

    pub(super) const fn stamp_only_success(self) -> Self {
        Self { stamps_only_success: true, ..self }
    }

    pub(super) const fn keep_default_readiness(self) -> Self {
        Self { has_default_readiness: true, ..self }
    }

    pub(super) fn judge(&self, live: &Document) -> Option<Verdict> {
        (!self.has_default_readiness).then(|| {
            self.test.map_or(Ok(()), |test| test(live))?;
            if self.needs.is_empty() && self.failures.is_empty() {
                return Ok(());
            }
            self.judge_signs(live, &live.map(&["status"]).unwrap_or_default())
        })
    }

    fn judge_signs(&self, live: &Document, status: &Document) -> Verdict {
        let generation = live.generation();
        let is_behind = is_stale(status, generation);
        let mut failures = self.find_failures(live, status, generation);
        if let Some(failure) = failures.find(|it| it.overrides_status || !is_behind) {
            return Err(failure.why);
        }
        for (sign, otherwise) in self.needs {
            if sign.find(live, status, generation).is_none() {
                return Err(if sign.find(live, status, 0.0).is_some() {
                    UNSEEN
                } else {
                    otherwise
                });
            }
        }
        require(!is_behind, UNSEEN)
    }

    /// The failures that it shows, but for those that name an older generation.
    pub fn find_failures(
        &self,
        live: &Document,
        status: &Document,
        generation: f64,
    ) -> impl Iterator<Item = Failure> {
        self.failures.iter().filter_map(move |(sign, why)| {
            let found = sign.find(live, status, generation)?;
            let is_stamped = found.as_map().and_then(Document::observed_generation).is_some();
            let report = match found {
                // A message may be reworded at each retry.
                Value::Map(condition) if is_stamped => {
                    let fields = ["type", "reason", "observedGeneration", "lastTransitionTime"];
                    Document::of_present(fields.map(|it| (it, condition.get(it)))).into()
                }
                Value::Map(_) => found,
                value => {
                    let attempt = self.attempt.iter().filter_map(|path| status.at(path));
                    attempt.chain([value]).collect::<Vec<_>>().into()
                }
            };
            Some(Failure { why, report, overrides_status: is_stamped || self.stamps_only_success })
        })
    }
}
