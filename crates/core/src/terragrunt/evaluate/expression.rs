//! Walks an expression. The evaluator of `hcl-rs` will not do: it needs every variable beforehand, and its functions
//! cannot know which file calls them.

use std::collections::BTreeMap;

use hcl::edit::{
    expr::{
        BinaryOp, BinaryOperator, Expression, ForExpr, FuncCall, Object, ObjectKey, Traversal, TraversalOperator,
        UnaryOperator,
    },
    template::{Element, Strip},
};

use super::{
    functions,
    scope::Evaluation,
    value::{BYTES_PER_STEP, Fault, Outcome, Value},
};

/// This also ends every cycle of locals or of files.
const DEEPEST: usize = 64;

impl Evaluation<'_> {
    pub(crate) fn evaluate(&mut self, scope: usize, expression: &Expression) -> Outcome {
        self.depth += 1;
        let outcome = if self.depth > DEEPEST {
            Err(Fault::unknown("has a value that refers to itself, or is nested too deeply"))
        } else {
            self.spend(1).and_then(|()| self.walk(scope, expression))
        };
        self.depth -= 1;
        let weight = match &outcome {
            Ok(value) => value.weight(0),
            Err(fault) => (fault.start.len() + fault.cause.len()) / BYTES_PER_STEP,
        };
        self.spend(weight).and(outcome).map_err(|mut fault| {
            // Only these pass a text on with its start unchanged.
            let keeps_start = matches!(
                expression,
                Expression::StringTemplate(_) | Expression::Traversal(_) | Expression::Parenthesis(_)
            );
            if !keeps_start {
                fault.start.clear();
            }
            fault.within(self.name(scope))
        })
    }

    fn walk(&mut self, scope: usize, expression: &Expression) -> Outcome {
        match expression {
            Expression::Null(_) => Ok(Value::Null),
            Expression::Bool(flag) => Ok(Value::Bool(**flag)),
            Expression::Number(number) => Value::whole(number.as_i64()),
            Expression::String(text) => Ok(Value::Text(text.as_str().into())),
            Expression::Array(items) => self.items(scope, items.iter()).map(Value::List),
            Expression::Object(object) => self.object(scope, object),
            Expression::StringTemplate(template) => self.template(scope, template.iter()),
            Expression::HeredocTemplate(heredoc) => self.template(scope, heredoc.template.iter()),
            Expression::Parenthesis(inner) => self.evaluate(scope, inner.inner()),
            Expression::Variable(name) => self.variable(scope, name.as_str()),
            Expression::Conditional(choice) => {
                let holds = self.evaluate(scope, &choice.cond_expr)?.flag()?;
                self.evaluate(scope, if holds { &choice.true_expr } else { &choice.false_expr })
            }
            Expression::FuncCall(call) => self.call(scope, call),
            Expression::Traversal(traversal) => self.traverse(scope, traversal),
            Expression::UnaryOp(operation) => {
                let operand = self.evaluate(scope, &operation.expr)?;
                match *operation.operator {
                    UnaryOperator::Not => Ok(Value::Bool(!operand.flag()?)),
                    UnaryOperator::Neg => Value::whole(operand.number()?.checked_neg()),
                }
            }
            Expression::BinaryOp(operation) => self.operate(scope, operation),
            Expression::ForExpr(each) => self.repeat(scope, each),
        }
    }

    fn items<'e>(&mut self, scope: usize, items: impl Iterator<Item = &'e Expression>) -> Outcome<Vec<Value>> {
        let mut values = Vec::new();
        for item in items {
            self.spend(0)?;
            values.push(Value::item(self.evaluate(scope, item))?);
        }
        Ok(values)
    }

    fn object(&mut self, scope: usize, object: &Object) -> Outcome {
        let mut fields = BTreeMap::new();
        for (key, field) in object {
            self.spend(0)?;
            let key = match key {
                ObjectKey::Ident(name) => name.as_str().into(),
                ObjectKey::Expression(key) => self.evaluate(scope, key)?.text()?,
            };
            fields.insert(key, Value::item(self.evaluate(scope, field.expr()))?);
        }
        Ok(Value::Map(fields))
    }

    fn template<'e>(&mut self, scope: usize, elements: impl Iterator<Item = &'e Element>) -> Outcome {
        let mut elements = elements.peekable();
        let mut text = String::new();
        let mut is_first = true;
        while let Some(element) = elements.next() {
            let part = match element {
                Element::Literal(literal) => Ok(literal.as_str().to_owned()),
                Element::Interpolation(inner) if inner.strip == Strip::None => {
                    let value = self.evaluate(scope, &inner.expr);
                    // A lone interpolation keeps its type.
                    if is_first && elements.peek().is_none() {
                        return value;
                    }
                    value.and_then(|value| value.text())
                }
                _ => Err(Fault::unknown("has a template with `%{` or `~`, which Terrace does not evaluate")),
            };
            match part {
                Ok(part) => text += &part,
                Err(mut fault) => {
                    fault.start.insert_str(0, &text);
                    return Err(fault);
                }
            }
            is_first = false;
        }
        Ok(Value::Text(text))
    }

    fn traverse(&mut self, scope: usize, traversal: &Traversal) -> Outcome {
        let mut value = self.evaluate(scope, &traversal.expr)?;
        for operator in &traversal.operators {
            let key = match operator.value() {
                TraversalOperator::GetAttr(name) => name.as_str().into(),
                TraversalOperator::LegacyIndex(index) => index.value().to_string(),
                TraversalOperator::Index(key) => match self.evaluate(scope, key) {
                    Ok(key) => key.text()?,
                    Err(fault) => return Err(Fault { start: String::new(), ..fault }),
                },
                _ => return Err(Fault::unknown("has a splat, which Terrace does not evaluate")),
            };
            value = self.member(value, &key)?;
            self.spend(value.weight(0).saturating_add(key.len() / BYTES_PER_STEP))?;
        }
        Ok(value)
    }

    fn operate(&mut self, scope: usize, operation: &BinaryOp) -> Outcome {
        let (left, right) = (self.evaluate(scope, &operation.lhs_expr)?, self.evaluate(scope, &operation.rhs_expr)?);
        Ok(Value::Bool(match *operation.operator {
            BinaryOperator::Eq => left.equals(&right)?,
            BinaryOperator::NotEq => !left.equals(&right)?,
            BinaryOperator::And => left.flag()? && right.flag()?,
            BinaryOperator::Or => left.flag()? || right.flag()?,
            BinaryOperator::Less => left.number()? < right.number()?,
            BinaryOperator::LessEq => left.number()? <= right.number()?,
            BinaryOperator::Greater => left.number()? > right.number()?,
            BinaryOperator::GreaterEq => left.number()? >= right.number()?,
            BinaryOperator::Plus => return Value::whole(left.number()?.checked_add(right.number()?)),
            BinaryOperator::Minus => return Value::whole(left.number()?.checked_sub(right.number()?)),
            BinaryOperator::Mul => return Value::whole(left.number()?.checked_mul(right.number()?)),
            BinaryOperator::Mod => return Value::whole(left.number()?.checked_rem(right.number()?)),
            BinaryOperator::Div => return Err(Fault::unknown("divides, which Terrace does not evaluate")),
        }))
    }

    fn repeat(&mut self, scope: usize, each: &ForExpr) -> Outcome {
        let collection = self.evaluate(scope, &each.intro.collection_expr)?;
        let pairs: Vec<(Value, Value)> = match self.unfold(collection)? {
            Value::List(items) => (0..).map(Value::Number).zip(items).collect(),
            other => other.map()?.iter().map(|(key, field)| (Value::Text(key.clone()), field.clone())).collect(),
        };
        let (mut items, mut fields) = (Vec::new(), BTreeMap::new());
        let around = self.bound.len();
        for (key, item) in pairs {
            self.bound.extend(each.intro.key_var.iter().map(|name| (scope, name.as_str().into(), key.clone())));
            self.bound.push((scope, each.intro.value_var.as_str().into(), item));
            let made = self.round(scope, each);
            self.bound.truncate(around);
            match made? {
                Some((Some(key), field)) => _ = fields.insert(key, field),
                Some((None, item)) => items.push(item),
                None => {}
            }
        }
        Ok(if each.key_expr.is_some() { Value::Map(fields) } else { Value::List(items) })
    }

    /// The key and the value that one round of a `for` makes, unless its condition leaves it out.
    fn round(&mut self, scope: usize, each: &ForExpr) -> Outcome<Option<(Option<String>, Value)>> {
        self.spend(1)?;
        if each.grouping {
            return Err(Fault::unknown("groups in a `for`, which Terrace does not evaluate"));
        }
        if let Some(condition) = &each.cond
            && !self.evaluate(scope, &condition.expr)?.flag()?
        {
            return Ok(None);
        }
        let key = each.key_expr.as_ref().map(|key| self.evaluate(scope, key)?.text()).transpose()?;
        Ok(Some((key, Value::item(self.evaluate(scope, &each.value_expr))?)))
    }

    fn call(&mut self, scope: usize, call: &FuncCall) -> Outcome {
        let name = call.name.name.as_str();
        if name == "try" || name == "can" {
            let mut outcome = Err(Fault::certain("calls try() with nothing"));
            for argument in &call.args {
                outcome = self.evaluate(scope, argument);
                if !outcome.as_ref().is_err_and(|fault| fault.is_certain) {
                    break;
                }
            }
            return match outcome {
                Ok(_) if name == "can" => Ok(Value::Bool(true)),
                Err(fault) if name == "can" && fault.is_certain => Ok(Value::Bool(false)),
                other => other,
            };
        }
        let mut arguments = self.items(scope, call.args.iter())?;
        if call.args.expand_final() {
            let last = arguments.pop().unwrap_or(Value::Null);
            arguments.extend_from_slice(last.list()?);
        }
        let arguments = arguments.into_iter().map(|argument| self.unfold(argument)).collect::<Outcome<Vec<_>>>()?;
        if let Some(value) = self.call_about_places(scope, name, &arguments)? {
            return Ok(value);
        }
        self.spend(functions::work(name, &arguments))?;
        functions::call(name, &arguments)
    }
}
