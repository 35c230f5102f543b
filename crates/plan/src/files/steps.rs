//! Finds our steps in a Composition, and our mistakes in a file.

use std::collections::HashMap;

use rollout_base::fault::{Fault, Place};
use rollout_core::{input::Input, kube::names};
use rollout_wire::Document;
use serde_json::Value as Json;

use crate::files::yaml::{Content, Node, Position};

const SEQUENCER_GROUP: &str = "sequencer.fn.crossplane.io";

pub struct PipelineStep<'a> {
    pub name: &'a str,
    pub function: &'a str,
    pub input: Option<&'a Node>,
    pub position: Position,
    /// The whole step.
    pub node: &'a Node,
}

impl PipelineStep<'_> {
    pub fn input_group(&self) -> &str {
        self.input.map_or("", group)
    }

    /// False for the well-known functions that only add to the context.
    pub fn may_mark_ready(&self) -> bool {
        !["environment-configs", "extra-resources"].iter().any(|name| self.function.contains(name))
    }

    pub fn may_compose(&self) -> bool {
        self.may_mark_ready() && !self.function.contains("auto-ready")
    }

    pub fn is_ours(&self) -> bool {
        self.input.is_some_and(has_our_group)
            || self.function.contains("sequencer")
            || self.function.ends_with("function-rollout")
    }
}

pub fn group(object: &Node) -> &str {
    object.text("apiVersion").split('/').next().unwrap_or_default()
}

pub fn has_our_group(object: &Node) -> bool {
    [names::API_GROUP, SEQUENCER_GROUP].contains(&group(object))
}

pub fn is_composition(object: &Node) -> bool {
    group(object) == "apiextensions.crossplane.io"
        && matches!(object.text("kind"), "Composition" | "CompositionRevision")
}

pub fn pipeline(composition: &Node) -> Vec<PipelineStep<'_>> {
    let steps =
        composition.get("spec").and_then(|spec| spec.get("pipeline")).map_or(&[][..], Node::items);
    let step = |node| PipelineStep {
        name: Node::text(node, "step"),
        position: node.position,
        node,
        function: node.get("functionRef").map_or("", |reference| reference.text("name")),
        input: node
            .get("input")
            .filter(|input| !matches!(input.content, Content::Scalar(Json::Null))),
    };
    steps.iter().map(step).collect()
}

/// Compiles an input as the server would, under the same limits.
pub fn compile(input: &Node) -> (Input, Vec<Fault>) {
    let json = input.to_json();
    let checked = if json.is_object() {
        Input::key(&Document::from(&json))
    } else {
        Err(Fault::new("input", "must be a map"))
    };
    checked.map_or_else(|fault| (Input::default(), vec![fault]), |_| Input::compile_partly(json))
}

/// Where each field of an input was written.
pub struct Positions {
    root: Position,
    /// The key's position, and the value's.
    by_place: HashMap<String, (Position, Position)>,
}

impl Positions {
    pub fn new(input: &Node) -> Self {
        let mut positions = Self { root: input.position, by_place: HashMap::new() };
        positions.add_children(input, Place::Root);
        positions
    }

    fn add_children(&mut self, node: &Node, place: Place) {
        let mut add = |child: &Node, place: Place, key: Position| {
            let value =
                if matches!(child.content, Content::Scalar(_)) { child.position } else { key };
            self.by_place.insert(place.to_string(), (key, value));
            self.add_children(child, place);
        };
        match &node.content {
            Content::Scalar(_) => {}
            Content::List(items) => items
                .iter()
                .enumerate()
                .for_each(|(at, item)| add(item, place.item(at), item.position)),
            Content::Map(entries) => entries
                .iter()
                .for_each(|(key, position, value)| add(value, place.field(key), *position)),
        }
    }

    /// A field that is missing is reported at the nearest one around it.
    pub fn of(&self, fault: &Fault) -> Position {
        let mut places = std::iter::successors(Some(&*fault.place), |place| {
            Some(&place[..place.rfind(['.', '['])?])
        });
        match places.find_map(|place| self.by_place.get(place)) {
            Some((key, _)) if fault.kind == rollout_base::fault::FaultKind::UnknownField => *key,
            Some((_, value)) => *value,
            None => self.root,
        }
    }
}
