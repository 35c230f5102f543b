//! Moves in a pipeline with two steps of ours.

use super::*;

fn composing(key: &str) -> Json {
    yaml(&format!("[{{name: {key}, resource: {DATABASE}}}]"))
}

#[test]
fn either_step_may_have_the_entry() {
    for is_later in [false, true] {
        let mut world = shop("{rules: [{sequence: [database, app]}]}").then("{}");
        world.converge();
        world.rename("database", "db");
        world.input["rules"] = yaml("[{sequence: [db, app]}]");
        let input = if is_later { &mut world.later_inputs[0] } else { &mut world.input };
        input["moved"] = yaml(ENTRY);
        world.assert_moves_to("app db policy");
    }
}

#[test]
fn a_later_step_updates_nothing_during_an_earlier_ones_move() {
    let mut world = shop("{}").then("{}");
    world.later_inputs[0]["resources"] = composing("own");
    world.converge();
    world.rename_database();
    world.later_inputs[0]["resources"][0]["resource"]["spec"]["forProvider"]["tier"] = "l".into();
    world.reconcile();
    assert_eq!(world.get("own")["spec"]["forProvider"]["tier"], "s");
    assert_eq!((world.lost(), world.keys()), (String::new(), "app db own policy".into()));
    assert_eq!(world.get("own")["spec"]["forProvider"]["tier"], "l");
}

#[test]
fn an_earlier_step_that_reuses_the_key_takes_nothing_back_from_a_later_one() {
    let mut world = shop("{}").then("{}");
    world.converge();
    let uid = world.uid("database");
    world.earlier.remove("database");
    world.later_inputs[0]["resources"] = composing("db");
    world.later_inputs[0]["moved"] = yaml(ENTRY);
    world.assert_moves_to("app db policy");
    assert_eq!(world.note("db", names::MOVED), frozen("movedInALaterStep"));

    world.input["resources"] = composing("database");
    assert_eq!((world.lost(), world.keys()), (String::new(), "app database db policy".into()));
    assert_eq!((world.uid("db"), world.sequenced()), (uid, "Released: nothing waits".into()));
}

#[test]
fn a_revert_that_takes_the_later_step_out_moves_the_object_back() {
    let mut world = shop("{}").then("{}");
    world.converge();
    let (input, body) = (world.input.clone(), world.earlier.remove("database").unwrap());
    world.input["cacheTTL"] = "2m".into();
    world.later_inputs[0]["resources"] = composing("db");
    world.later_inputs[0]["moved"] = yaml(ENTRY);
    world.converge();

    (world.input, world.later_inputs) = (input, Vec::new());
    world.earlier.insert("database".into(), body);
    world.assert_moves_to("app database policy");
}

#[test]
fn an_entry_is_followed_to_what_a_later_step_composes() {
    let mut world = shop("{}").then("{}");
    world.converge();
    world.earlier.remove("database");
    world.later_inputs[0]["resources"] = composing("db");
    world.input["moved"] = yaml(ENTRY);
    world.assert_moves_to("app db policy");
}
