//! The calls whose operands are not simply evaluated first: those that name variables, and those
//! that may skip an operand.

use cel::{
    IdedExpr,
    common::ast::{ComprehensionExpr, Expr, operators},
};

use super::{Lowered, Lowering, unsupported};
use crate::tree::{Collection, Fold, Loop, Term};

/// Each macro's name, and how it is written.
pub const MACROS: &[(&str, &str)] = &[
    ("has", "has(x.field)"),
    ("all", "list.all(x, test) or all(key, value, test)"),
    ("exists", "list.exists(x, test) or exists(key, value, test)"),
    ("exists_one", "list.exists_one(x, test) or exists_one(key, value, test)"),
    ("existsOne", "list.existsOne(x, test) or existsOne(key, value, test)"),
    ("map", "list.map(x[, test], result), or transformList(key, value, result)"),
    ("filter", "list.filter(x, test), or transformMap(key, value, test, value)"),
    ("transformList", "list.transformList(key, value[, test], result)"),
    ("transformMap", "map.transformMap(key, value[, test], result)"),
    ("transformMapEntry", "list.transformMapEntry(key, value[, test], {newKey: newValue})"),
    ("sortBy", "list.sortBy(x, key)"),
    ("cel.bind", "cel.bind(name, value, result)"),
    ("or", "optional.or(optional)"),
    ("orValue", "optional.orValue(value)"),
    ("optMap", "optional.optMap(x, result)"),
    ("optFlatMap", "optional.optFlatMap(x, optional)"),
];

impl<'a> Lowering<'a> {
    /// `None` if the call is no macro. The receiver is the first operand.
    pub(super) fn expand(
        &mut self,
        name: &str,
        operands: &[&'a IdedExpr],
    ) -> Lowered<Option<Term>> {
        let variable = |at: usize| match &operands.get(at)?.expr {
            Expr::Ident(variable) => Some(variable.as_str()),
            _ => None,
        };
        Ok(Some(match (name, operands, variable(0), variable(1), variable(2)) {
            ("or" | "orValue", [optional, otherwise], ..) => Term::Fallback {
                optional: self.boxed(optional)?,
                otherwise: self.boxed(otherwise)?,
                unwrap: name == "orValue",
            },
            ("optMap" | "optFlatMap", [optional, _, body], _, Some(local), _) => {
                Term::MapOptional {
                    optional: self.boxed(optional)?,
                    body: self.with_local(local, |lowering| lowering.boxed(body))?,
                    wrap: name == "optMap",
                }
            }
            ("cel.bind", [_, value, body], Some(local), ..) => Term::Bind {
                value: self.boxed(value)?,
                body: self.with_local(local, |lowering| lowering.boxed(body))?,
            },
            ("sortBy", [over, _, key], _, Some(local), _) => {
                let over = self.boxed(over)?;
                let fold = Fold::SortBy(self.with_local(local, |lowering| lowering.node(key))?);
                Term::Loop { over, body: Box::new(Loop { binds_pair: false, fold }) }
            }
            (_, [over, _, _, steps @ ..], _, Some(key), Some(value)) => {
                let fold = self.with_local(key, |lowering| {
                    lowering.with_local(value, |lowering| lowering.pair_fold(name, steps))
                });
                let Some(fold) = fold? else { return Ok(None) };
                if key == value {
                    return Err(format!("the two variables of {name} need different names"));
                }
                let body = Box::new(Loop { binds_pair: true, fold });
                Term::Loop { over: self.boxed(over)?, body }
            }
            _ => return Ok(None),
        }))
    }

    /// The body of a macro with two variables, from the operands after them.
    fn pair_fold(&mut self, name: &str, steps: &[&'a IdedExpr]) -> Lowered<Option<Fold>> {
        let into = match (name, steps) {
            ("all" | "exists", [test]) => {
                let decisive = name == "exists";
                return Ok(Some(Fold::Quantifier { decisive, predicate: self.node(test)? }));
            }
            ("existsOne" | "exists_one", [test]) => {
                return Ok(Some(Fold::ExistsOne(self.node(test)?)));
            }
            ("transformList", _) => Collection::List,
            ("transformMap", _) => Collection::Map,
            ("transformMapEntry", _) => Collection::MergedMaps,
            _ => return Ok(None),
        };
        let (keep, item) = match steps {
            [item] => (None, item),
            [keep, item] => (Some(self.node(keep)?), item),
            _ => return Ok(None),
        };
        Ok(Some(Fold::Collect { keep, item: self.node(item)?, into }))
    }

    /// One of the standard macros, which the parser has expanded already.
    pub(super) fn comprehension(&mut self, parsed: &'a ComprehensionExpr) -> Lowered {
        let over = self.boxed(&parsed.iter_range)?;
        let fold = self.with_local(&parsed.iter_var, |l| l.standard_fold(&parsed.loop_step))?;
        Ok(Term::Loop { over, body: Box::new(Loop { binds_pair: false, fold }) })
    }

    /// The step of the parser's expansion tells which macro it was.
    fn standard_fold(&mut self, step: &'a IdedExpr) -> Lowered<Fold> {
        let appended = |step: &'a IdedExpr| match operator_call(step)? {
            (operators::ADD, [_, IdedExpr { expr: Expr::List(list), .. }]) => list.elements.first(),
            _ => None,
        };
        let into = Collection::List;
        if let Some(item) = appended(step) {
            return Ok(Fold::Collect { keep: None, item: self.node(item)?, into });
        }
        Ok(match operator_call(step) {
            Some((name @ (operators::LOGICAL_AND | operators::LOGICAL_OR), [_, predicate])) => {
                let decisive = name == operators::LOGICAL_OR;
                Fold::Quantifier { decisive, predicate: self.node(predicate)? }
            }
            Some((operators::CONDITIONAL, [guard, step, _])) => match appended(step) {
                Some(item) => {
                    Fold::Collect { keep: Some(self.node(guard)?), item: self.node(item)?, into }
                }
                None => Fold::ExistsOne(self.node(guard)?),
            },
            _ => return Err(unsupported()),
        })
    }
}

fn operator_call(parsed: &IdedExpr) -> Option<(&str, &[IdedExpr])> {
    let Expr::Call(call) = &parsed.expr else { return None };
    Some((&call.func_name, &call.args))
}
