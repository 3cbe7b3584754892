//! Parses the addresses of instances, and references as a plan spells them.

use std::sync::Arc;

use smallvec::SmallVec;

/// A name in an address, and its instance key with the brackets, which may be empty.
pub type Segment<'a> = (&'a str, &'a str);

fn segments(mut address: &str) -> SmallVec<[Segment<'_>; 6]> {
    let mut found = SmallVec::new();
    loop {
        address = address.trim_start_matches(['.', '[']);
        if address.is_empty() {
            return found;
        }
        let (name, rest) = address.split_at(address.find(['.', '[']).unwrap_or(address.len()));
        let (key, rest) = rest.split_at(key_length(rest).unwrap_or(0));
        found.push((name, key));
        address = rest;
    }
}

/// The length of the `[0]` or `["a.b]"]` that the text starts with.
fn key_length(text: &str) -> Option<usize> {
    let mut bytes = text.strip_prefix('[')?.bytes().enumerate();
    let mut is_quoted = false;
    loop {
        match bytes.next()? {
            (_, b'"') => is_quoted = !is_quoted,
            (_, b'\\') if is_quoted => drop(bytes.next()),
            (at, b']') if !is_quoted => return Some(at + 2),
            _ => {}
        }
    }
}

/// An address taken apart.
pub struct InstanceAddress<'a> {
    /// The calls that lead to its module.
    pub modules: Vec<Segment<'a>>,
    /// The address of the block within its module, such as `data.local_file.motd`.
    pub block: &'a str,
    pub key: &'a str,
}

impl<'a> InstanceAddress<'a> {
    pub fn parse(address: &'a str) -> InstanceAddress<'a> {
        let all = segments(address);
        let (mut modules, mut rest) = (Vec::new(), &all[..]);
        while let [("module", _), call, more @ ..] = rest {
            modules.push(*call);
            rest = more;
        }
        let length = match rest {
            [("data" | "ephemeral", _), ..] => 3,
            _ => 2,
        };
        let rest = &rest[..length.min(rest.len())];
        let offset = |name: &str| name.as_ptr().addr() - address.as_ptr().addr();
        let ends = rest.first().zip(rest.last());
        InstanceAddress {
            modules,
            block: ends.map_or("", |((first, _), (last, _))| {
                &address[offset(first)..offset(last) + last.len()]
            }),
            key: rest.last().map_or("", |(_, key)| key),
        }
    }
}

/// A reference's names and constant keys. HCL takes `a.b` for `a["b"]`, and `[0]` for `["0"]`.
pub type ReferencePath = Vec<Arc<str>>;

pub fn path(reference: &str) -> ReferencePath {
    steps(reference).into_iter().map(unquoted).collect()
}

/// The names and bracketed keys of a reference such as `a.b[0]["c"].d`, as they are spelt.
pub fn steps(mut reference: &str) -> SmallVec<[&str; 6]> {
    let mut found = SmallVec::new();
    loop {
        reference = reference.trim_start_matches('.');
        let Some(first) = reference.chars().next() else {
            return found;
        };
        let name_length =
            || Some(reference[first.len_utf8()..].find(['.', '['])? + first.len_utf8());
        let length = key_length(reference).or_else(name_length);
        let step;
        (step, reference) = reference.split_at(length.unwrap_or(reference.len()));
        found.push(step);
    }
}

/// What a step or an instance key says: `a"b` for `["a\"b"]`, and `0` for `[0]`.
pub fn unquoted(step: &str) -> Arc<str> {
    let key = step.strip_prefix('[').and_then(|key| key.strip_suffix(']'));
    let key = key.unwrap_or(step);
    match key.strip_prefix('"').and_then(|key| key.strip_suffix('"')) {
        None => key.into(),
        // JSON's escapes are HCL's, which also doubles the sign that would open a template.
        Some(_) if key.contains(['\\', '{']) => {
            let key = key.replace("$${", "${").replace("%%{", "%{");
            serde_json::from_str::<String>(&key).unwrap_or(key).into()
        }
        Some(plain) => plain.into(),
    }
}
