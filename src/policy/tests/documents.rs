//! Generates random plans, over so few names and values that a random rule often holds.

use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::{IteratorRandom, SliceRandom};
use serde_json::{Map, Value, json};

pub const NAMES: [&str; 3] = ["a", "b", "c"];

/// Floats that equal ints, and the ints around the ends of 64 bits.
#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "1.0", "1.0", "2.5", "1e0", "-0", "-0.0", "-1", "1e400", "9223372036854775807",
    "9223372036854775808", "-9223372036854775808", "18446744073709551617",
];

/// The text of a plan, in which a key may be escaped, or repeat with the same value or another.
pub fn text(random: &mut StdRng, plan: &Value) -> String {
    let mut text = plan.to_string();
    let keys = Vec::from_iter(text.match_indices("\"b\":").map(|(at, _)| at));
    if let (Some(&at), 0) = (keys.choose(random), random.gen_range(0..8)) {
        let spelling = [r#""\u0062":"#, r#""b":1,"b":1,"d":"#, r#""b":1,"b":"#];
        text.replace_range(at..at + 4, spelling.choose(random).unwrap());
    }
    text
}

/// Gives some part of a value another type, takes it away, or repeats it.
pub fn damage(random: &mut StdRng, whole: &mut Value) {
    let goes_on = random.gen_bool(0.85);
    match whole {
        Value::Object(fields) if !fields.is_empty() => {
            let key = fields.keys().choose(random).unwrap().clone();
            match random.gen_bool(0.85) {
                true => damage(random, &mut fields[&key]),
                false => drop(fields.shift_remove(&key)),
            }
        }
        Value::Array(elements) if goes_on && !elements.is_empty() => {
            if random.gen_bool(0.3) {
                elements.push(elements[0].clone());
            }
            let at = random.gen_range(0..elements.len());
            damage(random, &mut elements[at]);
        }
        _ => *whole = value(random, 1),
    }
}

fn object(random: &mut StdRng, mut member: impl FnMut(&mut StdRng) -> Value) -> Value {
    let mut names = NAMES;
    names.shuffle(random);
    let count = *[0, 1, 2, 2, 3, 3, 3].choose(random).unwrap();
    let fields = names[..count].iter();
    Map::from_iter(fields.map(|name| (name.to_string(), member(random)))).into()
}

fn value(random: &mut StdRng, depth: u32) -> Value {
    match random.gen_range(0..if depth == 0 { 20 } else { 34 }) {
        0..7 => json!(random.gen_range(0..3)),
        7..12 => json!(["a", "b", "xa", ""].choose(random)),
        12..14 => json!(random.r#gen::<bool>()),
        14..16 => Value::Null,
        16 => NUMBERS.choose(random).unwrap().parse().unwrap(),
        17 => json!([r#"{"a": 1}"#, "[1, \"é\"]"].choose(random)),
        18 => json!({*["$unknown", "$unknown", "$sensitive"].choose(random).unwrap(): true}),
        19 => json!({}),
        20..26 => Value::from_iter((0..random.gen_range(0..3)).map(|_| value(random, depth - 1))),
        _ => object(random, |random| value(random, depth - 1)),
    }
}

fn side(random: &mut StdRng) -> Value {
    object(random, |random| value(random, 2))
}

/// The action, and the sides that it has.
fn delta(random: &mut StdRng) -> (&'static str, Option<Value>, Option<Value>) {
    let after = side(random);
    match random.gen_range(0..8) {
        0 => ("delete", Some(after), None),
        1 | 2 => ("update", Some(after.clone()), Some(after)),
        3 | 4 => ("update", Some(side(random)), Some(after)),
        _ => ("create", None, Some(after)),
    }
}

pub fn pravo_plan(random: &mut StdRng, size: usize) -> Value {
    let change = |number| {
        let (action, before, after) = delta(random);
        let secrets = Vec::from_iter(random.gen_bool(0.15).then(|| [NAMES.choose(random)]));
        json!({
            "addr": format!("n{number}"), "mode": "managed", "type": NAMES.choose(random),
            "name": "n", "action": action, "before": before, "after": after, "sensitive": secrets,
        })
    };
    let changes = Value::from_iter((0..size).map(change));
    json!({"format": 1, "actor": random.r#gen::<bool>().then_some("a"), "changes": changes})
}

/// Marks need not have the shape of the value.
fn marks(random: &mut StdRng, depth: u32) -> Value {
    match random.gen_range(0..if depth == 0 { 6 } else { 10 }) {
        0 => json!(true),
        1..6 => json!(false),
        6 | 7 => Value::from_iter((0..random.gen_range(0..3)).map(|_| marks(random, depth - 1))),
        _ => object(random, |random| marks(random, depth - 1)),
    }
}

pub fn tofu_plan(random: &mut StdRng, size: usize) -> Value {
    let change = |number| {
        let (action, before, after) = delta(random);
        let [unknown, old, new] = [(); 3].map(|()| object(random, |random| marks(random, 2)));
        json!({
            "address": format!("thing.n{number}"), "mode": "managed",
            "type": NAMES.choose(random), "name": "n",
            "change": {
                "actions": [action], "before": before, "after": after,
                "after_unknown": unknown, "before_sensitive": old, "after_sensitive": new,
            },
        })
    };
    json!({"format_version": "1.2", "resource_changes": Value::from_iter((0..size).map(change))})
}
