//! Operations that stop halfway, overlap and read stale lists, while XRs come and go.

use std::collections::BTreeMap;

use fastrand::Rng;
use rollout_testkit::yaml;
use serde_json::{Value as Json, json};

use super::{
    cluster::{Cluster, LEDGER, patches},
    windows::FREEZABLE,
};

const SETTINGS: &str = "pacing: {maxConcurrent: 2, stages: [{count: 2, soak: 20s, approval: true}]}, \
                        errorBudget: {allowedCount: 0}";
const STAGE: usize = 2;

struct Story {
    rng: Rng,
    cluster: Cluster,
    /// What a lagging cache may still show. It never goes back past what a run has seen.
    cached: Cluster,
    /// Writes that an Operation has yet to apply.
    pending: Vec<Json>,
    /// Those that were there before the change.
    old: Vec<String>,
    pinned_by_hand: Vec<String>,
}

impl Story {
    fn new(seed: u64, revision: &str) -> Self {
        Self::with(SETTINGS, seed, revision)
    }

    fn with(settings: &str, seed: u64, revision: &str) -> Self {
        let mut cluster = Cluster::new(settings, 5);
        cluster.add_claim("c1");
        cluster.add_claim("c2");
        cluster.reconcile();
        cluster.roll();
        cluster.publish(revision);
        let (rng, old) = (Rng::with_seed(seed), cluster.xr_names());
        Self {
            rng,
            cached: cluster.clone(),
            cluster,
            pending: Vec::new(),
            old,
            pinned_by_hand: Vec::new(),
        }
    }

    fn step(&mut self) {
        self.cluster.now += 5;
        let waiting = self.cluster.on("v1");
        let waiting = self
            .rng
            .choice(waiting.split(' ').filter(|it| it.starts_with('x')).collect::<Vec<_>>());
        match (self.rng.u8(..20), waiting) {
            (0..6, _) => {
                self.cached.now = self.cluster.now;
                self.pending.extend(patches(&self.cached.call()));
            }
            (6..11, _) => {
                self.rng.shuffle(&mut self.pending);
                let applied = self.rng.usize(..=self.pending.len());
                for patch in self.pending.drain(..applied) {
                    self.cluster.apply(&patch);
                }
            }
            (11..15, _) => self.cached = self.cluster.clone(),
            (15..17, _) => self.cluster.reconcile(),
            (17, _) => {
                let name = format!("new{}", self.cluster.now);
                self.cluster.add_xr(&name);
                self.cluster.reconcile_xr(&name);
            }
            (18, Some(name)) if self.rng.u8(..3) == 0 => {
                self.cluster.delete("App", name);
                self.old.retain(|it| it != name);
                self.pinned_by_hand.retain(|it| it != name);
            }
            (19, Some(name)) if self.rng.u8(..3) == 0 => {
                let pin = yaml("{compositionRevisionRef: {name: v0}}");
                self.cluster.edit("App", name, &json!({"spec": {"crossplane": pin}}));
                self.pinned_by_hand.push(name.to_owned());
            }
            _ => {}
        }
    }

    fn moved_to(&self, revision: &str) -> usize {
        self.old.iter().filter(|name| self.cluster.revision_of(name) == revision).count()
    }

    /// Returns what went wrong before any approval.
    fn play(&mut self, revision: &str) -> Result<(), String> {
        let mut moved = 0;
        for _ in 0..80 {
            self.step();
            let now = self.moved_to(revision);
            if now < moved || now > STAGE {
                return Err(format!("{now} have moved, after {moved}"));
            }
            moved = now;
            if let Some(name) =
                self.pinned_by_hand.iter().find(|it| self.cluster.revision_of(it) != "v0")
            {
                return Err(format!("the pin of {name} was overwritten"));
            }
        }
        Ok(())
    }

    fn calm(&mut self) {
        self.cluster.roll();
        self.cluster.now += 60;
        self.cluster.roll();
    }

    fn unpinned(&self) -> Vec<String> {
        self.cluster
            .xr_names()
            .into_iter()
            .filter(|name| !self.pinned_by_hand.contains(name))
            .collect()
    }
}

#[test]
fn a_good_revision_keeps_to_its_stage_and_then_reaches_every_xr() {
    for seed in 0..25 {
        let mut story = Story::new(seed, "v2");
        assert_eq!(story.play("v2"), Ok(()), "seed {seed}");
        story.calm();
        assert_eq!(story.moved_to("v2"), STAGE, "seed {seed}");
        story.cluster.approve();
        story.calm();
        assert_eq!(story.cluster.on("v2"), story.unpinned().join(" "), "seed {seed}");
        assert!(story.cluster.state().starts_with("Released"), "seed {seed}");
    }
}

#[test]
fn a_bad_revision_keeps_to_its_stage_and_is_then_rolled_back_from_every_xr() {
    for seed in 0..25 {
        let mut story = Story::new(seed, "v2-bad");
        assert_eq!(story.play("v2-bad"), Ok(()), "seed {seed}");
        story.cluster.publish("v1");
        story.calm();
        assert_eq!(story.cluster.on("v1"), story.unpinned().join(" "), "seed {seed}");
    }
}

#[test]
fn a_bad_revision_spares_a_frozen_xr_and_goes_back_by_itself_for_good() {
    for seed in 0..12 {
        let settings = format!("{SETTINGS}, {FREEZABLE}, onFailure: Rollback");
        let mut story = Story::with(&settings, seed, "v2-bad");
        let frozen = story.rng.choice(["c1", "c2", "x1"]).unwrap();
        story.cluster.set_spec(frozen, "frozen", true);
        story.cached = story.cluster.clone();
        let mut tried = BTreeMap::new();
        for _ in 0..160 {
            story.step();
            for name in story.old.iter().filter(|it| !story.pinned_by_hand.contains(it)) {
                let is_on_it = story.cluster.revision_of(name) == "v2-bad";
                if is_on_it || tried.contains_key(name) {
                    let was_on_it = tried.insert(name.clone(), is_on_it);
                    assert!(
                        !is_on_it || was_on_it != Some(false),
                        "seed {seed}: {name} got it again"
                    );
                }
            }
            assert!(tried.len() <= STAGE && !tried.contains_key(frozen), "seed {seed}: {tried:?}");
        }
        story.calm();
        assert_eq!(story.moved_to("v2-bad"), 0, "seed {seed}");
        story.cluster.assert_state("RolledBack");
    }
}

#[test]
fn a_failed_canary_stays_the_canary_if_its_ledger_is_not_written_or_is_lost() {
    for is_written in [false, true] {
        let mut cluster = Cluster::enrolled(SETTINGS, 5);
        cluster.publish("v2-bad");
        for patch in patches(&cluster.call()).iter().filter(|it| is_written || it["kind"] == "App")
        {
            cluster.apply(patch);
        }
        cluster.reconcile();
        if is_written {
            cluster.delete(LEDGER.0, LEDGER.1);
        }
        cluster.roll();
        assert_eq!(cluster.on("v2-bad"), "x1 x2");
        cluster.assert_state("Paused");
    }
}
