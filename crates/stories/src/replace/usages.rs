//! Our Usages make way for a replacement.

use super::*;

const USAGES: &str = "enableDeletionSequencing: true, rules: [{sequence: [net, vm, dns]}]";

/// Reconciles until the Usages have been deleted, and leaves them terminating.
fn drop_usages(world: &mut World) {
    for _ in 0..5 {
        world.settle_all();
        if !world.reconcile().deleted.is_empty() {
            break;
        }
    }
    assert_eq!(world.keys(), "dns net vm");
}

#[test]
fn its_usages_go_first_and_come_back() {
    let mut world = replacing(USAGES);
    world.converge();
    let keys = world.keys();
    world.set_spec("zone", "b");
    let rounds = world.converge();
    assert!(rounds.iter().all(|round| round.blocked_by.is_none()));
    let deleted = rounds.iter().map(|round| crate::harness::join(&round.deleted));
    assert_eq!(
        deleted.filter(|it| !it.is_empty()).collect::<Vec<_>>(),
        ["dns-vm-usage vm-net-usage", "vm"]
    );
    assert_eq!((world.keys(), world.zone("vm")), (keys, "b".into()));
}

#[test]
fn it_waits_also_for_a_usage_that_it_is_the_user_of() {
    let mut world = replacing("enableDeletionSequencing: true, rules: [{sequence: [net, vm]}]");
    world.converge();
    world.set_spec("zone", "b");
    drop_usages(&mut world);
    assert_eq!(world.turnover()[0], "");
    assert_has(&world.sequenced(), &["kept until their Usages are gone: vm"]);
    assert_eq!(world.lost(), "vm");
}

#[test]
fn its_usages_come_back_if_it_loses_its_turn() {
    let mut world = replacing(USAGES);
    world.converge();
    let keys = world.keys();
    world.set_spec("zone", "b");
    drop_usages(&mut world);

    world.annotate(names::SUSPEND, "true");
    world.converge();
    assert_eq!((world.keys(), world.zone("vm")), (keys.clone(), "a".into()));
    world.annotate(names::SUSPEND, "false");
    assert!(world.converge().iter().all(|round| round.blocked_by.is_none()));
    assert_eq!((world.keys(), world.zone("vm")), (keys, "b".into()));
}

#[test]
fn they_stay_or_come_back_while_a_later_step_holds_it() {
    for have_gone in [false, true] {
        let mut world = replacing(USAGES).then("{suspendWhen: 'has(xr.spec.frozen)'}").then("{}");
        world.converge();
        let keys = world.keys();
        world.set_spec("zone", "b");
        world.settle_all();
        world.reconcile();
        if have_gone {
            drop_usages(&mut world);
        }
        world.set_spec("frozen", true);
        assert_eq!((world.lost(), world.keys()), (String::new(), keys.clone()), "{have_gone}");

        world.cluster.xr.remove(&["spec", "frozen"]).unwrap();
        assert_eq!((world.lost(), world.keys()), ("dns-vm-usage vm vm-net-usage".into(), keys));
    }
}

#[test]
fn those_of_a_later_step_make_way_too() {
    let mut world = replacing("").then(&format!("{{{USAGES}}}"));
    world.converge();
    let keys = world.keys();
    world.set_spec("zone", "b");
    assert!(world.converge().iter().all(|round| round.blocked_by.is_none()));
    assert_eq!((world.keys(), world.zone("vm")), (keys, "b".into()));
}
