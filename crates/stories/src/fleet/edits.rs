//! Good and bad edits at random moments, while XRs break, recover and arrive.

use fastrand::Rng;

use super::cluster::Cluster;

const SETTINGS: &str = "pacing: {maxConcurrent: 3, stages: [{count: 1, approval: true}]}, errorBudget: {allowedCount: 0}";
const XRS: usize = 5;
/// The canary, and a stand-in that gave way to it.
const MOST_UNAPPROVED: usize = 2;

fn step(cluster: &mut Cluster, rng: &mut Rng, at: usize) {
    let name = format!("x{}", rng.usize(1..=XRS));
    match rng.u8(..20) {
        0..2 => {
            let ending = rng.choice(["", "-bad", "-slow", "-bad-for-x1"]).unwrap();
            cluster.publish(&format!("edit{at}{ending}"));
        }
        2..4 => cluster.set_outage(rng.bool()),
        4 => cluster.set_broken(&name, rng.bool()),
        5 => cluster.set_unready(&name, rng.bool()),
        6 => cluster.add_xr(&format!("z{at}")),
        7..12 => cluster.reconcile(),
        _ => drop(cluster.run()),
    }
}

#[test]
fn no_edit_passes_its_approval_and_none_keeps_a_good_one_out() {
    for seed in 0..25 {
        let (mut cluster, mut rng) = (Cluster::enrolled(SETTINGS, XRS), Rng::with_seed(seed));
        for at in 0..60 {
            step(&mut cluster, &mut rng, at);
            let revisions: Vec<&str> =
                (1..=XRS).map(|number| cluster.revision_of(&format!("x{number}"))).collect();
            for edit in revisions.iter().filter(|it| **it != "v1") {
                let moved = revisions.iter().filter(|it| *it == edit).count();
                assert!(moved <= MOST_UNAPPROVED, "seed {seed}: {revisions:?}");
            }
        }
        cluster.set_outage(false);
        cluster.xr_names().iter().for_each(|name| cluster.set_broken(name, false));
        cluster.roll_to("good");
        while cluster.state().starts_with("AwaitingApproval") {
            cluster.approve();
            cluster.roll();
        }
        assert_eq!(
            cluster.on("good"),
            cluster.xr_names().join(" "),
            "seed {seed}: {}",
            cluster.state()
        );
    }
}
