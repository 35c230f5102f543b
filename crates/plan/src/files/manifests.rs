//! The files that a command is given.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use rollout_base::limits::MIB;

use crate::{
    Failure,
    files::{
        yaml,
        yaml::{Node, Position, SyntaxError},
    },
};

const MAX_FILE_BYTES: usize = 64 * MIB;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

pub struct Manifest {
    pub name: String,
    text: String,
    pub objects: Result<Vec<Node>, SyntaxError>,
}

/// A file that may turn out not to be worth parsing.
pub struct Unparsed {
    name: String,
    pub text: String,
    unreadable: Option<SyntaxError>,
}

/// Both sides of a change may name one pipe, which can be read only once.
fn read_once(path: &Path) -> io::Result<Vec<u8>> {
    static PIPES: Mutex<BTreeMap<PathBuf, Vec<u8>>> = Mutex::new(BTreeMap::new());
    let mut pipes = PIPES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(bytes) = pipes.get(path) {
        return Ok(bytes.clone());
    }
    let source: Box<dyn Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(fs::File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if !path.is_file() {
        pipes.insert(path.to_owned(), bytes.clone());
    }
    Ok(bytes)
}

impl Unparsed {
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let name = if path == "-" { "<stdin>".to_owned() } else { path.display().to_string() };
        let bytes = read_once(path)
            .map_err(|error| Failure::Usage(format!("cannot read {name}: {error}")))?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(Failure::Failed(format!(
                "{name} is over the limit of {} MiB",
                MAX_FILE_BYTES / MIB
            )));
        }
        let (text, unreadable) = yaml::decode(&bytes);
        Ok(Self { name, text, unreadable })
    }

    pub fn parse(self) -> Manifest {
        let Self { name, text, unreadable } = self;
        let objects = unreadable.map_or_else(|| yaml::parse(&text), Err);
        Manifest { name, text, objects }
    }

    /// Its first document, which need not be an object.
    pub fn parse_value(self) -> Result<serde_json::Value, Failure> {
        let Self { name, text, unreadable } = self;
        let value = unreadable.map_or_else(|| yaml::parse_value(&text), Err);
        let manifest = Manifest { name, text, objects: Ok(Vec::new()) };
        value.map_err(|error| manifest.failure(error.position, &error.message))
    }
}

impl Manifest {
    /// `-` is standard input.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        Ok(Unparsed::read(path)?.parse())
    }

    /// It has no text, so no error can quote it.
    pub fn of_object(name: &str, object: &serde_json::Value) -> Self {
        Self { name: name.to_owned(), text: String::new(), objects: Ok(vec![Node::from(object)]) }
    }

    /// The objects, or the syntax error as a failure.
    pub fn objects(&self) -> Result<&[Node], Failure> {
        self.objects.as_deref().map_err(|error| self.failure(error.position, &error.message))
    }

    pub fn failure(&self, position: Position, message: &str) -> Failure {
        let Position { line, column, .. } = position;
        let text = format!("{}:{line}:{column}: {message}\n{}", self.name, self.excerpt(position));
        Failure::Failed(text.trim_end().to_owned())
    }

    /// `file:line:column`, the message, and the line itself.
    pub fn finding(&self, severity: Severity, position: Position, message: &str) -> String {
        let (label, colour) = match severity {
            Severity::Error => ("error", AnsiColor::Red),
            Severity::Warning => ("warning", AnsiColor::Yellow),
        };
        let (style, Position { line, column, .. }) =
            (Style::new().bold().fg_color(Some(colour.into())), position);
        format!(
            "{}:{line}:{column}: {style}{label}{style:#}: {}\n{}",
            crate::words::printable(&self.name),
            crate::words::printable(message),
            self.excerpt(position)
        )
    }

    /// Goes by the text of the position's document, which may not have parsed.
    fn may_hold_secret(&self, position: Position) -> bool {
        let (before, after) = self.text.split_at(self.text.floor_char_boundary(position.offset));
        let start = before.rfind("\n---").unwrap_or(0);
        let document = &self.text[start..before.len() + after.find("\n---").unwrap_or(after.len())];
        document.contains("Secret")
            && !["functionRef", ".fn.crossplane.io/v"].iter().any(|it| document.contains(it))
    }

    fn excerpt(&self, position: Position) -> String {
        let (line, at) = yaml::line_at(&self.text, position);
        if line.is_empty() || self.may_hold_secret(position) {
            return String::new();
        }
        let snippet = Snippet::source(line)
            .line_start(position.line)
            .annotation(AnnotationKind::Primary.span(at..at));
        Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]) + "\n"
    }
}

/// A file, or the files directly in a folder.
pub fn read_all(path: &Path) -> Result<Vec<Manifest>, Failure> {
    files(path, false)?.iter().map(|file| Manifest::read(file)).collect()
}

/// The path itself, or the YAML and JSON files in it, in order. Hidden entries are passed over.
pub fn files(path: &Path, recursive: bool) -> Result<Vec<PathBuf>, Failure> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries =
        fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries
        .map_err(|error| Failure::Usage(format!("cannot read {}: {error}", path.display())))?;
    entries.retain(|entry| {
        entry.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
    });
    entries.sort();
    let mut found = Vec::new();
    for entry in entries {
        let extension = entry.extension().unwrap_or_default().to_ascii_lowercase();
        if entry.is_dir() {
            // A link could lead back up.
            if recursive && !entry.is_symlink() {
                found.extend(files(&entry, true)?);
            }
        } else if ["yaml", "yml", "json"].iter().any(|known| extension == *known) {
            found.push(entry);
        }
    }
    Ok(found)
}
