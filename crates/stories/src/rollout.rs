//! The rules of a rollout, with a file for each, and the ledger that they rest on.

mod cap;
mod change;
mod checks;
mod creations;
mod evidence;
mod failure;
mod ledger;
mod providers;
mod records;
mod soaks;
mod stages;
mod suspension;
mod tokens;
mod upgrade;
mod windows;

use rollout_simulate::Act;

use crate::{
    harness::World,
    paced::{VM, group, settled, web},
};

const NONE: [&str; 0] = [];
const GATE: &str = "{count: 1, soak: 10m, approval: true}";
const ONE_AT_A_TIME: &str = "pacing: {maxConcurrent: 1}";
const READY: &str = "{type: Ready, status: 'True'}";
const STRICT: &str = "pacing: {maxConcurrent: 1}, errorBudget: {}";
const FAILED: &str =
    "[{type: Ready, status: 'False'}, {type: Synced, status: 'False', reason: ReconcileError}]";
const PAUSED: &str =
    "[{type: Ready, status: 'True'}, {type: Synced, status: 'False', reason: ReconcilePaused}]";
const DB_AND_APP: &str =
    "groups: [{name: all, members: [db, app, other], pacing: {maxConcurrent: 1}}]";

fn staged(stages: &str) -> World {
    web(&format!("pacing: {{stages: {stages}}}"))
}

/// `web-1` has the image `v2`, and the others wait for an approval.
fn awaiting() -> World {
    let mut world = staged("[{count: 1, approval: true}]");
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["web-1"]);
    world
}

/// A canary group of one member, before `prod-1`. The canary has just settled at `v2`.
fn last_gate(stage: &str) -> World {
    let (canary, prod) = (
        group("canary", 1, &format!("pacing: {{stages: [{stage}]}}")),
        group("prod", 1, "pacing: {}"),
    );
    let mut world = settled(&format!(
        "groups: [{canary}, {prod}], rules: [{{sequence: [group/canary, group/prod]}}]"
    ));
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["canary-1"]);
    world
}

/// A settled group, all at image `v1`.
fn plain(replicas: usize, settings: &str) -> World {
    let input = format!(
        "{{statusField: rollout, groups: [{{name: web, replicas: '${{xr.spec.replicas}}', {settings},
           template: {{apiVersion: x/v1, kind: Vm, spec: {{image: '${{xr.spec.image}}'}}}}}}]}}"
    );
    let mut world = World::new(&input, &format!("{{replicas: {replicas}, image: v1}}"));
    world.converge();
    world
}

fn db_and_app(rules: &str) -> World {
    let resources = ["db", "app", "other"].map(|name| format!("{{name: {name}, resource: {VM}}}"));
    settled(&format!("resources: [{}], {DB_AND_APP}, rules: {rules}", resources.join(", ")))
}

/// `web-1` has failed at the image `bad`, and the others wait.
fn failed_canary() -> World {
    let mut world = staged(&format!("[{GATE}]"));
    assert_eq!(world.release("bad"), "web-1");
    assert_eq!(world.after(Act::Fail, "web-1"), "");
    world
}

impl World {
    pub fn state(&self) -> String {
        self.status()["state"].as_str().unwrap().to_owned()
    }

    /// The members that have this image.
    fn on(&self, image: &str) -> String {
        let has_it = |key: &&rollout_wire::Text| {
            self.cluster.get(key).unwrap().str(&["spec", "forProvider", "image"]) == image
        };
        crate::harness::join(self.cluster.keys().filter(has_it))
    }

    /// Makes the image of each member an expression.
    fn set_images(&mut self, expression: &str) {
        self.input["groups"][0]["template"]["spec"]["forProvider"]["image"] =
            format!("${{{expression}}}").into();
    }
}
