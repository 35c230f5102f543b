//! The simulator does what Crossplane and the providers are known to do.

mod crossplane;
mod providers;
mod upjet;

use rollout_testkit::{thing, yaml};
use serde_json::{Value as Json, json};

use crate::harness::World;

/// A settled `db` with this spec, which another function composes.
fn world_with(api_version: &str, kind: &str, spec: &str) -> World {
    let mut world = World::new("allowRemoval: [db]", "{}");
    let mut body = thing("db");
    (body["apiVersion"], body["kind"], body["spec"]) =
        (json!(api_version), json!(kind), yaml(spec));
    world.earlier.insert("db".into(), body);
    world.converge();
    world
}

fn world_with_db(spec: &str) -> World {
    world_with("sql.gcp.upbound.io/v1", "Database", spec)
}

fn wanted(world: &mut World) -> &mut Json {
    world.earlier.get_mut("db").unwrap()
}
