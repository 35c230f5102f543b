//! Parses CEL with the cel crate, and turns its syntax tree into ours.

mod macros;

use cel::{
    IdedExpr,
    common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators},
    parser::PrattParser,
};
use rollout_base::{
    fault::{clip, quote, suggest},
    limits,
    limits::Budget,
    pattern::{Anchoring, Pattern, PatternError, Searcher},
};
use rollout_wire::proto::Ready;

pub use self::macros::MACROS;
use super::{
    Variable,
    functions::{self, Function},
    library,
    tree::{Element, Term},
    value::Val,
};

type Lowered<T = Term> = Result<T, String>;

const READY_ENUM: &str = "apiextensions.fn.proto.v1.Ready.";
/// The most parts in the name of a constant, which one of that enum has.
const NAME_PARTS: usize = 6;
const TYPE_NAMES: [&str; 17] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "string",
    "type",
    "uint",
    "optional_type",
    "google.protobuf.Duration",
    "google.protobuf.Timestamp",
    "net.IP",
    "net.CIDR",
    "kubernetes.Quantity",
    "kubernetes.Semver",
];

fn too_deep() -> String {
    format!("it nests deeper than the limit of {} levels", limits::EXPRESSION_DEPTH)
}

pub fn parse(source: &str, budget: &Budget) -> Lowered<IdedExpr> {
    if source.len() > limits::EXPRESSION_BYTES {
        return Err(format!("it is longer than the limit of {} bytes", limits::EXPRESSION_BYTES));
    }
    budget.spend(50 + 10 * source.len()).map_err(|exhausted| exhausted.to_string())?;
    let parser = PrattParser::new()
        .enable_optional_syntax(true)
        .enable_ident_escape_syntax(true)
        .error_recovery_limit(1)
        .max_recursion_depth(u16::try_from(limits::EXPRESSION_DEPTH).unwrap_or(u16::MAX));
    parser.parse(source).map_err(|errors| match errors.errors.first() {
        Some(error) if error.msg.to_lowercase().contains("recursion") => too_deep(),
        _ if source.trim_start().starts_with("${") => {
            "this field is CEL already; leave out the ${ }".to_owned()
        }
        Some(error) => format!("{} (at column {})", clip(&error.msg, 200), error.pos.1),
        None => "it is not CEL".to_owned(),
    })
}

pub fn compile(source: &str, variables: &[Variable], budget: &Budget) -> Lowered {
    let parsed = parse(source, budget)?;
    Lowering { variables, locals: Vec::new(), depth: 0, budget }.node(&parsed)
}

struct Lowering<'a> {
    variables: &'a [Variable],
    locals: Vec<&'a str>,
    depth: usize,
    budget: &'a Budget,
}

impl<'a> Lowering<'a> {
    fn node(&mut self, parsed: &'a IdedExpr) -> Lowered {
        if self.depth >= limits::EXPRESSION_DEPTH {
            return Err(too_deep());
        }
        self.depth += 1;
        let node = self.unguarded_node(parsed);
        self.depth -= 1;
        node
    }

    fn boxed(&mut self, parsed: &'a IdedExpr) -> Lowered<Box<Term>> {
        self.node(parsed).map(Box::new)
    }

    fn nodes(&mut self, parsed: impl IntoIterator<Item = &'a IdedExpr>) -> Lowered<Vec<Term>> {
        parsed.into_iter().map(|parsed| self.node(parsed)).collect()
    }

    fn unguarded_node(&mut self, parsed: &'a IdedExpr) -> Lowered {
        Ok(match &parsed.expr {
            Expr::Literal(literal) => Term::Constant(constant(literal)),
            Expr::Ident(name) => self.name(name)?,
            Expr::Select(select) => {
                if let Some(value) = self.dotted_name(parsed).and_then(|name| named_constant(&name))
                {
                    return Ok(Term::Constant(value));
                }
                let of = self.node(&select.operand)?;
                let key = Val::Text(select.field.as_str().into());
                match of {
                    Term::Variable(variable) if select.test && variable.is_namespace() => {
                        Term::Call {
                            function: Function::resolve("hasValue", true, 1)?,
                            arguments: vec![selection(of, Term::Constant(key), true)],
                        }
                    }
                    _ if select.test => Term::Has { of: Box::new(of), key },
                    _ => selection(of, Term::Constant(key), false),
                }
            }
            Expr::List(list) => {
                let values = self.nodes(&list.elements)?.into_iter().enumerate();
                let optional = |at| list.optional_indices.binary_search(&at).is_ok();
                Term::List(
                    values.map(|(at, value)| Element { value, optional: optional(at) }).collect(),
                )
            }
            Expr::Map(map) => {
                let mut entries = Vec::new();
                for entry in &map.entries {
                    let EntryExpr::MapEntry(entry) = &entry.expr else { return Err(unsupported()) };
                    let value =
                        Element { value: self.node(&entry.value)?, optional: entry.optional };
                    entries.push((self.node(&entry.key)?, value));
                }
                Term::Map(entries)
            }
            Expr::Comprehension(comprehension) => self.comprehension(comprehension)?,
            Expr::Call(call) => self.call(call)?,
            Expr::Struct(_) | Expr::Unspecified => return Err(unsupported()),
        })
    }

    fn with_local<T>(&mut self, name: &'a str, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.locals.push(name);
        let lowered = lower(self);
        self.locals.pop();
        lowered
    }

    fn name(&self, name: &str) -> Lowered {
        if let Some(position) = self.locals.iter().rposition(|local| *local == name) {
            return Ok(Term::Local(position));
        }
        let name = name.strip_prefix('.').unwrap_or(name);
        if let Some(variable) = self.variables.iter().find(|variable| variable.name() == name) {
            return Ok(Term::Variable(*variable));
        }
        if let Some(value) = named_constant(name) {
            return Ok(Term::Constant(value));
        }
        let known = self.variables.iter().map(|v| v.name()).chain(self.locals.iter().copied());
        Err(format!("there is no variable {} here; {}", quote(name), suggest(name, known)))
    }

    /// `a.b.c` as text, if it is short enough to name a constant and `a` is no variable.
    fn dotted_name(&self, mut parsed: &IdedExpr) -> Option<String> {
        let mut parts = Vec::new();
        while parts.len() < NAME_PARTS {
            match &parsed.expr {
                Expr::Select(select) if !select.test => {
                    parts.push(select.field.as_str());
                    parsed = &select.operand;
                }
                Expr::Ident(root) if !self.locals.contains(&root.as_str()) => {
                    parts.push(root);
                    parts.reverse();
                    return Some(parts.join("."));
                }
                _ => break,
            }
        }
        None
    }

    /// The full name, if the call is one such as `math.abs(x)`. A macro's variable that is named
    /// like a library keeps its own methods.
    fn qualified_name(&self, call: &CallExpr) -> Option<String> {
        let Expr::Ident(library) = &call.target.as_ref()?.expr else { return None };
        let name = format!("{library}.{}", call.func_name);
        let is_qualified = if self.locals.contains(&library.as_str()) {
            library::find(&name).is_some_and(|found| found.operands.contains(&call.args.len()))
        } else {
            let prefix = &name[..=library.len()];
            functions::names().any(|known| known.starts_with(prefix))
        };
        is_qualified.then_some(name)
    }

    fn call(&mut self, call: &'a CallExpr) -> Lowered {
        let (name, target) = match self.qualified_name(call) {
            Some(name) => (name, None),
            None => (call.func_name.clone(), call.target.as_deref()),
        };
        let operands: Vec<&IdedExpr> = target.into_iter().chain(&call.args).collect();
        if let Some(node) = self.expand(&name, &operands)? {
            return Ok(node);
        }
        let written_pattern = operands.get(1).and_then(|operand| match &operand.expr {
            Expr::Literal(LiteralValue::String(source)) => Some(source.inner()),
            _ => None,
        });
        let invalid = |error: PatternError| format!("the pattern is not valid: {error}");
        if let ("matches", [text, _], Some(source)) =
            (name.as_str(), &operands[..], written_pattern)
        {
            let pattern = Pattern::new(source, Anchoring::Search, self.budget).map_err(invalid)?;
            return Ok(Term::Matches { text: self.boxed(text)?, pattern: Box::new(pattern) });
        }
        Ok(match (name.as_str(), operands.as_slice()) {
            (operators::LOGICAL_AND | operators::LOGICAL_OR, _) => Term::Logic {
                decisive: name == operators::LOGICAL_OR,
                operands: self.nodes(operands)?,
            },
            (operators::CONDITIONAL, [condition, yes, no]) => Term::Conditional(Box::new([
                self.node(condition)?,
                self.node(yes)?,
                self.node(no)?,
            ])),
            (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [of, key]) => {
                selection(self.node(of)?, self.node(key)?, name != operators::INDEX)
            }
            _ => {
                let mut function = Function::resolve(&name, target.is_some(), operands.len())?;
                if let Some(source) = written_pattern.filter(|_| library::searches(&name)) {
                    function = function
                        .with_searcher(Searcher::new(source, self.budget).map_err(invalid)?);
                }
                Term::Call { function, arguments: self.nodes(operands)? }
            }
        })
    }
}

fn selection(of: Term, key: Term, optional: bool) -> Term {
    match (of, key) {
        (Term::Variable(of), Term::Constant(Val::Text(name))) if of.is_namespace() => {
            Term::Named { of, name, optional }
        }
        (of, key) => Term::Select { of: Box::new(of), key: Box::new(key), optional },
    }
}

fn unsupported() -> String {
    "message literals are not supported; write a map".to_owned()
}

fn constant(literal: &LiteralValue) -> Val {
    match literal {
        LiteralValue::Null => Val::Null,
        LiteralValue::Boolean(flag) => Val::Bool(*flag.inner()),
        LiteralValue::Int(number) => Val::Int(*number.inner()),
        LiteralValue::UInt(number) => Val::Uint(*number.inner()),
        LiteralValue::Double(number) => Val::Double(*number.inner()),
        LiteralValue::String(text) => Val::Text(text.inner().into()),
        LiteralValue::Bytes(bytes) => Val::Bytes(bytes.inner().to_vec().into()),
    }
}

/// A type, or a value of the protocol's enum. cel-go resolves that by its full name, and conditions
/// for function-sequencer may rely on it.
fn named_constant(name: &str) -> Option<Val> {
    match name.strip_prefix(READY_ENUM) {
        Some(value) => Ready::from_str_name(value).map(|ready| Val::Int(ready as i64)),
        None => TYPE_NAMES.into_iter().find(|type_name| *type_name == name).map(Val::Type),
    }
}
