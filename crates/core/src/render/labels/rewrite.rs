//! Rewrites every place that a wildcard path names. Only the maps above a change are opened.

use std::sync::Arc;

use rollout_base::{fault::text, limits, limits::Budget};
use rollout_wire::{Document, FieldPath, List, Segment, Text, Unreadable, Value};

/// Whether anything changed.
type Rewritten = Result<bool, String>;

pub struct Rewrite<'a> {
    pub path: &'a FieldPath,
    /// A missing map is created only if at most this many of the path's segments lead to it.
    pub creatable_depth: usize,
    pub budget: &'a Budget,
    /// Gets the value at a place, and its twin in the observed resource.
    pub leaf: &'a mut dyn FnMut(&mut Option<Value>, Option<&Value>) -> Rewritten,
}

#[derive(Clone, Copy, Default)]
struct Depth {
    segments: usize,
    levels: usize,
}

impl Depth {
    fn next(self, consumes_segment: bool) -> Self {
        Self { segments: self.segments + usize::from(consumes_segment), levels: self.levels + 1 }
    }
}

impl Rewrite<'_> {
    pub fn apply(&mut self, body: &mut Document, observed: Option<&Document>) -> Rewritten {
        let mut root = Some(Value::Map(std::mem::take(body)));
        let changed =
            self.at(&mut root, observed.cloned().map(Value::Map).as_ref(), Depth::default());
        if let Some(Value::Map(root)) = root {
            *body = root;
        }
        changed
    }

    fn at(&mut self, value: &mut Option<Value>, twin: Option<&Value>, depth: Depth) -> Rewritten {
        self.budget.spend(4).map_err(text)?;
        let rest = &self.path.segments()[depth.segments..];
        let Some(segment) = rest.first() else { return (self.leaf)(value, twin) };
        if depth.levels >= limits::NESTING {
            return Err(format!("it is {}", Unreadable::TooDeep));
        }
        match (&mut *value, segment) {
            (Some(Value::List(list)), _) => self.items(list, twin, segment, depth),
            (Some(Value::Map(map)), Segment::Field(key)) => {
                self.field(map, key, twin_map(twin).as_ref(), depth)
            }
            (Some(Value::Map(map)), Segment::Wildcard) => self.every_field(map, twin, depth),
            (None | Some(Value::Null), Segment::Field(key))
                if depth.segments <= self.creatable_depth
                    && rest.iter().all(|s| matches!(s, Segment::Field(_))) =>
            {
                let mut created = Document::default();
                let changed = self.field(&mut created, key, twin_map(twin).as_ref(), depth)?;
                if changed {
                    *value = Some(created.into());
                }
                Ok(changed)
            }
            _ => Ok(false),
        }
    }

    fn field(
        &mut self,
        map: &mut Document,
        key: &Text,
        twin: Option<&Document>,
        depth: Depth,
    ) -> Rewritten {
        let twin = twin.and_then(|twin| twin.get(key));
        let mut descend =
            |value: &mut Option<Value>| self.at(value, twin.as_ref(), depth.next(true));
        if let Document::Open(_) = map {
            return map.update(key, descend).map_err(text)?;
        }
        let mut value = map.get(key);
        let changed = descend(&mut value)?;
        if changed {
            map.update(key, |resource| *resource = value).map_err(text)?;
        }
        Ok(changed)
    }

    fn every_field(&mut self, map: &mut Document, twin: Option<&Value>, depth: Depth) -> Rewritten {
        let twin = twin_map(twin)
            .map(|twin| twin.entries().map(Document::Open))
            .transpose()
            .map_err(text)?;
        let (mut entries, mut changed) = (Vec::new(), false);
        for (key, value) in Arc::unwrap_or_clone(map.entries().map_err(text)?) {
            let (mut value, twin) = (Some(value), twin.as_ref().and_then(|twin| twin.get(&key)));
            changed |= self.at(&mut value, twin.as_ref(), depth.next(true))?;
            entries.extend(value.map(|value| (key, value)));
        }
        if changed {
            *map = entries.into_iter().collect();
        }
        Ok(changed)
    }

    fn items(
        &mut self,
        list: &mut List,
        twin: Option<&Value>,
        segment: &Segment,
        depth: Depth,
    ) -> Rewritten {
        let twins = match twin {
            Some(Value::List(list)) => list.items().map_err(text)?,
            other => Vec::from_iter(other.cloned()).into(),
        };
        self.budget.spend(list.len() + twins.len()).map_err(text)?;
        let next = depth.next(!matches!(segment, Segment::Field(_)));
        let (mut items, mut changed) = (Arc::unwrap_or_clone(list.items().map_err(text)?), false);
        for (at, item) in items.iter_mut().enumerate() {
            if item.is_null() || matches!(segment, Segment::Index(only) if *only != at) {
                continue;
            }
            let mut value = Some(std::mem::replace(item, Value::Null));
            changed |= self.at(&mut value, twins.get(at), next)?;
            *item = value.unwrap_or_else(|| Document::default().into());
        }
        if changed {
            *list = List::Open(items.into());
        }
        Ok(changed)
    }
}

/// The observed version may wrap a block in a list.
fn twin_map(twin: Option<&Value>) -> Option<Document> {
    match twin? {
        Value::List(wrapper) => wrapper.clone().maps().next(),
        other => other.as_map().cloned(),
    }
}
