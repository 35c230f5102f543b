//! A hash of an expression and of all that is known of what it reads. While that stays the same,
//! so does the value, unless a provider reports another.

use std::collections::BTreeSet;

use rollout_base::limits::Budget;
use rollout_wire::{Document, Text, Value, short_hash};

use super::UNKNOWN;
use crate::{
    Bindings, Evaluator, Expression, Interpolated, Path, Variable, eval,
    interpolate::Piece,
    reads::{nodes, path},
    tree::Term,
    value::{Evaluated, Key, Map, Source, Val, Zone},
};

pub struct Fingerprint<'a> {
    evaluator: &'a Evaluator<'a>,
    bindings: &'a Bindings,
    /// A real call does none of this work, so it is not the call's to pay for.
    budget: Budget,
    texts: Vec<Text>,
    variables: BTreeSet<Text>,
    /// The name of each field that is selected from anything.
    selected: BTreeSet<Text>,
    /// Those that are read as a whole, or for their status.
    objects: Vec<Document>,
}

impl<'a> Fingerprint<'a> {
    pub fn new(evaluator: &'a Evaluator<'a>, bindings: &'a Bindings) -> Self {
        let (budget, texts, variables, selected, objects) = Default::default();
        Self { evaluator, bindings, budget, texts, variables, selected, objects }
    }

    pub fn finish(mut self) -> Text {
        for object in std::mem::take(&mut self.objects) {
            self.texts.push(object.meta("name"));
            // A status often mirrors the spec, so a field of the same name counts for it.
            for part in ["metadata", "spec"] {
                self.add_selected(&object.map(&[part]).unwrap_or_default());
            }
        }
        let texts: Vec<&str> = self.texts.iter().map(|text| &**text).collect();
        format!("{UNKNOWN}-{}", short_hash(&texts, 6)).into()
    }

    pub fn add_interpolated(&mut self, value: &Interpolated) {
        match value {
            Interpolated::Fixed(value) => self.add_json(value),
            Interpolated::Whole(expression) => self.add_expression(expression),
            Interpolated::List(items) => items.iter().for_each(|it| self.add_interpolated(it)),
            Interpolated::Map(entries) => {
                for (key, value) in entries {
                    self.texts.push(key.clone());
                    self.add_interpolated(value);
                }
            }
            Interpolated::Text(pieces) => {
                for piece in pieces {
                    match piece {
                        Piece::Literal(text) => self.texts.push(text.as_str().into()),
                        Piece::Expression(expression) => self.add_expression(expression),
                    }
                }
            }
        }
    }

    pub fn add_expression(&mut self, expression: &Expression) {
        self.texts.push(expression.source.trim().into());
        for node in nodes(&expression.root) {
            if let Term::Constant(Val::Text(name)) | Term::Has { key: Val::Text(name), .. } = node {
                self.selected.insert(name.clone());
            }
        }
        let mut pending = vec![(&expression.root, false)];
        while let Some((node, is_walked)) = pending.pop() {
            if let Some(path) = path(node) {
                self.add_path(node, &path, is_walked);
                continue;
            }
            // A loop's first child is what it walks.
            let is_loop = matches!(node, Term::Loop { .. });
            let children = node.children().into_iter().enumerate();
            pending.extend(children.map(|(at, child)| (child, is_loop && at == 0)));
        }
    }

    fn add_path(&mut self, node: &Term, path: &Path, is_walked: bool) {
        match (path.variable, &path.fields[..]) {
            // Only a loop depends on which other resources there are.
            (Variable::Observed, ["resources"]) if !is_walked => return,
            (Variable::Observed, ["resources", key, "resource", "status", ..]) => {
                let object = self.evaluator.request.observed.get(key);
                self.objects.extend(object.map(|it| it.body().clone()));
            }
            _ => {}
        }
        let value = eval::evaluate(node, self.evaluator, self.bindings);
        let is_known = value.and_then(|value| self.add_value(&value)).is_ok();
        self.texts.push(Text::default());
        if let (false, Variable::Vars, [name, ..]) = (is_known, path.variable, &path.fields[..])
            && let Some(definition) = self.evaluator.definition(name)
            && self.variables.insert(definition.name.clone())
        {
            self.add_interpolated(&definition.value);
        }
    }

    fn add_value(&mut self, value: &Val) -> Evaluated<()> {
        match value.clone().present() {
            None | Some(Val::Null) => {}
            Some(Val::Map(map)) => self.add_map(&map)?,
            Some(Val::List(list)) => {
                list.items(&self.budget)?.iter().try_for_each(|item| self.add_value(item))?;
            }
            Some(scalar) => {
                self.texts.push(scalar.type_name().into());
                self.add_text(scalar.to_text(&self.budget)?);
            }
        }
        Ok(())
    }

    fn add_map(&mut self, map: &Map) -> Evaluated<()> {
        let zone = map.origin.zone;
        if let (Source::Document(object), Zone::Object | Zone::Previewed) = (map.source(), zone) {
            self.objects.push(object.clone());
            return Ok(());
        }
        for (key, value) in map.entries(&self.budget)? {
            // The simulator's reports have times and generations in them.
            let is_report = matches!(key, Key::Text(name) if name == "conditions");
            if zone == Zone::Plain || zone != Zone::Simulated && !is_report {
                self.add_value(&key.into())?;
                self.add_value(value)?;
            }
        }
        Ok(())
    }

    fn add_selected(&mut self, map: &Document) {
        let mut pending = vec![map.clone()];
        while let Some(map) = pending.pop() {
            for (name, value) in map.entries().unwrap_or_default().iter() {
                match value {
                    Value::Map(inner) => pending.push(inner.clone()),
                    _ if self.selected.contains(name) => self.add_json(value),
                    _ => {}
                }
            }
        }
    }

    fn add_json(&mut self, value: &Value) {
        self.add_text(value.to_json().unwrap_or_default().to_string().into());
    }

    /// A placeholder may be this very one, which would then change with every reconcile.
    fn add_text(&mut self, text: Text) {
        self.texts.extend((!text.contains(UNKNOWN)).then_some(text));
    }
}
