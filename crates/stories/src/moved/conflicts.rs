//! Keys that are taken, vacated or not wanted.

use super::*;

/// `db` is the first database, and a second has taken its key.
fn reused() -> World {
    let mut world = shop("{}");
    let first = (world.uid("database"), world.get("database"));
    world.rename_database();
    world.earlier.insert("database".into(), yaml(DATABASE));
    world.wanted("database")["spec"]["forProvider"]["tier"] = "xl".into();
    assert_eq!((world.lost(), world.keys()), (String::new(), "app database db policy".into()));
    assert_eq!((world.uid("db"), &world.get("db")["spec"]), (first.0, &first.1["spec"]));
    world
}

#[test]
fn a_new_resource_takes_a_vacated_key_with_a_name_of_its_own() {
    let mut world = reused();
    assert_eq!(world.note("database", names::MOVED), frozen("newcomer"));
    assert_ne!(world.get("db")["metadata"]["name"], world.get("database")["metadata"]["name"]);
    world.input["moved"] = Json::Null;
    world.assert_moves_to("app database db policy");
}

#[test]
fn the_newcomer_does_not_move_when_the_moved_object_is_lost() {
    let mut world = reused();
    let uid = world.uid("database");
    world.cluster.remove("db");
    world.converge();
    assert_eq!((world.uid("database"), world.keys()), (uid, "app database db policy".into()));
}

#[test]
fn in_a_new_xr_the_resource_under_the_old_key_does_not_move() {
    let input = format!("{{moved: {ENTRY}, rules: [{{sequence: [database, db]}}]}}");
    let mut world = World::new(&input, "{}");
    world.earlier.extend(["database", "db"].map(|key| (key.to_owned(), yaml(DATABASE))));
    let rounds = world.converge();
    assert!(rounds.iter().all(|round| round.moved.is_empty()));
    assert_eq!(world.keys(), "database db");
}

#[test]
fn a_newcomer_that_asks_for_the_moved_objects_name_waits() {
    let mut world = shop("{}");
    let live = world.get("database");
    world.rename_database();
    world.earlier.insert("database".into(), yaml(DATABASE));
    world.wanted("database")["metadata"] = json!({"name": live["metadata"]["name"]});
    world.wanted("database")["spec"]["forProvider"]["tier"] = "xl".into();
    assert_eq!((world.lost(), world.keys()), (String::new(), "app db policy".into()));
    assert_eq!(world.get("db")["spec"], live["spec"]);
    assert_has(&world.sequenced(), &["not creating database", "\"db\" has its metadata.name"]);
}

#[test]
fn a_revert_holds_both_while_the_old_key_is_taken() {
    let mut world = reused();
    let (before, first) = (world.objects(), world.uid("db"));
    world.revert_rename();
    assert_eq!((world.lost(), world.objects()), (String::new(), before));
    assert_has(
        &world.sequenced(),
        &["AwaitingApproval: ", "\"db\" can't move back to \"database\""],
    );

    world.cluster.remove("database");
    world.assert_moves_to("app database policy");
    assert_eq!(world.uid("database"), first);
}

#[test]
fn an_entry_between_two_live_keys_holds_both_until_one_is_let_go() {
    let mut world = shop("{}");
    world.earlier.extend(["a", "b"].map(|key| (key.to_owned(), thing(key))));
    world.converge();
    world.input["moved"] = yaml("[{from: a, to: b}]");
    world.assert_moves_to("a app b database policy");

    let before = world.objects();
    world.rename("a", "b");
    assert_eq!((world.lost(), world.objects()), (String::new(), before));
    assert_has(&world.sequenced(), &["moved[0]: \"a\" can't move to \"b\"", "allow-deletion=true"]);

    world.edit("a", &["metadata", "annotations", names::ALLOW_DELETION], &"true".into());
    assert_eq!((world.lost(), world.sequenced()), ("a".into(), "Released: nothing waits".into()));
}

#[test]
fn a_misspelt_target_deletes_and_creates_nothing() {
    let mut world = shop("{}");
    world.rename("app", "web");
    world.earlier.remove("policy");
    world.input["moved"] = yaml("[{from: app, to: wbe}]");
    assert_eq!((world.lost(), world.keys()), (String::new(), "app database policy".into()));
    assert_has(&world.sequenced(), &["moved[0]: keeping app", "composes \"wbe\""]);

    let uid = world.uid("app");
    world.input["moved"] = yaml("[{from: app, to: web}]");
    assert_eq!((world.lost(), world.uid("web")), ("policy".into(), uid));
}

#[test]
fn an_entry_may_come_before_the_rename() {
    let mut world = World::new(&format!("{{moved: {ENTRY}}}"), "{}");
    world.earlier.insert("database".into(), yaml(DATABASE));
    world.converge();
    world.assert_moves_to("database");
    world.rename("database", "db");
    world.assert_moves_to("db");
}

#[test]
fn a_list_that_cannot_be_computed_keeps_what_is_not_wanted() {
    let mut world = shop("{}");
    world.rename("app", "web");
    world.input["moved"] = "${xr.status.moves}".into();
    assert_eq!((world.lost(), world.keys()), (String::new(), "app database policy".into()));
    assert_has(&world.sequenced(), &["keeping app until the moves are known"]);
}

#[test]
fn two_live_keys_shift_along() {
    let mut world = World::new("{}", "{}");
    world.earlier.extend(["next", "current"].map(|key| (key.to_owned(), thing(key))));
    world.converge();
    let uids = ["next", "current"].map(|key| world.uid(key));
    world.rename("current", "previous");
    world.rename("next", "current");
    world.input["moved"] = yaml("[{from: next, to: current}, {from: current, to: previous}]");
    world.assert_moves_to("current previous");
    assert_eq!(["current", "previous"].map(|key| world.uid(key)), uids);
}

#[test]
fn a_moved_object_leaves_beside_its_newcomer_if_the_input_says_so() {
    for option in ["orphan", "allowRemoval"] {
        let mut world = reused();
        let newcomer = world.uid("database");
        world.input["moved"] = Json::Null;
        world.input[option] = json!(["db"]);
        world.earlier.remove("db");
        assert_eq!((world.lost(), world.uid("database")), ("db".into(), newcomer), "{option}");
    }
}

#[test]
fn an_orphan_does_not_move_back() {
    let mut world = shop("{}");
    let first = world.uid("database");
    world.rename_database();
    world.converge();
    world.revert_rename();
    world.input["orphan"] = json!(["db"]);
    assert_eq!(world.lost(), "db");
    assert_ne!(world.uid("database"), first);
}

#[test]
fn an_object_that_was_created_under_the_new_key_follows_a_revert() {
    let mut world = World::new(&format!("{{moved: {ENTRY}}}"), "{}");
    world.earlier.insert("db".into(), yaml(DATABASE));
    world.converge();
    world.revert_rename();
    world.assert_moves_to("database");
}

fn keyed(keys: &[&str], moved: &str) -> Json {
    let resources: Json = keys
        .iter()
        .map(|key| json!({"name": key, "resource": {"apiVersion": "x/v1", "kind": "K"}}))
        .collect();
    json!({"apiVersion": "rollout.fn.crossplane.io/v1beta1", "resources": resources, "moved": yaml(moved)})
}

#[test]
fn a_new_resource_at_the_front_of_a_shift_lets_every_object_move() {
    let mut world = World::new(&keyed(&["a", "b"], "[]").to_string(), "{}");
    world.converge();
    let uids = ["a", "b"].map(|key| world.uid(key));
    world.input = keyed(&["a", "b", "c"], "[{from: a, to: b}, {from: b, to: c}]");
    world.converge();
    assert_eq!(["b", "c"].map(|key| world.uid(key)), uids);
}

#[test]
fn an_entry_that_is_taken_out_and_added_again_moves_the_next_object() {
    let mut world = World::new(&keyed(&["a"], "[]").to_string(), "{}");
    for _ in 0..2 {
        world.input = keyed(&["a"], "[]");
        world.converge();
        let uid = world.uid("a");
        world.input = keyed(&["a", "b"], "[{from: a, to: b}]");
        world.converge();
        assert_eq!(world.uid("b"), uid);
        assert_ne!(world.uid("a"), uid);
        // Without this, dropping the key would be a revert.
        world.input["allowRemoval"] = json!(["b"]);
        world.input["moved"] = json!([]);
        world.input["resources"].as_array_mut().unwrap().pop();
        world.converge();
    }
}

#[test]
fn an_object_that_came_after_the_entry_is_held_and_not_moved_when_its_key_is_dropped() {
    let entry = "[{from: a, to: b}]";
    let mut world = World::new(&keyed(&["a", "b"], entry).to_string(), "{}");
    world.converge();
    let uid = world.uid("a");
    world.cluster.remove("b");
    world.input = keyed(&["b"], entry);
    world.converge();
    assert_eq!(world.uid("a"), uid);
    assert_has(&world.sequenced(), &["keeping a, which came after the entry"]);
}
