//! Traffic with a part taken out or swapped passes unchanged, and never brings the relay down.

use seamline_core::dice::Dice;
use serde_json::{Value, json};

use super::apis::{Script, scripts};
use super::{ModelRig, whole};

/// `value` with one value somewhere in it replaced by one of another type.
fn mangled(value: &Value, dice: &mut Dice) -> Value {
    let mut copy = value.clone();
    let mut place = &mut copy;
    for _ in 0..=dice.below(6) {
        let count = place.as_array().map(Vec::len).or(place.as_object().map(|members| members.len())).unwrap_or(0);
        if count == 0 {
            break;
        }
        let nth = dice.below(count);
        place = match place {
            Value::Array(items) => &mut items[nth],
            other => other.as_object_mut().unwrap().values_mut().nth(nth).unwrap(),
        };
    }
    let others = [json!(null), json!([]), json!({}), json!(""), json!("é"), json!(-1), json!([[{ "type": 1 }]])];
    *place = dice.pick(&others).unwrap().clone();
    copy
}

#[tokio::test]
async fn mangled_requests_and_replies_pass_unchanged() {
    let mut dice = Dice::new("mangled".to_owned());
    for Script { path, first, whole: reply, second, .. } in scripts() {
        let mut relay = ModelRig::new().await;
        let reply: Value = serde_json::from_str(reply.body()).unwrap();
        for _ in 0..40 {
            relay.passes(path, first.clone(), whole(mangled(&reply, &mut dice))).await;
            relay.passes(path, mangled(&second, &mut dice), whole(reply.clone())).await;
        }
    }
}
