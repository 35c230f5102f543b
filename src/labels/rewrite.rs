//! Rewrites every place that a wildcard path names. Only the maps above a change are opened.

use crate::{
    fault::text,
    limits::{self, Budget},
    wire::{Document, FieldPath, Segment, Text, Unreadable, Value},
};

pub enum Change {
    Keep,
    Set(Value),
    Remove,
}

type Rewritten = Result<Change, String>;

pub struct Rewrite<'a> {
    pub path: &'a FieldPath,
    /// A missing map is created only if at most this many of the path's segments lead to it.
    pub creatable_depth: usize,
    pub budget: &'a Budget,
    /// Gets the value at a place, and its twin in the observed resource.
    pub leaf: &'a mut dyn FnMut(Option<&Value>, Option<&Value>) -> Rewritten,
}

#[derive(Clone, Copy)]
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
    pub fn apply(
        &mut self,
        body: &mut Document,
        observed: Option<&Document>,
    ) -> Result<(), String> {
        let (root, twin) = (Value::Map(body.clone()), observed.cloned().map(Value::Map));
        if let Change::Set(Value::Map(changed)) =
            self.at(Some(&root), twin.as_ref(), Depth { segments: 0, levels: 0 })?
        {
            *body = changed;
        }
        Ok(())
    }

    fn at(&mut self, value: Option<&Value>, twin: Option<&Value>, depth: Depth) -> Rewritten {
        self.budget.spend(4).map_err(text)?;
        let rest = &self.path.segments()[depth.segments..];
        let Some(segment) = rest.first() else { return (self.leaf)(value, twin) };
        if depth.levels >= limits::NESTING {
            return Err(format!("it is {}", Unreadable::TooDeep));
        }
        match (value, segment) {
            (Some(Value::List(list)), _) => {
                self.items(&list.items().map_err(text)?, twin, segment, depth)
            }
            (Some(Value::Map(map)), Segment::Field(key)) => {
                self.keys(map, std::iter::once(key), twin, depth)
            }
            (Some(Value::Map(map)), Segment::Wildcard) => self.keys(
                map,
                map.entries().map_err(text)?.iter().map(|entry| &entry.0),
                twin,
                depth,
            ),
            (None | Some(Value::Null), Segment::Field(key))
                if depth.segments <= self.creatable_depth
                    && rest.iter().all(|s| matches!(s, Segment::Field(_))) =>
            {
                self.keys(&Document::default(), std::iter::once(key), twin, depth)
            }
            _ => Ok(Change::Keep),
        }
    }

    fn keys<'k>(
        &mut self,
        map: &Document,
        keys: impl ExactSizeIterator<Item = &'k Text>,
        twin: Option<&Value>,
        depth: Depth,
    ) -> Rewritten {
        // The observed version may wrap this block in a list.
        let twin = match twin {
            Some(Value::List(wrapper)) => wrapper.clone().maps().next(),
            other => other.and_then(Value::as_map).cloned(),
        };
        let indexed = |map: Document| {
            if keys.len() > 1 { map.entries().map(Document::Open) } else { Ok(map) }
        };
        let (mut map, twin) =
            (indexed(map.clone()).map_err(text)?, twin.map(indexed).transpose().map_err(text)?);
        let mut changed = false;
        for key in keys {
            let twin = twin.as_ref().and_then(|twin| twin.get(key));
            let value = match self.at(map.get(key).as_ref(), twin.as_ref(), depth.next(true))? {
                Change::Keep => continue,
                Change::Set(value) => Some(value),
                Change::Remove => None,
            };
            map.update(key, |slot| *slot = value).map_err(text)?;
            changed = true;
        }
        Ok(if changed { Change::Set(map.into()) } else { Change::Keep })
    }

    fn items(
        &mut self,
        items: &[Value],
        twin: Option<&Value>,
        segment: &Segment,
        depth: Depth,
    ) -> Rewritten {
        let twins = match twin {
            Some(Value::List(list)) => list.items().map_err(text)?,
            other => Vec::from_iter(other.cloned()).into(),
        };
        self.budget.spend(items.len() + twins.len()).map_err(text)?;
        let next = depth.next(!matches!(segment, Segment::Field(_)));
        let mut changed: Option<Vec<Value>> = None;
        for (at, item) in items.iter().enumerate() {
            if item.is_null() || matches!(segment, Segment::Index(only) if *only != at) {
                continue;
            }
            let value = match self.at(Some(item), twins.get(at), next)? {
                Change::Keep => continue,
                Change::Set(value) => value,
                Change::Remove => Document::default().into(),
            };
            changed.get_or_insert_with(|| items.to_vec())[at] = value;
        }
        Ok(changed.map_or(Change::Keep, |items| Change::Set(items.into())))
    }
}
