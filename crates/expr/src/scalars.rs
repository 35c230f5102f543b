//! Calls the cel crate's functions over scalars.

use std::sync::{Arc, LazyLock};

use cel::{
    Context, Env, ExecutionError, IdedExpr, Value,
    common::ast::{CallExpr, Expr},
};

use super::{
    functions::Call,
    value::{Evaluated, Val},
};

/// Steps for one call, besides those for its operands' bytes.
pub const CALL_COST: usize = 50;

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    // These fail only on a name that is declared twice, and a test calls every function.
    let _ = env.add_extension(cel::extensions::strings);
    let _ = env.add_extension(cel::extensions::math);
    let _ = env.add_extension(cel::extensions::encoders);
    Arc::new(env)
});

/// A method's receiver is its first operand.
pub fn call(name: &str, is_method: bool, operands: Vec<Value>) -> Result<Value, ExecutionError> {
    let mut context = Context::with_env(Arc::clone(&ENV));
    let mut args = Vec::new();
    for (operand, variable) in operands.into_iter().zip(["a", "b", "c"]) {
        context.add_variable_from_value(variable, operand);
        args.push(IdedExpr { id: 0, expr: Expr::Ident(variable.to_owned()) });
    }
    let target = (is_method && !args.is_empty()).then(|| Box::new(args.remove(0)));
    let call = CallExpr { func_name: name.to_owned(), target, args };
    context.resolve(&IdedExpr { id: 0, expr: Expr::Call(call) })
}

/// Has the crate's function of the same name answer the call.
pub fn delegate(request: &Call) -> Evaluated {
    delegate_to(request.name(), request.is_method(), request)
}

pub fn delegate_to(name: &str, is_method: bool, request: &Call) -> Evaluated {
    request.budget.spend(CALL_COST)?;
    request.budget.spend_on_bytes(4 * request.operands.iter().map(Val::byte_len).sum::<usize>())?;

    let values = request.operands.iter().map(to_crate).collect::<Option<_>>();
    match call(name, is_method, values.ok_or_else(|| request.wrong_types())?) {
        Ok(value) => from_crate(value).ok_or_else(|| request.wrong_types()),
        Err(
            ExecutionError::NoSuchOverload(_)
            | ExecutionError::UnsupportedBinaryOperator(..)
            | ExecutionError::UndeclaredReference(_),
        ) => Err(request.wrong_types()),
        Err(_) => Err(request.failed("a value is out of range or not in the expected form")),
    }
}

fn to_crate(value: &Val) -> Option<Value> {
    Some(match value {
        Val::Null => Value::Null,
        Val::Bool(flag) => Value::Bool(*flag),
        Val::Int(number) => Value::Int(*number),
        Val::Uint(number) => Value::UInt(*number),
        Val::Double(number) => Value::Float(*number),
        Val::Text(text) => (&**text).into(),
        Val::Bytes(bytes) => bytes.to_vec().into(),
        Val::Time(time) => (**time).clone(),
        _ => return None,
    })
}

fn from_crate(value: Value) -> Option<Val> {
    Some(match value {
        Value::Bool(flag) => Val::Bool(flag),
        Value::Int(number) => Val::Int(number),
        Value::UInt(number) => Val::Uint(number),
        Value::Float(number) => Val::Double(number),
        Value::String(text) => Val::Text(Arc::unwrap_or_clone(text).into()),
        Value::Bytes(bytes) => Val::Bytes(Arc::unwrap_or_clone(bytes).into()),
        Value::Duration(_) | Value::Timestamp(_) => Val::Time(Arc::new(value)),
        _ => return None,
    })
}
