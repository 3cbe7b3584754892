//! Which types convert to which, and the one type that several have in common.

use super::Type;

/// The type as messages name it: "list of string", "object".
pub fn type_name(ty: &Type) -> String {
    match ty {
        Type::String => "string".into(),
        Type::Number => "number".into(),
        Type::Bool => "bool".into(),
        Type::Dynamic => "any type".into(),
        Type::List(element) => format!("list of {}", type_name(element)),
        Type::Set(element) => format!("set of {}", type_name(element)),
        Type::Map(element) => format!("map of {}", type_name(element)),
        Type::Tuple(_) => "tuple".into(),
        Type::Object(_) => "object".into(),
    }
}

/// The types of what a value of this type holds.
pub fn member_types(ty: &Type) -> Vec<&Type> {
    match ty {
        Type::List(element) | Type::Set(element) | Type::Map(element) => vec![element],
        Type::Tuple(elements) => elements.iter().collect(),
        Type::Object(fields) => fields.values().collect(),
        Type::String | Type::Number | Type::Bool | Type::Dynamic => Vec::new(),
    }
}

/// Whether some value of the first type converts to the second.
pub fn is_convertible(from: &Type, to: &Type) -> bool {
    use Type::*;
    match (from, to) {
        (Dynamic, _) | (_, Dynamic) => true,
        (String, String | Number | Bool) | (Number, String | Number) | (Bool, String | Bool) => {
            true
        }
        (List(a) | Set(a), List(b) | Set(b)) | (Map(a), Map(b)) => is_convertible(a, b),
        (Tuple(a), Tuple(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_convertible(a, b))
        }
        (Object(a), Object(b)) => {
            (b.iter()).all(|(name, b)| a.get(name).is_some_and(|a| is_convertible(a, b)))
        }
        (Map(a), Object(b)) => b.values().all(|b| is_convertible(a, b)),
        (Tuple(_), List(element) | Set(element)) | (Object(_), Map(element)) => match **element {
            Dynamic => element_for_any(from).is_some(),
            _ => member_types(from)
                .iter()
                .all(|a| is_convertible(a, element)),
        },
        _ => false,
    }
}

/// The type of the elements when a tuple or an object becomes a collection of `any`.
pub fn element_for_any(structure: &Type) -> Option<Type> {
    let parts = member_types(structure);
    if parts.iter().all(|part| **part == Type::Dynamic) {
        return Some(Type::Dynamic);
    }
    let element = common(&parts)?;
    (element != Type::Dynamic || matches!(structure, Type::Object(_))).then_some(element)
}

/// The type to which HCL converts values that must agree, as the results of a conditional must.
pub fn unify(types: &[Type]) -> Option<Type> {
    common(&types.iter().collect::<Vec<_>>())
}

/// [`unify`], for borrowed types.
pub fn common(types: &[&Type]) -> Option<Type> {
    use Type::*;
    let (first, rest) = types.split_first()?;
    if rest.iter().all(|ty| ty == first) {
        return Some(Type::clone(first));
    }
    let any = |test: fn(&Type) -> bool| types.iter().any(|ty| test(ty));
    let only = |test: fn(&Type) -> bool| types.iter().all(|ty| test(ty) || **ty == Dynamic);
    let is_one_kind = only(|ty| matches!(ty, List(_)))
        || only(|ty| matches!(ty, Set(_)))
        || only(|ty| matches!(ty, Map(_)))
        || only(|ty| matches!(ty, Tuple(_)))
        || only(|ty| matches!(ty, Object(_)));
    if is_one_kind {
        return match any(|ty| *ty == Dynamic) {
            true => Some(Dynamic),
            false => unify_same_kind(types),
        };
    }
    if any(|ty| matches!(ty, Tuple(_))) && any(|ty| matches!(ty, Object(_))) {
        return None;
    }
    let is_one_family =
        only(|ty| matches!(ty, List(_) | Tuple(_))) || only(|ty| matches!(ty, Map(_) | Object(_)));
    (is_one_family.then(|| unify_mixed_kinds(types)).flatten()).or_else(|| most_general(types))
}

fn accepts_all(candidate: &Type, types: &[&Type]) -> bool {
    (types.iter()).all(|ty| *ty == candidate || is_convertible(ty, candidate))
}

/// Unifies types that are all lists, all tuples, and so on. Tuples or objects of one shape are
/// unified member by member, and others become a collection.
fn unify_same_kind(types: &[&Type]) -> Option<Type> {
    let has_first_shape = |ty: &&Type| match (types[0], ty) {
        (Type::Tuple(a), Type::Tuple(b)) => a.len() == b.len(),
        (Type::Object(a), Type::Object(b)) => a.keys().eq(b.keys()),
        _ => false,
    };
    if !types.iter().all(has_first_shape) {
        return as_collection(types);
    }
    let rows: Vec<_> = types.iter().map(|ty| member_types(ty)).collect();
    let column = |index| common(&rows.iter().map(|row| row[index]).collect::<Vec<_>>());
    let columns: Vec<Type> = (0..rows[0].len()).map(column).collect::<Option<_>>()?;
    let structure = match types[0] {
        Type::Object(fields) => Type::Object(fields.keys().cloned().zip(columns).collect()),
        _ => Type::Tuple(columns),
    };
    match accepts_all(&structure, types) {
        true => Some(structure),
        false => as_collection(types),
    }
}

fn as_collection(types: &[&Type]) -> Option<Type> {
    let all: Vec<&Type> = types.iter().flat_map(|ty| member_types(ty)).collect();
    let element = Box::new(common(&all)?);
    let collection = match types[0] {
        Type::Set(_) => Type::Set(element),
        Type::Map(_) | Type::Object(_) => Type::Map(element),
        _ => Type::List(element),
    };
    accepts_all(&collection, types).then_some(collection)
}

/// Unifies tuples with lists, or objects with maps. The tuples or objects are first unified into a
/// collection among themselves.
fn unify_mixed_kinds(types: &[&Type]) -> Option<Type> {
    let is_structure = |ty: &&Type| matches!(ty, Type::Tuple(_) | Type::Object(_));
    let structures: Vec<&Type> = types.iter().copied().filter(is_structure).collect();
    let collection = as_collection(&structures)?;
    let replaced = |ty| if is_structure(ty) { &collection } else { *ty };
    common(&types.iter().map(replaced).collect::<Vec<_>>()).filter(|ty| *ty != Type::Dynamic)
}

/// The first of the types, from the most general down, to which all convert.
fn most_general(types: &[&Type]) -> Option<Type> {
    let mut distinct: Vec<&Type> = Vec::new();
    for ty in types {
        if !distinct.contains(ty) {
            distinct.push(ty);
        }
    }
    let mut untried = distinct.clone();
    while !untried.is_empty() {
        let is_top = |ty: &&Type| !untried.iter().any(|other| is_more_general(other, ty));
        let (top, rest): (Vec<_>, Vec<_>) = untried.iter().copied().partition(is_top);
        if let Some(found) = top.iter().find(|ty| accepts_all(ty, &distinct)) {
            return Some(Type::clone(found));
        }
        untried = if top.is_empty() { Vec::new() } else { rest };
    }
    None
}

/// Whether `a` is preferred to `b` as a common type. `any` is the last choice, since it says
/// nothing.
fn is_more_general(a: &Type, b: &Type) -> bool {
    use Type::*;
    let by_parts = || {
        let pairs = || member_types(a).into_iter().zip(member_types(b));
        pairs().any(|(a, b)| is_more_general(a, b)) && !pairs().any(|(a, b)| is_more_general(b, a))
    };
    match (a, b) {
        (Dynamic, _) => false,
        (_, Dynamic) | (String, Number | Bool) => true,
        (List(_), Tuple(_) | Set(_)) | (Tuple(_), Set(_)) | (Map(_), Object(_)) => true,
        (List(a), List(b)) | (Set(a), Set(b)) | (Map(a), Map(b)) => is_more_general(a, b),
        (Tuple(a), Tuple(b)) => a.len() == b.len() && by_parts(),
        (Object(a), Object(b)) => a.keys().eq(b.keys()) && by_parts(),
        _ => false,
    }
}

/// `to`, with each `any` in it replaced by what `from` has in that place.
pub fn resolved(from: &Type, to: &Type) -> Type {
    use Type::*;
    let element = |wanted: &Type| {
        let found = common(&member_types(from)).unwrap_or(Dynamic);
        Box::new(resolved(&found, wanted))
    };
    match (from, to) {
        _ if !to.has_dynamic() => to.clone(),
        (_, Dynamic) => from.clone(),
        (_, List(wanted)) => List(element(wanted)),
        (_, Set(wanted)) => Set(element(wanted)),
        (_, Map(wanted)) => Map(element(wanted)),
        (Tuple(a), Tuple(b)) => Tuple(a.iter().zip(b).map(|(a, b)| resolved(a, b)).collect()),
        (Map(_) | Object(_), Object(fields)) => {
            let field = |name, wanted| match from {
                Object(own) => resolved(own.get(name).unwrap_or(&Dynamic), wanted),
                _ => *element(wanted),
            };
            Object(
                fields
                    .iter()
                    .map(|(k, v)| (k.clone(), field(k, v)))
                    .collect(),
            )
        }
        _ => to.clone(),
    }
}
