//! Parses CEL with the cel crate, and turns its syntax tree into ours.

use cel::{
    IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators},
    parser::PrattParser,
};

use super::{
    Variable,
    functions::Function,
    tree::{Element, Loop, Node},
    value::Val,
};
use crate::{
    common::pattern::{Anchoring, Pattern},
    fault::{clip, quote, suggest},
    limits::{self, Budget},
    wire::proto::Ready,
};

type Lowered<T = Node> = Result<T, String>;

const READY_ENUM: &str = "apiextensions.fn.proto.v1.Ready";
const TYPE_NAMES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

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

    fn boxed(&mut self, parsed: &'a IdedExpr) -> Lowered<Box<Node>> {
        self.node(parsed).map(Box::new)
    }

    fn nodes(&mut self, parsed: impl IntoIterator<Item = &'a IdedExpr>) -> Lowered<Vec<Node>> {
        parsed.into_iter().map(|parsed| self.node(parsed)).collect()
    }

    fn unguarded_node(&mut self, parsed: &'a IdedExpr) -> Lowered {
        Ok(match &parsed.expr {
            Expr::Literal(literal) => Node::Constant(constant(literal)),
            Expr::Ident(name) => self.name(name)?,
            Expr::Select(select) => {
                if let Some(ready) = ready_constant(parsed) {
                    return Ok(Node::Constant(Val::Int(ready as i64)));
                }
                let of = self.node(&select.operand)?;
                let key = Val::Text(select.field.as_str().into());
                match of {
                    Node::Variable(variable) if select.test && variable.is_namespace() => {
                        Node::Call {
                            function: Function::resolve("hasValue", true, 1)?,
                            arguments: vec![selection(of, Node::Constant(key), true)],
                        }
                    }
                    _ if select.test => Node::Has { of: Box::new(of), key },
                    _ => selection(of, Node::Constant(key), false),
                }
            }
            Expr::List(list) => {
                let values = self.nodes(&list.elements)?.into_iter().enumerate();
                let optional = |at| list.optional_indices.binary_search(&at).is_ok();
                Node::List(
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
                Node::Map(entries)
            }
            Expr::Comprehension(comprehension) => {
                let over = self.boxed(&comprehension.iter_range)?;
                let body =
                    self.with_local(&comprehension.iter_var, |l| l.loop_body(comprehension))?;
                Node::Loop { over, body: Box::new(body) }
            }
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
            return Ok(Node::Local(position));
        }
        let name = name.strip_prefix('.').unwrap_or(name);
        if let Some(variable) = self.variables.iter().find(|variable| variable.name() == name) {
            return Ok(Node::Variable(*variable));
        }
        if let Some(type_name) = TYPE_NAMES.into_iter().find(|type_name| *type_name == name) {
            return Ok(Node::Constant(Val::Type(type_name)));
        }
        let known = self.variables.iter().map(|v| v.name()).chain(self.locals.iter().copied());
        Err(format!("there is no variable {} here; {}", quote(name), suggest(name, known)))
    }

    /// The parser expands each macro into a fold. Its step tells which macro it was.
    fn loop_body(&mut self, comprehension: &'a ComprehensionExpr) -> Lowered<Loop> {
        let appended = |step: &'a IdedExpr| match operator_call(step)? {
            (operators::ADD, [_, IdedExpr { expr: Expr::List(list), .. }]) => list.elements.first(),
            _ => None,
        };
        if let Some(item) = appended(&comprehension.loop_step) {
            return Ok(Loop::Collect { keep: None, item: self.node(item)? });
        }
        Ok(match operator_call(&comprehension.loop_step) {
            Some((name @ (operators::LOGICAL_AND | operators::LOGICAL_OR), [_, predicate])) => {
                let decisive = name == operators::LOGICAL_OR;
                Loop::Quantifier { decisive, predicate: self.node(predicate)? }
            }
            Some((operators::CONDITIONAL, [guard, step, _])) => match appended(step) {
                Some(item) => {
                    Loop::Collect { keep: Some(self.node(guard)?), item: self.node(item)? }
                }
                None => Loop::ExistsOne(self.node(guard)?),
            },
            _ => return Err(unsupported()),
        })
    }

    fn call(&mut self, call: &'a CallExpr) -> Lowered {
        let (name, target) = match call.target.as_deref() {
            Some(IdedExpr { expr: Expr::Ident(namespace), .. })
                if Function::NAMESPACES.contains(&namespace.as_str())
                    && !self.locals.contains(&namespace.as_str()) =>
            {
                (format!("{namespace}.{}", call.func_name), None)
            }
            target => (call.func_name.clone(), target),
        };
        let operands: Vec<&IdedExpr> = target.into_iter().chain(&call.args).collect();
        Ok(match (name.as_str(), operands.as_slice()) {
            (operators::LOGICAL_AND | operators::LOGICAL_OR, _) => Node::Logic {
                decisive: name == operators::LOGICAL_OR,
                operands: self.nodes(operands)?,
            },
            (operators::CONDITIONAL, [condition, yes, no]) => Node::Conditional(Box::new([
                self.node(condition)?,
                self.node(yes)?,
                self.node(no)?,
            ])),
            (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [of, key]) => {
                selection(self.node(of)?, self.node(key)?, name != operators::INDEX)
            }
            ("or" | "orValue", [optional, otherwise]) => Node::Fallback {
                optional: self.boxed(optional)?,
                otherwise: self.boxed(otherwise)?,
                unwrap: name == "orValue",
            },
            (
                "optMap" | "optFlatMap",
                [optional, IdedExpr { expr: Expr::Ident(local), .. }, body],
            ) => Node::MapOptional {
                optional: self.boxed(optional)?,
                body: self.with_local(local, |lowering| lowering.boxed(body))?,
                wrap: name == "optMap",
            },
            (
                "matches",
                [text, IdedExpr { expr: Expr::Literal(LiteralValue::String(source)), .. }],
            ) => {
                let pattern = Pattern::new(source.inner(), Anchoring::Search, self.budget)
                    .map_err(|error| format!("the pattern is not valid: {error}"))?;
                Node::Matches { text: self.boxed(text)?, pattern: Box::new(pattern) }
            }
            _ => Node::Call {
                function: Function::resolve(&name, target.is_some(), operands.len())?,
                arguments: self.nodes(operands)?,
            },
        })
    }
}

fn selection(of: Node, key: Node, optional: bool) -> Node {
    match (of, key) {
        (Node::Variable(of), Node::Constant(Val::Text(name))) if of.is_namespace() => {
            Node::Named { of, name, optional }
        }
        (of, key) => Node::Select { of: Box::new(of), key: Box::new(key), optional },
    }
}

fn unsupported() -> String {
    "message literals are not supported; write a map".to_owned()
}

fn operator_call(parsed: &IdedExpr) -> Option<(&str, &[IdedExpr])> {
    let Expr::Call(call) = &parsed.expr else { return None };
    Some((&call.func_name, &call.args))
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

/// cel-go resolves the protocol's enum by its full name, and conditions for function-sequencer
/// may rely on that.
fn ready_constant(parsed: &IdedExpr) -> Option<Ready> {
    let Expr::Select(select) = &parsed.expr else { return None };
    let mut operand = &select.operand.expr;
    for wanted in READY_ENUM.rsplit('.') {
        match operand {
            Expr::Select(outer) if outer.field == wanted => operand = &outer.operand.expr,
            Expr::Ident(root) if root == wanted && READY_ENUM.starts_with(wanted) => {
                return Ready::from_str_name(&select.field);
            }
            _ => break,
        }
    }
    None
}
