//! Calls the cel crate's functions over scalars.

use std::sync::{Arc, LazyLock};

use cel::{
    Context, Env, ExecutionError, IdedExpr, Value,
    common::ast::{CallExpr, Expr},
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
