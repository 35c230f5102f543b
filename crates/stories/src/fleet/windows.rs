//! A Fleet's `windows` and `suspendWhen` are judged for each XR.

use rollout_core::kube::names;
use rollout_testkit::assert_has;
use serde_json::json;

use super::cluster::{Cluster, NOTHING};

pub const FREEZABLE: &str = "suspendWhen: 'object.spec.?frozen.orValue(false)'";
const HOUR: i64 = 3_600;

impl Cluster {
    pub fn set_spec(&mut self, name: &str, field: &str, value: impl Into<serde_json::Value>) {
        self.edit("App", name, &json!({"spec": {field: value.into()}}));
        self.reconcile_xr(name);
    }
}

/// It is just after midnight in UTC. The window opens in Karachi at 21:00 UTC, and in Dakar at 02:00.
fn zoned(settings: &str) -> Cluster {
    let window = "{from: '02:00', to: '04:00', timeZone: '${object.spec.zone}'}";
    let mut cluster = Cluster::enrolled(&format!("windows: [{window}], {settings}"), 3);
    for (name, zone) in [("x1", "Asia/Karachi"), ("x2", "Africa/Dakar"), ("x3", "Africa/Dakar")] {
        cluster.set_spec(name, "zone", zone);
    }
    cluster
}

#[test]
fn each_xr_moves_in_its_own_window_and_hides_no_approval_meanwhile() {
    let mut cluster = zoned("pacing: {stages: [{count: 1, approval: true}]}");
    assert_eq!(cluster.roll_to("v2"), NOTHING);
    assert_has(
        &cluster.state(),
        &["Suspended", "(the next opens at 1970-01-01T02:00:00Z): ns/x1, "],
    );
    cluster.now += 2 * HOUR;
    assert_eq!(cluster.roll(), ["x2"]);
    cluster.assert_state("AwaitingApproval");
    cluster.approve();
    assert_eq!(cluster.roll(), ["x3"]);
    cluster.now += 19 * HOUR;
    assert_eq!(cluster.roll(), ["x1"]);
    cluster.assert_state("Released");
}

#[test]
fn a_rollback_waits_for_no_window() {
    let mut cluster = zoned("");
    cluster.now += 2 * HOUR;
    assert_eq!(cluster.roll_to("v2-bad"), ["x2"]);
    cluster.now += 2 * HOUR;
    assert_eq!(cluster.roll_to("v1"), ["x2"]);
}

#[test]
fn an_xr_that_cannot_be_judged_stays_and_stops_no_other() {
    let mut cluster = zoned("");
    cluster.set_spec("x2", "zone", "Nowhere");
    cluster.now += 2 * HOUR;
    assert_eq!(cluster.roll_to("v2"), ["x3"]);
    assert_has(
        &cluster.state(),
        &["until this can be computed (windows[0].timeZone: ", "): ns/x2"],
    );
}

#[test]
fn the_token_counts_only_on_the_revision_and_for_one_change() {
    let mut cluster = zoned("");
    cluster.roll_to("v2");
    let token = cluster.run()["token"].take();
    cluster.annotate("App", "x1", names::APPROVE, token.clone());
    assert_eq!(cluster.roll(), NOTHING);
    cluster.approve();
    assert_eq!(cluster.roll(), ["x1", "x2", "x3"]);
    cluster.publish("v3");
    cluster.annotate("CompositionRevision", "v3", names::APPROVE, token);
    assert_eq!(cluster.roll(), NOTHING);
}

#[test]
fn an_xr_that_never_opens_does_not_keep_the_others_bases_old() {
    let mut cluster = Cluster::enrolled(&format!("{FREEZABLE}, onFailure: Rollback"), 3);
    cluster.set_spec("x3", "frozen", true);
    assert_eq!(cluster.roll_to("v2"), ["x1", "x2"]);
    assert_eq!(cluster.roll_to("v3-bad"), ["x1", "x1"]);
    assert_eq!((cluster.on("v2"), cluster.on("v1")), ("x1 x2".into(), "x3".into()));
}

#[test]
fn an_xr_that_never_opens_keeps_no_rollback_armed_for_the_others() {
    let mut cluster = Cluster::enrolled(&format!("{FREEZABLE}, onFailure: Rollback"), 3);
    cluster.set_spec("x3", "frozen", true);
    cluster.roll_to("v2");
    cluster.set_broken("x2", true);
    assert_eq!((cluster.roll(), cluster.on("v2")), (vec![], "x1 x2".into()));
    cluster.set_broken("x2", false);
    cluster.set_spec("x3", "frozen", false);
    assert_eq!(cluster.roll(), ["x3"]);
    cluster.assert_state("Released");
}
