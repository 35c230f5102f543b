//! Applies that can't change much. Most of a large plan's are such, and a whole one is costly.

use bytes::Bytes;
use rollout_wire::{Document, Value, digest};

use super::object::{ApplyError, Object};

const MANAGED_FIELDS: [&str; 2] = ["metadata", "managedFields"];
const OWNED_METADATA: [&str; 2] = ["fieldsV1", "f:metadata"];

impl Object {
    /// Whether Crossplane applied this last, and nobody has written since. Go shuffles its maps.
    pub(super) fn has_applied(&self, body: &Bytes) -> bool {
        let digest = |bytes: &Bytes| digest(&Document::from_wire(bytes.clone())).ok();
        self.applied.as_ref().is_some_and(|last| {
            last == body
                || last.len() == body.len()
                    && digest(last).is_some_and(|it| Some(it) == digest(body))
        })
    }

    /// A forced apply of what the pipeline `wanted`, which is `body` once it has its metadata.
    /// Returns whether a value changed.
    pub(super) fn apply_composed(
        &mut self,
        manager: &str,
        wanted: &Document,
        body: &Document,
    ) -> Result<bool, ApplyError> {
        let last = self.applied.clone().map(Document::from_wire);
        let mut entries = self.live.list(&MANAGED_FIELDS).maps();
        match (last, entries.next(), entries.next()) {
            (Some(last), Some(entry), None) if content(&last)? == content(wanted)? => {
                self.apply_metadata(manager, body, entry)
            }
            _ => self.apply(manager, &body.to_json()?, true),
        }
    }

    /// The rest of the object, and of the only manager's `entry`, would come out as it is.
    fn apply_metadata(
        &mut self,
        manager: &str,
        body: &Document,
        mut entry: Document,
    ) -> Result<bool, ApplyError> {
        let mut slim_entry = entry.clone();
        slim_entry.set(
            &["fieldsV1"],
            Document::of_present([("f:metadata", entry.at(&OWNED_METADATA))]),
        )?;
        let mut slim = Self::new(without_content(&self.live));
        slim.live.set(&MANAGED_FIELDS, vec![Value::from(slim_entry)])?;
        let changed = slim.apply(manager, &without_content(body).to_json()?, true)?;

        let owned = slim.live.list(&MANAGED_FIELDS).maps().find_map(|it| it.map(&OWNED_METADATA));
        entry.set(&OWNED_METADATA, owned.unwrap_or_default())?;
        self.live.set(&["metadata"], slim.live.map(&["metadata"]).unwrap_or_default())?;
        self.live.set(&MANAGED_FIELDS, vec![Value::from(entry)])?;
        (self.applied, self.is_upgraded) = (None, false);
        self.is_settled &= !changed;
        Ok(changed)
    }
}

fn content(body: &Document) -> Result<[u8; 32], ApplyError> {
    let mut content = body.clone();
    content.remove(&["metadata"])?;
    Ok(digest(&content)?)
}

fn without_content(object: &Document) -> Document {
    const KEPT: [&str; 3] = ["apiVersion", "kind", "metadata"];
    Document::of_present(KEPT.into_iter().zip(object.pick(KEPT)))
}

#[cfg(test)]
mod tests {
    use rollout_testkit::yaml;

    use super::{Document, Object};

    #[test]
    fn an_apply_of_metadata_alone_stores_what_a_whole_one_does() {
        let body = |metadata: &str| {
            yaml(&format!(
                "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: a, {metadata}}},
                  spec: {{template: {{spec: {{containers: [{{name: a, image: b}}]}}}}}}}}"
            ))
        };
        let first = body("labels: {a: b, c: d}");
        for metadata in ["labels: {c: d, a: b}", "labels: {a: e}", "annotations: {a: b}"] {
            let mut whole = Object::create("crossplane", &first, "uid", 0).unwrap();
            whole.applied = Some(Document::from(&first).to_wire());
            let (mut short, next) = (whole.clone(), body(metadata));
            let changed = short.apply_composed("crossplane", &(&next).into(), &(&next).into());
            assert_eq!(
                changed.unwrap(),
                whole.apply("crossplane", &next, true).unwrap(),
                "{metadata}"
            );
            assert_eq!(short.live.to_json(), whole.live.to_json(), "{metadata}");
        }
    }
}
