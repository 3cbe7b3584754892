//! Random types of variables, each with a value that mostly fits it.

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

enum Type {
    Simple(&'static str),
    Collection(&'static str, Box<Type>),
    Tuple(Vec<Type>),
    Object(Vec<Attribute>),
}

struct Attribute {
    name: &'static str,
    ty: Type,
    is_optional: bool,
}

pub struct Types(StdRng);

impl Types {
    pub fn new(seed: u64) -> Types {
        Types(StdRng::seed_from_u64(seed))
    }

    /// The text of a type, and of a value.
    pub fn pair(&mut self) -> (String, String) {
        let ty = self.ty(3);
        (self.text(&ty), self.value(&ty))
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices.choose(&mut self.0).unwrap()
    }

    fn ty(&mut self, depth: usize) -> Type {
        match if depth == 0 {
            0
        } else {
            self.0.gen_range(0..8)
        } {
            0 => Type::Simple(self.pick(&["string", "string", "number", "bool", "any"])),
            1..=3 => Type::Collection(
                self.pick(&["list", "set", "map"]),
                self.ty(depth - 1).into(),
            ),
            4 => Type::Tuple(vec![self.ty(depth - 1), self.ty(0)]),
            _ => Type::Object(Vec::from(["a", "b"].map(|name| Attribute {
                name,
                ty: self.ty(depth - 1),
                is_optional: self.0.gen_bool(0.7),
            }))),
        }
    }

    fn text(&mut self, ty: &Type) -> String {
        match ty {
            Type::Simple(name) => name.to_string(),
            Type::Collection(kind, element) => format!("{kind}({})", self.text(element)),
            Type::Tuple(all) => format!("tuple([{}])", joined(all.iter().map(|ty| self.text(ty)))),
            Type::Object(all) => {
                let attributes = all.iter().map(
                    |Attribute {
                         name,
                         ty,
                         is_optional,
                     }| {
                        let text = self.text(ty);
                        match (is_optional, self.0.gen_bool(0.5)) {
                            (false, _) => format!("{name} = {text}"),
                            (true, false) => format!("{name} = optional({text})"),
                            (true, true) => {
                                format!("{name} = optional({text}, {})", self.value(ty))
                            }
                        }
                    },
                );
                format!("object({{ {} }})", joined(attributes))
            }
        }
    }

    fn value(&mut self, ty: &Type) -> String {
        let count = self.0.gen_range(0..4);
        match ty {
            _ if self.0.gen_bool(0.1) => "null".into(),
            _ if self.0.gen_bool(0.01) => self.pick(&["[]", "{}", "\"x\""]).into(),
            Type::Simple("string") => self.pick(&["\"x\"", "\"\"", "1.50", "true"]).into(),
            Type::Simple("number") => self.pick(&["9", "10", "\"1.50\""]).into(),
            Type::Simple("bool") => self.pick(&["true", "false", "\"1\""]).into(),
            Type::Simple(_) => self
                .pick(&["\"x\"", "\"y\"", "1", "2", "[1]", "{ k = 1 }"])
                .into(),
            Type::Collection("map", element) => {
                let entries = (0..count).map(|key| format!("k{key} = {}", self.value(element)));
                format!("{{ {} }}", joined(entries))
            }
            Type::Collection(_, element) => {
                format!("[{}]", joined((0..count).map(|_| self.value(element))))
            }
            Type::Tuple(all) => format!("[{}]", joined(all.iter().map(|ty| self.value(ty)))),
            Type::Object(all) => {
                let given = all.iter().filter_map(|attribute| {
                    let is_given = !attribute.is_optional || self.0.gen_bool(0.6);
                    is_given.then(|| format!("{} = {}", attribute.name, self.value(&attribute.ty)))
                });
                format!(
                    "{{ {} }}",
                    joined(given.chain((count == 0).then(|| "extra = 0".into())))
                )
            }
        }
    }
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    Vec::from_iter(parts).join(", ")
}
