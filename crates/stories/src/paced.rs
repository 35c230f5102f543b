//! Paced groups of Upjet's resources, for the tests of updates.

use rollout_core::kube::names;
use rollout_simulate::Act;
use serde_json::json;

use crate::harness::{Case, World, join};

pub const VM: &str = "{apiVersion: compute.gcp.m.upbound.io/v1beta1, kind: Instance,
    spec: {forProvider: {image: '${xr.spec.image}'}}}";

/// A group's entry, with these settings.
pub fn group(name: &str, replicas: impl std::fmt::Display, settings: &str) -> String {
    format!("{{name: {name}, replicas: {replicas}, template: {VM}, {settings}}}")
}

/// At rest, at the image `v1`.
pub fn settled(input: &str) -> World {
    let mut world =
        World::new(&format!("{{statusField: rollout, {input}}}"), "{image: v1, replicas: 4}");
    world.roll();
    assert_eq!(world.sequenced(), "Released: nothing waits");
    world
}

/// The group `web`, of `xr.spec.replicas` members, which is 4.
pub fn web(settings: &str) -> World {
    settled(&format!("groups: [{}]", group("web", "'${xr.spec.replicas}'", settings)))
}

impl World {
    /// Sets the image, and returns what the next reconcile starts.
    pub fn release(&mut self, image: &str) -> String {
        self.set_spec("image", image);
        self.started()
    }

    /// The TTL of a call that comes so many seconds from now.
    pub fn ttl_after(&self, seconds: i64) -> i64 {
        let xr = self.cluster.xr.to_json().unwrap();
        let case = Case(json!({"input": self.input, "observed": {"composite": {"resource": xr}}}));
        let case = self.cluster.keys().fold(case, |case, key| case.live(key, self.get(key)));
        case.run_at(self.cluster.now + seconds, 0).ttl()
    }

    /// The controller of each of these acts. Returns what the next reconcile starts.
    pub fn after(&mut self, act: Act, keys: &str) -> String {
        for key in keys.split_whitespace() {
            self.cluster.act(key, act);
        }
        self.started()
    }

    /// Lets every operation succeed until none starts, and returns each batch.
    pub fn roll(&mut self) -> Vec<String> {
        let mut batches = Vec::new();
        loop {
            let keys = self.keys();
            let started = self.after(Act::Finish, &keys);
            if started.is_empty() {
                return batches;
            }
            batches.push(started);
            assert!(batches.len() < 100, "it never settles");
        }
    }

    pub fn sequenced(&self) -> String {
        self.condition("Sequenced")
    }

    pub fn annotate(&mut self, name: &str, value: &str) {
        self.cluster.xr.set(&["metadata", "annotations", name], value.to_owned()).unwrap();
    }

    /// The tokens of the command that the condition gives.
    pub fn token(&self) -> String {
        let message = self.sequenced();
        let (_, rest) = message.split_once(&format!("{}=", names::APPROVE)).expect(&message);
        rest.split(' ').next().unwrap().to_owned()
    }

    pub fn approve(&mut self) -> String {
        self.annotate(names::APPROVE, &self.token());
        self.started()
    }

    pub fn wait(&mut self, seconds: i64) -> String {
        self.cluster.now += seconds;
        self.started()
    }
}

impl World {
    /// Reconciles a few times while no controller acts, and returns the keys that were collected.
    pub fn removed(&mut self) -> String {
        let rounds = (0..4).map(|_| self.reconcile()).inspect(|it| assert!(!it.is_aborted()));
        join(&rounds.flat_map(|round| round.deleted).collect::<Vec<_>>())
    }

    /// Lets each wave of removals finish, and returns them.
    pub fn removal_waves(&mut self) -> Vec<String> {
        let mut waves = Vec::new();
        loop {
            let wave = self.removed();
            let has_finished =
                self.cluster.run_usage_controller() | self.cluster.finish_deletions();
            if wave.is_empty() && !has_finished {
                return waves;
            }
            waves.extend((!wave.is_empty()).then_some(wave));
        }
    }
}
