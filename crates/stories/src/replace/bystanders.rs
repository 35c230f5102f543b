//! What a replacement means for the other resources.

use super::*;

#[test]
fn what_is_composed_only_beside_it_stays() {
    let mut world = replacing("");
    world.input["resources"][2]["condition"] =
        "observed.resources.?vm.resource.?status.?atProvider.hasValue()".into();
    let uid = world.uid("dns");
    world.set_spec("zone", "b");
    assert_eq!(world.turnover(), ["vm", ""]);
    world.cluster.finish_deletions();
    assert_eq!(world.turnover(), ["", "vm"]);
    assert_has(&world.sequenced(), &["kept until the new objects under replace are ready: dns"]);
    world.roll();
    assert_eq!((world.uid("dns"), world.zone("dns")), (uid, "b".into()));
}

#[test]
fn a_removal_goes_on_once_the_new_object_is_ready() {
    let mut world = replacing("");
    world.set_spec("zone", "b");
    assert_eq!(world.turnover(), ["vm", ""]);
    world.input["resources"][2]["condition"] = "false".into();
    assert_eq!(world.turnover(), ["", ""]);
    assert_eq!(world.lost(), "dns");
}

#[test]
fn someone_elses_usage_holds_it_and_nothing_else() {
    let mut world = replacing("enableDeletionSequencing: true, rules: [{sequence: [net, vm]}]");
    world.converge();
    let vm = world.get("vm");
    let of = json!({"apiVersion": vm["apiVersion"], "kind": vm["kind"], "resourceRef": {"name": vm["metadata"]["name"]}});
    let usage = json!({"apiVersion": "protection.crossplane.io/v1beta1", "kind": "ClusterUsage", "spec": {"of": of, "reason": "keep"}});
    world.earlier.insert("keep".into(), usage);
    world.converge();
    world.set_spec("zone", "b");
    assert_eq!((world.lost(), world.zone("dns")), (String::new(), "b".into()));
    assert_has(&world.sequenced(), &["that this function did not make: vm"]);

    world.earlier.remove("keep");
    assert_eq!(world.lost(), "keep vm vm-net-usage");
}
